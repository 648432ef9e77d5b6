"""Each kind of input reaches the shader, as a reference that is given the same inputs confirms."""

import subprocess

import numba
import numpy as np
import pytest
from PIL import Image

import vkbench
from vkbench.timing.rules import SHORTEST_LIMITS

COMBINED = "layout(binding = 0) uniform sampler2D albedo;"
SEPARATE = "layout(set = 2, binding = 7) uniform texture2D albedo; layout(set = 1, binding = 3) uniform sampler how;"
HLSL = """
Texture2D albedo; SamplerState how; cbuffer Material { float4 tint; };
float4 main([[vk::location(0)]] float2 uv : TEXCOORD0) : SV_Target { return tint * albedo.Sample(how, uv); }
"""
SCALE = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Input { float numbers[]; };
layout(binding = 1) writeonly buffer Output { float results[]; };
layout(push_constant) uniform Settings { float gain; };
void main() { uint i = gl_GlobalInvocationID.x; if (i < numbers.length()) results[i] = gain * numbers[i]; }
"""
INVERT = """#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba8) uniform readonly image2D picture;
layout(binding = 1, rgba16f) uniform writeonly image2D inverse;
void main() { ivec2 at = ivec2(gl_GlobalInvocationID); imageStore(inverse, at, 1.0 - imageLoad(picture, at)); }
"""


def plain(uv, sample, albedo):
    return sample(albedo, uv)


def outcomes(cases):
    return [(case.status, case.reason) for case in cases]


def test_combined_and_separate_samplers_spirv_and_hlsl_draw_one_picture(shade, fragment, write):
    combined = fragment("colour = texture(albedo, uv);", COMBINED)
    separate = fragment("colour = texture(sampler2D(albedo, how), uv);", SEPARATE, "b")
    compiled = combined.with_name("c.spv")
    subprocess.run(["glslangValidator", "-V", combined, "-o", compiled], check=True, capture_output=True)
    cases = shade(combined, separate, compiled, write("d.hlsl", HLSL), set={"tint": 1}, reference=plain)
    assert outcomes(cases) == [("ok", None)] * 4
    assert [case.metrics["max_difference"] for case in cases] == [0] * 4


def test_scalars_vectors_and_matrices_reach_blocks_and_push_constants(shade, fragment):
    head = """
    layout(binding = 0) uniform Block { float a; vec3 b; layout(row_major) mat2 m; float list[2]; bool on; } block;
    layout(push_constant) uniform Pushed { int steps; mat3 turn; vec2 resolution; };"""
    body = """colour = vec4(block.m * uv, dot(turn * block.b, vec3(1, 0, 0)), block.on ? block.list[1] * steps : 0.0);
    colour.x *= block.a * gl_FragCoord.x / resolution.x;"""
    values = {"a": 0.5, "b": "0.1,0.2,0.3", "block.m": [1, 0.25, 0, 0.5], "list": "9,0.125", "on": "true", "steps": 3}

    def reference(uv):
        u, v = uv.T
        return np.column_stack([0.5 * u * u, 0.25 * u + 0.5 * v, 0 * u + 0.2, 0 * u + 0.375])

    turn = np.array([[0, 0, 0], [1, 0, 0], [0, 0, 0]])
    assert outcomes(shade(fragment(body, head), set=values | {"turn": turn}, reference=reference)) == [("ok", None)]


def test_a_reference_gets_a_matrix_that_multiplies_as_in_the_shader(shade, fragment):
    path = fragment("colour = vec4(m * uv, 0, 1);", "layout(push_constant) uniform P { mat2 m; };")
    cases = shade(path, set={"m": "1,0.25,0,0.5"}, reference=lambda uv, m: np.column_stack([uv @ m.T, uv * 0 + (0, 1)]))
    assert outcomes(cases) == [("ok", None)]


def test_compute_shaders_read_and_write_buffers_and_images(shade, write, tmp_path):
    path, given = write("scale.comp", SCALE), np.arange(96 * 64.0)
    options = {"bind": {"numbers": given}, "set": {"gain": 3}}
    assert outcomes(shade(path, reference=lambda: 3 * given, **options)) == [("ok", None)]
    assert shade(path, reference=lambda numbers: 3 * numbers + (numbers == 99), **options)[0].status == "invalid"

    texels = np.random.default_rng(0).integers(0, 256, (64, 96, 4), np.uint8)
    Image.fromarray(texels).save(tmp_path / "in.png")
    bind = {"picture": f"{tmp_path / 'in.png'}:data"}
    assert outcomes(shade(write("b.comp", INVERT), bind=bind, reference=lambda: 1 - texels / 255)) == [("ok", None)]


def test_defines_make_variants_and_constants_are_axes(shade, fragment, write):
    write("lib/level.glsl", "float level() { return TAPS / 16.0; }")
    head = '#include "lib/level.glsl"\nlayout(constant_id = 3) const float GAIN = 1.0;'
    path = fragment("colour = vec4(level() * GAIN);", head)
    reference = lambda uv, TAPS, GAIN: np.full((len(uv), 4), TAPS / 16 * GAIN)  # noqa: E731
    cases = shade(path, defines={"TAPS": "4,8"}, reference=reference, GAIN=[1, 0.5])
    assert [(case.params["variant"], case.params["GAIN"], case.status) for case in cases] == [
        (f"a TAPS={taps}", gain, "ok") for gain in (1, 0.5) for taps in (4, 8)
    ]
    assert [case.metrics["max_difference"] for case in cases] == pytest.approx([0, 0.25, 0, 0.125], abs=1 / 255)


def test_a_format_goes_to_the_textures_that_it_suits(shade, fragment):
    head = f"{COMBINED} layout(binding = 1) uniform sampler2D normals;"
    path = fragment("colour = texture(albedo, uv) * texture(normals, uv).x;", head)
    formats = [case.metrics["formats"] for case in shade(path, format=["bc5", "bc7"])]
    assert formats == ["albedo R8G8B8A8_SRGB, normals BC5_UNORM", "albedo BC7_SRGB, normals BC7_UNORM"]
    (named,) = shade(path, **{"format.albedo": ["bc1_rgb"]})
    assert named.metrics["formats"] == "albedo BC1_RGB_SRGB, normals R8G8B8A8_UNORM"
    assert vkbench.shader_suite(path).notes[1] == "normals is not bound, so it gets the built-in picture gravel"


@pytest.mark.parametrize(
    "axes",
    [
        {"view": ["floor"], "filter": ["nearest", "bilinear", "trilinear"]},
        {"samples": [4], "target": ["rgba8_srgb", "rgba16f"]},
        {"view": ["floor"], "address": ["clamp"]},
    ],
)
def test_the_reference_follows_the_axes(shade, fragment, axes):
    cases = shade(fragment("colour = texture(albedo, uv);", COMBINED), reference=plain, **axes)
    assert set(outcomes(cases)) == {("ok", None)}


def test_a_numba_reference_samples_too(shade, fragment):
    @numba.njit
    def reference(uv, sample, albedo):
        return sample(albedo, uv) * 0.5

    paths = [fragment(f"colour = texture(albedo, uv) * {gain};", COMBINED, gain) for gain in ("0.5", "0.55")]
    assert [case.status for case in shade(*paths, reference=reference)] == ["ok", "invalid"]


def test_a_value_reaches_a_uniform_that_another_variant_has_as_a_constant(shade, fragment):
    body = "colour = vec4(N / 16.0);"
    constant = fragment(body, "layout(constant_id = 0) const int N = 1;")
    pushed = fragment(body, "layout(push_constant) uniform Pushed { int N; };", "b")
    assert shade(constant, pushed, set={"N": 8})[1].metrics["max_difference"] == 0


def test_constants_that_share_an_id_are_one_axis(shade, write):
    source = """#version 450
    layout(local_size_x_id = 0) in;
    layout(constant_id = 0) const uint WG = 64;
    layout(binding = 0) writeonly buffer Output { float results[]; };
    void main() { uint i = gl_GlobalInvocationID.x; if (i < results.length()) results[i] = WG / gl_WorkGroupSize.x; }"""
    cases = shade(write("a.comp", source), set={"WG": "16,32"})
    assert [case.params["WG"] for case in cases] == [16, 32] and "local_size_x" not in cases[0].params
    assert [case.metrics["never_written"] for case in cases] == [0, 0]


def test_rows_of_three_numbers_are_padded_as_the_shader_has_them(write):
    source = SCALE.replace("float numbers", "vec3 numbers").replace("numbers[i]", "numbers[i].y")
    suite = vkbench.shader_suite(write("a.comp", source), bind={"numbers": np.arange(12.0).reshape(4, 3)})
    (content,) = suite._inputs.contents.arrays.values()
    assert content.view(np.float32).reshape(4, 4)[:, 1].tolist() == [1, 4, 7, 10]


def test_whole_case_ids_keep_the_first_variant_first(fragment):
    suite = vkbench.shader_suite(fragment("colour = vec4(uv, 0, 1);"), fragment("colour = vec4(uv, 1, 1);", name="b"))
    options = {"axes": {"resolution": "96x64"}, "limits": SHORTEST_LIMITS}
    ids = [case.id for case in vkbench.list_cases(suite, **options).cases]
    first, second = vkbench.run(suite, cases=ids, **options).cases
    assert (first.metrics["time_ratio"], second.metrics["max_difference"]) == (1, 1)
