"""Runs cases on one device, in batches whose samples are interleaved, and survives the device's failures."""

import math
import random
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import cycle
from typing import NamedTuple

import numpy as np

from vkbench.errors import DeviceError, DeviceLostError, NoDeviceError, UnsupportedError
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.instance import PhysicalDevice
from vkbench.results.schema import Case
from vkbench.runner.measurement import Measurement
from vkbench.runner.plan import PlannedCase, Settings
from vkbench.suites.base import Bench, Metrics
from vkbench.texture.encodings import Textures
from vkbench.timing.rules import GOVERNOR_SECONDS

# A batch is what a kill can lose, so it closes at this many cases, or once preparing it has taken this long.
BATCH_CASES = 12
BATCH_PREPARATION_SECONDS = 10.0
# A batch also closes once it holds this share of the heap, which leaves room for the largest next case.
BATCH_HEAP_SHARE = 0.2
# A device that hangs, or is lost before it has run anything, this often with no case finished is not coming back.
MOST_LOSSES_IN_A_ROW = 3


class Finished(NamedTuple):
    case: Case
    pictures: dict[str, np.ndarray]
    ends_batch: bool = False


@dataclass
class _Active:
    planned: PlannedCase
    case: Case
    scope: Scope
    measurement: Measurement | None = None
    """The measurement in progress, or None once the case has failed."""
    pictures: dict[str, np.ndarray] = field(default_factory=dict)


class BatchRunner:
    def __init__(
        self,
        physical_device: PhysicalDevice,
        textures: Textures,
        settings: Settings,
        starting: Callable[[str], None] | None = None,
    ) -> None:
        self._physical_device, self._textures, self._settings = physical_device, textures, settings
        self._starting = starting or (lambda _id: None)
        self._order = random.Random(0)
        self._losses, self._lost = 0, False

    def run(self, cases: Sequence[PlannedCase]) -> Generator[Finished]:
        """Yield each case as it finishes. Raises DeviceError if the device cannot be kept open."""
        self._waiting = deque(cases)
        self._needs = list(dict.fromkeys(need for case in cases for need in case.suite.needs))
        while self._waiting:
            if self._losses >= MOST_LOSSES_IN_A_ROW:
                raise DeviceError(f"the device was lost {self._losses} times in a row")
            with self._open() as gpu:
                self._bench = Bench(gpu, self._textures, self._settings.quick, self._settings.save_images)
                self._lost = False
                while self._waiting and not self._lost:
                    yield from self._batch()

    def _open(self) -> Gpu:
        try:
            return Gpu(self._physical_device, self._needs)
        except DeviceError as error:
            if self._lost:
                raise DeviceError(f"the device was lost and cannot be opened again: {error}") from None
            raise NoDeviceError(f"cannot open {self._physical_device.info.name}: {error}") from None

    def _batch(self) -> Iterator[Finished]:
        with ExitStack() as scopes:
            batch = self._fill(scopes)
            self._raise_clocks(batch)
            self._interleave(batch)
            interrupted = []
            for active in batch:
                if active.measurement and self._lost:
                    interrupted.append(active.planned)
                    continue
                if active.measurement:
                    self._attempt(active, self._judge)
                active.scope.close()
                yield Finished(active.case, active.pictures, active is batch[-1] or self._lost)
                active.measurement, active.pictures = None, {}
            self._waiting.extendleft(reversed(interrupted))

    def _fill(self, scopes: ExitStack) -> list[_Active]:
        batch: list[_Active] = []
        deadline = time.monotonic() + BATCH_PREPARATION_SECONDS
        suite = self._waiting[0].suite
        while self._waiting and self._waiting[0].suite is suite and not self._lost:
            held = any(active.measurement for active in batch)
            full = len(batch) >= BATCH_CASES or (held and self._bench.gpu.memory_share > BATCH_HEAP_SHARE)
            if batch and (full or time.monotonic() > deadline):
                break
            planned = self._waiting.popleft()
            self._starting(planned.id)
            case = Case(id=planned.id, suite=suite.name, params=planned.params, status="ok")
            active = _Active(planned, case, scopes.enter_context(Scope(self._bench.gpu)))
            self._attempt(active, self._prepare)
            if case.status == "error" and held and not self._lost:
                # The case may only have found the memory taken by the others, so it starts the next batch.
                self._waiting.appendleft(planned)
                break
            batch.append(active)
        return batch

    def _raise_clocks(self, batch: list[_Active]) -> None:
        """Run untimed work to raise a GPU's clocks: it idled while the host prepared this batch and judged the last."""
        seconds = (
            0 if self._physical_device.info.is_software else min(GOVERNOR_SECONDS, self._settings.limits.max_seconds)
        )
        deadline = time.monotonic() + seconds
        for active in cycle(batch):
            if self._lost or time.monotonic() >= deadline or not any(each.measurement for each in batch):
                return
            if active.measurement:
                self._attempt(active, self._exercise)

    def _interleave(self, batch: list[_Active]) -> None:
        """Take one sample of each case per round, in a new order, so that drift touches all alike."""
        unfinished = [active for active in batch if active.measurement]
        while unfinished and not self._lost:
            self._order.shuffle(unfinished)
            unfinished = [active for active in unfinished if not self._lost and self._attempt(active, self._advance)]

    def _attempt(self, active: _Active, step: Callable[[_Active], bool | None]) -> bool | None:
        """Run the step and return its result. If it fails, so does the case, and no other."""
        try:
            return step(active)
        except (UnsupportedError, DeviceError, MemoryError) as error:
            active.case.status = "unsupported" if isinstance(error, UnsupportedError) else "error"
            active.case.reason = "the host ran out of memory" if isinstance(error, MemoryError) else str(error)
            active.measurement = None
            if isinstance(error, DeviceLostError):
                self._lost = True
                self._losses += not self._bench.gpu.has_answered
        active.scope.close()
        return False

    def _prepare(self, active: _Active) -> None:
        suite, params = active.planned.suite, active.planned.params
        if suite.textured:
            active.case.encoder = self._textures.encoded(params).encoder
        active.case.metrics.update(_storable(suite.host_metrics(self._bench, params)))
        workload = suite.prepare(self._bench, active.scope, params)
        active.measurement = Measurement(active.scope, workload, self._settings.limits)

    def _exercise(self, active: _Active) -> None:
        assert active.measurement
        active.measurement.exercise()

    def _advance(self, active: _Active) -> bool:
        assert active.measurement
        return active.measurement.advance()

    def _judge(self, active: _Active) -> None:
        case, measurement = active.case, active.measurement
        assert measurement
        outcome, clock_failure = measurement.judge(), measurement.clock_failure()
        self._losses = 0
        case.metrics.update(_storable(outcome.metrics))
        case.sizes, case.series = outcome.sizes, {name: _finite(values) for name, values in outcome.series.items()}
        case.validation = {
            check.name: {"passed": not check.failure, **_storable(check.seen)} for check in outcome.checks
        }
        if self._settings.save_images:
            active.pictures.update(outcome.images)

        if not clock_failure:
            case.time = measurement.time()
            case.metrics.update(_storable(measurement.workload.timed_metrics(case.time)))
        failed = [check for check in outcome.checks if check.failure]
        worst = min(failed, key=lambda check: check.verdict != "invalid", default=None)
        if worst and (worst.verdict == "invalid" or not clock_failure):
            case.status, case.reason = worst.verdict, worst.failure
        elif clock_failure:
            case.status, case.reason = "unreliable", clock_failure
        shown = next((check for check in (worst, *failed) if check and check.pictures), None)
        if shown:
            active.pictures.update({f"{shown.name} {name}": picture for name, picture in shown.pictures.items()})


def _storable(values: Metrics) -> Metrics:
    """The values as Python's own types, without the NaNs and infinities of a faulty output, which JSON cannot hold."""
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in values.items()}
    return {name: value for name, value in plain.items() if not isinstance(value, float) or math.isfinite(value)}


def _finite(values: Sequence[float]) -> list[float]:
    return np.nan_to_num(np.asarray(values, np.float64), posinf=0, neginf=0).tolist()
