"""A gate passes only on evidence."""

import json

import pytest
from msgspec.structs import replace

import vkbench
from tests.results.builders import call, case, run, saved
from vkbench.results.schema import Metric

SLOWER = ("--fail-on-slower", 25)


def timed(factors, spread=0.002, load=0.0, type="cpu"):
    cases = [case(factor, spread=spread, index=index) for index, factor in enumerate(factors)]
    for each in cases:
        each.time = replace(each.time, host_load=load)
    return run(cases, type=type)


def gate(folder, base, new, *gates):
    return call("compare", *saved(folder, base, new), *(gates or SLOWER))


@pytest.mark.parametrize(("factor", "status"), [(0.5, 0), (1.1, 0), (1.25, 125), (1.4, 1), (2, 1)])
def test_a_quiet_machine(tmp_path, factor, status):
    assert gate(tmp_path, timed([1] * 20), timed([1] * 19 + [factor])).status == status


@pytest.mark.parametrize("factor", [1, 2])
@pytest.mark.parametrize(("base_load", "new_load"), [(0, 0.6), (0.6, 0), (0.6, 0.6)])
def test_a_busy_machine_is_undecided_and_says_why(tmp_path, factor, base_load, new_load):
    base = timed([1 / (1 - base_load)] * 100, base_load * 0.8, base_load)
    said = gate(tmp_path, base, timed([factor / (1 - new_load)] * 100, new_load * 0.81, new_load))
    assert said.status == 125
    assert "could not tell" in said.err and "other programs took up to 60%" in said.err


def test_a_slowdown_far_beyond_any_noise_trips(tmp_path):
    said = gate(tmp_path, timed([1] * 100, 0.5, 0.6), timed([1] * 99 + [20], 0.5, 0.6))
    assert said.status == 1 and "index=99: 20.0 times as long" in said.err


@pytest.mark.parametrize("loads", [(0, 0.7), (0.7, 0.7), (0.7, 0)])
def test_a_busy_machine_excuses_at_most_four_times_what_it_took(loads):
    base, new = timed([1], 0.3, loads[0]), timed([22], 0.85, loads[1])
    (change,) = vkbench.compare(base, new).slower_than(25)
    assert change.ci95[0] >= 22 / 4 * (1 - loads[1]) - 1e-9


def test_a_gate_prints_only_what_changed(tmp_path):
    base, new = timed([1] * 50), timed([1] * 49 + [2])
    rows = [line for line in gate(tmp_path, base, new).out.splitlines() if " ms " in line]
    assert [row.split()[0] for row in rows] == ["49"]
    assert gate(tmp_path, base, new, *SLOWER, "--all").out.count(" same") == 49 + 1


def test_a_noisy_run_is_not_slower_than_itself(tmp_path):
    assert gate(tmp_path, timed([1] * 9, 0.5), timed([1] * 9, 0.5)).status == 0


@pytest.mark.parametrize(
    ("base", "new", "why"),
    [
        (case(name="b"), None, "it was not run"),
        (case(name="b"), case(None, "unreliable", name="b"), "it is now unreliable"),
        (case(name="b"), case(0.1, "invalid", name="b"), "it is now invalid"),
        (case(None, "unreliable", name="b"), case(name="b"), "clock was unreliable"),
    ],
)
def test_a_case_with_no_ratio_is_undecided(tmp_path, base, new, why):
    runs = run([case(name="a"), base]), run([case(name="a"), *filter(None, [new])])
    said = gate(tmp_path, *runs)
    assert said.status == 125 and why in said.err
    answer = json.loads(gate(tmp_path, *runs, *SLOWER, "--json").out)
    assert (answer["gate"], [each["id"] for each in answer["undecided"]]) == ("undecided", [base.id])


def test_a_gate_with_nothing_to_look_at_is_undecided(tmp_path):
    lacking = run([case(None, "unsupported")])
    assert gate(tmp_path, lacking, lacking).status == 125
    cut_short = replace(run([case(name="a")]), complete=False)
    assert gate(tmp_path, cut_short, run([case(name="a"), case(name="b")]), "--fail-on-regression").status == 125
    assert gate(tmp_path, cut_short, replace(cut_short, started="later")).status == 125
    scored_before = run([case(metrics={"psnr_db": 30.0})])
    assert gate(tmp_path, scored_before, run([case()]), "--fail-on-regression").status == 125
    assert gate(tmp_path, run([]), run([case()]), "--fail-on-regression").status == 125


def test_other_work_is_not_compared_but_other_calibration_is(tmp_path):
    def streamed(texels, threads):
        made = case(suite="formats", working_set="memory")
        made.sizes = {"texels": texels, "threads": threads}
        return run([made])

    assert gate(tmp_path, streamed(2**21, 1024), streamed(2**21, 4096)).status == 0
    quick, full = streamed(2**21, 1024), streamed(2**24, 1024)
    said = gate(tmp_path, quick, full)
    assert said.status == 125 and "not compared" in said.out and "2097152, then 16777216" in said.err
    assert vkbench.advise(quick, full).best is None


def scored(status, *values):
    made = run([case(status=status, metrics=dict(zip("ab", values, strict=True)))])
    made.suites["scene"].metrics.extend(Metric(name, "x", "higher", kind="quality") for name in "ab")
    return made


def test_a_fix_is_called_a_fix(tmp_path):
    said = gate(tmp_path, scored("ineffective", 16, 16), scored("ok", 2, 2), "--fail-on-regression")
    assert said.status == 0 and "ineffective -> ok, fixed" in said.out and ", worse" not in said.out


def test_cases_are_counted_and_not_their_metrics(tmp_path):
    said = gate(tmp_path, scored("ok", 16, 16), scored("ok", 2, 2), "--fail-on-regression")
    assert said.status == 1 and "1 case worse in quality" in " ".join(said.out.split())


@pytest.mark.parametrize(
    ("factor", "measurements", "base_load", "result"),
    [(1, 1, 0, "undecided"), (1, 3, 0, "passed"), (1.3, 9, 0, "undecided"), (1, 9, 0.5, "undecided")],
)
def test_a_case_that_scatters_by_itself_passes_only_after_several_measurements(factor, measurements, base_load, result):
    base, new = timed([1], 0.3, base_load), timed([factor], 0.29)
    new.cases[0].time = replace(new.cases[0].time, measurements=measurements)
    assert vkbench.Gates(25).decide(vkbench.compare(base, new)).result == result


def test_a_base_with_no_cases_trips_no_gate_and_another_suites_base_does(tmp_path):
    empty, other, new = saved(tmp_path, run([]), run([case(1, n=1)]), run([case(1, n=2)]))
    assert call("compare", empty, new, "--fail-on-slower", 25).status == 125
    found = json.loads(call("compare", other, new, "--fail-on-slower", 25, "--json").out)
    assert (found["gate"], found["tripped"]["unmatched"]) == ("tripped", [str(new)])
