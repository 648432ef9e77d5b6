"""The ETC2 and EAC encoding kernels that no library has: one-bit alpha, slower searches, and 11-bit input.

Both take tiles, (blocks, 16, ...) with the texels row by row, and write one 64-bit word per block.
"""

import numpy as np

from vkbench.jit import kernel
from vkbench.texture.codecs.blocks import OPAQUE_FROM
from vkbench.texture.codecs.etc_decode import EAC_STEPS, ETC_STEPS

NO_FIT = 1 << 60
MOST_BETWEEN_AT_AN_EDGE, LEAST_EDGE = 2, 3


@kernel()
def position(texel: int) -> int:
    """Where a tile's texel comes in a block, which counts down the columns."""
    return 4 * (texel & 3) + (texel >> 2)


@kernel()
def _half_of(texel: int, flip: int) -> int:
    return texel >> 3 if flip else texel >> 1 & 1


@kernel()
def _fit_half(tile: np.ndarray, flip: int, half: int, base: np.ndarray, has_holes: bool) -> tuple[int, int]:
    """The least squared error of half a block round an RGB555 colour, and the table and index bits that give it."""
    best_error, best_bits = NO_FIT, 0
    for table in range(8):
        small, large = 0 if has_holes else ETC_STEPS[table, 0], ETC_STEPS[table, 1]
        error, bits = 0, table << (37 - 3 * half)
        for texel in range(16):
            if _half_of(texel, flip) != half:
                continue
            least, chosen = 0, 2
            if tile[texel, 3] >= OPAQUE_FROM:
                least = NO_FIT
                for index in range(4):
                    step, cost = (small, large, -small, -large)[index], 0
                    for channel in range(3):
                        value = min(max((base[channel] << 3 | base[channel] >> 2) + step, 0), 255)
                        cost += (value - tile[texel, channel]) ** 2
                    if cost < least:  # Where there are holes, index 2 ties with 0, and so is never chosen.
                        least, chosen = cost, index
            error += least
            bits |= ((chosen >> 1) << 16 | chosen & 1) << position(texel)
        if error < best_error:
            best_error, best_bits = error, bits
    return best_error, best_bits


@kernel()
def encode_differential(tiled: np.ndarray, reach: int, words: np.ndarray) -> None:
    """Differential-mode blocks from RGBA8 tiles. Transparent texels become punch-through holes.

    Each half is based on the mean of its visible texels, made up to `reach` steps lighter or darker.
    """
    bases, trial = np.empty((2, 3), np.int64), np.empty(3, np.int64)
    for block in range(len(tiled)):
        tile, best_error = tiled[block], NO_FIT
        for flip in range(2):
            has_holes, word = False, flip << 32
            for channel in range(3):
                total, count, second_total, second_count = 0, 0, 0, 0
                for texel in range(16):
                    if tile[texel, 3] < OPAQUE_FROM:
                        has_holes = True
                    elif _half_of(texel, flip):
                        second_total, second_count = second_total + tile[texel, channel], second_count + 1
                    else:
                        total, count = total + tile[texel, channel], count + 1
                overall = (total + second_total) / max(count + second_count, 1)
                first = round((total / count if count else overall) * 31 / 255)
                second = round((second_total / second_count if second_count else overall) * 31 / 255)
                # Halves too far apart for the 3-bit difference meet in the middle.
                difference = min(max(second - first, -4), 3)
                first += (second - first - difference) // 2
                bases[0, channel], bases[1, channel] = first, first + difference
            error = 0
            for half in range(2):
                least, least_bits, least_offset = NO_FIT, 0, 0
                for offset in range(-reach, reach + 1):
                    allowed = True
                    for channel in range(3):
                        trial[channel] = bases[half, channel] + offset
                        difference = bases[1, channel] - bases[0, channel] + (offset if half else -offset)
                        allowed &= 0 <= trial[channel] <= 31 and -4 <= difference <= 3
                    if allowed:
                        half_error, bits = _fit_half(tile, flip, half, trial, has_holes)
                        if half_error < least:
                            least, least_bits, least_offset = half_error, bits, offset
                for channel in range(3):
                    bases[half, channel] += least_offset
                error, word = error + least, word | least_bits
            for channel in range(3):
                word |= (bases[0, channel] << 3 | bases[1, channel] - bases[0, channel] & 7) << (56 - 8 * channel)
            if error < best_error:
                best_error, words[block] = error, word | (0 if has_holes else 1 << 33)


@kernel()
def encode_eac(tiled: np.ndarray, signed: bool, unit: int, reach: int, words: np.ndarray) -> None:
    """EAC blocks from int32 tiles. A step of the base is the `unit`: 8 for 11-bit values, and 1 for 8-bit alpha.

    Every table is tried, stretched over the block's range, with bases and multipliers up to `reach` from that guess.
    """
    palette = np.empty(8, np.int32)
    lowest_base, highest_base, centre = (-127, 127, 0) if signed else (0, 255, unit // 2)
    lowest, highest = (-1023, 1023) if signed else (0, 256 * unit - 1)
    # An alpha block may not have the multiplier 0.
    least_multiplier = 1 if unit == 1 else 0
    for block in range(len(tiled)):
        low, high, best_error, between, middle = highest, lowest, NO_FIT, 0, lowest
        for texel in range(16):
            low, high = min(low, tiled[block, texel]), max(high, tiled[block, texel])
        for texel in range(16):
            if low < tiled[block, texel] < high and tiled[block, texel] != middle:
                between, middle = between + 1, tiled[block, texel]
        # At an edge, the extremes may fit any two of a table's steps, and not only the outermost.
        is_edge = reach > 0 and between <= MOST_BETWEEN_AT_AN_EDGE and high - low > LEAST_EDGE * unit
        for trial in range(256 if is_edge else 16):
            if best_error == 0:
                break
            table = trial & 15
            down, up = EAC_STEPS[table, 3 - (trial >> 4 & 3)], EAC_STEPS[table, 7 - (trial >> 6)]
            stretch = min(int((high - low) / (unit * (up - down))), 15)
            for multiplier in range(max(stretch - reach // 2, least_multiplier), min(stretch + 1 + reach // 2, 15) + 1):
                step = max(unit * multiplier, 1)
                guess = round(((low + high - step * (down + up)) / 2 - centre) / unit)
                guess = min(max(guess, lowest_base), highest_base)
                for base in range(max(guess - reach, lowest_base), min(guess + reach, highest_base) + 1):
                    for index in range(8):
                        palette[index] = min(
                            max(unit * base + centre + step * EAC_STEPS[table, index], lowest), highest
                        )
                    error, word = 0, base << 56 | multiplier << 52 | table << 48
                    for texel in range(16):
                        nearest = NO_FIT  # The distance, with the index in its low bits.
                        for index in range(8):
                            nearest = min(nearest, abs(palette[index] - tiled[block, texel]) << 3 | index)
                        error += (nearest >> 3) ** 2
                        word |= (nearest & 7) << (45 - 3 * position(texel))
                        if error >= best_error:
                            break
                    if error < best_error:
                        best_error, words[block] = error, word
