"""The Vulkan instance, the physical devices that it lists, and choosing one."""

import logging
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any, Self

from vkbench.errors import DeviceError, DeviceLostError, InputError, NoDeviceError, unknown
from vkbench.gpu.binding import packing
from vkbench.gpu.binding.api import Handle, Struct, vk
from vkbench.gpu.binding.declarations import declarations
from vkbench.gpu.describe import VULKAN_1_3, describe, queue_family
from vkbench.gpu.transport.addresses import Address
from vkbench.gpu.transport.hosts import Host, InProcess, connect
from vkbench.gpu.transport.link import DebugNameError, Link
from vkbench.hardware.info import DeviceInfo

FASTEST_FIRST = ("discrete", "integrated", "virtual", "other", "cpu")
PORTABILITY_ENUMERATION = "VK_KHR_portability_enumeration"
DEBUG_UTILS = "VK_EXT_debug_utils"
NO_LOADER = (
    "no Vulkan loader found: install the GPU's driver and the loader (Debian and Ubuntu: libvulkan1 and "
    "mesa-vulkan-drivers; macOS: the Vulkan SDK, or Homebrew's vulkan-loader and molten-vk)"
)
NO_DEVICE = (
    "no Vulkan 1.1 device found: install the GPU's Vulkan driver, "
    "or a software one (Debian and Ubuntu: mesa-vulkan-drivers)"
)
# A path of a JSON file in the loader's log.
MANIFEST = re.compile(r"(?:(?<![\w.])/|\b[A-Za-z]:\\)[^\n\"':;]*?\.json")


@dataclass(frozen=True)
class PhysicalDevice:
    """A physical device, with the queue family that is used and its description."""

    instance: "Instance"
    position: int
    """The device's place in Vulkan's list, which includes the devices that cannot be used."""
    index: int
    queue_family: int
    info: DeviceInfo

    @property
    def handle(self) -> Handle:
        return self.instance.handles[self.position]

    def memory_types(self) -> list[int]:
        """The property flags of each memory type."""
        memory = vk.GetPhysicalDeviceMemoryProperties.get(self.handle)
        return [kind["propertyFlags"] for kind in memory["memoryTypes"][: memory["memoryTypeCount"]]]

    def revive(self) -> None:
        """Make `handle` valid again, if the driver's process has ended."""
        if self.instance.link.failure:
            self.instance.start()
            if self.position >= len(self.instance.handles) or _name_of(self.handle) != self.info.name:
                raise DeviceLostError("the driver no longer lists it")


class Instance:
    message_sink: Callable[[str], None] | None = None
    """Receives validation messages. While it is set, new instances run the Khronos layer, synchronization too."""

    def __init__(
        self, address: Address | None = None, window_extensions: Sequence[str] = (), gpu: str | None = None
    ) -> None:
        """With `gpu`, the only device is that GPU of the catalogue, which executes nothing.

        With `window_extensions`, the driver runs in this process, since a window's surface has to be made there.
        """
        self._extensions, self._environment = window_extensions, dict[str, str]()
        self._destructors, self._fails_on_names = ExitStack(), False
        with ExitStack() as on_failure:
            try:
                self.host = Host(InProcess()) if window_extensions else connect(address, gpu)
                on_failure.callback(self.host.close)
                on_failure.callback(self._stop)
                self.physical_devices, left_out = self._list_physical_devices()
                if not self.physical_devices:
                    raise NoDeviceError("; ".join(left_out) or NO_DEVICE)
            except NoDeviceError as error:
                raise type(error)(at(address, error)) from None
            on_failure.pop_all()
        for line in left_out:
            logging.getLogger("vkbench").warning(at(address, line))

    def start(self, environment: dict[str, str] | None = None, keep_log: bool = False) -> None:
        """Start a new executor, create the instance in it, and fill `handles` with its physical devices."""
        self._stop()
        sink = Instance.message_sink
        self.link = link = Link(self.host.supervisor, environment or self._environment, sink, keep_log)
        if not link.operation("open_loader").result:
            raise NoDeviceError(NO_LOADER)
        offered = [item["extensionName"] for item in vk.EnumerateInstanceExtensionProperties.enumerate(None, link=link)]
        create: dict[str, Any] = {
            "pApplicationInfo": {"pApplicationName": "vkbench", "apiVersion": VULKAN_1_3},
            "ppEnabledExtensionNames": list(self._extensions),
        }
        if PORTABILITY_ENUMERATION in offered:
            create["ppEnabledExtensionNames"].append(PORTABILITY_ENUMERATION)
            create["flags"] = vk.INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR
        self.has_debug_utils = (DEBUG_UTILS in offered or bool(sink)) and not self._fails_on_names
        """Whether objects get names, and passes get labels."""
        if self.has_debug_utils or sink:
            create["ppEnabledExtensionNames"].append(DEBUG_UTILS)
        if sink:
            create["ppEnabledLayerNames"] = ["VK_LAYER_KHRONOS_validation"]
            create["ppEnabledExtensionNames"] += ["VK_EXT_validation_features"]
            checks = [vk.VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT]
            create["pNext"] = Struct("VkValidationFeaturesEXT", pEnabledValidationFeatures=checks)
        self.handle = vk.CreateInstance.get(create, None, link=link)
        link.operation("use_instance", self.handle.number)
        self._destructors.callback(vk.DestroyInstance, self.handle, None)
        if sink:
            self._collect_messages()
        self.handles = vk.EnumeratePhysicalDevices.enumerate(self.handle)

    def _stop(self) -> None:
        self._destructors.close()
        if not hasattr(self, "link"):
            return
        self.link.close()
        if isinstance(self.link.failure, DebugNameError) and not self._fails_on_names:
            self._fails_on_names = True
            note = f"{self.link.failure}, so vkbench gives it no more debug names"
            logging.getLogger("vkbench").warning(at(self.host.address, note))

    def _collect_messages(self) -> None:
        callback = packing.Handle(self.link)
        message_offset = declarations().offsetof("VkDebugUtilsMessengerCallbackDataEXT", "pMessage")
        self.link.operation("debug_callback", callback.number, message_offset)
        create = {
            "messageSeverity": vk.DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT
            | vk.DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
            "messageType": vk.DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT
            | vk.DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
            "pfnUserCallback": callback,
        }
        messenger = vk.CreateDebugUtilsMessengerEXT.get(self.handle, create, None)
        self._destructors.callback(vk.DestroyDebugUtilsMessengerEXT, self.handle, messenger, None)

    def _list_physical_devices(self) -> tuple[list[PhysicalDevice], list[str]]:
        """The devices that can be used, and a line about each of the others."""
        left_out: list[str] = []
        try:
            try:
                self.start()
            except DeviceLostError:
                left_out = self._leave_out_crashing_drivers()
                self.start()
        except DeviceError as error:
            # Drivers that are installed but find no hardware fail here instead of listing nothing.
            return [], left_out or [f"{NO_DEVICE} ({error})"]
        physical_devices: list[PhysicalDevice] = []
        for position in range(len(self.handles)):
            name = f"device {position}"
            try:
                handle = self.handles[position]
                name, family = _name_of(handle), queue_family(handle)
                info = describe(handle, family)
                physical_devices.append(PhysicalDevice(self, position, len(physical_devices), family, info))
            except DeviceError as error:
                left_out.append(f"{name} cannot be used: {error}")
                if self.link.failure:
                    self.start()
        return physical_devices, left_out

    def _leave_out_crashing_drivers(self) -> list[str]:
        """Try each driver that the loader finds by itself, keep those that work, and return a line about the others."""
        with suppress(DeviceError):
            self.start({"VK_LOADER_DEBUG": "driver"}, keep_log=True)
        self._stop()
        working, left_out = [], []
        for manifest in dict.fromkeys(MANIFEST.findall(self.link.log)):
            try:
                self.start(_only_drivers([manifest]), keep_log=True)
                working.append(manifest)
            except DeviceLostError as error:
                left_out.append(f"{manifest} cannot be used: {error}")
            except DeviceError:
                pass  # This driver finds no hardware.
        self._environment = _only_drivers(working) if working else {}
        return left_out

    @property
    def machine(self) -> dict[str, Any]:
        """The description of the host that goes into the results file."""
        if self.link.failure:
            self.start()
        address = {"address": str(self.host.address)} if self.host.address else {}
        return self.link.operation("describe_machine").result | address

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

    def close(self) -> None:
        self._stop()
        self.host.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self.close()
        if isinstance(error, NoDeviceError | DeviceError):
            error.args = (at(self.host.address, error),)


def _label(physical_device: PhysicalDevice) -> str:
    return f"{physical_device.index}: {physical_device.info.name}"


def _name_of(handle: Handle) -> str:
    return vk.GetPhysicalDeviceProperties.get(handle)["deviceName"]


def _only_drivers(manifests: Sequence[str]) -> dict[str, str]:
    """The variables that limit the loader to these drivers. Loaders before 1.3.207 know only the first."""
    separator = ":" if manifests[0].startswith("/") else ";"
    return dict.fromkeys(("VK_ICD_FILENAMES", "VK_DRIVER_FILES"), separator.join(manifests))


def at(address: Address | None, message: object) -> str:
    """The message, with the host that it is about."""
    return f"{address}: {message}" if address else str(message)
