"""Reads a file's content as a picture in a role."""

from collections.abc import Callable

import numpy as np

from vkbench.texture.containers.file import TextureFile
from vkbench.texture.decode import map_stored
from vkbench.texture.formats import Format
from vkbench.texture.roles import Role, signal_from_stored, unit_normals
from vkbench.texture.sources.icc import differs_from_srgb, in_srgb
from vkbench.texture.storage import Storage, straightened
from vkbench.texture.strips import bands, by_strips
from vkbench.texture.texels import LARGEST_HALF, decode_srgb, encode_srgb, one, quantise, to_float
from vkbench.texture.texture import Texture

# BC7 and ASTC decode an opaque picture's alpha as 254 or 253 here and there, which no one can see.
OPAQUE_ALPHA = 252.5 / 255
# A normal map needs its z stored if more than this share of its normals point clearly into the surface.
MOST_INWARD_SHARE, INWARD_BELOW = 0.01, 0.45


def signal_of(file: TextureFile, role: Role, may_overwrite: bool = False) -> np.ndarray:
    """The file's first level, upright and on the scale that `roles` describes.

    With `may_overwrite`, it takes the place of the file's own texels where it fits there.
    """
    if file.texture:
        return level_signal(file.texture, role, may_overwrite=may_overwrite)
    pixels = file.pixels
    assert pixels is not None
    if role == "normal":
        has_z = pixels[..., 2].any()
        pixels = _converted(pixels, _from_vectors, np.uint16) if pixels.min() < 0 else pixels
        return pixels if has_z else _converted(pixels, _with_rebuilt_z, np.uint16)
    if pixels.dtype.kind != "f":
        if role in ("colour", "hdr") and file.icc_profile and differs_from_srgb(file.icc_profile):
            pixels = in_srgb(pixels, file.icc_profile, may_overwrite)
        return _converted(pixels, decode_srgb, np.float32) if role == "hdr" else pixels
    return _converted(pixels, encode_srgb, np.uint16) if role == "colour" else pixels


def strip_signal(stored: np.ndarray, role: Role, format: Format, storage: Storage) -> np.ndarray:
    """The RGBA signal that stored values stand for. A normal's z is rebuilt if it is not stored."""
    if format.is_float:
        stored = np.nan_to_num(stored, posinf=LARGEST_HALF, neginf=-LARGEST_HALF)
    signal = storage.swizzled(signal_from_stored(stored, role, format))
    if storage.premultiplied and role == "colour":
        signal = straightened(signal, format.numeric == "srgb" or format.is_float)
    if role == "normal" and not storage.stores_z(format):
        signal = _with_rebuilt_z(signal)
    return signal


def uses_alpha(signal: np.ndarray) -> bool:
    if signal.shape[2] < 4:
        return False
    alpha, full = signal[..., 3], one(signal.dtype)
    return bool(alpha.min() < OPAQUE_ALPHA * full or alpha.max() > full)


def inward_share(normals: np.ndarray) -> float:
    z, least = normals[..., 2], INWARD_BELOW * one(normals.dtype)
    return sum(np.count_nonzero(z[rows] < least) for rows in bands(*z.shape)) / z.size


def used_channels(signal: np.ndarray, role: Role) -> int:
    """How many channels, counted from R, hold something that a shader could not do without or rebuild."""
    if uses_alpha(signal):
        return 4
    count = min(signal.shape[2], 3)
    if role == "normal":
        return 3 if inward_share(signal) > MOST_INWARD_SHARE else 2
    if role == "data":
        parts = [signal[rows] for rows in bands(*signal.shape[:2])]
        if all(np.array_equal(part[..., 0], part[..., channel]) for part in parts for channel in range(1, count)):
            return 1
        while not signal[..., count - 1].any() and count > 1:  # A sampler gives 0 for a channel that is not there.
            count -= 1
    return count


def _from_vectors(vectors: np.ndarray) -> np.ndarray:
    signal = to_float(vectors)
    signal[..., :3] = 0.5 * signal[..., :3] + 0.5
    return signal


def _with_rebuilt_z(pixels: np.ndarray) -> np.ndarray:
    """A normal map that was saved with x and y alone, and a blue of 0, with its z put back."""
    signal = to_float(pixels)
    signal[..., :3] = 0.5 * unit_normals(signal, 2) + 0.5
    return signal


def _converted(pixels: np.ndarray, convert: Callable[[np.ndarray], np.ndarray], dtype: type) -> np.ndarray:
    return by_strips(pixels.shape, dtype, lambda rows: quantise(convert(pixels[rows]), dtype))


def level_signal(texture: Texture, role: Role, level: int = 0, may_overwrite: bool = False) -> np.ndarray:
    format, storage = texture.format, texture.storage
    channels = max(storage.channels(format), 3) if role == "normal" else storage.channels(format)
    shape, dtype = (*texture.level_size(level)[::-1], channels), np.dtype(_signal_type(texture, role))
    if may_overwrite and not format.compressed and format.block_bytes >= channels * dtype.itemsize:
        as_stored = texture.blocks(level).view(dtype)[..., :channels]
        signal = storage.upright(as_stored)
    else:
        signal = np.empty(shape, dtype)
        as_stored = storage.upright(signal)

    def fill(rows: slice, stored: np.ndarray) -> None:
        as_stored[rows] = quantise(strip_signal(stored, role, format, storage), signal.dtype)[..., :channels]

    map_stored(texture, level, fill)
    return signal


def _signal_type(texture: Texture, role: Role) -> type:
    """The narrowest type that loses nothing that the format defines."""
    format, storage = texture.format, texture.storage
    if role == "colour" and (format.is_float or storage.premultiplied):
        return np.uint16
    if format.is_float:
        return np.float16 if format.bits <= 10 and role in ("hdr", "data") else np.float32
    if format.numeric == "snorm" or format.bits != 8 or (role == "normal" and not storage.stores_z(format)):
        return np.uint16
    return np.uint16 if format.numeric == "srgb" and role != "colour" else np.uint8
