from statistics import median

import numpy as np
import pytest

from vkbench.errors import InputError
from vkbench.timing.rules import MOST_GROWTH_PER_STEP, Limits, growth, is_confident, is_warm, may_stop
from vkbench.timing.statistics import median_interval
from vkbench.timing.timestamp_check import Reading, check_timestamps

MS = 1e6
IDLE = [Reading(0.3 * MS, 0.2 * MS, 0)] * 3


@pytest.mark.parametrize(("count", "ranks"), [(6, (1, 6)), (8, (1, 8)), (9, (2, 8)), (20, (6, 15)), (100, (40, 61))])
def test_the_interval_has_the_tabulated_ranks(count, ranks):
    assert median_interval(range(count, 0, -1)) == ranks


def test_the_interval_covers_the_median_of_skewed_noise():
    samples = np.random.default_rng(0).lognormal(0, 1, (2000, 17))
    covered = np.mean([low <= 1 <= high for low, high in map(median_interval, samples.tolist())])
    assert 0.94 <= covered <= 0.97


def test_growth_reaches_a_sample_and_never_leaps():
    limits = Limits(sample_ms=4)
    assert [growth(time * MS, limits) for time in (5, 4, 3, 0.9, 0)] == [1, 1, 2, 8, MOST_GROWTH_PER_STEP]


def test_warm_up_lasts_while_times_fall():
    falling = [30 * MS, 10 * MS, 8 * MS]
    assert not is_warm(falling[:1], Limits())
    assert not is_warm(falling, Limits())
    assert is_warm([*falling, 7.9 * MS], Limits())


def test_stopping_on_confidence_or_on_time():
    limits = Limits(confidence=0.01, max_seconds=1, min_samples=10)
    steady, noisy = [100, 100.5] * 5, [100, 200] * 5
    assert not may_stop(steady[:9], 5e9, limits)
    assert may_stop(steady, 0, limits)
    assert not may_stop(noisy, 0.9e9, limits)
    assert may_stop(noisy, 1e9, limits)
    assert not is_confident(noisy, limits)


@pytest.mark.parametrize("bad", [{"min_samples": 5}, {"sample_ms": 2000}, {"confidence": float("nan")}])
def test_limits_out_of_range_are_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        Limits(**bad)


def scaled(readings, factor):
    return [Reading(host, span * factor, work * factor) for host, span, work in readings]


def test_an_honest_clock_is_believed_on_a_busy_host():
    readings = [Reading(late * MS + 4.2 * MS, 4.2 * MS, 4 * MS) for late in (9, 12, 0.4, 30, 7, 8)]
    assert median(each.span / each.host for each in readings) < 0.5
    assert check_timestamps(readings, IDLE) is None


@pytest.mark.parametrize("factor", [0, 0.001, 1 / 41.7, 0.5, 1.5, 41.7])
def test_a_clock_at_the_wrong_rate_is_doubted(factor):
    honest = [Reading(4.3 * MS, 4.2 * MS, 4 * MS)] * 8
    assert check_timestamps(scaled(honest, factor), scaled(IDLE, factor))


def test_work_that_falls_outside_its_timestamps_is_doubted():
    assert "fell outside" in check_timestamps([Reading(4.3 * MS, 4.2 * MS, 0.01 * MS)] * 8, IDLE)


def test_each_submission_of_a_sample_has_its_own_latency():
    readings = [Reading(4.2 * MS + 40 * 0.1 * MS, 4.2 * MS, 4 * MS)] * 8
    assert check_timestamps(readings, IDLE, 0.1 * MS, submissions=40) is None
    assert check_timestamps(scaled(readings, 0.5), IDLE, 0.1 * MS, submissions=40)


def test_a_slow_clock_cannot_pass_for_latency_in_a_short_sample():
    honest, idle = [Reading(1.1 * MS, 1.05 * MS, 0.2 * MS)] * 8, [Reading(0.95 * MS, 0.9 * MS, 0)] * 3
    assert check_timestamps(honest, idle, 0.02 * MS) is None
    assert check_timestamps(scaled(honest, 0.25), scaled(idle, 0.25), 0.02 * MS)
