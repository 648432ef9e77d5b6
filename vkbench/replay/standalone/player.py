"""Makes recorded calls on a driver that may differ from the recorded one in its devices, memory and extensions."""

from __future__ import annotations

import ctypes
import json
import struct
from base64 import b64decode
from pathlib import Path
from typing import Any

from vkbench.gpu.transport.worker.executor import Executor, header_of, with_header

VULKAN_1_3 = 1 << 22 | 3 << 12
INSTANCE_CREATE_INFO, MEMORY_ALLOCATE_INFO, SHADER_MODULE_CREATE_INFO = 1, 5, 16
PORTABILITY_ENUMERATION = b"VK_KHR_portability_enumeration"
MOST_DEVICES, MOST_EXTENSIONS, EXTENSION_BYTES, CORE_FEATURES = 64, 1024, 260, 55
HOST_VISIBLE_AND_COHERENT, COLOR_ASPECT = 2 | 4, 1


class CannotReplayError(Exception):
    """Something is missing that is not the driver's fault."""


def _memory(data: bytes | int) -> Any:
    return ctypes.create_string_buffer(data)


class Player(Executor):
    def __init__(self, folder: Path, wanted_device: str) -> None:
        super().__init__([0])
        self._folder, self._wanted_device = folder, wanted_device
        self.notes: list[str] = []
        self.reads: dict[int, bytes] = {}
        self.lacks_features = False
        self._loaded: dict[str, Any] = {}

    def play(self, step: dict[str, Any]) -> dict[str, Any] | None:
        """Make one step's calls, and return the failure, if there is one."""
        request = with_header(bytearray(b64decode(step["arena"])), json.dumps({**step, "released": []}).encode())
        failure: dict[str, Any] | None = json.loads(header_of(self.execute(request)[1]))["failure"]
        return failure

    def _vk(self, name: str, result: str, *arguments: Any) -> Any:
        """Call a command whose arguments are all 64-bit words or buffers."""
        words = [each if isinstance(each, int) else ctypes.addressof(each) for each in arguments]
        return self._look_up(name, result + "Q" * len(words))(*words)

    def _created(self, name: str, *arguments: Any) -> int:
        handle = ctypes.c_uint64()
        if result := self._vk(name, "i", *arguments, 0, handle):
            raise CannotReplayError(f"{name} failed with VkResult {result}")
        return handle.value

    def _extensions(self, name: str, *arguments: Any) -> set[bytes]:
        count, items = ctypes.c_uint32(MOST_EXTENSIONS), _memory(MOST_EXTENSIONS * EXTENSION_BYTES)
        self._vk(name, "i", *arguments, 0, count, items)
        return {ctypes.string_at(ctypes.addressof(items) + index * EXTENSION_BYTES) for index in range(count.value)}

    def do_open_device(self, number: int, recorded: dict[str, Any]) -> None:
        """Create an instance, and choose the physical device that is most like the recorded one."""
        if not self.do_open_loader():
            raise CannotReplayError("no Vulkan loader was found")
        portable = int(PORTABILITY_ENUMERATION in self._extensions("vkEnumerateInstanceExtensionProperties"))
        name, extensions = _memory(b"vkbench"), (ctypes.c_char_p * 1)(PORTABILITY_ENUMERATION)
        application = _memory(struct.pack("<QQQQQII", 0, 0, ctypes.addressof(name), 0, 0, 0, VULKAN_1_3))
        fields = INSTANCE_CREATE_INFO, 0, portable, ctypes.addressof(application), 0, 0, portable
        self._instance = self._created(
            "vkCreateInstance", _memory(struct.pack("<8Q", *fields, ctypes.addressof(extensions)))
        )
        count, handles = ctypes.c_uint32(MOST_DEVICES), (ctypes.c_uint64 * MOST_DEVICES)()
        if self._vk("vkEnumeratePhysicalDevices", "i", self._instance, count, handles) < 0:
            count.value = 0
        ranked = []
        for index, handle in enumerate(handles[: count.value]):
            self._vk("vkGetPhysicalDeviceProperties", "v", handle, properties := _memory(1024))
            vendor, device = struct.unpack_from("<II", properties, 8)
            title = ctypes.string_at(ctypes.addressof(properties) + 20).decode(errors="replace")
            likeness = title == recorded["name"], vendor == recorded["vendor_id"], device == recorded["device_id"]
            if self._wanted_device.lower() in title.lower():
                ranked.append((likeness, -index, handle, title))
        if not ranked:
            raise CannotReplayError(f"no Vulkan device was found with {self._wanted_device!r} in its name")
        _, _, self._physical_device, title = max(ranked)
        self._handles[number] = self._physical_device
        self.notes.append(f"Running on {title}.")

    def _call(self, name: str, signature: str, at: int, handles: list[list[int]], tolerated: list[int]) -> Any:
        if name == "vkCreateDevice":
            self._drop_what_is_lacking((ctypes.c_uint64 * 9).from_address(self._words[at // 8 + 1]))
        return super()._call(name, signature, at, handles, tolerated)

    def _drop_what_is_lacking(self, info: Any) -> None:
        """Take out of the words of a VkDeviceCreateInfo the extensions and core features that this device lacks."""
        offered = self._extensions("vkEnumerateDeviceExtensionProperties", self._physical_device)
        names = (ctypes.c_uint64 * info[6]).from_address(info[7])[:] if info[6] else []
        kept = [name for name in names if ctypes.string_at(name) in offered]
        (ctypes.c_uint64 * len(kept)).from_address(info[7])[:], info[6] = kept, len(kept)
        lacking = [ctypes.string_at(name).decode() for name in names if name not in kept]
        present, wanted = (ctypes.c_uint32 * CORE_FEATURES)(), (ctypes.c_uint32 * CORE_FEATURES).from_address(info[8])
        self._vk("vkGetPhysicalDeviceFeatures", "v", self._physical_device, present)
        for index in (index for index in range(CORE_FEATURES) if wanted[index] and not present[index]):
            wanted[index] = 0
            lacking.append(f"member {index + 1} of VkPhysicalDeviceFeatures")
        if lacking:
            self.lacks_features = True
            self.notes.append(f"It lacks what the recorded device had: {', '.join(lacking)}.")

    def do_allocate(self, number: int, device: int, kind: str, resource: int, least_size: int, flags: int) -> None:
        """Allocate what this driver needs for an image or a buffer, in a type as like the recorded one as it has."""
        needs, properties = _memory(24), _memory(1024)
        self._vk(f"vkGet{kind}MemoryRequirements", "v", self._handles[device], self._handles[resource], needs)
        self._vk("vkGetPhysicalDeviceMemoryProperties", "v", self._physical_device, properties)
        size, _alignment, allowed = struct.unpack_from("<QQI", needs)
        types = {
            index: struct.unpack_from("<I", properties, 4 + 8 * index)[0] for index in range(32) if allowed >> index & 1
        }
        mappable = flags & HOST_VISIBLE_AND_COHERENT
        index = min(types, key=lambda index: (mappable & ~types[index], bin(types[index] ^ flags).count("1")))
        info = _memory(struct.pack("<4Q", MEMORY_ALLOCATE_INFO, 0, max(size, least_size), index))
        self._handles[number] = self._created("vkAllocateMemory", self._handles[device], info)

    def do_load_shader(self, number: int, device: int, file: str) -> None:
        data = (self._folder / file).read_bytes()
        code = _memory(data)
        info = _memory(struct.pack("<5Q", SHADER_MODULE_CREATE_INFO, 0, 0, len(data), ctypes.addressof(code)))
        self._handles[number] = self._created("vkCreateShaderModule", self._handles[device], info)

    def do_write_file(self, number: int, offset: int, file: str) -> None:
        data = (self._folder / file).read_bytes()
        ctypes.memmove(self._handles[number] + offset, data, len(data))

    def do_point_into_file(self, number: int, offset: int, file: str) -> None:
        if file not in self._loaded:
            self._loaded[file] = _memory((self._folder / file).read_bytes())
        self._handles[number] = ctypes.addressof(self._loaded[file]) + offset

    def do_require_layout(self, device: int, image: int, level: int, offset_and_pitch: list[int]) -> None:
        subresource, layout = (ctypes.c_uint32 * 3)(COLOR_ASPECT, level, 0), (ctypes.c_uint64 * 5)()
        self._vk("vkGetImageSubresourceLayout", "v", self._handles[device], self._handles[image], subresource, layout)
        if [layout[0], layout[2]] != offset_and_pitch:
            raise CannotReplayError("this driver lays out linear images differently from the recorded one")

    def do_keep_read(self, number: int, size: int, place: int) -> None:
        self.reads[place] = ctypes.string_at(self._handles[number], size)
