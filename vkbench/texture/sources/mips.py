"""Makes each mip level from the one above, by area-weighted averages in linear light."""

from math import ceil

import numpy as np
from PIL import Image

from vkbench.texture.roles import Role, linear_from_signal, unit_normals
from vkbench.texture.sources.levels import ComputedLevel, Level, tiles_of
from vkbench.texture.strips import map_strips
from vkbench.texture.texels import encode_srgb, quantise
from vkbench.texture.texture import level_size

# The bicubic filter reads this far to each side, in texels of the coarser of its two pictures.
BICUBIC_REACH = 2
# A wider picture is resampled in strips as tall as one of this width, so that few rows are read twice.
WIDEST_RESAMPLED_STRIP = 1024


def next_level(signal: Level, role: Role, weigh_by_alpha: bool = False) -> np.ndarray:
    """The level below a picture's signal. Integer pictures give uint16, so that rounding does not add up."""
    height, width, channels = signal.shape
    new_width, new_height = level_size(width, height, 1)
    level = np.empty((new_height, new_width, channels), _level_type(signal))

    def fill(rows: slice) -> None:
        linear = linear_from_signal(signal[2 * rows.start : 2 * rows.stop + height % 2], role)
        if weigh_by_alpha:
            linear[..., :3] *= linear[..., 3:]
        means = _halve(_halve(linear, height, rows.start).swapaxes(0, 1), width, 0).swapaxes(0, 1)
        if weigh_by_alpha:
            means[..., :3] /= np.maximum(means[..., 3:], np.finfo(np.float32).tiny)
        level[rows] = _signal_from_linear(means, role, level.dtype)

    map_strips(fill, new_height, 2 * width)
    return level


def halved(signal: Level, role: Role, weigh_by_alpha: bool) -> ComputedLevel:
    """The `next_level` of a signal whose sides are even."""
    height, width, channels = signal.shape

    def tiles(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        y, x = ((2 * each[..., None] + (0, 1)).reshape(len(each), -1) for each in (rows, columns))
        stacked = tiles_of(signal, y, x).reshape(-1, x.shape[1], channels)
        return next_level(stacked, role, weigh_by_alpha).reshape(*rows.shape, -1, channels)

    return ComputedLevel((height // 2, width // 2, channels), _level_type(signal), tiles)


def resized(signal: Level, role: Role, size: tuple[int, int]) -> np.ndarray:
    """A picture's signal at any width and height, by a bicubic filter that adds no value outside the picture's."""
    (height, width, channels), (new_width, new_height) = signal.shape, size
    scale, level = height / new_height, np.empty((new_height, new_width, channels), _level_type(signal))
    reach = ceil(BICUBIC_REACH * max(scale, 1)) + 1

    def extremes(rows: slice) -> list[list[np.generic]]:
        planes = np.moveaxis(signal[rows], 2, 0)
        return [[plane.min() for plane in planes], [plane.max() for plane in planes]]

    limits = linear_from_signal(np.array(map_strips(extremes, height, width)), role)
    least, most = limits.min(axis=(0, 1)), limits.max(axis=(0, 1))

    def fill(rows: slice) -> None:
        top, bottom = rows.start * height / new_height, rows.stop * height / new_height
        first = max(int(top) - reach, 0)
        linear = linear_from_signal(signal[first : ceil(bottom) + reach], role)
        strip_size, box = (new_width, rows.stop - rows.start), (0, top - first, width, bottom - first)
        planes = [
            np.asarray(Image.fromarray(plane).resize(strip_size, Image.Resampling.BICUBIC, box))
            for plane in np.moveaxis(linear, 2, 0)
        ]
        level[rows] = _signal_from_linear(np.clip(np.dstack(planes), least, most), role, level.dtype)

    map_strips(fill, new_height, ceil(min(width, WIDEST_RESAMPLED_STRIP) * max(scale, 1)))
    return level


def _level_type(signal: Level) -> np.dtype:
    return np.dtype(np.float32 if signal.dtype.kind == "f" else np.uint16)


def _signal_from_linear(linear: np.ndarray, role: Role, dtype: np.dtype) -> np.ndarray:
    if role == "colour":
        linear = encode_srgb(linear)
    elif role == "normal":
        linear[..., :3] = 0.5 * unit_normals(linear, 3) + 0.5
    return quantise(linear, dtype)


def _halve(values: np.ndarray, size: int, first: int) -> np.ndarray:
    """Halves the first axis of `values`, a run from texel 2 x `first` of an axis that has `size` texels."""
    if size == 1:
        return values
    if size % 2 == 0:
        return 0.5 * values[0::2] + 0.5 * values[1::2]
    # New texel i of n covers (n - i) / n of old texel 2i, all of the next, and (i + 1) / n of the third.
    count = size // 2
    index = np.arange(first, first + len(values) // 2, dtype=np.float32)[:, None, None]
    return (count - index) / size * values[0:-1:2] + count / size * values[1::2] + (index + 1) / size * values[2::2]
