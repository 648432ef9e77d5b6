"""`vkbench shader` as a user runs it."""

import json
import subprocess

import pytest

import vkbench
from tests.conftest import ROOT

RAMP = "colour = vec4(uv, 0, 1);"
SMALL = ("--quick", "-a", "resolution=96x64", "-o", "run.json")
SLOW = "float x = uv.x; for (int i = 0; i < 200; i++) x = fract(x * 1.37 + uv.y); colour = vec4(uv, x > 2.0, 1);"


def test_the_output_ends_with_the_verdict_and_the_file_goes_through_every_command(cli, fragment, tmp_path):
    result = cli("shader", fragment(SLOW, name="slow"), fragment(RAMP, name="fast"), "-d", "swiftshader", *SMALL)
    assert result.returncode == 0, result.stderr
    verdict = result.stdout.splitlines()[-1]
    assert verdict.startswith("shader: fast is ") and ") faster than slow; the pictures are identical" in verdict
    assert cli("show", "run.json").stdout.splitlines()[-1] == verdict
    assert ", unchecked" in cli("compare", "run.json", "run.json").stdout
    assert cli("plot", "run.json", "-o", "plots").returncode == 0 and list((tmp_path / "plots").iterdir())
    assert cli("report", "run.json", "-o", "page.html").returncode == 0
    assert "faster than slow" in (tmp_path / "page.html").read_text()


def test_a_suite_file_holds_it_all(cli):
    listed = cli("run", ROOT / "examples/shaders/triplanar.toml", "--list")
    assert len(listed.stdout.splitlines()) == 4 and listed.stderr == ""


def test_a_compile_error_names_the_users_file_and_line(cli, fragment, write):
    write("bad.glsl", "// A comment.\nfloat broken() { return missing; }\n")
    for path, place in (
        (fragment("colour = nothing;"), "a.frag:5"),
        (fragment(RAMP, '#include "bad.glsl"', "b"), "bad.glsl:2"),
    ):
        result = cli("shader", path.name)
        assert result.returncode == 2 and place in result.stderr and len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"bind": {"albdo": "coffee"}}, "the textures and inputs are: albedo"),
        ({"set": {"tnt": 1}}, "the uniforms are: tint"),
        ({"set": {"tint": "1,2"}}, "tint takes 4 numbers or one"),
        ({"set": {"tint": "red"}}, "tint takes numbers"),
        ({"defines": {"A": range(65)}}, "the limit is 64"),
        ({"reference": "absent.py"}, "absent.py"),
    ],
)
def test_bad_input_names_its_cause(fragment, options, said):
    head = "layout(binding = 0) uniform sampler2D albedo; layout(push_constant) uniform P { vec4 tint; };"
    with pytest.raises(vkbench.InputError, match=said):
        vkbench.shader_suite(fragment("colour = tint * texture(albedo, uv);", head), **options)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_a_windows_editor_compiles(fragment, encoding):
    path = fragment(RAMP, "// Größe")
    clean = vkbench.shader_suite(path).inputs_sha256
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert vkbench.shader_suite(path).inputs_sha256 == clean


def test_a_bad_variant_costs_one_case(cli, fragment, write, tmp_path, driver):
    good = fragment(RAMP)
    subprocess.run(["glslangValidator", "-V", good, "-o", tmp_path / "cut.spv"], check=True, capture_output=True)
    (tmp_path / "cut.spv").write_bytes((tmp_path / "cut.spv").read_bytes()[:-24])
    wide = write(
        "wide.comp",
        "#version 450\nlayout(local_size_x = 1024, local_size_y = 64) in;\n"
        "layout(binding = 0) buffer B { float x[]; };\nvoid main() { x[0] = 1; }",
    )
    result = cli("shader", good, "cut.spv", wide, fragment(RAMP, name="last"), "-d", driver, *SMALL)
    cases = json.loads((tmp_path / "run.json").read_bytes())["cases"]
    assert [case["status"] for case in cases] == ["unchecked", "error", "unsupported", "unchecked"]
    assert "invalid SPIR-V" in cases[1]["reason"] and "maxComputeWorkGroupInvocations" in cases[2]["reason"]
    assert result.returncode == 1 and "Traceback" not in result.stderr
