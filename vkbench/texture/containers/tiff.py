"""TIFF images. Pillow reads those of 8 bits, and libtiff those that are deeper or of floats."""

import warnings
from dataclasses import replace
from typing import Any

import imagecodecs
import numpy as np
from PIL import ExifTags, TiffImagePlugin

from vkbench.texture.containers.file import BadFileError, TextureFile, as_bytes, check_size
from vkbench.texture.containers.mapping import stream
from vkbench.texture.containers.pictures import picture_file, read_with_pillow, upright, with_straight_alpha
from vkbench.texture.texels import one

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
BIG_TIFF_HEADER_BYTES, HEADER_BYTES = 16, 8
MIN_IS_WHITE, MIN_IS_BLACK, RGB = 0, 1, 2
UNSIGNED, FLOAT = 1, 3
SEPARATE_PLANES = 2
PREMULTIPLIED = 1
Tag = ExifTags.Base


def read(data: memoryview) -> TextureFile:
    tags = _first_directory(data)

    def first(tag: int, default: int) -> int:
        value = tags.get(tag, default)
        return (value[0] if value else default) if isinstance(value, tuple) else value

    kind, photometric = first(Tag.SampleFormat, UNSIGNED), first(Tag.PhotometricInterpretation, RGB)
    is_deep = kind == FLOAT or (kind == UNSIGNED and first(Tag.BitsPerSample, 1) == 16)
    if not is_deep or photometric not in (MIN_IS_WHITE, MIN_IS_BLACK, RGB):
        return read_with_pillow(data)
    try:
        check_size(first(Tag.ImageWidth, 0), first(Tag.ImageLength, 0))
        pixels = imagecodecs.tiff_decode(as_bytes(data))
    except (RuntimeError, ValueError, TypeError, IndexError) as error:
        raise BadFileError(f"the image is damaged or truncated ({error})") from None
    except MemoryError:
        raise BadFileError("the image is damaged, or too large for the host's memory") from None
    if pixels.ndim == 3 and first(Tag.PlanarConfiguration, 1) == SEPARATE_PLANES:
        pixels = np.moveaxis(pixels, 0, 2)
    pixels = upright(np.atleast_3d(pixels), first(Tag.Orientation, 1))[..., :4]
    if photometric == MIN_IS_WHITE:
        pixels[..., 0] = one(pixels.dtype) - pixels[..., 0]
    file = picture_file("TIFF", ("L", "LA", "RGB", "RGBA")[pixels.shape[2] - 1], pixels)
    assert file.pixels is not None
    if first(Tag.ExtraSamples, 0) == PREMULTIPLIED and kind != FLOAT and file.pixels.shape[2] == 4:
        file = replace(file, pixels=with_straight_alpha(file.pixels))
    profile = tags.get(Tag.InterColorProfile)
    return replace(file, icc_profile=profile if isinstance(profile, bytes) else None)


def _first_directory(data: memoryview) -> dict[int, Any]:
    """The first image's tags, or none if they are damaged, which Pillow then reports."""
    try:
        with warnings.catch_warnings(action="ignore"), stream(data) as file:
            header = file.read(BIG_TIFF_HEADER_BYTES if b"+" in data[:4].tobytes() else HEADER_BYTES)
            directory = TiffImagePlugin.ImageFileDirectory_v2(header)
            file.seek(directory.next)
            directory.load(file)
            return dict(directory)
    except Exception:  # Pillow raises nearly every built-in type on damaged data.
        return {}
