"""ETC2 and EAC decoding kernels, from the Khronos Data Format specification.

A block is a big-endian 64-bit word, and its texels are numbered down the columns.
"""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

# The small and large brightness step of each table of the individual and differential modes.
ETC_STEPS = np.array([[2, 8], [5, 17], [9, 29], [13, 42], [18, 60], [24, 80], [33, 106], [47, 183]])
PAINT_DISTANCES = np.array([3, 6, 11, 16, 23, 32, 41, 64])
_EAC_BELOW = np.array(
    [
        [3, 6, 9, 15], [3, 7, 10, 13], [2, 5, 8, 13], [2, 4, 6, 13], [3, 6, 8, 12], [3, 7, 9, 11],
        [4, 7, 8, 11], [3, 5, 8, 11], [2, 6, 8, 10], [2, 5, 8, 10], [2, 4, 8, 10], [2, 5, 7, 10],
        [3, 4, 7, 10], [1, 2, 3, 10], [4, 6, 8, 9], [3, 5, 7, 9],
    ]
)  # fmt: skip
EAC_STEPS = np.hstack([-_EAC_BELOW, _EAC_BELOW - 1]).astype(np.int32)
OPAQUE = 0xFF000000

# The kernels index with unsigned values, which spares numba's test for a negative index at every texel.
_index = np.uintp


@intrinsic
def _swap_bytes(context: Any, word: Any) -> Any:
    """A little-endian uint64 as the big-endian word that it is, in an int64."""
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.bswap(arguments[0])


# Colours are held as three 10-bit lanes of one integer, so that one addition moves and clamps all channels.
LANES = 1 | 1 << 10 | 1 << 20


@njit(cache=True)
def _shade(lanes: int, step: int) -> int:
    """RGBA8 of a colour with `step` added to each channel."""
    # With 256 added, a lane has bit 8 set if it is in range, bit 9 if it is above, and neither if it is below.
    moved = lanes + (step + 256) * LANES
    clamped = moved & (moved >> 8 & LANES) * 255 | (moved >> 9 & LANES) * 255
    return clamped & 0xFF | clamped >> 2 & 0xFF00 | clamped >> 4 & 0xFF0000 | OPAQUE


@njit(cache=True)
def _lanes(word: int, shift: int) -> int:
    """The three bytes of the colour field, from bit `shift` of each, in lanes. The caller masks them."""
    return (word >> (56 + shift) & 31) | (word >> (48 + shift) & 31) << 10 | (word >> (40 + shift) & 31) << 20


@njit(cache=True)
def _paint_palette(word: int, t_mode: bool, palette: np.ndarray) -> None:
    """The four colours of the T and H modes."""
    if t_mode:
        first = (word >> 57 & 12 | word >> 56 & 3) << 8 | word >> 48 & 0xFF
        second = word >> 36 & 0xFFF
        distance = PAINT_DISTANCES[word >> 33 & 6 | word >> 32 & 1]
    else:
        first = (word >> 56 & 0x7F) << 5 | (word >> 51 & 3) << 3 | word >> 47 & 7
        second = word >> 35 & 0xFFF
        distance = PAINT_DISTANCES[word >> 32 & 4 | word >> 31 & 2 | (1 if first >= second else 0)]
    first = 17 * (first >> 8 | (first >> 4 & 15) << 10 | (first & 15) << 20)
    second = 17 * (second >> 8 | (second >> 4 & 15) << 10 | (second & 15) << 20)
    palette[0] = palette[4] = _shade(first, 0 if t_mode else distance)
    palette[1] = palette[5] = _shade(second, distance) if t_mode else _shade(first, -distance)
    palette[2] = palette[6] = _shade(second, 0 if t_mode else distance)
    palette[3] = palette[7] = _shade(second, -distance)


@njit(cache=True)
def _planar_lanes(red: int, green: int, blue: int) -> int:
    """An RGB676 colour as 8-bit values in three 16-bit lanes."""
    return (red << 2 | red >> 4) | (green << 1 | green >> 6) << 16 | (blue << 2 | blue >> 4) << 32


@njit(cache=True)
def _decode_planar(word: int, texels: np.ndarray, top: int, left: int) -> None:
    ones = 1 | 1 << 16 | 1 << 32
    origin_blue = word >> 43 & 32 | word >> 40 & 24 | word >> 39 & 7
    origin = _planar_lanes(word >> 57 & 63, word >> 50 & 64 | word >> 49 & 63, origin_blue)
    across = _planar_lanes(word >> 33 & 62 | word >> 32 & 1, word >> 25 & 127, word >> 19 & 63) - origin
    down = _planar_lanes(word >> 13 & 63, word >> 6 & 127, word & 63) - origin
    for y in range(4):
        for x in range(4):
            # (x (H - O) + y (V - O) + 4 O + 2) / 4, plus 512: bit 9 then means not below 0, and bit 8 too, above 255.
            value = (x * across + y * down + 4 * origin + (2 + 2048) * ones) >> 2
            clamped = (value | (value >> 8 & ones) * 255) & (value >> 9 & ones) * 255
            colour = clamped & 0xFF | clamped >> 8 & 0xFF00 | clamped >> 16 & 0xFF0000 | OPAQUE
            texels[_index(top + y), _index(left + x)] = colour


@njit(cache=True, nogil=True)
def decode_colours(blocks: np.ndarray, punch_through: bool, texels: np.ndarray) -> None:
    """Decodes each block's last word into RGBA8 texels, one uint32 each."""
    palette = np.empty(8, np.uint32)
    for row in range(blocks.shape[0]):
        for column in range(blocks.shape[1]):
            word = _swap_bytes(blocks[row, column, _index(blocks.shape[2] - 1)])
            flag = word >> 33 & 1 == 1
            has_holes = punch_through and not flag
            overflow = 0
            if flag or punch_through:
                first = _lanes(word, 3)
                # Adds the signed 3-bit differences, and 32: bit 5 of a lane stays set unless it leaves 0..31.
                second = first + (_lanes(word, 0) & 7 * LANES ^ 4 * LANES) + 28 * LANES
                overflow = ~second >> 5 & LANES
                second &= 31 * LANES
                first, second = first << 3 | first >> 2 & 7 * LANES, second << 3 | second >> 2 & 7 * LANES
            else:
                first, second = 17 * (_lanes(word, 4) & 15 * LANES), 17 * (_lanes(word, 0) & 15 * LANES)

            if overflow == 0:
                for half in range(2):
                    base, table = second if half else first, _index(word >> (37 - 3 * half) & 7)
                    small, large = 0 if has_holes else ETC_STEPS[table, 0], ETC_STEPS[table, 1]
                    palette[4 * half], palette[4 * half + 1] = _shade(base, small), _shade(base, large)
                    palette[4 * half + 2], palette[4 * half + 3] = _shade(base, -small), _shade(base, -large)
            elif overflow == 1 << 20:  # Blue alone.
                _decode_planar(word, texels, 4 * row, 4 * column)
                continue
            else:
                _paint_palette(word, overflow & 1 == 1, palette)
            if has_holes:
                palette[2] = palette[6] = 0

            # A texel's palette entry has three bits, 16 apart: its index's two, and which half it lies in.
            planes = word & 0xFFFFFFFF | (0xCCCC if word >> 32 & 1 else 0xFF00) << 32
            for y in range(4):
                for x in range(4):
                    entry = (planes >> (4 * x + y) & 0x1_0001_0001) * (1 << 32 | 1 << 17 | 1 << 2) >> 32 & 7
                    texels[_index(4 * row + y), _index(4 * column + x)] = palette[_index(entry)]


@njit(cache=True, nogil=True)
def decode_alpha(blocks: np.ndarray, texels: np.ndarray) -> None:
    """Decodes each block's first word into the alpha of uint8 (height, width, 4) texels."""
    palette = np.empty(8, np.uint8)
    for row in range(blocks.shape[0]):
        for column in range(blocks.shape[1]):
            word = _swap_bytes(blocks[row, column, 0])
            base, multiplier, table = word >> 56 & 255, word >> 52 & 15, _index(word >> 48 & 15)
            for entry in range(8):
                palette[entry] = min(max(base + multiplier * EAC_STEPS[table, entry], 0), 255)
            for y in range(4):
                for x in range(4):
                    entry = word >> (45 - 3 * (4 * x + y)) & 7
                    texels[_index(4 * row + y), _index(4 * column + x), 3] = palette[_index(entry)]


@njit(cache=True)
def eleven_bit_value(base: int, multiplier: int, step: int, signed: bool) -> int:
    offset = step * (8 * multiplier if multiplier else 1)
    if signed:
        return min(max(8 * base + offset, -1023), 1023)
    return min(max(8 * base + 4 + offset, 0), 2047)


@njit(cache=True, nogil=True)
def decode_eleven_bits(blocks: np.ndarray, signed: bool, texels: np.ndarray) -> None:
    """Decodes each word into a channel of uint16 (or the bits of int16) texels, repeating the top bits."""
    palette = np.empty(8, np.uint16)
    for row in range(blocks.shape[0]):
        for column in range(blocks.shape[1]):
            for channel in range(blocks.shape[2]):
                word = _swap_bytes(blocks[row, column, channel])
                base = max(word >> 56, -127) if signed else word >> 56 & 255
                multiplier, table = word >> 52 & 15, _index(word >> 48 & 15)
                for entry in range(8):
                    value = eleven_bit_value(base, multiplier, EAC_STEPS[table, entry], signed)
                    size = abs(value) << 5 | abs(value) >> (5 if signed else 6)
                    palette[entry] = -size if value < 0 else size
                for y in range(4):
                    for x in range(4):
                        entry = word >> (45 - 3 * (4 * x + y)) & 7
                        texels[_index(4 * row + y), _index(4 * column + x), channel] = palette[_index(entry)]
