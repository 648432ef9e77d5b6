"""Small tools that the 4x4 codecs share."""

import numpy as np

# With one-bit alpha, a texel is opaque if its alpha byte is at least this.
OPAQUE_FROM = 128


def tiles(texels: np.ndarray) -> np.ndarray:
    """An image as (blocks, 16, channels), each block's texels row by row."""
    height, width, channels = texels.shape
    return texels.reshape(height // 4, 4, width // 4, 4, channels).swapaxes(1, 2).reshape(-1, 16, channels)


def column_of_tiles(tiled: np.ndarray) -> np.ndarray:
    """The image, one block wide, that holds the given tiles."""
    return np.ascontiguousarray(tiled).reshape(-1, 4, tiled.shape[-1])


def words(blocks: np.ndarray) -> np.ndarray:
    """Blocks as little-endian int64 (rows, columns, words). Always read-only, so that numba compiles one variant."""
    view = np.ascontiguousarray(blocks).view("<i8")
    view.flags.writeable = False
    return view


def better_of(first: np.ndarray, second: np.ndarray, errors: list[np.ndarray]) -> np.ndarray:
    """Block by block, the encoding whose image in `errors` has the smaller sum of squares."""
    first_cost, second_cost = (np.square(tiles(error), dtype=np.float32).sum(axis=(1, 2)) for error in errors)
    return np.where((second_cost < first_cost)[:, None], second, first)
