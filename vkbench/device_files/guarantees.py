"""What a device's version, extensions and features say about the formats that its description does not list."""

import re
from collections.abc import Mapping
from functools import cache

from vkbench.gpu.describe import extension_number, format_values, is_defined

# Each of these features guarantees GUARANTEED_ABILITIES for the formats whose names match.
COMPRESSION_FEATURES = {
    "textureCompressionBC": "BC",
    "textureCompressionETC2": "ETC2|EAC",
    "textureCompressionASTC_LDR": "ASTC.*(UNORM|SRGB)",
    "textureCompressionASTC_HDR": "ASTC.*SFLOAT",
}
GUARANTEED_ABILITIES = ("optimal:sampled_image", "optimal:blit_src", "optimal:sampled_image_filter_linear")


@cache
def format_names() -> dict[int, str]:
    """The name of each VkFormat."""
    return {value: name for name, value in format_values().items()}


def compressed_formats(features: Mapping[str, bool], value: bool) -> set[str]:
    """The formats of each compression feature that is stated with this value."""
    return {name for feature in COMPRESSION_FEATURES if features.get(feature) is value for name in _formats_of(feature)}


@cache
def _formats_of(feature: str) -> list[str]:
    return [name for name in format_values() if re.match(COMPRESSION_FEATURES[feature], name)]


def unstated_formats(listed: set[str], version: int, extensions: set[str]) -> set[str]:
    """The formats that a device's file leaves open. Exports omit unsupported formats, but also whole extensions'."""
    values = format_values()
    covered = {None, *(extension_number(values[name]) for name in listed if name in values)}
    left_out = {name: value for name, value in values.items() if extension_number(value) not in covered}
    return {name for name, value in left_out.items() if is_defined(value, version, extensions)}
