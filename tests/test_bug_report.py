import json
import re
import shlex
import shutil

import pytest
from PIL import Image

import vkbench
from tests.conftest import ROOT
from tests.results.builders import call
from vkbench.faults.sampling import ANISOTROPY_OFF
from vkbench.gpu.api import vk
from vkbench.timing.rules import SHORTEST_LIMITS

ONE_CASE = {"format": "rgba8_srgb", "anisotropy": 16, "stage": "fragment"}
QUICK = {"device": "swiftshader", "quick": True, "limits": SHORTEST_LIMITS}


def test_a_report_on_an_ineffective_case_stands_alone(tmp_path):
    with ANISOTROPY_OFF.planted():
        (case,) = vkbench.run("anisotropy", axes=ONE_CASE, output=tmp_path / "in" / "run.json", **QUICK).cases
    assert call("explain", tmp_path / "in" / "run.json", case.id, "-o", tmp_path / "bug").status == 0
    shutil.rmtree(tmp_path / "in")
    page = (tmp_path / "bug" / "report.md").read_text()
    for words in (
        "SwiftShader",
        "Texel Anisotropic Filtering",
        '"maxAnisotropy": 16',
        "VK_FORMAT_R8G8B8A8_SRGB",
        "VK_FILTER_LINEAR",
        "VK_IMAGE_USAGE_SAMPLED_BIT",
    ):
        assert words in page
    linked = {name: tmp_path / "bug" / name for name in re.findall(r"\]\((.+?)\)", page)}
    assert all(path.is_file() for path in linked.values())
    assert {"shaders/sampling/lookups.frag.spv", "shaders/sampling/sum.glsl"} <= linked.keys()
    device, reference, mask = (
        Image.open(linked[f"pictures/anisotropy-{name}.png"]) for name in ("device", "reference", "mask")
    )
    assert device.tobytes() != reference.tobytes() and mask.getextrema() == (0, 255)
    command = shlex.split(re.search(r"```sh\nvkbench (.*)", page)[1])
    assert call(*command, "--list").out.split() == [case.id]
    assert [each.id for each in vkbench.load(linked["results.json"]).cases] == [case.id]


def test_a_users_shader_comes_with_its_includes(tmp_path):
    shader = ROOT / "examples/shaders/blur.frag"
    run = vkbench.shader(
        shader, bind={"picture": "coffee"}, reference=lambda uv, **_: 0 * uv[..., [0, 0, 0, 0]], **QUICK
    )
    vkbench.explain(run, "*", output=tmp_path)
    assert (ROOT / "examples/shaders/blur_weights.glsl").read_text() in (tmp_path / "shaders/blur.txt").read_text()
    assert (tmp_path / "shaders/blur.spv").read_bytes()[:4] == b"\3\2\x23\7"


def test_a_released_file_is_explained_as_far_as_it_can_be(tmp_path):
    data = json.loads((ROOT / "tests/results/schema_1.json").read_text())
    data["cases"][0] |= {"status": "error", "reason": "it crashed"}
    (tmp_path / "run.json").write_text(json.dumps(data))
    assert "does not hold it" in vkbench.explain(tmp_path / "run.json", "*", output=tmp_path / "bug").read_text()
    with pytest.raises(vkbench.InputError, match="no failure to explain"):
        vkbench.explain(tmp_path / "run.json", data["cases"][1]["id"], output=tmp_path / "bug")
    (tmp_path / "results.json").write_text("mine")
    assert call("explain", tmp_path / "run.json", "*", "-o", tmp_path).status == 2
    assert (tmp_path / "results.json").read_text() == "mine"


def test_objects_and_passes_carry_debug_names():
    names = []

    def note(call, target, info):
        names.append(info.get("pObjectName") or info["pLabelName"])
        return call(target, info)

    with vk.intercepted(dict.fromkeys(("SetDebugUtilsObjectNameEXT", "CmdBeginDebugUtilsLabelEXT"), note)):
        vkbench.run("anisotropy", axes=ONE_CASE, **QUICK)
    assert {"timed: lookups", "sampling/lookups.frag", "trilinear, repeat, 16x anisotropy"} <= set(names)
    assert any(name.startswith("R8G8B8A8_SRGB 600x400") for name in names)
