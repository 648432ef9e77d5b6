from functools import cache

import pytest

from vkbench.faults.sampling import FILTER_IGNORED
from vkbench.gpu.binding.api import vk


@pytest.fixture(scope="module")
def probes(run_cases, instance):
    return cache(
        lambda driver: {case.params["probe"]: case for case in run_cases(instance.select(driver), "behaviour")}
    )


def test_what_both_drivers_do(probes, driver):
    cases = probes(driver)
    assert {case.status for case in cases.values()} <= {"ok", "ineffective", "unsupported"}
    assert cases["texel-weights"].metrics["texel_weight_bits"] >= 8
    assert cases["mip-weights"].metrics["mip_weight_bits"] >= 4
    curve = cases["trilinear-curve"].series
    assert curve["blend_weight"] == pytest.approx(curve["lod_fraction"], abs=0.1)
    assert cases["lod-by-angle"].series["lod_error"] == pytest.approx([0] * 19, abs=0.1)
    assert 0 < cases["bc1-interpolation"].metrics["green_error"] < 1.5
    positions = cases["sample-positions"].series
    assert [round(16 * x) for x in positions["x"] + positions["y"]] == [6, 14, 2, 10, 2, 6, 10, 14]
    assert cases["resolve-space"].metrics["shader_space"] == "linear light"


def test_swiftshader_has_full_anisotropy_at_every_angle(probes):
    series = probes("swiftshader")["anisotropy-by-angle"].series
    assert series["effective_anisotropy_ratio_4"] == pytest.approx([4] * 19, rel=0.05)
    assert series["effective_anisotropy_ratio_16"] == pytest.approx([16] * 19, rel=0.05)
    assert probes("llvmpipe")["anisotropy-by-angle"].status == "ineffective"


def test_the_work_around_does_not_hide_the_fresh_image_bug(probes):
    case = probes("swiftshader")["fresh-compressed-image"]
    assert case.metrics["needs_a_draw"] and case.status == "ineffective" and "driver bug" in case.reason
    assert probes("llvmpipe")["fresh-compressed-image"].metrics["needs_a_draw"] is False


def test_depth_is_taken_at_a_mirrored_x_on_swiftshader_alone(probes):
    honest, mirrored = (probes(driver)["depth-positions"] for driver in ("llvmpipe", "swiftshader"))
    assert (honest.status, mirrored.status) == ("ok", "ineffective")
    assert [round(16 * x) for x in honest.series["x"]] == [6, 14, 2, 10]
    assert [round(16 * x) for x in mirrored.series["x"]] == [10, 2, 14, 6]


def test_a_resolve_in_srgb_codes_is_told_from_one_in_light(run_cases, instance):
    """lavapipe averages what it is given, so an image that it takes for UNORM is averaged as codes."""

    def as_unorm(call, device, info, *rest):
        def swapped(item):
            return item | {"format": 37} if item.get("format") == 43 else item

        attachments = (
            {"pAttachments": [swapped(each) for each in info["pAttachments"]]} if "pAttachments" in info else {}
        )
        return call(device, swapped(info) | attachments, *rest)

    with vk.intercepted(dict.fromkeys(("CreateImage", "CreateImageView", "CreateRenderPass"), as_unorm)):
        (case,) = run_cases(instance.select("llvmpipe"), "behaviour", probe=["resolve-space"])
    assert case.metrics["subpass_space"] == case.metrics["command_space"] == "sRGB codes"


def test_fewer_weight_bits_than_stated_is_invalid(run_cases, physical_device):
    with FILTER_IGNORED.planted():
        (case,) = run_cases(physical_device, "behaviour", probe=["texel-weights"])
    assert case.status == "invalid" and case.reason.startswith("texels are not filtered")
    assert case.validation["stated precision"]["failure"] == "weights have 1 bits, where subTexelPrecisionBits is 8"
