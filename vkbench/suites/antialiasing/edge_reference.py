"""What antialiasing/edge_filter.frag may make of a frame.

The filter compares lumas, which a device knows only to within its sRGB decoding. Where that could turn a comparison,
both outcomes are allowed.
"""

from typing import Any

import numpy as np

from vkbench.jit import kernel
from vkbench.suites.antialiasing.codes import LIGHT_OF_CODE, Bounds, code_bounds
from vkbench.texture.strips import by_strips

# These must match the shader.
LUMA = (0.30, 0.59, 0.11)
LUMA_FLOOR, LEAST_CONTRAST, LEAST_RELATIVE_CONTRAST, END_OF_STEP = 0.01, 0.05, 0.125, 0.25
SPECK_BLEND = 0.5
REACHES, PAST_THE_LAST = (1, 2, 3, 4, 6, 8, 12), 16

# The floor keeps luma's slope under 1.14 times that of the codes, so half a code moves it by no more than this.
LUMA_ERROR = 0.6 / 255
RIM = REACHES[-1]
UNDECIDED = 0

compiled = kernel(error_model="numpy", _nrt=False)


@compiled
def _end_of_step(luma: Any, x: int, y: int, across_x: int, across_y: int, direction: int) -> tuple[int, float]:
    """How far the step runs, or UNDECIDED; and the change in luma where it ends."""
    own, other = luma[y, x], luma[y + across_y, x + across_x]
    for reach in REACHES:
        column, row = x + direction * reach * across_y, y + direction * reach * across_x
        change = (luma[row, column] + luma[row + across_y, column + across_x] - own - other) / 2
        excess = abs(change) - END_OF_STEP * abs(other - own)
        if abs(excess) <= 2 * (1 + END_OF_STEP) * LUMA_ERROR or abs(other - own) <= 2 * LUMA_ERROR:
            return UNDECIDED, 0.0
        if excess > 0:
            return reach, change
    return PAST_THE_LAST, 0.0


@compiled
def _step_blend(luma: Any, x: int, y: int, across_x: int, across_y: int) -> tuple[float, float]:
    """The least and the most of the neighbour across the edge that the step blends in."""
    first, first_change = _end_of_step(luma, x, y, across_x, across_y, np.int64(1))
    second, second_change = _end_of_step(luma, x, y, across_x, across_y, np.int64(-1))
    if UNDECIDED in (first, second):
        return 0.0, 0.5
    change = first_change if first < second else second_change
    if change * (luma[y + across_y, x + across_x] - luma[y, x]) <= 0:
        return 0.0, 0.0
    blend = 0.5 - (min(first, second) - 0.5) / (first + second - 1)
    return blend, blend


@compiled
def _filter(frame: Any, luma: Any, light_of: Any, top: int, out: Any) -> None:
    """`frame` and `luma` have a rim, in which the outermost pixels repeat."""
    for row in range(out.shape[1]):
        for column in range(out.shape[2]):
            x, y = column + RIM, top + row + RIM
            own, up, down, left, right = luma[y, x], luma[y - 1, x], luma[y + 1, x], luma[y, x - 1], luma[y, x + 1]
            brightest = max(own, up, down, left, right)
            span = brightest - min(own, up, down, left, right)
            excess = span - max(LEAST_CONTRAST, LEAST_RELATIVE_CONTRAST * brightest)
            doubt = (2 + LEAST_RELATIVE_CONTRAST) * LUMA_ERROR
            for channel in range(3):
                code = frame[y, x, channel]
                out[0, row, column, channel] = light_of[code, 0] if excess <= doubt else np.inf
                out[1, row, column, channel] = light_of[code, 1] if excess <= doubt else -np.inf
            if excess < -doubt:
                continue

            up_left, up_right = luma[y - 1, x - 1], luma[y - 1, x + 1]
            down_left, down_right = luma[y + 1, x - 1], luma[y + 1, x + 1]
            by_row = (
                abs(up_left + down_left - 2 * left)
                + 2 * abs(up + down - 2 * own)
                + abs(up_right + down_right - 2 * right)
            )
            by_column = (
                abs(up_left + up_right - 2 * up)
                + 2 * abs(left + right - 2 * own)
                + abs(down_left + down_right - 2 * down)
            )
            apart = abs((2 * (up + down + left + right) + up_left + up_right + down_left + down_right) / 12 - own)
            least_speck = min(max(apart - 2 * LUMA_ERROR, 0) / (span + 2 * LUMA_ERROR), 1)
            most_speck = min((apart + 2 * LUMA_ERROR) / (span - 2 * LUMA_ERROR), 1)

            for across_x, across_y in ((0, -1), (0, 1), (-1, 0), (1, 0)):
                # Each of the two sums has weights of 16 in all.
                if (by_row - by_column if across_y else by_column - by_row) < -32 * LUMA_ERROR:
                    continue
                if (
                    abs(luma[y + across_y, x + across_x] - own)
                    < abs(luma[y - across_y, x - across_x] - own) - 4 * LUMA_ERROR
                ):
                    continue
                least, most = _step_blend(luma, x, y, across_x, across_y)
                for blend in (max(least, SPECK_BLEND * least_speck**2), max(most, SPECK_BLEND * most_speck**2)):
                    for channel in range(3):
                        code, other = frame[y, x, channel], frame[y + across_y, x + across_x, channel]
                        low = (1 - blend) * light_of[code, 0] + blend * light_of[other, 0]
                        high = (1 - blend) * light_of[code, 1] + blend * light_of[other, 1]
                        out[0, row, column, channel] = min(out[0, row, column, channel], low)
                        out[1, row, column, channel] = max(out[1, row, column, channel], high)


def edge_filter_bounds(frame: np.ndarray) -> Bounds:
    """The codes that the filter may make of the uint8 (rows, columns, 4) frame."""
    rimmed, light = np.pad(frame, ((RIM, RIM), (RIM, RIM), (0, 0)), "edge"), LIGHT_OF_CODE.mean(axis=1)
    luma = by_strips(
        rimmed.shape[:2],
        np.float32,
        lambda rows: np.sqrt(light[rimmed[rows, :, :3]] @ np.array(LUMA, np.float32) + LUMA_FLOOR),
    )
    return code_bounds(
        (frame.shape[1], frame.shape[0]), lambda top, out: _filter(rimmed, luma, LIGHT_OF_CODE, top, out)
    )
