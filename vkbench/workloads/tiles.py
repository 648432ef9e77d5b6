"""Frames that repeat one square tile, so that the reference for a whole frame is that of the tile."""

import numpy as np


def repeated_over(tile: np.ndarray, height: int, width: int) -> np.ndarray:
    """The tile repeated over a frame. A tile of one column is left to broadcast."""
    rows = tile.take(np.arange(height), axis=0, mode="wrap")
    if tile.shape[1] == 1:
        return rows
    return np.tile(rows, (1, -(-width // tile.shape[1]), *(1,) * (tile.ndim - 2)))[:, :width]


def repeats_its_tile(frame: np.ndarray, side: int) -> bool:
    """Whether a uint8 (rows, columns, bytes per pixel) frame is its first tile, over and over."""
    return np.array_equal(frame[:side, side:], frame[:side, :-side]) and np.array_equal(frame[side:], frame[:-side])
