"""Six GPU drivers over Mesa's DRM shims. They lay out, compile and record as on their GPUs, and execute nothing."""

import re
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tests.drivers.devices import ADRENO, GPUS, MALI, POWERVR, RADEON
from tests.drivers.machine_code import SPILLS
from tests.drivers.observer import IMAGE_MARK
from tests.drivers.timed_loops import timed_loops
from vkbench.gpu.binding.api import vk
from vkbench.suites.registry import SUITE_NAMES

# These two GPUs run at the default sizes, and have their machine code read here. The others run as with --quick.
DISASSEMBLED = [RADEON, ADRENO]
on_every_gpu = pytest.mark.parametrize("device", GPUS)
on_the_disassembled = pytest.mark.parametrize("device", DISASSEMBLED)

BOTH_PRECISIONS = {"precision": "*"}
# Every suite at its default sizes. Axes that change only the host's work are cut short, since a failed check is slow.
AXES = {
    "formats": BOTH_PRECISIONS | {"format": ["rgba8_srgb", "rgba16f", "bc1_rgb_srgb", "bc7_srgb", "astc_12x12_srgb"]},
    "filtering": BOTH_PRECISIONS | {"format": "rgba8_srgb", "scale": 2.5},
    "anisotropy": BOTH_PRECISIONS | {"format": "bc1_rgb_srgb", "ratio": 16, "angle": 0},
    "lookups": {"format": "rgba8_unorm", "filter": "trilinear", "reduction": "min"},
    "access": {"format": "rgba8_unorm", "working_set": "memory", "stage": "compute", "angle": 45, "mips": "on"},
    "msaa": {"edges": "sparse", "target": "rgba8_srgb"},
    "scene": {"format": "bc1_rgb_srgb", "filter": "trilinear", "bias": 0, "resolve": ["subpass", "shader"]},
    "gradients": {"view": "oblique", "derivatives": "fine"},
    "passes": {"design": ["clear-*", "subpasses", "blend"], "target": ["rgb565", "d24"], "bits": 192},
    "mipmaps": {"format": "rgba8_srgb", "size": "odd", "method": ["blit", "single-pass"]},
    "uploads": {"format": "bc7_srgb", "fallback": "none", "size": "auto", "mips": "on"},
    "atlas": {"sprite": 16, "angle": 0, "orientation": "upright"},
}
LOOKUP = {RADEON: r"image_(sample|load)", ADRENO: r"\b(sam|isamm)\w*\.(?!.*r63)"}
SAMPLE_COUNTS = {
    RADEON: {1, 2, 4, 8},
    "geforce-3090": {1, 2, 4, 8},
    ADRENO: {1, 2, 4},
    MALI: {1, 4, 8, 16},
    "apple-m1": {1, 2, 4},
    POWERVR: {1, 4},
}


@pytest.fixture
def run_of(observe, device):
    if device in DISASSEMBLED:
        return lambda suite: observe(device, suite, AXES.get(suite, {}))
    return lambda suite: observe(device, suite, {}, quick=True)


def last_stage(pipeline):
    (executable,) = (each for each in pipeline["executables"] if not each["is_vertex"])
    return executable["assembly"]


@on_every_gpu
@pytest.mark.parametrize("suite", SUITE_NAMES)
def test_every_suite_is_recorded_validly_and_nothing_passes(run_of, suite):
    run = run_of(suite)
    assert run.messages == []
    statuses = {case.status for case in run.cases}
    assert "invalid" in statuses and statuses <= {"invalid", "unreliable", "unsupported"}, [
        (case.id, case.reason) for case in run.cases if case.status in ("ok", "ineffective", "error")
    ]
    assert not any(case.time for case in run.cases)


@on_every_gpu
@pytest.mark.parametrize("suite", SUITE_NAMES)
def test_no_timed_shader_spills(run_of, suite):
    figures = [each["statistics"] for pipeline in run_of(suite).pipelines for each in pipeline["executables"]]
    spills = [(name, value) for each in figures for name, value in each.items() if re.search(SPILLS, name)]
    assert spills and [(name, value) for name, value in spills if value] == []


@on_the_disassembled
def test_the_list_of_timed_loops_is_whole(run_of, device):
    suites = "formats", "filtering", "anisotropy", "lookups", "access"
    timed = {(each["shader"], *each["constants"]) for suite in suites for each in run_of(suite).pipelines}
    listed = {(loop.shader.partition("/")[2], *loop.constants) for loop in timed_loops()}
    # One of the two others copies a buffer, and one warms the caches for the chain.
    assert len(timed) > 30 and {shader for shader, *_ in timed - listed} <= {"copy.comp", "touch.comp"}


@on_the_disassembled
def test_the_other_timed_shaders_keep_their_lookups(run_of, device):
    seen = set()
    for pipeline in (each for suite in ("msaa", "scene", "gradients", "atlas") for each in run_of(suite).pipelines):
        shader, constants = pipeline["shader"], pipeline["constants"]
        lookups = sum(bool(re.search(LOOKUP[device], line)) for line in last_stage(pipeline).splitlines())
        if shader.startswith("resolve"):
            assert lookups >= constants[0]
        elif shader in ("floor.frag", "gradients.frag", "atlas.frag"):
            assert lookups >= 1
        seen.add(shader)
    assert seen >= {"resolve.comp", "resolve_tonemap.frag", "floor.frag", "gradients.frag", "atlas.frag"}


@on_every_gpu
@pytest.mark.parametrize("suite", ["formats", "msaa", "scene", "gradients", "atlas", "lod"])
def test_render_targets_are_laid_out_as_an_engines_would_be(run_of, device, suite):
    run = run_of(suite)
    assert run.images and [image for image in run.images if image["bytes"] != image["engines_bytes"]] == []
    frames = [index for index, image in enumerate(run.images) if image["width"] >= 960 and image["height"] >= 540]
    assert frames or device not in DISASSEMBLED
    for index in frames if device == RADEON else ():
        layout = run.log.partition(f"{IMAGE_MARK} {index}\n")[2].partition(IMAGE_MARK)[0]
        assert "DCC:" in layout or "HTile:" in layout, layout


@on_every_gpu
def test_every_sample_count_is_recorded(run_of, device):
    run = run_of("msaa")
    counts = SAMPLE_COUNTS[device]
    assert {case.params["samples"] for case in run.cases if case.status == "invalid"} == counts
    assert {image["samples"] for image in run.images if image["transient"]} == counts
    if device == RADEON:
        assert {vk.RESOLVE_MODE_MIN_BIT, vk.RESOLVE_MODE_MAX_BIT} <= set(run.depth_resolves)


@on_the_disassembled
def test_every_format_streams_from_four_times_the_largest_cache(run_of):
    streamed = [case for case in run_of("formats").cases if case.params["working_set"] == "memory"]
    sizes = [case.sizes["texels"] * case.metrics["bits_per_texel"] / 8 for case in streamed if case.sizes]
    assert len(sizes) >= 16 and all(2**29 <= size < 1.01 * 2**29 for size in sizes)


@pytest.mark.parametrize("device", [ADRENO, MALI])
def test_astc_hdr_is_recorded_and_padding_is_not_taken_for_emulation(observe, device):
    formats = ["astc_4x4_sfloat", "astc_12x12_sfloat", "astc_6x6_srgb", "astc_10x6_srgb", "astc_12x12_srgb"]
    run = observe(device, "formats", {"format": formats, "working_set": "cache", "stage": "compute"}, quick=True)
    assert run.messages == []
    assert [(case.status, case.metrics["emulated"]) for case in run.cases] == [("invalid", False)] * len(formats)


@pytest.mark.parametrize(("device", "clock"), [(POWERVR, "host"), (MALI, "device")])
def test_only_a_device_with_no_timestamps_goes_by_the_hosts_clock(run_of, clock):
    """Mali's shim has timestamps with a period of 0, which is a clock that is wrong."""
    traces = [case.trace for suite in SUITE_NAMES for case in run_of(suite).cases if case.trace]
    assert traces and all(clock in trace[0] for trace in traces)


def test_the_benchmark_finds_a_gpu_and_gives_no_figure_for_work_that_did_not_run(use):
    use(RADEON)
    result = subprocess.run(
        [sys.executable, ROOT / "scripts/benchmark", "--hardware-only"], capture_output=True, text=True
    )
    rows = result.stdout.splitlines()[2:]
    assert len(rows) == 3 and all("NAVI31" in row and "not measured: a case is invalid" in row for row in rows)
