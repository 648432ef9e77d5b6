"""Reads the Vulkan Profiles format, in which `vulkaninfo --json` writes too."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import msgspec

from vkbench.device_files.guarantees import GUARANTEED_ABILITIES, compressed_formats, format_names, unstated_formats
from vkbench.hardware.formats import USES, Support
from vkbench.hardware.info import FEATURE_FIELDS, feature_name, feature_names, format_name

FLAG_STRUCTS = ("VkFormatProperties", "VkFormatProperties3", "VkFormatProperties3KHR")
FLAG_WRAPPERS = ("VkFormatProperties2", "VkFormatProperties2KHR")
# vulkaninfo and gpuinfo.org give this name to the capabilities of one real device.
DEVICE_CAPABILITIES = "device"

Abilities = set[tuple[str, str]]
"""Pairs of a format's name and an ability."""


class _Capabilities(msgspec.Struct):
    extensions: dict[str, Any] = {}
    features: dict[str, dict[str, Any]] = {}
    properties: dict[str, dict[str, Any]] = {}
    formats: dict[str, dict[str, dict[str, Any]]] = {}

    @property
    def stated_features(self) -> dict[str, bool]:
        """The features and extensions, by name."""
        features = {name: value for struct in self.features.values() for name, value in struct.items()}
        stated = {name: value for name, value in features.items() if isinstance(value, bool)}
        return stated | dict.fromkeys(self.extensions, True)


class _Profile(msgspec.Struct, rename="kebab"):
    capabilities: list[str | list[str]]
    """Names of sets of capabilities. A device meets at least one set of each inner list."""
    api_version: str = "1.0"
    label: str = ""
    profiles: list[str] = []

    @property
    def alternatives(self) -> list[list[str]]:
        return [[entry] if isinstance(entry, str) else entry for entry in self.capabilities]


class ProfilesFile(msgspec.Struct):
    profiles: dict[str, _Profile]
    capabilities: dict[str, _Capabilities] = {}

    def __post_init__(self) -> None:
        for profile in self.profiles.values():
            for alternatives in profile.alternatives:
                if not alternatives or not set(alternatives) <= self.capabilities.keys():
                    raise ValueError(f"it does not define the capabilities {alternatives}")


def from_old_vulkaninfo(document: dict[str, Any]) -> Support:
    """A device from the layout that vulkaninfo wrote before it took up profiles. It gives numbers, not names."""
    names = format_names()
    stated = {
        (names[entry["formatID"]], f"{use}:{feature}")
        for entry in document["ArrayOfVkFormatProperties"]
        if entry["formatID"] in names
        for use, field in zip(USES, FEATURE_FIELDS, strict=True)
        for feature in feature_names(entry[field])
    }
    properties = document["VkPhysicalDeviceProperties"]
    extensions = {each["extensionName"] for each in document.get("ArrayOfVkExtensionProperties", ())}
    unstated = unstated_formats({name for name, _ in stated}, properties["apiVersion"], extensions)
    return Support.stated(str(properties["deviceName"]), stated, {"flags"}, unstated)


def from_profile(library: Sequence[ProfilesFile], name: str) -> Support:
    """A profile of the library's first file."""
    file, (stated, missing) = library[0], _guaranteed(library, name)
    profile = file.profiles[name]
    if DEVICE_CAPABILITIES not in profile.capabilities:
        return replace(Support.stated(name, stated, (), ()), missing_profiles=missing)
    device = file.capabilities[DEVICE_CAPABILITIES]
    major, minor = map(int, profile.api_version.split(".")[:2])
    listed = {format_name(constant) for constant in device.formats}
    unstated = unstated_formats(listed, major << 22 | minor << 12, set(device.extensions))
    unstated -= compressed_formats(device.stated_features, False)
    has_flags_2 = any(FLAG_STRUCTS[1] in struct for structs in device.formats.values() for struct in structs)
    properties = device.properties.get("VkPhysicalDeviceProperties", {})
    named = str(properties.get("deviceName") or profile.label.partition(" driver ")[0] or name)
    kinds = {"flags", "flags_2"} if has_flags_2 else {"flags"} if listed else set()
    support = Support.stated(named, stated, kinds, unstated)
    return replace(support, vendor_id=properties.get("vendorID"), features=device.stated_features, lists_features=True)


def _guaranteed(library: Sequence[ProfilesFile], name: str) -> tuple[Abilities, list[str]]:
    """What every device that meets the profile has, and the profiles that it requires which no file holds."""
    stated, missing, chain = Abilities(), [], [name]
    for link in chain:
        file = next((each for each in library if link in each.profiles), None)
        if file is None:
            missing.append(link)
            continue
        chain += [required for required in dict.fromkeys(file.profiles[link].profiles) if required not in chain]
        for alternatives in file.profiles[link].alternatives:
            stated |= set.intersection(*(_abilities(file.capabilities[each]) for each in alternatives))
    return stated, missing


def _abilities(capabilities: _Capabilities) -> Abilities:
    stated = {
        (format_name(constant), f"{use}:{feature_name(flag)}")
        for constant, structs in capabilities.formats.items()
        for flags in _flag_structs(structs)
        for use, field in zip(USES, FEATURE_FIELDS, strict=True)
        for flag in flags.get(field) or ()
    }
    return stated | set(product(compressed_formats(capabilities.stated_features, True), GUARANTEED_ABILITIES))


def _flag_structs(structs: dict[str, dict[str, Any]]) -> Iterable[dict[str, Any]]:
    yield from (structs[name] for name in FLAG_STRUCTS if name in structs)
    yield from (structs[name].get("formatProperties", {}) for name in FLAG_WRAPPERS if name in structs)
