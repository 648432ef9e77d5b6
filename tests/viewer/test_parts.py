"""What needs no window."""

import numpy as np
import pytest

from vkbench.gpu.commands import run_once
from vkbench.gpu.device import Scope
from vkbench.gpu.pipelines import Target
from vkbench.gpu.resources import Image
from vkbench.gpu.transfer import download, upload_buffer
from vkbench.suites.antialiasing import SUITE
from vkbench.suites.antialiasing.chain import SETTLING_FRAMES
from vkbench.texture.encode import encode
from vkbench.texture.formats import FORMATS
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.sources.source import builtin_source
from vkbench.viewer import screenshots
from vkbench.viewer.captions import settings_rows
from vkbench.viewer.compositor import Composition, Pane
from vkbench.viewer.picking import pick
from vkbench.viewer.side import LEAST_FRAMES_TIMED, Side, frame_for
from vkbench.viewer.technique_side import TechniqueSide
from vkbench.workloads.scene.floor import Camera, Projection

PARAMS = {
    "format": "BC1_RGB_SRGB",
    "filter": "trilinear",
    "anisotropy": 1,
    "bias": 0,
    "samples": 4,
    "resolve": "command",
}


@pytest.fixture(scope="module")
def texture():
    return encode(builtin_source("coffee"), FORMATS[PARAMS["format"]])


@pytest.mark.parametrize(
    ("window", "frame"),
    [((641, 361), ((641, 361), 1)), ((7680, 4321), ((3840, 2161), 2)), ((1, 4096), ((32, 4096), 1))],
)
def test_every_window_gets_a_frame_that_the_suite_can_run(window, frame):
    assert frame_for(window) == frame


def test_the_time_on_screen_is_the_device_clocks(gpu, texture, monkeypatch):
    def rows_after(frames):
        side = Side(gpu, PARAMS, builtin_source("coffee"), texture, (64, 64))
        for _ in range(frames):
            side.draw(Camera())
        side.close()
        return side, dict(settings_rows(side))

    assert rows_after(1)[1]["GPU time"] == "measuring"
    side, rows = rows_after(1 + LEAST_FRAMES_TIMED)
    assert 0 < float(rows["GPU time"].removesuffix(" ms (software)")) == pytest.approx(side.time_ns / 1e6, rel=0.005)
    assert side.renderer.image.allocated_bytes >= sum(level.nbytes for level in texture.levels)
    memory = float(rows["texture"].removesuffix(" MiB, 600x400"))
    assert memory == pytest.approx(side.renderer.image.allocated_bytes / 2**20, rel=0.005)
    assert rows["MSAA"] == "4x, command"

    monkeypatch.setitem(gpu.info.limits, "timestampPeriod", 0.0)
    assert rows_after(1 + LEAST_FRAMES_TIMED)[0].time_ns == 0
    monkeypatch.setitem(gpu.info.limits, "timestampValidBits", 0)
    assert rows_after(1)[1]["GPU time"] == "no timestamps"


@pytest.mark.parametrize(("name", "tolerance"), [("R8G8B8A8_UNORM", 0), ("R8G8B8A8_SRGB", 1)])
def test_codes_reach_either_kind_of_surface(gpu, name, tolerance):
    """An sRGB attachment may round to either neighbouring code."""
    codes = np.arange(256, dtype=np.uint8).reshape(16, 16, 1).repeat(4, axis=2)
    with Scope(gpu) as scope:
        image = Image(scope, FORMATS[name], 32, 32, ("color", "transfer_src"))
        composition = Composition(scope, [Pane(upload_buffer(scope, codes), (16, 16), (-5, 0, 99, 99), zoom=2)])
        with run_once(gpu) as commands:
            composition.record(commands, Target(scope, image))
        shown = download(gpu, image).reshape(32, 32, 4).astype(int)
    assert np.abs(shown - codes.repeat(2, axis=0).repeat(2, axis=1))[..., :3].max() <= tolerance


def test_the_diagram_spaces_its_taps_along_the_footprint(texture):
    found = pick(Projection(Camera(), (320, 180)), texture, SamplerState(anisotropy=16), (160, 100))
    corners, taps = np.array(found.footprint.corners), np.array(found.footprint.taps)
    assert len(taps) == int(dict(found.rows)["taps"]) > 1
    assert taps.mean(axis=0) == pytest.approx(corners.mean(axis=0))
    assert taps[1] - taps[0] == pytest.approx((corners[3] - corners[0]) / (len(taps) + 1), abs=1e-5)
    assert 1 <= np.linalg.norm(corners[1] - corners[0]) < 2, "the short side spans a texel of the level read, or two"


def test_a_screenshot_never_replaces_another(tmp_path):
    paths = [screenshots.save_new(np.full((2, 2, 3), shade, np.uint8), tmp_path) for shade in range(5)]
    assert len({path.read_bytes() for path in paths}) == 5


def test_a_paused_temporal_side_is_drawn_until_it_has_settled(gpu, texture):
    params = {"technique": "temporal", "samples": 4, "scale": 1, "anisotropy": 1, "bias": 0}
    side, frames = TechniqueSide(SUITE, gpu, params, builtin_source("coffee"), texture, (48, 32)), 0
    while not side.is_final:
        side.draw(Camera())
        frames += 1
    side.draw(Camera(position=0.01))
    side.close()
    assert frames > SETTLING_FRAMES and not side.is_final
    assert dict(settings_rows(side))["technique"] == "temporal"
