"""Splitting frames and other work, on devices modelled by what each piece costs."""

from types import SimpleNamespace

import numpy as np
import pytest

from vkbench.errors import UnsupportedError
from vkbench.timing import rules
from vkbench.workloads import copying, splitting
from vkbench.workloads.sampling import walks
from vkbench.workloads.splitting import split_frame

LIMIT_SECONDS = 0.4


def split(costs, costliest_row=0, overhead=0.001):
    """The areas, and the seconds of the longest submission in finding or drawing them."""
    submissions = []

    def seconds_for(area):
        left, top, width, height = area
        submissions.append(overhead + costs[top : top + height, left : left + width].sum())
        return submissions[-1]

    areas = split_frame(costs.shape[::-1], seconds_for, costliest_row)
    covered = np.zeros(costs.shape, int)
    for left, top, width, height in areas:
        assert left % 2 == top % 2 == 0 and left + width <= costs.shape[1] and top + height <= costs.shape[0]
        covered[top : top + height, left : left + width] += 1
        seconds_for((left, top, width, height))
    assert (covered == 1).all()
    return areas, max(submissions)


@pytest.mark.parametrize("frame_seconds", [1e-5, 0.01, 0.1])
@pytest.mark.parametrize("costliest_row", [0, 333])
def test_a_frame_that_fits_stays_whole(frame_seconds, costliest_row):
    assert split(np.full((1080, 1920), frame_seconds / 1920 / 1080), costliest_row)[0] == [(0, 0, 1920, 1080)]


@pytest.mark.parametrize("shape", [(1080, 1920), (33, 77), (4096, 32)])
@pytest.mark.parametrize("frame_seconds", [0.5, 8])
@pytest.mark.parametrize("overhead", [0.001, 0.1])
def test_an_even_frame_is_split_into_few_short_parts(shape, frame_seconds, overhead):
    areas, longest = split(np.full(shape, frame_seconds / np.prod(shape)), overhead=overhead)
    assert longest < LIMIT_SECONDS and len(areas) <= 40 * frame_seconds


def test_a_horizon_that_costs_far_more_than_the_rest():
    costs = np.zeros((270, 480))
    costs[90:] = 0.004 / np.arange(1, 181)[:, None] ** 3
    areas, longest = split(costs, costliest_row=90)
    assert longest < LIMIT_SECONDS and len(areas) < 60


def test_an_endless_frame_is_refused():
    with pytest.raises(UnsupportedError, match="the limit is 20 s"):
        split(np.full((270, 480), 1e-3))


def test_noise_in_a_large_overhead_is_not_taken_for_the_cost_of_a_quad():
    readings = iter([0.1, 0.1])
    assert split_frame((1920, 1080), lambda _area: next(readings, 0.125), 333)[0][2] == 1920


def test_a_horizon_whose_one_quad_is_too_long_is_refused_without_drawing_it():
    costs, submissions = np.zeros((270, 480)), []
    costs[90:] = 0.3 / np.arange(1, 181)[:, None] ** 2

    def seconds_for(area):
        submissions.append(costs[area[1] : area[1] + area[3], area[0] : area[0] + area[2]].sum())
        return submissions[-1]

    with pytest.raises(UnsupportedError):
        split_frame((480, 270), seconds_for, 90)
    assert max(submissions) < LIMIT_SECONDS < costs[90:92, :2].sum()


@pytest.fixture
def slow_lookups(monkeypatch):
    """Only four pieces of any work that is tried out fit a submission, and all sampling work is tried out."""
    largest_part = splitting.largest_part

    def modelled(_seconds_for, first, total, _overhead):
        return largest_part(lambda size: size / 4.5 * rules.PART_SECONDS, first, total, 0)

    monkeypatch.setattr(splitting, "largest_part", modelled)
    monkeypatch.setattr(walks, "LOOKUPS_THAT_FIT", 0)


def intervals_of(case):
    return next(row[6] for row in case.trace if row[0] in ("discard", "resize"))


@pytest.mark.parametrize("stage", ["compute", "fragment"])
@pytest.mark.parametrize(("working_set", "parts"), [("2^12", 2), ("2^18", 16)])
def test_the_least_sampling_work_is_split_on_a_slow_device(
    run_cases, physical_device, slow_lookups, stage, working_set, parts
):
    axes = {"pattern": ["coherent"], "tiling": ["linear"], "stage": [stage], "working_set": [working_set]}
    (case,) = run_cases(physical_device, "access", **axes)
    assert (case.status, case.reason, intervals_of(case)) == ("ok", None, parts)


def test_a_chain_shrinks_on_a_slow_device(run_cases, physical_device, slow_lookups):
    (case,) = run_cases(physical_device, "access", pattern=["dependent"], working_set=["2^16"])
    assert (case.status, case.sizes["lookups_per_thread"]) == ("ok", 32)


def test_a_copy_is_split_on_a_slow_device(run_cases, physical_device, slow_lookups, monkeypatch):
    monkeypatch.setattr(copying, "LARGEST_BUFFER_BYTES", 2**20)
    cases = run_cases(physical_device, "access", pattern=["copy"], working_set=["2^22"])
    assert [(case.status, intervals_of(case)) for case in cases] == [("ok", 2)] * 2


@pytest.mark.parametrize("lookups_per_s", [20e6, 1e9, 1e12])
def test_no_trial_and_no_part_is_too_long(monkeypatch, lookups_per_s):
    """The 134 million lookups of the largest linear image, in 4,096 work groups."""
    tried = []

    def seconds_to_run(_gpu, record):
        return 0.0005 + record(None) * 2**15 / lookups_per_s

    monkeypatch.setattr(splitting, "seconds_to_run", lambda *given: tried.append(seconds_to_run(*given)) or tried[-1])
    groups = splitting.part_size(SimpleNamespace(latency_ns=5e5), 4096, lambda _commands, groups: groups)
    assert max(tried) < rules.PART_SECONDS * 1.01 and groups * 2**15 / lookups_per_s < rules.PART_SECONDS
    assert groups == 4096 or groups * 2**15 / lookups_per_s > rules.PART_SECONDS / 4
