"""Queries of the physical devices that need no logical device."""

from collections.abc import Sequence

from vkbench.device_info import DeviceInfo
from vkbench.format_support import parse_feature
from vkbench.gpu.describe import feature_names
from vkbench.gpu.instance import Instance


def list_devices() -> list[DeviceInfo]:
    """The description of each usable device, in the order of their indices."""
    with Instance() as instance:
        return [physical_device.info for physical_device in instance.physical_devices]


def device_info(device: str | int | None = None) -> DeviceInfo:
    with Instance() as instance:
        return instance.select(device).info


def parse_features(features: Sequence[str]) -> list[set[str]]:
    return [parse_feature(feature, feature_names().values()) for feature in features]
