"""The device features and extensions that a suite asks for."""

from collections.abc import Iterable
from typing import NamedTuple

from vkbench.gpu.binding.api import vk
from vkbench.gpu.instance import PhysicalDevice

CORE_FEATURES = "VkPhysicalDeviceFeatures"


class Need(NamedTuple):
    """A feature, an extension, or a feature of an extension. It is enabled if the device has it."""

    feature: str = ""
    """The feature's name in Vulkan, such as `sampleRateShading`."""
    extension: str = ""
    struct: str = CORE_FEATURES
    """The struct that holds the feature. Any but the default needs its `extension`."""
    since: tuple[int, ...] = ()
    """The Vulkan version that brought the extension, if an older layer would pass its commands the wrong handles."""

    def older_layer(self, physical_device: PhysicalDevice) -> str | None:
        """The name of a validation layer that is active, and is too old for the extension."""
        layers = vk.EnumerateDeviceLayerProperties.enumerate(physical_device.handle) if self.since else ()
        for layer in layers:
            version = layer["specVersion"]
            is_older = (version >> 22, version >> 12 & 0x3FF, version & 0xFFF) < self.since
            if is_older and "validation" in layer["layerName"]:
                return layer["layerName"]
        return None

    def is_met_by(self, physical_device: PhysicalDevice) -> bool:
        if self.extension and self.extension not in physical_device.info.extensions:
            return False
        if self.older_layer(physical_device):
            return False
        if not self.feature:
            return True
        if self.struct == CORE_FEATURES:
            return self.feature in physical_device.info.features
        return bool(vk.GetPhysicalDeviceFeatures2.get(physical_device.handle, chain=(self.struct,))[self.feature])


SECOND_QUEUE = Need(struct="VkDeviceQueueCreateInfo")
"""A queue beside the one that draws, for uploads."""


def features_by_struct(needs: Iterable[Need]) -> dict[str, dict[str, int]]:
    structs: dict[str, dict[str, int]] = {CORE_FEATURES: {}}
    for need in needs:
        if need.feature:
            structs.setdefault(need.struct, {})[need.feature] = 1
    return structs
