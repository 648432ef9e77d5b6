"""Queries of the physical devices that need no logical device."""

from vkbench.errors import InputError, argument
from vkbench.gpu.instance import Instance
from vkbench.gpu.transport.addresses import parse_address
from vkbench.hardware.info import DeviceInfo


def list_devices(host: str | None = None, gpu: str | None = None) -> list[DeviceInfo]:
    """The description of each usable device, in the order of their indices."""
    with Instance(parse_address(host), gpu=gpu) as instance:
        return [physical_device.info for physical_device in instance.physical_devices]


def device_info(device: str | int | None = None, host: str | None = None, gpu: str | None = None) -> DeviceInfo:
    if gpu is not None and device is not None:
        raise InputError(f"choose one of {argument('gpu')} and {argument('device')}")
    with Instance(parse_address(host), gpu=gpu) as instance:
        return instance.select(device).info
