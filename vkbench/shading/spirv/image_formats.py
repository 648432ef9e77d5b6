"""The formats that a shader may declare for storage images and texel buffers."""

import re

import numpy as np

from vkbench.gpu.resources import RGBA32_UINT, TargetFormat
from vkbench.texture.formats import FORMATS, Format

# For each layout of integers: SPIR-V's signed and unsigned format, the unsigned VkFormat, and a texel's bytes.
_INTEGERS = {
    "R32G32B32A32": (21, 30, 107, 16), "R16G16B16A16": (22, 31, 95, 8), "R8G8B8A8": (23, 32, 41, 4),
    "R32": (24, 33, 98, 4), "R32G32": (25, 35, 101, 8), "R16G16": (26, 36, 81, 4), "R8G8": (27, 37, 20, 2),
    "R16": (28, 38, 74, 2), "R8": (29, 39, 13, 1),
}  # fmt: skip
_NAMES = """
    R32G32B32A32_SFLOAT R16G16B16A16_SFLOAT R32_SFLOAT R8G8B8A8_UNORM - R32G32_SFLOAT R16G16_SFLOAT
    B10G11R11_UFLOAT_PACK32 R16_SFLOAT R16G16B16A16_UNORM A2B10G10R10_UNORM_PACK32 R16G16_UNORM R8G8_UNORM R16_UNORM
    R8_UNORM R16G16B16A16_SNORM R16G16_SNORM R8G8_SNORM R16_SNORM R8_SNORM"""
# The formats by their numbers in SPIR-V.
IMAGE_FORMATS: dict[int, Format | TargetFormat] = {
    **{number: FORMATS[name] for number, name in enumerate(_NAMES.split(), 1) if name in FORMATS},
    **{signed: TargetFormat(f"{name}_SINT", vk + 1, size) for name, (signed, _, vk, size) in _INTEGERS.items()},
    **{unsigned: TargetFormat(f"{name}_UINT", vk, size) for name, (_, unsigned, vk, size) in _INTEGERS.items()},
}
R32_SINT, RGBA32_SINT = IMAGE_FORMATS[24], IMAGE_FORMATS[21]
# For each kind of number, the format that holds whatever a shader computes.
WIDEST: dict[str, Format | TargetFormat] = {"f": FORMATS["R32G32B32A32_SFLOAT"], "i": RGBA32_SINT, "u": RGBA32_UINT}


def integer_type(format: TargetFormat) -> np.dtype:
    bits = int(re.findall(r"\d+", format.name)[0])
    return np.dtype(f"<{'i' if format.name.endswith('SINT') else 'u'}{bits // 8}")
