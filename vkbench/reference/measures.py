"""What probes read off a device's output. Replays get a copy, so this keeps to Python 3.8's standard library."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from math import isnan, nan
from statistics import fmean, median
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    Mix = tuple[Sequence[float], float, Sequence[Sequence[float]]]
    """In a space where a resolve may average: each code, the background, and the cut-out's bounds at each place."""


def level_read(reds: Sequence[float], level_means: Sequence[float]) -> float:
    """The LOD at which a ruler, whose levels are flat and have these means, gives the median of these values."""
    if isnan(sum(reds)):
        return nan
    red = min(max(median(reds), level_means[0]), level_means[-1])
    finer = min(bisect_right(level_means, red), len(level_means) - 1) - 1
    return finer + (red - level_means[finer]) / (level_means[finer + 1] - level_means[finer])


def level_excess(
    long: Sequence[float], round_: Sequence[float], walks: int, level_means: Sequence[float], least: float
) -> float:
    """The mean LOD of walks with long footprints, less that of round ones, which counts as `least` or more."""
    long_level, round_level = (
        fmean(level_read(walk, level_means) for walk in _parts(reds, len(reds) // walks)) for reds in (long, round_)
    )
    return long_level - max(round_level, least)


def kernel_width(reds: Sequence[float], columns: int) -> float:
    """The width of a filter's response to a line, from rows of lookups across it: its area over its peak."""
    response = [sum(column) / len(column) for column in zip(*_parts(reds, columns))]
    least = min(response)
    return (sum(response) - least * columns) / max(max(response) - least, 1e-9)


def kernel_taps(reds: Sequence[float], columns: int, ruler: Sequence[float], level_means: Sequence[float]) -> float:
    """`kernel_width`, in texels of the level that the same footprint reads from a ruler."""
    return float(kernel_width(reds, columns) / 2 ** level_read(ruler, level_means))


def distinct_values(values: Sequence[float], places: Sequence[int] = ()) -> float:
    """The number of different values, at these places if any are given."""
    return len({values[place] for place in places or range(len(values))})


def distinct_rows(length: int, *tables: Sequence[float]) -> float:
    return len({tuple(row) for table in tables for row in _parts(table, length)})


def distance_from_nearest(values: Sequence[float], tables: Sequence[Sequence[float]]) -> float:
    """The farthest that a value lies from its nearest entry, in the table that suits the values best."""
    return min(max(min(abs(value - entry) for entry in table) for value in values) for table in tables)


def wrongly_listed(
    counts: Sequence[int], levels: int, entries: Sequence[int], certain: Sequence[int], possible: Sequence[int]
) -> float:
    """How many entries are missing, repeated or out of place. `counts` hold each level's length, part by part.

    In `certain` and `possible`, an entry has its level in the bits above the first 32.
    """
    listed: set[int] = set()
    start = 0
    for level in range(levels):
        end = start + sum(counts[level::levels])
        listed.update(level << 32 | entry for entry in entries[start:end])
        start = end
    return len(set(certain) - listed) + start - len(listed.intersection(possible))


def coverage_error(codes: Sequence[int], places: Sequence[int], mixes: Sequence[Mix], alpha: Sequence[float]) -> float:
    """How far a cut-out's mean coverage lies outside the bounds of its mean alpha, in the mix that suits best."""
    bounds = (map(fmean, _coverages(codes, places, mix)) for mix in mixes)
    return min(max(least - alpha[1], alpha[0] - most, 0) for least, most in bounds)


def partly_covered(codes: Sequence[int], places: Sequence[int], mixes: Sequence[Mix], margin: float) -> float:
    """The number of pixels that are surely covered by more than `margin`, and surely open by more than it."""
    (least, _), (_, most) = (_coverages(codes, places, mix) for mix in mixes)
    return sum(low > margin and high < 1 - margin for low, high in zip(least, most))


def _coverages(codes: Sequence[int], places: Sequence[int], mix: Mix) -> list[list[float]]:
    """The least and the most of each pixel that the cut-out may cover."""
    meanings, behind, fronts = mix
    seen = [meanings[codes[place]] for place in places]
    return [[(behind - value) / (behind - front) for value, front in zip(seen, bound)] for bound in fronts]


def mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def _parts(values: Sequence[float], length: int) -> list[Sequence[float]]:
    return [values[start : start + length] for start in range(0, len(values), length)]
