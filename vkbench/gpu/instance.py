"""The Vulkan instance, the physical devices that it lists, and choosing one."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

from vkbench.device_info import DeviceInfo
from vkbench.errors import DeviceError, InputError, NoDeviceError, unknown
from vkbench.gpu.api import Handle, Struct, vk
from vkbench.gpu.describe import VULKAN_1_3, describe, queue_family

FASTEST_FIRST = ("discrete", "integrated", "virtual", "other", "cpu")
PORTABILITY_ENUMERATION = "VK_KHR_portability_enumeration"
NO_DEVICE = (
    "no Vulkan 1.1 device found: install your GPU's Vulkan driver, "
    "or a software one (Debian and Ubuntu: mesa-vulkan-drivers)"
)


@dataclass(frozen=True)
class PhysicalDevice:
    """A physical device, with the queue family that is used and its description."""

    instance: "Instance"
    handle: Handle
    index: int
    queue_family: int
    info: DeviceInfo


class Instance:
    message_sink: Callable[[str], None] | None = None
    """Receives validation messages. While it is set, new instances run the Khronos layer, synchronization too."""

    def __init__(self, extensions: Sequence[str] = ()) -> None:
        self._cleanup = ExitStack()
        self._abandoned = False
        offered = {item["extensionName"] for item in vk.EnumerateInstanceExtensionProperties.enumerate(None)}
        create: dict[str, Any] = {
            "pApplicationInfo": {"pApplicationName": "vkbench", "apiVersion": VULKAN_1_3},
            "ppEnabledExtensionNames": list(extensions),
        }
        if PORTABILITY_ENUMERATION in offered:
            create["ppEnabledExtensionNames"].append(PORTABILITY_ENUMERATION)
            create["flags"] = vk.INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR
        sink = Instance.message_sink
        if sink:
            create["ppEnabledLayerNames"] = ["VK_LAYER_KHRONOS_validation"]
            create["ppEnabledExtensionNames"] += ["VK_EXT_debug_utils", "VK_EXT_validation_features"]
            checks = [vk.VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT]
            create["pNext"] = Struct("VkValidationFeaturesEXT", pEnabledValidationFeatures=checks)
        try:
            self.handle = vk.CreateInstance.get(create, None)
        except DeviceError as error:
            raise NoDeviceError(f"{NO_DEVICE} ({error})") from None
        self._cleanup.callback(vk.DestroyInstance, self.handle, None)
        if sink:
            self._report_to(sink)
        self.physical_devices, left_out = self._list_physical_devices()
        if not self.physical_devices:
            self.close()
            raise NoDeviceError("; ".join(left_out) or NO_DEVICE)
        for line in left_out:
            logging.getLogger("vkbench").warning(line)

    def _report_to(self, sink: Callable[[str], None]) -> None:
        def report(_severity: int, _kind: int, data: Any, _user: Any) -> int:
            sink(vk.ffi.string(data.pMessage).decode(errors="replace"))
            return 0

        self._callback = vk.ffi.callback("PFN_vkDebugUtilsMessengerCallbackEXT", report)
        create = {
            "messageSeverity": vk.DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT
            | vk.DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
            "messageType": vk.DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT
            | vk.DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
            "pfnUserCallback": self._callback,
        }
        messenger = vk.extension(self.handle, "CreateDebugUtilsMessengerEXT").get(self.handle, create, None)
        self._cleanup.callback(vk.extension(self.handle, "DestroyDebugUtilsMessengerEXT"), self.handle, messenger, None)

    def _list_physical_devices(self) -> tuple[list[PhysicalDevice], list[str]]:
        """The devices that can be used, and a line about each of the others."""
        try:
            handles = vk.EnumeratePhysicalDevices.enumerate(self.handle)
        except DeviceError:
            # Drivers that are installed but find no hardware fail here instead of listing nothing.
            return [], []
        physical_devices: list[PhysicalDevice] = []
        left_out = []
        for handle in handles:
            try:
                family = queue_family(handle)
                physical_devices.append(
                    PhysicalDevice(self, handle, len(physical_devices), family, describe(handle, family))
                )
            except DeviceError as error:
                left_out.append(f"{vk.GetPhysicalDeviceProperties.get(handle)['deviceName']} cannot be used: {error}")
        return physical_devices, left_out

    def select(self, wanted: str | int | None = None) -> PhysicalDevice:
        """The device with this index or part of a name or driver; by default, the fastest kind present."""
        if wanted is None:
            return min(
                self.physical_devices, key=lambda physical_device: FASTEST_FIRST.index(physical_device.info.type)
            )
        text = str(wanted).lower()
        if text.isdecimal() and int(text) < len(self.physical_devices):
            return self.physical_devices[int(text)]
        # A short number is an index that is out of range, and would match the version in some device's name.
        if not (text.isdecimal() and len(text) < 3):
            for field in ("name", "driver"):
                matches = [
                    physical_device
                    for physical_device in self.physical_devices
                    if text in getattr(physical_device.info, field).lower()
                ]
                if len(matches) == 1:
                    return matches[0]
                if matches:
                    raise InputError(f"device {text!r} is ambiguous; give an index: {', '.join(map(_label, matches))}")
        raise unknown("device", str(wanted), map(_label, self.physical_devices))

    def abandon(self) -> None:
        """Never destroy this instance: it holds a hung device, and destruction would wait for that."""
        self._abandoned = True

    def close(self) -> None:
        if not self._abandoned:
            self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()


def _label(physical_device: PhysicalDevice) -> str:
    return f"{physical_device.index}: {physical_device.info.name}"
