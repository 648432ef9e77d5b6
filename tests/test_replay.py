"""A fault that is planted while a replay is recorded becomes part of its calls, and so stands for a faulty driver."""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

import vkbench
from tests.conftest import ROOT
from tests.drivers.devices import variables_of
from tests.hosts.targets import faulty_driver, manifest_of
from tests.results.builders import call
from vkbench.faults.fault import shader_replaced
from vkbench.faults.multisample import COVERAGE_OFF, RESOLVE_TAKES_ONE
from vkbench.faults.sampling import ADDRESS_IGNORED, MIP_MODE_IGNORED, SRGB_AS_LINEAR, lod_bias
from vkbench.faults.work import SUBMISSIONS_SKIPPED
from vkbench.gpu.binding.api import vk
from vkbench.suites.mipmaps.trials import BLIT_AVERAGES_BYTES, LAST_LEVEL_SKIPPED
from vkbench.timing.rules import SHORTEST_LIMITS

QUICK = {"device": "swiftshader", "quick": True, "limits": SHORTEST_LIMITS, "effort": "fast"}
TRILINEAR = {"filter": "trilinear", "scale": 2.5, "bias": 0, "address": "repeat", "stage": "compute"}
ONE_FORMAT = {"format": "rgba8_srgb", "stage": "compute", "working_set": "cache"}


def replayed(folder, *arguments, python=(sys.executable,), **variables):
    """Runs the script where it can import neither vkbench nor any installed package."""
    command = [*python, "-I", "-S", folder / "replay.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables, cwd="/")


@pytest.fixture(scope="module")
def unblended(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unblended")
    with MIP_MODE_IGNORED.planted():
        run = vkbench.run("filtering", axes=TRILINEAR | {"format": "rgba8_srgb"}, **QUICK)
        vkbench.explain(run, "*", output=folder / "faulty")
    vkbench.explain(run, "*", output=folder / "sound")
    return folder


def test_a_replay_fails_with_the_fault_and_passes_without(unblended):
    faulty, sound = replayed(unblended / "faulty"), replayed(unblended / "sound")
    assert (faulty.returncode, sound.returncode) == (1, 0)
    got, low, high = map(float, re.search(r"got (\S+), where (\S+) to (\S+) is allowed", faulty.stdout).groups())
    assert not low <= got <= high and "The fault is gone" in sound.stdout
    assert "may not show the fault" in (unblended / "sound/report.md").read_text()
    assert not list(unblended.rglob("__pycache__"))


def test_the_report_names_the_cause_and_describes_the_probe(unblended):
    page = (unblended / "faulty/report.md").read_text()
    assert re.search(r"^# SwiftShader.*: mip levels are not blended", page, re.MULTILINE)
    assert "R8G8B8A8_SRGB 64x64" in page.replace("\\", "") and "### Push constants" in page
    listing = (unblended / "faulty/replay_data/calls.txt").read_text()
    assert "VK_SAMPLER_MIPMAP_MODE_NEAREST" in listing
    assert all((unblended / "faulty/replay_data" / name).is_file() for name in re.findall(r"write (\S+)", listing))


def test_the_script_keeps_to_python_3_8(unblended):
    for path in (unblended / "faulty").rglob("*.py"):
        ast.parse(path.read_text(), feature_version=(3, 8))


def test_what_cannot_be_replayed_is_not_a_pass(unblended, tmp_path):
    assert replayed(unblended / "sound", "--device", "no such device").returncode == 2
    shutil.copytree(unblended / "sound", tmp_path / "copy")
    next((tmp_path / "copy/replay_data").glob("*.spv")).unlink()
    assert replayed(tmp_path / "copy").returncode == 2


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (ADDRESS_IGNORED, "the address mode is not followed"),
        (SRGB_AS_LINEAR, "sRGB texels are not decoded"),
        (lod_bias(-0.5), "the LOD is off by about -0.5"),
    ],
)
def test_a_failed_probe_names_the_fault_that_explains_it(fault, cause):
    with fault.planted():
        (case,) = vkbench.run("filtering", axes=TRILINEAR | {"format": "rgba8_srgb"}, **QUICK).cases
    assert case.reason.startswith(f"{cause}; ")


@pytest.mark.parametrize(
    ("fault", "suite", "axes"),
    [
        (RESOLVE_TAKES_ONE, "behaviour", {"probe": "resolve-space"}),
        (SUBMISSIONS_SKIPPED, "formats", ONE_FORMAT),
        (BLIT_AVERAGES_BYTES, "mipmaps", {"method": "blit", "format": "rgba8_srgb"}),
        (LAST_LEVEL_SKIPPED, "mipmaps", {"method": "blit", "format": "rgba8_srgb"}),
    ],
)
def test_checks_of_other_than_a_frame_replay_too(fault, suite, axes, tmp_path):
    with fault.planted():
        run = vkbench.run(suite, axes=axes, **QUICK)
        page = vkbench.explain(run, "*", output=tmp_path / "faulty").read_text()
    vkbench.explain(run, "*", output=tmp_path / "sound")
    assert "The fault is still there" in page and "Only vkbench" not in page
    assert replayed(tmp_path / "sound").returncode == 0


def test_coverage_that_does_not_follow_alpha_replays(tmp_path):
    undivided = shader_replaced("", "antialiasing/cut_out.coverage.frag", "../tests/suites/coverage.undivided.frag")
    axes = {"technique": "alpha-to-coverage", "samples": 4, "scale": 1, "resolution": "128x72"}
    with COVERAGE_OFF.planted(), undivided.planted():
        run = vkbench.run("antialiasing", axes=axes, **QUICK)
        page = vkbench.explain(run, "*", output=tmp_path / "faulty").read_text()
    vkbench.explain(run, "*", output=tmp_path / "sound")
    assert "The check 'coverage' FAILED" in page and replayed(tmp_path / "sound").returncode == 0


def test_a_real_fault_of_lavapipe_22_is_gone_in_lavapipe_26(tmp_path):
    """The later driver has another name, and allocates other sizes."""
    run = vkbench.run("behaviour", axes={"probe": "anisotropy-by-angle"}, **QUICK | {"device": "llvmpipe"})
    vkbench.explain(run, "*", output=tmp_path)
    assert replayed(tmp_path).returncode == 1
    later = variables_of("lavapipe-26")
    python = shlex.split(later["VKBENCH_WORKER_PYTHON"])
    fixed = replayed(tmp_path, python=python)
    assert fixed.returncode == 0 and "Running on llvmpipe" in fixed.stdout


def test_a_crash_replays(tmp_path, monkeypatch):
    fault = faulty_driver(tmp_path, "swiftshader", "segfault", "vkCreateImage", vk.FORMAT_BC1_RGB_SRGB_BLOCK)
    sound = str(manifest_of("swiftshader"))
    for name, value in fault.items():
        monkeypatch.setenv(name, value)
    run = vkbench.run("formats", axes=ONE_FORMAT | {"format": "bc1_rgb_srgb"}, **QUICK)
    page = vkbench.explain(run, "*", output=tmp_path / "bug").read_text()
    assert "The driver crashed in vkCreateImage" in page
    assert replayed(tmp_path / "bug", VK_DRIVER_FILES=sound).returncode == 0


def test_a_users_shader_is_recorded_by_its_run(tmp_path, monkeypatch):
    def black(uv, **_):
        return 0 * uv[..., [0, 0, 0, 0]]

    shader, options = ROOT / "examples/shaders/blur.frag", {"axes": {"resolution": "96x64"}, **QUICK}
    vkbench.shader(shader, bind={"picture": "coffee"}, reference=black, output=tmp_path / "run.json", **options)
    with monkeypatch.context() as without_a_driver:
        without_a_driver.setenv("VK_DRIVER_FILES", str(tmp_path / "none.json"))
        assert call("explain", tmp_path / "run.json", "*", "-o", tmp_path / "bug").status == 0
    said = replayed(tmp_path / "bug")
    assert said.returncode == 1 and "values are out of bounds" in said.stdout


def test_without_the_device_the_report_says_why_it_has_no_replay(tmp_path, caplog):
    run = vkbench.load(ROOT / "tests/results/schema_2.json")
    failed = next(case for case in run.cases if case.suite == "scene")
    failed.status, failed.reason = "error", "the driver crashed with SIGSEGV in vkCmdDraw"
    page = vkbench.explain(run, failed.id, output=tmp_path).read_text()
    assert "is not on this machine" in page and "no replay.py" in caplog.text and not (tmp_path / "replay.py").exists()
