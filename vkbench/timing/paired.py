"""Compares two cases whose samples were taken in turns, so that drift touches both sides of each pair alike."""

from collections.abc import Mapping
from statistics import median
from typing import Literal, NamedTuple

from vkbench.timing.statistics import FEWEST_SAMPLES, median_interval

# Two copies of one shader differ by up to this factor, steadily, because their code and their memory lie elsewhere.
PLACEMENT = 1.02
# Two times are the same if their ratio is known to lie within this factor of 1.
SAME_WITHIN = 1.04


class PairedRatio(NamedTuple):
    """The second case's time over the first's, with its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def verdict(self) -> Literal["same", "faster", "slower", "inconclusive"]:
        if self.low > PLACEMENT or self.high < 1 / PLACEMENT:
            return "slower" if self.value > 1 else "faster"
        return "same" if self.low >= 1 / SAME_WITHIN and self.high <= SAME_WITHIN else "inconclusive"


def paired_ratio(first: Mapping[int, float], second: Mapping[int, float]) -> PairedRatio | None:
    """The median of the ratios of the times that were taken in the same round, or None if there are too few."""
    ratios = [time / first[turn] for turn, time in second.items() if time > 0 and first.get(turn, 0) > 0]
    return PairedRatio(median(ratios), *median_interval(ratios)) if len(ratios) >= FEWEST_SAMPLES else None
