"""Whether two times differ, when the machine that took them may have been disturbed and may have drifted."""

from collections.abc import Sequence
from math import exp, log
from statistics import NormalDist, median
from typing import NamedTuple

from vkbench.ranking import Verdict, time_band, verdict_of
from vkbench.results.schema import Time

# Runs differ by more than their samples do: memory lands elsewhere, and clocks settle at another step. The band of the
# one rule is the least drift allowed for. Past the most, the cases' disagreement is taken for a change in the driver.
MOST_HARDWARE_DRIFT, MOST_SOFTWARE_DRIFT = 1.10, 1.25
# Where a suite's typical case scatters by more than this factor, other work was running, and may have slowed every
# sample of some cases.
CALM_SCATTER = 1.25
# Other work hides up to this many times the scatter that it shows beyond CALM_SCATTER.
HIDDEN_DISTURBANCE = 2.0
# A software driver's threads wait for each other, so it loses more time than the processors that it is denied. How
# much more depends on whether the load was steady.
LEAST_CROWDING_COST, MOST_CROWDING_COST = 1.5, 2.0
# The spread of fewer ratios than this says more about what changed than about the machine.
FEWEST_CASES_FOR_SPREAD = 8
# For normal noise, three median deviations hold 95% of the values.
DEVIATIONS_IN_95_PERCENT = 3.0
# The share of whole comparisons in which noise alone may trip the gate.
GATE_RISK = 0.01
# After this many separate measurements, a case's least disturbed one is taken to show how fast it can be.
ENOUGH_MEASUREMENTS = 3
# The allowances add up on a busy machine. Together they never excuse more than this factor, beyond the processor time
# that other programs were seen to take.
MOST_NOISE = 4.0
# Below this share of the processors, other programs are not named as a cause.
NOTABLE_LOAD = 0.1


class Speed(NamedTuple):
    """Logarithms of a case's median time, and of the least and most that its undisturbed time may be."""

    least: float
    median: float
    most: float
    crowding: float
    """The logarithm of the factor by which other programs cut the processor time that was left."""
    fast: float
    """The logarithm of the fast end of the times that were seen, allowing only for a lowered clock."""
    measurements: int


class Ratio(NamedTuple):
    """New time over base time, with its interval."""

    value: float
    low: float
    high: float
    beyond_any_noise: bool


def speeds_of(times: Sequence[Time]) -> list[Speed]:
    """The speeds of one suite in one run. Other work only adds time, so fast samples are believed over slow ones."""
    seen = [_seen(time) for time in times]
    scatter = median(speed.most - speed.least for speed in seen) if seen else 0.0
    hidden = HIDDEN_DISTURBANCE * max(scatter - log(CALM_SCATTER), 0)
    return [
        each._replace(least=each.least - hidden, most=min(each.most, 2 * each.median - each.least)) for each in seen
    ]


def _seen(time: Time) -> Speed:
    """A time's range, from the interval's low end or the fastest tenth of the samples, to the interval's high end."""
    ordered = sorted(time.samples_ns) or [time.median_ns]
    fast = min(time.median_ns, time.ci95_ns[0], ordered[len(ordered) // 10])
    middle = log(time.median_ns)
    least = log(fast) if fast > 0 else middle - log(1e6)
    least -= log(1 + max(time.throttling, time.settling, 0))
    crowding = -log(1 - min(max(time.host_load or 0, 0), 0.99))
    return Speed(least, middle, log(max(time.ci95_ns[1], time.median_ns)), crowding, least, time.measurements)


def drift_between(pairs: Sequence[tuple[Speed, Speed]], software: bool) -> float:
    """The logarithm of the factor by which any time may have moved with nothing changed."""
    shifts = [new.median - base.median for base, new in pairs]
    spread = 0.0
    if len(shifts) >= FEWEST_CASES_FOR_SPREAD:
        centre = median(shifts)
        spread = DEVIATIONS_IN_95_PERCENT * median(abs(shift - centre) for shift in shifts)
    most = MOST_SOFTWARE_DRIFT if software else MOST_HARDWARE_DRIFT
    return max(log(time_band(software)), min(spread, log(most)))


def ratio_of(base: Speed, new: Speed, drift: float, software: bool) -> Ratio:
    if not software:
        # The host's load does not slow a GPU.
        base, new = base._replace(crowding=0.0), new._replace(crowding=0.0)
    # Load can also shorten a tiny case, whose threads then never sleep, so a busy base is doubted both ways.
    low = new.least - base.most - drift - max(_handicap(new, base), base.crowding - new.crowding)
    high = new.most - base.least + drift + _handicap(base, new)
    if new.measurements >= ENOUGH_MEASUREMENTS:
        # Some cases scatter by themselves, however idle the host is, and so are compared like with like. Only on a
        # software driver can the host's load show that the base was undisturbed.
        hidden = 0.0 if software and not base.crowding else base.fast - base.least
        high = min(high, _larger_shift(base, new) + hidden + drift + _handicap(base, new))
    least_slowdown = _past_any_noise(base, new)
    low, high = max(low, least_slowdown), min(high, -_past_any_noise(new, base))
    return Ratio(_exp(new.median - base.median), _exp(low), _exp(high), least_slowdown > 0)


def _past_any_noise(base: Speed, new: Speed) -> float:
    """The logarithm of the part of the ratio that no allowance may excuse."""
    beyond = new.median - base.median - log(MOST_NOISE) - max(new.crowding - base.crowding, 0)
    # Samples that are as fast as the base's show that the work can still be done in that time.
    return min(beyond, new.fast - base.median) if new.fast <= base.median else beyond


def apparent_slowdown(base: Time, new: Time) -> float:
    """The logarithm of the ratio of two times' medians or of their fast ends, whichever is larger."""
    return _larger_shift(_seen(base), _seen(new))


def _larger_shift(base: Speed, new: Speed) -> float:
    return max(new.median - base.median, new.fast - base.fast)


def _handicap(one: Speed, other: Speed) -> float:
    """The allowance for one run's load. What both had mostly cancels: a container sees more than it feels."""
    return max(MOST_CROWDING_COST * one.crowding - LEAST_CROWDING_COST * other.crowding, 0)


def verdict_on(ratio: Ratio, software: bool) -> Verdict:
    """The one rule's verdict. The ratio's interval already includes the band, as its least drift."""
    band = time_band(software)
    return verdict_of(ratio.low * band, ratio.high / band, band)


def gate_widening(cases: int) -> float:
    """How much wider each 95% interval must be for all of them to hold at once (Bonferroni)."""
    normal = NormalDist()
    return normal.inv_cdf(1 - GATE_RISK / max(cases, 1)) / normal.inv_cdf(0.975)


def _exp(power: float) -> float:
    """An exponential that is finite and above zero for any file, and rounded so that twice as long is exactly 2.0."""
    return float(f"{exp(max(-300, min(power, 300))):.12g}")
