"""Writes a 2D texture as a KTX 2 or a DDS file."""

import struct
from typing import NamedTuple

import imagecodecs
import numpy as np

from vkbench.outputs import stamp
from vkbench.texture.containers import dds, ktx2
from vkbench.texture.containers.file import as_bytes
from vkbench.texture.formats import Format
from vkbench.texture.roles import Role
from vkbench.texture.storage import LETTERS
from vkbench.texture.texture import Texture
from vkbench.version import __version__

# Numbers of the Khronos Data Format Specification: channels, their qualifiers, and colour models.
RED, GREEN, ETC2_COLOUR, BC1_WITH_ALPHA, ALPHA = 0, 1, 2, 1, 15
LINEAR, EXPONENT, SIGNED, FLOAT = 0x10, 0x20, 0x40, 0x80
RGBSDA_MODEL, ETC2_MODEL, ASTC_MODEL = 1, 161, 162
BT709_PRIMARIES, SRGB_TRANSFER = 1, 2
DESCRIPTOR_VERSION, DESCRIPTOR_HEADER_BYTES, SAMPLE_BYTES = 2, 24, 16
ONE, MINUS_ONE = 0x3F800000, 0xBF800000
# Each compressed layout's colour model, and the channel of each equal part of its block.
BLOCKS = {
    "BC1_RGB": (128, [RED]), "BC1_RGBA": (128, [BC1_WITH_ALPHA]), "BC2": (129, [ALPHA, RED]),
    "BC3": (130, [ALPHA, RED]), "BC4": (131, [RED]), "BC5": (132, [RED, GREEN]), "BC6H": (133, [RED]),
    "BC7": (134, [RED]),
    "ETC2_R8G8B8": (ETC2_MODEL, [ETC2_COLOUR]), "ETC2_R8G8B8A1": (ETC2_MODEL, [ETC2_COLOUR]),
    "ETC2_R8G8B8A8": (ETC2_MODEL, [ALPHA, ETC2_COLOUR]), "EAC_R11": (ETC2_MODEL, [RED]),
    "EAC_R11G11": (ETC2_MODEL, [RED, GREEN]),
}  # fmt: skip

# Higher levels take several times as long, for about 2% less.
ZSTD_LEVEL = 12

DDS_HEADER_FLAGS, DDS_PIXEL_FORMAT_BYTES, DDS_MIPPED_TEXTURE, DX10_2D = 0x21007, 32, 0x401008, 3
DDS_HAS_PITCH, DDS_HAS_LINEAR_SIZE = 0x8, 0x80000
DXGI_NUMBERS = {layout.name: number for number, layout in dds.DXGI_LAYOUTS.items() if not layout.widen}


class _Sample(NamedTuple):
    offset: int
    bits: int
    channel: int
    lower: int
    upper: int


def supercompressed(blocks: np.ndarray) -> bytes:
    return bytes(imagecodecs.zstd_encode(as_bytes(np.ascontiguousarray(blocks).reshape(-1).data), level=ZSTD_LEVEL))


def ktx2_bytes(texture: Texture, role: Role) -> bytes:
    """A file whose levels are each compressed with zstd."""
    format, count = texture.format, len(texture.levels)
    descriptor = _descriptor(format, role)
    values = {"KTXswizzle": texture.storage.swizzle} if texture.storage.swizzle != LETTERS else {}
    values["KTXwriter"] = f"vkbench {__version__} ({stamp('texture')})"
    entries = [f"{key}\0{value}\0".encode() for key, value in values.items()]
    pairs = b"".join(struct.pack("<I", len(entry)) + entry + bytes(-len(entry) % 4) for entry in entries)
    descriptor_at = ktx2.LEVEL_INDEX_AT + count * ktx2.LEVEL_ENTRY_BYTES
    pairs_at = descriptor_at + len(descriptor)

    # The data starts with the smallest level, and the index with the largest.
    offset, body, index = pairs_at + len(pairs), [], list[bytes]()
    for level in reversed(texture.levels):
        body.append(supercompressed(level))
        index.insert(0, struct.pack("<3Q", offset, len(body[-1]), level.nbytes))
        offset += len(body[-1])
    type_bytes = 1 if format.compressed else 4 if "PACK32" in format.name else format.block_bytes // format.channels
    header = struct.pack("<9I", format.vk, type_bytes, texture.width, texture.height, 0, 0, 1, count, ktx2.ZSTD)
    places = struct.pack("<4I16x", descriptor_at, len(descriptor), pairs_at, len(pairs))
    return b"".join([*ktx2.SIGNATURES, header, places, *index, descriptor, pairs, *body])


def _descriptor(format: Format, role: Role) -> bytes:
    model, samples = _model_and_samples(format)
    size = DESCRIPTOR_HEADER_BYTES + SAMPLE_BYTES * len(samples)
    primaries = BT709_PRIMARIES if role in ("colour", "hdr") else 0
    transfer = SRGB_TRANSFER if format.numeric == "srgb" else ktx2.LINEAR_TRANSFER
    block = (format.block_width - 1, format.block_height - 1, format.block_bytes)
    head = struct.pack("<I4x2H3Bx2B2xB7x", 4 + size, DESCRIPTOR_VERSION, size, model, primaries, transfer, *block)
    return head + b"".join(struct.pack("<H2B4x2I", offset, bits - 1, *rest) for offset, bits, *rest in samples)


def _model_and_samples(format: Format) -> tuple[int, list[_Sample]]:
    """The colour model and the samples of an unsigned or a float format."""
    if format.layout == "E5B9G9R9":
        mantissas = [_Sample(9 * channel, 9, channel, 0, 8448) for channel in range(3)]
        return RGBSDA_MODEL, [
            part for each in mantissas for part in (each, _Sample(27, 5, each.channel | EXPONENT, 15, 31))
        ]
    if format.layout == "B10G11R11":
        return RGBSDA_MODEL, [
            _Sample(11 * channel, bits, channel | FLOAT, 0, ONE) for channel, bits in enumerate((11, 11, 10))
        ]
    plain = RGBSDA_MODEL, [0, 1, 2, ALPHA][: format.channels]
    astc = ASTC_MODEL, [RED]
    model, channels = (
        astc if format.family.startswith("ASTC") else BLOCKS[format.layout] if format.compressed else plain
    )
    bits = 8 * format.block_bytes // len(channels)
    parts = [(bits * index, channel) for index, channel in enumerate(channels)]
    if format.layout == "ETC2_R8G8B8A1":
        parts.append((0, ALPHA))
    qualifiers, lower, upper = {
        "sfloat": (FLOAT | SIGNED, MINUS_ONE, ONE),
        "ufloat": (FLOAT, 0, ONE),
    }.get(format.numeric, (0, 0, 2 ** min(bits, 32) - 1))
    linear_alpha = LINEAR if format.numeric == "srgb" else 0
    return model, [
        _Sample(offset, bits, channel | qualifiers | (linear_alpha if channel == ALPHA else 0), lower, upper)
        for offset, channel in parts
    ]


def dds_bytes(texture: Texture) -> bytes:
    """A file for a BC or an uncompressed texture. Only the DX10 header states sRGB, and nothing states a swizzle."""
    format = texture.format
    if format.compressed:
        flags, pitch = DDS_HEADER_FLAGS | DDS_HAS_LINEAR_SIZE, texture.levels[0].nbytes
    else:
        flags, pitch = DDS_HEADER_FLAGS | DDS_HAS_PITCH, texture.width * format.block_bytes
    sizes = (texture.height, texture.width, pitch, 0, len(texture.levels))
    header = struct.pack("<7I44s", dds.HEADER_BYTES - 4, flags, *sizes, stamp("texture").encode())
    header += struct.pack("<2I4s20xI16x", DDS_PIXEL_FORMAT_BYTES, dds.HAS_FOURCC, b"DX10", DDS_MIPPED_TEXTURE)
    header += struct.pack("<5I", DXGI_NUMBERS[format.name.replace("BC1_RGB_", "BC1_RGBA_")], DX10_2D, 0, 1, 0)
    return b"".join([*dds.SIGNATURES, header, *(level.data for level in texture.levels)])
