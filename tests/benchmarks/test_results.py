"""The commands that read results, on small files and large. With benchmarks disabled, only the small run."""

from datetime import date, timedelta

import pytest
from msgspec.structs import replace

import vkbench
from tests.conftest import ROOT
from tests.results.builders import call, lab, saved


@pytest.fixture
def results(request, benchmark, tmp_path):
    runs, cases = request.param
    if benchmark.disabled and runs * cases > 100:
        pytest.skip("only timed")
    return saved(tmp_path, *lab(runs, cases))


def sizes(*pairs):
    return pytest.mark.parametrize("results", pairs, indirect=True, ids=lambda pair: "{}x{}".format(*pair))


@sizes((1, 10), (1, 500), (1, 5000))
@pytest.mark.parametrize("command", ["show", "show --csv", "advise --min-psnr 40"])
def test_one_file(benchmark, results, command):
    assert benchmark(call, *command.split(), *results).status == 0


@sizes((2, 10), (10, 1000), (100, 1000))
def test_compare(benchmark, results):
    assert benchmark.pedantic(call, ("compare", *results, "--fail-on-slower", "25"), rounds=3).status == 0


@sizes((2, 10), (10, 1000), (100, 1000))
def test_report(benchmark, results, tmp_path):
    assert benchmark.pedantic(call, ("report", *results, "-o", tmp_path / "page.html")).status == 0


@pytest.mark.parametrize("nights", [3, 365])
def test_history(benchmark, nights, tmp_path):
    if benchmark.disabled and nights > 3:
        pytest.skip("only timed")
    default_run = vkbench.load(ROOT / "results" / "swiftshader.json")
    dates = (date(2026, 1, 1) + timedelta(night) for night in range(nights))
    saved(tmp_path, *(replace(default_run, started=f"{each}T02:00:00+00:00") for each in dates))
    assert benchmark.pedantic(call, ("history", tmp_path)).status == 0
