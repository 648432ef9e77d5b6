"""The score `quality`: how visible an encoding's errors are, on about the scale of SSIMULACRA 2.

An error counts against the contrast of the picture around it, so detail that is lost from a quiet surface counts as
much as a large error in a busy one. That is measured for single texels, and for the means of small squares, which show
blocks and bands. A last measure is the share of the finest detail that is gone. All are sums over a picture's cells,
so a sample of the cells estimates them.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from vkbench.jit import kernel
from vkbench.texture.psnr import BEST_QUALITY
from vkbench.texture.scoring.quality import scored_channels, seen_bytes
from vkbench.texture.sources.source import Source
from vkbench.texture.strips import bands

# The sides of the squares whose mean errors are measured. Contrast is the variance of 4x4 such squares.
SIDES, CONTRAST_SIDE = (1, 2, 8), 4
# A variance below this hides nothing.
LEAST_VARIANCE = 6e-4
# Variances are held in 16 bits. The planes span up to 1.1, so none is above 0.31.
VARIANCE_STEP = 0.31 / 65535
# Lightness, red against green, and blue against yellow, from sRGB codes.
OPPONENTS = ((0.27, 0.65, 0.08, 0.0), (0.45, -0.45, 0.0, 0.0), (-0.2, -0.35, 0.55, 0.0))
# For each of those and each side, as `scripts/quality-correlation --fit` gives them.
WEIGHTS = ((417, 1600, 3401), (0, 75, 3292), (0, 0, 1106))
EXPONENT = 0.63
# This is not fitted. SSIMULACRA 2 gives 74 to brushed metal whose grain has been wiped off, which no artist would ship.
LOST_DETAIL_WEIGHT = 350
# Detail whose squared differences between neighbours are below this is taken for noise, and is not missed.
LEAST_DETAIL = 1.5e-4


class Places(NamedTuple):
    """Where each cell lies in the picture."""

    tops: np.ndarray
    lefts: np.ndarray
    heights: np.ndarray
    widths: np.ndarray


class Masking:
    """The planes in which a picture is seen, and how much its contrast in each hides."""

    def __init__(self, source: Source) -> None:
        channels = scored_channels(source)
        is_colour = source.role in ("colour", "hdr") and channels[:3] == [0, 1, 2]
        # A channel of data, or alpha, is looked at alone, as a grey picture.
        greys = channels[3:] if is_colour else channels
        self._opponents = len(OPPONENTS) if is_colour else 0
        self.planes = np.array([*OPPONENTS[: self._opponents], *np.eye(4)[greys]], np.float32)
        tiles = [CONTRAST_SIDE * side for side in SIDES]
        self._variances = [
            np.empty((-(-source.height // tile), -(-source.width // tile), len(self.planes)), np.uint16)
            for tile in tiles
        ]
        for rows in bands(source.height, source.width, tiles[-1]):
            means, finer = seen_bytes(source, rows), 1
            for side, tile, variances in zip(SIDES, tiles, self._variances, strict=True):
                if side > finer:
                    means, finer = _means_of_squares(means, side // finer), side
                    means.flags.writeable = False  # Numba compiles a variant for each kind of array.
                _find_variances(means, self.planes, variances[rows.start // tile : -(-rows.stop // tile)])

    def sums(self, wanted: np.ndarray, errors: np.ndarray, places: Places) -> np.ndarray:
        """(cells, planes, measures) from the picture's cells and their errors, both (cells, height, width, 4)."""
        wanted, errors = _in_planes(wanted, self.planes), _in_planes(errors, self.planes)
        by_side = zip(SIDES, self._variances, strict=True)
        visible = [_visible(errors, places.tops, places.lefts, *each) for each in by_side]
        return np.stack([*visible, _lost_detail(wanted, errors, places.heights, places.widths)], axis=-1)

    def distance(self, means: np.ndarray) -> np.ndarray:
        """The distance of the view that suffers most, from the `sums` for each texel, (..., planes, measures)."""
        weights = np.column_stack([WEIGHTS, (LOST_DETAIL_WEIGHT, 0, 0)])
        norms = np.sqrt(means)
        colour = (norms[..., : self._opponents, :] * weights[: self._opponents]).sum(axis=(-2, -1))
        return np.maximum(colour, (norms[..., self._opponents :, :] * weights[0]).sum(axis=-1).max(axis=-1, initial=0))

    def quality(self, means: np.ndarray) -> float:
        return BEST_QUALITY - float(self.distance(means)) ** EXPONENT


_maskings: WeakKeyDictionary[Source, Masking] = WeakKeyDictionary()


def masking_of(source: Source) -> Masking:
    if source not in _maskings:
        _maskings[source] = Masking(source)
    return _maskings[source]


@kernel()
def _in_planes(cells: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """numpy's product would wake BLAS's threads, which then spin for longer than the work takes."""
    texels = cells.reshape(-1, 4)
    values = np.empty((len(texels), len(planes)), np.float32)
    for plane in range(len(planes)):
        red, green, blue, alpha = planes[plane]
        for index in range(len(texels)):
            colour = red * texels[index, 0] + green * texels[index, 1] + blue * texels[index, 2]
            values[index, plane] = colour + alpha * texels[index, 3]
    return values.reshape((*cells.shape[:3], len(planes)))


@kernel()
def _means_of_squares(texels: np.ndarray, side: int) -> np.ndarray:
    height, width, channels = texels.shape
    means = np.empty((-(-height // side), -(-width // side), channels), np.uint8)
    for row in range(means.shape[0]):
        totals = np.zeros(width * channels, np.uint16)
        for y in range(row * side, (row + 1) * side):
            totals += texels[min(y, height - 1)].ravel()
        for column in range(means.shape[1]):
            for channel in range(channels):
                total = 0
                for x in range(column * side, (column + 1) * side):
                    total += totals[min(x, width - 1) * channels + channel]
                means[row, column, channel] = total * (1 / side**2) + 0.5
    return means


@kernel()
def _find_variances(texels: np.ndarray, planes: np.ndarray, variances: np.ndarray) -> None:
    """In each plane, the variance within each square of CONTRAST_SIDE texels each way. The edges are repeated."""
    height, width, channels = texels.shape
    side = CONTRAST_SIDE
    line, values = (
        np.empty((channels, side * variances.shape[1]), np.float32),
        np.empty(side * variances.shape[1], np.float32),
    )
    for row in range(variances.shape[0]):
        sums, squares = np.zeros((2, len(planes), len(values)), np.float32)
        for y in range(row * side, (row + 1) * side):
            for x in range(len(values)):
                for channel in range(channels):
                    line[channel, x] = texels[min(y, height - 1), min(x, width - 1), channel]
            for plane in range(len(planes)):
                values[:] = 0
                for channel in range(channels):
                    weight = planes[plane, channel] / np.float32(255)
                    for x in range(len(values)):
                        values[x] += weight * line[channel, x]
                for x in range(len(values)):
                    sums[plane, x] += values[x]
                    squares[plane, x] += values[x] * values[x]
        for column in range(variances.shape[1]):
            for plane in range(len(planes)):
                mean = mean_square = 0.0
                for x in range(column * side, (column + 1) * side):
                    mean, mean_square = mean + sums[plane, x] / side**2, mean_square + squares[plane, x] / side**2
                variances[row, column, plane] = max(mean_square - mean**2, 0) / VARIANCE_STEP + 0.5


@kernel()
def _visible(errors: np.ndarray, tops: np.ndarray, lefts: np.ndarray, side: int, variances: np.ndarray) -> np.ndarray:
    """For each cell and plane, the sum over its texels of the squared share that the error has of the local contrast.

    A square that lies in several cells counts in each with that cell's part of its error.
    """
    cells, height, width, planes = errors.shape
    sums, tile = np.zeros((cells, planes)), CONTRAST_SIDE * side
    for cell in range(cells):
        for top in range(-(tops[cell] % side), height, side):
            row = min((tops[cell] + top) // tile, variances.shape[0] - 1)
            for left in range(-(lefts[cell] % side), width, side):
                column = min((lefts[cell] + left) // tile, variances.shape[1] - 1)
                for plane in range(planes):
                    total = 0.0
                    for y in range(max(top, 0), min(top + side, height)):
                        for x in range(max(left, 0), min(left + side, width)):
                            total += errors[cell, y, x, plane]
                    square = (total / side**2) ** 2
                    variance = LEAST_VARIANCE + VARIANCE_STEP * variances[row, column, plane]
                    sums[cell, plane] += (side * square / (square + variance)) ** 2
    return sums


@kernel()
def _lost_detail(wanted: np.ndarray, errors: np.ndarray, heights: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """For each cell and plane, its area times the fourth power of the share of its detail that is lost.

    That power lets an encoding soften a picture a little, but not wipe it.
    """
    sums = np.zeros((len(errors), errors.shape[3]))
    for cell in range(len(errors)):
        height, width = heights[cell], widths[cell]
        for plane in range(errors.shape[3]):
            before = after = 0.0
            for y in range(height):
                for x in range(width):
                    for other_y, other_x in ((min(y + 1, height - 1), x), (y, min(x + 1, width - 1))):
                        step = wanted[cell, other_y, other_x, plane] - wanted[cell, y, x, plane]
                        before += step**2
                        after += (step + errors[cell, other_y, other_x, plane] - errors[cell, y, x, plane]) ** 2
            if after < before:
                sums[cell, plane] = height * width * ((before - after) / (before + height * width * LEAST_DETAIL)) ** 4
    return sums
