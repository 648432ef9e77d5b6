"""The least and the most that each level may hold."""

from functools import lru_cache
from typing import Literal

import numpy as np

from vkbench.reference.precision import LodRange, Precision, filter_error, weight_error
from vkbench.reference.resolve import as_read, read_range, step, stored_range, stored_values
from vkbench.reference.sampler_range import TexelRanges, legal_range
from vkbench.texture.formats import Format
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.sources.mips import next_level
from vkbench.texture.texture import Texture, full_level_count, level_size

Kernel = Literal["bilinear", "area", "pairs"]
KERNELS: dict[str, Kernel] = {
    "blit": "bilinear",
    "draw": "bilinear",
    "compute": "area",
    "single-pass": "pairs",
    "naive": "area",
}
Bounds = tuple[np.ndarray, np.ndarray]
# A mean takes up to nine products and sums in float32, and Vulkan lets each weight's division be off by 2.5 ULP.
MEAN_ROUNDING = 2.0**-19


def _area_means(values: np.ndarray) -> np.ndarray:
    return next_level(values, "hdr")


def _pair_means(values: np.ndarray) -> np.ndarray:
    height, width = (max(side // 2 * 2, 1) for side in values.shape[:2])
    return _area_means(values[:height, :width])


def _bilinear(format: Format, precision: Precision, low: np.ndarray, high: np.ndarray) -> Bounds:
    """The bounds of a lookup at the centre of each texel of the next level, which is also what a blit does."""
    height, width = low.shape[:2]
    texels = np.zeros((1 + width * height, 2, 4), np.float32)
    texels[1:, 0], texels[1:, 1] = (low - filter_error(format, low)).reshape(-1, 4), high.reshape(-1, 4)
    texels[1:, 1] += filter_error(format, texels[1:, 1])
    image = TexelRanges(texels, np.array([[1, width, height, width, height, 0]], np.int64), weight_error(format))
    centres = np.stack(np.meshgrid(*((np.arange(side) + 0.5) / side for side in level_size(width, height, 1))), -1)
    return legal_range(image, SamplerState("bilinear", "clamp"), precision, centres, LodRange(*np.zeros(2)))


def top_values(top: Texture) -> np.ndarray:
    return stored_values(top.format, top.blocks(0))


def _next_bounds(format: Format, kernel: Kernel, precision: Precision, above: Bounds) -> Bounds:
    low, high = read_range(format, *above)
    if kernel == "bilinear":
        return stored_range(format, *_bilinear(format, precision, low, high))
    low, high = map(_area_means if kernel == "area" else _pair_means, (low, high))
    return stored_range(format, low - MEAN_ROUNDING * np.abs(low), high + MEAN_ROUNDING * np.abs(high))


def bounds_below(level: np.ndarray, format: Format, kernel: Kernel, precision: Precision) -> Bounds:
    """The bounds on the level that is made from one with these stored values."""
    # A single pass goes on from its means, and not from what they were rounded to.
    rounding = step(format, level) if kernel == "pairs" else 0
    return _next_bounds(format, kernel, precision, (level - rounding, level + rounding))


@lru_cache(maxsize=2)
def level_bounds(top: Texture, format: Format, kernel: Kernel, precision: Precision) -> list[Bounds]:
    """The bounds on the stored values of each level but the first, if the texels are taken to be in `format`.

    They come from the first level alone. A level is made from any values that the one above may hold, so they widen.
    """
    values = top_values(top)
    bounds = [(values, values)]
    for _ in range(1, full_level_count(top.width, top.height)):
        bounds.append(_next_bounds(format, kernel, precision, bounds[-1]))
    return bounds[1:]


@lru_cache(maxsize=2)
def ideal_levels(top: Texture) -> list[np.ndarray]:
    """Each level but the first as the means of linear light over its texels' areas, with no rounding."""
    levels = [as_read(top.format, top_values(top))]
    while levels[-1].shape[:2] != (1, 1):
        levels.append(_area_means(levels[-1]))
    return levels[1:]
