"""Times pre-recorded work on the device, and keeps evidence that every repeat of it ran.

One repeat is: poison the outputs, timestamp, the passes, timestamp, digest the outputs. Only the passes are timed.
Vulkan's invariance rules make identical commands give identical bits, so every repeat's digest must equal that of
the output which is read back and checked.

Two timestamps and their barriers take time themselves, which each sample measures as its floor. Work that is too short
to outweigh the floor runs as several replicas between the same two timestamps.

On a device with no timestamps, each pass has a submission of its own, which the host times. The floor is then a
submission without a pass.

A pass may also have work that no command buffer holds, such as a copy by the host, which the worker's clock times.
"""

import struct
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from typing import NamedTuple, cast

import numpy as np

from vkbench.gpu.binding.api import vk
from vkbench.gpu.collectors import PipelineStatistics, QueryCollector
from vkbench.gpu.commands import Commands, run_once
from vkbench.gpu.device import Scope
from vkbench.gpu.measure.clock import Clock, clock_name, keep_busy
from vkbench.gpu.pipelines import Bound, Pipeline, compute_pipeline
from vkbench.gpu.resources import Buffer, Image
from vkbench.gpu.transfer import download_later, packed_bytes, run_and_download

POISON_WORD = 0x7FC0DEAD
"""The word that fills buffers before a repeat. As a float, it is a NaN."""
POISON_COLOR = (1.0, 0.0, 1.0, 0.0)
FLOOR = "(floor)"
# A late wake can make the difference of two host times negative, and a time of zero means that nothing ran.
LEAST_NS = 1.0
STATISTICS = (
    "input_assembly_primitives",
    "vertex_shader_invocations",
    "clipping_primitives",
    "fragment_shader_invocations",
    "compute_shader_invocations",
)
KEPT_SAMPLES = 16
# The host digests so many words at once, which stay in its cache. A numba kernel would take longer to load.
CACHED_WORDS = 2**16
DIGEST_LOAD_BYTES = 16
DIGEST_GROUP_BYTES = 64 * 64 * DIGEST_LOAD_BYTES

HostWork = Callable[[], Callable[[], float]]
"""Queues calls for the worker, and returns a function that gives the nanoseconds that they took."""


@dataclass(frozen=True)
class Pass:
    name: str
    """The pass's name. The times of passes with the same name add up."""
    record: Callable[[Commands, int], None]
    """Records the pass, given the commands and the number of the repeat."""
    counted: bool = True
    """Whether the pass counts towards the work's time. A baseline, for example, does not."""
    before: HostWork | None = None
    """Work that the host does before it submits the pass. Its time is added to the pass's."""
    meanwhile: HostWork | None = None
    """Work that the host does while the device runs the pass. A workload that has either kind has no replicas."""

    def record_once(self, commands: Commands) -> None:
        self.record(commands, 0)


class Replica(NamedTuple):
    """A copy of a workload's passes, with the same inputs. It shares nothing that they write."""

    passes: Sequence[Pass]
    outputs: Sequence[Buffer | Image]


class Sample(NamedTuple):
    host_ns: float
    span_ns: float
    passes_ns: dict[str, float]
    floor_ns: float
    """What the clock reads for an empty dispatch."""
    submissions: int


class ReadBack(NamedTuple):
    outputs: list[np.ndarray]
    agreeing_runs: int
    """The number of runs that gave these outputs."""
    runs: int


@dataclass
class _Submission:
    commands: Commands
    clock: Clock
    interval_names: list[str | None] = field(default_factory=list)
    before: HostWork | None = None
    meanwhile: HostWork | None = None

    def mark(self, ended: str | None) -> None:
        self.clock.mark()
        self.interval_names.append(ended)

    def run(self, by_host: bool) -> Callable[[], tuple[float, list[tuple[str | None, float]]]]:
        """Submit, and return a function that gives the host's time, and each interval with its name."""
        before_ns = self.before() if self.before else lambda: 0.0
        meanwhile_ns: list[Callable[[], float]] = []
        if work := self.meanwhile:
            elapsed_ns = self.commands.submit(meanwhile=lambda: meanwhile_ns.append(work()))
        else:
            elapsed_ns = self.commands.submit()
        intervals_ns = self.clock.read_later()

        def finished() -> tuple[float, list[tuple[str | None, float]]]:
            intervals = [float(elapsed_ns())] if by_host else intervals_ns().tolist()
            # Host work that outlasts the device's must not look like time that the timestamps have lost.
            overrun_ns = sum(max(each() - sum(intervals), 0) for each in meanwhile_ns)
            intervals[-1] += before_ns()
            named = list(zip(self.interval_names[-len(intervals) :], intervals, strict=True))
            return elapsed_ns() + before_ns() - overrun_ns, named

        return finished


def digest(data: np.ndarray) -> int:
    """The digest that gpu/digest.comp gives for these bytes."""
    words = data.view(np.uint32).ravel()
    chunks = (words[start : start + CACHED_WORDS] for start in range(0, len(words), CACHED_WORDS))
    return sum(int((chunk ^ chunk >> 15).sum(dtype=np.uint32)) for chunk in chunks) % 2**32


def draw_untimed(passes: Sequence[Pass], frame: Image) -> np.ndarray:
    """Run each pass once, in a submission of its own, and return the bytes of the frame that they draw."""
    return run_and_download(frame.scope.gpu, [each.record_once for each in passes], frame)


class Meter:
    def __init__(
        self, scope: Scope, replicas: Sequence[Replica], repeats: int = 1, period: int = 1, submit_apart: bool = False
    ) -> None:
        """`period` is how many repeats differ in their commands. `submit_apart` gives each pass its own submission."""
        self._scope, self._replicas = scope, replicas
        self._by_host = clock_name(scope.gpu) == "host"
        self._has_host_times = self._by_host or any(each.before or each.meanwhile for each in replicas[0].passes)
        self.repeats, self._period, self._submit_apart = repeats, period, submit_apart or self._has_host_times
        self._runs = 0
        self._recorded: dict[int, list[_Submission]] = {}
        self._idle: list[_Submission] = []
        self._digests_seen: Counter[tuple[int, ...]] = Counter()
        self._samples: list[Callable[[], Sample]] = []
        """The samples whose digests may not have been counted yet."""
        self.latest_digests: deque[Callable[[], np.ndarray]] = deque(maxlen=KEPT_SAMPLES)
        """The digests of the latest samples, as they were downloaded."""
        self.pipelines: dict[Pipeline, None] = {}
        """The pipelines of the counted passes, in the order of their first use."""
        outputs = replicas[0].outputs
        self._digests = Buffer(scope, 4 * repeats * len(replicas) * len(outputs))
        self._digests_on_host = Buffer(scope, self._digests.size, host=True)
        staging = [self._staging_for(output) for output in outputs]
        self._digested = [
            [buffer or cast(Buffer, output) for buffer, output in zip(staging, replica.outputs, strict=True)]
            for replica in replicas
        ]
        pipeline = compute_pipeline(scope.gpu, "gpu/digest.comp", ("buffer", "buffer"))
        buffers = dict.fromkeys(chain.from_iterable(self._digested))
        self._digesters = {buffer: Bound(scope, pipeline, [buffer, self._digests]) for buffer in buffers}

    def _staging_for(self, output: Buffer | Image) -> Buffer | None:
        """A zero-padded buffer to copy the output into, unless the digest can read the output itself."""
        size = -(-packed_bytes(output) // DIGEST_LOAD_BYTES) * DIGEST_LOAD_BYTES
        if isinstance(output, Buffer) and output.size == size:
            return None
        staging = Buffer(self._scope, size)
        with run_once(self._scope.gpu) as commands:
            commands.fill(staging, 0)
        return staging

    def sample(self) -> Callable[[], Sample]:
        """Queue a sample, and return a function that waits for it."""
        first, runs = self._runs % self._period, self.repeats * len(self._replicas)
        if first not in self._recorded:
            self._recorded[first] = self._record(len(self._replicas[0].passes), first)
        self._runs += runs
        self._digests_on_host.write(np.full(self._digests.size // 4, POISON_WORD, np.uint32))
        sample = self._run(self._recorded[first])
        digests = self._digests_on_host.read_later(np.uint32)
        self.latest_digests.append(digests)

        def finished() -> Sample:
            self._digests_seen.update(map(tuple, digests().reshape(runs, -1).tolist()))
            if self._has_host_times and (digests() == POISON_WORD).all():
                # The host's clock runs even if the device executes nothing, which a device's clock shows as zero.
                return sample()._replace(passes_ns=dict.fromkeys(sample().passes_ns, 0.0))
            return sample()

        self._samples.append(cache(finished))
        return self._samples[-1]

    def idle_samples(self, count: int) -> list[Callable[[], Sample]]:
        """Samples with the passes left out. They leave poison in the outputs."""
        self._idle = self._idle or self._record(0, 0)
        return [self._run(self._idle) for _ in range(count)]

    def collect(self, collectors: Sequence[QueryCollector]) -> dict[str, float]:
        """The collectors' counts over the counted passes of one run. It is not timed, since queries cost time."""
        totals: dict[str, float] = {}
        for each in self._replicas[0].passes if collectors else ():
            active = collectors if each.counted else ()
            with run_once(self._scope.gpu) as commands, ExitStack() as queries:
                for collector in active:
                    queries.enter_context(collector.around(commands))
                each.record_once(commands)
            for name, count in (item for collector in active for item in collector.read().items()):
                totals[name] = totals.get(name, 0) + count
        return totals

    def statistics(self) -> Callable[[], Counter[str]]:
        """Queue an untimed run, and return a function that gives its pipeline statistics, if the device counts any."""
        gpu, counts = self._scope.gpu, []
        for each in self._replicas[0].passes if gpu.has("pipelineStatisticsQuery") else ():
            collector = gpu.shared("statistics", lambda: PipelineStatistics(gpu.scope, *STATISTICS))
            with run_once(gpu) as commands, collector.around(commands) if each.counted else nullcontext():
                each.record_once(commands)
            counts += [collector.read_later()] if each.counted else []
        return lambda: sum((Counter(each()) for each in counts), Counter())

    def read_back(self, known_digests: Sequence[int] = ()) -> Callable[[], ReadBack]:
        """Queue the download of the last run's outputs, unless they are known, and return a function that waits."""
        if known_digests:
            return lambda: ReadBack([], *self.runs_with(known_digests))
        downloads = [download_later(self._scope.gpu, buffer) for buffer in self._digested[-1]]

        def finished() -> ReadBack:
            padded = [download() for download in downloads]
            sizes = map(packed_bytes, self._replicas[0].outputs)
            outputs = [data[:size] for data, size in zip(padded, sizes, strict=True)]
            return ReadBack(outputs, *self.runs_with([digest(data) for data in padded]))

        return finished

    def runs_with(self, digests: Sequence[int]) -> tuple[int, int]:
        """How many runs, each one repeat of one replica, left outputs with these digests; and how many there were."""
        while self._samples:
            self._samples.pop()()
        return self._digests_seen[tuple(digests)], self._runs

    def _run(self, submissions: list[_Submission]) -> Callable[[], Sample]:
        readings = [each.run(self._by_host) for each in submissions]

        def finished() -> Sample:
            host_ns = span_ns = 0.0
            passes_ns: dict[str, float] = {}
            for elapsed_ns, intervals in (reading() for reading in readings):
                host_ns += elapsed_ns
                for name, interval in intervals:
                    span_ns += interval
                    if name:
                        passes_ns[name] = passes_ns.get(name, 0.0) + interval
            floor_ns = passes_ns.pop(FLOOR)
            if self._by_host:
                parts = Counter(each.interval_names[-1] for each in submissions)
                passes_ns = {name: max(time - parts[name] * floor_ns, LEAST_NS) for name, time in passes_ns.items()}
            return Sample(host_ns, span_ns, passes_ns, floor_ns, len(readings))

        return cache(finished)

    def _record(self, pass_count: int, first: int) -> list[_Submission]:
        submissions = [self._begin()]
        submissions[0].commands.fill(self._digests, 0)

        def next_step() -> _Submission:
            if self._submit_apart:
                submissions.append(self._begin())
            return submissions[-1]

        for repeat in range(self.repeats):
            runs = range(repeat * len(self._replicas), (repeat + 1) * len(self._replicas))
            with submissions[-1].commands.labelled("poison the outputs"):
                self._poison(submissions[-1])
            for index in range(pass_count):
                each, step = self._replicas[0].passes[index], next_step()
                step.before, step.meanwhile = each.before, each.meanwhile
                if self._by_host:
                    keep_busy(step.commands, groups=1, rounds=0)
                with step.commands.labelled(f"{'timed' if each.counted else 'not counted'}: {each.name}"):
                    self._time_pass(step, index, [(first + run) % self._period for run in runs])
            with next_step().commands.labelled("digest the outputs"):
                self._digest(submissions[-1].commands, runs)
        last = submissions[-1]
        last.commands.copy(self._digests, self._digests_on_host)
        last.mark(None)
        floor = next_step() if self._by_host else last
        keep_busy(floor.commands, groups=1, rounds=0)
        floor.mark(FLOOR)
        return submissions

    def _begin(self) -> _Submission:
        commands = Commands(self._scope)
        marks = 4 if self._submit_apart else 3 + self.repeats * (1 + len(self._replicas[0].passes))
        clock = Clock(self._scope, commands, marks)
        clock.mark()
        return _Submission(commands, clock)

    def _poison(self, submission: _Submission) -> None:
        commands = submission.commands
        for replica in self._replicas:
            for output in replica.outputs:
                if isinstance(output, Buffer):
                    commands.fill(output, POISON_WORD)
                else:
                    commands.clear(output, POISON_COLOR)
        submission.clock.await_transfers()
        commands.rest()
        submission.mark(None)

    def _time_pass(self, submission: _Submission, index: int, numbers: Sequence[int]) -> None:
        """Record one pass of every replica, with no barrier between replicas, and then a timestamp."""
        vk.in_timed_pass, bound_before = True, len(submission.commands.pipelines)
        try:
            for replica, number in zip(self._replicas, numbers, strict=True):
                if replica is not self._replicas[0]:
                    submission.commands.overlap()
                replica.passes[index].record(submission.commands, number)
        finally:
            vk.in_timed_pass = False
        if self._replicas[0].passes[index].counted:
            self.pipelines |= dict.fromkeys(submission.commands.pipelines[bound_before:])
        submission.mark(self._replicas[0].passes[index].name)

    def _digest(self, commands: Commands, runs: range) -> None:
        for run, replica, buffers in zip(runs, self._replicas, self._digested, strict=True):
            for index, (output, buffer) in enumerate(zip(replica.outputs, buffers, strict=True)):
                if buffer is not output:
                    commands.copy(output, buffer)
                slot = struct.pack("=I", run * len(buffers) + index)
                commands.dispatch(self._digesters[buffer], -(-buffer.size // DIGEST_GROUP_BYTES), push=slot)
