"""The one rule for faster, slower and tied, and the one for better quality. Whatever names a winner goes by them."""

from collections.abc import Callable, Sequence
from typing import Literal, Protocol, TypeVar

Verdict = Literal["same", "faster", "slower", "inconclusive"]
ScoreVerdict = Literal["same", "better", "worse"]

# Two copies of one piece of work differ steadily by up to this factor, because their code and memory lie elsewhere.
PLACEMENT = 1.02
# A software driver also shares its processor with the host. Only samples that are taken in turns cancel that.
SOFTWARE_PLACEMENT = 1.05
# A tie is `same` if the ratio is known to lie within this factor of 1, and otherwise `inconclusive`.
SAME_WITHIN = 1.05
# An interval can reach zero where the host's clock took the time, less an empty submission's.
LEAST_NS = 1e-9
# Scores repeat exactly on one driver. These bands let a driver round differently, far below what an eye can see.
SAME_DECIBELS = 0.1
SAME_SHARE = 0.01
SAME_AMOUNT = 1e-4


class Timed(Protocol):
    @property
    def ci95_ns(self) -> tuple[float, float]: ...


T = TypeVar("T")
TimedT = TypeVar("TimedT", bound=Timed)


def time_band(software: bool) -> float:
    """The factor by which two times may differ for no reason that more samples would show."""
    return SOFTWARE_PLACEMENT if software else PLACEMENT


def verdict_of(low: float, high: float, band: float) -> Verdict:
    """The verdict on a ratio of times, from its interval. A difference counts if all of that lies beyond the band."""
    if low > band:
        return "slower"
    if high * band < 1:
        return "faster"
    return "same" if low * SAME_WITHIN >= 1 and high <= SAME_WITHIN else "inconclusive"


def ratio_interval(base: Timed, other: Timed) -> tuple[float, float]:
    """The least and the most that the time of `other` may be, over that of `base`."""
    base_low, base_high, low, high = (max(end, LEAST_NS) for end in (*sorted(base.ci95_ns), *sorted(other.ci95_ns)))
    return low / base_high, high / base_low


def compare_times(base: Timed, other: Timed, software: bool) -> Verdict:
    """How `other` compares with `base`, where both were taken in one run."""
    return verdict_of(*ratio_interval(base, other), time_band(software))


def compare_scores(base: float, other: float, unit: str = "", better: str | None = "lower") -> ScoreVerdict:
    """How `other` compares with `base`, for a figure that repeats exactly: a score, a size or a modelled traffic."""
    band = SAME_DECIBELS if unit == "dB" else max(SAME_SHARE * min(abs(base), abs(other)), SAME_AMOUNT)
    if base == other or abs(other - base) <= band:
        return "same"
    return "better" if (other > base) == (better == "higher") else "worse"


def fastest_of(options: Sequence[TimedT], software: bool) -> list[TimedT]:
    """The options than which no other is faster."""
    surest = min(options, key=lambda each: max(each.ci95_ns))
    return [each for each in options if compare_times(surest, each, software) != "slower"]


def best_of(
    options: Sequence[T], score: Callable[[T], float | None], unit: str = "", better: str | None = "lower"
) -> list[T]:
    """The options than which no other scores better. One with no score stays only if none has any."""
    scored = [(each, amount) for each in options if (amount := score(each)) is not None]
    if not scored:
        return list(options)
    best = (max if better == "higher" else min)(amount for _, amount in scored)
    return [each for each, amount in scored if compare_scores(best, amount, unit, better) == "same"]
