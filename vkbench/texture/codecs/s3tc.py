"""BC1 to BC5. The decoders give D3D's reference values to 16 bits. Colour starts from ISPC's compressor."""

import ispc_texcomp
import numpy as np

from vkbench.jit import kernel
from vkbench.texture.codecs import ispc
from vkbench.texture.codecs.bc1_refine import fill_holes, refine
from vkbench.texture.codecs.bc4_encode import encode_ramps
from vkbench.texture.codecs.blocks import column_of_tiles, tiles, words
from vkbench.texture.formats import Format
from vkbench.texture.texels import quantise, to_float

OPAQUE_8, OPAQUE_16 = np.uint32(0xFF << 24), np.uint64(0xFFFF << 48)


def decode(format: Format, blocks: np.ndarray) -> np.ndarray:
    height, width = 4 * blocks.shape[0], 4 * blocks.shape[1]
    block_words = words(blocks)
    if format.channels <= 2:
        signed = format.numeric == "snorm"
        texels = np.empty((height, width, format.channels), np.uint16)
        for channel in range(format.channels):
            _decode_ramps(block_words, channel, signed, texels, channel)
        return texels.view(np.int16) if signed else texels
    texels = np.empty((height, width, 4), np.uint16)
    fourth = np.uint64(0) if format.cut_out else OPAQUE_16
    _decode_colours(block_words, format.block_bytes == 8, fourth, texels.view(np.uint64).reshape(height, width))
    if format.layout == "BC3":
        _decode_ramps(block_words, 0, False, texels, 3)
    elif format.layout == "BC2":
        rows = blocks[..., :8].view("<u2").swapaxes(1, 2)[..., None]
        texels[..., 3] = ((rows >> np.arange(0, 16, 4, dtype=np.uint16) & 15) * 0x1111).reshape(height, width)
    return texels


def endpoint_distances(format: Format, blocks: np.ndarray) -> np.ndarray:
    """How far apart each block's endpoints are in each channel, float32 (rows, columns, 4)."""
    distances = np.zeros((*blocks.shape[:2], 4), np.float32)
    if format.channels >= 3:
        first, second = np.moveaxis(_promote(blocks[..., -8:-4].view("<u2")), -2, 0)
        distances[..., :3] = np.abs(first - second) / 255
    for word, channel in enumerate({"BC3": [3], "BC4": [0], "BC5": [0, 1]}.get(format.layout, [])):
        ends = to_float(blocks[..., 8 * word : 8 * word + 2].view(np.int8 if format.numeric == "snorm" else np.uint8))
        distances[..., channel] = np.abs(ends[..., 0] - ends[..., 1])
    return distances


def encode(format: Format, texels: np.ndarray, effort: str) -> np.ndarray:
    if format.channels <= 2:
        signed = format.numeric == "snorm"
        values = to_float(tiles(texels[..., : format.channels]))
        return np.hstack([encode_ramps(values[..., channel], signed) for channel in range(format.channels)])
    texels = quantise(texels, np.uint8)
    colours = _encode_colours(texels, format.cut_out)
    if format.layout == "BC3":
        return np.hstack([encode_ramps(to_float(tiles(texels[..., 3:]))[..., 0], signed=False), colours])
    if format.layout == "BC2":
        nibbles = np.rint(tiles(texels[..., 3:])[..., 0] / 17).astype(np.uint8)
        return np.hstack([nibbles[:, 0::2] | nibbles[:, 1::2] << 4, colours])
    return colours


def _promote(colours: np.ndarray) -> np.ndarray:
    """RGB565 as three values of 0..255, by repeating the top bits."""
    red, green, blue = colours >> 11, colours >> 5 & 63, colours & 31
    return np.stack([red << 3 | red >> 2, green << 2 | green >> 4, blue << 3 | blue >> 2], axis=-1).astype(np.float32)


def _encode_colours(texels: np.ndarray, may_have_holes: bool) -> np.ndarray:
    tiled = tiles(texels).copy()
    if may_have_holes:
        fill_holes(tiled)
        texels = column_of_tiles(tiled)
    else:
        tiled.view("<u4")[...] |= OPAQUE_8
    blocks = ispc.compress(ispc_texcomp.compress_blocks_bc1, texels, 8)
    refine(tiled, blocks.view("<i8")[:, 0])
    return blocks


@kernel()
def _decode_colours(blocks: np.ndarray, has_three_colour_mode: bool, fourth: np.uint64, texels: np.ndarray) -> None:
    """Decodes each block's last word. A texel is four uint16 in one uint64; `fourth` ends a three-colour palette."""
    palette = np.empty(4, np.uint64)
    for row in range(blocks.shape[0]):
        for column in range(blocks.shape[1]):
            word = blocks[row, column, blocks.shape[2] - 1]
            first, second = word & 0xFFFF, word >> 16 & 0xFFFF
            three_colours = has_three_colour_mode and first <= second
            for entry in range(4):
                palette[entry] = OPAQUE_16
            for channel in range(3):
                shift, bits = ((11, 5), (5, 6), (0, 5))[channel]
                start, end = first >> shift & ((1 << bits) - 1), second >> shift & ((1 << bits) - 1)
                start = 257 * (start << (8 - bits) | start >> (2 * bits - 8))
                end = 257 * (end << (8 - bits) | end >> (2 * bits - 8))
                third = (start + end + 1) // 2 if three_colours else (2 * start + end + 1) // 3
                palette[0] |= np.uint64(start << 16 * channel)
                palette[1] |= np.uint64(end << 16 * channel)
                palette[2] |= np.uint64(third << 16 * channel)
                palette[3] |= np.uint64((start + 2 * end + 1) // 3 << 16 * channel)
            if three_colours:
                palette[3] = fourth
            for texel in range(16):
                texels[4 * row + (texel >> 2), 4 * column + (texel & 3)] = palette[word >> (32 + 2 * texel) & 3]


@kernel()
def _decode_ramps(blocks: np.ndarray, word_index: int, signed: bool, texels: np.ndarray, channel: int) -> None:
    """Decodes one word of each block as BC4 into one channel of uint16 (or the bits of int16) texels."""
    palette = np.empty(8, np.int64)
    scale = 32767 / 127 if signed else 257.0
    for row in range(blocks.shape[0]):
        for column in range(blocks.shape[1]):
            word = blocks[row, column, word_index]
            start, end = word & 255, word >> 8 & 255
            if signed:
                start, end = (start ^ 128) - 128, (end ^ 128) - 128
            steps = 7 if start > end else 5
            start, end = max(start, -127), max(end, -127)  # -128 means -1 too.
            palette[0], palette[1] = round(start * scale), round(end * scale)
            palette[6], palette[7] = (-32767, 32767) if signed else (0, 65535)
            for step in range(1, steps):
                palette[step + 1] = round(((steps - step) * start + step * end) * (scale / steps))
            for texel in range(16):
                value = palette[word >> (16 + 3 * texel) & 7]
                texels[4 * row + (texel >> 2), 4 * column + (texel & 3), channel] = value
