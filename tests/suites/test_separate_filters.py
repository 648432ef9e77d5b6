import pytest

import vkbench
from vkbench.faults.fault import altered

ONE = {"bias": [0], "address": ["repeat"], "stage": ["fragment"]}


def test_ids_name_a_separate_filter_only_if_it_is_set():
    assert not any("_filter" in case.id for case in vkbench.list_cases("filtering").cases)
    axes = ONE | {"mag_filter": "nearest", "scale": 2.5}
    assert [case.id for case in vkbench.list_cases("filtering", axes=axes, quick=True).cases] == [
        "filtering/address=repeat,bias=0,filter=trilinear,format=R8G8B8A8_SRGB,mag_filter=nearest,scale=2.5,"
        "stage=fragment,texture=coffee"
    ]


@pytest.mark.parametrize("filters", [("nearest", "linear", "linear"), ("linear", "nearest", "none")], ids="-".join)
def test_each_filter_is_checked_on_its_own_side(physical_device, run_cases, filters):
    axes = ONE | {f"{name}_filter": [value] for name, value in zip(("mag", "min", "mip"), filters, strict=True)}
    assert [case.status for case in run_cases(physical_device, "filtering", **axes)] == ["ok", "ok"]
    swapped = altered(
        "", "CreateSampler", lambda info: {"magFilter": info["minFilter"], "minFilter": info["magFilter"]}
    )
    with swapped.planted():
        cases = run_cases(physical_device, "filtering", **axes)
    assert [case.status for case in cases] == ["invalid", "invalid"]


def test_pixel_art_takes_nearest_texels_from_mips(physical_device, run_cases):
    axes = {"mag_filter": ["nearest"], "min_filter": ["nearest"], "mip_filter": ["nearest", "linear"], "scale": [2.5]}
    assert [case.status for case in run_cases(physical_device, "filtering", **ONE, **axes)] == ["ok", "ok"]
