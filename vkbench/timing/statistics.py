"""The median's confidence interval, which assumes nothing about the shape of the noise."""

from collections.abc import Sequence
from functools import cache
from math import comb

# With fewer samples even the smallest and the largest enclose the median less than 95% of the time.
FEWEST_SAMPLES = 6


@cache
def _samples_cut(count: int) -> int:
    """How many samples may be dropped from each end, with at most a 2.5% chance that the median is among them."""
    cut, outcomes = 0, 1 + count
    while 40 * outcomes <= 2**count:
        cut += 1
        outcomes += comb(count, cut + 1)
    return cut


def median_interval(samples: Sequence[float]) -> tuple[float, float]:
    """The median's 95% confidence interval, from order statistics."""
    ordered = sorted(samples)
    cut = _samples_cut(len(ordered))
    return ordered[cut], ordered[-1 - cut]
