"""Estimates a candidate's error from a seeded, stratified sample of its cells.

A few busy cells hold most of the error. So cells are sorted by how busy they are, that order is cut into strata of
equal expected error, and one cell is drawn from each. Rounds are added until the estimate's standard error is small.
"""

from collections.abc import Sequence
from math import degrees
from typing import NamedTuple

import numpy as np

from vkbench.jit import kernel
from vkbench.texture.scoring.cells import Cells, Errors
from vkbench.texture.scoring.quality import scored_channels, seen_bytes
from vkbench.texture.scoring.visibility import masking_of
from vkbench.texture.sources.source import Source
from vkbench.texture.strips import bands, map_strips

# 0.25 dB is 5.9% of the squared error, so this standard error puts about 97% of the estimates within it.
MOST_STANDARD_ERROR = 0.029
# The first round takes about this many texels, within this range of cells.
FIRST_ROUND_TEXELS, FEWEST_CELLS, MOST_CELLS = 10_000, 40, 320
# An encoder's error grows more slowly than a block's detail, and even a flat block has some.
DETAIL_EXPONENT, FLAT_SHARE = 0.75, 0.08
SORT_STEPS_PER_DOUBLING = 64
# Rebuilding z magnifies the error of a normal that lies nearly in the surface, whose 8-bit z is below this.
STEEP_NORMAL_BELOW, STEEP_NORMAL_GAIN = 176, 16
SEED = 0
# Sorting more cells than this would take much time and memory, so fewer stand in for them.
MOST_CELLS_SORTED, STAND_IN_CELLS = 1 << 20, 1 << 18
# A sample stops growing at this many texels. Only a picture with its error in a few rare blocks gets so far.
MOST_TEXELS_DRAWN = 1 << 24
# The errors of about this many texels are found at a time.
BATCH_TEXELS = 1 << 16
# A picture with more texels than this has its detail summed in squares of the smallest block's side.
MOST_TEXELS_DETAILED, COARSE_SIDE = 1 << 24, 4


class Score(NamedTuple):
    mean_square: float
    mean_degrees: float
    quality: float
    is_estimate: bool
    worst: tuple[int, int]
    """The middle of the cell whose error is the most visible, of those that were scored."""


class Details(NamedTuple):
    """The summed-area table of each texel's squared differences from its neighbours. Its sums wrap at 32 bits."""

    table: np.ndarray
    side: int
    """The texels from each of the table's rows, or columns, to the next."""


def detail_table(source: Source) -> Details:
    side = COARSE_SIDE if source.width * source.height > MOST_TEXELS_DETAILED else 1
    table = np.zeros((-(-source.height // side) + 1, -(-source.width // side) + 1), np.uint32)
    sums, least_z = np.zeros(source.width + 1, np.uint32), STEEP_NORMAL_BELOW if source.role == "normal" else 0
    for rows in bands(source.height, source.width, side):
        texels = seen_bytes(source, slice(rows.start, rows.stop + 1))
        channels = np.array([channel for channel in scored_channels(source) if channel < texels.shape[2]], np.intp)
        _sum_detail(texels, rows.stop - rows.start, channels, least_z, side, sums, table[rows.start // side :])
    return Details(table, side)


@kernel()
def _sum_detail(
    texels: np.ndarray, rows: int, channels: np.ndarray, least_z: int, side: int, sums: np.ndarray, table: np.ndarray
) -> None:
    """Adds the first rows of the texels to the `sums` of all the rows above, and writes those to the table."""
    height, width, _ = texels.shape
    for y in range(rows):
        below, row_sum = min(y + 1, height - 1), np.int64(0)
        for x in range(width):
            right = min(x + 1, width - 1)
            for channel in channels:
                here = np.int64(texels[y, x, channel])
                row_sum += (np.int64(texels[y, right, channel]) - here) ** 2 + (
                    np.int64(texels[below, x, channel]) - here
                ) ** 2
            if least_z:
                row_sum += STEEP_NORMAL_GAIN * np.maximum(least_z - np.int64(texels[y, x, 2]), 0) ** 2
            sums[x + 1] += row_sum
        if (y + 1) % side == 0 or y + 1 == height:
            for column in range(table.shape[1]):
                table[y // side + 1, column] = sums[min(column * side, width)]


def exact_score(cells: Cells, source: Source) -> Score:
    tally = _Tally(cells, source)

    def errors_of(part: slice) -> _Sums:
        return tally.sums(np.arange(part.start, part.stop), np.ones(part.stop - part.start))[1]

    return tally.score(map_strips(errors_of, cells.count, int(cells.texels_each) + 1), 1, is_estimate=False)


def estimated_score(cells: Cells, source: Source, details: Details) -> Score:
    """An estimate, or the exact score if that would take hardly more cells."""
    count = int(np.clip(FIRST_ROUND_TEXELS / cells.texels_each, FEWEST_CELLS, MOST_CELLS))
    if cells.count <= 3 * count:
        return exact_score(cells, source)
    order, weights = by_expected_error(cells, details)
    ends, random, tally = np.cumsum(weights), np.random.default_rng(SEED), _Tally(cells, source)
    drawn, variance, rounds = 0, 0.0, list[_Sums]()
    while drawn + count < cells.count:
        places = (np.arange(count) + random.random(count)) * (ends[-1] / count)
        picks = np.searchsorted(ends, places).clip(0, len(ends) - 1)
        # With these factors, each cell is an unbiased estimate of the picture's total.
        squares, sums = tally.sums(order[picks], ends[-1] / weights[picks] * (cells.count / len(order)))
        rounds.append(sums)
        drawn, variance = drawn + count, variance + np.square(np.diff(squares)).sum() / 2
        excess = variance / max(MOST_STANDARD_ERROR * sum(each.squares for each in rounds), 1e-30) ** 2
        if excess <= 1 or drawn * cells.texels_each >= MOST_TEXELS_DRAWN:
            return tally.score(rounds, drawn, is_estimate=True)
        count = int(drawn * np.clip(1.1 * excess - 1, 0.5, 3))
    return exact_score(cells, source)


class _Sums(NamedTuple):
    squares: float
    radians: float
    visible: np.ndarray
    worst: tuple[float, int]
    """The largest distance of any one cell, and that cell."""


class _Tally:
    """Adds up the errors of cells."""

    def __init__(self, cells: Cells, source: Source) -> None:
        self._cells, self._masking, self._area = cells, masking_of(source), source.width * source.height

    def sums(self, cells: np.ndarray, factors: np.ndarray) -> tuple[np.ndarray, _Sums]:
        """Each cell's squared error times its factor, and the sums of all the errors times the factors."""
        unique, places = np.unique(cells, return_inverse=True)
        batches = np.array_split(unique, max(round(len(unique) * self._cells.texels_each / BATCH_TEXELS), 1))
        errors = Errors(*map(np.concatenate, zip(*map(self._cells.errors, batches), strict=True)))
        totals = np.bincount(places, factors)
        distances = self._masking.distance(errors.visible)
        worst = float(distances.max()), int(unique[distances.argmax()])
        visible = np.einsum("n,nps->ps", totals, errors.visible)
        squares = errors.squares[places] * factors
        return squares, _Sums(float(squares.sum()), float((errors.radians * totals).sum()), visible, worst)

    def score(self, parts: Sequence[_Sums], pictures: int, is_estimate: bool) -> Score:
        """The score of sums that together stand for the picture this many times."""
        squares, radians, visible, worst = zip(*parts, strict=True)
        area = pictures * self._area
        quality = self._masking.quality(np.sum(visible, axis=0) / area)
        centre = self._cells.centre(max(worst)[1])
        return Score(sum(squares) / area, degrees(sum(radians) / area), quality, is_estimate, centre)


def by_expected_error(cells: Cells, details: Details) -> tuple[np.ndarray, np.ndarray]:
    """The cells from the flattest to the busiest, and a weight for each that its error should follow.

    Of a very large picture, these are a seeded choice of the cells, in which each is as likely as any other.
    """
    table, (tops, lefts) = details.table, (-(-axis.edges // details.side) for axis in (cells.rows, cells.columns))
    if cells.count <= MOST_CELLS_SORTED:
        numbers, sums = np.arange(cells.count), np.diff(np.diff(table[np.ix_(tops, lefts)], axis=0), axis=1).ravel()
    else:
        places = np.arange(STAND_IN_CELLS) + np.random.default_rng(SEED).random(STAND_IN_CELLS)
        numbers = (places * (cells.count / STAND_IN_CELLS)).astype(np.intp)
        rows, columns = np.divmod(numbers, cells.columns.count)
        top, bottom, left, right = tops[rows], tops[rows + 1], lefts[columns], lefts[columns + 1]
        sums = table[bottom, right] - table[bottom, left] - table[top, right] + table[top, left]
    weights = sums.astype(np.float32) ** np.float32(DETAIL_EXPONENT)
    weights += FLAT_SHARE * weights.mean() + 1
    # numpy sorts 16-bit keys in linear time.
    order = np.argsort((np.log2(weights) * SORT_STEPS_PER_DOUBLING).astype(np.uint16), kind="stable")
    return numbers[order], weights[order].astype(float)
