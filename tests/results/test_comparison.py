import json
import random

import pytest
from msgspec.structs import replace

import vkbench
from tests.results.builders import call, case, run, saved, time_of


def verdict(base, new, type="discrete"):
    return vkbench.compare(run([base], type=type), run([new], type=type)).cases[0].verdict


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (case(1.0), "same"),
        (case(1.015), "same"),
        (case(1.05), "slower"),
        (case(0.5), "faster"),
        (case(1.2, spread=0.3), "inconclusive"),
        (case(1.0, spread=0.3), "inconclusive"),
    ],
)
def test_verdicts(new, expected):
    assert verdict(case(1.0), new) == expected


def test_a_software_driver_may_drift_further():
    assert verdict(case(1.0), case(1.04), "cpu") == "same"
    assert verdict(case(1.0), case(1.1), "cpu") == "slower"


def test_one_disturbed_sample_hides_no_slowdown_and_one_fast_sample_disproves_it():
    base, new = case(1.0), case(2.0)
    base.time = time_of([1e6] * 7 + [2.5e6])
    assert verdict(base, new, "cpu") == "slower"
    new.time = time_of([1e6] + [2e6] * 7)
    assert verdict(base, new, "cpu") == "inconclusive"


def noisy_run(noise, cases, factor=1.0):
    """Each case sits at its own level, which its samples do not show, and a fifth of the samples lose a core."""
    made = [case(index=index) for index in range(cases)]
    for each in made:
        level = factor * 1e6 * noise.lognormvariate(0, 0.04)
        each.time = time_of([level * noise.gauss(1, 0.01) * (2 if noise.random() < 0.2 else 1) for _ in range(16)])
    return run(made, type="cpu")


def test_error_rates_on_modelled_noise():
    noise = random.Random(1)
    runs = [noisy_run(noise, 300) for _ in range(21)]
    same = [vkbench.compare(runs[0], other) for other in runs[1:]]
    verdicts = [each.verdict for comparison in same for each in comparison.cases]
    assert verdicts.count("faster") + verdicts.count("slower") <= 0.05 * len(verdicts)
    assert sum(bool(comparison.slower_than(25)) for comparison in same) <= 1
    slowed = vkbench.compare(runs[0], noisy_run(noise, 300, 2))
    assert sum(each.verdict == "slower" for each in slowed.cases) >= 0.9 * 300
    assert slowed.slower_than(25)


def test_a_run_that_was_disturbed_throughout_proves_no_slowdown():
    base = run([case(1.0, index=index) for index in range(10)], type="cpu")
    new = run([case(2.5, spread=0.3, index=index) for index in range(9)] + [case(2.0, index=9)], type="cpu")
    assert {each.verdict for each in vkbench.compare(base, new).cases} == {"inconclusive"}


def test_the_slower_gate_finds_one_case_among_many(tmp_path):
    base = [case(1.0, spread=0.01, index=index) for index in range(500)]
    paths = saved(tmp_path, run(base), run([case(1.4, spread=0.01, index=0), *base[1:]]))
    tripped = call("compare", *paths, "--fail-on-slower", "25", "--json")
    assert tripped.status == 1
    assert "scene/index=0: 1.40 times as long" in tripped.err
    result = json.loads(tripped.out)
    assert [(each["id"], each["ratio"]) for each in result["cases"] if each["verdict"] != "same"] == [
        ("scene/index=0", 1.4)
    ]
    assert result["runs"][0]["geometric_means"]["scene"] == pytest.approx(1.4 ** (1 / 500))
    assert call("compare", *paths, "--fail-on-slower", "50%").status == 0
    assert call("compare", *paths, "--fail-on-regression").status == 0
    assert call("compare", *reversed(paths), "--fail-on-slower", "5").status == 0
    assert call("compare", *reversed(paths), "--fail-on-slower", "0").status == 125


@pytest.mark.parametrize(
    ("base", "new", "trips"),
    [
        (case(), case(status="invalid"), True),
        (case(), case(status="ineffective"), True),
        (case(), case(None, "unsupported"), True),
        (case(None, "unreliable"), case(status="invalid"), True),
        (case(status="invalid"), case(status="invalid"), False),
        (case(status="invalid"), case(), False),
        (case(), case(other=1), True),
        (case(metrics={"psnr_db": 40.0}), case(metrics={"psnr_db": 39.5}), True),
        (case(metrics={"psnr_db": 40.0}), case(metrics={"psnr_db": 39.95}), False),
        (case(metrics={"psnr_db": 40.0}), case(metrics={"psnr_db": 45.0}), False),
        (case(status="invalid", metrics={"psnr_db": 20.0}), case(status="invalid", metrics={"psnr_db": 9.0}), False),
        (case(metrics={"texture_bytes": 100}), case(metrics={"texture_bytes": 200}), False),
    ],
)
def test_the_regression_gate(tmp_path, base, new, trips):
    paths = saved(tmp_path, run([base]), run([new]))
    assert call("compare", *paths, "--fail-on-regression").status == trips
    assert call("compare", *paths).status == 0


def test_only_ok_times_are_compared():
    comparison = vkbench.compare(run([case(1, "ineffective")]), run([case(9, "ineffective")]))
    assert not comparison.cases
    assert comparison.untimed[0].reason == "because it is ineffective"


def made_from(original):
    made = run([case(texture="coffee")])
    made.textures["coffee"] = replace(made.textures["coffee"], original_sha256=original)
    return made


def sized(width):
    made = case(resolution="auto")
    made.sizes = {"width": width, "height": 144}
    return run([made])


@pytest.mark.parametrize(
    ("base", "new", "cause"),
    [
        (run([case(texture="coffee")]), run([case(texture="coffee")], sha256="b" * 64), "texture"),
        (made_from("c" * 64), made_from("d" * 64), "texture"),
        (made_from(None), made_from("d" * 64), "texture"),
        (run([case()]), run([case()], version=2), "workload version"),
        (sized(256), sized(1920), "resolution"),
    ],
)
def test_other_work_under_the_same_id_is_never_matched(tmp_path, base, new, cause):
    paths = saved(tmp_path, base, new)
    assert not vkbench.compare(*paths).cases
    assert f"not compared: it was run with a different {cause}" in call("compare", *paths).out
    assert call("compare", *paths, "--fail-on-regression").status == 1
    assert call("compare", *paths, "--fail-on-slower", "25").status == 125


def test_many_runs_are_summarised(tmp_path):
    paths = saved(tmp_path, *(run([case(ms, index=1), case(1, index=2)], f"GPU {ms}") for ms in (1, 1, 4, 9, 16)))
    out = call("compare", *paths).out
    assert "device: GPU 1 -> GPU 9" in out
    assert [line.split()[1] for line in out.splitlines()[-4:]] == ["1.00", "2.00", "3.00", "4.00"]


@pytest.mark.parametrize("percent", ["-5", "nan", "lots"])
def test_a_bad_percentage_is_refused(tmp_path, percent):
    refused = call("compare", *saved(tmp_path, run([case()]), run([case()])), "--fail-on-slower", percent)
    assert refused.status == 2
    assert "percentage" in refused.err


def test_one_case_can_be_gated_against_a_whole_run(tmp_path):
    paths = saved(tmp_path, run([case(name="a"), case(name="b")]), run([case(name="a")]))
    gate = ("compare", *paths, "--fail-on-regression", "--case")
    assert [call(*gate, glob).status for glob in ("scene/name=a", "*=b", "*=c")] == [0, 1, 2]


@pytest.mark.parametrize(
    ("loads", "type", "expected"),
    [((0, 0.5), "cpu", "inconclusive"), ((0.5, 0.5), "cpu", "slower"), ((0, 0.5), "discrete", "slower")],
)
def test_a_core_lost_to_another_program_is_no_slower_driver(loads, type, expected):
    base, new = case(1.0), case(2.0)
    base.time, new.time = replace(base.time, host_load=loads[0]), replace(new.time, host_load=loads[1])
    assert verdict(base, new, type) == expected
    assert verdict(new, base, type) == expected.replace("slower", "faster")


@pytest.mark.parametrize(("threads", "changes"), [(1024, 1), (4096, 0)])
def test_statistics_that_follow_from_calibration_are_no_change(threads, changes):
    base, new = case(suite="formats"), case(suite="formats")
    base.sizes, base.statistics = {"threads": 1024}, {"vertex_shader_invocations": 4.0}
    new.sizes, new.statistics = {"threads": threads}, {"vertex_shader_invocations": 1.0}
    comparison = vkbench.compare(run([base]), run([new]))
    assert comparison.cases and len(comparison.statistics) == changes
