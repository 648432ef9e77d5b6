"""The least and the most that each level may hold, worked out from the first level alone."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Literal

import numpy as np

from vkbench.reference.precision import LodRange, Precision, filter_error, weight_error
from vkbench.reference.resolve import as_read, read_range, stored_range, stored_values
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


@lru_cache(maxsize=2)
def level_bounds(top: Texture, format: Format, kernel: Kernel, precision: Precision) -> list[Bounds]:
    """The bounds on the stored values of each level but the first, if the texels are taken to be in `format`.

    A level is made from any values that the one above may hold, so the bounds widen down the chain.
    """
    means: Callable[[np.ndarray, np.ndarray], Bounds] = partial(_bilinear, format, precision)
    if kernel != "bilinear":
        means = partial(_of_both, _area_means if kernel == "area" else _pair_means)
    low = high = top_values(top)
    bounds = []
    for _ in range(1, full_level_count(top.width, top.height)):
        low, high = stored_range(format, *means(*read_range(format, low, high)))
        bounds.append((low, high))
    return bounds


def _of_both(means: Callable[[np.ndarray], np.ndarray], low: np.ndarray, high: np.ndarray) -> Bounds:
    return means(low), means(high)


@lru_cache(maxsize=2)
def ideal_levels(top: Texture) -> list[np.ndarray]:
    """Each level but the first as the means of linear light over its texels' areas, with no rounding."""
    levels = [as_read(top.format, top_values(top))]
    while levels[-1].shape[:2] != (1, 1):
        levels.append(_area_means(levels[-1]))
    return levels[1:]
