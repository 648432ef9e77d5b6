"""Queues calls for one executor, and sends them all in one request when a result is needed.

The sender waits while the executor works, so nothing that the sender does can disturb a time. The first call that fails
ends the executor, since the calls after it may use what it was to create. A dead link drops further calls.
"""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, Protocol

import msgspec

from vkbench.errors import DeviceError, DeviceLostError, HostError, NoDeviceError, VkbenchError
from vkbench.gpu.binding.calls import Call, error_for
from vkbench.gpu.binding.packing import WORD, Arena, Handle, Prototype
from vkbench.gpu.transport.worker import executor

# A request is sent once it holds this much data, so that uploads do not pile up in memory.
LARGEST_ARENA = 2**26
# Many cases upload the same texture, so the executor keeps the latest uploads within this range of bytes.
SMALLEST_STORED, MOST_STORED = 2**16, 96 * 2**20
MEMORY_OPERATIONS = {"read": "a read of mapped memory", "write": "a write to mapped memory"}
DEBUG_NAME_COMMANDS = {"vkSetDebugUtilsObjectNameEXT", "vkCmdBeginDebugUtilsLabelEXT", "vkCmdEndDebugUtilsLabelEXT"}


class DebugNameError(DeviceLostError):
    """The driver failed on a name or a label. The next executor gives none, so the work can be tried again."""


class Supervisor(Protocol):
    """What `worker.supervisor.Supervisor` does, wherever the executor runs."""

    def start(self, source: bytes, environment: dict[str, str], keep_log: bool) -> None: ...
    def exchange(self, request: Any, hang_seconds: float) -> bytearray | dict[str, Any]: ...
    def stop(self, kill: bool) -> str: ...


class Tap(Protocol):
    """A listener to every call that is queued on a link."""

    def command(self, prototype: Prototype, arguments: tuple[Any, ...], tolerated: Collection[int]) -> None: ...
    def operation(self, call: Call, arguments: tuple[Any, ...], arena: Arena) -> None: ...


class _Failure(msgspec.Struct):
    call: int
    result: int = 0
    cause: str = ""
    """How the process ended, if the call did not return."""


class _Reply(msgspec.Struct):
    results: list[tuple[int, Any]]
    failure: _Failure | None
    messages: list[str]


@cache
def _executor_source() -> bytes:
    return Path(executor.__file__).read_bytes()


class Link:
    hang_seconds = 20.0
    """The seconds after which one call counts as hung: far more than compiling shaders on a loaded CPU takes."""

    def __init__(
        self,
        supervisor: Supervisor,
        environment: dict[str, str],
        message_sink: Callable[[str], None] | None = None,
        keep_log: bool = False,
    ) -> None:
        self._supervisor, self._message_sink = supervisor, message_sink
        self.subject: object = None
        """What the calls are being made for. A DeviceError carries the subject of the call that failed."""
        self.released: list[int] = []
        self.failure: VkbenchError | None = None
        self.log = ""
        self._tap: Tap | None = None
        self._stored: dict[tuple[bytes, int], Handle] = {}
        self._clear()
        try:
            supervisor.start(_executor_source(), environment, keep_log)
        except (OSError, ValueError) as error:
            raise NoDeviceError(f"cannot start the worker's Python: {error}") from None

    def _clear(self) -> None:
        self._arena = Arena()
        self._calls: list[Call] = []
        self._entries: list[tuple[Any, ...]] = []
        """What the request's header says of each call."""

    def command(self, prototype: Prototype, arguments: tuple[Any, ...], tolerated: Collection[int]) -> Call:
        if self._tap:
            self._tap.command(prototype, arguments, tolerated)
        arena = self._arena
        start = prototype.pack(arena, arguments)
        self._entries.append((prototype.name, prototype.signature, start, arena.handles, tolerated))
        self._calls.append(call := Call(self, prototype.name))
        for offset, output in arena.outputs:
            for index, handle in enumerate(output.handles):
                self.operation("keep", handle.number, offset + index * WORD.size)
            if output.size and not output.handles:
                output.fetch = self.operation("fetch", offset, output.size)
        return call

    def operation(self, name: str, *arguments: Any) -> Call:
        """Queue one of the executor's own operations."""
        self._entries.append((name, "", *arguments))
        self._calls.append(call := Call(self, name))
        if self._tap:
            self._tap.operation(call, arguments, self._arena)
        return call

    @contextmanager
    def tapped(self, tap: Tap) -> Iterator[None]:
        self._tap = tap
        self._stored.clear()  # The tap has not seen that data.
        try:
            yield
        finally:
            self._tap = None

    def write(self, address: Handle, offset: int, data: memoryview) -> None:
        if SMALLEST_STORED <= data.nbytes <= MOST_STORED:
            self.operation("write_stored", address.number, offset, self._store(data).number)
        else:
            self.operation("write", address.number, offset, self._arena.add(data), data.nbytes)
        if len(self._arena.data) > LARGEST_ARENA:
            self.wait()

    def send(self, data: memoryview) -> Handle:
        """A copy of the data in the executor's own memory, which lasts as long as the handle."""
        handle = Handle(self)
        self.operation("store", handle.number, self._arena.add(data), data.nbytes)
        return handle

    def _store(self, data: memoryview) -> Handle:
        """The executor's copy of the data, which is sent only if it is not among those used last."""
        key = sha256(data).digest(), data.nbytes
        self._stored[key] = handle = self._stored.pop(key, None) or self.send(data)
        while sum(size for _, size in self._stored) > MOST_STORED:
            del self._stored[next(iter(self._stored))]
        return handle

    def wait(self) -> None:
        """Run the queued calls. Raises DeviceError if one fails or the link has failed before."""
        arena, entries, calls = self._arena, self._entries, self._calls
        self._clear()
        if self.failure:
            raise self.failure
        if not calls:
            return
        released, self.released = self.released, []
        header = {"pointers": arena.pointers, "calls": entries, "released": released}
        try:
            request = executor.with_header(arena.data, msgspec.json.encode(header))
            self._receive(self._supervisor.exchange(request, self.hang_seconds), calls)
        except BaseException as error:
            self._stop(error if isinstance(error, VkbenchError) else DeviceLostError("a request was interrupted"), True)
            raise

    def _receive(self, data: bytearray | dict[str, Any], calls: list[Call]) -> None:
        try:
            if isinstance(data, dict):
                raise self._error(msgspec.convert(data, _Failure), calls)
            reply = msgspec.json.decode(executor.header_of(data), type=_Reply)
            for message in reply.messages if self._message_sink else ():
                self._message_sink(message)  # type: ignore[misc]
            if reply.failure:
                raise self._error(reply.failure, calls)
            for index, result in reply.results:
                calls[index].answer(result, data)
        except (msgspec.DecodeError, IndexError) as error:
            raise HostError(f"the worker's reply cannot be read: {error}") from None
        for call in calls:
            call.is_done = True

    def _error(self, failure: _Failure, calls: list[Call]) -> DeviceError:
        if failure.call == executor.IDLE:
            error: DeviceError = DeviceLostError(f"{failure.cause} between two calls")
            error.subject = calls[0].subject
            return error
        call = calls[failure.call]
        if failure.cause:
            name = MEMORY_OPERATIONS.get(call.name.removesuffix("_stored"), call.name)
            error = DeviceLostError(f"{failure.cause} in {name}")
        else:
            error = error_for(call.name, failure.result)
        if call.name in DEBUG_NAME_COMMANDS:
            error = DebugNameError(str(error))
        error.subject = call.subject
        return error

    def _stop(self, failure: VkbenchError, kill: bool) -> None:
        self.failure = failure
        self.log = self._supervisor.stop(kill)

    def settle(self) -> None:
        """Run the queued calls, which only destroy objects, so that a failure among them costs no more than a note."""
        if not self.failure:
            try:
                self.wait()
            except (DeviceError, HostError) as error:
                logging.getLogger("vkbench").warning("while closing the device, %s", error)

    def close(self) -> None:
        self.settle()
        if not self.failure:
            self._stop(DeviceLostError("the device has been closed"), False)
