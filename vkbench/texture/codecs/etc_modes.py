"""Encodes the modes that ETC2 added: planar for gradients, and T and H for edges between two colours.

The kernels take RGBA8 tiles and write one 64-bit word per block. A block selects such a mode by making the sum of a
base and its difference overflow in one channel, so some of its bits serve only that.
"""

import numpy as np

from vkbench.jit import kernel
from vkbench.texture.codecs.blocks import OPAQUE_FROM
from vkbench.texture.codecs.etc_decode import PAINT_DISTANCES
from vkbench.texture.codecs.etc_encode import NO_FIT, position

RED, GREEN, BLUE = 56, 48, 40
OPAQUE_BIT = 1 << 33
# Four times each texel's weights of a plane's colours at the origin, to the right and below.
PLANE_WEIGHTS = np.array([(4 - x - y, x, y) for y in range(4) for x in range(4)])
PLANE_FIT = np.ascontiguousarray(np.linalg.pinv(PLANE_WEIGHTS / 4))
# For each index of the T and the H mode: which of the two colours it takes, and the sign of its step.
PAINTS = np.array([[(0, 0), (1, 1), (1, 0), (1, -1)], [(0, 1), (0, -1), (1, 1), (1, -1)]])
HOLE = 2
# Colours of four bits seldom beat a block whose squared error is below this.
LEAST_ERROR_TO_PAINT = 300


@kernel()
def _overflowing(word: int, shift: int) -> int:
    """Sets the upper three bits of a channel's base and the sign of its difference, so that their sum overflows."""
    return word | (0xE0 if (word >> (shift + 3) & 3) + (word >> shift & 3) >= 4 else 0x04) << shift


@kernel()
def _in_range(word: int, shift: int) -> int:
    """Sets the top bit of a channel's base if its difference is negative, so that their sum does not overflow."""
    return word | (word >> (shift + 2) & 1) << (shift + 7)


@kernel()
def encode_planar(tiled: np.ndarray, words: np.ndarray) -> None:
    """Fits a plane to each channel, and tries both roundings of its three colours."""
    below, codes, values = np.empty(3, np.int64), np.empty((3, 3), np.int64), np.empty(3, np.int64)
    for block in range(len(tiled)):
        for channel in range(3):
            bits, least = 7 if channel == 1 else 6, NO_FIT
            for corner in range(3):
                fitted = 0.0
                for texel in range(16):
                    fitted += PLANE_FIT[corner, texel] * tiled[block, texel, channel]
                below[corner] = min(max(int(fitted * ((1 << bits) - 1) / 255), 0), (1 << bits) - 2)
            for rounding in range(8):
                for corner in range(3):
                    code = below[corner] + (rounding >> corner & 1)
                    values[corner] = code << (8 - bits) | code >> (2 * bits - 8)
                error = 0
                for texel in range(16):
                    value = 2
                    for corner in range(3):
                        value += PLANE_WEIGHTS[texel, corner] * values[corner]
                    error += (min(max(value >> 2, 0), 255) - tiled[block, texel, channel]) ** 2
                if error < least:
                    least = error
                    for corner in range(3):
                        codes[corner, channel] = below[corner] + (rounding >> corner & 1)
        red, green, blue = codes[0, 0], codes[0, 1], codes[0, 2]
        word = red << 57 | (green & 64) << 50 | (green & 63) << 49 | (blue & 32) << 43 | (blue & 24) << 40
        word |= (blue & 7) << 39 | (codes[1, 0] & 62) << 33 | (codes[1, 0] & 1) << 32 | codes[1, 1] << 25
        word |= codes[1, 2] << 19 | codes[2, 0] << 13 | codes[2, 1] << 6 | codes[2, 2] | OPAQUE_BIT
        words[block] = _overflowing(_in_range(_in_range(word, RED), GREEN), BLUE)


@kernel()
def _split(tile: np.ndarray, grey_weight: float, means: np.ndarray) -> None:
    """The means of two groups of the visible texels, each around one of the two that are furthest apart.

    A `grey_weight` under 1 counts brightness for less, since a mode's steps can make up for that.
    """

    def distance(one: int, other: int) -> float:
        total = squares = 0.0
        for channel in range(3):
            difference = float(tile[one, channel]) - float(tile[other, channel])
            total, squares = total + difference, squares + difference**2
        return squares - (1 - grey_weight) * total**2 / 3

    first = second = 0
    for _ in range(3):
        first, furthest = second, -1.0
        for texel in range(16):
            if tile[texel, 3] >= OPAQUE_FROM and distance(first, texel) > furthest:
                furthest, second = distance(first, texel), texel
    means[:] = 0
    for texel in range(16):
        if tile[texel, 3] >= OPAQUE_FROM:
            group = 1 if distance(second, texel) < distance(first, texel) else 0
            means[group, 3] += 1
            for channel in range(3):
                means[group, channel] += tile[texel, channel]
    for group in range(2):
        for channel in range(3):
            means[group, channel] /= max(means[group, 3], 1)


@kernel()
def _painted(
    tile: np.ndarray, is_h: int, colours: np.ndarray, distance: int, has_holes: bool, limit: int, palette: np.ndarray
) -> tuple[int, int]:
    """The squared error and the block of two RGB444 colours. It gives up once the error reaches the `limit`."""
    first = colours[0, 0] << 8 | colours[0, 1] << 4 | colours[0, 2]
    second = colours[1, 0] << 8 | colours[1, 1] << 4 | colours[1, 2]
    # The order of the H mode's colours is the lowest bit of its distance.
    if is_h and (first >= second) != (distance & 1 == 1):
        return NO_FIT, 0
    for index in range(4):
        for channel in range(3):
            step = PAINTS[is_h, index, 1] * PAINT_DISTANCES[distance]
            palette[index, channel] = min(max(17 * colours[PAINTS[is_h, index, 0], channel] + step, 0), 255)
    total, word = 0, 0 if has_holes else OPAQUE_BIT
    for texel in range(16):
        least, chosen = 0, HOLE
        if tile[texel, 3] >= OPAQUE_FROM:
            least = NO_FIT
            for index in range(4):
                error = NO_FIT if has_holes and index == HOLE else 0
                for channel in range(3):
                    error += (palette[index, channel] - tile[texel, channel]) ** 2
                if error < least:
                    least, chosen = error, index
        total, word = total + least, word | ((chosen >> 1) << 16 | chosen & 1) << position(texel)
        if total >= limit:
            return NO_FIT, 0
    if is_h:
        word |= (first >> 5) << 56 | (first >> 3 & 3) << 51 | (first & 7) << 47 | second << 35
        return total, _overflowing(_in_range(word | (distance & 4) << 32 | (distance & 2) << 31, RED), GREEN)
    word |= (first >> 10) << 59 | (first & 0x3FF) << 48 | second << 36
    return total, _overflowing(word | (distance & 6) << 33 | (distance & 1) << 32, RED)


@kernel()
def improve_by_painting(tiled: np.ndarray, errors: np.ndarray, words: np.ndarray) -> None:
    """Replaces each block, whose squared error is given, with one in the T or H mode if that is better."""
    means, colours, palette = np.empty((2, 4)), np.empty((2, 3), np.int64), np.empty((4, 3), np.int64)
    for block in range(len(tiled)):
        tile, least, has_holes = tiled[block], errors[block], False
        if least < LEAST_ERROR_TO_PAINT:
            continue
        for texel in range(16):
            has_holes |= tile[texel, 3] < OPAQUE_FROM
        for grey_weight in (1.0, 0.1):
            _split(tile, grey_weight, means)
            for order in range(2):
                for channel in range(3):
                    for group in range(2):
                        colours[group, channel] = round(means[group ^ order, channel] / 17)
                for is_h in range(2):
                    for distance in range(8):
                        error, word = _painted(tile, is_h, colours, distance, has_holes, least, palette)
                        if error < least:
                            least, words[block] = error, word
