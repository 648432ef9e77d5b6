"""Whether a device has slowed down as it warmed up, from a case's samples and from a repeated control."""

from collections.abc import Sequence
from statistics import median

# Boost clocks move by a few per cent at any temperature. A software driver's times scatter far more.
HARDWARE_SLOWDOWN, SOFTWARE_SLOWDOWN = 0.08, 0.25
# With less than this share of the threshold left, the device counts as cool again.
RECOVERED_SHARE = 0.5
FEWEST_SAMPLES_PER_THIRD = 2


def threshold(software: bool) -> float:
    return SOFTWARE_SLOWDOWN if software else HARDWARE_SLOWDOWN


def slowdown(earlier: float, later: Sequence[float]) -> float:
    """The share by which even the fastest of the `later` times is slower. Throttling slows all, and noise only some."""
    return max(min(later) / earlier - 1, 0.0) if earlier > 0 else 0.0


def drift(samples: Sequence[float]) -> float:
    """The slowdown of the last third of a case's samples, against the median of the first third."""
    third = len(samples) // 3
    return slowdown(median(samples[:third]), samples[-third:]) if third >= FEWEST_SAMPLES_PER_THIRD else 0.0
