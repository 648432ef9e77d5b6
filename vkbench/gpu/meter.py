"""Times pre-recorded work on the device, and keeps evidence that every repeat of it ran.

One repeat is: poison the outputs, timestamp, the passes, timestamp, digest the outputs. Only the passes are timed.
Vulkan's invariance rules make identical commands give identical bits, so every repeat's digest must equal that of
the output which is read back and checked.
"""

import struct
from collections import Counter
from collections.abc import Callable, Sequence
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vkbench.gpu.clock import Clock
from vkbench.gpu.commands import Commands, run_once
from vkbench.gpu.device import Scope
from vkbench.gpu.pipelines import Bound, compute_pipeline
from vkbench.gpu.resources import Buffer, Image
from vkbench.gpu.transfer import download, packed_bytes

POISON_WORD = 0x7FC0DEAD
"""A NaN, as a float."""
POISON_COLOR = (1.0, 0.0, 1.0, 0.0)
DIGEST_LOAD_BYTES = 16
DIGEST_GROUP_BYTES = 64 * 64 * DIGEST_LOAD_BYTES

RECORDING_PASS = ContextVar("RECORDING_PASS", default=False)
"""Lets the self-test plant a fault in timed commands alone."""


@dataclass(frozen=True)
class Pass:
    name: str
    """Passes of one name add up."""
    record: Callable[[Commands, int], None]
    """Given the commands and the number of the repeat."""
    counted: bool = True
    """False for what runs beside the work but is no part of its time, such as a baseline."""


class Sample(NamedTuple):
    host_ns: float
    span_ns: float
    passes_ns: dict[str, float]


@dataclass
class _Submission:
    commands: Commands
    clock: Clock
    interval_names: list[str | None] = field(default_factory=list)

    def mark(self, ended: str | None) -> None:
        self.clock.mark()
        self.interval_names.append(ended)


def digest(data: np.ndarray) -> int:
    """What digest.comp gives for these bytes."""
    words = data.view(np.uint32)
    return int((words ^ (words >> 15)).sum(dtype=np.uint32))


class Meter:
    def __init__(
        self,
        scope: Scope,
        passes: Sequence[Pass],
        outputs: Sequence[Buffer | Image],
        repeats: int = 1,
        period: int = 1,
        submit_apart: bool = False,
    ) -> None:
        """`period` is how many repeats differ in their commands. `submit_apart` gives each pass its own submission."""
        self._scope, self._passes, self._outputs = scope, passes, outputs
        self.repeats, self._period, self._submit_apart = repeats, period, submit_apart
        self._repeats_run = 0
        self._recorded: dict[int, list[_Submission]] = {}
        self._digests_seen: Counter[tuple[int, ...]] = Counter()
        self._digests = Buffer(scope, 4 * repeats * len(outputs))
        self._digests_on_host = Buffer(scope, self._digests.size, host=True)
        self._copies = [self._whole_words(output) for output in outputs]
        pipeline = compute_pipeline(scope.gpu, "digest.comp", ("buffer", "buffer"))
        self._digesters = [Bound(scope, pipeline, [copy, self._digests]) for copy in self._copies]

    def _whole_words(self, output: Buffer | Image) -> Buffer:
        """The output itself if the digest can read it, or else a zero-padded buffer to copy it into."""
        size = -(-packed_bytes(output) // DIGEST_LOAD_BYTES) * DIGEST_LOAD_BYTES
        if isinstance(output, Buffer) and output.size == size:
            return output
        copy = Buffer(self._scope, size)
        with run_once(self._scope.gpu) as commands:
            commands.fill(copy, 0)
        return copy

    def sample(self) -> Sample:
        first = self._repeats_run % self._period
        if first not in self._recorded:
            self._recorded[first] = self._record(self._passes, first)
        self._repeats_run += self.repeats
        self._digests_on_host.write(np.zeros(self._digests.size, np.uint8))
        sample = self._run(self._recorded[first])
        self._digests_seen.update(map(tuple, self._digests_on_host.read(np.uint32).reshape(self.repeats, -1).tolist()))
        return sample

    def idle_samples(self, count: int) -> list[Sample]:
        """Samples with the passes left out. They leave poison in the outputs."""
        submissions = self._record([], 0)
        return [self._run(submissions) for _ in range(count)]

    def read_back(self) -> tuple[list[np.ndarray], int, int]:
        """The last repeat's outputs as bytes, the number of repeats that gave just those, and the number in all."""
        padded = [download(self._scope.gpu, copy) for copy in self._copies]
        agreeing = self._digests_seen[tuple(map(digest, padded))]
        outputs = [data[: packed_bytes(output)] for data, output in zip(padded, self._outputs, strict=True)]
        return outputs, agreeing, self._repeats_run

    def _run(self, submissions: list[_Submission]) -> Sample:
        host_ns = span_ns = 0.0
        passes_ns: dict[str, float] = {}
        for submission in submissions:
            host_ns += submission.commands.submit()
            for name, interval in zip(submission.interval_names, submission.clock.intervals_ns().tolist(), strict=True):
                span_ns += interval
                if name:
                    passes_ns[name] = passes_ns.get(name, 0.0) + interval
        return Sample(host_ns, span_ns, passes_ns)

    def _record(self, passes: Sequence[Pass], first: int) -> list[_Submission]:
        submissions = [self._begin()]
        submissions[0].commands.fill(self._digests, 0)
        for repeat in range(self.repeats):
            self._poison(submissions[-1].commands)
            submissions[-1].mark(None)
            for index, each in enumerate(passes):
                if index and self._submit_apart:
                    submissions.append(self._begin())
                context = copy_context()
                context.run(RECORDING_PASS.set, True)
                context.run(each.record, submissions[-1].commands, (first + repeat) % self._period)
                submissions[-1].mark(each.name)
            self._digest(submissions[-1].commands, repeat)
        submissions[-1].commands.copy(self._digests, self._digests_on_host)
        submissions[-1].mark(None)
        return submissions

    def _begin(self) -> _Submission:
        commands = Commands(self._scope)
        clock = Clock(self._scope, commands, 2 + self.repeats * (1 + len(self._passes)))
        clock.mark()
        return _Submission(commands, clock)

    def _poison(self, commands: Commands) -> None:
        for output in self._outputs:
            if isinstance(output, Buffer):
                commands.fill(output, POISON_WORD)
            else:
                commands.clear(output, POISON_COLOR)
        commands.rest()

    def _digest(self, commands: Commands, repeat: int) -> None:
        for index, (output, copy) in enumerate(zip(self._outputs, self._copies, strict=True)):
            if copy is not output:
                commands.copy(output, copy)
            slot = struct.pack("=I", repeat * len(self._outputs) + index)
            commands.dispatch(self._digesters[index], -(-copy.size // DIGEST_GROUP_BYTES), push=slot)
