"""The choice of cases and sizes, held to the limits of real devices."""

import pytest

from tests.drivers.profiles import LEAST_LIMITS, PROFILES, limits_of
from vkbench.device_info import DeviceInfo
from vkbench.texture.formats import FORMATS
from vkbench.workloads.sampling.working_set import SWEEP, layout

LIMITS = {"required": LEAST_LIMITS} | {path.stem: limits_of(path) for path in PROFILES}


@pytest.mark.parametrize("limits", LIMITS.values(), ids=LIMITS)
def test_every_working_set_fits_and_every_format_streams(limits):
    device = DeviceInfo("gpu", "", "discrete", memory_bytes=8 << 30, limits=limits)
    for format in FORMATS.values():
        for working_set in ("memory", *SWEEP):
            width, height, layers, images = layout(working_set, format.bits_per_texel / 8, device, quick=False)
            image_bytes = format.level_bytes(width, height) * layers
            assert max(width, height) <= limits["maxImageDimension2D"] and layers <= limits["maxImageArrayLayers"]
            assert image_bytes < limits["maxMemoryAllocationSize"]
            if working_set == "memory":
                assert 2**29 <= image_bytes * images < 1.1 * 2**29
            else:
                assert width * height * layers * images == pytest.approx(working_set, rel=0.002)


@pytest.mark.parametrize(
    ("suite", "axes"),
    [
        ("formats", {"format": ["rgba16f", "bc1_rgb_srgb"], "working_set": ["memory", "2^28"], "stage": "compute"}),
        ("filtering", {"format": "rgba8_srgb", "filter": "trilinear", "address": "repeat"}),
        ("lod", {"projection": "perspective", "technique": "cross-fade"}),
    ],
)
def test_the_largest_cases_run_within_the_lowest_real_limits(observe, suite, axes, tmp_path):
    # A profile that states nothing has the limits that Vulkan requires.
    (least := tmp_path / "least.json").write_text('{"capabilities": {}}')
    android = str(next((path for path in PROFILES if "android" in path.name), least))
    run = observe("radv", suite, axes, android)
    assert run["messages"] == [] and {(case["status"]) for case in run["cases"]} == {"invalid"}
