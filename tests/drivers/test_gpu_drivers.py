"""RADV and Turnip over Mesa's DRM shims. They lay out, compile and record as on their GPUs, and execute nothing."""

import re

import pytest

from tests.drivers.observer import IMAGE_MARK
from vkbench.gpu.api import vk
from vkbench.suites.registry import SUITE_NAMES

pytestmark = pytest.mark.parametrize("shim", ["radv", "turnip"])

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
    "atlas": {"sprite": 16, "angle": 0, "orientation": "upright"},
}
# On both GPUs, 128 arithmetic lanes share 8 bilinear texture units.
OPERATIONS_PER_LOOKUP = 16
LOOKUP = {"radv": r"image_(sample|load)", "turnip": r"\b(sam|isamm)\w*\.(?!.*r63)"}
ANY_LOAD = {"radv": r"image_(sample|load|gather)|buffer_load", "turnip": r"\b(sam|isam|gather4|ldib)\w*[. ]"}
SPILLS = {"radv": ("Spilled SGPRs", "Spilled VGPRs", "Scratch size"), "turnip": ("STP Count", "LDP Count")}


@pytest.fixture
def default_run(observe, shim):
    return lambda suite: observe(shim, suite, AXES.get(suite, {}))


def last_stage(pipeline):
    (executable,) = (each for each in pipeline["executables"] if not each["is_vertex"])
    return executable["assembly"]


def first_loop(assembly):
    """The instructions from the first label that is jumped back to, up to that jump."""
    lines = [line.partition(";")[0].strip() for line in assembly.splitlines()]
    for end, line in enumerate(lines):
        jump = re.search(r"(?:s_c?branch\w*|jump|br .*,) #?(\w+)$", line)
        if jump and f"{jump[1]}:" in lines[:end]:
            return lines[lines.index(f"{jump[1]}:") : end]
    raise AssertionError("the shader has no loop")


def arithmetic_operations(shim, lines):
    if shim == "radv":
        return sum(line.startswith("v_") for line in lines)
    # (rptN) repeats an instruction N more times. Waits, aliases, branches and lookups take no arithmetic lane.
    arithmetic = [line for line in lines if not re.search(r"(\)|^)(nop|alias|br|jump|sam\w*)\b|:$", line)]
    return sum(1 + int((re.search(r"\(rpt(\d)\)", line) or (0, 0))[1]) for line in arithmetic)


@pytest.mark.parametrize("suite", SUITE_NAMES)
def test_every_suite_is_recorded_validly_and_nothing_passes(default_run, suite):
    run = default_run(suite)
    assert run["messages"] == []
    statuses = {case["status"] for case in run["cases"]}
    assert "invalid" in statuses and statuses <= {"invalid", "unreliable", "unsupported"}, [
        (case["id"], case["reason"]) for case in run["cases"] if case["status"] in ("ok", "ineffective", "error")
    ]
    assert not any(case["time"] for case in run["cases"])


@pytest.mark.parametrize("suite", SUITE_NAMES)
def test_no_timed_shader_spills(default_run, shim, suite):
    figures = [each["statistics"] for pipeline in default_run(suite)["pipelines"] for each in pipeline["executables"]]
    assert figures and not any(each[name] for each in figures for name in SPILLS[shim])


def test_the_sampling_kernel_keeps_its_lookups_and_is_limited_by_them(default_run, shim):
    kernels = [
        pipeline for suite in ("formats", "anisotropy", "access") for pipeline in default_run(suite)["pipelines"]
    ]
    kernels = [pipeline for pipeline in kernels if pipeline["shader"].startswith("lookups")]
    assert len({(kernel["shader"], *kernel["constants"]) for kernel in kernels}) == 11
    for kernel in kernels:
        loop = first_loop(last_stage(kernel))
        lookups = [line for line in loop if re.search(LOOKUP[shim], line)]
        assert len(lookups) == 4 and arithmetic_operations(shim, loop) <= 4 * OPERATIONS_PER_LOOKUP
        if shim == "turnip":
            assert all(("(f16)" in line) == ("mediump" in kernel["shader"]) for line in lookups)


def test_each_kind_of_lookup_is_kept_and_is_limited_by_the_texture_unit(default_run, shim):
    kernels = [each for each in default_run("lookups")["pipelines"] if each["shader"].startswith("kinds")]
    assert len(kernels) == 2 * 11
    for kernel in kernels:
        loop = first_loop(last_stage(kernel))
        lookups = sum(bool(re.search(ANY_LOAD[shim], line)) for line in loop)
        # Both GPUs find a cube array's face and layer, and unpack a buffer's texel, with arithmetic. That is its cost.
        allowed = OPERATIONS_PER_LOOKUP + 6 * bool(re.search("cube_array|storage_buffer", kernel["shader"]))
        assert lookups >= 4 and arithmetic_operations(shim, loop) <= lookups * allowed


def test_the_other_timed_shaders_keep_their_lookups(default_run, shim):
    seen = set()
    for pipeline in (
        each for suite in ("msaa", "scene", "gradients", "atlas") for each in default_run(suite)["pipelines"]
    ):
        shader, constants = pipeline["shader"], pipeline["constants"]
        lookups = sum(bool(re.search(LOOKUP[shim], line)) for line in last_stage(pipeline).splitlines())
        if shader.startswith("resolve"):
            assert lookups >= constants[0]
        elif shader in ("floor.frag", "gradients.frag", "atlas.frag"):
            assert lookups >= 1
        seen.add(shader)
    assert seen >= {"resolve.comp", "resolve_tonemap.frag", "floor.frag", "gradients.frag", "atlas.frag"}


@pytest.mark.parametrize("suite", ["formats", "msaa", "scene", "gradients", "atlas", "lod"])
def test_render_targets_are_laid_out_as_an_engines_would_be(default_run, shim, suite):
    run = default_run(suite)
    assert [image for image in run["images"] if image["bytes"] != image["engines_bytes"]] == []
    frames = [index for index, image in enumerate(run["images"]) if image["width"] >= 960 and image["height"] >= 540]
    assert frames
    for index in frames if shim == "radv" else ():
        layout = run["log"].partition(f"{IMAGE_MARK} {index}\n")[2].partition(IMAGE_MARK)[0]
        assert "DCC:" in layout or "HTile:" in layout, layout


def test_what_no_software_driver_has_is_recorded(default_run, shim):
    run = default_run("msaa")
    counts = {1, 2, 4, 8} if shim == "radv" else {1, 2, 4}
    assert {case["params"]["samples"] for case in run["cases"] if case["status"] == "invalid"} == counts
    assert {image["samples"] for image in run["images"] if image["transient"]} == counts
    if shim == "radv":
        assert {vk.RESOLVE_MODE_MIN_BIT, vk.RESOLVE_MODE_MAX_BIT} <= set(run["depth_resolves"])


def test_every_format_streams_from_four_times_the_largest_cache(default_run):
    streamed = [case for case in default_run("formats")["cases"] if case["params"]["working_set"] == "memory"]
    sizes = [case["sizes"]["texels"] * case["metrics"]["bits_per_texel"] / 8 for case in streamed if case["sizes"]]
    assert len(sizes) >= 16 and all(2**29 <= size < 1.01 * 2**29 for size in sizes)
