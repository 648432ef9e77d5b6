"""One case on the device: calibrated, warmed, sampled and judged."""

from collections.abc import Callable
from math import ceil, inf
from statistics import median

import numpy as np

from vkbench.gpu.clock import time_busy_work
from vkbench.gpu.commands import run_once
from vkbench.gpu.device import Scope
from vkbench.gpu.executables import Executable, executables_of
from vkbench.gpu.meter import Meter, ReadBack, Replica, Sample
from vkbench.results.labels import numbered
from vkbench.results.schema import Time
from vkbench.suites.base import Metrics, Outcome, Workload
from vkbench.suites.checks import every_repeat
from vkbench.timing import rules, throttling
from vkbench.timing.clock_rate import ClockRate, measure_clock_rate
from vkbench.timing.host_load import HostLoad, load_between
from vkbench.timing.statistics import median_interval
from vkbench.timing.timestamp_check import Reading, check_timestamps

IDLE_SAMPLES = 3
# A busy host makes an honest clock look slow, so a doubted one gets this many more samples to clear itself.
EXTRA_SAMPLES_IF_SUSPECT = 40
# A host can wake a millisecond late every time, so a clock is not failed on samples that are shorter than this.
SHORTEST_SUSPECT_SAMPLE_NS = 8e6
# This many digits are enough for the clock's step and for any interval, and keep the file small.
SIGNIFICANT_DIGITS = 6
# No replica is added once this share of the device's memory is in use.
REPLICAS_MEMORY_SHARE = 0.5


class Measurement:
    def __init__(self, scope: Scope, workload: Workload, limits: rules.Limits) -> None:
        self._scope, self.workload, self._limits = scope, workload, limits
        self._meter_scope = scope.child()
        self._replicas: list[Replica] = []
        """The replicas that run beside the workload itself."""
        self._samples: list[Sample]
        self._warm_ups: list[float]
        """The host's times for the runs of the present work that were not kept, calibration's among them."""
        self._counted = {each.name for each in workload.passes if each.counted}
        self._counted_intervals = sum(each.counted for each in workload.passes)
        self._floor_ns = inf
        self._queued: list[tuple[int, Callable[[], Sample]]] = []
        self._first_load: HostLoad | None = None
        self._last_load: HostLoad | None = None
        self._read_back: Callable[[], ReadBack] | None = None
        self.throttling = 0.0
        self.companions: list[Measurement] = []
        """The measurements of the case's group, with this one. They share the time limit, and keep every sample."""

        with run_once(scope.gpu):
            pass  # An empty submission shows the device's latency.
        # Nothing is known yet of how long the passes take, so each gets a submission of its own.
        self._use_meter(1, expected_ns=inf)
        first_ns = self._exercise()  # This run compiles the shaders, so its time is only an upper limit.
        self._use_meter(1, first_ns if first_ns < rules.PART_SECONDS * 1e9 else self._exercise())
        self._calibrate()

    def _calibrate(self) -> None:
        """Grow the work until it outweighs the floor and fills a sample."""
        while self._outweigh_floor(elapsed_ns := self._least_time()) or self._fill_sample(elapsed_ns):
            pass
        self._idle = self._meter.idle_samples(IDLE_SAMPLES)
        self._drop_samples()

    def restart(self) -> None:
        """Drop the samples, to warm up and take them again."""
        self._warm_ups = []
        self._drop_samples()

    def _drop_samples(self) -> None:
        self._samples, self._extra_samples = [], 0
        self._rounds: list[int] = []

    def _use_meter(self, repeats: int, expected_ns: float) -> None:
        self._meter_scope.close()
        replicas = [Replica(self.workload.passes, self.workload.outputs), *self._replicas]
        submit_apart = expected_ns > rules.PART_SECONDS * 1e9
        self._meter = Meter(self._meter_scope, replicas, repeats, self.workload.period, submit_apart)
        self._least_work_ns, self._expected_ns = inf, expected_ns
        self._warm_ups = []

    def _least_time(self) -> float:
        """A sample's time. A slow reading may be the host's hiccup, so it is taken again unless it is long."""
        if self._expected_ns < self._scope.gpu.physical_device.instance.host.round_trip_seconds * 1e9:
            return self._exercise(2)  # The second sample costs less than the round trip that it may save.
        elapsed_ns = self._exercise()
        if rules.growth(elapsed_ns, self._limits) == 1 and elapsed_ns < self._limits.max_seconds * 1e9 / 2:
            elapsed_ns = min(elapsed_ns, self._exercise())
        return elapsed_ns

    def _fill_sample(self, elapsed_ns: float) -> bool:
        factor, repeats = rules.growth(elapsed_ns, self._limits), self._meter.repeats
        if factor == 1:
            return False
        if repeats == 1 and not self._replicas and self._grow(factor, elapsed_ns):
            return True
        if self._least_work_ns <= 0:
            return False  # Each repeat has timestamps of its own, so more of them cannot cure a reading of zero.
        return self._add_repeats(factor, elapsed_ns)

    def _add_repeats(self, factor: float, elapsed_ns: float) -> bool:
        repeats = self._meter.repeats
        more = min(ceil(repeats * factor), rules.MOST_REPEATS)
        if more > repeats:
            self._use_meter(more, elapsed_ns * more / repeats)
        return more > repeats

    def _grow(self, factor: float, repeat_ns: float) -> bool:
        """Have the workload do more in each repeat, if it can, and if that still fits a submission."""
        whole = 1 << (ceil(factor) - 1).bit_length()
        while whole * repeat_ns > rules.PART_SECONDS * 1e9 and whole > 1:
            whole //= 2
        grown = whole > 1 and self.workload.grow(whole)
        if grown:
            self._use_meter(1, whole * repeat_ns)
        return grown

    def _outweigh_floor(self, elapsed_ns: float) -> bool:
        factor = rules.growth_over_floor(self._floor_share(self._least_work_ns))
        repeat_ns, count = elapsed_ns / self._meter.repeats, 1 + len(self._replicas)
        if factor == 1:
            return False
        if count == 1 and self._grow(factor, repeat_ns):
            return True
        fitting = int(count * rules.PART_SECONDS * 1e9 / max(repeat_ns, 1))
        for _ in range(count, min(ceil(count * factor), fitting, rules.MOST_REPLICAS)):
            if self._scope.gpu.memory_share > REPLICAS_MEMORY_SHARE:
                break
            if not (replica := self.workload.replica(self._scope)):
                break
            self._replicas.append(replica)
        if len(self._replicas) >= count:
            self._use_meter(1, repeat_ns * (1 + len(self._replicas)) / count)
        return len(self._replicas) >= count

    def _floor_share(self, work_ns: float) -> float:
        """The floor's share of a sample whose counted passes took this long. Zero if the clock reads nothing."""
        return self._floor_ns * self._counted_intervals * self._meter.repeats / work_ns if work_ns > 0 else 0.0

    def _note(self, sample: Sample) -> Sample:
        self._floor_ns = min(self._floor_ns, sample.floor_ns)
        self._least_work_ns = min(self._least_work_ns, sum(sample.passes_ns[name] for name in self._counted))
        self.sample_seconds = sample.host_ns / 1e9
        return sample

    def _exercise(self, count: int = 1) -> float:
        """Run samples that are not kept, and return the least nanoseconds by the host's clock, less submitting's."""
        queued = [self._meter.sample() for _ in range(count)]
        sample = min((self._note(each()) for each in queued), key=lambda sample: sample.host_ns)
        self._warm_ups.append(sample.host_ns)
        return self._elapsed_ns(sample)

    def _elapsed_ns(self, sample: Sample) -> float:
        return sample.host_ns - sample.submissions * self._scope.gpu.latency_ns

    def queue_sample(self, round_number: int) -> None:
        if self._extra_samples:
            # The load may have changed since calibration, and only readings under the same load compare.
            self._idle = self._idle[1:] + self._meter.idle_samples(1)
        self._queued.append((round_number, self._meter.sample()))

    def drop_queued(self) -> None:
        """Let the queued samples count for nothing but raising the device's clocks."""
        del self._warm_ups[:-1]  # The warm-up goes on at the raised clocks, where the floor is looked at again.
        while self._queued:
            self._note(self._queued.pop()[1]())

    def take_queued(self, load_before: HostLoad | None, load_after: HostLoad | None) -> bool:
        """Use the queued samples, to warm up or to keep. Return whether more are needed."""
        queued, self._queued, needs_more = self._queued, [], True
        for round_number, each in queued:
            sample = self._note(each())
            # A stall during calibration, or a GPU's idle clocks, can make too little work look like a whole sample.
            elapsed_ns = self._elapsed_ns(sample)
            if len(self._samples) < 2 and rules.growth(elapsed_ns, self._limits) > 2 and self._fill_sample(elapsed_ns):
                self._calibrate()
                return True
            if rules.is_warm(self._warm_ups, self._limits):
                self._first_load = self._first_load if self._samples else load_before
                self._last_load = load_after
                self._samples.append(sample)
                self._rounds.append(round_number)
                needs_more = self._needs_more()
                if not (needs_more or self.companions):
                    break
                continue
            self._warm_ups.append(sample.host_ns)
            # A GPU that has left its idle clocks does the work sooner, which raises the floor's share.
            if rules.is_warm(self._warm_ups, self._limits) and self._outweigh_floor(min(self._warm_ups)):
                self._calibrate()
                break
        return needs_more or self._lengthen_if_suspect()

    def _lengthen_if_suspect(self) -> bool:
        """Start again with more repeats. A late wake then counts for less, and a wrong clock for as much."""
        if self._extra_samples < EXTRA_SAMPLES_IF_SUSPECT or not self._timestamp_failure():
            return False
        sample_ns = min(sample.host_ns for sample in self._samples)
        if lengthened := self._add_repeats(SHORTEST_SUSPECT_SAMPLE_NS / sample_ns, sample_ns):
            self._calibrate()
        return lengthened

    def _needs_more(self) -> bool:
        everyone = self.companions or [self]
        spent_ns = sum(sample.host_ns for each in everyone for sample in each._samples) / len(everyone)
        if any(len(each._rounds) < self._limits.min_samples for each in self.companions):
            return len(self._samples) < rules.MOST_SAMPLES
        if not (self._extra_samples or rules.may_stop(self._times_ns(), spent_ns, self._limits)):
            return True
        # No further sample can clear a clock that has read zero.
        is_hopeless = min(self._times_ns()) <= 0
        if is_hopeless or self._extra_samples == EXTRA_SAMPLES_IF_SUSPECT or not self._timestamp_failure():
            return False
        self._extra_samples += 1
        return True

    @property
    def times_by_round(self) -> dict[int, float]:
        return dict(zip(self._rounds, self._times_ns(), strict=True))

    @property
    def drift(self) -> float:
        return throttling.drift(self._times_ns())

    def _reading(self, sample: Sample) -> Reading:
        return Reading(sample.host_ns, sample.span_ns, sum(sample.passes_ns.values()))

    def _timestamp_failure(self) -> str | None:
        if not self._scope.gpu.info.limit("timestampValidBits"):
            return "the device has no clock: timestampValidBits is 0"
        readings = [self._reading(sample) for sample in self._samples]
        idle = [self._reading(sample()) for sample in self._idle]
        return check_timestamps(readings, idle, self._scope.gpu.latency_ns, self._samples[0].submissions)

    def _clock_rate(self) -> ClockRate:
        gpu = self._scope.gpu
        return gpu.shared("clock rate", lambda: measure_clock_rate(lambda groups: time_busy_work(gpu, groups)[0]))

    def clock_failure(self) -> str | None:
        return self._timestamp_failure() or self._clock_rate().failure

    @property
    def _units(self) -> float:
        return self.workload.units * self._meter.repeats * (1 + len(self._replicas))

    def _times_ns(self, names: set[str] | None = None) -> list[float]:
        return [
            sum(sample.passes_ns[name] for name in names or self._counted) / self._units for sample in self._samples
        ]

    def time(self) -> Time:
        times = [float(f"{time:.{SIGNIFICANT_DIGITS}g}") for time in self._times_ns()]
        names = dict.fromkeys(each.name for each in self.workload.passes)
        return Time(
            median_ns=median(times),
            ci95_ns=median_interval(times),
            samples_ns=times,
            converged=rules.is_confident(times, self._limits),
            units_per_sample=self._units,
            passes_ns={name: median(self._times_ns({name})) for name in names} if len(names) > 1 else {},
            host_load=load_between(self._first_load, self._last_load),
            floor_share=round(self._floor_share(median(times) * self._units), 4),
            replicas=1 + len(self._replicas),
            clock_unconfirmed=self._clock_rate().rate is None,
            throttling=round(self.throttling, 3),
        )

    def timed_metrics(self, time: Time) -> Metrics:
        passes_ns = {each.name: self._times_ns({each.name}) for each in self.workload.passes}
        return self.workload.timed_metrics(time) | self.workload.sampled_metrics(self._times_ns(), passes_ns)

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

    def judge(self) -> Outcome:
        self.queue_read_back()
        assert self._read_back
        outputs, agreeing, repeats = self._read_back()
        counts = self._meter.collect(self.workload.collectors)
        with np.errstate(invalid="ignore", over="ignore"):  # Poison and a faulty driver's output hold NaNs.
            outcome = self.workload.check(outputs)
        outcome.checks.append(every_repeat("every repeat", agreeing, repeats))
        outcome.metrics |= {name: count / self.workload.units for name, count in counts.items()}
        return outcome
