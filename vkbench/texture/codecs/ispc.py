"""Calls the ISPC texture compressor, which releases the GIL, so that strips encode in parallel."""

from collections.abc import Callable

import ispc_texcomp
import numpy as np


def compress(function: Callable[..., bytes], texels: np.ndarray, block_bytes: int, *settings: object) -> np.ndarray:
    """(blocks, bytes) from an image of whole 4x4 blocks, with just the channels that `function` reads."""
    # The compressor fills its SIMD lanes from one row of blocks, so all the rows are laid end to end.
    data = texels.reshape(-1, 4, *texels.shape[1:]).swapaxes(0, 1).tobytes()
    height, width = 4, texels.shape[0] * texels.shape[1] // 4
    # The binding wants room for four bytes per texel even where it reads fewer, and returns 16 bytes per block.
    padded = data.ljust(4 * width * height)
    surface = ispc_texcomp.RGBASurface(padded, width, height, len(data) // height)
    count = width * height // 16
    return np.frombuffer(function(surface, *settings), np.uint8, count * block_bytes).reshape(count, -1).copy()
