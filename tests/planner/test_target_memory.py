"""The memory that a target gives for images, against what the drivers say and allocate."""

import random
import runpy

import pytest

import vkbench
from tests.conftest import ROOT
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.instance import Instance
from vkbench.gpu.resources import Image
from vkbench.hardware.allocations import recording
from vkbench.hardware.images import ImageShape
from vkbench.planner.target_memory import memory_lines
from vkbench.planner.targets import PLANNED_FORMATS, read_target
from vkbench.texture.formats import FORMATS

ASTC_12, ASTC_8 = ImageShape("ASTC_12x12_SRGB", 512, 512, 10), ImageShape("ASTC_8x8_SRGB", 512, 512, 10)
BC7 = ImageShape("BC7_SRGB", 256, 256, 9)


def test_the_layouts_give_the_recorded_allocations():
    recorded = recording()
    assert [gpu.name for gpu in recorded.gpus] == [gpu.name for gpu in vkbench.gpus()]
    assert recorded.typical_gpu("mobile").layouts.keys() == set(PLANNED_FORMATS)
    for group in (group for gpu in recorded.gpus for group in gpu.groups):
        for extent, size in zip(recorded.extents, group.bytes, strict=True):
            assert size in (None, group.layout.bytes(ImageShape(group.formats[-1], *extent)))


@pytest.mark.parametrize("gpu", recording().gpus, ids=lambda gpu: gpu.name)
def test_sizes_that_were_not_recorded_are_within_a_tenth_of_the_drivers(gpu):
    random_shape = runpy.run_path(str(ROOT / "scripts" / "record-allocations"))["random_shape"]
    generator = random.Random(7)
    answers = read_target([gpu.name]).allocated(random_shape(generator) for _ in range(600))
    assert len(answers) > 100 and gpu.image_memory(answers) == pytest.approx(answers, rel=0.1)


def test_a_platform_needs_no_driver_and_shows_its_range(monkeypatch, tmp_path):
    monkeypatch.setenv("VKBENCH_DRIVERS", str(tmp_path))
    target = read_target(["mobile"])
    assert target.allocated([ASTC_12])[ASTC_12] / ASTC_12.block_bytes == pytest.approx(2.86, abs=0.01)
    by_gpu = target.memory_range([ASTC_12, ASTC_12])
    assert by_gpu["apple-m1"] == 2 * 98304 == target.memory_range([ASTC_8, ASTC_8])["apple-m1"]
    assert "powervr-bxs" not in by_gpu and not any(tmp_path.iterdir())
    source, spread = memory_lines(target.memory_source, by_gpu, 300_000)
    assert "adreno-750" in source and "from 192 KiB on apple-m1 to 1.25 MiB on mali-g610" in spread
    assert "over the budget on adreno-650, mali-g610." in spread


def test_several_parts_get_the_most_that_any_takes():
    small = ImageShape("ASTC_4x4_SRGB", 64, 64, 7)
    assert read_target(["mobile", "mali-g610"]).allocated([ASTC_12, small]) == {ASTC_12: 655360, small: 36864}


def test_an_image_that_a_gpu_cannot_create_is_left_out():
    fits, too_wide = (ImageShape("R8_UNORM", width, 16, 1) for width in (4096, 4097))
    assert read_target(["powervr-bxs"]).allocated([fits, too_wide]).keys() == {fits}


def test_a_device_that_cannot_be_asked_takes_a_gpu_of_its_vendor():
    target = read_target([ROOT / "results" / "h100.json"])
    assert "geforce-3090, which stands in for NVIDIA H100" in target.memory_source
    assert target.allocated([BC7]) == {BC7: 90112} and target.label == "h100"


def test_a_live_device_gives_what_it_then_allocates(driver, physical_device):
    with Gpu(physical_device) as gpu, Scope(gpu) as scope:
        image = Image(scope, FORMATS[BC7.format], 256, 256, ("sampled", "transfer_dst"), levels=9)
        assert read_target([driver]).allocated([BC7]) == {BC7: image.allocated_bytes}


@pytest.mark.parametrize(("target", "name"), [("mobile", "adreno-750"), ("apple-m1", "apple-m1")])
def test_a_plan_that_fits_can_be_allocated_within_its_budget(art, target, name):
    plan = vkbench.plan(art / "wall", target=target, budget="100KiB", effort="fast")
    with Instance(gpu=name) as instance, Gpu(instance.select()) as gpu, Scope(gpu) as scope:
        for each in plan.textures:
            Image(scope, FORMATS[each.format], each.width, each.height, ("sampled", "transfer_dst"), levels=each.levels)
        assert plan.fits and plan.total_bytes < sum(gpu.allocations.values()) == plan.total_memory_bytes <= 100 << 10
