"""astcenc's .astc files: a 16-byte header and one image."""

from dataclasses import replace

import numpy as np

from vkbench.texture.codecs.astc import ERROR_COLOUR, decode_with_errors
from vkbench.texture.containers.file import BadFileError, TextureFile, check_size, split, take, unpack
from vkbench.texture.containers.layouts import table_layout, texture_file
from vkbench.texture.formats import FORMATS
from vkbench.texture.strips import map_strips

SIGNATURES = (b"\x13\xab\xa1\x5c",)
HEADER_BYTES = 16
MAGENTA = np.array(ERROR_COLOUR, np.float16).view(np.uint64)


def read(data: memoryview) -> TextureFile:
    block_width, block_height, block_depth, *sizes = unpack("4x3B3s3s3s", data, 0)
    width, height, depth = (int.from_bytes(size, "little") for size in sizes)
    format = FORMATS.get(f"ASTC_{block_width}x{block_height}_UNORM")
    if format is None or block_depth > 1:
        raise BadFileError(f"its {block_width}x{block_height}x{block_depth} blocks are not one of ASTC's 2D sizes")
    depth = max(depth, 1)
    check_size(width, height, depth=depth)
    slices = split(take(data, HEADER_BYTES, format.level_bytes(width, height) * depth, "the image"), depth)
    return with_true_range(texture_file("ASTC", table_layout(format), width, height, [slices], depth=depth))


def with_true_range(file: TextureFile) -> TextureFile:
    """Corrects LDR to HDR where the blocks call for it: .astc and KTX files have one name for both."""
    stack = file.stack
    if stack is None or stack.format.family != "ASTC" or stack.format.numeric != "unorm":
        return file
    blocks, hdr = stack.blocks(0), FORMATS[f"{stack.format.layout}_SFLOAT"]
    blocks = blocks.reshape(-1, *blocks.shape[2:])

    def has_hdr_blocks(rows: slice) -> bool:
        # An HDR block is an error to an LDR decoder: NaN, or magenta for its HDR partitions.
        as_ldr = decode_with_errors(stack.format, blocks[rows]).view(np.uint64)
        errors = np.isnan(as_ldr.view(np.float16)[..., :1]) | (as_ldr == MAGENTA)
        if not errors.any():
            return False
        as_hdr = decode_with_errors(hdr, blocks[rows])
        return bool((errors & (as_hdr.view(np.uint64) != as_ldr) & ~np.isnan(as_hdr[..., :1])).any())

    if not any(map_strips(has_hdr_blocks, len(blocks), stack.width * hdr.block_height)):
        return file
    as_hdr = replace(stack, format=hdr)
    return replace(file, stored_as=hdr.name, texture=as_hdr.first_texture(), stack=as_hdr)
