"""Effects: chains of passes that are timed, checked and compared like one shader."""

import subprocess
import sys

import numpy as np
import OpenEXR
import pytest

import vkbench
from tests.conftest import ROOT
from tests.results.builders import call
from vkbench.gpu.binding.api import vk
from vkbench.gpu.commands import run_once
from vkbench.gpu.device import Scope
from vkbench.shading.inputs.inputs import Inputs
from vkbench.shading.running.stages import Staged
from vkbench.shading.running.work import Work
from vkbench.shading.variants import variants_of
from vkbench.texture.textures import Textures

GAUSSIAN, BLOOM = ROOT / "examples/shaders/gaussian", ROOT / "examples/shaders/bloom"
PICTURE = "layout(binding = 0) uniform sampler2D picture;"
PIXELS = 96 * 64
DEFERRED = """
[[pass]]
name = "gbuffer"
shader = "gbuffer.frag"
format = { extra = "rgba16f" }
[[pass]]
shader = "middle.frag"
filter = "nearest"
bind = { albedo = "gbuffer" }
[[pass]]
shader = "light.frag"
bind = { albedo = "middle", extra = "gbuffer.extra", depth = "gbuffer.depth" }
"""


def effect(write, *passes, name="effect"):
    return write(f"{name}.toml", "".join(f"[[pass]]\n{each.replace('; ', chr(10))}\n" for each in passes))


@pytest.fixture
def deferred(fragment, write):
    def inputs(*names):
        layout = "layout(binding = {0}, input_attachment_index = {0}) uniform subpassInput {1};"
        return "".join(layout.format(*each) for each in enumerate(names))

    outputs = "colour = vec4(uv, 0, 1); extra = vec4(3); gl_FragDepth = 0.25;"
    fragment(outputs, "layout(location = 1) out vec4 extra;", "gbuffer")
    swap = "ivec2 at = ivec2(gl_FragCoord.xy); colour = (texelFetch(albedo, at, 0) + texture(albedo, uv)).yxzw / 2;"
    fragment(swap, "layout(binding = 0) uniform sampler2D albedo;", "middle")
    lit = "colour = vec4(subpassLoad(albedo).xy, subpassLoad(extra).x * subpassLoad(depth).x, 1);"
    fragment(lit, inputs("albedo", "extra", "depth"), "light")
    return write("deferred.toml", DEFERRED)


def test_a_separable_blur_agrees_with_the_square_one_and_reports_its_passes(shade):
    square, separable = shade(GAUSSIAN / "square.frag", GAUSSIAN / "separable.toml", reference=GAUSSIAN / "gaussian.py")
    assert (square.status, separable.status) == ("ok", "ok") and separable.metrics["max_difference"] < 2**-10
    assert list(separable.time.passes_ns) == ["across", "down"] and "intermediate_bytes" not in square.metrics
    assert 8 * PIXELS <= separable.metrics["intermediate_bytes"] < 9 * PIXELS
    assert " ms (across " in separable.metrics["summary"]


def test_the_blooms_go_down_and_up_as_their_references_do(shade, tmp_path):
    paths = BLOOM / "tent.toml", BLOOM / "box.toml"
    tent, box = shade(*paths, resolution=["102x70"], path=tmp_path / "run.json", save_images=True)
    assert [(case.status, case.reason) for case in (tent, box)] == [("ok", None)] * 2
    assert list(box.time.passes_ns) == [
        "bright",
        *(f"down[{n}]" for n in range(4)),
        "up[0]",
        "up[1]",
        "up[2]",
        "combine",
    ]
    saved = OpenEXR.File(str(tmp_path / box.images["up[1].colour.exr"])).channels()["RGBA"].pixels
    assert saved.shape == (8, 12, 4) and saved.max() > 0
    assert shade(paths[0], reference=f"{BLOOM / 'bloom.py'}:box")[0].status == "invalid"


@pytest.mark.parametrize("samples", [1, 4])
def test_merged_subpasses_draw_the_same_picture(shade, deferred, samples):
    def reference(uv):
        return np.hstack([uv[:, ::-1], uv * 0 + (0.75, 1)])

    apart, merged = shade(deferred, reference=reference, samples=[samples], merge=["off", "on"], target=["rgba16f"])
    assert [(case.params["merge"], case.status) for case in (apart, merged)] == [("off", "ok"), ("on", "ok")]
    assert merged.metrics["max_difference"] == 0 and "deferred merged" in merged.metrics["summary"]
    assert len(apart.time.passes_ns) == 3 and not merged.time.passes_ns


def test_a_slow_effect_is_drawn_in_parts(shade, deferred, slow_device):
    slow_device(PIXELS // 3)
    cases = shade(
        deferred,
        reference=lambda uv: np.hstack([uv[:, ::-1], uv * 0 + (0.75, 1)]),
        merge=["off", "on"],
        target=["rgba16f"],
    )
    assert [(case.status, case.reason) for case in cases] == [("ok", None)] * 2


def test_only_a_pass_that_reads_something_new_waits(gpu, fragment, write):
    fragment("colour = vec4(uv, 0, 1);", name="source")
    fragment("colour = texture(picture, uv);", PICTURE, "copy")
    passes = ['name = "a"; shader = "source.frag"', 'name = "b"; shader = "source.frag"']
    passes += ['shader = "copy.frag"; bind.picture = "a"'] * 2
    seen = []

    def note(name):
        def record(call, *arguments):
            seen.append(arguments[1:3] if name == "CmdPipelineBarrier" else "draw")
            return call(*arguments)

        return record

    variants = variants_of([effect(write, *passes)], {})
    with Scope(gpu) as scope, run_once(gpu) as commands:
        work = Work(scope, Staged(scope, variants[0].steps, Inputs(variants, {}, {}), Textures({}), {}, (96, 64)))
        with vk.intercepted({name: note(name) for name in ("CmdPipelineBarrier", "CmdDraw")}):
            for each in work.passes():
                each.record_once(commands)
    everything = (vk.PIPELINE_STAGE_ALL_COMMANDS_BIT,) * 2
    needed = vk.PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT, vk.PIPELINE_STAGE_FRAGMENT_SHADER_BIT
    assert seen == [everything, "draw", "draw", needed, "draw", "draw"]


def test_a_scale_and_a_chain_agree_on_odd_sizes(fragment, write):
    fragment("colour = texture(picture, uv);", PICTURE)
    chain = 'shader = "a.frag"; scale = 0.5; chain = "down"; repeat = 2'
    (variant,) = variants_of(
        [effect(write, chain, 'shader = "a.frag"; scale = 0.25', 'shader = "a.frag"; scale = 0.333')], {}
    )
    assert [step.size((102, 39)) for step in variant.steps] == [(51, 19), (25, 9), (25, 9), (34, 13)]


def test_a_run_without_a_reference_does_not_load_numba(tmp_path):
    code = "import sys; sys.modules['numba'] = None; from vkbench.cli import main; main()"
    options = "--quick", "-a", "resolution=32x32", "-o", tmp_path / "run.json"
    done = subprocess.run(
        [sys.executable, "-c", code, "shader", GAUSSIAN / "separable.toml", *options], capture_output=True
    )
    assert done.returncode == 0, done.stderr


def test_compute_passes_share_buffers_and_change_images_in_place(shade, fragment, write):
    start = "#version 450\nlayout(local_size_x = 8, local_size_y = 8) in;\n"
    write("fill.comp", start + "layout(binding = 0) buffer B { float gain; }; void main() { gain = 0.5; }")
    scale = """layout(binding = 0, rgba16f) uniform image2D frame;
    layout(binding = 1) readonly buffer B { float gain; };
    void main() { ivec2 at = ivec2(gl_GlobalInvocationID); imageStore(frame, at, gain * imageLoad(frame, at)); }"""
    write("scale.comp", start + scale)
    fragment("colour = vec4(uv, 1, 2);", name="source")
    fragment("colour = texture(picture, uv);", PICTURE, "copy")
    passes = ['shader = "fill.comp"; groups = 1', 'shader = "source.frag"; format = "rgba16f"']
    passes += ['shader = "scale.comp"; bind = { frame = "source", B = "fill" }; tile = [8, 8]']
    for last in ([], ['shader = "copy.frag"; bind.picture = "scale"']):
        (case,) = shade(effect(write, *passes, *last), reference=lambda uv: np.hstack([uv / 2, uv * 0 + (0.5, 1)]))
        assert (case.status, case.reason) == ("ok", None)


def test_a_pass_s_own_value_wins_unless_it_is_named(shade, fragment, write):
    head = "layout(push_constant) uniform P { float level; float other; }; layout(constant_id = 0) const float K = 0;"
    fragment("colour = vec4(level, other, K, 1);", head)
    path = effect(write, 'name = "one"; shader = "a.frag"; set.level = 0.25; set.K = 0.125')
    for given, colour in (({}, (0.25, 0.5, 0.125, 1)), ({"one.level": 0.75, "one.K": 1}, (0.75, 0.5, 1, 1))):
        (case,) = shade(path, set={"other": 0.5} | given, reference=lambda uv, all=colour: np.full((len(uv), 4), all))
        assert (case.status, case.reason) == ("ok", None)
    assert "give one.level to override" in call("shader", path, "--set", "level=1", "--list").err


def test_floats_that_the_target_clamps_are_saved_whole(shade, fragment, tmp_path):
    (case,) = shade(fragment("colour = vec4(5, -1, uv);"), path=tmp_path / "run.json", save_images=True)
    saved = OpenEXR.File(str(tmp_path / case.images["frame.exr"])).channels()["RGBA"].pixels
    assert saved[0, 0].tolist() == pytest.approx([5, -1, 0.5 / 96, 0.5 / 64], abs=1e-5)


@pytest.mark.parametrize(
    ("passes", "said"),
    [
        (['name = "x"; bind.picture = "y"', 'name = "y"; bind.picture = "x"'], "cycle: x reads y, which reads x"),
        (['name = "x"; bind.picture = "x"'], "cycle: x reads x"),
        (['name = "x"; bind.picture = "y"', 'name = "y"'], "move y before it"),
        (['name = "across"', 'bind.picture = "acros"'], "'acros'; did you mean across?"),
        (['name = "x"', 'bind.pictur = "x"'], "'pictur'; did you mean picture?"),
        (['name = "x"', 'bind.picture = "x.color"'], "'color'; did you mean colour?"),
        (['name = "x"; repeat = 2', 'bind.picture = "x[2]"'], "the repeats are x[0] to x[1]"),
        (['name = "x"', 'name = "x"'], "two passes are named x"),
        (["set.gain = 1"], "sets 'gain', but its uniforms are"),
        (['format = "bc7"'], "give an uncompressed format"),
        (["scal = 0.5"], "did you mean scale"),
        (["scale = 0"], "scale"),
    ],
)
def test_a_mistake_in_an_effect_is_one_line(fragment, write, passes, said):
    fragment("colour = texture(picture, uv);", PICTURE)
    refused = call("shader", effect(write, *(f'shader = "a.frag"; {each}' for each in passes)), "--list")
    assert refused.status == 2 and said in refused.err and len(refused.err.splitlines()) == 1


@pytest.mark.parametrize(
    "lookup",
    [
        "texture(picture, uv.yx)",
        "textureOffset(picture, uv, ivec2(1, 0))",
        "texture(picture, uv) / textureSize(picture, 0).x",
        "vec4(0); ivec2 at = ivec2(gl_FragCoord.xy); at.x += 1; colour = texelFetch(picture, at, 0)",
        "vec4(0); vec2 at = uv; for (int i = 0; i < 2; i++) { colour += texture(picture, at); at += 0.1; }",
    ],
)
def test_a_pass_that_may_read_another_pixel_is_not_merged(fragment, write, lookup):
    fragment(f"colour = {lookup};", PICTURE)
    suite = vkbench.shader_suite(effect(write, 'shader = "a.frag"', 'shader = "a.frag"; bind.picture = "a"'))
    with pytest.raises(vkbench.InputError, match="only at its own pixel"):
        vkbench.list_cases(suite, axes={"merge": "on"})
