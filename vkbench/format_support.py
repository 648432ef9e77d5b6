"""A device's formats as rows to list, filter and compare."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

import msgspec

from vkbench.device_info import DeviceInfo, FormatSupport
from vkbench.errors import InputError, choose, unknown
from vkbench.texture.formats import FORMATS, equivalents, match_formats

USES = ("optimal", "linear", "buffer")
PVRTC_BLOCK_BYTES = 8
PIXELS_PER_CHROMA_SAMPLE = {"420": 4, "422": 2, "444": 1}


class FormatRow(msgspec.Struct, frozen=True):
    name: str
    block_width: int
    block_height: int
    block_bytes: int
    bits_per_texel: float
    supported: bool
    optimal: list[str]
    linear: list[str]
    buffer: list[str]
    sample_counts: list[int]


class Difference(msgspec.Struct, frozen=True):
    name: str
    only_here: list[str]
    """The abilities that only the first device has, such as `optimal:sampled_image` or `samples:8`."""
    only_there: list[str]
    missing_from: str | None
    """The device that cannot sample the format, `here` or `there`, if the other can."""
    nearest: str | None
    """The nearest format that this device can sample in its place."""


def _block(name: str) -> tuple[int, int, int, float]:
    """A block's width, height and bytes, and the bits per texel. For a format not in the table, its name gives them."""
    if format := FORMATS.get(name):
        return format.block_width, format.block_height, format.block_bytes, format.bits_per_texel
    if rate := re.match(r"PVRTC\d_(\d)BPP", name):
        return 16 // int(rate[1]), 4, PVRTC_BLOCK_BYTES, float(rate[1])
    words = name.split("_")
    parts = [sum(map(int, re.findall(r"\d+", word))) for word in words if re.fullmatch(r"([RGBADSXE]\d+)+", word)]
    shared_by = next((PIXELS_PER_CHROMA_SAMPLE[word] for word in words if word in PIXELS_PER_CHROMA_SAMPLE), 1)
    if "PLANE" in name:
        return 1, 1, sum(parts) // 8, parts[0] + sum(parts[1:]) / shared_by
    return shared_by, 1, sum(parts) // 8, sum(parts) / shared_by


def matching_names(known: Iterable[str], pattern: str | None) -> list[str]:
    """The formats that match the pattern, by Vulkan's names or, failing that, by the texture formats' short names."""
    names = list(known)
    if pattern is None:
        return names
    wanted = pattern.lower().removeprefix("vk_format_").removesuffix("_block")
    if found := [name for name in names if fnmatchcase(name.lower(), wanted)]:
        return found
    with suppress(InputError):
        return [format.name for format in match_formats(pattern)]
    raise unknown("format", pattern, [*names, *(format.layout for format in FORMATS.values())])


def _abilities(support: FormatSupport) -> list[str]:
    flags = [f"{use}:{feature}" for use in USES for feature in getattr(support, use)]
    return [*flags, *(f"samples:{count}" for count in support.sample_counts)]


def parse_feature(text: str, known: Iterable[str]) -> set[str]:
    """The abilities that satisfy `[optimal:|linear:|buffer:]FEATURE`. With no prefix, optimal tiling or buffers."""
    use, _, name = text.lower().rpartition(":")
    name = choose("feature", name.removeprefix("vk_format_feature_").removesuffix("_bit").replace("-", "_"), known)
    return {f"{each}:{name}" for each in ([choose("use", use, USES)] if use else ["optimal", "buffer"])}


def _has_all(support: FormatSupport, features: Sequence[set[str]]) -> bool:
    return all(feature.intersection(_abilities(support)) for feature in features)


def format_rows(device: DeviceInfo, pattern: str | None = None, features: Sequence[set[str]] = ()) -> list[FormatRow]:
    rows = []
    for name in matching_names(device.formats, pattern):
        support = device.formats.get(name, FormatSupport())
        if _has_all(support, features):
            rows.append(FormatRow(name, *_block(name), bool(_abilities(support)), *msgspec.structs.astuple(support)))
    return rows


def can_sample(device: DeviceInfo, name: str) -> bool:
    return "sampled_image" in device.formats.get(name, FormatSupport()).optimal


def nearest_supported(device: DeviceInfo, name: str) -> str | None:
    stand_ins = equivalents(FORMATS[name]) if name in FORMATS else []
    return next((format.name for format in stand_ins if can_sample(device, format.name)), None)


def differences(
    here: DeviceInfo, there: DeviceInfo, pattern: str | None = None, features: Sequence[set[str]] = ()
) -> list[Difference]:
    """The formats whose support differs. With `features`, only those that have them all on just one device."""
    found = []
    for name in matching_names(here.formats | there.formats, pattern):
        supports = [device.formats.get(name, FormatSupport()) for device in (here, there)]
        ours, theirs = map(_abilities, supports)
        if set(ours) == set(theirs) or (
            features and _has_all(supports[0], features) == _has_all(supports[1], features)
        ):
            continue
        missing_from = nearest = None
        if can_sample(here, name) != can_sample(there, name):
            missing_from, lacking = ("there", there) if can_sample(here, name) else ("here", here)
            nearest = nearest_supported(lacking, name)
        only_here = [ability for ability in ours if ability not in theirs]
        only_there = [ability for ability in theirs if ability not in ours]
        found.append(Difference(name, only_here, only_there, missing_from, nearest))
    return found
