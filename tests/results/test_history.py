import json
import random
from datetime import UTC, datetime, timedelta
from itertools import combinations

import numpy as np
import pytest
from msgspec.structs import replace

import vkbench
from tests.results.builders import call, case, run, saved
from vkbench.results.modes import _chance_of_so_few
from vkbench.results.steps import find_steps


def nights(count, change):
    noise = random.Random(0)
    for night in range(count):
        made = run([case(noise.gauss(1, 0.01), metrics={"psnr_db": 40.0}, n=index) for index in range(5)])
        made.started = (datetime(2030, 1, 1, tzinfo=UTC) + timedelta(night)).isoformat()
        change(night, made)
        yield made


def slowed(each, factor):
    each.time = replace(each.time, median_ns=factor * each.time.median_ns)


def test_each_kind_of_change_is_placed_by_date_with_its_drivers(tmp_path):
    def change(night, made):
        made.device = replace(made.device, driver=f"driver {1 + (night >= 8)}")
        slowed(made.cases[0], 1.2 if night >= 8 else 1)
        made.cases[1].status = "invalid" if night >= 10 else "ok"
        made.cases[2].metrics["psnr_db"] -= night >= 12
        slowed(made.cases[3], 3 if night in (4, 5, 19) else 1)
        made.cases[4].sizes = {"texels": 1 + (night >= 14)}
        slowed(made.cases[4], made.cases[4].sizes["texels"])

    paths = saved(tmp_path / "nightly", *reversed(list(nights(20, change))))[::-1]
    (tmp_path / "nightly" / "notes.json").write_text("[]")
    result = call("history", tmp_path / "nightly", "--json", "-o", tmp_path / "history.png")
    found = json.loads(result.out)
    assert [(each["id"], each["kind"], each["file"]) for each in found["changes"]] == [
        (f"scene/n={index}", kind, str(paths[night]))
        for index, kind, night in ((0, "time", 8), (1, "status", 10), (2, "quality", 12), (4, "inputs", 14))
    ]
    assert found["changes"][0]["ratio"] == pytest.approx(1.2, abs=0.02)
    assert [(each["id"], each["file"]) for each in found["unconfirmed"]] == [("scene/n=3", str(paths[19]))]
    assert "skipped" in result.err and (tmp_path / "history.png").stat().st_size
    assert "driver: driver 1 -> driver 2" in call("history", *paths).out


def test_a_failed_night_hides_no_change_in_quality_or_inputs(tmp_path):
    def change(night, made):
        made.cases[0].metrics["psnr_db"] -= 10 * (night > 6)
        made.cases[1].sizes = {"texels": 1 + (night > 6)}
        slowed(made.cases[1], 1 + (night > 6))
        for each in made.cases[:2] if night == 6 else ():
            each.status, each.time, each.metrics, each.sizes = "error", None, {}, {}

    saved(tmp_path, *nights(14, change))
    found = json.loads(call("history", tmp_path, "--json").out)["changes"]
    assert [each["kind"] for each in found].count("status") == 4
    assert [(each["id"], each["kind"]) for each in found if each["kind"] != "status"] == [
        ("scene/n=0", "quality"),
        ("scene/n=1", "inputs"),
    ]


def test_devices_are_followed_apart_and_a_short_history_is_no_pass(tmp_path):
    def change(night, made):
        made.device = replace(made.device, name="AB"[night % 2])
        for each in made.cases:
            slowed(each, 1 + night % 2)

    paths = saved(tmp_path, *nights(8, change))
    out = call("history", tmp_path).out
    assert out.count("No lasting change") == out.count("Could not tell") == 2
    assert call("history", paths[0]).status == 2


@pytest.mark.parametrize("stepped", [40, 400], ids=["a tenth of the cases", "every case"])
def test_a_step_of_a_tenth_is_placed_in_noise_with_disturbed_runs(stepped):
    noise = np.random.default_rng(0)
    series = noise.normal(0, 0.02, (400, 60)) + noise.normal(0, 0.015, 60)
    series += noise.uniform(0.2, 0.7, series.shape) * (noise.random(series.shape) < 0.03)
    series[:, [17, 44, 45]] += 0.5
    series[:, 48:55] += 0.7
    series[noise.random(series.shape) < 0.01] = np.nan
    steps, (spell,) = find_steps(series, ["one driver"] * 60)
    assert len({step.series for step in steps}) < 4 and spell.excess == pytest.approx(0.7, abs=0.05)
    assert not find_steps(series, ["one driver"] * 48 + ["another"] * 12)[1]
    series[:stepped, 30:] += np.log(1.1)
    assert (
        sum(step.series < stepped and abs(step.run - 30) <= 1 for step in find_steps(series, [""] * 60)[0])
        >= 0.9 * stepped
    )


def changes_of(series, drivers=None):
    steps = find_steps(series, drivers or [""] * series.shape[1])[0]
    return [[step for step in steps if step.series == row] for row in range(len(series))]


@pytest.mark.parametrize("creeping", [50, 200], ids=["a quarter of the cases", "every case"])
def test_a_slow_creep_is_one_change_of_its_whole_size(creeping):
    series = np.random.default_rng(0).normal(0, 0.005, (200, 60))
    series[:creeping] += np.log(1.004) * np.arange(60)
    found = changes_of(series)
    assert not any(found[creeping:])
    for (creep,) in found[:creeping]:
        assert creep.since <= 3 and creep.run >= 56
        assert np.exp(creep.after - creep.before) == pytest.approx(1.004**59, abs=0.02)


def test_a_creep_is_printed_and_drawn_with_its_runs(tmp_path):
    paths = saved(tmp_path / "nightly", *nights(40, lambda night, made: slowed(made.cases[0], 1.005**night)))
    out = " ".join(call("history", *paths, "-o", tmp_path / "creep.png").out.split())
    assert "with no jump" in out and "scene/n=0: 1.2" in out and f"over the 40 runs from {paths[0]}" in out
    assert [change.gradual for change in vkbench.history(paths).changes] == [True]


@pytest.mark.parametrize("slowed_cases", [1, 20])
def test_a_short_spell_counts_only_if_it_begins_and_ends_with_a_driver(slowed_cases):
    series = np.random.default_rng(0).normal(0, 0.01, (20, 60))
    series[:slowed_cases, 20:24] += np.log(3)
    found = changes_of(series, ["1.0"] * 20 + ["1.1"] * 4 + ["1.2"] * 36)
    assert not any(found[slowed_cases:])
    for worse, better in found[:slowed_cases]:
        assert (worse.run, better.run) == (20, 24)
        assert np.exp([worse.after - worse.before, better.before - better.after]) == pytest.approx(3, rel=0.05)
    assert not any(changes_of(series)) and not any(changes_of(series, ["1.0"] * 22 + ["1.1"] * 4 + ["1.2"] * 34))


@pytest.mark.parametrize("slow_share", [0.2, 0.5, 0.7])
def test_a_step_is_found_between_two_modes_and_the_modes_alone_are_no_change(slow_share):
    noise = np.random.default_rng(0)
    series = noise.normal(0, 0.01, (400, 60)) + np.log(2) * (noise.random((400, 60)) < slow_share)
    series[:50, 30:] += np.log(1.3)
    found = changes_of(series)
    sizes = [
        np.exp(each[0].after - each[0].before) for each in found[:50] if len(each) == 1 and abs(each[0].run - 30) < 2
    ]
    assert len(sizes) >= 45 and sizes == pytest.approx([1.3] * len(sizes), abs=0.03)
    assert sum(map(bool, found[50:])) <= 3


@pytest.mark.parametrize("mixed", [1, 2, 5, 8])
def test_the_chance_of_so_little_mixing_is_the_share_of_all_orders(mixed):
    orders = [np.isin(range(11), places) for places in combinations(range(11), 4)]
    share = np.mean([np.count_nonzero(np.diff(order)) <= mixed for order in orders])
    assert _chance_of_so_few(mixed, 4, 7) == pytest.approx(share)


RENOIR, PHOENIX = "AMD Radeon Graphics (RADV RENOIR)", "AMD Radeon Graphics (RADV GFX1103_R1)"


def described(made, device=None, **fields):
    made.device = replace(made.device, **device or {})
    for name, value in fields.items():
        setattr(made, name, value)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"device": {"name": RENOIR}}, {"device": {"name": PHOENIX}}),
        ({"device": {"device_id": 1}}, {"device": {"device_id": 2}}),
        ({"machine": "left"}, {"machine": "right"}),
        ({"machine": ""}, {"machine": "right"}),
        ({"host": {"cores": 4}}, {"host": {"cores": 16}}),
        ({"machine": "left"}, {"machine": "left", "host": {"device_number": 2}}),
        tuple({"machine": "localhost", "host": {"address": f"adb://{serial}"}} for serial in "AB"),
    ],
)
def test_a_slower_device_or_machine_neither_invents_a_regression_nor_hides_one(one, other):
    def change(night, made):
        described(made, **other if night >= 10 else one)
        for each in made.cases:
            slowed(each, 2 if night >= 10 else 1)
        slowed(made.cases[0], 1.3 if night >= 15 else 1)

    runs = list(nights(20, change))
    found = vkbench.history(runs)
    assert len({each.device for each in found.runs}) == 2
    assert [(each.id, each.started) for each in found.changes] == [("scene/n=0", runs[15].started)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            {"device": {"name": "llvmpipe (LLVM 15.0.6, 128 bits)"}},
            {"device": {"name": "llvmpipe (LLVM 19.1.7, 128 bits)", "driver": "driver 2"}},
        ),
        (
            {"device": {"name": PHOENIX, "device_id": 0x15BF}},
            {"device": {"name": "AMD Radeon 780M (RADV PHOENIX)", "device_id": 0x15BF, "driver": "driver 2"}},
        ),
        tuple({"machine": "phone", "host": {"named": True, "address": f"adb://{serial}"}} for serial in "AB"),
    ],
)
def test_a_device_stays_one_series_when_its_driver_or_address_changes(before, after):
    def change(night, made):
        described(made, **after if night >= 6 else before)
        slowed(made.cases[0], 1.3 if night >= 6 else 1)

    runs = list(nights(12, change))
    assert [(each.id, each.started) for each in vkbench.history(runs).changes] == [("scene/n=0", runs[6].started)]


def test_a_machine_with_one_run_is_not_said_to_be_steady(tmp_path):
    paths = saved(tmp_path, *nights(3, lambda night, made: described(made, machine=f"job {min(night, 1)}")))
    assert call("history", *paths).out.count("No lasting change") == 1
    assert "--machine" in call("history", *paths[:2]).err
