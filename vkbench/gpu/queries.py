"""Queries of the physical devices that need no logical device."""

from vkbench.device_info import DeviceInfo
from vkbench.gpu.addresses import parse_address
from vkbench.gpu.instance import Instance


def list_devices(host: str | None = None) -> list[DeviceInfo]:
    """The description of each usable device, in the order of their indices."""
    with Instance(parse_address(host)) as instance:
        return [physical_device.info for physical_device in instance.physical_devices]


def device_info(device: str | int | None = None, host: str | None = None) -> DeviceInfo:
    with Instance(parse_address(host)) as instance:
        return instance.select(device).info
