"""What antialiasing/resample.frag may make of a frame."""

from typing import Any

import numpy as np

from vkbench.jit import kernel
from vkbench.reference.raster import POSITION_ROUNDING
from vkbench.reference.resolve import step, stored_values
from vkbench.suites.antialiasing.chain import HISTORY_FORMAT, Square
from vkbench.suites.antialiasing.codes import LIGHT_OF_CODE, Bounds, code_bounds
from vkbench.texture.codecs import plain
from vkbench.texture.formats import Format
from vkbench.texture.texels import LARGEST_HALF, rgba


@kernel(fastmath=True, _nrt=False, forceinline=True)
def _plus(sums: Any, weight: float, texel: Any, light: Any) -> tuple[float, float, float]:
    return sums[0] + weight * light[texel[0]], sums[1] + weight * light[texel[1]], sums[2] + weight * light[texel[2]]


@kernel(fastmath=True, error_model="numpy", _nrt=False)
def _resample(frame: Any, light_of: Any, square: Any, rounding: float, top: int, out: Any) -> None:
    height, width = frame.shape[:2]
    first_x, first_y, stride, side = square
    for row in range(out.shape[1]):
        upper = first_y + (top + row) * stride
        for column in range(out.shape[2]):
            left = first_x + column * stride
            low = high = (0.0, 0.0, 0.0)
            for y in range(int(np.floor(upper - rounding)), int(np.ceil(upper + side + rounding))):
                down = min(y + 1, upper + side) - max(y, upper)
                for x in range(int(np.floor(left - rounding)), int(np.ceil(left + side + rounding))):
                    across = min(x + 1, left + side) - max(x, left)
                    texel = frame[min(max(y, 0), height - 1), min(max(x, 0), width - 1)]
                    low = _plus(low, max(down - rounding, 0) * max(across - rounding, 0), texel, light_of[:, 0])
                    high = _plus(high, (down + rounding) * (across + rounding), texel, light_of[:, 1])
            for channel in range(3):
                out[0, row, column, channel] = low[channel] / side**2
                out[1, row, column, channel] = high[channel] / side**2


def _as_indices(format: Format, data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An image's texels as indices into a table of the least and the most light, and that table."""
    if format.numeric == "srgb":
        return rgba(plain.decode(format, data)), LIGHT_OF_CODE
    # A user's filter may write any format. Its values are rounded to half floats, whose bits are the index.
    halves = np.nan_to_num(stored_values(format, data)).clip(-LARGEST_HALF, LARGEST_HALF).astype(np.float16)
    values = np.nan_to_num(np.arange(1 << 16, dtype=np.uint16).view(np.float16)).astype(np.float32)[:, None]
    rounding = step(HISTORY_FORMAT, values.repeat(4, axis=1))[:, :1]
    return halves.view(np.uint16), np.hstack([values - rounding, values + rounding])


def resample_bounds(format: Format, data: np.ndarray, square: Square, size: tuple[int, int]) -> Bounds:
    """The codes that an image, given as uint8 (rows, columns, bytes per pixel), may have at this size."""
    frame, light_of = _as_indices(format, data)
    # Whole numbers are exact in the shader, and any other place of the square is rounded.
    rounding = 0.0 if square.is_on_texels else POSITION_ROUNDING * max(frame.shape)
    numbers = tuple(map(float, square))
    return code_bounds(size, lambda top, out: _resample(frame, light_of, numbers, rounding, top, out))
