"""KTX 2 files, plain or supercompressed."""

from dataclasses import replace

import imagecodecs
import numpy as np

from vkbench.texture.containers import basis
from vkbench.texture.containers.file import (
    BadFileError,
    TextureFile,
    as_bytes,
    check_faces,
    check_size,
    level_count_note,
    not_read,
    possible_levels,
    split,
    take,
    unpack,
)
from vkbench.texture.containers.ktx_metadata import storage_of
from vkbench.texture.containers.layouts import TexelLayout, channel_layout, fields_layout, table_layout, texture_file
from vkbench.texture.containers.mapping import release
from vkbench.texture.formats import FORMATS_BY_VK
from vkbench.texture.storage import LETTERS
from vkbench.texture.texture import level_size

SIGNATURES = (b"\xabKTX 20\xbb\r\n\x1a\n",)
LEVEL_INDEX_AT, LEVEL_ENTRY_BYTES = 80, 24
NONE, ZSTD, ZLIB = 0, 2, 3
# For each scheme: its name, its decoder, and the most that one byte can unpack to.
SCHEMES = {ZSTD: ("zstd", imagecodecs.zstd_decode, 1 << 15), ZLIB: ("zlib", imagecodecs.zlib_decode, 1032)}
# This bounds what a small supercompressed file can unpack to, beside its first image.
MOST_SPARE_BYTES = 1 << 30

WIDENED = {
    5: fields_layout("BGR", (5, 6, 5)),
    # R8_SRGB and R8G8_SRGB, which is how grey pictures are saved.
    15: channel_layout("L", "u1", srgb=True),
    22: channel_layout("LA", "u1", srgb=True),
    23: channel_layout("RGB", "u1"),
    24: channel_layout("RGB", "i1"),
    29: channel_layout("RGB", "u1", srgb=True),
    30: channel_layout("BGR", "u1"),
    36: channel_layout("BGR", "u1", srgb=True),
    38: channel_layout("RGBA", "i1"),
    51: channel_layout("RGBA", "u1"),
    57: channel_layout("RGBA", "u1", srgb=True),
    58: fields_layout("ARGB", (2, 10, 10, 10)),
    84: channel_layout("RGB", "<u2"),
    85: channel_layout("RGB", "<i2"),
    90: channel_layout("RGB", "<f2"),
    106: channel_layout("RGB", "<f4"),
    1000340000: fields_layout("ARGB", (4, 4, 4, 4)),
    1000340001: fields_layout("ABGR", (4, 4, 4, 4)),
    1000470001: channel_layout("A", "u1"),
}
# With a swizzle, these formats' channels are what the swizzle picks from, and are not taken for grey.
SWIZZLED = {15: channel_layout("R", "u1", srgb=True), 22: channel_layout("RG", "u1", srgb=True)}
PVRTC_FORMATS = range(1000054000, 1000054008)
INDEX_AT = 48
# Where the data format descriptor has its transfer function and then its flags, and the values that matter here.
TRANSFER_AT, LINEAR_TRANSFER, PREMULTIPLIED_FLAG = 14, 1, 1


def read(data: memoryview) -> TextureFile:
    vk_format, width, *counts, scheme = unpack("<I4x7I", data, 12)
    height, depth, layers, faces, level_count = (max(count, 1) for count in counts)
    check_size(width, height, level_count, depth)
    check_faces(faces)
    descriptor_at, descriptor_bytes, pairs_at, pairs_bytes = unpack("<4I", data, INDEX_AT)
    transfer, flags = unpack("2B", data, descriptor_at + TRANSFER_AT, "the descriptor") if descriptor_bytes else (0, 0)
    pairs = take(data, pairs_at, pairs_bytes, "the metadata")
    storage = storage_of(pairs, premultiplied=bool(flags & PREMULTIPLIED_FLAG))
    levels = []
    for level in range(possible_levels(level_count, width, height, depth)):
        offset, size, unpacked_size = unpack("<3Q", data, LEVEL_INDEX_AT + level * LEVEL_ENTRY_BYTES, "the level index")
        levels.append((take(data, offset, size, f"level {level}"), unpacked_size))
    if vk_format == 0:
        _check_basis_levels(levels, scheme, width, height, layers * faces * depth)
        return replace(basis.read(data, storage), is_linear=transfer == LINEAR_TRANSFER)
    if scheme != NONE and scheme not in SCHEMES:
        raise BadFileError(f"supercompression scheme {scheme} is not zstd or zlib")

    layout = SWIZZLED[vk_format] if vk_format in SWIZZLED and storage.swizzle != LETTERS else _layout(vk_format)
    images = []
    for level, (content, unpacked_size) in enumerate(levels):
        image_bytes = layout.image_bytes(*level_size(width, height, level))
        needed = image_bytes * layers * faces * max(depth >> level, 1)
        claimed = len(content) if scheme == NONE else unpacked_size
        if claimed != needed:
            raise BadFileError(f"level {level} claims {claimed:,} bytes, but needs {needed:,}")
        if scheme != NONE:
            _check_unpacked_size(level, content, scheme, needed, image_bytes)
            content = _unpacked(level, content, scheme, needed)
        images.append(split(content, needed // image_bytes))
    container = f"KTX2 ({SCHEMES[scheme][0]})" if scheme in SCHEMES else "KTX2"
    notes = level_count_note(level_count, len(images))
    file = texture_file(container, layout, width, height, images, layers, faces, depth, notes, storage)
    return replace(file, is_linear=transfer == LINEAR_TRANSFER)


def _layout(vk_format: int) -> TexelLayout:
    if vk_format in FORMATS_BY_VK:
        return table_layout(FORMATS_BY_VK[vk_format])
    if vk_format in WIDENED:
        return WIDENED[vk_format]
    if vk_format in PVRTC_FORMATS:
        raise not_read("PVRTC")
    raise BadFileError(f"VkFormat {vk_format} is not a colour format that vkbench reads")


def _check_basis_levels(
    levels: list[tuple[memoryview, int]], scheme: int, width: int, height: int, images: int
) -> None:
    """Checks UASTC's level sizes as any other format's, since the transcoder allocates what the header asks for."""
    for level, (content, unpacked_size) in enumerate(levels):
        image_bytes = basis.UASTC.level_bytes(*level_size(width, height, level))
        claimed = unpacked_size if scheme in SCHEMES else len(content)
        if scheme in (NONE, ZSTD) and claimed != image_bytes * images:
            raise BadFileError(f"level {level} claims {claimed:,} bytes, but UASTC needs {image_bytes * images:,}")
        if scheme == ZSTD:
            _check_unpacked_size(level, content, scheme, claimed, image_bytes)


def _check_unpacked_size(level: int, content: memoryview, scheme: int, size: int, image_bytes: int) -> None:
    name, _, most_ratio = SCHEMES[scheme]
    if size > most_ratio * len(content):
        raise BadFileError(f"level {level} claims {size:,} bytes, which {len(content):,} bytes of {name} cannot hold")
    if size - image_bytes > MOST_SPARE_BYTES:
        raise BadFileError(f"the further layers of level {level} are past the limit of {MOST_SPARE_BYTES:,} bytes")


def _unpacked(level: int, content: memoryview, scheme: int, size: int) -> memoryview:
    name, decoder, _ = SCHEMES[scheme]
    try:
        unpacked = decoder(as_bytes(content), out=np.empty(size, np.uint8).data)  # It stops when this is full.
    except RuntimeError as error:
        raise BadFileError(f"level {level} is not {size:,} bytes of valid {name} ({error})") from None
    if len(unpacked) != size:
        raise BadFileError(f"level {level} unpacks to {len(unpacked):,} bytes, but needs {size:,}")
    release(content)
    return memoryview(unpacked)
