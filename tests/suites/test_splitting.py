"""Splitting frames, on devices modelled by what each pixel costs."""

import numpy as np
import pytest

from vkbench.errors import UnsupportedError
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


def test_a_horizon_whose_one_quad_is_too_long_is_refused_without_drawing_it():
    costs, submissions = np.zeros((270, 480)), []
    costs[90:] = 0.3 / np.arange(1, 181)[:, None] ** 2

    def seconds_for(area):
        submissions.append(costs[area[1] : area[1] + area[3], area[0] : area[0] + area[2]].sum())
        return submissions[-1]

    with pytest.raises(UnsupportedError):
        split_frame((480, 270), seconds_for, 90)
    assert max(submissions) < LIMIT_SECONDS < costs[90:92, :2].sum()
