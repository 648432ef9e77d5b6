"""Faults that would explain wrong lookups. They only choose the message of a check that has failed."""

from collections.abc import Iterator
from dataclasses import replace

from vkbench.kit.checks import Check
from vkbench.texture.formats import FORMATS
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.texture import Texture

LOD_ERRORS = (0.25, -0.25, 0.5, -0.5, 1.0, -1.0, 2.0, -2.0)
OTHER_MIP_FILTERS = {
    "linear": {"nearest": "mip levels are not blended", "none": "only the top mip level is read"},
    "nearest": {"linear": "mip levels are blended", "none": "only the top mip level is read"},
    "none": {"nearest": "maxLod is ignored"},
}
OTHER_TEXEL_FILTER = {"linear": ("nearest", "are not filtered"), "nearest": ("linear", "are filtered")}
RED_AND_BLUE_SWAPPED = (2, 1, 0, 3)


def faulty_states(state: SamplerState) -> Iterator[tuple[str, SamplerState]]:
    """The settings that a faulty device may have used instead, each with the fault's description."""
    magnify, minify, mip = state.filters
    for other, text in OTHER_MIP_FILTERS[mip].items():
        yield text, replace(state, mip_filter=other)
    for which, asked, fields in (
        ("texels", minify, ("mag_filter", "min_filter")),
        ("minified texels", minify, ("min_filter",)),
        ("magnified texels", magnify, ("mag_filter",)),
    ):
        other, text = OTHER_TEXEL_FILTER[asked]
        yield f"{which} {text}", replace(state, **dict.fromkeys(fields, other))  # type: ignore[arg-type]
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
