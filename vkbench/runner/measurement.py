"""One case on the device: calibrated, warmed, sampled and judged."""

from statistics import median

import numpy as np

from vkbench.gpu.commands import run_once
from vkbench.gpu.device import Scope
from vkbench.gpu.meter import Meter, Sample
from vkbench.results.schema import Time
from vkbench.suites.base import Outcome, Workload
from vkbench.suites.checks import Check
from vkbench.timing import rules
from vkbench.timing.host_load import HostLoad
from vkbench.timing.sceptic import Reading, doubt
from vkbench.timing.statistics import median_interval

IDLE_SAMPLES = 3
# A busy host makes an honest clock look slow, so a doubted one gets this many more samples to clear itself.
SAMPLES_TO_DISPEL_DOUBT = 40
# Enough for the clock's step and for any interval, and it keeps the file small.
SIGNIFICANT_DIGITS = 6


class Measurement:
    def __init__(self, scope: Scope, workload: Workload, limits: rules.Limits) -> None:
        """Calibrates by the host's clock, which holds even where the device's does not."""
        self._scope, self.workload, self._limits = scope, workload, limits
        self._meter_scope = Scope(scope.gpu)
        scope.defer(self._meter_scope.close)
        self._warm_ups: list[float] = []
        self._samples: list[Sample] = []
        self._counted = {each.name for each in workload.passes if each.counted}
        self._extra_samples = 0
        self._first_load = self._last_load = HostLoad.now()

        with run_once(scope.gpu):
            pass  # Shows the device's latency.
        self._use_meter(1)
        self._meter.sample()  # Compiles the shaders, and says nothing of their speed.
        while (factor := self._shortfall()) > 1:
            repeats = self._meter.repeats
            if repeats == 1 and workload.grow(factor):
                self._use_meter(1)
            elif repeats < rules.MOST_REPEATS and not workload.submit_apart:
                self._use_meter(min(repeats * factor, rules.MOST_REPEATS))
            else:
                break
        self._idle = [self._reading(sample) for sample in self._meter.idle_samples(IDLE_SAMPLES)]

    def _use_meter(self, repeats: int) -> None:
        self._meter_scope.close()
        work = self.workload
        self._meter = Meter(self._meter_scope, work.passes, work.outputs, repeats, work.period, work.submit_apart)

    def _shortfall(self) -> int:
        """By how much to grow. A slow reading may be the host's hiccup, so it is taken again unless it is long."""
        elapsed = self.exercise()
        if rules.growth(elapsed, self._limits) == 1 and elapsed < self._limits.max_seconds * 1e9 / 2:
            elapsed = min(elapsed, self.exercise())
        return rules.growth(elapsed, self._limits)

    def exercise(self) -> float:
        """Run a sample that is not kept. Its nanoseconds by the host's clock, without those of submitting."""
        return self._meter.sample().host_ns - self._scope.gpu.latency_ns

    @property
    def allocated_bytes(self) -> int:
        return self._scope.allocated_bytes + self._meter_scope.allocated_bytes

    def advance(self) -> bool:
        """Take one sample, to warm up or to keep. False, with nothing taken, once there are enough."""
        if not rules.is_warm(self._warm_ups, self._limits):
            self._warm_ups.append(self._meter.sample().host_ns)
            self._first_load = HostLoad.now()
            return True
        spent_ns = sum(sample.host_ns for sample in self._samples)
        if self._extra_samples or rules.may_stop(self._times_ns(), spent_ns, self._limits):
            if self._extra_samples == SAMPLES_TO_DISPEL_DOUBT or not self.clock_doubt():
                self._last_load = HostLoad.now()
                return False
            self._extra_samples += 1
        self._samples.append(self._meter.sample())
        return True

    def _reading(self, sample: Sample) -> Reading:
        return Reading(sample.host_ns, sample.span_ns, sum(sample.passes_ns.values()))

    def clock_doubt(self) -> str | None:
        if not self._scope.gpu.info.limit("timestampValidBits"):
            return "the device has no clock: timestampValidBits is 0"
        readings = [self._reading(sample) for sample in self._samples]
        submissions = len(self.workload.passes) if self.workload.submit_apart else 1
        return doubt(readings, self._idle, self._scope.gpu.latency_ns, submissions)

    @property
    def _units(self) -> float:
        return self.workload.units * self._meter.repeats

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
            host_load=self._last_load.share_since(self._first_load),
        )

    def judge(self) -> Outcome:
        outputs, agreeing, repeats = self._meter.read_back()
        with np.errstate(invalid="ignore", over="ignore"):  # Poison and a faulty driver's output hold NaNs.
            outcome = self.workload.check(outputs)
        failure = f"{repeats - agreeing} of {repeats} timed repeats did not leave the output that was checked"
        seen = {"repeats": repeats, "agreeing": agreeing}
        outcome.checks.append(Check("every repeat", failure if agreeing != repeats else None, seen=seen))
        return outcome
