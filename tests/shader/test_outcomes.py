"""What is said about a variant's picture and time."""

import numpy as np
import pytest
from PIL import Image

import vkbench
from tests.conftest import ROOT
from vkbench.gpu.transport.link import Link
from vkbench.shading.bounds import legal_bounds
from vkbench.timing.paired import paired_ratio

EXAMPLES = ROOT / "examples/shaders"
ALBEDO = "layout(binding = 0) uniform sampler2D albedo;"
RAMP = "colour = vec4(uv, 0, 1);"


def test_a_case_without_a_reference_is_unchecked_and_timed(shade, fragment):
    first, copy = shade(fragment(RAMP), fragment(RAMP, name="b"))
    assert (first.status, copy.status) == ("unchecked", "unchecked") and first.time and copy.time
    assert copy.metrics["summary"].endswith("the pictures are identical")


def test_differences_nans_and_missing_writes_are_counted(shade, fragment, tmp_path):
    bodies = {
        "a": RAMP,
        "brighter": RAMP + "if (gl_FragCoord.y < 2) colour.b = 0.2;",
        "nan": RAMP + "if (gl_FragCoord.x < 3) colour.b = uintBitsToFloat(0x7FC00000u + uint(gl_FragCoord.x));",
        "hole": RAMP + "if (gl_FragCoord.x < 1) discard;",
    }
    paths = [fragment(body, name=name) for name, body in bodies.items()]
    _, brighter, nan, hole = shade(*paths, path=tmp_path / "run.json")
    assert brighter.metrics["max_difference"] == pytest.approx(0.2)
    assert brighter.metrics["psnr_db"] == pytest.approx(-10 * np.log10(0.04 / 4 * 2 / 64), abs=0.01)
    assert (nan.metrics["nans"], nan.metrics["never_written"]) == (3 * 64, 0)
    assert (hole.metrics["nans"], hole.metrics["never_written"]) == (0, 64)
    assert "nan writes NaN to 192 pixels" in nan.metrics["summary"]
    difference = np.asarray(Image.open(tmp_path / brighter.images["frame difference"]).convert("L"))
    assert difference[:2].all() and not difference[2:].any()


@pytest.mark.parametrize(
    "body",
    [
        "colour = texture(albedo, uv).bgra;",
        "colour = texture(albedo, uv, 1.0);",
        "colour = texture(albedo, uv + vec2(0.005, 0));",
        "colour = texture(albedo, uv) * 0.97;",
        "colour = texture(albedo, uv); if (gl_FragCoord.x < 1) discard;",
    ],
)
def test_the_reference_catches_a_wrong_shader(shade, fragment, body):
    (case,) = shade(fragment(body, ALBEDO), reference=lambda uv, sample, albedo: sample(albedo, uv))
    assert case.status == "invalid" and "against the reference" in case.reason


@pytest.mark.parametrize(
    ("files", "values"),
    [(("blur", "blur_bilinear"), {}), (("triplanar", "triplanar_branchy"), {"steepness": 2, "sharpness": 8})],
)
def test_the_examples_agree_with_their_references(shade, files, values):
    paths = [EXAMPLES / f"{name}.frag" for name in files]
    cases = shade(*paths, set=values, reference=EXAMPLES / f"{files[0]}.py", view=["head-on", "floor"])
    assert [(case.status, case.reason) for case in cases] == [("ok", None)] * 4


def test_invocations_are_counted_for_one_frame(shade, fragment, gpu):
    if "pipelineStatisticsQuery" not in gpu.info.features:
        pytest.skip("the device counts no invocations")
    cases = shade(fragment(RAMP), resolution=["128x128", "256x256"])
    small, large = (case.statistics["fragment_shader_invocations"] for case in cases)
    assert small >= 128 * 128 and large == pytest.approx(4 * small, rel=0.1)
    assert cases[0].statistics["vertex_shader_invocations"] == 3


def test_an_endless_loop_costs_one_case(fragment, monkeypatch):
    monkeypatch.setattr(Link, "hang_seconds", 2.0)
    endless = fragment("float x = uv.x; while (x < 2.0) x = fract(x * 1.3); colour = vec4(x);", name="endless")
    # lavapipe ends every loop after 65,535 turns.
    run = vkbench.shader(fragment(RAMP), endless, fragment(RAMP, name="last"), device="swiftshader", quick=True)
    assert [case.status for case in run.cases] == ["unchecked", "error", "unchecked"]
    assert "hung for 2 s" in run.cases[1].reason and "identical" in run.cases[2].metrics["summary"]


@pytest.mark.parametrize(("factor", "verdict"), [(1.05, "slower"), (1 / 1.05, "faster"), (1, "same")])
def test_pairs_see_through_drift(factor, verdict):
    random = np.random.default_rng(0)
    for _ in range(20):
        drift = np.exp(np.cumsum(random.normal(0, 0.1, 40)))
        first, second = (dict(enumerate(drift * each * random.normal(1, 0.015, 40))) for each in (1, factor))
        assert paired_ratio(first, second).verdict == verdict
    assert paired_ratio({0: 1.0}, {0: 2.0}) is None


def test_the_bounds_of_a_product_reach_its_corners_and_no_further():
    def evaluate(_uv_shift, shifts):
        one, other = (np.full((5, 4), 0.2) + shifts.get(index, 0) for index in range(2))
        return {None: np.column_stack([one[:, 0] * other[:, 1], one[:, 0] * (1 - other[:, 1])])}

    slack = np.array([-0.1, 0.3])[:, None, None] * np.ones((5, 4))
    low, high = legal_bounds(evaluate, evaluate(0, {}), [slack, slack], 0, 0)[None]
    assert high[0] == pytest.approx([0.5 * 0.5, 0.5 * 0.9]) and (low[0] <= [0.1 * 0.1, 0.1 * 0.5]).all()


def test_two_blank_pictures_are_not_passed_off_as_agreement(shade, fragment):
    path = fragment("colour = tint * uv.x;", "layout(push_constant) uniform P { vec4 tint; };")
    summary = shade(path, path, set={"tint": 0})[1].metrics["summary"]
    assert "a draws a single colour" in summary and "may not be typical" in summary


@pytest.mark.parametrize(
    ("reference", "said"),
    [
        (lambda uv: np.full((len(uv), 4), np.inf), "no finite value"),
        (lambda uv: uv[:7], "returns the shape (7, 2)"),
        (lambda uvs: uvs, "its parameter uvs is not one of"),
        (lambda uv: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_broken_reference_confirms_nothing(shade, fragment, reference, said):
    (case,) = shade(fragment(RAMP), reference=reference)
    assert case.status == "error" and said in case.reason
