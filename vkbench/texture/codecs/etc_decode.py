"""ETC2 and EAC decoding kernels, from the Khronos Data Format specification.

A block is a big-endian 64-bit word, and its texels are numbered down the columns. All sixteen are decoded at once.
"""

import numpy as np

from vkbench.jit import kernel
from vkbench.texture.codecs.lanes import Lanes, by_column, by_row, clamp, store, swap_bytes, three_bit_indices, where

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
# Each table's four upward steps, a nibble each. A downward step is the complement of its upward one.
EAC_NIBBLES = (EAC_STEPS[:, 4:] << np.arange(0, 16, 4)).sum(axis=1)


@kernel(forceinline=True)
def _eac_steps(word: int) -> Lanes:
    """Each texel's step, before the multiplier."""
    # The indices are inverted, so that the sign says downward. The other two bits pick a nibble.
    indices = three_bit_indices(~word)
    upward = EAC_NIBBLES[word >> 48 & 15] << (indices >> 11 & 12) >> 12 & 15
    return upward ^ indices >> 15


@kernel(forceinline=True)
def _widen(value: int, bits: int) -> int:
    """The low `bits` of a value as 8 bits, by repeating the top ones."""
    value &= (1 << bits) - 1
    return value << (8 - bits) | value >> (2 * bits - 8)


@kernel(forceinline=True)
def _second_base(word: int, shift: int) -> int:
    """A channel's 5-bit base plus its signed 3-bit difference. Leaving 0..31 selects the T, H or planar mode."""
    return (word >> (shift + 3) & 31) + (word >> shift & 7 ^ 4) - 4


@kernel(forceinline=True)
def _plane(origin: int, right: int, below: int, bits: int) -> Lanes:
    origin, right, below = _widen(origin, bits), _widen(right, bits), _widen(below, bits)
    return by_column(0, 1, 2, 3) * (right - origin) + by_row(0, 1, 2, 3) * (below - origin) + (4 * origin + 2) >> 2


@kernel(forceinline=True)
def _paint(first: int, second: int, takes_second: Lanes, step: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The channels of the T and H modes, from two RGB444 colours."""
    colour = where(takes_second, second, first)
    return (colour >> 8 & 15) * 17 + step, (colour >> 4 & 15) * 17 + step, (colour & 15) * 17 + step


@kernel()
def decode_colours(blocks: np.ndarray, punch_through: bool, texels: np.ndarray) -> None:
    """Decodes blocks of one word, or two with alpha, into RGBA8 texels that are given as pairs of uint16."""
    texel_bit = by_column(1, 1 << 4, 1 << 8, 1 << 12) << by_row(0, 1, 2, 3)
    has_alpha = blocks.shape[2] == 2
    for row in range(blocks.shape[0]):
        for column in range(blocks.shape[1]):
            word = swap_bytes(blocks[row, column, 1 if has_alpha else 0])
            low, high = texel_bit & word, texel_bit & word >> 16
            differential = punch_through | (word >> 33 & 1 == 1)
            has_holes = punch_through & (word >> 33 & 1 == 0)
            red2, green2, blue2 = _second_base(word, 56), _second_base(word, 48), _second_base(word, 40)

            if not differential or (red2 | green2 | blue2) >> 5 == 0:
                half = texel_bit & (0xCCCC if word >> 32 & 1 else 0xFF00)
                first, second = word >> 37 & 7, word >> 34 & 7
                small = where(half, ETC_STEPS[second, 0], ETC_STEPS[first, 0]) & (0 if has_holes else -1)
                size = where(low, where(half, ETC_STEPS[second, 1], ETC_STEPS[first, 1]), small)
                step = where(high, 0 - size, size)
                if differential:
                    red = where(half, _widen(red2, 5), _widen(word >> 59, 5)) + step
                    green = where(half, _widen(green2, 5), _widen(word >> 51, 5)) + step
                    blue = where(half, _widen(blue2, 5), _widen(word >> 43, 5)) + step
                else:
                    red = where(half, _widen(word >> 56, 4), _widen(word >> 60, 4)) + step
                    green = where(half, _widen(word >> 48, 4), _widen(word >> 52, 4)) + step
                    blue = where(half, _widen(word >> 40, 4), _widen(word >> 44, 4)) + step
            elif red2 >> 5:  # T: the first colour alone, and the second with a step either way.
                first = (word >> 57 & 12 | word >> 56 & 3) << 8 | word >> 48 & 0xFF
                distance = PAINT_DISTANCES[word >> 33 & 6 | word >> 32 & 1]
                step = where(low, where(high, -distance, distance), 0)
                red, green, blue = _paint(first, word >> 36, low | high, step)
            elif green2 >> 5:  # H: both colours with a step either way. Their order is the distance's last bit.
                first, second = (word >> 56 & 0x7F) << 5 | (word >> 51 & 3) << 3 | word >> 47 & 7, word >> 35 & 0xFFF
                distance = PAINT_DISTANCES[word >> 32 & 4 | word >> 31 & 2 | (1 if first >= second else 0)]
                red, green, blue = _paint(first, second, high, where(low, -distance, distance))
            else:
                has_holes = False
                red = _plane(word >> 57, word >> 33 & 62 | word >> 32 & 1, word >> 13, 6)
                green = _plane(word >> 50 & 64 | word >> 49 & 63, word >> 25, word >> 6, 7)
                blue = _plane(word >> 43 & 32 | word >> 40 & 24 | word >> 39 & 7, word >> 19, word, 6)

            red_green, blue = clamp(red, 0, 255) | clamp(green, 0, 255) << 8, clamp(blue, 0, 255)
            blue_alpha = blue | 0xFF00
            if has_alpha:
                word = swap_bytes(blocks[row, column, 0])
                blue_alpha = blue | clamp(_eac_steps(word) * (word >> 52 & 15) + (word >> 56 & 255), 0, 255) << 8
            elif has_holes:
                hole = where(low, 0, high)
                red_green, blue_alpha = where(hole, 0, red_green), where(hole, 0, blue_alpha)
            store(texels, row, column, (red_green, blue_alpha))


@kernel(forceinline=True)
def _eleven_bits(word: int, signed: bool) -> Lanes:
    """An EAC channel, extended to 16 bits by repeating its top ones."""
    offset = _eac_steps(word) * max(word >> 49 & 0x78, 1)  # Eight times the multiplier, or 1 if that is 0.
    if signed:
        value = clamp(offset + 8 * max(word >> 56, -127), -1023, 1023)
        return (value << 5) + (value + (value >> 15 & 31) >> 5)  # 32 v + v / 32, rounded towards zero.
    value = clamp(offset + (8 * (word >> 56 & 255) + 4), 0, 2047)
    return value << 5 | value >> 6


@kernel(forceinline=True)
def _decode_eleven_bits(blocks: np.ndarray, signed: bool, has_green: bool, texels: np.ndarray) -> None:
    for row in range(blocks.shape[0]):
        for column in range(blocks.shape[1]):
            red = _eleven_bits(swap_bytes(blocks[row, column, 0]), signed)
            if has_green:
                store(texels, row, column, (red, _eleven_bits(swap_bytes(blocks[row, column, 1]), signed)))
            else:
                store(texels, row, column, (red,))


@kernel()
def decode_eleven_bits(blocks: np.ndarray, signed: bool, texels: np.ndarray) -> None:
    """Decodes each word into a channel of uint16 (or the bits of int16) texels. Each sign gets a loop of its own."""
    if signed:
        _decode_eleven_bits(blocks, True, blocks.shape[2] == 2, texels)
    else:
        _decode_eleven_bits(blocks, False, blocks.shape[2] == 2, texels)
