"""Fits noisy series of times with flat and sloping stretches.

A point costs its squared distance from its stretch, in units of the series' own noise, up to a cap. Each new stretch
has a price, and so has a slope. So a disturbed run or two cannot make a step, and a lasting one does.

A speed that wanders is allowed for twice: in the noise, before the stretches are chosen, and in the price of each
stretch afterwards. With either alone, `scripts/history-error-rates` finds several times as many false steps in it.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

# With these, a step needs three runs after it, and a level that then goes back needs six.
MOST_COST, STEP_PRICE, SLOPE_PRICE = 9.0, 24.0, 16.0
# Times never repeat more closely than this, in logarithms.
LEAST_NOISE = 0.005
# For normal noise, this share of the gaps between two runs is below this many standard deviations.
GAP_QUANTILE, GAP_DEVIATIONS = 0.7, 1.466
# A machine's speed also wanders, which runs that are further apart show, if the series is this many times as long.
LONGEST_GAP, RUNS_PER_GAP = 5, 12
CHANCE_WANDERING, MOST_WANDERING = 0.2, 2.5
HIDDEN_CORRELATION, MOST_CORRELATION = 4.0, 0.8
MOST_LEVELS = 128
DISTURBED_DEVIATIONS = 4
FEWEST_RUNS_IN_A_SLOPE = 8


class Fit(NamedTuple):
    curve: np.ndarray
    starts: list[int]
    """The places at which a new stretch starts."""


def noise_of(series: np.ndarray) -> np.ndarray:
    """Each row's standard deviation, from the gaps between neighbours, which a step hardly changes."""
    return _spread(np.diff(series, axis=1))


def noise_with_wandering(series: np.ndarray) -> np.ndarray:
    """Like `noise_of`, but larger for a row whose runs wander together, since those say less than independent ones."""
    near, apart = noise_of(series), min(series.shape[1] // RUNS_PER_GAP, LONGEST_GAP)
    if apart < 2:
        return near
    gaps = series[:, apart:] - series[:, :-apart]
    creep = np.sort(gaps, axis=1)[np.arange(len(gaps)), np.isfinite(gaps).sum(axis=1) // 2]
    far = _spread(gaps - creep[:, None])
    return np.asarray(near * np.clip((far / near) ** 2 - CHANCE_WANDERING, 1, MOST_WANDERING))


def _spread(gaps: np.ndarray) -> np.ndarray:
    ordered = np.sort(np.abs(gaps), axis=1)
    # With few runs, the gap at the step itself must not be the one that is taken.
    chosen = (GAP_QUANTILE * (np.isfinite(ordered).sum(axis=1) - 1)).astype(int).clip(0)
    return np.fmax(ordered[np.arange(len(ordered)), chosen] / GAP_DEVIATIONS, LEAST_NOISE)


def flat_starts(series: np.ndarray, noise: np.ndarray) -> list[list[int]]:
    """For each row, the runs at which the best fit with flat stretches starts a new one."""
    rows, count = np.arange(len(series)), series.shape[1]
    scaled = (series / noise[:, None]).astype(np.float32)
    # The candidate levels are spread over the row's values, with both ends whole, where a short stretch would be.
    ordered, known = np.sort(scaled, axis=1), np.isfinite(scaled).sum(axis=1, keepdims=True)
    shares = (1 - np.cos(np.linspace(0, np.pi, min(2 * count, MOST_LEVELS)))) / 2
    levels = np.take_along_axis(ordered, np.rint(shares * (known - 1)).astype(int), axis=1)
    costs, since = np.zeros(levels.shape, np.float32), np.zeros(levels.shape, np.int32)
    last_starts = np.zeros(series.shape, np.int32)
    for run in range(count):
        fresh = costs.min(axis=1, keepdims=True) + np.float32(STEP_PRICE)
        since[costs > fresh] = run
        costs = np.minimum(costs, fresh) + np.nan_to_num(
            np.minimum(np.square(levels - scaled[:, run, None]), MOST_COST)
        )
        last_starts[:, run] = since[rows, costs.argmin(axis=1)]
    found = []
    for row in map(np.ndarray.tolist, last_starts):
        starts = [count]
        while row[starts[0] - 1]:
            starts.insert(0, row[starts[0] - 1])
        found.append(starts[:-1])
    return found


def flat_fit(values: np.ndarray, starts: list[int]) -> Fit:
    parts = np.split(values, starts)
    return Fit(np.repeat([np.median(part) for part in parts], [len(part) for part in parts]), starts)


def lasting_fit(values: np.ndarray, starts: list[int], noise: float) -> Fit:
    """The fit with slopes, less any start that does not pay its price once the runs' wandering is allowed for."""
    flat = flat_fit(values, starts)
    fit = with_slopes(values, flat, noise)
    while starts:
        limit = DISTURBED_DEVIATIONS * noise
        errors = np.where(np.abs(values - fit.curve) < limit, values - fit.curve, 0)
        # Each stretch takes up some of the wandering, which the errors then do not show.
        hidden = HIDDEN_CORRELATION * (len(fit.starts) + 1) / len(values)
        correlation = np.clip(errors[1:] @ errors[:-1] / max(errors @ errors, 1e-12) + hidden, 0, MOST_CORRELATION)
        price = STEP_PRICE * errors.var() * (1 + correlation) / (1 - correlation)
        parts = np.split(fit.curve, fit.starts)
        gains = [len(part) * part.var() for part in parts if np.ptp(part)] + [
            (after.mean() - before.mean()) ** 2 / (1 / len(before) + 1 / len(after))
            for before, after in pairwise(parts)
        ]
        if min(gains, default=price) >= price:
            break
        lengths, sizes = np.diff([0, *starts, len(values)]), np.diff(flat.curve)[np.subtract(starts, 1)]
        starts = np.delete(starts, np.argmin(sizes**2 / (1 / lengths[:-1] + 1 / lengths[1:]))).tolist()
        flat = flat_fit(values, starts)
        fit = with_slopes(values, flat, noise)
    return fit


def with_slopes(values: np.ndarray, flat: Fit, noise: float) -> Fit:
    """The fit with a straight line in place of any row of flat stretches that one describes more cheaply."""
    if not flat.starts:
        return flat
    x, y = np.arange(len(values), dtype=float), (values - flat.curve[0]) / noise
    is_calm = np.abs(values - flat.curve) < DISTURBED_DEVIATIONS * noise
    edges = np.array([0, *flat.starts, len(values)])
    sums = np.pad(np.cumsum(is_calm * np.stack([x**0, x, y, x * x, x * y, y * y]), axis=1), ((0, 0), (1, 0)))[:, edges]
    costs, origins = np.zeros(len(edges)), np.zeros(len(edges), int)
    lines = {}
    for end in range(1, len(edges)):
        count, by_x, by_y, xx, xy, yy = sums[:, end, None] - sums[:, :end]
        mean_x, mean_y = by_x / np.maximum(count, 1), by_y / np.maximum(count, 1)
        slopes = (xy - mean_x * by_y) / np.maximum(xx - mean_x * by_x, 1e-9)
        as_flat = yy - mean_y * by_y
        cost = np.where(count < FEWEST_RUNS_IN_A_SLOPE, np.inf, as_flat - slopes * (xy - mean_x * by_y) + SLOPE_PRICE)
        cost[-1] = as_flat[-1]
        origin = origins[end] = np.argmin(costs[:end] + cost)
        costs[end], lines[end] = (
            costs[origin] + cost[origin] + STEP_PRICE,
            (slopes[origin], mean_x[origin], mean_y[origin]),
        )
    chosen = [len(edges) - 1]
    while chosen[0]:
        chosen.insert(0, int(origins[chosen[0]]))
    curve = flat.curve.copy()
    for first, end in pairwise(chosen):
        if end - first > 1:
            part, (slope, centre, level) = slice(edges[first], edges[end]), lines[end]
            curve[part] = flat.curve[0] + noise * (level + slope * (x[part] - centre))
    return Fit(curve, edges[chosen[1:-1]].tolist())
