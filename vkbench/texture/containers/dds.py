"""DirectDraw Surface files: legacy FourCCs, channel masks, and the DX10 header."""

from vkbench.texture.containers.file import BadFileError, TextureFile, check_size, take, unpack
from vkbench.texture.containers.layouts import (
    Layout,
    channel_layout,
    fields_layout,
    packed_layout,
    table_layout,
    texture_file,
)
from vkbench.texture.formats import ASTC_BLOCK_SIZES
from vkbench.texture.image import level_size

SIGNATURES = (b"DDS ",)
HEADER_BYTES, DX10_HEADER_BYTES = 128, 20

# The flags of the pixel format.
HAS_ALPHA, ALPHA_ONLY, HAS_FOURCC, PALETTE, HAS_RGB, LUMINANCE, SIGNED = 0x1, 0x2, 0x4, 0x20, 0x40, 0x20000, 0x80000
# The flags of the second capabilities word.
CUBE, CUBE_FACES, VOLUME = 0x200, 0xFC00, 0x200000
DX10_VOLUME, DX10_CUBE = 4, 0x4

FOURCCS = {
    b"DXT1": "BC1_RGBA_UNORM", b"DXT2": "BC2_UNORM", b"DXT3": "BC2_UNORM", b"DXT4": "BC3_UNORM", b"DXT5": "BC3_UNORM",
    b"ATI1": "BC4_UNORM", b"BC4U": "BC4_UNORM", b"BC4S": "BC4_SNORM",
    b"ATI2": "BC5_UNORM", b"BC5U": "BC5_UNORM", b"BC5S": "BC5_SNORM",
    b"ETC1": "ETC2_R8G8B8_UNORM", b"ETC ": "ETC2_R8G8B8_UNORM", b"ETC2": "ETC2_R8G8B8_UNORM",
}  # fmt: skip
# Direct3D 9 format numbers, which stand in the FourCC's place.
D3D_FORMATS = {
    36: "R16G16B16A16_UNORM", 110: "R16G16B16A16_SNORM", 111: "R16_SFLOAT", 112: "R16G16_SFLOAT",
    113: "R16G16B16A16_SFLOAT", 114: "R32_SFLOAT", 115: "R32G32_SFLOAT", 116: "R32G32B32A32_SFLOAT",
}  # fmt: skip
_DXGI_NAMES = {
    2: "R32G32B32A32_SFLOAT", 10: "R16G16B16A16_SFLOAT", 11: "R16G16B16A16_UNORM", 13: "R16G16B16A16_SNORM",
    16: "R32G32_SFLOAT", 24: "A2B10G10R10_UNORM_PACK32", 26: "B10G11R11_UFLOAT_PACK32", 28: "R8G8B8A8_UNORM",
    29: "R8G8B8A8_SRGB", 34: "R16G16_SFLOAT", 35: "R16G16_UNORM", 37: "R16G16_SNORM", 41: "R32_SFLOAT",
    49: "R8G8_UNORM", 51: "R8G8_SNORM", 54: "R16_SFLOAT", 56: "R16_UNORM", 58: "R16_SNORM", 61: "R8_UNORM",
    63: "R8_SNORM", 67: "E5B9G9R9_UFLOAT_PACK32", 71: "BC1_RGBA_UNORM", 72: "BC1_RGBA_SRGB", 74: "BC2_UNORM",
    75: "BC2_SRGB", 77: "BC3_UNORM", 78: "BC3_SRGB", 80: "BC4_UNORM", 81: "BC4_SNORM", 83: "BC5_UNORM",
    84: "BC5_SNORM", 85: "R5G6B5_UNORM_PACK16", 87: "B8G8R8A8_UNORM", 91: "B8G8R8A8_SRGB", 95: "BC6H_UFLOAT",
    96: "BC6H_SFLOAT", 98: "BC7_UNORM", 99: "BC7_SRGB",
}  # fmt: skip
for _index, (_width, _height) in enumerate(ASTC_BLOCK_SIZES):
    _DXGI_NAMES[134 + 4 * _index] = f"ASTC_{_width}x{_height}_UNORM"
    _DXGI_NAMES[135 + 4 * _index] = f"ASTC_{_width}x{_height}_SRGB"
DXGI_LAYOUTS = {number: table_layout(name) for number, name in _DXGI_NAMES.items()} | {
    6: channel_layout("RGB", "<f4"),
    31: channel_layout("RGBA", "i1"),
    65: channel_layout("A", "u1"),
    86: fields_layout("ARGB", (1, 5, 5, 5)),
    88: channel_layout("BGRX", "u1"),
    93: channel_layout("BGRX", "u1", srgb=True),
    115: fields_layout("ARGB", (4, 4, 4, 4)),
}
# A typeless format is read as its usual type.
TYPELESS = {number: number + 1 for number in (1, 9, 23, 27, 48, 60, 70, 73, 76, 79, 82, 94, 97)} | {90: 87, 92: 88}


def read(data: memoryview) -> TextureFile:
    height, width, depth, level_count, flags, fourcc, bits, *masks, shape = unpack("<12x2I4x2I48xI4s5I4xI12x", data, 0)
    offset, layers = HEADER_BYTES, 1
    faces = ((shape & CUBE_FACES).bit_count() or 6) if shape & CUBE else 1
    is_volume = bool(shape & VOLUME)
    if flags & HAS_FOURCC and fourcc == b"DX10":
        number, dimension, options, layers = unpack("<4I4x", data, offset, "the DX10 header")
        offset += DX10_HEADER_BYTES
        faces, is_volume = 6 if options & DX10_CUBE else 1, dimension == DX10_VOLUME
        layout = _dxgi_layout(number)
    elif flags & HAS_FOURCC:
        layout = _fourcc_layout(fourcc)
    else:
        layout = _mask_layout(flags, bits, masks)
    layers, level_count, depth = max(layers, 1), max(level_count, 1), max(depth, 1) if is_volume else 1
    check_size(width, height, level_count, depth)

    # Each layer and face holds its whole mip chain, and each level all its slices.
    images, start = [], offset
    for level in range(level_count):
        image_bytes = layout.image_bytes(*level_size(width, height, level))
        slices = take(data, offset, image_bytes * max(depth >> level, 1), f"level {level}")
        images.append(slices[:image_bytes])
        offset += len(slices)
    take(data, start, (offset - start) * layers * faces, "the last layer")
    return texture_file("DDS", layout, width, height, images, layers, faces, depth)


def _dxgi_layout(number: int) -> Layout:
    layout = DXGI_LAYOUTS.get(TYPELESS.get(number, number))
    if layout is None:
        raise BadFileError(f"DXGI format {number} is not a colour format that vkbench reads")
    return layout


def _fourcc_layout(fourcc: bytes) -> Layout:
    name = FOURCCS.get(fourcc) or D3D_FORMATS.get(int.from_bytes(fourcc, "little"))
    if name is None:
        raise BadFileError(f"its FourCC {str(fourcc)[1:]} is not a format that vkbench reads")
    return table_layout(name)


def _mask_layout(flags: int, bits: int, masks: list[int]) -> Layout:
    red, green, blue, alpha = masks
    if flags & SIGNED and (signed := _signed_layout(bits, masks)):
        return signed
    fields = {}
    if flags & HAS_RGB:
        fields = {"R": red, "G": green, "B": blue}
    elif flags & LUMINANCE and bits in (8, 16):
        # Some writers give grey the masks of a 32-bit colour texel, which cannot be meant.
        if red >> bits or alpha >> bits or not red:
            has_alpha = bits == 16 and flags & HAS_ALPHA
            return channel_layout("LA", "u1") if has_alpha else channel_layout("L", f"<u{bits // 8}")
        fields = {"L": red}
    if flags & (HAS_ALPHA | ALPHA_ONLY):
        fields["A"] = alpha
    fields = {letter: mask for letter, mask in fields.items() if mask}
    if bits not in (8, 16, 24, 32) or not fields or max(fields.values()) >> bits or flags & (SIGNED | PALETTE):
        raise BadFileError(f"its pixel format (flags {flags:#x}, {bits} bits) is not one that vkbench reads")
    return packed_layout(bits // 8, fields)


def _signed_layout(bits: int, masks: list[int]) -> Layout | None:
    known = {(16, 0xFF, 0): ("RG", "i1"), (32, 0xFF, 0xFF0000): ("RGBA", "i1"), (32, 0xFFFF, 0): ("RG", "<i2")}
    found = known.get((bits, masks[0], masks[2]))
    return channel_layout(*found) if found else None
