import struct
from unittest import mock

import numpy as np
import pytest
from PIL import Image

import vkbench
from vkbench.gpu.binding.api import vk
from vkbench.gpu.compression import Compression
from vkbench.gpu.device import Gpu
from vkbench.suites.passes import frames, workload
from vkbench.suites.passes.designs import DESIGNS
from vkbench.workloads.tiles import repeated_over, repeats_its_tile

# The frame's last band and its last repeat of the picture are both cut short.
SMALL = {"resolution": ["260x70"]}


def failures(cases):
    return [(case.id, case.reason) for case in cases if case.status not in ("ok", "unsupported")]


def test_every_design_and_format_passes_or_is_refused_by_name(physical_device, run_cases):
    """The next test has the G-buffers."""
    designs = [design for experiment in ("load", "store", "usage") for design in DESIGNS[experiment][:6]]
    cases = run_cases(physical_device, "passes", design=designs, content=["photo"], **SMALL)
    cases += run_cases(physical_device, "passes", experiment=["target"], target=["*"], **SMALL)
    assert failures(cases) == []
    refused = {case.reason for case in cases if case.status == "unsupported"}
    assert refused <= {"the device lacks VK_EXT_image_compression_control", "the device lacks X8_D24_UNORM_PACK32"}
    assert len({case.params["design"] for case in cases if case.status == "ok"}) == 14
    assert len({case.params["target"] for case in cases if case.status == "ok"}) >= 9


def test_subpasses_and_separate_passes_light_the_same_picture(physical_device, run_cases, tmp_path):
    path = tmp_path / "run.json"
    cases = run_cases(
        physical_device, "passes", experiment=["gbuffer"], bits=["*"], path=path, save_images=True, **SMALL
    )
    assert [case.status for case in cases] == ["ok"] * 6
    pictures = [np.asarray(Image.open(tmp_path / case.images["frame"])) for case in cases]
    for separate, merged in zip(pictures[::2], pictures[1::2], strict=True):
        assert np.array_equal(separate, merged) and separate.std() > 20
    assert not any("merged" in case.metrics for case in cases)


@pytest.mark.parametrize(("answer", "status"), [("MERGED", "ok"), ("NOT_MERGED_INSUFFICIENT_STORAGE", "ineffective")])
def test_subpasses_that_the_driver_keeps_apart_are_ineffective(instance, run_cases, monkeypatch, answer, status):
    """No driver here gives feedback on merging, so it is modelled as a layer would add it."""

    def with_feedback(call, device, info, *rest):
        geometry, lighting = info["pSubpasses"]
        value = struct.pack("=i260x", getattr(vk, f"SUBPASS_MERGE_STATUS_{answer}_EXT"))
        lighting["pNext"]["pSubpassFeedback"].alter = lambda _data: memoryview(value)
        return call(device, info | {"pSubpasses": [geometry, lighting | {"pNext": None}]}, *rest)

    monkeypatch.setattr(Gpu, "has", lambda gpu, name, has=Gpu.has: name == "subpassMergeFeedback" or has(gpu, name))
    with vk.intercepted({"CreateRenderPass2KHR": with_feedback}):
        (case,) = run_cases(instance.select("llvmpipe"), "passes", design=["subpasses"], **SMALL)
    assert (case.status, case.metrics["merged"]) == (status, status == "ok")
    assert status == "ok" or answer in case.reason


@pytest.mark.parametrize(
    ("dearer", "cheaper", "axes", "mib_per_s"),
    [
        ("load", "clear", {"target": ["rgba8_unorm"]}, 475),
        ("store", "discard", {"target": ["d32"]}, 475),
        ("separate", "subpasses", {"bits": [128]}, 3797),
    ],
)
def test_the_model_gives_what_a_hand_calculation_does(dearer, cheaper, axes, mib_per_s):
    """One trip of 4 bytes for each pixel of 1920x1080, 60 times a second, is 475 MiB/s."""
    suite = vkbench.suites.passes.SUITE
    bench = mock.Mock(**{"gpu.info.formats": mock.MagicMock()})
    listed = suite.cases(
        {axis.name: axis.values(axes.get(axis.name, axis.default)) for axis in suite.axes}
        | {"resolution": ["1920x1080"]},
        frozenset(axes),
    )
    rates = {each["design"]: suite.host_metrics(bench, each)["model_tiled_gb_per_s"] for each in listed}
    assert (rates[dearer] - rates[cheaper]) * 1e9 / 2**20 == pytest.approx(mib_per_s, abs=1)


def two_bits(format, pixels):
    return np.float32(pixels // 64 * 64 + 32) / 255


def a_band_lost(format, pixels):
    return np.where(np.arange(len(pixels))[:, None, None] < 32, 0, two_bits(format, pixels))


@pytest.mark.parametrize(
    ("applied", "read", "status", "words"),
    [
        (Compression(True, 2), two_bits, "ok", ""),
        (Compression(True, 2), a_band_lost, "invalid", "lossy attachment"),
        (Compression(True, 4), two_bits, "ineffective", "asked for 2 bpc, and the driver applied 4 bpc"),
        (Compression(True), None, "ineffective", "the driver applied lossless"),
        (Compression(True), two_bits, "invalid", "out of bounds"),
    ],
)
def test_a_fixed_rate_is_scored_only_if_it_was_applied(instance, run_cases, monkeypatch, applied, read, status, words):
    """No driver here has fixed rates, so the driver's answer and the loss are modelled."""
    monkeypatch.setattr(frames, "compression_request", lambda *_: None)
    monkeypatch.setattr(workload, "applied_compression", lambda _image: applied)
    if read:
        monkeypatch.setattr(workload, "stored_values", read)
    (case,) = run_cases(instance.select("llvmpipe"), "passes", design=["fixed-2bpc"], content=["noise"], **SMALL)
    assert (case.status, case.metrics["compression"]) == (status, str(applied)) and words in (case.reason or "")
    if status == "ok":
        assert case.metrics["psnr_db"] == pytest.approx(22.8, abs=0.1)  # A step of 64 codes leaves 64 / sqrt(12).


@pytest.mark.parametrize("axes", [{"design": "blend", "target": "d16"}, {"experiment": "load", "design": "storage"}])
def test_a_combination_that_does_not_exist_is_refused(axes):
    with pytest.raises(vkbench.InputError, match="no experiment of passes"):
        vkbench.list_cases("passes", axes=axes)


@pytest.mark.parametrize("place", [(0, 0), (3, 9), (9, 3), (10, 12)])
def test_one_changed_byte_ends_a_frames_repetition(place):
    tile = np.random.default_rng(0).integers(0, 256, (4, 4, 2), np.uint8)
    frame = repeated_over(tile, 11, 13).copy()
    assert repeats_its_tile(frame, 4) and np.array_equal(frame[8:, 8:12], tile[:3])
    frame[(*place, 1)] ^= 1
    assert not repeats_its_tile(frame, 4)
