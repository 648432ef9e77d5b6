"""A shader is compared with an earlier run only on the same inputs, and a changed picture is reported."""

import re
from datetime import date

import numpy as np
import pytest
from msgspec.structs import replace

import vkbench
from tests.results.builders import call
from vkbench.timing.rules import SHORTEST_LIMITS

SOURCE = """#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) readonly buffer Weights { float weights[]; };
layout(binding = 2, rgba32f) writeonly uniform image2D result;
layout(push_constant) uniform Settings { int taps; float width; };
void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID);
    vec4 sum = vec4(width);
    for (int tap = 0; tap < taps; tap++) sum += weights[tap] * texelFetch(picture, at + tap, 0);
    imageStore(result, at, sum);
}
"""
GIVEN = {"set": {"taps": 6, "width": 0.25}, "bind": {"picture": "coffee", "weights": np.full(8, 1 / 16)}}


@pytest.fixture(scope="module")
def measure(tmp_path_factory):
    path = tmp_path_factory.mktemp("shaders") / "blur.comp"

    def run(source=SOURCE, **options):
        path.write_text(source)
        small = {"axes": {"resolution": "96x64"}, "limits": SHORTEST_LIMITS, "device": "swiftshader"}
        return vkbench.shader(path, **small, **GIVEN | options)

    return run


@pytest.fixture(scope="module")
def base(measure):
    return measure()


@pytest.mark.filterwarnings("ignore:not set")
@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"set": {"width": 0.25}}, "uniform taps (6, then 8)"),
        ({"set": {"taps": 6, "width": 0.5}}, "uniform width (0.25, then 0.5)"),
        ({"bind": GIVEN["bind"] | {"picture": "leaves"}}, "picture in picture"),
        ({"bind": GIVEN["bind"] | {"weights": np.ones(8)}}, "content of weights"),
        ({"groups": "2,2"}, "number of work groups"),
    ],
)
def test_other_inputs_are_other_work(base, measure, options, said):
    new = measure(**options)
    comparison = vkbench.compare(base, new)
    (change,) = comparison.changes
    assert change.kind == "inputs" and said in change.reason and not comparison.cases
    assert vkbench.Gates(fail_on_slower=1000).decide(comparison).result == "undecided"
    nights = [replace(run, started=str(date(2030, 1, day))) for day, run in ((1, base), (2, new))]
    assert [each.kind for each in vkbench.history(nights).changes] == ["inputs"]


def test_an_edit_is_judged_by_its_picture(base, measure):
    def changes(old, new):
        return vkbench.compare(base, measure(SOURCE.replace(old, new), set={"taps": "6.0", "width": ".25"})).changes

    assert changes("tap++", "tap += 1") == []
    (rounded,) = changes("at, sum", "at, sum + 1e-5")
    assert rounded.kind == "picture" and not rounded.regression
    (brighter,) = changes("at, sum", "at, sum + vec4(0.2, 0, 0, 0)")
    assert brighter.regression and float(re.search(r"about (\S+)", brighter.reason)[1]) == pytest.approx(0.1, rel=0.25)
    (hole,) = changes("imageStore", "if (at != ivec2(3)) imageStore")
    assert hole.regression


def test_the_command_reports_a_changed_picture(fragment, tmp_path):
    options = ("-d", "swiftshader", "--quick", "-a", "resolution=96x64", "-o")
    assert call("shader", fragment("colour = vec4(uv, 0, 1);"), *options, tmp_path / "base.json").status == 0
    gate = ("--against", tmp_path / "base.json", "--fail-on-regression")
    said = call("shader", fragment("colour = vec4(uv.yx, 0, 1);"), *options, tmp_path / "new.json", *gate)
    assert said.status == 1 and "the picture in frame differs" in said.err
    assert "The picture changed in 1 case." in " ".join(said.out.split())
