"""Encodes BC4 blocks, which are also the halves of BC5 and the alpha of BC3, by a search of both modes' endpoints.

Values are counted in steps of an endpoint, from 0 to `top`, and need not be whole.
"""

import numpy as np

from vkbench.jit import kernel

# A block has eight evenly spaced values, or else six and the two ends of the range.
EIGHT_VALUE_STEPS, SIX_VALUE_STEPS = 7, 5
# Endpoints beyond a block's values can put the palette right on a few of them, which seldom pays for many. These are
# the shares of the values' range by which an endpoint may lie outside it.
MOST_FEW_VALUES, REACH_FOR_FEW, REACH_FOR_MANY = 6, 0.75, 0.15
# The grid of endpoints is this share of a texel's error apart, for each different value that the block has.
GRID_SHARE = 0.06


def encode_ramps(tiled: np.ndarray, signed: bool) -> np.ndarray:
    """uint8 (blocks, 8) from float32 (blocks, 16) values of 0 to 1, or of -1 to 1 if they are signed."""
    top, offset = (254, 127) if signed else (255, 0)
    values = np.clip(tiled * np.float32(top - offset) + np.float32(offset), 0, top)
    block_words = np.empty(len(values), np.int64)
    _encode(np.ascontiguousarray(values), top, block_words)
    blocks = block_words.astype("<i8").view(np.uint8).reshape(-1, 8)
    blocks[:, :2] -= offset
    return blocks


@kernel()
def _encode(tiled: np.ndarray, top: int, words: np.ndarray) -> None:
    distinct, work = np.empty((2, 16), np.float32), np.empty((3, 264), np.float32)
    for block in range(len(tiled)):
        count = _count_distinct(tiled[block], distinct)
        values, repeats = distinct[0, :count], distinct[1, :count]
        least, most = round(values[0]), round(values[-1])
        # A block whose endpoints are equal is in the six-value mode.
        best = _best_on_grid(values, repeats, top, SIX_VALUE_STEPS, (least, least), (most, most), 1, work)
        best_steps = SIX_VALUE_STEPS
        for steps in (EIGHT_VALUE_STEPS, SIX_VALUE_STEPS):
            if best[0] > 1e-6:
                found = _search(values, repeats, top, steps, best[0], work)
                if found[0] < best[0]:
                    best, best_steps = found, steps
        words[block] = _word(tiled[block], top, best_steps, best[1], best[2])


@kernel()
def _count_distinct(tile: np.ndarray, distinct: np.ndarray) -> int:
    """Puts the tile's different values, in order, above the number of times that each occurs."""
    count = 0
    for value in tile:
        place = 0
        while place < count and distinct[0, place] < value:
            place += 1
        if place == count or distinct[0, place] != value:
            for later in range(count, place, -1):
                distinct[0, later], distinct[1, later] = distinct[0, later - 1], distinct[1, later - 1]
            distinct[0, place], distinct[1, place] = value, 0
            count += 1
        distinct[1, place] += 1
    return count


@kernel()
def _search(
    values: np.ndarray, repeats: np.ndarray, top: int, steps: int, to_beat: float, work: np.ndarray
) -> tuple[float, int, int]:
    """The least squared error that one mode was found to give, and its low and high endpoint."""
    first, last = 0, len(values) - 1
    if steps == SIX_VALUE_STEPS:
        # Values that the ends of the range may serve need not lie between the endpoints.
        spent = 0.0
        while first < last and (spent := spent + repeats[first] * values[first] ** 2) < to_beat:
            first += 1
        spent = 0.0
        while first < last and (spent := spent + repeats[last] * (top - values[last]) ** 2) < to_beat:
            last -= 1
    low, high = int(values[first]), int(np.ceil(values[last]))
    best = _best_on_grid(values, repeats, top, steps, (low, low), (high, high), 1, work)
    error = min(best[0], to_beat)
    least, most = low, high
    for value in values:
        if 0 < value < top:
            least, most = min(least, int(value)), max(most, int(np.ceil(value)))
    # An endpoint any further inside would cost more for one texel than the whole block does already.
    inwards = int(np.sqrt(error)) + 1
    if len(values) <= MOST_FEW_VALUES:
        outwards = int(REACH_FOR_FEW * (most - least)) + steps
    else:
        inwards, outwards = (inwards + 1) // 2, int(REACH_FOR_MANY * (most - least)) + 2
    stride = max(int(GRID_SHARE * len(values) * np.sqrt(error / 16) + 0.5), 1)
    lows, highs = (least - outwards, low + inwards), (high - inwards, most + outwards)
    found = _best_on_grid(values, repeats, top, steps, lows, highs, stride, work)
    if found[0] < best[0]:
        best = found
    if stride > 1:
        lows, highs = (best[1] - stride, best[1] + stride), (best[2] - stride, best[2] + stride)
        best = _best_on_grid(values, repeats, top, steps, lows, highs, 1, work)
    return best


@kernel(fastmath=True, error_model="numpy")
def _best_on_grid(
    values: np.ndarray,
    repeats: np.ndarray,
    top: int,
    steps: int,
    lows: tuple[int, int],
    highs: tuple[int, int],
    stride: int,
    work: np.ndarray,
) -> tuple[float, int, int]:
    """The best pair of endpoints within two inclusive ranges. All high ones are tried at once, in vector registers."""
    spacings, inverses, errors = work[0], work[1], work[2]
    best, last_step = (np.inf, 0, 0), np.float32(steps)
    for low in range(max(lows[0], 0), min(lows[1], top) + 1, stride):
        first_high = max(highs[0], low + 1 if steps == EIGHT_VALUE_STEPS else low)
        count = (min(highs[1], top) - first_high) // stride + 1
        padded = (count + 7) // 8 * 8
        for index in range(padded):
            spacings[index] = np.float32(first_high + index * stride - low) / last_step
            inverses[index] = np.float32(1) / max(spacings[index], np.float32(1e-3))
            errors[index] = 0
        for place in range(len(values)):
            value, times = values[place], repeats[place]
            above = value - np.float32(low)
            to_an_end = min(value, np.float32(top) - value) if steps == SIX_VALUE_STEPS else np.float32(top)
            for index in range(padded):
                step = min(max(np.rint(above * inverses[index]), np.float32(0)), last_step)
                miss = min(abs(above - step * spacings[index]), to_an_end)
                errors[index] += times * miss * miss
        for index in range(count):
            if errors[index] < best[0]:
                best = float(errors[index]), low, first_high + index * stride
    return best


@kernel()
def _word(tile: np.ndarray, top: int, steps: int, low: int, high: int) -> int:
    """The block's bits. The order of its endpoints tells the mode, and indices 0 and 1 are the endpoints."""
    start, end = (high, low) if steps == EIGHT_VALUE_STEPS else (low, high)
    word, spacing = start | end << 8, (end - start) / steps
    for texel in range(16):
        value = tile[texel]
        step = min(max(round((value - start) / spacing), 0), steps) if spacing else 0
        index = 0 if step == 0 else 1 if step == steps else step + 1
        if steps == SIX_VALUE_STEPS and min(value, top - value) < abs(start + step * spacing - value):
            index = 6 if value < top / 2 else 7
        word |= index << (16 + 3 * texel)
    return word
