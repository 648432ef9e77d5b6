import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import vkbench
from tests.results.builders import call
from vkbench.faults.sampling import FILTER_IGNORED
from vkbench.timing.rules import SHORTEST_LIMITS

ROOT = Path(__file__).parents[1]
OWN_SUITE = ROOT / "examples/own_suite"


def test_importing_the_package_and_the_plugin_loads_nothing_else():
    script = """
import sys, pytest
before = set(sys.modules)
import vkbench.pytest_plugin
assert set(sys.modules) - before == {"vkbench", "vkbench.version", "vkbench.pytest_plugin"}
assert all(getattr(vkbench, name) for name in vkbench.__all__) and "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_devices_and_formats(physical_device):
    assert vkbench.devices()[physical_device.index] == physical_device.info
    rows = vkbench.formats("bc7*", device=physical_device.index)
    assert [(row.name, "sampled_image" in row.optimal) for row in rows] == [("BC7_UNORM", True), ("BC7_SRGB", True)]


def test_run_load_compare_and_advise(driver, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    axes = {"format": ["R8G8B8A8_SRGB", "BC1_RGB_SRGB"], "working_set": "cache", "stage": "compute"}
    unsaved = vkbench.run("formats", device=driver, axes=axes, limits=SHORTEST_LIMITS, effort="fast")
    assert not list(tmp_path.iterdir())
    saved = vkbench.run("formats", device=driver, axes=axes, limits=SHORTEST_LIMITS, effort="fast", output="run.json")
    assert vkbench.load("run.json").records() == saved.records()
    comparison = vkbench.compare(unsaved, "run.json")
    assert (len(comparison.cases), comparison.regressions) == (2, [])
    advice = vkbench.advise(saved, min_psnr=60)
    assert "R8G8B8A8_SRGB" in advice.best
    for records in (saved.records(), comparison.records(), advice.records()):
        assert all(isinstance(value, str | int | float | None) for record in records for value in record.values())


@pytest.mark.parametrize("arguments", [{"device": "all"}, {"resume": True}, {"axes": {"fromat": "BC7_SRGB"}}])
def test_bad_arguments_raise_input_error(arguments):
    with pytest.raises(vkbench.InputError):
        vkbench.run("formats", **arguments)


def test_a_suite_from_outside_is_run_checked_and_drawn(driver, tmp_path):
    suite = runpy.run_path(OWN_SUITE / "box_blur.py")["BoxBlurSuite"]()
    run = vkbench.run(suite, device=driver, limits=SHORTEST_LIMITS, output=tmp_path / "blur.json")
    assert [case.status for case in run.cases] == ["ok"] * 6
    assert "pixels/s" in call("show", tmp_path / "blur.json").out
    assert "box-blur-by-side.svg" in call("plot", tmp_path / "blur.json", "-o", tmp_path, "-f", "svg").out
    with FILTER_IGNORED.planted():
        run = vkbench.run(suite, device=driver, limits=SHORTEST_LIMITS, axes={"side": 4})
    assert {case.params["reads"]: case.status for case in run.cases} == {"single": "ok", "bilinear": "invalid"}


def test_the_example_shader_is_compiled(tmp_path):
    compiler = ["glslangValidator", "--quiet", "--target-env", "vulkan1.1"]
    subprocess.run([*compiler, "-o", tmp_path / "out.spv", OWN_SUITE / "box_blur.comp"], check=True)
    assert (tmp_path / "out.spv").read_bytes() == (OWN_SUITE / "box_blur.comp.spv").read_bytes()
