"""The machine whose devices are used, and the place on it where the executor runs."""

import os
import shlex
from dataclasses import dataclass
from typing import Any

from vkbench.errors import InputError, argument
from vkbench.gpu.transport.addresses import Address
from vkbench.gpu.transport.link import Supervisor
from vkbench.gpu.transport.worker import supervisor
from vkbench.gpu.transport.worker.executor import IDLE, Executor

IN_PROCESS_VARIABLE = "VKBENCH_IN_PROCESS"


@dataclass(frozen=True)
class Host:
    supervisor: Supervisor
    address: Address | None = None
    """None for the machine that vkbench runs on."""
    round_trip_seconds: float = 0.0

    def close(self) -> None:
        getattr(self.supervisor, "disconnect", lambda: None)()


class InProcess:
    """Runs the executor in this process, for a window or a debugger. Nothing then survives a crash of the driver."""

    def start(self, source: bytes, environment: dict[str, str], keep_log: bool) -> None:
        self._executor = Executor([IDLE])

    def exchange(self, request: bytearray, hang_seconds: float) -> bytearray | dict[str, Any]:
        return bytearray().join(self._executor.execute(request))

    def stop(self, kill: bool) -> str:
        return ""


class OnShim(supervisor.Supervisor):
    """Runs the executor on the driver of a GPU of the catalogue, which it fetches first if need be."""

    def __init__(self, name: str) -> None:
        from vkbench.catalogue.entries import find_gpu
        from vkbench.catalogue.launch import architecture_for, worker_command

        super().__init__()
        gpu = find_gpu(name)
        self._variables = {
            **gpu.variables,
            supervisor.PYTHON_VARIABLE: shlex.join(worker_command(gpu, architecture_for(gpu))),
            # What the user has set up for this machine's own drivers must not reach these.
            **dict.fromkeys(("LD_PRELOAD", "VK_INSTANCE_LAYERS", "VK_LOADER_DRIVERS_SELECT"), ""),
            "VK_LOADER_LAYERS_DISABLE": "~implicit~",
            "MESA_SHADER_CACHE_DISABLE": "true",
        }

    def start(self, source: bytes, environment: dict[str, str], keep_log: bool) -> None:
        """The log is always kept, since the shims print warnings that mean nothing to a user."""
        super().start(source, self._variables | environment, True)


def connect(address: Address | None, gpu: str | None = None) -> Host:
    if gpu is not None:
        if address:
            raise InputError(f"choose one of {argument('gpu')} and {argument('host')}: the catalogue runs locally")
        return Host(OnShim(gpu))
    if address is None:
        return Host(InProcess() if os.environ.get(IN_PROCESS_VARIABLE) == "1" else supervisor.Supervisor())
    from vkbench.gpu.transport.remote import RemoteSupervisor

    remote = RemoteSupervisor(address)
    return Host(remote, address, remote.round_trip_seconds)
