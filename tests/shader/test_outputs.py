"""Pictures are called identical only if every output was written, and compared in floats."""

import numpy as np
import pytest
from PIL import Image

import vkbench
from tests.results.builders import call
from vkbench.faults.fault import in_timed_work
from vkbench.gpu.binding.api import vk
from vkbench.shading.running import dispatches

RAMP = "colour = vec4(uv, 0, 1);"
PIXELS = 96 * 64
TILES = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0, rgba8) writeonly uniform image2D result;
void main() {
    uvec2 tile = uvec2(gl_WorkGroupID.x, gl_WorkGroupID.y + gl_WorkGroupID.z * gl_NumWorkGroups.y);
    for (uint texel = gl_LocalInvocationIndex; texel < 256; texel += 64) {
        ivec2 at = ivec2(tile * 16 + uvec2(texel % 16, texel / 16));
        if (all(lessThan(at, imageSize(result)))) imageStore(result, at, vec4(vec2(at) / 256, 0, 1));
    }
}
"""


@pytest.fixture
def compute(write):
    def save(body, head, name="a"):
        start = "#version 450\nlayout(local_size_x = 8, local_size_y = 8) in;"
        return write(
            f"{name}.comp", f"{start}\n{head}\nvoid main() {{ ivec2 at = ivec2(gl_GlobalInvocationID); {body} }}"
        )

    return save


@pytest.mark.parametrize("samples", [1, 4])
def test_every_output_of_a_g_buffer_is_compared(shade, fragment, samples):
    head = "layout(location = 1) out vec4 second; layout(location = 3) out vec2 pair[2];"
    whole = RAMP + "second = vec4(0.25 + uv, 0, 1); pair[0] = uv; pair[1] = uv.yx; gl_FragDepth = 0.5;"
    edits = {"a": "", "copy": "", "zeros": "second = vec4(0);", "last": "pair[1].y += 0.5;", "far": "gl_FragDepth = 1;"}
    paths = [fragment(whole + edit, head, name) for name, edit in edits.items()]
    _, copy, *others = (case.metrics for case in shade(*paths, samples=[samples]))
    assert "the pictures are identical" in copy["summary"]
    for metrics, name in zip(others, ("output 1", "output 4", "depth"), strict=True):
        assert f"{name} differs in every pixel" in metrics["summary"] and "identical" not in metrics["summary"]
        assert metrics["differing_pixels"] == PIXELS


def test_an_output_of_integers_is_compared_exactly(shade, fragment):
    head = "layout(location = 1) out uint material; layout(location = 2) out ivec2 cell;"
    paths = [fragment(RAMP + f"material = 400000000{n}u; cell = ivec2(-1, 7);", head, f"v{n}") for n in (0, 3)]
    metrics = shade(*paths)[1].metrics
    assert (metrics["max_difference"], metrics["differing_pixels"], metrics["never_written"]) == (3, PIXELS, 0)


def test_values_that_the_target_clamps_or_rounds_are_compared(shade, fragment, compute):
    paths = [fragment(f"colour = vec4(uv, {blue}, 1);", name=f"v{n}") for n, blue in enumerate((2, 10, 2.0009765625))]
    _, bright, near = shade(*paths)
    assert (bright.metrics["max_difference"], near.metrics["max_difference"]) == (8, 2**-10)
    assert bright.metrics["psnr_db"] == pytest.approx(10 * np.log10(2**2 / (8**2 / 4)))
    head = "layout(binding = 0) writeonly uniform image2D result;"
    paths = [compute(f"imageStore(result, at, vec4({value}));", head, f"v{value}") for value in (2, 5)]
    assert shade(*paths)[1].metrics["max_difference"] == 3


def test_what_only_one_variant_writes_is_not_called_identical(shade, fragment, write):
    more = fragment(RAMP + "second = vec4(1);", "layout(location = 1) out vec4 second;", "more")
    narrow = write("narrow.frag", fragment("colour = uv;").read_text().replace("out vec4", "out vec2"))
    _, more, narrow = (case.metrics for case in shade(fragment(RAMP), more, narrow))
    assert "output 1 is not compared, since only more has it" in more["summary"]
    assert "only 2 of the 4 channels of frame are in both" in narrow["summary"]
    assert not any("identical" in each["summary"] or "max_difference" in each for each in (more, narrow))


def test_what_a_shader_declares_and_never_assigns_is_not_taken_for_a_picture(shade, fragment):
    body = "colour.r = uv.x; colour.g = colour.b = SCALE;\n#if SECOND\nsecond = vec4(uv, 0, 1);\n#endif\n"
    path = fragment(body, "layout(location = 1) out vec4 second;")
    _, case = shade(path, defines={"SCALE": 0.5, "SECOND": "1,0"})
    assert (case.status, case.metrics["never_written"], case.outputs["frame"].shape) == (
        "unchecked",
        PIXELS,
        [64, 96, 3],
    )
    assert "a SECOND=0 never writes 6,144 pixels of output 1 (100%)" in case.metrics["summary"]


def test_outputs_that_share_a_name_or_a_binding_stay_apart(shade, compute):
    head = """layout(binding = 0) buffer A { float total; } one; layout(binding = 1) buffer B { float total; } two;
    layout(binding = 2, r32f) writeonly uniform image2D planes[2];"""
    body = "one.total = {}; two.total = 1; imageStore(planes[0], at, vec4({})); imageStore(planes[1], at, vec4(1));"
    paths = [compute(body.format(*values), head, f"v{n}") for n, values in enumerate([(1, 1), (3, 1), (1, 5)])]
    assert [case.metrics["max_difference"] for case in shade(*paths)] == [0, 2, 4]


def test_a_reference_that_leaves_out_an_output_does_not_pass_the_case(shade, fragment):
    path = fragment("colour = vec4(1); second = uv;", "layout(location = 1) out vec2 second;")
    (partly,) = shade(path, reference=lambda uv: np.ones((len(uv), 4)))
    assert partly.status == "unchecked" and "the reference leaves out output 1" in partly.metrics["summary"]
    assert shade(path, reference=lambda uv: {"colour": np.ones((len(uv), 4)), "second": uv})[0].status == "ok"


def skip(_call, *_arguments):
    return None


@pytest.mark.parametrize(
    ("planted", "status"),
    [
        (lambda: vk.intercepted({"CmdDraw": skip}), "unchecked"),
        (in_timed_work("no draws", lambda: {"CmdDraw": skip}).planted, "invalid"),
        (lambda: vk.intercepted(dict.fromkeys(("CmdDraw", "CmdFillBuffer"), skip)), "invalid"),
    ],
    ids=["no draw", "no timed draw", "no fill either"],
)
def test_a_driver_that_executes_nothing_draws_no_identical_pictures(shade, fragment, planted, status):
    with planted():
        _, case = shade(fragment(RAMP), fragment("colour = vec4(1);", name="b"))
    assert case.status in (status, "unreliable") and "max_difference" not in case.metrics
    assert "no pictures to compare" in case.metrics["summary"] and "did not execute" in case.metrics["summary"]


@pytest.mark.parametrize("format", ["rgba8", "rgba16f"])
def test_a_picture_has_the_same_values_as_a_texture_and_as_an_image(shade, compute, tmp_path, format):
    Image.new("RGB", (8, 8), (128, 64, 32)).save(tmp_path / "brown.png")
    result = "layout(binding = 1, rgba32f) writeonly uniform image2D result;"
    image = f"layout(binding = 0, {format}) readonly uniform image2D given; {result}"
    load = compute("imageStore(result, at, imageLoad(given, at % 8));", image, "load")
    texture = f"layout(binding = 0) uniform sampler2D given; {result}"
    fetch = compute("imageStore(result, at, texelFetch(given, at % 8, 0));", texture, "fetch")
    bind = {"given": f"{tmp_path / 'brown.png'}:colour"}
    assert "the pictures are identical" in shade(load, fetch, bind=bind)[1].metrics["summary"]
    for path in (load, fetch):
        (case,) = shade(path, bind=bind, path=tmp_path / f"{path.stem}.json", save_images=True)
        assert Image.open(tmp_path / case.images["result"]).getpixel((0, 0)) == (55, 13, 4)


def test_the_conclusion_says_what_was_never_written_and_groups_cure_it(shade, write):
    path = write("tile.comp", TILES)
    (case,) = shade(path)
    assert "tile never writes 4,096 pixels (66.7%)" in case.metrics["summary"] and "2x64x1" in case.metrics["summary"]
    assert "identical" not in shade(path, path)[1].metrics["summary"]
    for groups in ("6,4", [6, 2, 2]):
        (case,) = shade(path, groups=groups)
        assert case.metrics["never_written"] == 0 and "summary" not in case.metrics


def test_a_slow_dispatch_is_split_and_runs_each_group_once(shade, write, monkeypatch):
    source = """#version 450
    layout(binding = 0) buffer Counts { uint runs[3][4][5]; };
    void main() { runs[gl_WorkGroupID.z][gl_WorkGroupID.y][gl_WorkGroupID.x] += 1; }"""
    path = write("count.comp", source)
    for most in (3, 17, 45):
        monkeypatch.setattr(dispatches, "largest_part", lambda *_, most=most: (most, 0.001))
        (case,) = shade(path, groups="5,4,3", reference=lambda: np.ones(60))
        assert (case.status, case.reason) == ("ok", None)


def test_a_slow_dispatch_that_cannot_be_split_is_refused(shade, write, monkeypatch):
    monkeypatch.setattr(dispatches, "LONGEST_SOFTWARE_SECONDS", 1e-7)
    (case,) = shade(write("tile.comp", TILES))
    assert case.status == "unsupported" and "gl_NumWorkGroups" in case.reason


@pytest.mark.parametrize("groups", ["0,1", "1.5", "1,2,3,4", "wide", "", "inf"])
def test_bad_groups_get_one_line(write, groups):
    said = call("shader", write("tile.comp", TILES), f"--groups={groups}", "--list")
    assert said.status == 2 and "--groups takes" in said.err


def test_groups_are_refused_without_a_compute_shader(fragment):
    with pytest.raises(vkbench.InputError, match="compute shader"):
        vkbench.shader_suite(fragment(RAMP), groups=4)
