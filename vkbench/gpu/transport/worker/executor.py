"""Makes the Vulkan calls that a message lists, in a process that a driver may crash.

A request is an arena of C data followed by a JSON header. The header lists the calls, the words of the arena that are
pointers into it, and the words that are handles. Handles go by number, so a request can use an object that it creates.
A reply has the same layout: the bytes that were asked for, and a header with the results.
"""

from __future__ import annotations

import _thread
import ctypes
import json
import mmap
import os
import struct
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import IO, Any

LENGTH = struct.Struct("<Q")
ALIGNMENT = 16
IDLE = -1
C_TYPES: dict[str, Any] = {
    "v": None,
    "i": ctypes.c_int32,
    "I": ctypes.c_uint32,
    "Q": ctypes.c_uint64,
    "f": ctypes.c_float,
}
ANDROID_LOADER = "/system/lib64/libvulkan.so"
# macOS does not search these folders, and drops DYLD_LIBRARY_PATH through /usr/bin/env. The SDK's installer and
# Homebrew on Intel use the first, Homebrew on Apple silicon the second, and MacPorts the third.
MACOS_FOLDERS = ("/usr/local/lib", "/opt/homebrew/lib", "/opt/local/lib")
LONGEST_LINE = 256


def loader_paths(platform: str, environment: Mapping[str, str]) -> list[str]:
    """The names and paths to try, in order."""
    if platform == "win32":
        return ["vulkan-1.dll"]
    sdk = [environment["VULKAN_SDK"] + "/lib"] if environment.get("VULKAN_SDK") else []
    if platform == "darwin":
        return ["libvulkan.1.dylib", *(folder + "/libvulkan.1.dylib" for folder in (*sdk, *MACOS_FOLDERS))]
    # Android's loader comes first, since one that Termux installs does not load the phone's own driver.
    return [ANDROID_LOADER, "libvulkan.so.1", *(folder + "/libvulkan.so.1" for folder in sdk)]


def with_header(data: bytearray, header: bytes) -> bytearray:
    data += header + LENGTH.pack(len(header))
    return data


def header_of(message: bytearray) -> bytearray:
    end = len(message) - LENGTH.size
    return message[end - LENGTH.unpack_from(message, end)[0] : end]


class Executor:
    """Methods whose names start with `do_` are operations, which a request lists among its Vulkan calls."""

    def __init__(self, running: Any) -> None:
        """`running[0]` is kept at the index of the call that is being made."""
        self._running = running
        self._handles: dict[int, Any] = {}
        self._functions: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {}
        self._instance = 0
        self._messages: list[str] = []
        # Replies are built in one buffer, since new memory costs more than a copy into it.
        self._reply, self._filled = bytearray(), 0

    def execute(self, request: bytearray) -> list[Any]:
        """The reply, in parts that are good until the next request."""
        header = json.loads(header_of(request))
        self._address = ctypes.addressof(ctypes.c_char.from_buffer(request))
        self._words = words = memoryview(request)[: len(request) // 8 * 8].cast("Q")
        for word in header["pointers"]:
            words[word] += self._address
        self._filled, results, failure = 0, [], None
        try:
            for index, (name, signature, *rest) in enumerate(header["calls"]):
                self._running[0] = index
                result = self._call(name, signature, *rest) if signature else getattr(self, "do_" + name)(*rest)
                if result:
                    results.append((index, result))
                    if signature and result not in rest[-1]:
                        failure = {"call": index, "result": result}
                        break
        except OSError as error:  # On Windows, ctypes turns an access violation into this.
            failure = {"call": index, "cause": f"the driver crashed with {error}"}
        self._running[0] = IDLE
        for number in header["released"]:
            self._handles.pop(number, None)
        messages, self._messages = self._messages, []
        reply = {"results": results, "failure": failure, "messages": messages}
        return [memoryview(self._reply)[: self._filled], with_header(bytearray(), json.dumps(reply).encode())]

    def _call(self, name: str, signature: str, at: int, handles: list[list[int]], _tolerated: list[int]) -> Any:
        if name not in self._functions:
            self._functions[name] = self._look_up(name, signature), struct.Struct(signature[1:]).unpack_from
        function, unpack = self._functions[name]
        for word, number in handles:
            self._words[word] = self._handles[number]
        return function(*unpack(self._words, at))

    def _look_up(self, name: str, signature: str) -> Callable[..., Any]:
        """A command from the loader's exports or, as most extensions' are not among those, from the instance."""
        prototype = ctypes.CFUNCTYPE(*(C_TYPES[letter] for letter in signature))
        if hasattr(self._loader, name):
            return prototype((name, self._loader))
        look_up = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_uint64, ctypes.c_char_p)
        return prototype(look_up(("vkGetInstanceProcAddr", self._loader))(self._instance, name.encode()))

    def _reply_with(self, address: int, size: int) -> list[int]:
        start = self._filled + -self._filled % ALIGNMENT
        self._filled = start + size
        if self._filled > len(self._reply):
            self._reply = self._reply + bytes(self._filled + self._filled // 4 - len(self._reply))
        memoryview(self._reply)[start : self._filled] = memoryview((ctypes.c_char * size).from_address(address)).cast(
            "B"
        )
        return [start, self._filled]

    def do_open_loader(self) -> bool:
        for path in loader_paths(sys.platform, os.environ):
            with suppress(OSError):
                self._loader = ctypes.CDLL(path)
                return True
        return False

    def do_use_instance(self, number: int) -> None:
        self._instance = self._handles[number]

    def do_keep(self, number: int, at: int) -> None:
        self._handles[number] = self._words[at // 8]

    def do_value(self, number: int) -> int:
        return self._handles[number]

    def do_fetch(self, at: int, size: int) -> list[int]:
        return self._reply_with(self._address + at, size)

    def do_read(self, number: int, size: int) -> list[int]:
        return self._reply_with(self._handles[number], size)

    def do_write(self, number: int, offset: int, at: int, size: int) -> None:
        ctypes.memmove(self._handles[number] + offset, self._address + at, size)

    def do_store(self, stored: int, at: int, size: int) -> None:
        self._handles[stored] = bytes(self._words.cast("B")[at : at + size])

    def do_write_stored(self, number: int, offset: int, stored: int) -> None:
        ctypes.memmove(self._handles[number] + offset, self._handles[stored], len(self._handles[stored]))

    def do_address_of(self, number: int, stored: int, offset: int) -> None:
        self._handles[number] = (ctypes.cast(self._handles[stored], ctypes.c_void_p).value or 0) + offset

    def do_clock(self) -> int:
        return time.perf_counter_ns()

    def do_processor_seconds(self) -> float:
        return time.process_time()

    def do_debug_callback(self, number: int, message_offset: int) -> None:
        def report(_severity: int, _kind: int, data: int, _user: int) -> int:
            text = ctypes.c_char_p.from_address(data + message_offset).value or b""
            self._messages.append(text.decode(errors="replace"))
            return 0

        self._callback = ctypes.CFUNCTYPE(*(C_TYPES[letter] for letter in "IIIQQ"))(report)
        self._handles[number] = ctypes.cast(self._callback, ctypes.c_void_p).value or 0

    def do_first_lines(self, *patterns: str) -> dict[str, str]:
        """The first line of each readable file that matches a glob, by path."""
        from glob import glob

        lines = {}
        for path in (path for pattern in patterns for path in sorted(glob(pattern))):
            with suppress(OSError), open(path, errors="replace") as file:
                lines[path] = file.readline(LONGEST_LINE).strip()
        return lines

    def do_describe_machine(self) -> dict[str, Any]:
        import platform

        return {
            "name": platform.node(),
            "system": platform.system(),
            "machine": platform.machine(),
            "cores": os.cpu_count(),
            "python": platform.python_version(),
        }


def end_with_parent(parent: int) -> None:
    """Wait for the supervisor's process to end, and end this one, even in the middle of a call to the driver.

    `parent` is that process's id on Windows, and elsewhere a pipe that it holds open.
    """
    if sys.platform == "win32":
        import _winapi

        _winapi.WaitForSingleObject(_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent), _winapi.INFINITE)
        # An ordinary exit would wait for the driver's library to unload.
        _winapi.TerminateProcess(_winapi.GetCurrentProcess(), 1)
    else:
        os.read(parent, 1)
        os._exit(1)


def serve(requests: IO[bytes], shared_name: str) -> None:
    """Answer requests until there are no more. `shared_name` names the word that the supervisor watches."""
    # Drivers and layers print to the standard output, so the replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    if sys.platform == "win32":
        shared = mmap.mmap(-1, LENGTH.size, shared_name)
    else:
        shared = mmap.mmap(int(shared_name), LENGTH.size)
    executor = Executor(memoryview(shared).cast("q"))
    with suppress(BrokenPipeError):
        while len(length := requests.read(LENGTH.size)) == LENGTH.size:
            request = bytearray(LENGTH.unpack(length)[0])
            if requests.readinto(request) < len(request):  # type: ignore[attr-defined]
                break
            parts = executor.execute(request)
            replies.writelines([LENGTH.pack(sum(map(len, parts))), *parts])
            replies.flush()


if __name__ == "__main__":
    # Importing `threading` would slow the start of every command.
    _thread.start_new_thread(end_with_parent, (int(sys.argv[3]),))
    serve(sys.stdin.buffer, sys.argv[2])
