"""The formats that a shader may declare for storage images and texel buffers."""

from vkbench.gpu.resources import R32_UINT, RGBA32_UINT, TargetFormat
from vkbench.texture.formats import FORMATS, Format

R32_SINT, RGBA32_SINT = TargetFormat("R32_SINT", 99, 4), TargetFormat("R32G32B32A32_SINT", 108, 16)
_NAMES = """
    R32G32B32A32_SFLOAT R16G16B16A16_SFLOAT R32_SFLOAT R8G8B8A8_UNORM - R32G32_SFLOAT R16G16_SFLOAT
    B10G11R11_UFLOAT_PACK32 R16_SFLOAT R16G16B16A16_UNORM A2B10G10R10_UNORM_PACK32 R16G16_UNORM R8G8_UNORM R16_UNORM
    R8_UNORM R16G16B16A16_SNORM R16G16_SNORM R8G8_SNORM R16_SNORM R8_SNORM"""
# The formats by their numbers in SPIR-V.
IMAGE_FORMATS: dict[int, Format | TargetFormat] = {
    **{number: FORMATS[name] for number, name in enumerate(_NAMES.split(), 1) if name in FORMATS},
    21: RGBA32_SINT,
    24: R32_SINT,
    30: RGBA32_UINT,
    33: R32_UINT,
}
# For each kind of number, the format that holds whatever a shader computes.
WIDEST: dict[str, Format | TargetFormat] = {"f": FORMATS["R32G32B32A32_SFLOAT"], "i": RGBA32_SINT, "u": RGBA32_UINT}
