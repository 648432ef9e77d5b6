"""Mip levels that are computed where they are read, for pictures that are too large to hold a second time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vkbench.texture.strips import by_strips


@dataclass(frozen=True)
class ComputedLevel:
    shape: tuple[int, ...]
    dtype: np.dtype
    tiles: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """Gives what `tiles_of` returns."""

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.tiles(np.arange(*rows.indices(self.shape[0]))[None], np.arange(self.shape[1])[None])[0]


Level = np.ndarray | ComputedLevel


def tiles_of(level: Level, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """New tiles, (tiles, height, width, channels), from their rows (tiles, height) and columns (tiles, width)."""
    if isinstance(level, ComputedLevel):
        return level.tiles(rows, columns)
    if level.flags.c_contiguous:
        # Taking whole texels by one index is several times faster.
        return level.reshape(-1, level.shape[2]).take(rows[:, :, None] * level.shape[1] + columns[:, None], axis=0)
    return level[rows[:, :, None], columns[:, None]]


def whole(level: Level) -> np.ndarray:
    return by_strips(level.shape, level.dtype, level.__getitem__) if isinstance(level, ComputedLevel) else level
