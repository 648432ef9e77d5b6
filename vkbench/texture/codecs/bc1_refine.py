"""Improves the BC1 blocks that are flat or have holes, by choosing the endpoints and the indices in turns.

ISPC's compressor knows no holes, and rounds each endpoint by itself. A flat colour then misses by up to 4 in 255, where
an interpolated entry would hit it.
"""

import numpy as np

from vkbench.jit import kernel
from vkbench.texture.codecs.blocks import OPAQUE_FROM

# Each index's share of the second endpoint, with four colours, and with three and a hole. Sixths keep all sums whole.
SHARES, WHOLE = np.array([[0, 6, 2, 4], [0, 6, 3, 0]]), 6
HOLE = 3
ALL_INTERPOLATED = 0xAAAAAAAA
# GPUs interpolate with an error that grows with the endpoints' distance, so a flat colour keeps them this near.
REACH = 2
ROUNDS = 2
# A block is flat if its endpoints are no further apart than this in any channel.
FLAT_SPAN = 8


@kernel()
def _promoted(code: int, bits: int) -> int:
    return code << (8 - bits) | code >> (2 * bits - 8)


@kernel(inline="always", error_model="numpy")
def _best_endpoints(texels: np.ndarray, has_holes: int, indices: int, ends: np.ndarray) -> None:
    """Sets the two codes of each channel to those near the least squares' that best fit the indices."""
    count = b_sum = bb = 0
    for texel in range(16):
        share = SHARES[has_holes, indices >> 2 * texel & 3] * texels[3, texel]
        texels[4, texel] = share
        count, b_sum, bb = count + texels[3, texel], b_sum + share, bb + share * share
    ab = WHOLE * b_sum - bb
    aa = WHOLE * WHOLE * count - 2 * ab - bb
    determinant = aa * bb - ab * ab
    for channel in range(3):
        total = bv = 0
        for texel in range(16):
            total, bv = total + texels[channel, texel], bv + texels[4, texel] * texels[channel, texel]
        av, bits = WHOLE * total - bv, 6 if channel == 1 else 5
        mean, top = total / (WHOLE * max(count, 1)), (1 << bits) - 1
        guess = int(((av * bb - bv * ab) / determinant if determinant else mean) * (top / 255) + 0.5)
        guess = min(max(guess, 0), top)
        # For any first endpoint, the best second one lies on this line.
        start, slope = (bv / bb, ab / bb) if bb else (mean, 0.0)
        least = np.iinfo(np.int64).max
        for first in range(max(guess - REACH, 0), min(guess + REACH, top) + 1):
            a = _promoted(first, bits)
            below = min(max(int((start - slope * a) * (top / 255)), 0), top - 1)
            for second in range(below, below + 2):
                b = _promoted(second, bits)
                error = a * (aa * a - 2 * av) + b * (2 * (ab * a - bv) + bb * b)
                # The codes ride below the error, so that the least is found without a branch.
                least = min(least, error << 12 | first << 6 | second)
        ends[0, channel], ends[1, channel] = least >> 6 & 63, least & 63


@kernel(inline="always")
def _best_block(texels: np.ndarray, has_holes: int, ends: np.ndarray) -> tuple[int, int]:
    """The squared error and the block, with the endpoints in the order that selects the mode."""
    first, second = ends[0, 0] << 11 | ends[0, 1] << 5 | ends[0, 2], ends[1, 0] << 11 | ends[1, 1] << 5 | ends[1, 2]
    swap = 1 if (first > second) == (has_holes == 1) else 0
    red, green, blue = _promoted(ends[swap, 0], 5), _promoted(ends[swap, 1], 6), _promoted(ends[swap, 2], 5)
    to_red, to_green = _promoted(ends[1 - swap, 0], 5) - red, _promoted(ends[1 - swap, 1], 6) - green
    to_blue = _promoted(ends[1 - swap, 2], 5) - blue
    length = to_red**2 + to_green**2 + to_blue**2
    total, block = 0, second | first << 16 if swap else first | second << 16
    for texel in range(16):
        r, g, b = texels[0, texel] - WHOLE * red, texels[1, texel] - WHOLE * green, texels[2, texel] - WHOLE * blue
        along, least = 2 * (r * to_red + g * to_green + b * to_blue), 0
        # Equal endpoints select three colours. All entries then tie, so the last index is never taken for a colour.
        for index in range(1, 4):
            share = SHARES[has_holes, index]
            least = min(least, share * (share * length - along) << 2 | index)
        total += texels[3, texel] * (r * r + g * g + b * b + (least >> 2))
        block |= (least & 3 if texels[3, texel] else HOLE) << (32 + 2 * texel)
    return total, block


@kernel()
def fill_holes(tiled: np.ndarray) -> None:
    """Gives transparent texels the mean of their tile's visible ones, so that they do not pull at the endpoints."""
    for block in range(len(tiled)):
        count = 0
        for texel in range(16):
            if tiled[block, texel, 3] >= OPAQUE_FROM:
                count += 1
        if count == 16:
            continue
        for channel in range(3):
            total = 0
            for texel in range(16):
                if tiled[block, texel, 3] >= OPAQUE_FROM:
                    total += tiled[block, texel, channel]
            mean = total // max(count, 1)
            for texel in range(16):
                if tiled[block, texel, 3] < OPAQUE_FROM:
                    tiled[block, texel, channel] = mean


@kernel()
def refine(tiled: np.ndarray, words: np.ndarray) -> None:
    """Rewrites the four-colour blocks of RGBA8 tiles. A tile with transparent texels gets three colours and holes."""
    # The rows of `texels` are red, green and blue in sixths, then 1 for a solid texel, then room for the shares.
    ends, texels = np.empty((2, 3), np.int64), np.empty((5, 16), np.int32)
    packed = tiled.reshape(-1, 64).view(np.int64)
    for block in range(len(tiled)):
        differences, has_holes, span = 0 if block else 1, 0, 0
        for pair in range(8):
            differences |= packed[block, pair] ^ packed[block - 1, pair]
        if not differences:
            words[block] = words[block - 1]
            continue
        for texel in range(16):
            if tiled[block, texel, 3] < OPAQUE_FROM:
                has_holes = 1
        for end in range(2):
            colour = words[block] >> 16 * end
            ends[end, 0], ends[end, 1], ends[end, 2] = colour >> 11 & 31, colour >> 5 & 63, colour & 31
        for channel in range(3):
            span = max(span, abs(ends[0, channel] - ends[1, channel]) << (2 if channel == 1 else 3))
        if span > FLAT_SPAN and not has_holes:
            continue
        for texel in range(16):
            texels[3, texel] = 1 if tiled[block, texel, 3] >= OPAQUE_FROM else 0
            for channel in range(3):
                texels[channel, texel] = WHOLE * tiled[block, texel, channel] * texels[3, texel]
        least, words[block] = _best_block(texels, has_holes, ends)
        for start in range(2 if span <= FLAT_SPAN else 1):
            indices = ALL_INTERPOLATED if start else words[block] >> 32
            for _ in range(ROUNDS):
                _best_endpoints(texels, has_holes, indices, ends)
                error, word = _best_block(texels, has_holes, ends)
                if error < least:
                    least, words[block] = error, word
                if word >> 32 == indices:
                    break
                indices = word >> 32
