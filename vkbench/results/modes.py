"""Steps in a series whose times fall into two or more modes, as when a GPU starts in one of two states.

The gaps between the modes hide a step from a fit. But in order of size, the runs of a steady series are well mixed,
while those from before and after a step keep to themselves. The Wald-Wolfowitz test tells the two apart.
"""

import numpy as np

# In a series with modes, at least this share of the gaps between runs is this many times the lower quartile of them.
SWITCHING_SHARE, GAP_IN_SMALL_STEPS = 0.15, 8
FEWEST_RUNS = 12
# These are in logarithms of time. Times that are further apart than the first are not of one mode.
FAR, TIE_BREAKING = 0.1, 1e-6
FEWEST_RUNS_EACH_SIDE = 4
MOST_CHANCE = 1e-3
MOST_COMPARED = 64
CHANGED_SHARE_ERRORS = 4.5


def has_modes(values: np.ndarray, least_gap: float) -> bool:
    """Whether the series often jumps much further than it usually moves."""
    steps = np.abs(np.diff(values))
    if len(values) < FEWEST_RUNS:
        return False
    within_a_mode = np.sort(steps)[len(steps) // 4]
    return bool(
        np.count_nonzero(steps > max(GAP_IN_SMALL_STEPS * within_a_mode, least_gap)) >= SWITCHING_SHARE * len(steps)
    )


def hidden_starts(values: np.ndarray) -> list[int]:
    """The places at which the modes move."""
    count = len(values)
    places = np.arange(FEWEST_RUNS_EACH_SIDE, count - FEWEST_RUNS_EACH_SIDE + 1)
    if not len(places):
        return []
    order = np.argsort(values + np.random.default_rng(0).normal(0, TIE_BREAKING, count))
    earlier, later = np.minimum(order[1:], order[:-1]), np.maximum(order[1:], order[:-1])
    # For each place, the number of neighbours in size that lie on either side of it.
    mixed = np.cumsum(np.bincount(earlier + 1, minlength=count + 1) - np.bincount(later + 1, minlength=count + 1))[
        places
    ]
    expected = 2 * places * (count - places) / count
    best = int(np.argmax((expected - mixed) / np.sqrt(expected * (expected - 1))))
    start = int(places[best])
    if _chance_of_so_few(int(mixed[best]), start, count - start) * len(places) > MOST_CHANCE:
        return []
    return [*hidden_starts(values[:start]), start, *(start + each for each in hidden_starts(values[start:]))]


def _chance_of_so_few(mixed: int, before: int, after: int) -> float:
    """The chance that a random order of two groups has at most so many neighbours from different groups."""
    # The numbers of orders have thousands of digits in a long series, so they are worked out as logarithms.
    log_factorials = np.cumsum(np.log(np.arange(before + after + 1).clip(1)))

    def log_choices(total: int, chosen: np.ndarray | int) -> np.ndarray:
        logs = log_factorials[total] - log_factorials[chosen] - log_factorials[total - chosen]
        return np.where(chosen <= total, logs, -np.inf)

    changes, every_order = np.arange(1, mixed + 1), log_choices(before + after, before)
    orders = [
        log_choices(one - 1, changes // 2) + log_choices(other - 1, (changes - 1) // 2)
        for one, other in ((before, after), (after, before))
    ]
    return float(np.exp(orders - every_order).sum())


def shift_between(before: np.ndarray, after: np.ndarray, least: float) -> float:
    """The step that lays the earlier runs' modes best on the later ones', whatever share of the runs each mode has."""
    gaps = after[:MOST_COMPARED, None] - before[-MOST_COMPARED:]
    shifts = np.quantile(gaps, np.linspace(0, 1, 2 * MOST_COMPARED))
    distances = np.minimum(np.abs(gaps - shifts[:, None, None]), FAR)
    misfit = distances.min(axis=1).mean(axis=1) + distances.min(axis=2).mean(axis=1)
    # Many shifts fit about as well as the best, so the typical gap among the matched runs is taken.
    shift = float(np.median(gaps[np.abs(gaps - shifts[misfit.argmin()]) <= FAR]))
    # If the modes have stayed where they were, their shares may have changed instead.
    change, error = after.mean() - before.mean(), np.sqrt(before.var() / len(before) + after.var() / len(after))
    return float(change) if abs(shift) < least and abs(change) > CHANGED_SHARE_ERRORS * error else shift
