"""Parts of a texture that are small enough for the reference to hold."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from vkbench.reference.sampler_range import texel_ranges
from vkbench.texture.texture import Texture, middle_blocks

# Larger pictures start at a lower mip: the reference holds 32 bytes per texel, and no footprint here is that wide.
LARGEST_SIDE = 2048
# The ranges are cached because neighbouring cases share a texture.
shared_texel_ranges = lru_cache(maxsize=2)(texel_ranges)


@lru_cache(maxsize=2)
def drop_large_mips(texture: Texture) -> Texture:
    """The texture from its first level that is at most LARGEST_SIDE, or the middle of its last level if none is.

    The result is kept, so that `shared_texel_ranges` knows it again.
    """
    sizes = [texture.level_size(level) for level in range(len(texture.levels))]
    first = next((level for level, size in enumerate(sizes) if max(size) <= LARGEST_SIDE), None)
    if first is None:
        return middle_blocks(texture, len(sizes) - 1, LARGEST_SIDE)
    if first == 0:
        return texture
    return replace(texture, width=sizes[first][0], height=sizes[first][1], levels=texture.levels[first:])


def tiled(tile: Texture, width: int, height: int, first_block_row: int) -> Texture:
    blocks = tile.blocks(0)
    columns, rows = tile.format.blocks(width, height)
    band = blocks.take(np.arange(columns) % blocks.shape[1], 1)
    data = band.take((np.arange(rows) + first_block_row) % len(blocks), 0)
    return replace(tile, width=width, height=height, levels=(data.ravel(),))
