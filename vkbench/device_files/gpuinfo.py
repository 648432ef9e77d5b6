"""Reads the reports of vulkan.gpuinfo.org, which the Vulkan Hardware Capability Viewer also saves."""

import sys
from functools import cache
from typing import Any

import msgspec

from vkbench.device_files.guarantees import GUARANTEED_ABILITIES, compressed_formats, format_names
from vkbench.gpu.describe import is_defined
from vkbench.hardware.formats import UNSTATED_PLATFORM, USES, Support
from vkbench.hardware.info import feature_names

PLATFORMS = {"windows": "Windows", "android": "Android", "ios": "iOS", "osx": "macOS", "macos": "macOS"}
PLATFORMS_BY_OS_TYPE: dict[int | None, str] = {0: "Windows", 1: "Linux", 2: "Android"}
# A report holds the lower 32 bits of the flags, sometimes as a signed number.
FLAG_BITS = 2**32 - 1


class _Part(msgspec.Struct, rename="camel", frozen=True, gc=False):
    pass


class _Environment(_Part, frozen=True):
    name: str = ""
    ostype: int | None = None


class _Properties(_Part, frozen=True):
    device_name: str
    api_version: int = 0
    driver_version: int = 0
    vendor_id: int | None = msgspec.field(default=None, name="vendorID")


class _Flags(_Part, frozen=True):
    optimal_tiling_features: int = 0
    linear_tiling_features: int = 0
    buffer_features: int = 0


class _Extension(_Part, frozen=True):
    extension_name: str


class _Feature(_Part, frozen=True):
    name: str
    supported: bool


class _Extended(_Part, frozen=True):
    devicefeatures2: list[_Feature] = []


class _Core(_Part, frozen=True):
    features: dict[str, Any] = {}


class Report(_Part, frozen=True):
    """The parts of a report that are used. The decoder skips the rest, which is what makes a large folder quick."""

    properties: _Properties
    formats: list[tuple[int, _Flags]]
    environment: _Environment = _Environment()
    extensions: list[_Extension] = []
    features: dict[str, Any] = {}
    extended: _Extended = msgspec.field(default_factory=_Extended)
    core11: _Core | None = None
    core12: _Core | None = None
    core13: _Core | None = None
    core14: _Core | None = None

    @property
    def platform(self) -> str:
        """A report names a Linux system by its distribution, and some reports have a damaged name."""
        name = self.environment.name.strip().lower()
        if name in PLATFORMS:
            return PLATFORMS[name]
        if name.endswith("bsd"):
            return "BSD"
        if name and name.isprintable() and name != "unknown":
            return "Linux"
        return PLATFORMS_BY_OS_TYPE.get(self.environment.ostype, UNSTATED_PLATFORM)

    def support(self) -> Support:
        features, names = self._stated_features(), format_names()
        listed = {names[value]: _abilities(flags) for value, flags in self.formats if value in names}
        abilities = {name: each for name, each in listed.items() if each}
        # A report lists the formats that a device lacks too, but leaves out those of most extensions.
        guaranteed = sorted(compressed_formats(features, True) - listed.keys())
        extensions = {each.extension_name for each in self.extensions}
        unstated = {
            name
            for value, name in names.items()
            if name not in listed and is_defined(value, self.properties.api_version, extensions)
        }
        return Support(
            self.properties.device_name.strip() or "(unnamed)",
            abilities | {name: list(GUARANTEED_ABILITIES) for name in guaranteed},
            {"flags"},
            unstated - compressed_formats(features, False),
            vendor_id=self.properties.vendor_id,
            platform=self.platform,
            features=features,
            lists_features=True,
        )

    def _stated_features(self) -> dict[str, bool]:
        stated: dict[str, Any] = {each.name: each.supported for each in self.extended.devicefeatures2}
        for core in (self, self.core11, self.core12, self.core13, self.core14):
            stated |= core.features if core else {}
        stated |= {each.extension_name: True for each in self.extensions}
        return {sys.intern(name): value in (True, "1", "true") for name, value in stated.items()}


# Newer reports write the flags as strings of digits, which only lax decoding takes.
decode_report = msgspec.json.Decoder(Report, strict=False).decode


@cache
def _abilities(flags: _Flags) -> list[str]:
    masks = msgspec.structs.astuple(flags)
    return [f"{use}:{name}" for use, mask in zip(USES, masks, strict=True) for name in feature_names(mask & FLAG_BITS)]
