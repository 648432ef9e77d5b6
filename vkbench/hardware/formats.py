"""Devices' formats as rows to list, filter and compare. An answer is True, False, or None for unknown."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self

import msgspec

from vkbench.errors import InputError, choose, unknown
from vkbench.hardware.info import (
    FIRST_64_BIT_FEATURE,
    FORMAT_FEATURES,
    IMAGE_TYPES,
    DeviceInfo,
    FormatSupport,
    feature_name,
)
from vkbench.texture.formats import FORMATS, equivalents, match_formats

USES = ("optimal", "linear", "buffer")
PVRTC_BLOCK_BYTES = 8
PIXELS_PER_CHROMA_SAMPLE = {"420": 4, "422": 2, "444": 1}
SAMPLED = "optimal:sampled_image"
FEATURES_2 = {name for bit, name in FORMAT_FEATURES.items() if bit >= FIRST_64_BIT_FEATURE}
UNSTATED_PLATFORM = "unstated"
# More devices than this do not fit in a table, and are shown as shares.
MOST_COLUMNS = 8

Feature = set[str]
"""The abilities that satisfy a `--feature`. An ability is named as `optimal:blit_src`, `samples:4` or `image:cube`."""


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
    image_types: list[str] | None


class Difference(msgspec.Struct, frozen=True):
    name: str
    only_here: list[str]
    """The abilities that only the first device has, such as `optimal:sampled_image` or `samples:8`."""
    only_there: list[str]
    missing_from: str | None
    """The device that cannot sample the format, `here` or `there`, if the other can."""
    nearest: str | None
    """The nearest format that this device can sample in its place."""
    unknown_there: bool = False
    """Whether this device has the format, and the other's description does not say."""


class Reach(msgspec.Struct, frozen=True):
    """What the models of GPU on a platform have. Each model counts once."""

    models: int
    share: dict[str, float]
    """For each row, the fraction of the models that are known to have it."""
    unknown_share: dict[str, float]
    """For the rows that some description leaves open, the fraction that do."""
    family_share: dict[str, float]
    """The fraction that can sample the whole of BC, of ETC2 with EAC, and of ASTC without HDR."""
    covering_families: list[list[str]]
    """Each smallest set of families of which every model, other than the `uncovered`, has one."""
    uncovered: list[str]
    """The models that are not known to have any whole family."""
    lacking: dict[str, list[str]]
    """The models that are known to lack each row. If no format or feature was asked for, it has the families."""


class Unreadable(msgspec.Struct, frozen=True):
    path: str
    reason: str


class Matrix(msgspec.Struct, frozen=True):
    """Which devices can sample each format, or have the features that were asked for. Lists follow `devices`."""

    devices: list[str]
    features: list[str]
    formats: dict[str, list[bool]]
    """True where the device is known to have the format."""
    unknown: dict[str, list[bool]]
    """For the formats that some description leaves open, True where it does."""
    shared: list[str]
    substitutes: dict[str, list[str | None]]
    """For each texture format that is not shared, the nearest one that each device lacking it is known to have."""
    shared_substitutes: dict[str, str]
    """For each texture format that is not shared, the nearest one that is."""
    notes: list[str] = []
    share: dict[str, float] = {}
    """For each format, the fraction of the devices that are known to have it. A model counts once on a platform."""
    reach: dict[str, Reach] = {}
    """The shares for `all` devices, and for those of each platform."""
    unreadable: list[Unreadable] = []
    """The files in a folder that describe no device."""
    rows_are_features: bool = False
    """Whether the rows are the device features and extensions that were asked for, in place of formats."""

    def row(self, name: str) -> list[bool | None]:
        unknown = self.unknown.get(name, [False] * len(self.devices))
        return [None if is_open else has for has, is_open in zip(self.formats[name], unknown, strict=True)]


@dataclass(frozen=True)
class Support:
    """What a device, or every device that meets a profile, can do with each format."""

    name: str
    abilities: dict[str, list[str]]
    complete_kinds: Collection[str]
    """The kinds of ability that are absent if they are not listed: `flags`, `flags_2`, `samples` and `image`."""
    unstated_formats: Collection[str] = ()
    missing_profiles: Sequence[str] = ()
    """The profiles that this one requires, and that were not given."""
    vendor_id: int | None = None
    platform: str = UNSTATED_PLATFORM
    features: Mapping[str, bool] = field(default_factory=dict)
    """The device features and extensions that are stated."""
    lists_features: bool = False
    """Whether a device feature or an extension that is not stated is absent."""
    file: Path | None = None
    recency: tuple[int, ...] = ()
    """Of two descriptions of one model, the later has the greater."""

    @property
    def missing_note(self) -> str | None:
        if not self.missing_profiles:
            return None
        return f"{self.name} inherits formats from {' and '.join(self.missing_profiles)}, whose file was not given."

    @classmethod
    def of(cls, device: DeviceInfo) -> Self:
        kinds = {"flags", "samples"} if device.formats else set()
        if device.has_feature_flags_2:
            kinds.add("flags_2")
        if any(each.image_types is not None for each in device.formats.values()):
            kinds.add("image")
        abilities = {name: _abilities(support) for name, support in device.formats.items()}
        features = dict.fromkeys([*device.features, *device.extensions], True)
        return cls(device.name, abilities, kinds, vendor_id=device.vendor_id, features=features)

    @classmethod
    def stated(
        cls, name: str, pairs: Iterable[tuple[str, str]], kinds: Collection[str], unstated: Collection[str]
    ) -> Self:
        abilities: dict[str, list[str]] = {}
        for format, ability in sorted(pairs):
            abilities.setdefault(format, []).append(ability)
        return cls(name, abilities, kinds, unstated)

    def has(self, format: str, ability: str) -> bool | None:
        listed = self.abilities.get(format, ())
        if ability in listed:
            return True
        use, _, name = ability.partition(":")
        kind = use if use not in USES else "flags_2" if name in FEATURES_2 else "flags"
        # Every other kind of ability needs one of the plain flags for the same use.
        is_unusable = not any(each.startswith(use if use in USES else "optimal") for each in listed)
        is_known = kind in self.complete_kinds or (is_unusable and "flags" in self.complete_kinds)
        return False if is_known and format not in self.unstated_formats else None

    def has_device_feature(self, name: str) -> bool | None:
        return self.features.get(name, False if self.lists_features else None)

    def has_all(self, format: str, features: Iterable[Feature]) -> bool | None:
        return all_of(any_of(self.has(format, ability) for ability in feature) for feature in features)


def all_of(answers: Iterable[bool | None]) -> bool | None:
    seen = set(answers)
    return False if False in seen else None if None in seen else True


def any_of(answers: Iterable[bool | None]) -> bool | None:
    seen = set(answers)
    return True if True in seen else None if None in seen else False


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
    samples = [f"samples:{count}" for count in support.sample_counts]
    return [*flags, *samples, *(f"image:{kind}" for kind in support.image_types or ())]


def parse_features(texts: Iterable[str]) -> list[Feature]:
    """Features given as `[optimal:|linear:|buffer:]FLAG` or an image type. No prefix means optimal or buffer."""
    features = []
    for text in texts:
        use, _, name = text.lower().rpartition(":")
        known = [*FORMAT_FEATURES.values(), *(() if use else IMAGE_TYPES)]
        name = choose("feature", feature_name(name.replace("-", "_")), known)
        uses = ["image"] if name in IMAGE_TYPES else [choose("use", use, USES)] if use else ["optimal", "buffer"]
        features.append({f"{each}:{name}" for each in uses})
    return features


def format_rows(device: DeviceInfo, pattern: str | None = None, features: Sequence[Feature] = ()) -> list[FormatRow]:
    rows, known = [], Support.of(device)
    for name in matching_names(device.formats, pattern):
        has_features, support = known.has_all(name, features), device.formats.get(name, FormatSupport())
        if has_features is None:
            raise InputError(f"{device.name} does not say which formats have that feature")
        if has_features:
            rows.append(FormatRow(name, *_block(name), bool(_abilities(support)), *msgspec.structs.astuple(support)))
    return rows


def can_sample(device: DeviceInfo, name: str) -> bool:
    return "sampled_image" in device.formats.get(name, FormatSupport()).optimal


def nearest_on_all(devices: Sequence[Support], name: str, features: Sequence[Feature] = ({SAMPLED},)) -> str | None:
    """The nearest texture format to `name` for which every device is known to have the features."""
    stand_ins = (format.name for format in (equivalents(FORMATS[name]) if name in FORMATS else []))
    return next((other for other in stand_ins if all(each.has_all(other, features) for each in devices)), None)


def differences(
    here: Support, theres: Sequence[Support], pattern: str | None = None, features: Sequence[Feature] = ()
) -> list[Difference]:
    """The formats whose support differs. With `features`, only those that have them all on just one side.

    The other side has what all of `theres` have.
    """
    found = []
    for name in matching_names(listed_formats([here, *theres]), pattern):
        ours, theirs = here.abilities.get(name, []), theres[0].abilities.get(name, [])
        there_has = {each: all_of(there.has(name, each) for there in theres) for each in (*ours, *theirs, SAMPLED)}
        only_here = [each for each in ours if there_has[each] is False]
        only_there = [each for each in theirs if there_has[each] and here.has(name, each) is False]
        asked = features or [{SAMPLED}]
        answers = here.has_all(name, asked), all_of(there.has_all(name, asked) for there in theres)
        is_unknown = answers == (True, None)
        if not is_unknown and not (set(answers) == {True, False} if features else only_here or only_there):
            continue
        missing_from = nearest = None
        if SAMPLED in ours and not there_has[SAMPLED]:
            missing_from, nearest = None if there_has[SAMPLED] is None else "there", nearest_on_all(theres, name)
        elif SAMPLED in only_there:
            missing_from, nearest = "here", nearest_on_all([here], name)
        found.append(Difference(name, only_here, only_there, missing_from, nearest, is_unknown))
    return found


def listed_formats(devices: Iterable[Support], first: Iterable[str] = ()) -> list[str]:
    return list(dict.fromkeys([*first, *(name for device in devices for name in device.abilities)]))
