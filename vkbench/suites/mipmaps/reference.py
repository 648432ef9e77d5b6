"""The least and the most that each level may hold."""

from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

from vkbench.jit import kernel
from vkbench.reference.precision import LodRange, Precision, filter_error, weight_error
from vkbench.reference.resolve import step, stored_values, to_stored
from vkbench.reference.sampler_range import TexelRanges, legal_range
from vkbench.reference.vector import load, splat, store
from vkbench.suites.mipmaps.conversions import Bounds, as_filtered, as_stored
from vkbench.texture.decode import decode
from vkbench.texture.formats import Format
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.sources.mips import next_level
from vkbench.texture.strips import by_strips, map_strips
from vkbench.texture.texture import Texture, full_level_count, level_size

Filter = Literal["bilinear", "area", "pairs"]
FILTERS: dict[str, Filter] = {
    "blit": "bilinear",
    "draw": "bilinear",
    "compute": "area",
    "single-pass": "pairs",
    "naive": "area",
}
# A mean takes up to nine products and sums in float32, and Vulkan lets each weight's division be off by 2.5 ULP.
MEAN_ROUNDING = 2.0**-19


def _weights(filter: Filter, side: int) -> np.ndarray:
    """For each new texel i along a side, the weights of the old texels from 2i on."""
    count = side // 2
    if side == 1:
        return np.ones((1, 1), np.float32)
    if side % 2 == 0 or filter == "pairs":
        return np.full((count, 2), 0.5, np.float32)
    index = np.arange(count)
    return (np.column_stack([count - index, np.full(count, count), index + 1]) / side).astype(np.float32)


@kernel(error_model="numpy", _nrt=False)
def _add_up(ranges: Any, down: Any, across: Any, low: Any, high: Any) -> None:
    for row in range(len(down)):
        for column in range(len(across)):
            least = most = splat(0)
            for y in range(down.shape[1]):
                for x in range(across.shape[1]):
                    texel, weight = (2 * row + y) * ranges.shape[1] + 2 * column + x, down[row, y] * across[column, x]
                    least += load(ranges, 2 * texel) * weight
                    most += load(ranges, 2 * texel + 1) * weight
            store(low, row * len(across) + column, least)
            store(high, row * len(across) + column, most)


def _means(format: Format, filter: Filter, above: Bounds, rows: slice) -> Bounds:
    height, width = above[0].shape[:2]
    down, across = _weights(filter, height)[rows], _weights(filter, width)
    ranges = as_filtered(format, above, slice(2 * rows.start, 2 * rows.stop + 1), MEAN_ROUNDING, 0.0)
    low, high = np.empty((2, len(down), len(across), 4), np.float32)
    _add_up(ranges, down, across, low, high)
    return low, high


def _bilinear(format: Format, precision: Precision, above: Bounds, rows: slice) -> Bounds:
    """The bounds of a lookup at the centre of each texel, which is also what a blit does."""
    height, width = above[0].shape[:2]
    at_zero, at_one = np.broadcast_to(filter_error(format, np.array([0.0, 1.0])), 2)
    # A lookup that strays from its place reaches one row further.
    first = max(2 * rows.start - 1, 0)
    ranges = as_filtered(format, above, slice(first, 2 * rows.stop + 2), at_one - at_zero, at_zero)
    levels = np.array([[0, width, height, width, len(ranges), -first]], np.int64)
    image = TexelRanges(ranges.reshape(-1, 2, 4), levels, weight_error(format))
    u, v = ((np.arange(side) + 0.5) / side for side in level_size(width, height, 1))
    centres = np.stack(np.meshgrid(u, v[rows]), axis=-1)
    return legal_range(image, SamplerState("bilinear", "clamp"), precision, centres, LodRange(*np.zeros(2)))


@lru_cache(maxsize=2)
def top_values(top: Texture) -> np.ndarray:
    return stored_values(top.format, top.blocks(0))


def _next_bounds(format: Format, filter: Filter, precision: Precision, above: Bounds) -> Bounds:
    width, height = level_size(above[0].shape[1], above[0].shape[0], 1)
    low, high = np.empty((2, height, width, 4), np.float32)

    def fill(rows: slice) -> None:
        if filter == "bilinear":
            low[rows], high[rows] = as_stored(format, _bilinear(format, precision, above, rows))
        else:
            low[rows], high[rows] = as_stored(format, _means(format, filter, above, rows))

    map_strips(fill, height, 2 * width)
    return low, high


def bounds_below(level: np.ndarray, format: Format, filter: Filter, precision: Precision) -> Bounds:
    """The bounds on the level that is made from one with these stored values."""
    if filter != "pairs":
        return _next_bounds(format, filter, precision, (level, level))
    # A single pass goes on from its means, and not from what they were rounded to.
    rounding = step(format, level)
    return _next_bounds(format, filter, precision, (level - rounding, level + rounding))


def level_bounds(top: Texture, format: Format, filter: Filter, precision: Precision) -> list[Bounds]:
    """The bounds on the stored values of each level but the first, if the texels are taken to be in `format`.

    They come from the first level alone. A level is made from any values that the one above may hold, so they widen.
    """
    has_no_odd_level = top.width.bit_count() == top.height.bit_count() == 1
    return _level_bounds(top, format, "area" if filter == "pairs" and has_no_odd_level else filter, precision)


@lru_cache(maxsize=2)
def _level_bounds(top: Texture, format: Format, filter: Filter, precision: Precision) -> list[Bounds]:
    bounds = [(top_values(top), top_values(top))]
    for _ in range(1, full_level_count(top.width, top.height)):
        bounds.append(_next_bounds(format, filter, precision, bounds[-1]))
    return bounds[1:]


class Ideal(NamedTuple):
    """The levels below the first as the means of linear light over their texels' areas, with no rounding."""

    stored: list[np.ndarray]
    peak: float
    """The most light in any of them, or 1 if that is more."""
    light: float
    """The sum of the last level's red, green and blue."""


@lru_cache(maxsize=1)
def ideal_levels(top: Texture) -> Ideal:
    def stored(light: np.ndarray) -> np.ndarray:
        return by_strips(light.shape, np.float32, lambda rows: to_stored(top.format, light[rows]))

    levels = [next_level(decode(top), "hdr")]
    while levels[-1].shape[:2] != (1, 1):
        levels.append(next_level(levels[-1], "hdr"))
    return Ideal(list(map(stored, levels)), max(float(levels[0].max()), 1.0), float(levels[-1][..., :3].sum()))
