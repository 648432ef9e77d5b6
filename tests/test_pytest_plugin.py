"""The plugin, in a project of its own with the real pytest-benchmark."""

import json
import os
import re
import statistics
import subprocess
import sys
import tomllib

import pytest

from tests.conftest import ROOT

TESTS = """
import json, os, pathlib, runpy
from vkbench.faults import sampling as faults

BLUR = runpy.run_path(os.environ["BLUR"])["BoxBlurSuite"]()

def test_blur(gpu_benchmark):
    case = gpu_benchmark(BLUR, reads="single", side=2)
    pathlib.Path("samples.json").write_text(json.dumps(case.time.samples_ns))

def test_faulty(gpu_benchmark):
    with faults.FILTER_IGNORED.planted():
        gpu_benchmark(BLUR, reads="bilinear", side=4)

def test_unsupported(gpu_benchmark):
    gpu_benchmark("formats", format="ETC2_R8G8B8_SRGB", stage="compute", working_set="cache")

def test_ineffective(gpu_benchmark):
    gpu_benchmark("anisotropy", format="R8G8B8A8_SRGB", stage="compute", anisotropy=4)

def test_shader(gpu_benchmark):
    folder = pathlib.Path(os.environ["BLUR"]).parents[1] / "shaders"
    assert gpu_benchmark(folder / "blur.frag", reference=folder / "blur.py", format="bc7").status == "ok"

def test_two_cases(gpu_benchmark):
    gpu_benchmark(BLUR, side=4)
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "test_gpu.py").write_text(TESTS)
    (plugin,) = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]["pytest11"].values()

    def run(*arguments):
        environment = os.environ | {
            "PYTHONPATH": str(ROOT),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "BLUR": str(ROOT / "examples/own_suite/box_blur.py"),
        }
        plugins = ["-p", "pytest_benchmark.plugin", "-p", plugin, "--vkbench-device=llvmpipe", "--vkbench-quick"]
        command = [sys.executable, "-m", "pytest", "-rA", *plugins, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return run


def test_statuses_become_outcomes_and_device_times_become_rounds(project, tmp_path):
    out = project("--benchmark-json=out.json").stdout
    assert "2 failed, 2 passed, 1 skipped, 1 xfailed" in out
    assert re.search(r"box-blur/reads=bilinear,side=4 is invalid: blur: \d+ of 65536 pixels", out)
    assert "a benchmark is one case, but these axes give 2: set reads" in out
    benchmark, _ = json.loads((tmp_path / "out.json").read_text())["benchmarks"]
    samples = json.loads((tmp_path / "samples.json").read_text())
    assert benchmark["stats"]["data"] == [nanoseconds / 1e9 for nanoseconds in samples]
    assert benchmark["stats"]["min"] == min(samples) / 1e9
    assert "llvmpipe" in benchmark["extra_info"]["device"]


def test_a_saved_run_gates_on_device_time(project, tmp_path):
    """The saved time is moved a hundredfold each way, so that noise decides nothing."""
    assert project("-k", "test_blur", "--benchmark-save=base").returncode == 0
    (path,) = tmp_path.glob(".benchmarks/*/0001_base.json")
    saved = json.loads(path.read_text())
    stats = saved["benchmarks"][0]["stats"]
    median = stats["median"]
    assert median == pytest.approx(statistics.median(json.loads((tmp_path / "samples.json").read_text())) / 1e9)
    for factor, regressed in ((100, False), (0.01, True)):
        stats["median"] = median * factor
        path.write_text(json.dumps(saved))
        gated = project("-k", "test_blur", "--benchmark-compare", "--benchmark-compare-fail=median:25%")
        assert bool(gated.returncode) == ("Performance has regressed" in gated.stdout + gated.stderr) == regressed
