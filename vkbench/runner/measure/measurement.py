"""One case on the device. It takes samples and changes their size as its pacer says, and decides nothing itself."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil
from statistics import median
from typing import NamedTuple

import numpy as np

from vkbench.gpu.commands import seconds_to_run
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.measure.clock import clock_name, time_busy_work
from vkbench.gpu.measure.executables import Executable, executables_of
from vkbench.gpu.measure.meter import Meter, ReadBack, Replica, Sample
from vkbench.kit.checks import every_repeat
from vkbench.kit.criteria import Statistic
from vkbench.kit.suite import Metrics, Outcome, Workload
from vkbench.names import numbered
from vkbench.reference.measures import distinct_rows
from vkbench.results.schema import Time
from vkbench.timing.clock_rate import ClockRate, measure_clock_rate
from vkbench.timing.host_load import HostLoad, load_between
from vkbench.timing.pacer import Pacer
from vkbench.timing.readings import Reading, Setup, Size
from vkbench.timing.rules import Limits

# No replica is added once this share of the device's memory is in use.
REPLICAS_MEMORY_SHARE = 0.5
EMPTY_SUBMISSIONS = 3


class _Queued(NamedTuple):
    round_number: int
    idle: list[Callable[[], Sample]]
    sample: Callable[[], Sample]


class _Taken(NamedTuple):
    round_number: int
    passes_ns: dict[str, float]
    load_before: HostLoad | None
    load_after: HostLoad | None


def _setup_of(gpu: Gpu) -> Setup:
    gpu.shared("latency", lambda: [seconds_to_run(gpu, lambda _commands: None) for _ in range(EMPTY_SUBMISSIONS)])
    return Setup(clock_name(gpu), gpu.info.is_software, round(gpu.latency_ns))


class Measurement:
    def __init__(self, scope: Scope, workload: Workload, limits: Limits) -> None:
        """Size the work now, so that the batch knows how much memory the case takes."""
        self._scope, self.workload = scope, workload
        self.pacer = Pacer(_setup_of(scope.gpu), limits, float(workload.units))
        self._meter_scope = scope.child()
        self._replicas: list[Replica] = []
        """The replicas that run beside the workload itself."""
        self._queued: list[_Queued] = []
        self._taken: list[_Taken] = []
        self._read_back: Callable[[], ReadBack] | None = None
        self._make_meter(self.pacer.size)
        while not self.pacer.is_sized:
            self.queue_sample(-1)
            self.take_samples(None, None)

    def queue_sample(self, round_number: int) -> None:
        wanted = 0 if self._queued else self.pacer.idle_readings_wanted
        idle = self._meter.idle_samples(wanted) if wanted else []
        self._queued.append(_Queued(round_number, idle, self._meter.sample()))

    def take_samples(self, load_before: HostLoad | None, load_after: HostLoad | None) -> None:
        queued, self._queued = self._queued, []
        for round_number, idle, sample in queued:
            for each in idle:
                self.pacer.take_idle(self._reading(each()))
            self._taken.append(_Taken(round_number, sample().passes_ns, load_before, load_after))
            size, resize = self.pacer.size, self.pacer.take(self._reading(sample())).resize
            while resize:
                resize = self.pacer.resized(resize, self._resize(resize.size))
            if self.pacer.size != size:
                return  # The other queued samples are of the old size.

    def _reading(self, sample: Sample) -> Reading:
        counted = [each.name for each in self.workload.passes if each.counted]
        step_ns = self._scope.gpu.info.limits["timestampPeriod"]
        assert isinstance(step_ns, float)
        return Reading(
            host=ceil(sample.host_ns),
            span=ceil(sample.span_ns),
            work=ceil(sum(sample.passes_ns.values())),
            counted=ceil(sum(sample.passes_ns.get(name, 0) for name in set(counted))),
            floor=ceil(max(sample.floor_ns, step_ns)),
            intervals=len(counted) * self._meter.repeats,
            submissions=sample.submissions,
        )

    def _resize(self, wanted: Size) -> Size:
        """Come as near to the size as the workload and the device's memory allow, and return the size reached."""
        old = self.pacer.size
        if wanted.units > old.units and not self.workload.grow(round(wanted.units / old.units)):
            return old
        while 1 + len(self._replicas) < wanted.replicas and self._scope.gpu.memory_share <= REPLICAS_MEMORY_SHARE:
            if not (replica := self.workload.replica(self._scope)):
                break
            self._replicas.append(replica)
        if wanted.replicas > old.replicas == 1 + len(self._replicas):
            return old
        size = wanted._replace(units=float(self.workload.units), replicas=1 + len(self._replicas))
        self._make_meter(size)
        return size

    def _make_meter(self, size: Size) -> None:
        self._meter_scope.close()
        replicas = [Replica(self.workload.passes, self.workload.outputs), *self._replicas]
        self._meter = Meter(self._meter_scope, replicas, size.repeats, self.workload.period, size.apart)

    @property
    def _kept(self) -> list[_Taken]:
        return self._taken[len(self._taken) - len(self.pacer.kept) :]

    @property
    def times_by_round(self) -> dict[int, float]:
        return {taken.round_number: time for taken, time in zip(self._kept, self.pacer.times_ns(), strict=True)}

    def _passes_ns(self) -> dict[str, list[float]]:
        """Each pass's time for one unit of work, in each sample."""
        kept, units = self._kept, self.pacer.units_per_sample
        return {each.name: [taken.passes_ns[each.name] / units for taken in kept] for each in self.workload.passes}

    def _clock_rate(self) -> ClockRate:
        gpu = self._scope.gpu
        if self.pacer.setup.clock == "host":
            return ClockRate(1.0)
        return gpu.shared("clock rate", lambda: measure_clock_rate(lambda groups: time_busy_work(gpu, groups)[0]))

    def clock_failure(self) -> str | None:
        return self.pacer.clock_failure() or self._clock_rate().failure

    def time(self) -> Time:
        estimate, passes_ns = self.pacer.estimate(), self._passes_ns()
        return Time(
            median_ns=estimate.median,
            ci95_ns=estimate.interval,
            samples_ns=estimate.samples,
            converged=estimate.converged,
            clock=self.pacer.setup.clock,
            units_per_sample=self.pacer.units_per_sample,
            passes_ns={name: median(times) for name, times in passes_ns.items()} if len(passes_ns) > 1 else {},
            host_load=load_between(self._kept[0].load_before, self._kept[-1].load_after),
            floor_share=round(estimate.floor_share, 4),
            replicas=self.pacer.size.replicas,
            clock_unconfirmed=self._clock_rate().rate is None,
            throttling=round(self.pacer.disturbance.throttling, 3),
            settling=round(self.pacer.disturbance.settling, 3),
        )

    def timed_metrics(self, time: Time) -> Metrics:
        sampled = self.workload.sampled_metrics(self.pacer.times_ns(), self._passes_ns())
        return self.workload.timed_metrics(time) | sampled

    def queue_read_back(self) -> None:
        if not self._read_back:
            self._read_back, self._statistics = self._meter.read_back(self.workload.digests), self._meter.statistics()

    def statistics(self) -> dict[str, float]:
        return {name: count / self.workload.units for name, count in self._statistics().items()}

    def executables(self, with_assembly: bool) -> dict[str, Executable]:
        """The executables of the timed pipelines, under names that are the same in every run."""
        found = [
            (f"{pipeline.name}, {each.name}", each)
            for pipeline in self._meter.pipelines
            for each in executables_of(self._scope.gpu, pipeline, with_assembly)
        ]
        return dict(zip(numbered([name for name, _ in found]), (each for _, each in found), strict=True))

    def _repeats_agree(self) -> list[Statistic]:
        arguments = len(self.workload.outputs), self.workload.digests, *(each() for each in self._meter.latest_digests)
        return [Statistic("the number of different outputs among the repeats", distinct_rows, arguments, high=1)]

    def outcome(self) -> Outcome:
        self.queue_read_back()
        assert self._read_back
        outputs, agreeing, repeats = self._read_back()
        counts = self._meter.collect(self.workload.collectors)
        with np.errstate(invalid="ignore", over="ignore"):  # Poison and a faulty driver's output hold NaNs.
            outcome = self.workload.check(outputs)
        outcome.checks.append(replace(every_repeat("every repeat", agreeing, repeats), criteria=self._repeats_agree))
        outcome.metrics |= {name: count / self.workload.units for name, count in counts.items()}
        return outcome
