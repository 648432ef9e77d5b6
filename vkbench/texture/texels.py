"""Conversions of texel arrays, (height, width, channels).

Texels stay in their narrowest type for as long as possible. An integer type stands for the normalised value, as in
Vulkan: uint8 255 and int16 32767 both mean 1.
"""

from functools import cache

import numpy as np

from vkbench.texture.srgb import linear_to_srgb, srgb_to_linear

SMALLEST_NORMAL_HALF, LARGEST_HALF = 2.0**-14, 65504.0


def one(dtype: np.dtype) -> int:
    """The value that stands for 1 in a type."""
    return 1 if dtype.kind == "f" else int(np.iinfo(dtype).max)


def rgba(texels: np.ndarray) -> np.ndarray:
    """The texels with four channels, the missing ones filled as a sampler fills them."""
    channels = texels.shape[-1]
    if channels == 4:
        return texels
    filled = np.zeros((*texels.shape[:-1], 4), texels.dtype)
    for channel in range(channels):  # This is several times faster than one copy with a short inner loop.
        filled[..., channel] = texels[..., channel]
    filled[..., 3] = one(texels.dtype)
    return filled


def to_float(texels: np.ndarray) -> np.ndarray:
    """A new float32 array of the values."""
    values = texels.astype(np.float32)
    if texels.dtype.kind != "f":
        values /= one(texels.dtype)
    if texels.dtype.kind == "i":
        np.maximum(values, -1, out=values)
    return values


def quantise(texels: np.ndarray, wanted: np.dtype | type) -> np.ndarray:
    """The nearest values in another type, clamped to its range."""
    dtype: np.dtype = np.dtype(wanted)
    if texels.dtype == dtype:
        return texels
    values = to_float(texels)
    if dtype.kind == "f":
        largest = float(np.finfo(dtype).max)
        return np.clip(values, -largest, largest, out=values).astype(dtype, copy=False)
    np.clip(values, -1 if dtype.kind == "i" else 0, 1, out=values)
    values *= one(dtype)
    return np.rint(values, out=values).astype(dtype)


@cache
def _linear_table(dtype: np.dtype) -> np.ndarray:
    return srgb_to_linear(np.linspace(0, 1, one(dtype) + 1)).astype(np.float32)


def decode_srgb(texels: np.ndarray) -> np.ndarray:
    """float32 linear light from sRGB texels. Alpha is linear already."""
    if texels.dtype.kind == "u":
        linear = _linear_table(texels.dtype).take(texels, mode="clip")
    else:
        linear = srgb_to_linear(to_float(texels))
    linear[..., 3:] = to_float(texels[..., 3:])
    return linear


def encode_srgb(texels: np.ndarray) -> np.ndarray:
    """float32 sRGB from linear light, clamped to 0..1."""
    linear = np.clip(to_float(texels), 0, 1)
    encoded = linear_to_srgb(linear)
    encoded[..., 3:] = linear[..., 3:]
    return encoded


def tone_map(linear: np.ndarray) -> np.ndarray:
    """RGBA linear light as it might be shown: Reinhard's x / (1 + x), then sRGB. Signs and alpha are kept."""
    size = np.abs(linear)
    shown = np.copysign(linear_to_srgb(size / (1 + size)), linear)
    shown[..., 3] = linear[..., 3]
    return shown
