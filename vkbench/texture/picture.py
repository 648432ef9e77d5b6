"""Reads a file's content as a picture in a role."""

from collections.abc import Callable

import numpy as np

from vkbench.texture.containers.file import TextureFile
from vkbench.texture.decode import map_stored
from vkbench.texture.image import Texture
from vkbench.texture.roles import Role, signal_from_stored, unit_normals
from vkbench.texture.strips import map_strips
from vkbench.texture.texels import decode_srgb, encode_srgb, one, quantise, rgba, to_float

# BC7 and ASTC decode an opaque picture's alpha as 254 or 253 here and there, which no one can see.
OPAQUE_ALPHA = 252.5 / 255
# A normal map needs its z stored if more than this share of its normals point clearly into the surface.
MOST_INWARD_SHARE, INWARD_BELOW = 0.01, 0.45


def default_role(file: TextureFile) -> Role:
    if file.texture is None:
        return "hdr" if file.pixels is not None and file.pixels.dtype.kind == "f" else "colour"
    format = file.texture.format
    if format.is_float:
        return "hdr"
    return "colour" if format.channels >= 3 and format.numeric != "snorm" else "data"


def signal_of(file: TextureFile, role: Role) -> np.ndarray:
    """The file's first level, on the scale that `roles` describes."""
    if file.texture:
        return _decoded_signal(file.texture, role)
    pixels = file.pixels
    assert pixels is not None
    if role == "normal" and pixels.dtype.kind != "f" and not pixels[..., 2].any():
        return _converted(pixels, _with_rebuilt_z, np.uint16)
    if pixels.dtype.kind != "f":
        return _converted(pixels, decode_srgb, np.float32) if role == "hdr" else pixels
    if role == "colour":
        return _converted(pixels, encode_srgb, np.uint16)
    if role == "normal" and pixels.min() < 0:
        return _converted(pixels, lambda vectors: 0.5 * to_float(vectors) + 0.5, np.uint16)
    return pixels


def uses_alpha(signal: np.ndarray) -> bool:
    if signal.shape[2] < 4:
        return False
    alpha, full = signal[..., 3], one(signal.dtype)
    return bool(alpha.min() < OPAQUE_ALPHA * full or alpha.max() > full)


def used_channels(signal: np.ndarray, role: Role) -> int:
    """How many channels, counted from R, hold something that a shader could not do without or rebuild."""
    if uses_alpha(signal):
        return 4
    count = min(signal.shape[2], 3)
    if role == "normal":
        inward = np.count_nonzero(signal[..., 2] < INWARD_BELOW * one(signal.dtype))
        return 3 if inward > MOST_INWARD_SHARE * signal[..., 2].size else 2
    if role == "data":
        if all(np.array_equal(signal[..., 0], signal[..., channel]) for channel in range(1, count)):
            return 1
        while not signal[..., count - 1].any() and count > 1:  # A sampler gives 0 for a channel that is not there.
            count -= 1
    return count


def _with_rebuilt_z(pixels: np.ndarray) -> np.ndarray:
    """A normal map that was saved with x and y alone, and a blue of 0, with its z put back."""
    signal = to_float(pixels)
    signal[..., :3] = 0.5 * unit_normals(signal, 2) + 0.5
    return signal


def _converted(pixels: np.ndarray, convert: Callable[[np.ndarray], np.ndarray], dtype: type) -> np.ndarray:
    signal: np.ndarray = np.empty(pixels.shape, dtype)
    map_strips(lambda rows: np.copyto(signal[rows], quantise(convert(pixels[rows]), dtype)), *pixels.shape[:2])
    return signal


def _decoded_signal(texture: Texture, role: Role) -> np.ndarray:
    format = texture.format
    channels = max(format.channels, 3) if role == "normal" else format.channels
    signal: np.ndarray = np.empty((texture.height, texture.width, channels), _signal_type(texture, role))

    def fill(rows: slice, stored: np.ndarray) -> None:
        if format.is_float:
            stored = np.nan_to_num(stored)
        strip = signal_from_stored(stored, role, format)
        if role == "normal" and format.channels < 3:
            strip = rgba(0.5 * unit_normals(strip, format.channels) + 0.5)
        signal[rows] = quantise(strip, signal.dtype)[..., :channels]

    map_stored(texture, 0, fill)
    return signal


def _signal_type(texture: Texture, role: Role) -> type:
    """The narrowest type that loses nothing that the format defines."""
    format = texture.format
    if format.is_float and role == "colour":
        return np.uint16
    if format.is_float:
        return np.float16 if format.bits <= 10 and role in ("hdr", "data") else np.float32
    if format.numeric == "snorm" or format.bits != 8 or (role == "normal" and format.channels < 3):
        return np.uint16
    return np.uint16 if format.numeric == "srgb" and role != "colour" else np.uint8
