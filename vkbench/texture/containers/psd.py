"""The merged picture of a Photoshop document, at its full depth."""

import re
from dataclasses import replace
from itertools import product

import imagecodecs
import numpy as np
from PIL import Image

from vkbench.texture.containers.file import BadFileError, TextureFile, as_bytes, check_size, take, unpack
from vkbench.texture.containers.mapping import release
from vkbench.texture.containers.pictures import picture_file, read_with_pillow
from vkbench.texture.strips import bands
from vkbench.texture.texels import quantise, to_float

SIGNATURES = (b"8BPS",)
HEADER_BYTES = 26
COLOUR_CHANNELS = {1: "L", 3: "RGB", 9: "Lab"}
TYPES = {8: "u1", 16: ">u2", 32: ">f4"}
RAW, RUN_LENGTHS = 0, 1
LONGEST_RUN_PER_BYTE = 64
ICC_RESOURCE = re.compile(rb"8BIM\x04\x0f\0\0")
# The version resource, with a flag of 0 to say that the merged picture is only a placeholder.
NO_MERGED_PICTURE = re.compile(rb"8BIM\x04\x21\0\0.{4}\0\0\0\x01\0", re.DOTALL)
# A deep document keeps its layers in a block that starts so, and marks the merged picture's transparency with another.
DEEP_TRANSPARENCY = re.compile(rb"8B(?:IM|64)Mt(?:rn|16|32)")


def read(data: memoryview) -> TextureFile:
    version, count, height, width, bits, mode = unpack(">4xH6xH2I2H", data, 0)
    _, offset = _section(data, HEADER_BYTES, ">I")
    resources, offset = _section(data, offset, ">I")
    if NO_MERGED_PICTURE.search(resources):
        raise BadFileError('it holds no merged picture; save it with "Maximize compatibility"')
    if mode not in COLOUR_CHANNELS or bits not in TYPES:
        return replace(read_with_pillow(data), layers=1)
    check_size(width, height)
    length = ">Q" if version == 2 else ">I"  # Version 2 is the large document format.
    layers, offset = _section(data, offset, length)
    colours = len(COLOUR_CHANNELS[mode])
    if count < colours:
        raise BadFileError(f"its header claims {count} channels")
    shape = (min(count, colours + 1), height, width)
    pixels = _pixels(data, offset, shape, count, np.dtype(TYPES[bits]), ">u4" if version == 2 else ">u2")
    is_lab = COLOUR_CHANNELS[mode] == "Lab"
    if is_lab:
        pixels = _from_lab(pixels)
    if count > colours and _has_transparency(layers, length):
        for rows in bands(height, width):
            pixels[rows] = _without_white_matte(pixels[rows])
    alpha = "A" if count > colours else ""
    file = picture_file("PSD", COLOUR_CHANNELS[mode] + alpha, pixels)
    found = None if is_lab else ICC_RESOURCE.search(resources)
    return replace(file, icc_profile=bytes(_section(resources, found.end(), ">I")[0]) if found else None)


def _section(data: memoryview, offset: int, length: str) -> tuple[memoryview, int]:
    """A section that starts with its length, and the offset after it."""
    (size,) = unpack(length, data, offset, "a section")
    start = offset + np.dtype(length).itemsize
    return take(data, start, size, "a section"), start + size


def _pixels(
    data: memoryview, offset: int, shape: tuple[int, int, int], count: int, dtype: np.dtype, row_size_type: str
) -> np.ndarray:
    """The first of the `count` planes, whose `shape` is (planes, height, width), as (height, width, channels)."""
    (compression,) = unpack(">H", data, offset, "the picture")
    (channels, height, width), offset = shape, offset + 2
    row_bytes = width * dtype.itemsize
    if compression == RAW:
        row_sizes = np.full(channels * height, row_bytes)
    elif compression == RUN_LENGTHS:
        table = take(data, offset, count * height * np.dtype(row_size_type).itemsize, "the rows' sizes")
        row_sizes, offset = np.frombuffer(table, row_size_type)[: channels * height], offset + len(table)
    else:
        raise BadFileError("its merged picture is zipped, which Photoshop does not write; save it again")
    starts = [0, *np.cumsum(row_sizes, dtype=np.int64).tolist()]
    stored = take(data, offset, starts[-1], "the picture")
    try:
        if channels * height * row_bytes > LONGEST_RUN_PER_BYTE * len(stored):
            raise ValueError("its rows are too short")
        pixels = np.empty((height, width, channels), dtype.newbyteorder("="))
        for channel, rows in product(range(channels), bands(height, width)):
            part = as_bytes(stored[starts[channel * height + rows.start] : starts[channel * height + rows.stop]])
            band = pixels[rows, :, channel]
            values = part if compression == RAW else imagecodecs.packbits_decode(part, out=band.nbytes)
            band[:] = np.frombuffer(values, dtype).reshape(band.shape)
            release(data)
    except (RuntimeError, ValueError) as error:
        raise BadFileError(f"the image is damaged or truncated ({error})") from None
    return pixels


def _has_transparency(layers: memoryview, length: str) -> bool:
    """Whether the first extra channel is the layers' transparency, and not an alpha channel that the artist painted."""
    records = _section(layers, 0, length)[0] if layers else layers
    return (len(records) >= 2 and unpack(">h", records, 0)[0] < 0) or bool(DEEP_TRANSPARENCY.search(layers))


def _from_lab(pixels: np.ndarray) -> np.ndarray:
    """8-bit sRGB from Lab, with any alpha kept."""
    pixels = quantise(pixels, np.uint8)
    pixels[..., :3] = Image.merge("LAB", [Image.fromarray(pixels[..., each]) for each in range(3)]).convert("RGB")
    return pixels


def _without_white_matte(pixels: np.ndarray) -> np.ndarray:
    values = to_float(pixels)
    colour, alpha = values[..., :-1], values[..., -1:]
    np.divide(colour - (1 - alpha), alpha, out=colour, where=alpha > 0)
    return quantise(values, pixels.dtype)
