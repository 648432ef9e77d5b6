import json
import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from tests.results.builders import call, case, run, saved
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
