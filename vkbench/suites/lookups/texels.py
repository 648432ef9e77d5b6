"""The texels of a stack. Of a large level, only those that lookups touch are decoded, so any size will do."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np

from vkbench.reference.sampler_range import texel_ranges
from vkbench.suites.lookups import cube
from vkbench.texture.stack import Stack
from vkbench.texture.texture import Texture

LOW, HIGH = 0, 1
# A level is small if its side and the texels of all its images are within these limits.
SMALL_SIDE, SMALL_TEXELS = 128, 2**16
# In a small level, a lookup can reach no further past an edge than this many texels.
RIM = 1

_rimmed_levels: WeakKeyDictionary[Stack, dict[tuple[int, bool], np.ndarray]] = WeakKeyDictionary()


def hull(pairs: np.ndarray, possible: np.ndarray | bool = True) -> np.ndarray:
    """The (count, 2, 4) bounds that hold all the `possible` ones of (count, alternatives, 2, 4)."""
    # numpy reduces along the first axis many times faster.
    alternatives = pairs.transpose(2, 1, 0, 3).copy()
    if possible is not True:
        alternatives[LOW][~np.transpose(possible)], alternatives[HIGH][~np.transpose(possible)] = np.inf, -np.inf
    return np.stack([alternatives[LOW].min(axis=0), alternatives[HIGH].max(axis=0)], axis=1)


def _distinct(numbers: np.ndarray, end: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ones of numbers below `end`, and each number's place among them. Few candidates need no sorting."""
    if end > numbers.size:
        return np.unique(numbers, return_inverse=True)
    is_present = np.zeros(end, bool)
    is_present[numbers] = True
    return np.flatnonzero(is_present), (is_present.cumsum() - 1)[numbers]


def decoded(
    read: Callable[[Texture], np.ndarray],
    stack: Stack,
    level: int,
    images: np.ndarray | int,
    x: np.ndarray,
    y: np.ndarray,
) -> np.ndarray:
    """What `read` gives for each texel, with repeat addressing. It is given a row of the blocks that hold them."""
    format, blocks, (width, height) = stack.format, stack.blocks(level), stack.level_size(level)
    (column, x), (row, y) = np.divmod(x % width, format.block_width), np.divmod(y % height, format.block_height)
    numbers = (images * blocks.shape[1] + row) * blocks.shape[2] + column
    needed, places = _distinct(numbers, blocks.size // format.block_bytes)
    data = blocks.reshape(-1, format.block_bytes)[needed].ravel()
    strip = Texture(format, len(needed) * format.block_width, format.block_height, (data,), "")
    return read(strip).take(y * strip.width + places * format.block_width + x, axis=0)


def ranges(
    stack: Stack, level: int, images: np.ndarray | int, x: np.ndarray, y: np.ndarray, filtered: bool = True
) -> np.ndarray:
    """The (..., 2, 4) bounds of texels, with repeat addressing."""
    return decoded(lambda strip: texel_ranges(strip, filtered).texels[1:], stack, level, images, x, y)


def cube_ranges(stack: Stack, level: int, images: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The bounds of texels of a cube's faces, where those past an edge are on the next face."""
    side = stack.level_size(level)[0]
    images, x, y = np.broadcast_arrays(images, x.clip(-1, side), y.clip(-1, side))
    inside_x, inside_y = x.clip(0, side - 1), y.clip(0, side - 1)
    past_x, past_y = x != inside_x, y != inside_y

    def beyond(which: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        faces, columns, rows = cube.across_edge(images[which] % 6, x[which], y[which], side)
        return ranges(stack, level, images[which] // 6 * 6 + faces, columns, rows)

    texels = ranges(stack, level, images, inside_x, inside_y)
    if (edge := past_x ^ past_y).any():
        texels[edge] = beyond(edge, x, y)
    if (corner := past_x & past_y).any():
        three = np.stack([texels[corner], beyond(corner, x, inside_y), beyond(corner, inside_x, y)], axis=1)
        # Vulkan leaves the missing fourth texel to the implementation, except that three equal texels must give their
        # value. These bounds hold any mean of the three, and their linear extrapolation.
        spread = np.ptp(three.mean(axis=2), axis=1)
        texels[corner] = hull(three) + np.stack([-spread, spread], axis=1)
    return texels


def is_small(stack: Stack, level: int) -> bool:
    width, height = stack.level_size(level)
    return max(width, height) <= SMALL_SIDE and len(stack.levels[level]) * width * height <= SMALL_TEXELS


def rimmed_level(stack: Stack, level: int, is_cube: bool) -> np.ndarray:
    """The bounds of a whole level, as (images, rows, columns, 2, 4), with a rim of the texels past each edge.

    They are kept as long as the stack is.
    """
    kept = _rimmed_levels.setdefault(stack, {})
    if (level, is_cube) not in kept:
        width, height = stack.level_size(level)
        images, y, x = np.ogrid[: len(stack.levels[level]), -RIM : height + RIM, -RIM : width + RIM]
        kept[level, is_cube] = (cube_ranges if is_cube else ranges)(stack, level, images, x, y)
    return kept[level, is_cube]
