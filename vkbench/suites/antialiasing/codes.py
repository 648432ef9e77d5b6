"""Converts between an sRGB frame's codes and the bounds, in linear light, that the filters' references work with."""

from collections.abc import Callable

import numpy as np

from vkbench.texture.srgb import linear_to_srgb, srgb_to_linear
from vkbench.texture.strips import map_strips

# A device's sRGB decoding may be off by half a code, as Direct3D allows. Vulkan gives no figure.
LIGHT_OF_CODE = srgb_to_linear((np.arange(256)[:, None] + (-0.5, 0.5)).clip(0, 255) / 255).astype(np.float32)
"""The least and the most light that each code may be read as, (256, 2)."""

LIGHT_STEPS = 65535
_CODE_OF_STEP = 255 * linear_to_srgb(np.arange(-1, LIGHT_STEPS + 2).clip(0, LIGHT_STEPS) / LIGHT_STEPS)
# Encoding may round to either neighbour.
_LEAST_CODE, _MOST_CODE = (
    np.floor(_CODE_OF_STEP[:-2]).astype(np.uint8),
    np.ceil(_CODE_OF_STEP[2:]).clip(0, 255).astype(np.uint8),
)

Bounds = tuple[np.ndarray, np.ndarray]


def code_bounds(size: tuple[int, int], fill: Callable[[int, np.ndarray], object]) -> Bounds:
    """The least and the most codes of a filter's output, each uint8 (rows, columns, 3).

    `fill` takes a first row and a float32 (2, rows, columns, 3), in which it puts the least and the most light.
    """
    width, height = size
    least, most = np.empty((2, height, width, 3), np.uint8)

    def strip(rows: slice) -> None:
        light = np.empty((2, rows.stop - rows.start, width, 3), np.float32)
        fill(rows.start, light)
        steps = (light * LIGHT_STEPS + 0.5).astype(np.int32)
        least[rows], most[rows] = _LEAST_CODE.take(steps[0], mode="clip"), _MOST_CODE.take(steps[1], mode="clip")

    map_strips(strip, height, width)
    return least, most
