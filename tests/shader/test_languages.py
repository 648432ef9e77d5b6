"""Shaders compile as their authors wrote them, and mean the same in every language."""

import shutil

import numpy as np
import pytest

import vkbench
from tests.results.builders import call
from vkbench.shading.compiling import programs
from vkbench.shading.compiling.compiler import sources_of
from vkbench.shading.compiling.languages import entry_points

HALF = {
    "loose.frag": "#version 330\nuniform float level;\nout vec4 colour;\nvoid main() { colour = vec4(level); }",
    "initialised.frag": """#version 330 core
        uniform float halves[2] = float[](0.125,
            0.375); out vec4 colour;
        void main() { colour = vec4(halves[0] + halves[1]); }""",
    "es.frag": """#version 300 es
        precision mediump float; uniform highp float level; out vec4 colour;
        void main() { colour = vec4(level); }""",
    "webgl.fs": """#extension GL_OES_standard_derivatives : enable
        precision mediump float; varying vec2 at; uniform sampler2D texture; uniform float level;
        void main() { gl_FragColor = vec4(level) + 0.0 * texture2D(texture, at); }""",
    "material.frag": """#version 330
        struct Material { sampler2D diffuse; float shine; }; uniform Material material;
        out vec4 colour; void main() { colour = material.shine + 0.0 * texture(material.diffuse, vec2(0)); }""",
    "subroutines.frag": """#version 400
        subroutine float Way(float); subroutine uniform Way way; layout(location = 2) uniform struct L { float a; } l;
        subroutine(Way) float halved(in float x) { return x / 2; } subroutine(Way) float kept(float y) { return y; }
        out vec4 colour; void main() { colour = vec4(way(0.5)) + 0 * l.a; }""",
    "retroarch.slang": """#version 450
        #pragma parameter share "A share" 0.25 0.0 1.0 0.05
        layout(push_constant) uniform Push { vec4 SourceSize; float share; };
        #include "stages.inc"
        layout(location = 0) in float one; layout(location = 1) in float unused; layout(location = 0) out vec4 colour;
        void main() { colour = vec4(2 * share * one); }""",
    "hlsl.frag": "float level; float4 Shade(float4 at : SV_Position) : SV_Target { return level; }",
}
MATRICES = {
    "a.frag": """#version 450
        layout(binding = 0) uniform Block { mat2x3 wide; layout(row_major) mat3 turn; };
        layout(location = 0) in vec2 uv; layout(location = 0) out vec4 colour;
        void main() { colour = vec4(turn * (wide * uv), 1); }""",
    "b.hlsl": """cbuffer Block { float3x2 wide; row_major float3x3 turn; };
        float4 main(float2 uv : TEXCOORD0) : SV_Target { return float4(mul(turn, mul(wide, uv)), 1); }""",
    "c.slang": """struct Block { column_major float3x2 wide; row_major float3x3 turn; }; ConstantBuffer<Block> block;
        [shader("vertex")] float4 corner(float4 at) : SV_Position { return at; }
        [shader("fragment")] float4 shade(float2 uv) { return float4(mul(block.turn, mul(block.wide, uv)), 1); }""",
}
WIDE, TURN = np.array([[0.5, 0.1], [0.2, 0.6], [0.3, 0]]), np.array([[0, 1, 0], [0.25, 0, 0.5], [1, 0, 0]])


@pytest.fixture(scope="module")
def physical_device(instance):
    """What a compiler makes of a source does not depend on the driver."""
    return instance.select("swiftshader")


def test_opengl_gles_webgl_and_hlsl_draw_the_same(shade, write):
    vertex = """layout(location = 0) in vec4 position; layout(location = 0) out float one;
        void main() { gl_Position = position; one = SourceSize.x * SourceSize.z; }"""
    write("vertex.inc", f"#ifndef GUARD\n#pragma stage vertex\n{vertex}\n#endif")
    write("stages.inc", '#pragma stage vertex\n#include "vertex.inc"\n#pragma stage fragment')
    paths = [write(name, text) for name, text in HALF.items()]
    cases = shade(
        *paths, set={"level": 0.5, "material.shine": 0.5, "way": 1}, reference=lambda uv: np.full((len(uv), 4), 0.5)
    )
    assert [(case.status, case.reason) for case in cases] == [("ok", None)] * len(HALF)


def test_a_shadertoy_gets_its_inputs(shade, write):
    body = "float zero; colour += vec4(pixel / iResolution.xy, iTime / 3.0, 1) + zero * texture(iChannel1, pixel);"
    path = write("toy.glsl", f"void mainImage(out vec4 colour, in vec2 pixel) {{ {body} }}")
    (case,) = shade(path, reference=lambda uv: np.hstack([uv, uv * 0 + (0.5, 1)]))
    assert case.status == "ok"


@pytest.mark.parametrize(("compiler", "names"), [("glslang", MATRICES), ("glslc", ["a.frag", "b.hlsl"])])
def test_a_matrix_is_the_same_transform_in_every_language(shade, write, monkeypatch, compiler, names):
    assert shutil.which("glslc")
    for language in ("GLSL", "HLSL"):
        monkeypatch.setitem(programs.COMPILERS, language, (compiler,))
    paths = [write(name, MATRICES[name]) for name in names]
    values = {"wide": WIDE.T, "turn": TURN.T}
    cases = shade(*paths, set=values, reference=lambda uv: np.hstack([uv @ WIDE.T @ TURN.T, uv[:, :1] * 0 + 1]))
    assert [(case.status, case.reason) for case in cases] == [("ok", None)] * len(names)


def test_structured_buffers_and_push_constants_are_set_by_the_same_names_in_every_language(shade, fragment, write):
    light = "struct Light { vec3 color; float range; };"
    head = f"{light} layout(binding = 0) buffer B {{ Light lights[]; }}; layout(push_constant) uniform P {{ mat2 m; }};"
    hlsl = """struct Light { float3 color; float range; }; StructuredBuffer<Light> lights;
        struct P { float2x2 m; }; [[vk::push_constant]] P pushed;
        float4 main() : SV_Target { return float4(mul(pushed.m, lights[1].color.xy), 0, 1); }"""
    paths = (
        fragment("colour = vec4(m * lights[1].color.xy, 0, 1);", head),
        write("b.hlsl", hlsl),
        write("c.slang", hlsl),
    )
    values = {"lights[1].color": [0.1, 0.2, 0], "m": [1, 2, 3, 4]}
    cases = shade(*paths, set=values, reference=lambda uv: np.tile([0.7, 1, 0, 1], (len(uv), 1)))
    assert [(case.status, case.reason) for case in cases] == [("ok", None)] * 3


@pytest.mark.parametrize(
    ("suffix", "included", "own", "entries"),
    [
        ("hlsl", "[numthreads(8, 8, 1)] void Blur() {}", "", {"compute": "Blur"}),
        ("glsl", "layout(local_size_x = 8) in; void main() {}", "", {"compute": "main"}),
        ("hlsl", "struct Out { float4 c : SV_Target; };", "void Shade(out Out o) {}", {"fragment": "Shade"}),
        ("hlsl", "[numthreads(8, 8, 1)] void Blur() {}", "float4 main() : COLOR {}", {"fragment": "main"}),
    ],
)
def test_the_stage_may_show_only_in_an_include(write, suffix, included, own, entries):
    write("body.h", included)
    path = write(f"wide.{suffix}", f'#define WIDE\n#include "body.h"\n{own}')
    assert entry_points(path, sources_of(path)) == entries


def test_include_folders_are_searched_and_suggested(fragment, write):
    library = write("lib/shade.h", "vec4 shade(vec2 p) { return vec4(p, 0, 1); }").parent
    path = fragment("colour = shade(uv);", '#include "shade.h"')
    assert call("shader", path, "-I", library, "--list").status == 0
    assert library / "shade.h" in vkbench.shader_suite(path, include=library).input_files
    refused = call("shader", path, "--list")
    assert refused.status == 2 and "Add its folder with -I" in refused.err
    assert "is not one" in call("shader", path, "-I", library / "absent", "--list").err


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("old.frag", "#version 120\n/* A\ncomment. */\nvoid main() { gl_FragColor = missing; }"),
        ("toy.glsl", "\n\nvoid mainImage(out vec4 colour, vec2 pixel) {\ncolour = missing; }"),
        ("new.slang", '\n\n[shader("fragment")]\nfloat4 shade() : SV_Target { return missing; }'),
    ],
)
def test_an_error_keeps_its_line_and_says_what_to_do(write, name, text):
    with pytest.raises(vkbench.InputError, match=rf"{name}:4\b.*'missing'.*Declare it"):
        vkbench.shader_suite(write(name, text))
