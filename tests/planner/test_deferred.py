"""Candidates of half size are estimated only if a plan could choose them."""

import numpy as np
import pytest
from PIL import Image

import vkbench
from vkbench.planner import survey
from vkbench.planner.overrides import Overrides
from vkbench.planner.surveyor import Surveyor
from vkbench.planner.targets import read_target
from vkbench.texture.sources.search import find_assets
from vkbench.texture.sources.source import builtin_source

OPTIONS = {"target": "desktop", "effort": "fast"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Pictures that are large enough for deferring, of which only the blurred one is good at half size."""
    folder = tmp_path_factory.mktemp("deferred")
    for name in ("coffee", "gravel", "wear"):
        Image.fromarray(np.ascontiguousarray(builtin_source(name).signal()[:192, :192])).save(folder / f"{name}.png")
    with Image.open(folder / "coffee.png") as image:
        image.resize((12, 12)).resize((192, 192)).save(folder / "blurred.png")
    return folder


def completed_by(folder, **limits):
    stages = []
    plan = vkbench.plan(folder, **OPTIONS, **limits, progress=lambda stage, *rest: stages.append((stage, rest[2])))
    return plan, {name.rpartition("/")[2] for stage, name in stages if stage != "Scoring"}


def test_the_plans_are_those_of_estimating_everything(folder, unpadded, monkeypatch, tmp_path):
    limits = [{}, {"min_quality": 80}, {"min_psnr": 30}, *({"budget": size << 10} for size in (1, 60, 100, 150))]
    wanted = [vkbench.plan(folder, **OPTIONS, **each) for each in limits]
    assert any(texture.width == 96 for plan in wanted for texture in plan.textures)
    monkeypatch.setenv("VKBENCH_CACHE", str(tmp_path))
    monkeypatch.setattr(survey, "DEFERRING_TEXELS", range(0))
    assert [completed_by(folder, **each) for each in limits] == [(plan, set()) for plan in wanted]


def test_only_a_picture_that_could_be_halved_is_read_again(folder):
    assert completed_by(folder, min_quality=85)[1] == {"blurred.png"}


def test_no_estimate_beats_its_bound(folder):
    surveyor = Surveyor(read_target(["desktop"]), Overrides(None), "fast", lambda *_: None)
    items = surveyor.items(find_assets([folder]))
    before = [option for item in items for option in item.options]
    surveyor.complete(items)
    after = [option for item in items for option in item.options]
    pairs = [(bound, estimate) for bound, estimate in zip(before, after, strict=True) if bound.is_bound]
    assert len(pairs) >= len(items) and not any(option.is_bound for option in after)
    assert all(each.quality <= bound.quality and each.mean_square >= bound.mean_square for bound, each in pairs)
