"""Runs cases on one device, in batches whose samples are interleaved, and survives the driver's failures.

When a Vulkan call fails, or the driver crashes or hangs, the case that made the call is an error. The device is then
opened again, and the unfinished cases of the batch start anew.
"""

import random
import time
from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import count, groupby, pairwise
from typing import NamedTuple

import numpy as np

from vkbench.errors import CaseError, DeviceError, DeviceLostError, NoDeviceError, UnsupportedError
from vkbench.gpu.commands import seconds_to_run
from vkbench.gpu.counters import COUNTERS_NEED, choose_counters
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.instance import PhysicalDevice
from vkbench.gpu.link import Call
from vkbench.gpu.state import described_state
from vkbench.results.schema import TIMED, Case
from vkbench.runner import counters
from vkbench.runner.cooling import Cooling
from vkbench.runner.judging import judge, storable
from vkbench.runner.measurement import Measurement
from vkbench.runner.plan import PlannedCase, Settings
from vkbench.runner.sensors import host_load
from vkbench.suites.base import Bench, Sampled
from vkbench.texture.encodings import Textures
from vkbench.timing import throttling
from vkbench.timing.host_load import load_between
from vkbench.timing.rules import GOVERNOR_SECONDS, rounds_per_trip

# A batch is what a kill can lose, so it closes at this many cases, or once preparing it has taken this long.
# A GPU's cases are quick, and each of its batches starts with raising the clocks, so it takes more of them.
SOFTWARE_BATCH_CASES, BATCH_CASES = 12, 48
BATCH_PREPARATION_SECONDS = 10.0
# A batch also closes once it holds this share of the heap, which leaves room for the largest next case.
BATCH_HEAP_SHARE = 0.2
# A GPU takes a moment to come back from a reset, so opening it again is tried after each of these pauses.
REOPENING_PAUSES_SECONDS = (0.0, 0.5, 2.0)
# A case is sampled at most this often because the device throttled.
MOST_SAMPLINGS = 3
OUT_OF_MEMORY = "the host ran out of memory"


class Finished(NamedTuple):
    case: Case
    pictures: dict[str, np.ndarray]
    assembly: dict[str, str]
    ends_batch: bool = False


@dataclass(eq=False)
class _Active:
    planned: PlannedCase
    case: Case
    scope: Scope
    measurement: Measurement | None = None
    """The measurement in progress, or None once the case has been judged or has failed."""
    pictures: dict[str, np.ndarray] = field(default_factory=dict)
    assembly: dict[str, str] = field(default_factory=dict)
    sampled: Sampled | None = None
    """What the rest of its group needs of the case, once it has been judged."""
    is_settled: bool = False
    """Whether the case has its status."""
    last_call: Call | None = None
    """A call that follows the destruction of the case's objects. Until it has run, the driver may still crash."""

    @property
    def is_confirmed(self) -> bool:
        """Whether nothing can change the case any more. A group's cases wait for the end of their batch."""
        return self.group is None and bool(self.last_call and self.last_call.is_done)

    def fail(self, error: Exception) -> None:
        self.case.status = "unsupported" if isinstance(error, UnsupportedError) else "error"
        self.case.reason = OUT_OF_MEMORY if isinstance(error, MemoryError) else str(error)
        self.case.time, self.measurement, self.sampled, self.is_settled = None, None, None, True
        self.case.state = described_state(self.scope) if self.case.status == "error" else {}

    @property
    def group(self) -> Hashable:
        return self.planned.group


class BatchRunner:
    def __init__(
        self,
        physical_device: PhysicalDevice,
        textures: Textures,
        settings: Settings,
        cooling: Cooling | None = None,
        starting: Callable[[str], None] | None = None,
    ) -> None:
        self._physical_device, self._textures, self._settings = physical_device, textures, settings
        self._cooling, self._starting = cooling, starting or (lambda _id: None)
        self._order, self._rounds = random.Random(0), count()
        self._has_been_open = False
        self._batch_starters: set[str] = set()
        """The cases that failed beside others, which may only have taken the memory that they need."""

    def run(self, cases: Sequence[PlannedCase]) -> Generator[Finished]:
        """Yield each case as it finishes. Raises DeviceError if the device cannot be kept open."""
        self._waiting = deque(cases)
        self._counters = choose_counters(self._physical_device, self._settings.counters)
        self._needs = list(dict.fromkeys(need for case in cases for need in case.suite.needs))
        self._needs += [COUNTERS_NEED] * bool(self._counters)
        while self._waiting:
            with self._open_again() if self._has_been_open else self._open() as gpu:
                self._bench = Bench(gpu, self._textures, self._settings.quick, self._settings.save_images)
                self._has_been_open, self._has_failed = True, False
                while self._waiting and not self._has_failed:
                    yield from self._batch()

    def _open(self) -> Gpu:
        try:
            return Gpu(self._physical_device, self._needs)
        except DeviceError as error:
            raise NoDeviceError(f"cannot open {self._physical_device.info.name}: {error}") from None

    def _open_again(self) -> Gpu:
        for pause in REOPENING_PAUSES_SECONDS:
            time.sleep(pause)
            try:
                with ExitStack() as on_failure:
                    gpu = on_failure.enter_context(Gpu(self._physical_device, self._needs))
                    seconds_to_run(gpu, lambda _commands: None)
                    on_failure.pop_all()
                    return gpu
            except DeviceError as error:
                cause = error
        raise DeviceError(f"the device was lost and cannot be opened again: {cause}")

    def _batch(self) -> Iterator[Finished]:
        link, batch = self._bench.gpu.link, deque[_Active]()
        with ExitStack() as scopes:
            try:
                self._fill(batch, scopes)
                self._sample([active for active in batch if active.measurement])
                for active, following in list(pairwise([*batch, batch[-1]])):
                    for each in (active, following):  # The next case's outputs come with this one's probes.
                        self._measure(each, Measurement.queue_read_back)
                    self._attempt(active, self._judge)
                    active.scope.close()
                    active.measurement, active.is_settled, active.last_call = None, True, link.operation("clock")
                    while batch[0] is not active and batch[0].is_confirmed:
                        yield Finished(batch[0].case, batch[0].pictures, batch.popleft().assembly)
                link.wait()
            except DeviceError as error:
                self._has_failed = True
                self._blame(error, batch)
                for active in batch:
                    active.is_settled &= not active.sampled  # A group is sampled again as a whole.
            link.subject = None
        self._waiting.extendleft(active.planned for active in reversed(batch) if not active.is_settled)
        settled = [active for active in batch if active.is_settled]
        for group, members in groupby(settled, lambda active: active.group):
            if group is not None:
                sampled = [active.sampled or Sampled(active.case, None, {}, {}) for active in members]
                settled[0].planned.suite.relate_group(sampled)
        for active in settled:
            yield Finished(active.case, active.pictures, active.assembly, active is settled[-1])

    def _blame(self, error: DeviceError, batch: Sequence[_Active]) -> None:
        subject = error.subject or self._bench.gpu.link.subject
        if self._cooling and subject is self._cooling:
            self._cooling.has_control = False
            return
        culprit = next((active for active in batch if active.case is subject), batch[0])
        if isinstance(error, DeviceLostError) or not self._deserves_more_memory(culprit, batch):
            culprit.fail(error)

    def _deserves_more_memory(self, culprit: _Active, batch: Sequence[_Active]) -> bool:
        """Whether a case that failed should be tried again at the start of a batch. If so, that is arranged."""
        earlier = list(batch)[: batch.index(culprit)]
        is_crowded = any(
            active.measurement and (active.group is None or active.group != culprit.group) for active in earlier
        )
        if culprit.planned.id in self._batch_starters or not is_crowded:
            return False
        self._batch_starters.add(culprit.planned.id)
        return True

    def _fill(self, batch: deque[_Active], scopes: ExitStack) -> None:
        deadline = time.monotonic() + BATCH_PREPARATION_SECONDS
        suite = self._waiting[0].suite
        most = SOFTWARE_BATCH_CASES if self._physical_device.info.is_software else BATCH_CASES
        while self._waiting and self._waiting[0].suite is suite:
            held = any(active.measurement for active in batch)
            crowded = self._bench.gpu.memory_share > BATCH_HEAP_SHARE or self._waiting[0].id in self._batch_starters
            is_within_a_group = (
                bool(batch) and batch[-1].group is not None and batch[-1].group == self._waiting[0].group
            )
            is_full = len(batch) >= most or (held and crowded) or time.monotonic() > deadline
            if batch and is_full and not is_within_a_group:
                return
            planned = self._waiting.popleft()
            self._starting(planned.id)
            case = Case(id=planned.id, suite=suite.name, params=planned.params, status="ok")
            batch.append(_Active(planned, case, scopes.enter_context(Scope(self._bench.gpu))))
            self._attempt(batch[-1], self._prepare)
            if case.reason == OUT_OF_MEMORY and self._deserves_more_memory(batch[-1], batch):
                self._waiting.appendleft(batch.pop().planned)

    def _sample(self, cases: list[_Active]) -> None:
        """Sample the cases, and again after the device has cooled, if it throttled."""
        gpu, cooling = self._bench.gpu, self._cooling
        for sampling in range(1, MOST_SAMPLINGS + 1) if cases else ():
            self._raise_clocks(cases)
            if cooling:
                gpu.link.subject = cooling
                cooling.prepare(gpu)
            load = self._interleave(cases)
            gpu.link.subject = cooling
            control = cooling.check(gpu, load) if cooling else None
            if not cooling or control is None:
                return
            slowdowns = {active: max(control, active.measurement.drift) for active in cases if active.measurement}
            slowed = [active for active in slowdowns if slowdowns[active] > throttling.threshold(gpu.info.is_software)]
            cases = _with_their_groups(slowed, cases)
            again = bool(cases) and sampling < MOST_SAMPLINGS and cooling.wait(gpu, control)
            for active in cases:
                assert active.measurement
                if again:
                    active.measurement.restart()
                elif active in slowed:
                    active.measurement.throttling = slowdowns[active]
            if not again:
                return

    def _raise_clocks(self, cases: list[_Active]) -> None:
        """Run untimed work to raise a GPU's clocks: it idled while the host prepared this batch and judged the last."""
        seconds = (
            0 if self._physical_device.info.is_software else min(GOVERNOR_SECONDS, self._settings.limits.max_seconds)
        )
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and any(active.measurement for active in cases):
            self._queue_rounds(list(cases))
            for active in cases:
                self._measure(active, Measurement.drop_queued)

    def _interleave(self, cases: list[_Active]) -> float | None:
        """Sample until every case has enough, and return the host's load meanwhile."""
        first = before = after = host_load(self._bench.gpu)
        unfinished = list(cases)
        while unfinished:
            for active in unfinished:
                if active.measurement and active.group is not None:
                    active.measurement.companions = [
                        each.measurement for each in _with_their_groups([active], cases) if each.measurement
                    ]
            self._queue_rounds(unfinished)
            before, after = after, host_load(self._bench.gpu)
            take = partial(Measurement.take_queued, load_before=before, load_after=after)
            unfinished = _with_their_groups(
                [active for active in unfinished if self._measure(active, take)], unfinished
            )
        return load_between(first, after)

    def _queue_rounds(self, cases: list[_Active]) -> None:
        """Queue one sample of each case per round, in a new order each time, so that drift touches all alike."""
        round_seconds = sum(active.measurement.sample_seconds for active in cases if active.measurement)
        for _ in range(rounds_per_trip(round_seconds, self._physical_device.instance.host.round_trip_seconds)):
            self._order.shuffle(cases)
            queue = partial(Measurement.queue_sample, round_number=next(self._rounds))
            for active in cases:
                self._measure(active, queue)

    def _measure(self, active: _Active, step: Callable[[Measurement], bool | None]) -> bool | None:
        measurement = active.measurement
        return self._attempt(active, lambda _active: step(measurement)) if measurement else False

    def _attempt(self, active: _Active, step: Callable[[_Active], bool | None]) -> bool | None:
        """Run a step of a case that has no status yet, and return its result. A DeviceError ends the batch."""
        self._bench.gpu.link.subject = active.case
        if active.is_settled:
            return False
        try:
            return step(active)
        except (UnsupportedError, CaseError, MemoryError) as error:
            active.fail(error)
        active.scope.close()
        return False

    def _prepare(self, active: _Active) -> None:
        suite, params = active.planned.suite, active.planned.params
        if suite.textured and "texture" in params and not suite.takes_any_shape:
            active.case.encoder = self._textures.encoder(params)
        active.case.metrics.update(storable(suite.host_metrics(self._bench, params)))
        workload = suite.prepare(self._bench, active.scope, params)
        active.measurement = Measurement(active.scope, workload, self._settings.limits)

    def _judge(self, active: _Active) -> None:
        case, measurement = active.case, active.measurement
        assert measurement
        suite = active.planned.suite
        active.pictures, active.assembly = judge(case, suite, measurement, self._settings.save_images)
        case.metrics.update(storable(counters.count(self._bench.gpu, suite, measurement.workload, self._counters)))
        case.state = {} if case.status in TIMED else described_state(active.scope)
        if active.group is not None:
            active.sampled = Sampled(case, measurement.workload, measurement.times_by_round, active.pictures)


def _with_their_groups(chosen: list[_Active], cases: list[_Active]) -> list[_Active]:
    """The chosen cases, and those of `cases` that are still being measured in a group with one."""
    groups = {active.group for active in chosen} - {None}
    return [active for active in cases if active in chosen or (active.measurement and active.group in groups)]
