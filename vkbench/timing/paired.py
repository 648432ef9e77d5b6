"""Compares two cases whose samples were taken in turns, so that drift touches both sides of each pair alike."""

from collections.abc import Mapping
from statistics import median
from typing import NamedTuple

from vkbench.ranking import PLACEMENT, Verdict, verdict_of
from vkbench.timing.statistics import FEWEST_SAMPLES, median_interval


class PairedRatio(NamedTuple):
    """The second case's time over the first's, with its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.low, self.high, PLACEMENT)


def paired_ratio(first: Mapping[int, float], second: Mapping[int, float]) -> PairedRatio | None:
    """The median of the ratios of the times that were taken in the same round, or None if there are too few."""
    ratios = [time / first[turn] for turn, time in second.items() if time > 0 and first.get(turn, 0) > 0]
    return PairedRatio(median(ratios), *median_interval(ratios)) if len(ratios) >= FEWEST_SAMPLES else None
