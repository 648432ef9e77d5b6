"""The statistics and assembly that RADV's and Turnip's compilers give for a run's pipelines."""

import pytest

import vkbench
from tests.conftest import ROOT
from tests.drivers.devices import ADRENO, RADEON

pytestmark = pytest.mark.parametrize(
    ("device", "instructions", "lookup"),
    [(RADEON, "Instructions", "image_sample"), (ADRENO, "Instruction Count", "(f32)(xyzw)")],
)


def test_variants_record_them_and_compare_shows_a_change(use, cli, tmp_path, device, instructions, lookup):
    use(device)
    for name, source in (("nine", "blur.frag"), ("five", "blur_bilinear.frag")):
        (tmp_path / "a.frag").write_text(f'#version 450\n#include "{name}.glsl"\n')
        text = (ROOT / "examples/shaders" / source).read_text().removeprefix("#version 450")
        weights = (ROOT / "examples/shaders/blur_weights.glsl").read_text()
        (tmp_path / f"{name}.glsl").write_text(text.replace('#include "blur_weights.glsl"', weights))
        options = ("--quick", "--save-images", "-o", tmp_path / f"{name}.json")
        cli("shader", tmp_path / "a.frag", *options)
    nine, five = (vkbench.load(tmp_path / f"{name}.json").cases[0] for name in ("nine", "five"))
    fragment = list(nine.compiler)[-1]
    assert nine.status not in ("ok", "unchecked")
    assert nine.compiler[fragment][instructions] > five.compiler[fragment][instructions] > 0
    assert lookup in (tmp_path / nine.assembly[fragment]).read_text()
    counts = [f"{case.compiler[fragment][instructions]:g}" for case in (nine, five)]
    assert f"{instructions} {counts[0]} -> {counts[1]}" in " ".join(
        cli("compare", "nine.json", "five.json").stdout.split()
    )


def test_a_built_in_suite_records_them(use, tmp_path, device, instructions, lookup):
    use(device)
    run = vkbench.run(
        "formats", axes={"format": "rgba8_srgb"}, quick=True, save_images=True, output=tmp_path / "a.json"
    )
    for case in run.cases:
        assert max(each[instructions] for each in case.compiler.values()) > 10
        assert any(lookup in (tmp_path / path).read_text() for path in case.assembly.values())
