"""Carries bounds from a level's stored values to the light that a filter works with, and back.

An sRGB level holds whole codes, so tables take the place of the transfer function, which would be most of the work.
"""

from functools import cache
from typing import Any

import numpy as np

from vkbench.jit import kernel
from vkbench.reference.resolve import as_read, read_range, stored_range
from vkbench.reference.vector import load, maximum, splat, store
from vkbench.texture.formats import Format

Bounds = tuple[np.ndarray, np.ndarray]
"""The least and the most, each float32 (rows, columns, 4)."""

LAST_CODE = 255
CODE_VALUES = (np.arange(LAST_CODE + 1, dtype=np.float32) / LAST_CODE).repeat(4).reshape(-1, 4)
# The darkest two sRGB codes are 1/3295 apart in light, so none of these equal parts of the range holds two codes.
LIGHT_BINS = 4096

compiled = kernel(error_model="numpy", _nrt=False)


@compiled
def _look_up(values: Any, table: Any, side: int, ranges: Any) -> None:
    for texel in range(len(values)):
        for channel in range(4):
            code = min(max(int(values[texel, channel] * LAST_CODE + np.float32(0.5)), 0), LAST_CODE)
            ranges[texel, side, channel] = table[code, channel]


@compiled
def _widen(low: Any, high: Any, relative: float, absolute: float, ranges: Any) -> None:
    for texel in range(len(low)):
        least, most = load(low, texel), load(high, texel)
        store(ranges, 2 * texel, least - maximum(least, splat(0) - least) * relative - splat(absolute))
        store(ranges, 2 * texel + 1, most + maximum(most, splat(0) - most) * relative + splat(absolute))


def as_filtered(format: Format, stored: Bounds, rows: slice, relative: float, absolute: float) -> np.ndarray:
    """The (rows, columns, 2, 4) bounds of what some rows count as, in a filter with this error on each texel."""
    low, high = (bound[rows].reshape(-1, 4) for bound in stored)
    ranges = np.empty((len(low), 2, 4), np.float32)
    if format.numeric == "srgb":
        least, most = read_range(format, CODE_VALUES[None], CODE_VALUES[None])
        _look_up(low, (least - np.abs(least) * relative - absolute)[0].astype(np.float32), 0, ranges)
        _look_up(high, (most + most * relative + absolute)[0].astype(np.float32), 1, ranges)
    else:
        _widen(low, high, relative, absolute, ranges)
    return ranges.reshape(-1, stored[0].shape[1], 2, 4)


@cache
def _code_tables(format: Format) -> tuple[np.ndarray, np.ndarray]:
    """By channel, each code's light and then an infinity, and the last code at or below the start of each bin."""
    light = np.vstack([as_read(format, CODE_VALUES[None])[0], np.full(4, np.inf, np.float32)])
    starts = np.arange(LIGHT_BINS + 1) / LIGHT_BINS
    return light, np.column_stack([np.searchsorted(each, starts, "right") - 1 for each in light.T]).astype(np.uint8)


@compiled
def _encode(values: Any, light: Any, bins: Any, is_high: bool, out: Any) -> None:
    """Store the furthest code that is within one step of each value, above it or below."""
    for texel in range(len(values)):
        for channel in range(4):
            value = min(values[texel, channel], np.float32(1)) if values[texel, channel] > 0 else np.float32(0)
            code: Any = np.int64(bins[int(value * LIGHT_BINS), channel])
            if light[code + 1, channel] <= value:
                code += 1
            if is_high:
                code += 1
            elif light[code, channel] == value:
                code -= 1
            out[texel, channel] = np.float32(min(max(code, 0), LAST_CODE)) / np.float32(LAST_CODE)


def as_stored(format: Format, light: Bounds) -> Bounds:
    """The bounds of what is stored for any light within these."""
    if format.numeric != "srgb":
        return stored_range(format, *light)
    low, high = np.empty((2, *light[0].shape), np.float32)
    for values, is_high, out in zip(light, (False, True), (low, high), strict=True):
        _encode(np.ascontiguousarray(values).reshape(-1, 4), *_code_tables(format), is_high, out.reshape(-1, 4))
    return low, high
