"""Converts between an sRGB frame's codes and the bounds, in linear light, that the filters' references work with."""

from collections.abc import Callable
from typing import Any

import numpy as np

from vkbench.jit import kernel
from vkbench.texture.decode import SRGB_STEPS
from vkbench.texture.srgb import linear_to_srgb, srgb_to_linear
from vkbench.texture.strips import map_strips

_CODES_READ = (np.arange(256)[:, None] + (-SRGB_STEPS, SRGB_STEPS)).clip(0, 255)
LIGHT_OF_CODE = srgb_to_linear(_CODES_READ / 255).astype(np.float32)
"""The least and the most light that each code may be read as, (256, 2)."""

LIGHT_STEPS = 65535
_CODE_OF_STEP = 255 * linear_to_srgb(np.arange(-1, LIGHT_STEPS + 2).clip(0, LIGHT_STEPS) / LIGHT_STEPS)
# Encoding may round to either neighbour.
_LEAST_CODE = np.floor(_CODE_OF_STEP[:-2]).astype(np.uint8)
_MOST_CODE = np.ceil(_CODE_OF_STEP[2:]).clip(0, 255).astype(np.uint8)

Bounds = tuple[np.ndarray, np.ndarray]


@kernel(error_model="numpy", _nrt=False)
def _encode(light: Any, code_of_step: Any, codes: Any) -> None:
    for index in range(len(light)):
        step = light[index] * np.float32(LIGHT_STEPS) + np.float32(0.5)
        codes[index] = code_of_step[int(min(step, np.float32(LIGHT_STEPS))) if step > 0 else 0]


def code_bounds(size: tuple[int, int], fill: Callable[[int, np.ndarray], object]) -> Bounds:
    """The least and the most codes of a filter's output, each uint8 (rows, columns, 3).

    `fill` takes a first row and a float32 (2, rows, columns, 3), in which it puts the least and the most light.
    """
    width, height = size
    least, most = np.empty((2, height, width, 3), np.uint8)

    def strip(rows: slice) -> None:
        light = np.empty((2, rows.stop - rows.start, width, 3), np.float32)
        fill(rows.start, light)
        _encode(light[0].ravel(), _LEAST_CODE, least[rows].ravel())
        _encode(light[1].ravel(), _MOST_CODE, most[rows].ravel())

    map_strips(strip, height, width)
    return least, most
