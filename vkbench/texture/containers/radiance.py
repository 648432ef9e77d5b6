"""Radiance HDR (RGBE) images."""

import re

import imagecodecs
import numpy as np

from vkbench.texture.containers.file import BadFileError, TextureFile, as_bytes, check_size
from vkbench.texture.containers.pictures import picture_file

SIGNATURES = (b"#?RADIANCE", b"#?RGBE")
LONGEST_HEADER = 1 << 16
# A run of 127 texels takes two bytes in each of four channels.
MOST_TEXELS_PER_BYTE = 16


def read(data: memoryview) -> TextureFile:
    head = bytes(data[:LONGEST_HEADER])
    size = re.search(rb"\n\r?\n([-+])([XY]) +(\d{1,12}) +([-+])[XY] +(\d{1,12})\r?\n", head)
    if not size:
        raise BadFileError("its Radiance header is truncated or gives no size")
    if b"32-bit_rle_xyze" in head[: size.start()]:
        raise BadFileError("it holds XYZ colour; save it as RGB")
    lines, line_length = int(size[3]), int(size[5])
    check_size(line_length, lines)
    body = data[size.end() :]
    run_lengths = 8 <= line_length < 32768 and body[:2] == b"\2\2"
    if lines * line_length > len(body) * (MOST_TEXELS_PER_BYTE if run_lengths else 1 / 4):
        raise BadFileError(f"it is truncated: {len(body):,} bytes cannot hold {line_length}x{lines} texels")
    if not run_lengths:
        body = body[: 4 * lines * line_length]
    pixels = np.empty((lines, line_length, 3), np.float32)
    try:
        imagecodecs.rgbe_decode(as_bytes(body), header=False, rle=run_lengths, out=pixels)
    except (imagecodecs.RgbeError, ValueError) as error:
        raise BadFileError(f"the image is damaged or truncated ({error})") from None
    # The usual order is -Y +X: rows downwards, each from the left.
    y_sign, x_sign = (size[1], size[4]) if size[2] == b"Y" else (size[4], size[1])
    pixels = pixels if size[2] == b"Y" else pixels.swapaxes(0, 1)
    return picture_file("Radiance HDR", "RGBE", pixels[:: 1 if y_sign == b"-" else -1, :: 1 if x_sign == b"+" else -1])
