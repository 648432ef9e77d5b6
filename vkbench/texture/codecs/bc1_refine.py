"""Improves the BC1 blocks that are flat or have holes, by choosing the endpoints and the indices in turns.

ISPC's compressor knows no holes, and rounds each endpoint by itself. A flat colour then misses by up to 4 in 255, where
an interpolated entry would hit it.
"""

import numpy as np

from vkbench.jit import kernel
from vkbench.texture.codecs.blocks import OPAQUE_FROM

# Each index's share of the second endpoint, with four colours, and with three and a hole.
SHARES = np.array([[0, 1, 1 / 3, 2 / 3], [0, 1, 1 / 2, 0]], np.float32)
ALL_INTERPOLATED = 0xAAAAAAAA
# GPUs interpolate with an error that grows with the endpoints' distance, so a flat colour keeps them this near.
REACH = 2
ROUNDS = 2
# A block is flat if its endpoints are no further apart than this in any channel.
FLAT_SPAN = 8


@kernel()
def _promoted(code: int, bits: int) -> int:
    return code << (8 - bits) | code >> (2 * bits - 8)


@kernel()
def _best_endpoints(tile: np.ndarray, has_holes: int, indices: int, ends: np.ndarray) -> None:
    """Sets the two codes of each channel to those near the least squares' that best fit the indices."""
    for channel in range(3):
        aa = ab = bb = av = bv = 0.0
        for texel in range(16):
            if tile[texel, 3] >= OPAQUE_FROM:
                share, value = SHARES[has_holes, indices >> 2 * texel & 3], tile[texel, channel]
                aa, ab, bb = aa + (1 - share) ** 2, ab + (1 - share) * share, bb + share**2
                av, bv = av + (1 - share) * value, bv + share * value
        bits, determinant, least = 6 if channel == 1 else 5, aa * bb - ab * ab, np.inf
        mean, top = (av + bv) / max(aa + 2 * ab + bb, 1), (1 << bits) - 1
        guess = round(((av * bb - bv * ab) / determinant if determinant > 0.01 else mean) * top / 255)
        guess = min(max(guess, 0), top)
        for first in range(max(guess - REACH, 0), min(guess + REACH, top) + 1):
            a = _promoted(first, bits)
            below = min(max(int(((bv - ab * a) / bb if bb else mean) * top / 255), 0), top - 1)
            for second in (below, below + 1):
                b = _promoted(second, bits)
                error = aa * a * a + 2 * ab * a * b + bb * b * b - 2 * (av * a + bv * b)
                if error < least:
                    least, ends[0, channel], ends[1, channel] = error, first, second


@kernel()
def _best_block(tile: np.ndarray, has_holes: int, ends: np.ndarray, palette: np.ndarray) -> tuple[float, int]:
    """The squared error and the block, with the endpoints in the order that selects the mode."""
    first, second = ends[0, 0] << 11 | ends[0, 1] << 5 | ends[0, 2], ends[1, 0] << 11 | ends[1, 1] << 5 | ends[1, 2]
    swap = 1 if (first > second) == (has_holes == 1) else 0
    for channel in range(3):
        bits = 6 if channel == 1 else 5
        a, b = _promoted(ends[swap, channel], bits), _promoted(ends[1 - swap, channel], bits)
        for index in range(4):
            palette[index, channel] = a + (b - a) * SHARES[has_holes, index]
    # Equal endpoints select three colours. All entries then tie, so the last index is never taken for a colour.
    total, block = 0.0, second | first << 16 if swap else first | second << 16
    for texel in range(16):
        least, chosen = 0.0, 3
        if tile[texel, 3] >= OPAQUE_FROM:
            least = np.inf
            for index in range(4):
                error = 0.0
                for channel in range(3):
                    error += (palette[index, channel] - tile[texel, channel]) ** 2
                if error < least:
                    least, chosen = error, index
        total, block = total + least, block | chosen << (32 + 2 * texel)
    return total, block


@kernel()
def refine(tiled: np.ndarray, words: np.ndarray) -> None:
    """Rewrites the four-colour blocks of RGBA8 tiles. A tile with transparent texels gets three colours and holes."""
    ends, palette = np.empty((2, 3), np.int64), np.empty((4, 3), np.float32)
    for block in range(len(tiled)):
        tile, has_holes, span = tiled[block], 0, 0
        for texel in range(16):
            if tile[texel, 3] < OPAQUE_FROM:
                has_holes = 1
        for end in range(2):
            colour = words[block] >> 16 * end
            ends[end, 0], ends[end, 1], ends[end, 2] = colour >> 11 & 31, colour >> 5 & 63, colour & 31
        for channel in range(3):
            span = max(span, abs(ends[0, channel] - ends[1, channel]) << (2 if channel == 1 else 3))
        if span > FLAT_SPAN and not has_holes:
            continue
        least, words[block] = _best_block(tile, has_holes, ends, palette)
        for start in range(2 if span <= FLAT_SPAN else 1):
            indices = ALL_INTERPOLATED if start else words[block] >> 32
            for _ in range(ROUNDS):
                _best_endpoints(tile, has_holes, indices, ends)
                error, word = _best_block(tile, has_holes, ends, palette)
                if error < least:
                    least, words[block] = error, word
                if word >> 32 == indices:
                    break
                indices = word >> 32
