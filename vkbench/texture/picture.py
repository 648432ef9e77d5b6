"""Reads a file's content as a picture in a role."""

from collections.abc import Callable

import numpy as np

from vkbench.texture.containers.file import TextureFile
from vkbench.texture.decode import map_stored
from vkbench.texture.image import Texture
from vkbench.texture.roles import Role, signal_from_stored, unit_normals
from vkbench.texture.strips import map_strips
from vkbench.texture.texels import decode_srgb, encode_srgb, quantise, rgba, to_float


def default_role(file: TextureFile) -> Role:
    if file.texture is None:
        return "hdr" if file.pixels is not None and file.pixels.dtype.kind == "f" else "colour"
    format = file.texture.format
    if format.is_float:
        return "hdr"
    return "colour" if format.channels >= 3 and format.numeric != "snorm" else "data"


def signal_of(file: TextureFile, role: Role) -> np.ndarray:
    """The first level, on the scale that `roles` describes."""
    if file.texture:
        return _decoded_signal(file.texture, role)
    pixels = file.pixels
    assert pixels is not None
    if pixels.dtype.kind != "f":
        return _converted(pixels, decode_srgb, np.float32) if role == "hdr" else pixels
    if role == "colour":
        return _converted(pixels, encode_srgb, np.uint16)
    if role == "normal" and pixels.min() < 0:
        return _converted(pixels, lambda vectors: 0.5 * to_float(vectors) + 0.5, np.uint16)
    return pixels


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
    if format.is_float:
        return np.float16 if format.bits <= 10 and role in ("hdr", "data") else np.float32
    if format.numeric == "snorm" or format.bits != 8 or (role == "normal" and format.channels < 3):
        return np.uint16
    return np.uint16 if format.numeric == "srgb" and role != "colour" else np.uint8
