"""Each way to get textures from the worker's memory into images."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

from vkbench.errors import UnsupportedError
from vkbench.gpu.commands import Commands, run_once
from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import Pass
from vkbench.gpu.resources import Buffer, Image, Use
from vkbench.gpu.streaming import SecondQueueCopy, WorkerBytes, as_laid_out, host_copy, require_host_copy
from vkbench.kit.suite import Metrics
from vkbench.suites.uploads.payload import Payload

HOST_PASS = "host"
Nanoseconds = Callable[[], float]
Record = Callable[[Commands, int], None]


def _nothing(_commands: Commands, _repeat: int) -> None:
    """The commands of a pass whose work is all the host's."""


class Path(ABC):
    """The images, and the work that fills them. Transfer usages are also for poisoning and for reading every byte."""

    uses: tuple[Use, ...] = ()

    def __init__(self, scope: Scope, payload: Payload) -> None:
        self._gpu, self._payload = scope.gpu, payload
        uses: tuple[Use, ...] = (*self.uses, "sampled", "transfer_dst", "transfer_src")
        is_linear = "mapped" in uses
        self.images = [
            Image(scope, payload.format, *payload.size, uses, levels=payload.levels, linear=is_linear)
            for _ in payload.textures
        ]
        self.metrics: Metrics = {"allocated_bytes": self.images[0].allocated_bytes}
        with run_once(scope.gpu) as commands:
            self._make_sampleable(commands)

    def _make_sampleable(self, commands: Commands) -> None:
        commands.wait(*((image, "sampled") for image in self.images))

    def _source(self, scope: Scope) -> WorkerBytes:
        return scope.borrow(self._payload, lambda _owner: WorkerBytes(scope.gpu, self._payload.packed()))

    @abstractmethod
    def _write(self) -> None:
        """The host's own share of the work."""

    def _timed(self, work: Callable[[], object]) -> Nanoseconds:
        with self._gpu.stopwatch() as elapsed_ns:
            work()
        return elapsed_ns

    def passes(self) -> list[Pass]:
        return [Pass(HOST_PASS, _nothing, before=partial(self._timed, self._write))]

    def beside(self, name: str, frame: Record) -> list[Pass]:
        """Passes in which the upload is under way while the frame is drawn. The first has the frame's time."""
        return [Pass(name, frame, counted=False, meanwhile=partial(self._timed, self._write))]


class Staging(Path):
    def __init__(self, scope: Scope, payload: Payload) -> None:
        super().__init__(scope, payload)
        self._bytes = self._source(scope)
        # As in an engine's ring, the host fills one buffer while the device copies from another.
        self._staging, self._next = (Buffer(scope, payload.packed_bytes, host=True) for _ in range(2))

    def _write(self) -> None:
        self._bytes.write_to(self._staging.mapped())

    def _write_next(self) -> None:
        self._bytes.write_to(self._next.mapped())

    def _copy(self, commands: Commands, _repeat: int) -> None:
        commands.discard(self.images, "transfer_dst")
        for image, pieces in zip(self.images, self._payload.pieces, strict=True):
            commands.overlap()
            commands.copy_to_image(self._staging, image, pieces)
        self._make_sampleable(commands)

    def passes(self) -> list[Pass]:
        return [*super().passes(), Pass("copy", self._copy)]

    def beside(self, name: str, frame: Record) -> list[Pass]:
        def record(commands: Commands, repeat: int) -> None:
            self._copy(commands, repeat)
            frame(commands, repeat)

        return [Pass(name, record, counted=False, meanwhile=partial(self._timed, self._write_next))]


class TransferQueue(Staging):
    def __init__(self, scope: Scope, payload: Payload) -> None:
        if not scope.gpu.second_queue:
            raise UnsupportedError("the device lacks a transfer queue: it has only the one that draws")
        super().__init__(scope, payload)
        self.metrics["queue"] = scope.gpu.second_queue.kind
        self._queue = SecondQueueCopy(scope, self._staging, dict(zip(self.images, payload.pieces, strict=True)))

    def _acquire(self) -> Pass:
        return Pass("acquire", _nothing, counted=False, before=partial(self._timed, self._queue.acquire))

    def passes(self) -> list[Pass]:
        host, _ = super().passes()
        return [host, Pass("copy", _nothing, before=self._queue.run), self._acquire()]

    def beside(self, name: str, frame: Record) -> list[Pass]:
        return [Pass(name, frame, counted=False, meanwhile=partial(self._queue.run, self._write_next)), self._acquire()]


class HostCopy(Path):
    uses = ("host_transfer",)

    def __init__(self, scope: Scope, payload: Payload) -> None:
        require_host_copy(scope.gpu)
        if "host_image_transfer" not in scope.gpu.info.formats[payload.format.name].optimal:
            raise UnsupportedError(f"the device's host image copy does not take {payload.format.name}")
        super().__init__(scope, payload)
        self._copies = list(map(partial(host_copy, self._source(scope)), self.images, payload.pieces))

    def _write(self) -> None:
        for copy in self._copies:
            copy()


class Linear(Path):
    uses = ("mapped",)

    def __init__(self, scope: Scope, payload: Payload) -> None:
        super().__init__(scope, payload)
        self.metrics["device_local"] = self.images[0].is_device_local
        self._writes = []
        for image, texture in zip(self.images, payload.textures, strict=True):
            levels = [blocks.reshape(len(blocks), -1) for blocks in map(texture.blocks, range(payload.levels))]
            self._writes.append((WorkerBytes(scope.gpu, as_laid_out(image, levels)), image.map()))

    def _write(self) -> None:
        for source, address in self._writes:
            source.write_to(address)


PATHS: dict[str, type[Path]] = {
    "staging": Staging,
    "transfer-queue": TransferQueue,
    "host-copy": HostCopy,
    "linear": Linear,
}
