"""What every command that reads results must take, or refuse."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import vkbench
from tests.results.builders import call, case, run, saved
from vkbench.report.page.across_runs import sections, worse_table
from vkbench.report.plots.catalogue import charts
from vkbench.results.comparison import compare_runs
from vkbench.results.schema import Case, Time, case_id

ROOT = Path(__file__).parents[2]


def commands(path, folder):
    return [
        ("show", path),
        ("show", path, "--csv"),
        ("show", path, "--markdown"),
        ("compare", path, path, "--fail-on-regression"),
        ("advise", path),
        ("plot", path, "-o", folder),
        ("report", path, "-o", folder / "page.html"),
    ]


def test_the_json_schema_is_current():
    made = subprocess.run([sys.executable, ROOT / "scripts/write-results-schema", "-"], capture_output=True, check=True)
    assert json.loads(made.stdout) == json.loads((ROOT / "docs/results.schema.json").read_bytes())


def test_the_documented_file_works_everywhere(tmp_path):
    path = tmp_path / "example.json"
    path.write_text(re.search(r"```json\n(.*?)```", (ROOT / "docs/results-file.md").read_text(), re.DOTALL)[1])
    assert [call(*command).status for command in commands(path, tmp_path)] == [0] * 7
    assert vkbench.advise(path, min_psnr=40, max_memory="1MiB").best == vkbench.load(path).cases[0].id


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"schema": 1, "cases": [', "damaged"),
        ("", "damaged"),
        ("[1, 2]", "damaged"),
        ('{"schema": 1, "device": 3, "cases": []}', "$.device"),
        ('{"schema": 99}', "newer"),
        (None, "No such file"),
    ],
)
def test_a_bad_file_gets_one_line(tmp_path, text, cause):
    path = tmp_path / "bad.json"
    if text is not None:
        path.write_text(text)
    for command in commands(path, tmp_path):
        refused = call(*command)
        assert (refused.status, len(refused.err.splitlines())) == (2, 1)
        assert cause in refused.err
        assert "bad.json" in refused.err


def test_a_run_with_no_cases(tmp_path):
    (path,) = saved(tmp_path, run([]))
    assert [call(*command).status for command in commands(path, tmp_path)] == [0, 0, 0, 125, 0, 0, 0]
    assert vkbench.advise(path).best is None


def test_reading_needs_no_vulkan_and_tables_no_numpy(tmp_path):
    (path,) = saved(tmp_path, run([case(name="a")]))
    script = f"""
import sys, contextlib
sys.modules["vulkan"] = sys.modules["numba"] = None
from vkbench.cli import main
for command in {[list(map(str, command)) for command in commands(path, tmp_path)]}:
    assert "numpy" not in sys.modules or command[0] == "report", command
    try:
        main(command)
    except SystemExit as ended:
        assert ended.code == 0, command
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True, capture_output=True)


amounts = st.sampled_from([0, 1, -1, 4, 16, 120.0, 0.5, 1e6, 1e-300, 1e300])
values = amounts | st.sampled_from(["", "none", "auto", "cache", "$", "a b"])
AXES = ["format", "working_set", "stage", "samples", "resolve", "anisotropy", "angle", "technique", "texture", ""]
METRICS = ["psnr_db", "lookups_per_s", "memory_bytes", "bits_per_texel", "effective_anisotropy", "finding", "shimmer"]


@st.composite
def odd_runs(draw):
    suite = draw(
        st.sampled_from(["formats", "filtering", "anisotropy", "msaa", "scene", "lod", "behaviour", "", "../x"])
    )
    axes = draw(st.lists(st.sampled_from(AXES), max_size=3, unique=True))
    cases = st.builds(
        Case,
        id=st.just(""),
        suite=st.just(suite),
        params=st.fixed_dictionaries(dict.fromkeys(axes, values))
        | st.dictionaries(st.sampled_from(AXES), values, max_size=2),
        status=st.sampled_from(["ok", "ok", "ok", "unsupported", "invalid", "ineffective"]),
        reason=st.none() | st.just("why"),
        time=st.none() | st.builds(Time, amounts, st.tuples(amounts, amounts), st.lists(amounts, max_size=3)),
        metrics=st.dictionaries(st.sampled_from(METRICS), values | st.booleans()),
        series=st.dictionaries(st.sampled_from(["angle", "x", "y", "aniso"]), st.lists(amounts, max_size=2)),
    )
    runs = [run(draw(st.lists(cases, max_size=5))) for _ in range(2)]
    runs[1].suites = {}
    for each in (each for made in runs for each in made.cases):
        each.id = case_id(suite, each.params)
    return runs


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(odd_runs())
def test_odd_content_is_shown_compared_and_advised(tmp_path, runs):
    paths = saved(tmp_path, *runs)
    for command in (("show", *paths), ("show", *paths, "--csv"), ("compare", *paths), ("advise", paths[0])):
        assert call(*command).status == 0
    for command in (("compare", *paths), ("advise", *paths)):
        json.loads(call(*command, "--json").out, parse_constant=pytest.fail)
    assert sections(runs, ["a", "b"])[0].findings
    comparison = compare_runs(runs, ["a", "b"])
    assert {change.id for change in comparison.regressions} <= set(worse_table(["a", "b"], comparison, {}).ids)
    assert all("/" not in chart.name for chart in charts(runs, ["a", "b"], vkbench.compare(*runs)))


@settings(max_examples=8, suppress_health_check=list(HealthCheck))
@given(odd_runs())
def test_odd_content_is_drawn(tmp_path, runs):
    for each in runs:
        each.device.formats.clear()
    assert call("report", *saved(tmp_path, *runs), "-o", tmp_path / "page.html").status == 0
