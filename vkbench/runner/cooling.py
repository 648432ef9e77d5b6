"""Repeats a control case through a run, to see whether the device throttles, and waits for it to cool."""

from collections.abc import Callable
from datetime import UTC, datetime
from math import ceil
from statistics import median
from time import monotonic, sleep

from vkbench.gpu.clock import time_busy_work
from vkbench.gpu.device import Gpu
from vkbench.results.schema import Conditions
from vkbench.runner.sensors import read_sensors
from vkbench.timing import throttling
from vkbench.timing.clock_rate import work_that_lasts
from vkbench.timing.rules import GOVERNOR_SECONDS, Limits

CONTROL_NS = 1e6
READINGS, READINGS_TO_CONFIRM = 5, 25
# The longest wait and the pause between two looks, in seconds. A processor cools far sooner than a phone's case.
HARDWARE_WAIT, SOFTWARE_WAIT = (60.0, 3.0), (3.0, 0.5)
# Above this load, other programs explain why a software driver is slower, and waiting does not help.
BUSY_LOAD = 0.1


class Cooling:
    def __init__(self, limits: Limits, log: list[Conditions], note: Callable[[str], None]) -> None:
        """The conditions after each sampling are added to `log`."""
        self._log, self._note = log, note
        self.has_control = limits.max_seconds > 0
        self._groups = 0
        self._cool_ns = 0.0
        """The control's time when the device was at its fastest."""
        self._stays_hot = False

    def prepare(self, gpu: Gpu) -> None:
        """Size the control and take its first time, unless that has been done. The GPU's clocks must be up."""
        if self.has_control and not self._groups:
            self._groups, lasts_ns = work_that_lasts(lambda groups: time_busy_work(gpu, groups)[0], CONTROL_NS)
            self.has_control = lasts_ns >= CONTROL_NS
            if self.has_control:
                self._cool_ns = median(self._control(gpu, READINGS))

    def _control(self, gpu: Gpu, readings: int) -> list[float]:
        return [min(each) for each in time_busy_work(gpu, self._groups, readings)]

    def _slowdown(self, gpu: Gpu, readings: int) -> float:
        times = self._control(gpu, readings)
        self._cool_ns = min(self._cool_ns, median(times))
        return throttling.slowdown(self._cool_ns, times)

    def check(self, gpu: Gpu, load: float | None) -> float | None:
        """Log the conditions straight after sampling. Return the control's slowdown, or None if it cannot be told."""
        sensors, slowdown = read_sensors(gpu), None
        if self.has_control:
            slowdown = self._slowdown(gpu, READINGS)
            if slowdown > throttling.threshold(gpu.info.is_software):
                slowdown = min(slowdown, self._slowdown(gpu, READINGS_TO_CONFIRM))
            else:
                self._stays_hot = False
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self._log.append(Conditions(now, load, *sensors(), slowdown and round(slowdown, 3)))
        return None if gpu.info.is_software and (load or 0) > BUSY_LOAD else slowdown

    def wait(self, gpu: Gpu, slowdown: float) -> bool:
        """Idle until the control is fast again. False if it is not in time, or was not at the last try either."""
        threshold = throttling.threshold(gpu.info.is_software)
        if slowdown <= threshold:
            return True
        if self._stays_hot:
            return False
        longest, pause = SOFTWARE_WAIT if gpu.info.is_software else HARDWARE_WAIT
        entry = self._log[-1]
        hottest = _hottest(entry.temperatures_c)
        self._note(
            f"{gpu.info.name} is throttling: the control case takes {slowdown:.0%} longer than it did{hottest}. "
            f"Waiting up to {longest:g} s for it to cool."
        )
        # A GPU's clocks drop while it idles, so each look lasts long enough to raise them.
        readings = READINGS if gpu.info.is_software else ceil(GOVERNOR_SECONDS * 1e9 / max(self._cool_ns, CONTROL_NS))
        started, self._stays_hot = monotonic(), True
        while self._stays_hot and monotonic() - started < longest:
            sleep(pause)
            self._stays_hot = self._slowdown(gpu, readings) > threshold * throttling.RECOVERED_SHARE
        entry.waited_seconds = round(monotonic() - started, 1)
        if self._stays_hot:
            self._note(f"{gpu.info.name} did not cool. The run goes on, and marks the times that were throttled.")
        return not self._stays_hot


def _hottest(temperatures_c: dict[str, float]) -> str:
    name = max(temperatures_c, key=temperatures_c.__getitem__, default=None)
    return f", and {name} is at {temperatures_c[name]:.0f} °C" if name else ""
