"""Whole commands, each in a process of its own. They take minutes, so they run only with --benchmark-enable."""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import cycle
from pathlib import Path

import imagecodecs
import numpy as np
import pytest

import vkbench
from tests.conftest import ROOT
from tests.hosts.targets import sshd
from vkbench.texture.sources.source import builtin_source

pytestmark = pytest.mark.skipif("not config.option.benchmark_enable", reason="needs --benchmark-enable")

VKBENCH = ("-m", "vkbench")
ONE_KIND_OF_CASE = ("--quick", "-a", "stage=compute", "-a", "format=rgba8_srgb")
# A child starts with its parent's peak, so a small process stands between pytest and the command.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
# Runs a default run, and prints the share of it that was spent in reading back, checking and scoring.
CHECKING_SHARE = """
import time
started, spent = time.perf_counter(), []
import sys, vkbench
from vkbench.runner.measure.measurement import Measurement
judge = Measurement.outcome
def timed(self):
    before = time.perf_counter()
    outcome = judge(self)
    spent.append(time.perf_counter() - before)
    return outcome
Measurement.outcome = timed
vkbench.run(device=sys.argv[1], output=f"{sys.argv[1]}.json")
print(sum(spent) / (time.perf_counter() - started))
"""


@pytest.fixture
def timed(benchmark, tmp_path):
    """timed(*arguments) benchmarks Python with these arguments, and returns its output."""

    def run(arguments, environments):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(
            command, cwd=tmp_path, env=next(environments), stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    def measure(*arguments, rounds=1, warm=True, in_turn=({},), **variables):
        environment = os.environ | {"PYTHONPATH": str(ROOT)} | {name: str(value) for name, value in variables.items()}
        environments = cycle(environment | each for each in in_turn)
        return benchmark.pedantic(run, (arguments, environments), rounds=rounds, warmup_rounds=int(warm))

    return measure


@pytest.fixture
def weighed(timed, benchmark):
    """weighed(*arguments) times one vkbench command, records its peak memory, and returns its output."""

    def measure(*arguments, **variables):
        output, _, peak_kib = (
            timed("-c", PEAK_MEMORY, *VKBENCH, *arguments, warm=False, **variables).rstrip().rpartition("\n")
        )
        benchmark.extra_info["peak_mib"] = int(peak_kib) / 1024
        return output

    return measure


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        pytest.param(("-c", "import numpy; print(numpy)"), "module 'numpy'", id="numpy"),
        pytest.param((*VKBENCH, "--help"), "selftest", id="help"),
        pytest.param((*VKBENCH, "devices"), "SwiftShader", id="devices"),
        pytest.param((*VKBENCH, "formats"), "BC7_SRGB", id="formats"),
        pytest.param((*VKBENCH, "show", ROOT / "results" / "swiftshader.json"), "In the scene, a frame", id="show"),
    ],
)
def test_start(timed, arguments, said):
    assert said in timed(*arguments, rounds=15)


def ran_every_case(output):
    """Whether the output is that of a whole quick run, in which most cases were timed and checked."""
    total, passed = map(int, re.search(r"(\d+) cases: (\d+) ok", output).groups())
    return total == len(vkbench.list_cases(quick=True).cases) and passed > total / 2


def test_quick_run(timed, driver):
    """Every second round has the driver in vkbench's own process, so that a change of the machine's speed cancels."""
    in_turn = [{"VKBENCH_IN_PROCESS": value} for value in "01"]
    assert ran_every_case(timed(*VKBENCH, "run", "--quick", "--device", driver, rounds=4, in_turn=in_turn))


def test_first_finding(benchmark, tmp_path, driver):
    def wait_for_it():
        command = [sys.executable, *VKBENCH, "run", "--quick", "--device", driver, "-o", tmp_path / "run.json"]
        with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as run:
            finding = next(line for line in run.stderr if line.startswith("Formats"))
            run.kill()
        return finding

    assert "BC7 scores" in benchmark.pedantic(wait_for_it, rounds=3, warmup_rounds=1)


def test_quick_run_over_a_link(timed, driver, tmp_path):
    with sshd(tmp_path) as targets:
        host = targets.add("far", round_trip_ms=10)
        assert ran_every_case(timed(*VKBENCH, "run", "--quick", "-d", driver, "--host", host, PATH=targets.path))


def test_first_quick_run(timed, driver, tmp_path):
    caches = {name: tmp_path / name for name in ("VKBENCH_CACHE", "NUMBA_CACHE_DIR", "MESA_SHADER_CACHE_DIR")}
    assert ran_every_case(timed(*VKBENCH, "run", "--quick", "--device", driver, warm=False, **caches))


def test_checking_share(timed, benchmark, driver):
    benchmark.extra_info["share"] = float(timed("-c", CHECKING_SHARE, driver, warm=False))
    assert 0 < benchmark.extra_info["share"] < 1


def host_time(*arguments):
    """The host's CPU seconds in a run at a GPU's sizes and pace, and the number of cases, none of which may fail."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.json")
        command = [sys.executable, "-m", "tests.benchmarks.paced_gpu", "run", "-d", "swiftshader", "-o", path]
        output = subprocess.run([*command, *arguments], cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout
        statuses = Counter(case.status for case in vkbench.load(path).cases)
    del statuses["unsupported"]
    assert set(statuses) <= {"ok", "ineffective"}
    return float(output.split()[-1]), statuses.total()


@pytest.mark.parametrize("suite", ["filtering", "anisotropy", "lookups"])
def test_host_time_of_a_case(benchmark, suite):
    """The difference from a run of one case leaves out what starting costs."""
    seconds, cases = benchmark.pedantic(host_time, (suite,), warmup_rounds=1)
    start, _ = host_time(suite, "--case", vkbench.list_cases(suite).cases[0].id)
    benchmark.extra_info["host_seconds"] = (seconds - start) / (cases - 1)


def test_host_time_of_a_default_run(benchmark):
    benchmark.extra_info["host_seconds"], benchmark.extra_info["cases"] = benchmark.pedantic(host_time)


@pytest.mark.parametrize("side", [2590, 8192])
def test_texels(weighed, tmp_path, side):
    """Loading, encoding in the five quick formats, scoring, running and checking, with no texture cached."""
    photograph = builtin_source("coffee").signal()
    picture = np.pad(photograph, ((0, 8192), (0, 8192), (0, 0)), "symmetric")[:side, :side]
    (tmp_path / "mine.png").write_bytes(imagecodecs.png_encode(np.ascontiguousarray(picture), level=1))
    arguments = ("run", "formats", "--quick", "--texture", "mine.png")
    assert "20 ok" in weighed(*arguments, VKBENCH_CACHE=tmp_path / "cache")


@pytest.mark.parametrize("resolution", ["1214x683", "3840x2160"])
def test_pixels(weighed, tmp_path, resolution):
    """One scene case with its ground truth."""
    settings = ("format=bc7_srgb", "filter=trilinear", "anisotropy=4", "bias=0", "samples=4", "resolve=subpass")
    arguments = [word for setting in (*settings, f"resolution={resolution}") for word in ("-a", setting)]
    assert "1 ok" in weighed("run", "scene", "--quick", *arguments, VKBENCH_CACHE=tmp_path / "cache")


@pytest.mark.parametrize("cases", [500, 5000])
def test_cases(weighed, tmp_path, cases):
    (tmp_path / "short.toml").write_text(
        'suites = ["formats"]\n[timing]\nmax_seconds = 0\nmin_samples = 6\nsample_ms = 1\n'
    )
    sets = ",".join(map(str, range(4096, 4096 + cases)))
    assert f"{cases} ok" in weighed("run", "short.toml", *ONE_KIND_OF_CASE, "-a", f"working_set={sets}")
