"""Faults that would explain wrong lookups. They only choose the message of a check that has failed."""

from collections.abc import Iterator
from dataclasses import replace

from vkbench.kit.checks import Check
from vkbench.texture.formats import FORMATS
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.texture import Texture

LOD_ERRORS = (0.25, -0.25, 0.5, -0.5, 1.0, -1.0, 2.0, -2.0)
OTHER_FILTERS = {
    "trilinear": {"nearest-mip": "mip levels are not blended", "bilinear": "only the top mip level is read"},
    "nearest-mip": {"trilinear": "mip levels are blended", "bilinear": "only the top mip level is read"},
    "bilinear": {"nearest": "texels are not filtered"},
    "nearest": {"bilinear": "texels are filtered"},
}
RED_AND_BLUE_SWAPPED = (2, 1, 0, 3)


def faulty_states(state: SamplerState) -> Iterator[tuple[str, SamplerState]]:
    """The settings that a faulty device may have used instead, each with the fault's description."""
    for filter, text in OTHER_FILTERS[state.filter].items():
        yield text, replace(state, filter=filter)
    if state.mipmapped and state.bias:
        yield "the LOD bias is ignored", replace(state, bias=0.0)
    for error in LOD_ERRORS if state.mipmapped else ():
        yield f"the LOD is off by about {error:+g}", replace(state, bias=state.bias + error)


def faulty_textures(texture: Texture) -> Iterator[tuple[str, Texture]]:
    if texture.format.numeric == "srgb":
        linear = FORMATS[texture.format.name.replace("_SRGB", "_UNORM")]
        yield "sRGB texels are not decoded", replace(texture, format=linear)
    width, height = texture.level_size(1)
    yield "the top mip level is dropped", replace(texture, width=width, height=height, levels=texture.levels[1:])


def with_cause(check: Check, cause: str | None) -> Check:
    return replace(check, failure=f"{cause}; {check.failure}", seen=check.seen | {"cause": cause}) if cause else check
