import ast
import re
import runpy
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import vkbench
from tests.conftest import ROOT
from tests.results.builders import call
from vkbench.faults.sampling import FILTER_IGNORED
from vkbench.timing.rules import SHORTEST_LIMITS

RELEASED = ROOT / "tests/results/schema_1.json"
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


def test_the_fragment_example_is_checked_counted_and_advised_as_it_declares(driver, physical_device, tmp_path):
    suite = runpy.run_path(OWN_SUITE / "blend.py")["BlendSuite"]()
    run = vkbench.run(suite, device=driver, limits=SHORTEST_LIMITS)
    assert [case.status for case in run.cases] == ["ok"] * 6
    for case in run.cases:
        counted = "pipelineStatisticsQuery" in physical_device.info.features
        assert ("fragment_shader_invocations" in case.metrics) == counted
        # Helper invocations along the triangle's edges may be counted too.
        assert not counted or 1 <= case.metrics["fragment_shader_invocations"] / case.params["side"] ** 2 < 1.05
    assert [choice.conditions for choice in vkbench.advise(run).by_conditions] == [{"side": 256}, {"side": 512}]
    assert "blend-cost" in {path.stem for path in vkbench.plot(run, output=tmp_path)}


@pytest.mark.parametrize("example", sorted(OWN_SUITE.glob("*.py")), ids=lambda path: path.name)
def test_the_examples_import_only_documented_names(example):
    documented = set(re.findall(r"[\w.]+", (ROOT / "docs/python-api.md").read_text(encoding="utf-8")))
    imports = [node for node in ast.walk(ast.parse(example.read_bytes())) if isinstance(node, ast.ImportFrom)]
    used = {
        name
        for node in imports
        if node.module.startswith("vkbench")
        for name in (node.module, *(alias.name for alias in node.names))
    }
    assert used and used - documented == set()


def test_a_list_of_suites_and_numpy_values_are_accepted():
    job = vkbench.list_cases(
        ["anisotropy", "scene"], axes={"anisotropy": np.array([2, 4]), "bias": np.float32(0)}, quick=np.True_
    )
    assert list(job.suites) == ["anisotropy", "scene"]
    assert {case.params["anisotropy"] for case in job.cases} == {2, 4}
    assert vkbench.advise(RELEASED, min_psnr=np.float32(29), max_memory=np.int64(2**30)).best


def test_errors_name_the_argument_as_the_caller_knows_it():
    with pytest.raises(vkbench.InputError, match=r"^max_ms= must be"):
        vkbench.advise(RELEASED, max_ms=-1)
    with pytest.raises(vkbench.InputError, match=r"^role= describes textures="):
        vkbench.run("formats", role="normal")
    assert "--max-ms must be" in call("advise", RELEASED, "--max-ms", -1).err


def test_inspect_report_and_selftest(tmp_path):
    facts = vkbench.inspect(ROOT / "vkbench/texture/builtin/leaves.png", level=1, png=tmp_path / "half.png")
    assert Image.open(tmp_path / "half.png").size == (facts["width"] // 2, facts["height"] // 2)
    page = vkbench.write_report(vkbench.load(RELEASED), output=tmp_path / "page.html")
    assert "BC7_SRGB" in page.read_text(encoding="utf-8")
    assert {verdict.result for verdict in vkbench.selftest("lod", device="llvmpipe")} == {"caught"}


@pytest.mark.parametrize(
    ("call", "keyword"),
    [("run", "quik"), ("run", "folder"), ("list_cases", "device"), ("shader", "define"), ("shader_suite", "quick")],
)
def test_a_keyword_that_a_call_does_not_take_is_refused(call, keyword):
    with pytest.raises(TypeError, match=f"{call}.. got an unexpected keyword argument '{keyword}'"):
        getattr(vkbench, call)("formats", **{keyword: True})


def test_shader_takes_a_suite_file_alone_as_the_command_does():
    with pytest.raises(vkbench.InputError, match="so give it alone"):
        vkbench.shader(ROOT / "examples/shaders/triplanar.toml", defines={"TAPS": 4})
