"""The sections of the Vulkan specification that the checks of sampling rest on."""

from types import MappingProxyType

LOOKUP_CHECKS = ("timed output", "single lookups", "short walk", "probe texture", "probe walk", "probe layers")
ANISOTROPY_SECTION = "Image Operations: Scale Factor Operation, and Texel Anisotropic Filtering"
MIP_SECTION = "Image Operations: Image Level(s) Selection, and Texel Mipmap Filtering"
COPY_SECTION = "Copy Commands: Copying Data Between Buffers"

SAMPLING_SECTIONS = MappingProxyType(
    dict.fromkeys(LOOKUP_CHECKS, "Image Operations: Texel Input Operations, LOD Operation, and Texel Filtering")
    | dict.fromkeys(("anisotropy", "anisotropy of this footprint"), ANISOTROPY_SECTION)
    | dict.fromkeys(("trilinear curve", "mip blending"), MIP_SECTION)
    | dict.fromkeys(("buffer copy", "copied bytes"), COPY_SECTION)
    | {"every thread": "Shaders: Shader Execution"}
)
