"""Keeps the executor in a child process, and tells how that ended if the driver crashes or hangs."""

from __future__ import annotations

import mmap
import os
import shlex
import signal
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib import import_module
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any

LENGTH = struct.Struct("<Q")
IDLE = -1
# Time is counted in ticks and not read from a clock, so that a suspended machine is not taken for a hung driver.
TICK_SECONDS = 0.25
# A process that has finished gets this long to exit, since layers write their captures then.
EXIT_SECONDS = 10.0
# Python names this command only from 3.10.
F_SETPIPE_SZ, PIPE_BYTES = 1031, 2**20
RUN_STANDARD_INPUT = "import sys; exec(sys.stdin.buffer.read(int(sys.argv[1])))"
# The command that starts the executor's Python, for a driver that needs another C library or processor than this one.
PYTHON_VARIABLE = "VKBENCH_WORKER_PYTHON"


class Supervisor:
    def __init__(self, on_tick: Callable[[], object] = lambda: None) -> None:
        """`on_tick` is called at intervals while a request is running."""
        self._on_tick = on_tick
        self._child: subprocess.Popen[bytes] | None = None
        self._held_for_child = ExitStack()

    def start(self, source: bytes, environment: dict[str, str], keep_log: bool) -> None:
        """Start an executor, with these variables added. With `keep_log`, `stop` returns its error output."""
        self.stop(True)
        self._log = tempfile.TemporaryFile() if keep_log else None  # noqa: SIM115
        environment = {**os.environ, **environment}
        python = shlex.split(environment.get(PYTHON_VARIABLE, "")) or [sys.executable]
        apart: dict[str, Any]
        with tempfile.TemporaryFile() as file, ExitStack() as childs_descriptors:
            if sys.platform == "win32":
                name, parent = "vkbench-" + os.urandom(8).hex(), os.getpid()
                shared = mmap.mmap(-1, LENGTH.size, name)
                apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
            else:
                file.truncate(LENGTH.size)
                name, shared = str(file.fileno()), mmap.mmap(file.fileno(), LENGTH.size)
                # Nothing is written to this pipe. The child sees it close when this process ends, however that is.
                parent, lifeline = os.pipe()
                childs_descriptors.callback(os.close, parent)
                self._held_for_child.callback(os.close, lifeline)
                apart = {"start_new_session": True, "pass_fds": [file.fileno(), parent]}
            self._running = memoryview(shared).cast("q")
            self._running[0] = IDLE
            arguments = [str(len(source)), name, str(parent), "vkbench-worker"]
            # The child is kept from the terminal's signals, so that Ctrl-C is never reported as a crash.
            self._child = child = subprocess.Popen(
                [*python, "-I", "-S", "-B", "-c", RUN_STANDARD_INPUT, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env=environment,
                **apart,
            )
        _widen(child.stdin, child.stdout)
        self._requests: SimpleQueue[bytes | None] = SimpleQueue()
        self._replies: SimpleQueue[bytearray | None] = SimpleQueue()
        pipes = (child.stdin, child.stdout, source, self._requests, self._replies)
        Thread(target=_relay, args=pipes, daemon=True).start()

    def exchange(self, request: bytes, hang_seconds: float) -> bytearray | dict[str, Any]:
        """The reply to a request or, if the executor died or hung, the index of the running `call` and the `cause`."""
        assert self._child
        self._requests.put(request)
        call, ticks = IDLE, 0
        while ticks * TICK_SECONDS < hang_seconds:
            with suppress(Empty):
                reply = self._replies.get(timeout=TICK_SECONDS)
                return reply or {"call": self._running[0], "cause": _ending(self._child.wait())}
            ticks = ticks + 1 if self._running[0] == call else 0
            call = self._running[0]
            self._on_tick()
        return {"call": call, "cause": f"the driver hung for {hang_seconds:g} s"}

    def stop(self, kill: bool) -> str:
        child, self._child = self._child, None
        if not child:
            return ""
        self._requests.put(None)
        with suppress(subprocess.TimeoutExpired):
            if not kill:
                self._replies.get()
                child.wait(EXIT_SECONDS)
        child.kill()
        self._held_for_child.close()
        with suppress(subprocess.TimeoutExpired):  # A process that waits in the kernel for a hung GPU cannot die.
            child.wait(TICK_SECONDS * 4)
        if not self._log:
            return ""
        with self._log as log:
            log.seek(0)
            return os.fsdecode(log.read())


def _widen(*pipes: Any) -> None:
    """Linux's pipes hold 64 KiB by default, so both processes would switch hundreds of times for each frame."""
    if sys.platform in ("linux", "android"):
        with suppress(OSError):
            for pipe in pipes:
                import_module("fcntl").fcntl(pipe, F_SETPIPE_SZ, PIPE_BYTES)


def _relay(
    to_child: IO[bytes], from_child: Any, source: bytes, requests: SimpleQueue[Any], replies: SimpleQueue[Any]
) -> None:
    """Pass requests and replies through the pipes, in a thread, since a hung child would block either for ever."""
    with suppress(OSError, struct.error), to_child, from_child:
        to_child.write(source)
        to_child.flush()
        for request in iter(requests.get, None):
            to_child.write(LENGTH.pack(len(request)))
            to_child.write(request)
            to_child.flush()
            reply = bytearray(LENGTH.unpack(from_child.read(LENGTH.size))[0])
            if from_child.readinto(reply) < len(reply):
                break
            replies.put(reply)
            del request, reply
    replies.put(None)


def _ending(status: int) -> str:
    if status >= 0:
        return f"the driver's process ended with status {status if status < 256 else hex(status)}"
    name = next((each.name for each in signal.Signals if each == -status), f"signal {-status}")
    # SIGKILL comes from outside, usually because memory ran out.
    return f"the driver's process was ended by {name}" if name == "SIGKILL" else f"the driver crashed with {name}"
