"""Differences between cases in words. The one rule decides which words."""

from vkbench.ranking import compare_scores, ratio_interval
from vkbench.report import words
from vkbench.results.rivals import speed_against
from vkbench.results.schema import Case, Metric, Run

# From this ratio on, a factor is easier to read than a percentage.
LEAST_FACTOR = 2


def speed_phrase(run: Run, case: Case, base: Case) -> str:
    """What stands between the names of the two cases."""
    assert case.time and base.time
    ratio, verdict = case.time.median_ns / base.time.median_ns, speed_against(run, case, base)
    if verdict == "same":
        return "takes as long as"
    if verdict == "inconclusive":
        low, high = (f"{end:.2f}" if end < 10 else _factor(end) for end in ratio_interval(base.time, case.time))
        return f"takes anything from {low} to {high} times as long as"
    if round(ratio, 2) >= LEAST_FACTOR:
        return f"takes {_factor(ratio)} times as long as"
    if ratio <= 1 / LEAST_FACTOR:
        return f"is {_factor(1 / ratio)} times as fast as"
    return f"takes {abs(ratio - 1):.0%} {'longer' if ratio > 1 else 'less time'} than"


def amount_phrase(metric: Metric, amount: float, base: float) -> str:
    """What stands before the metric's noun."""
    if compare_scores(base, amount, metric.unit) == "same":
        return "the same"
    direction = "more" if amount > base else "less"
    if metric.unit == "dB":
        return f"{abs(amount - base):.1f} dB {direction}"
    if min(amount, base) <= 0:
        return f"{words.quantity(metric, abs(amount - base))} {direction}"
    if round(amount / base, 2) >= LEAST_FACTOR:
        return f"{_factor(amount / base)} times as much"
    return f"{min(abs(amount / base - 1), 0.99):.0%} {direction}"


def _factor(ratio: float) -> str:
    return f"{ratio:.1f}" if round(ratio, 1) < 10 else f"{float(f'{ratio:.2g}'):,.0f}"
