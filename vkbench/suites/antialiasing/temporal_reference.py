"""What antialiasing/temporal.frag may make of a frame, its depth and its history."""

from typing import Any, NamedTuple

import numpy as np

from vkbench.jit import kernel
from vkbench.reference.precision import filter_error, weight_error
from vkbench.reference.raster import POSITION_ROUNDING
from vkbench.reference.resolve import step
from vkbench.reference.sampler_range import coordinate_error
from vkbench.reference.vector import load, maximum, minimum, splat, store
from vkbench.suites.antialiasing.chain import HISTORY_FORMAT, Moment
from vkbench.suites.antialiasing.codes import LIGHT_OF_CODE, Bounds, code_bounds

# These must match the shader.
MOVING_SHARE, FULL_MOTION = 0.35, 0.5
# The sizes of the five taps' weights add up to at most this, and those of the four outer ones to a quarter.
TAP_WEIGHTS, OUTER_WEIGHTS = 1.6, 0.3

compiled = kernel(fastmath=True, error_model="numpy", _nrt=False)


class TemporalBounds(NamedTuple):
    codes: Bounds
    history: Bounds


@compiled
def _catmull_rom(t: float) -> tuple[float, float, float, float]:
    """The weights of four texels, for a place that lies `t` of the way from the second to the third."""
    return (-t + 2 * t**2 - t**3) / 2, (2 - 5 * t**2 + 3 * t**3) / 2, (t + 4 * t**2 - 3 * t**3) / 2, (t**3 - t**2) / 2


@compiled
def _history_at(history: Any, x: float, y: float, texel_error: float, value_error: float, out: Any) -> None:
    """Store the bounds of the filtered history in the (2, 4) `out`. Each tap may be `texel_error` off its place."""
    height, width = history.shape[:2]
    left, upper = np.floor(x - 0.5), np.floor(y - 0.5)
    across, down = _catmull_rom(x - 0.5 - left), _catmull_rom(y - 0.5 - upper)
    total, least, most, weights = splat(0), splat(1e30), splat(0), 0.0
    for row in range(4):
        start = min(max(int(upper) + row - 1, 0), height - 1) * width
        for column in range(4):
            texel = load(history, start + min(max(int(left) + column - 1, 0), width - 1))
            least, most = minimum(least, texel), maximum(most, texel)
            if 0 < row < 3 or 0 < column < 3:
                total += texel * (down[row] * across[column])
                weights += down[row] * across[column]
    # An outer tap that is off its place takes in a texel from beyond these 16, which may be anything up to white.
    beyond = splat(2 * texel_error * OUTER_WEIGHTS)
    error = ((most - least) * (2 * texel_error) + most * value_error) * TAP_WEIGHTS + beyond
    store(out, 0, total * (1 / weights) - error)
    store(out, 1, total * (1 / weights) + error)


@compiled
def _filter(
    frame: Any, depth: Any, history: Any, light_of: Any, matrix: Any, settings: Any, earlier: Any, top: int, out: Any
) -> None:
    """`frame` and `depth` have a rim of one pixel. `earlier` is room for `_history_at`."""
    least_share, place_error, texel_error, value_error = settings
    for row in range(out.shape[1]):
        for column in range(out.shape[2]):
            x, y = column + 1, top + row + 1
            nearness = 0.0
            for near_y in range(y - 1, y + 2):
                for near_x in range(x - 1, x + 2):
                    nearness = max(nearness, 1 - depth[near_y, near_x])
            x_w = matrix[0, 0] * (x - 0.5) + matrix[0, 1] * (y - 0.5) + matrix[0, 2] + matrix[0, 3] * nearness
            y_w = matrix[1, 0] * (x - 0.5) + matrix[1, 1] * (y - 0.5) + matrix[1, 2] + matrix[1, 3] * nearness
            w = matrix[2, 0] * (x - 0.5) + matrix[2, 1] * (y - 0.5) + matrix[2, 2] + matrix[2, 3] * nearness
            _history_at(history, x_w / w, y_w / w, texel_error, value_error, earlier)
            motion = np.sqrt((x_w / w - x + 0.5) ** 2 + (y_w / w - y + 0.5) ** 2)
            share = max(least_share, min(motion / FULL_MOTION, 1) * MOVING_SHARE)
            share_error = 2 * place_error / FULL_MOTION * MOVING_SHARE
            for channel in range(3):
                own = least = most = frame[y, x, channel]
                for near_y in range(y - 1, y + 2):
                    for near_x in range(x - 1, x + 2):
                        least = min(least, frame[near_y, near_x, channel])
                        most = max(most, frame[near_y, near_x, channel])
                for side in range(2):
                    clamped = min(max(earlier[side, channel], light_of[least, side]), light_of[most, side])
                    change = light_of[own, side] - clamped
                    out[side, row, column, channel] = (
                        clamped + share * change + (2 * side - 1) * share_error * abs(change)
                    )


def temporal_bounds(
    frame: np.ndarray, depth: np.ndarray, history: np.ndarray, moment: Moment, texel_bits: int
) -> TemporalBounds:
    """The bounds for a uint8 frame, a float32 depth and a float32 history, on a device with these sub-texel bits."""
    height, width = depth.shape
    place_error = 2 * POSITION_ROUNDING * max(width, height)
    texel_error = place_error + 2.0**-texel_bits + max(width, height) * float(coordinate_error(np.ones(())))
    value_error = float(np.max(filter_error(HISTORY_FORMAT, np.ones(1)))) + 4 * weight_error(HISTORY_FORMAT)
    # A faulty device's depth must not send a lookup to no place at all.
    rimmed = np.pad(frame, ((1, 1), (1, 1), (0, 0)), "edge"), np.pad(np.nan_to_num(depth).clip(0, 1), 1, "edge")
    settings = moment.share, place_error, texel_error, value_error
    stored = np.empty((2, height, width, 3), np.float32)
    rounding = step(HISTORY_FORMAT, np.array([[0.0] * 4, [1.0] * 4], np.float32))[:, 0]

    def fill(top: int, out: np.ndarray) -> None:
        _filter(*rimmed, history, LIGHT_OF_CODE, moment.reprojection, settings, np.empty((2, 4), np.float32), top, out)
        for side, sign in enumerate((-1, 1)):
            stored[side, top : top + out.shape[1]] = out[side] * (1 + sign * rounding[1]) + sign * rounding[0]

    return TemporalBounds(code_bounds((width, height), fill), (stored[0], stored[1]))
