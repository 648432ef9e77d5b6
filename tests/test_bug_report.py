import json
import re
import shlex
import shutil
import subprocess

import pytest
from msgspec.structs import replace
from PIL import Image

import vkbench
from tests.conftest import ROOT
from tests.results.builders import call
from vkbench.bug_report.privacy import without_folders
from vkbench.faults.sampling import ANISOTROPY_OFF
from vkbench.gpu.binding.api import vk
from vkbench.results import files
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
    assert "It was recorded on" not in page and "in capitals" not in page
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


def test_a_replay_from_another_driver_is_not_passed_off_as_the_runs(tmp_path):
    with ANISOTROPY_OFF.planted():
        run = vkbench.run("anisotropy", axes=ONE_CASE, **QUICK)
    later = replace(run, device=replace(run.device, driver="a later driver"))
    page = vkbench.explain(later, "*", output=tmp_path).read_text()
    assert f"It was recorded on {run.device.name}, {run.device.driver}.\nThat is not the device and driver" in page


def test_a_users_shader_comes_with_its_includes(tmp_path):
    shader = ROOT / "examples/shaders/blur.frag"
    run = vkbench.shader(
        shader, bind={"picture": "coffee"}, reference=lambda uv, **_: 0 * uv[..., [0, 0, 0, 0]], **QUICK
    )
    vkbench.explain(run, "*", output=tmp_path)
    assert (ROOT / "examples/shaders/blur_weights.glsl").read_text() in (tmp_path / "shaders/blur.txt").read_text()
    assert (tmp_path / "shaders/blur.spv").read_bytes()[:4] == b"\3\2\x23\7"


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    """A run in which three private shaders fail: as source, as SPIR-V with debug information, and as a damaged file."""
    folder = tmp_path_factory.mktemp("home") / "next game"
    folder.mkdir()
    for name in ("secret", "plain"):
        source = f"#version 450\nin vec2 uv;\nout vec4 {name};\nvoid main() {{ {name} = uv.xyxy; }}"
        (folder / f"{name}.frag").write_text(source)
    options = ("-V", "-g", "--auto-map-locations", folder / "plain.frag", "-o", folder / "plain.spv")
    subprocess.run(["glslangValidator", *options], check=True, capture_output=True)
    (folder / "damaged.spv").write_bytes(bytes(40))
    (folder / "black.py").write_text("def reference(uv): return 0 * uv[:, [0, 0, 0, 0]]")
    paths = [folder / name for name in ("secret.frag", "plain.spv", "damaged.spv")]
    options = {"reference": folder / "black.py", "machine": "lab-pc-7", "axes": {"resolution": "96x64"}}
    run = vkbench.shader(paths, output=folder / "run.json", **options, **QUICK)
    files.save(replace(run, host=run.host | {"address": "ssh://kim@lab-pc-7"}), folder / "run.json")
    return folder / "run.json"


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("variant", ["plain", "damaged"])
def test_a_second_report_holds_nothing_of_the_first_or_of_the_machine(failures, tmp_path, variant):
    vkbench.explain(failures, "*secret*", output=tmp_path)
    assert b"secret" in contents(tmp_path)["shaders/secret.txt"]
    (tmp_path / "pictures/mine.txt").write_text("notes")
    vkbench.explain(failures, f"*{variant}*", output=tmp_path)
    found = contents(tmp_path)
    assert found["pictures/mine.txt"] == b"notes"
    for private in ("secret", "lab-pc-7", "kim@", "next game"):
        assert not [name for name, data in found.items() if private in name or private.encode() in data]
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=tmp_path, check=True)
    if variant == "plain":
        subprocess.run(["spirv-val", tmp_path / "shaders/plain.spv"], check=True)


@pytest.mark.parametrize("name", ["report.md", "results.json", "shaders/secret.txt", "shaders/plain.spv", "SHA256SUMS"])
def test_a_second_report_replaces_nothing_of_the_users(failures, tmp_path, name):
    page = vkbench.explain(failures, "*secret*", output=tmp_path).read_bytes()
    (tmp_path / name).write_bytes(page + b"My notes" if name == "report.md" else failures.read_bytes())
    before = contents(tmp_path)
    said = call("explain", failures, "*plain*", "-o", tmp_path)
    assert said.status == 2 and name in said.err and contents(tmp_path) == before


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("/home/Kim Lee/next game/a.spv: invalid SPIR-V", "a.spv: invalid SPIR-V"),
        ("a.py:3: OSError: no file 'C:\\Users\\Kim Lee\\w.npy'", "a.py:3: OSError: no file 'w.npy'"),
        ("../game/fx/a.py gives no finite value", "a.py gives no finite value"),
        ("off by 3/255, or 1/2.5 of a / b in ETC2/EAC", "off by 3/255, or 1/2.5 of a / b in ETC2/EAC"),
    ],
)
def test_folders_are_taken_out_of_messages(text, public):
    assert without_folders(text) == public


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
