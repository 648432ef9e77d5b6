"""Multisample resolves, as the least and the most that a conforming device may store for each pixel.

Bounds are in a target's *stored* scale: sRGB codes over 255 for an sRGB format, and plain values for the others.
"""

from math import log2
from typing import Literal, NamedTuple

import numpy as np

from vkbench.reference.raster import DEPTH_ERROR
from vkbench.texture.codecs import plain
from vkbench.texture.decode import SRGB_STEPS
from vkbench.texture.formats import Format
from vkbench.texture.strips import by_strips
from vkbench.texture.texels import SMALLEST_NORMAL_HALF, decode_srgb, encode_srgb, rgba, to_float

Mean = Literal["linear", "encoded", "tonemap", "any"]
"""A kind of mean: of linear light, of stored sRGB codes, of x / (1 + x) mapped back, or with any weights at all."""

# Bits of each channel, or of its mantissa, where they are not all `Format.bits`. A missing alpha reads as exactly 1.
CHANNEL_BITS = {"A2B10G10R10": (10, 10, 10, 2), "B10G11R11": (6, 6, 5, 23)}


class Samples(NamedTuple):
    """The colours that a shader may have written to each sample, in linear light."""

    entries: np.ndarray
    """Each sample's row in `low` and `high`, as (pixels, samples)."""
    low: np.ndarray
    high: np.ndarray

    def only(self, samples: slice) -> "Samples":
        return self._replace(entries=self.entries[:, samples])


def stored_values(format: Format, data: np.ndarray) -> np.ndarray:
    """The stored values as float32 (rows, columns, 4), from uint8 (rows, columns, bytes per pixel)."""
    return to_float(rgba(plain.decode(format, data)))


def step(format: Format, stored: np.ndarray) -> np.ndarray:
    """The gap between a format's values near these (..., 4). Vulkan lets a conversion round to either neighbour."""
    bits = np.array(CHANNEL_BITS.get(format.layout, (format.bits,) * 4), np.float32)
    if format.is_float:
        return np.abs(stored) * 2**-bits + np.float32(SMALLEST_NORMAL_HALF)
    return np.broadcast_to(1 / (2**bits - 1), stored.shape)


def to_stored(format: Format, linear: np.ndarray) -> np.ndarray:
    if format.numeric == "srgb":
        return encode_srgb(linear)
    stored = linear.astype(np.float32) if format.is_float else np.clip(linear, 0, 1, dtype=np.float32)
    if format.channels < 4:
        stored[..., 3] = 1
    return stored


def stored_range(format: Format, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bounds of what is stored when a shader writes any colour from `low` to `high`."""
    low, high = to_stored(format, low), to_stored(format, high)
    return low - step(format, low), high + step(format, high)


def as_read(format: Format, stored: np.ndarray) -> np.ndarray:
    """Stored values as a shader reads them."""
    if format.numeric != "srgb":
        return stored
    return by_strips(stored.shape, np.float32, lambda rows: decode_srgb(stored[rows]))


def read_range(format: Format, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bounds of what a shader reads from any stored value from `low` to `high`."""
    if format.numeric != "srgb":
        return low, high
    return as_read(format, low - SRGB_STEPS / 255), as_read(format, high + SRGB_STEPS / 255)


def resolved_bounds(samples: Samples, format: Format, mean: Mean) -> tuple[np.ndarray, np.ndarray]:
    """The bounds of each resolved pixel, float32 (pixels, 4). Means are monotonic, so each bound is averaged."""
    count = samples.entries.shape[1]
    # The result is rounded once, or to the nearest at each stage of a resolve that averages in pairs.
    roundings = max(1.0, log2(count) / 2) if count > 1 else 0.0
    decodes = format.numeric == "srgb" and mean in ("linear", "tonemap")

    def resolved(linear: np.ndarray, sign: int) -> np.ndarray:
        values = to_stored(format, linear)
        values = np.maximum(values + sign * step(format, values), 0)
        if decodes:
            values = decode_srgb(values)
        if mean == "tonemap":
            values[:, :3] /= 1 + values[:, :3]
        combine = np.add if mean != "any" else np.maximum if sign > 0 else np.minimum
        result = values.take(samples.entries[:, 0], axis=0)
        for column in samples.entries.T[1:]:
            combine(result, values.take(column, axis=0), out=result)
        if mean != "any":
            result /= count
        if mean == "tonemap":
            result[:, :3] /= 1 - result[:, :3]
        if decodes:
            result = encode_srgb(result)
        # The bound is widened slightly, so that float32 rounding here cannot exclude a value that lies just on it.
        return result + np.float32(sign * (roundings + 2**-6)) * step(format, result)

    return resolved(samples.low, -1), resolved(samples.high, +1)


def resolved_depth(depth: np.ndarray, mode: str) -> np.ndarray:
    """The bounds (pixels, 2) of a depth resolve of (pixels, samples, 2), for a VkResolveModeFlagBits in lower case."""
    if mode == "sample-zero":
        return depth[:, 0]
    if mode == "average":
        return depth.mean(axis=1) + np.array([-DEPTH_ERROR, DEPTH_ERROR], np.float32)  # The mean is rounded again.
    return depth.min(axis=1) if mode == "min" else depth.max(axis=1)
