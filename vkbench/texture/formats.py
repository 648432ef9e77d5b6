"""The table of texture formats, and the names by which users pick them. Imports no numpy."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from math import log2
from typing import Literal

from vkbench.errors import unknown

Numeric = Literal["unorm", "snorm", "srgb", "ufloat", "sfloat"]
Family = Literal["plain", "BC", "ETC2", "ASTC", "ASTC_HDR"]

# How hard an encoder searches.
EFFORTS = ("fast", "medium", "thorough")
# The packed layouts whose alpha has fewer than 8 bits.
NARROW_ALPHA_BITS = {"R4G4B4A4": 4, "B4G4R4A4": 4, "R5G5B5A1": 1, "B5G5R5A1": 1, "A1R5G5B5": 1, "A2B10G10R10": 2}


@dataclass(frozen=True)
class Format:
    name: str
    """Vulkan's name, without VK_FORMAT_ and _BLOCK."""
    vk: int
    block_width: int
    block_height: int
    block_bytes: int
    channels: int
    numeric: Numeric
    family: Family
    bits: int
    """Precision of the narrowest decoded colour channel; mantissa bits for floats."""
    layout: str
    """The name without its numeric type: formats with one layout share a codec."""

    @property
    def compressed(self) -> bool:
        return self.family != "plain"

    @property
    def bits_per_texel(self) -> float:
        return 8 * self.block_bytes / (self.block_width * self.block_height)

    @property
    def is_float(self) -> bool:
        return self.numeric in ("ufloat", "sfloat")

    @property
    def signed(self) -> bool:
        """Whether the format holds negative values. ASTC's floats are signed in name only."""
        return self.numeric in ("snorm", "sfloat") and self.family != "ASTC_HDR"

    @property
    def cut_out(self) -> bool:
        """Whether alpha is one bit, and a transparent texel is black."""
        return self.layout in ("BC1_RGBA", "ETC2_R8G8B8A1")

    @property
    def without_srgb(self) -> "Format":
        """The UNORM format with the same bytes as an sRGB one. Any other format is itself."""
        return FORMATS[self.name.replace("_SRGB", "_UNORM")]

    def blocks(self, width: int, height: int) -> tuple[int, int]:
        """Columns and rows of the blocks that cover an image."""
        return -(-width // self.block_width), -(-height // self.block_height)

    def level_bytes(self, width: int, height: int) -> int:
        columns, rows = self.blocks(width, height)
        return columns * rows * self.block_bytes


ASTC_BLOCK_SIZES = (
    (4, 4), (5, 4), (5, 5), (6, 5), (6, 6), (8, 5), (8, 6),
    (8, 8), (10, 5), (10, 6), (10, 8), (10, 10), (12, 10), (12, 12),
)  # fmt: skip


def _rows(
    family: Family,
    layout: str,
    block_bytes: int,
    channels: int,
    bits: int,
    variants: dict[Numeric, int],
    block: tuple[int, int] | None = None,
    suffix: str = "",
) -> list[Format]:
    """One format for each numeric type in `variants`, which gives its VkFormat."""
    width, height = block or ((1, 1) if family == "plain" else (4, 4))
    return [
        Format(
            f"{layout}_{numeric.upper()}{suffix}",
            vk,
            width,
            height,
            block_bytes,
            channels,
            numeric,
            family,
            bits,
            layout,
        )
        for numeric, vk in variants.items()
    ]


def _table() -> list[Format]:
    table = [
        # family, layout, bytes per block, channels, bits, VkFormat of each numeric type
        *_rows("plain", "R8", 1, 1, 8, {"unorm": 9, "snorm": 10}),
        *_rows("plain", "R8G8", 2, 2, 8, {"unorm": 16, "snorm": 17}),
        *_rows("plain", "R8G8B8A8", 4, 4, 8, {"unorm": 37, "srgb": 43}),
        *_rows("plain", "B8G8R8A8", 4, 4, 8, {"unorm": 44, "srgb": 50}),
        *_rows("plain", "R5G6B5", 2, 3, 5, {"unorm": 4}, suffix="_PACK16"),
        *_rows("plain", "R4G4B4A4", 2, 4, 4, {"unorm": 2}, suffix="_PACK16"),
        *_rows("plain", "B4G4R4A4", 2, 4, 4, {"unorm": 3}, suffix="_PACK16"),
        *_rows("plain", "R5G5B5A1", 2, 4, 5, {"unorm": 6}, suffix="_PACK16"),
        *_rows("plain", "B5G5R5A1", 2, 4, 5, {"unorm": 7}, suffix="_PACK16"),
        *_rows("plain", "A1R5G5B5", 2, 4, 5, {"unorm": 8}, suffix="_PACK16"),
        *_rows("plain", "A2B10G10R10", 4, 4, 10, {"unorm": 64}, suffix="_PACK32"),
        *_rows("plain", "B10G11R11", 4, 3, 5, {"ufloat": 122}, suffix="_PACK32"),
        *_rows("plain", "E5B9G9R9", 4, 3, 9, {"ufloat": 123}, suffix="_PACK32"),
        *_rows("plain", "R16", 2, 1, 16, {"unorm": 70, "snorm": 71}),
        *_rows("plain", "R16", 2, 1, 10, {"sfloat": 76}),
        *_rows("plain", "R16G16", 4, 2, 16, {"unorm": 77, "snorm": 78}),
        *_rows("plain", "R16G16", 4, 2, 10, {"sfloat": 83}),
        *_rows("plain", "R16G16B16A16", 8, 4, 16, {"unorm": 91, "snorm": 92}),
        *_rows("plain", "R16G16B16A16", 8, 4, 10, {"sfloat": 97}),
        *_rows("plain", "R32", 4, 1, 23, {"sfloat": 100}),
        *_rows("plain", "R32G32", 8, 2, 23, {"sfloat": 103}),
        *_rows("plain", "R32G32B32A32", 16, 4, 23, {"sfloat": 109}),
        *_rows("BC", "BC1_RGB", 8, 3, 8, {"unorm": 131, "srgb": 132}),
        *_rows("BC", "BC1_RGBA", 8, 4, 8, {"unorm": 133, "srgb": 134}),
        *_rows("BC", "BC2", 16, 4, 8, {"unorm": 135, "srgb": 136}),
        *_rows("BC", "BC3", 16, 4, 8, {"unorm": 137, "srgb": 138}),
        *_rows("BC", "BC4", 8, 1, 8, {"unorm": 139, "snorm": 140}),
        *_rows("BC", "BC5", 16, 2, 8, {"unorm": 141, "snorm": 142}),
        *_rows("BC", "BC6H", 16, 3, 10, {"ufloat": 143, "sfloat": 144}),
        *_rows("BC", "BC7", 16, 4, 8, {"unorm": 145, "srgb": 146}),
        *_rows("ETC2", "ETC2_R8G8B8", 8, 3, 8, {"unorm": 147, "srgb": 148}),
        *_rows("ETC2", "ETC2_R8G8B8A1", 8, 4, 8, {"unorm": 149, "srgb": 150}),
        *_rows("ETC2", "ETC2_R8G8B8A8", 16, 4, 8, {"unorm": 151, "srgb": 152}),
        *_rows("ETC2", "EAC_R11", 8, 1, 11, {"unorm": 153, "snorm": 154}),
        *_rows("ETC2", "EAC_R11G11", 16, 2, 11, {"unorm": 155, "snorm": 156}),
    ]
    for index, block in enumerate(ASTC_BLOCK_SIZES):
        table += _rows(
            "ASTC", _astc_layout(block), 16, 4, 8, {"unorm": 157 + 2 * index, "srgb": 158 + 2 * index}, block
        )
    for index, block in enumerate(ASTC_BLOCK_SIZES):
        table += _rows("ASTC_HDR", _astc_layout(block), 16, 4, 10, {"sfloat": 1000066000 + index}, block)
    return table


def _astc_layout(block: tuple[int, int]) -> str:
    return f"ASTC_{block[0]}x{block[1]}"


FORMATS: dict[str, Format] = {format.name: format for format in _table()}
FORMATS_BY_VK: dict[int, Format] = {format.vk: format for format in FORMATS.values()}
COMPRESSED_LAYOUTS = {format.layout for format in FORMATS.values() if format.compressed}

# What engineers call each layout. A numeric type may follow: rgba8_srgb.
_NICKNAMES = {
    "R8G8": ("rg8",),
    "R8G8B8A8": ("rgba8",),
    "B8G8R8A8": ("bgra8",),
    "R5G6B5": ("rgb565",),
    "R4G4B4A4": ("rgba4", "rgba4444"),
    "B4G4R4A4": ("bgra4", "bgra4444"),
    "R5G5B5A1": ("rgb5a1", "rgb5_a1", "rgba5551"),
    "B5G5R5A1": ("bgra5551",),
    "A1R5G5B5": ("argb1555",),
    "A2B10G10R10": ("rgb10a2", "rgb10_a2", "r10g10b10a2"),
    "B10G11R11": ("r11g11b10", "r11g11b10f", "rg11b10", "rg11b10f"),
    "E5B9G9R9": ("rgb9e5", "rgb9_e5"),
    "R16G16": ("rg16",),
    "R16G16B16A16": ("rgba16",),
    "R32G32": ("rg32",),
    "R32G32B32A32": ("rgba32",),
    "BC1_RGB": ("bc1", "dxt1"),
    "BC1_RGBA": ("bc1", "bc1a", "dxt1a"),
    "BC2": ("dxt3",),
    "BC3": ("dxt5",),
    "BC6H": ("bc6",),
    "ETC2_R8G8B8": ("etc2", "etc2_rgb", "etc2_rgb8"),
    "ETC2_R8G8B8A1": ("etc2", "etc2_rgba1", "etc2_rgb8a1", "etc2_rgb_a1"),
    "ETC2_R8G8B8A8": ("etc2", "etc2_rgba", "etc2_rgba8"),
    "EAC_R11": ("eac", "r11"),
    "EAC_R11G11": ("eac", "eac_rg11", "rg11"),
}


def _short_names(format: Format) -> list[str]:
    stems = [format.layout.lower(), *_NICKNAMES.get(format.layout, ())]
    if format.family in ("ASTC", "ASTC_HDR"):
        stems += ["astc", format.layout.lower().replace("_", "")]
    if format.family == "ASTC_HDR":
        stems += ["astc_hdr", f"{format.layout.lower()}_hdr"]
    if format.numeric == "sfloat" and not format.compressed:
        stems += [f"{stem}f" for stem in stems]
    return stems + [f"{stem}_{format.numeric}" for stem in stems]


def match_formats(pattern: str) -> list[Format]:
    """The formats that a name, short name or glob picks, in the table's order."""
    wanted = pattern.strip().lower().removeprefix("vk_format_").removesuffix("_ext").removesuffix("_block")
    found = [format for format in FORMATS.values() if fnmatchcase(format.name.lower(), wanted)]
    if not found:
        found = [
            format for format in FORMATS.values() if any(fnmatchcase(name, wanted) for name in _short_names(format))
        ]
    if not found:
        nicknames = [name for names in _NICKNAMES.values() for name in names]
        raise unknown("format", pattern, [*FORMATS, *nicknames, "rgba16f", "rgba32f"])
    return found


def equivalents(format: Format) -> list[Format]:
    """The formats that can stand in for `format`, nearest first.

    A stand-in has every channel and the range of values, and is sRGB exactly when `format` is.
    """
    alpha_bits = 1 if format.cut_out else NARROW_ALPHA_BITS.get(format.layout, 8)

    def can_stand_in(other: Format) -> bool:
        # HDR pictures seldom have alpha, and BC6H is all that a desktop has for them.
        channels = 3 if format.family == "ASTC_HDR" else format.channels
        if other == format or other.channels < channels or (other.cut_out and not format.cut_out):
            return False
        if channels == 4 and NARROW_ALPHA_BITS.get(other.layout, 8) < alpha_bits:
            return False
        if format.is_float:
            return other.is_float
        return other.numeric == format.numeric

    def distance(other: Format) -> tuple[bool, float, int]:
        size_ratio = log2(other.bits_per_texel / format.bits_per_texel)
        # Fewer bits lose quality, which is worse than spending as many more.
        size_gap = size_ratio if size_ratio >= 0 else -2 * size_ratio
        drawbacks = [
            other.cut_out != format.cut_out,
            other.signed != format.signed,
            # BC2's alpha has only 4 bits.
            other.layout == "BC2",
            # BC7 and ASTC share their bits freely among channels, which the older formats cannot.
            _is_flexible(other) != _is_flexible(format),
        ]
        unlike = 0.5 * abs(other.channels - format.channels) + 0.25 * drawbacks.count(True)
        return other.compressed != format.compressed, size_gap + unlike, abs(other.bits - format.bits)

    return sorted(filter(can_stand_in, FORMATS.values()), key=distance)


def _is_flexible(format: Format) -> bool:
    return format.layout in ("BC6H", "BC7") or format.family in ("ASTC", "ASTC_HDR")
