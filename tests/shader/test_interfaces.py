"""Whatever a shader declares gets content under which it does its work."""

import json

import numpy as np
import pytest
from PIL import Image

import vkbench
from tests.results.builders import call
from vkbench.shading.inputs.surface import CAMERA

LIT = """#version 450
layout(location = 0) in vec3 inNormal;
layout(location = 1) in Surface { vec3 worldPos; vec4 tangent; flat int material; } surface;
layout(location = 4) in mat3 TBN;
layout(location = 7) in vec3 viewVec;
layout(location = 8, component = 1) in vec3 tint;
layout(location = 0) out vec4 facts;
layout(location = 1) out vec4 tinted;
void main() {
    vec3 camera = surface.worldPos + viewVec;
    facts = vec4(length(inNormal), dot(inNormal, surface.tangent.xyz), determinant(TBN), camera.z + surface.material);
    tinted = vec4(tint, inNormal.x);
}
"""
LIGHTS = """struct Light { vec3 position; vec3 color; float radius; };
layout(binding = 0) uniform Scene { Light lights[3]; int used; int chosen; float low; float edge; float other; };"""
TEXTURES = {
    "samplerCube sky": "texture(sky, vec3(uv - 0.5, 1))",
    "samplerCubeArray probes": "texture(probes, vec4(uv - 0.5, 1, 1))",
    "sampler2DArray layers": "texture(layers, vec3(uv, 2))",
    "sampler3D fog": "texture(fog, vec3(uv, 0.5))",
    "sampler1D ramp": "texture(ramp, uv.x)",
    "sampler2DShadow shadows": "vec4(texture(shadows, vec3(uv, 0.5)))",
    "sampler2DArrayShadow cascades": "vec4(texture(cascades, vec4(uv, 1, 0.5)))",
    "sampler2D depths": "texture(depths, uv)",
    "sampler2DMS samples": "texelFetch(samples, ivec2(gl_FragCoord.xy), 3)",
    "usampler2D ids": "vec4(texelFetch(ids, ivec2(gl_FragCoord.xy), 0)) / 4",
    "samplerBuffer table": "texelFetch(table, int(gl_FragCoord.x))",
    "sampler2D many[3]": "texture(many[2], uv)",
    "subpassInput drawn": "subpassLoad(drawn)",
}


def test_the_surface_is_consistent_and_an_input_can_be_set(shade, write):
    def reference(uv, inNormal):
        tinted = np.hstack([np.full((len(uv), 3), (0.1, 0.2, 0.3)), inNormal[:, :1]])
        return {"facts": np.full((len(uv), 4), (1, 0, 1, CAMERA[2])), "tinted": tinted}

    path = write("lit.frag", LIT)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(globals(), "TOLERANCE", 0.05)  # Unit vectors shorten between the mesh's vertices.
        cases = shade(
            path, set={"tint": "0.1,0.2,0.3"}, reference=reference, target=["rgba32f"], view=["head-on", "floor"]
        )
    assert [(case.status, case.reason) for case in cases] == [("ok", None)] * 2
    (note,) = vkbench.shader_suite(path).notes
    assert "inNormal = the unit normal; surface.worldPos = the position" in note


def test_a_vertex_shader_is_linked_by_name_and_covers_the_frame(shade, write):
    vertex = """#version 330
    layout(location = 0) in vec3 aPos; layout(location = 2) in vec2 aTexCoords; layout(location = 5) in ivec4 joints;
    uniform mat4 model; uniform float gain; out float gained; out vec2 at;
    void main() { at = aTexCoords; gained = gain + float(joints.x); gl_Position = model * vec4(aPos, 1); }"""
    fragment = (
        "#version 330\nin vec2 at; in float gained; out vec4 colour; void main() { colour = vec4(at, gained, 1); }"
    )
    paths = write("a.vs", vertex), write("b.fs", fragment)
    (case,) = shade(*paths, set={"gain": 0.25}, reference=lambda uv: np.hstack([uv, uv * 0 + (0.25, 1)]))
    assert (case.status, case.reason, case.metrics["never_written"]) == ("ok", None, 0)
    more = fragment.replace("in vec2 at;", "in vec2 at; in vec4 more[2];").replace("gained, 1", "more[1].xy")
    (case,) = shade(paths[0], write("c.fs", more))
    assert case.status == "error" and "has no output for more[1]" in case.reason.replace("[0]", "[1]")


def test_every_kind_of_texture_holds_a_picture(shade, fragment):
    paths = []
    for declaration, lookup in TEXTURES.items():
        index = ", input_attachment_index = 0" if "subpass" in declaration else ""
        head = f"layout(binding = 0{index}) uniform {declaration};"
        paths.append(fragment(f"colour = {lookup};", head, declaration.split()[1].partition("[")[0]))
    cases = shade(*paths)
    assert [(case.params["variant"], case.reason) for case in cases if case.status != "unchecked"] == []
    assert [case.metrics["summary"] for case in cases[1:] if "typical" in case.metrics["summary"]] == []


def test_files_fill_arrays_of_descriptors_texel_buffers_and_cubes(shade, fragment, tmp_path):
    for name, level in (("dark", 51), ("light", 204)):
        Image.new("L", (8, 8), level).save(tmp_path / f"{name}.png")
    head = """layout(binding = 0) uniform sampler2D maps[2]; layout(binding = 1) uniform samplerBuffer table;
    layout(binding = 2) uniform samplerCube sky;"""
    body = (
        "colour = vec4(texture(maps[0], uv).r, texture(maps[1], uv).r, texelFetch(table, 1).g, texture(sky, uv.xyy).r);"
    )
    dark, light = (f"{tmp_path / name}.png:data" for name in ("dark", "light"))
    bind = {"maps": dark, "maps[1]": light, "table": np.arange(8).reshape(2, 4) / 10, "sky": light}
    (case,) = shade(fragment(body, head), bind=bind, reference=lambda uv: np.full((len(uv), 4), (0.2, 0.8, 0.5, 0.8)))
    assert (case.status, case.reason) == ("ok", None)


def test_uniforms_that_are_not_set_make_the_shader_work(shade, fragment):
    body = """colour = vec4(0);
    for (int i = 0; i < used; i++) colour.rgb += lights[i].color * lights[chosen].radius / length(lights[i].position);
    colour *= uv.x / (edge - other) / low;"""
    (case,) = shade(fragment(body, LIGHTS))
    assert (case.inputs["uniform used"], case.inputs["uniform chosen"]) == ("3", "0")
    assert case.metrics["nans"] == 0 and "summary" not in case.metrics


def test_elements_and_files_of_values_are_set(shade, fragment, write):
    path = fragment("colour = vec4(lights[0].color.r, lights[1].color.g, lights[2].radius, low);", LIGHTS)
    files = [write("a.toml", "low = 0.9\n[[lights]]\ncolor = [0.1, 0, 0]"), write("b.json", json.dumps({"low": 0.4}))]
    given = [*files, {"lights[1].color[1]": 0.2, "Scene.lights.radius": 0.3}]
    (case,) = shade(path, set=given, reference=lambda uv: np.full((len(uv), 4), (0.1, 0.2, 0.3, 0.4)))
    assert (case.status, case.reason) == ("ok", None)
    assert call("shader", path, "--set", files[0], "--set", "lights[2].color=1,0,0", "--list").status == 0
    assert "past the end of lights.color[3][3]" in call("shader", path, "--set", "lights[3].color=1", "--list").err


def test_an_array_s_length_follows_its_constants(shade, write):
    source = """#version 450
    layout(local_size_x = 64) in;
    layout(constant_id = 0) const int LAST = 3;
    layout(binding = 0) buffer Bins { uint bins[(LAST + 1) * 2 / 2]; };
    void main() { if (gl_GlobalInvocationID.x <= LAST) bins[gl_GlobalInvocationID.x] = 7; }"""
    cases = shade(write("bins.comp", source), set={"LAST": "3,9"}, reference=lambda LAST: np.full(LAST + 1, 7))
    assert [(case.status, case.outputs["bins"].shape) for case in cases] == [("ok", [4, 1]), ("ok", [10, 1])]


def test_an_array_that_every_pixel_loops_over_stays_short(shade, fragment):
    head = "layout(binding = 0) readonly buffer Lights { vec4 lights[]; };"
    body = (
        "colour = vec4(uv, 0, 1); for (int i = 0; i < lights.length(); i++) colour.b += (0.5 + 0 * lights[i].x) / 64;"
    )
    (case,) = shade(fragment(body, head), reference=lambda uv: np.hstack([uv, uv * 0 + (0.5, 1)]))
    assert (case.status, case.reason) == ("ok", None)


def test_a_shader_may_write_only_depth_or_leave_alpha_alone(shade, fragment, write):
    depth = write("depth.frag", "#version 450\nvoid main() { gl_FragDepth = gl_FragCoord.x / 96; }")
    cases = shade(depth, fragment("colour.rgb += vec3(uv, 0);"), samples=[1, 4])
    assert [(case.status, list(case.outputs)) for case in cases] == [
        ("unchecked", ["depth"]),
        ("unchecked", ["frame"]),
    ] * 2


def test_a_shader_that_checks_no_bounds_gets_an_element_for_each_thread(shade, write):
    source = """#version 450
    layout(local_size_x = 10, local_size_y = 10) in;
    layout(binding = 0) writeonly buffer B { float cells[]; };
    void main() { cells[gl_GlobalInvocationID.y * gl_NumWorkGroups.x * 10 + gl_GlobalInvocationID.x] = 1; }"""
    (case,) = shade(write("grid.comp", source), reference=lambda: np.ones(100 * 70))
    assert (case.status, case.reason) == ("ok", None)


def test_narrow_integer_images_and_storage_texel_buffers_are_read_and_written(shade, write, tmp_path):
    Image.new("L", (96, 64), 200).save(tmp_path / "ids.png")
    source = """#version 450
    layout(local_size_x = 8, local_size_y = 8) in;
    layout(binding = 0, rgba8ui) readonly uniform uimage2D ids;
    layout(binding = 1, rgba8i) writeonly uniform iimage2D left;
    layout(binding = 2, r32f) writeonly uniform imageBuffer list;
    void main() {
        ivec2 at = ivec2(gl_GlobalInvocationID);
        if (at.x < 48) imageStore(left, at, ivec4(-1));
        imageStore(list, at.y * 96 + at.x, vec4(imageLoad(ids, at).r));
    }"""
    bind = {"ids": f"{tmp_path / 'ids.png'}:data"}
    (case,) = shade(write("a.comp", source), bind=bind, reference=lambda: {"list": np.full(96 * 64, 200)})
    assert case.validation["list against the reference"]["passed"] and case.metrics["never_written"] == 48 * 64


def test_an_unbound_linked_list_ends(shade, fragment):
    head = "struct Node { float weight; uint next; }; layout(binding = 0) readonly buffer List { Node nodes[]; };"
    body = "colour = vec4(uv, 0, 1); for (uint at = 0; at != ~0u; at = nodes[at].next) colour.b += 0.5;"
    (case,) = shade(fragment(body, head), reference=lambda uv: np.hstack([uv, uv * 0 + (0.5, 1)]))
    assert (case.status, case.reason) == ("ok", None)


def test_an_address_in_a_number_is_refused_before_a_driver_follows_it(shade, fragment):
    head = """#extension GL_EXT_buffer_reference_uvec2 : require
    layout(buffer_reference) buffer Far { vec4 value; }; layout(push_constant) uniform P { uvec2 address; };"""
    (case,) = shade(fragment("colour = Far(address).value;", "#extension GL_EXT_buffer_reference : require\n" + head))
    assert case.status == "error" and "bind them as storage buffers" in case.reason


def test_a_loop_runs_whatever_its_limit_is_called(shade, fragment, write):
    head = "layout(push_constant) uniform P { float reach; float blobs; };"
    loops = (
        "for (float x = 0; x < reach; x++) colour.r += 0.0625; for (int i = 0; i < int(blobs); i++) colour.g += 0.0625;"
    )
    optimised = """cbuffer P { uint rings; };
    float4 main() : SV_Target { float sum = 0; for (uint i = 0; i < rings; i++) sum += 0.0625; return sum; }"""
    paths = fragment(f"colour = vec4(0, 0, 0.5, 0.5); {loops}", head), write("b.hlsl", optimised)
    assert [case.status for case in shade(*paths, reference=lambda uv: np.full((len(uv), 4), 0.5))] == ["ok", "ok"]


def test_a_count_that_is_not_set_stays_within_a_bound_array(shade, write):
    source = """#version 450
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer B { float items[]; }; layout(push_constant) uniform P { uint itemCount; };
    void main() { if (gl_GlobalInvocationID.x < itemCount) items[gl_GlobalInvocationID.x] += 1; }"""
    (case,) = shade(write("a.comp", source), bind={"items": np.zeros(100)}, reference=lambda: np.ones(100))
    assert (case.status, case.inputs["uniform itemCount"]) == ("ok", "100")
