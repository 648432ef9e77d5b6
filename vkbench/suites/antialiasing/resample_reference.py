"""What antialiasing/resample.frag may make of a frame."""

from typing import Any

import numpy as np

from vkbench.jit import kernel
from vkbench.reference.raster import POSITION_ROUNDING
from vkbench.suites.antialiasing.chain import Square
from vkbench.suites.antialiasing.codes import LIGHT_OF_CODE, Bounds, code_bounds


@kernel(fastmath=True, error_model="numpy", _nrt=False)
def _resample(frame: Any, light_of: Any, square: Any, rounding: float, top: int, out: Any) -> None:
    height, width = frame.shape[:2]
    first_x, first_y, stride, side = square
    for row in range(out.shape[1]):
        upper = first_y + (top + row) * stride
        for column in range(out.shape[2]):
            left = first_x + column * stride
            for channel in range(3):
                low = high = 0.0
                for y in range(int(np.floor(upper - rounding)), int(np.ceil(upper + side + rounding))):
                    down = min(y + 1, upper + side) - max(y, upper)
                    for x in range(int(np.floor(left - rounding)), int(np.ceil(left + side + rounding))):
                        across = min(x + 1, left + side) - max(x, left)
                        code = frame[min(max(y, 0), height - 1), min(max(x, 0), width - 1), channel]
                        low += max(down - rounding, 0) * max(across - rounding, 0) * light_of[code, 0]
                        high += (down + rounding) * (across + rounding) * light_of[code, 1]
                out[0, row, column, channel], out[1, row, column, channel] = low / side**2, high / side**2


def resample_bounds(frame: np.ndarray, square: Square, size: tuple[int, int]) -> Bounds:
    """The codes that the uint8 (rows, columns, 4) frame may have at this size."""
    # Whole numbers are exact in the shader, and any other place of the square is rounded.
    rounding = 0.0 if square.is_on_texels else POSITION_ROUNDING * max(frame.shape)
    numbers = tuple(map(float, square))
    return code_bounds(size, lambda top, out: _resample(frame, LIGHT_OF_CODE, numbers, rounding, top, out))
