"""Finds lasting steps in many noisy series of times at once.

Each series is fitted with flat stretches. A point costs its squared distance from its stretch, in units of the series'
own noise, up to a cap, and each step has a price. So a disturbed run or two cannot make a step, and a lasting one does.
"""

import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

# With these, a step needs three runs after it, and a level that then goes back needs six.
MOST_COST, STEP_PRICE = 9.0, 24.0
# These are in logarithms of time. Times never repeat more closely than the first, and a smaller step is not reported.
LEAST_NOISE, LEAST_STEP = 0.005, 0.04
# For normal noise, this share of the gaps between neighbours is below this many standard deviations.
GAP_QUANTILE, GAP_DEVIATIONS = 0.7, 1.466
FEWEST_SERIES_FOR_SHARED_NOISE = 8
MOST_LEVELS = 128
RUNS_TO_CONFIRM, JUMP_DEVIATIONS, LEAST_JUMP = 3, 5, 0.09


class Step(NamedTuple):
    series: int
    run: int
    """The index of the first run after the step."""
    before: float
    after: float


class Spell(NamedTuple):
    """Runs in which most rows were slower, and then recovered, under one driver. That points to the machine."""

    runs: range
    excess: float


def noise_of(series: np.ndarray) -> np.ndarray:
    """Each row's standard deviation, from the gaps between neighbours, which a step hardly changes."""
    gaps = np.sort(np.abs(np.diff(series, axis=1)), axis=1)
    # With few runs, the gap at the step itself must not be the one that is taken.
    chosen = (GAP_QUANTILE * (np.isfinite(gaps).sum(axis=1) - 1)).astype(int).clip(0)
    return np.fmax(gaps[np.arange(len(gaps)), chosen] / GAP_DEVIATIONS, LEAST_NOISE)


def _starts(series: np.ndarray) -> list[list[int]]:
    """For each row, the runs at which the best fit starts a new stretch."""
    rows, count = np.arange(len(series)), series.shape[1]
    scaled = (series / noise_of(series)[:, None]).astype(np.float32)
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


def _shared(series: np.ndarray) -> tuple[np.ndarray, list[range]]:
    """How far each run's typical row lies from its usual time, and the stretches of that."""
    shared = np.nanmedian(series - np.nanmedian(series, axis=1, keepdims=True), axis=0)
    return shared, [range(*ends) for ends in pairwise([0, *_starts(shared[None])[0], len(shared)])]


def _slow_spells(series: np.ndarray, drivers: Sequence[str]) -> Iterator[Spell]:
    shared, stretches = _shared(series)
    levels = [float(np.nanmedian(shared[each])) for each in stretches]
    first = 0
    while first < len(levels) - 2:
        usual = levels[first]
        end = next((at for at in range(first + 1, len(levels)) if levels[at] < usual + LEAST_STEP), 0)
        if end > first + 1 and levels[end] > usual - LEAST_STEP:
            # A spell may begin and end in the middle of a run.
            runs = range(stretches[first].stop - 1, stretches[end].start + 1)
            if len({drivers[run] for run in runs}) == 1:
                yield Spell(runs, float(np.nanmedian(shared[runs])) - usual)
                first = end - 1
        first += 1


def _without_shared_noise(series: np.ndarray) -> np.ndarray:
    """Takes out what disturbed a whole run, where that makes a row quieter. A step in every row stays."""
    shared, stretches = _shared(series)
    for stretch in stretches:
        shared[stretch] -= np.nanmedian(shared[stretch])
    calmed = series - np.nan_to_num(shared)
    return np.where((noise_of(calmed) < noise_of(series))[:, None], calmed, series)


def find_steps(series: np.ndarray, drivers: Sequence[str]) -> tuple[list[Step], list[Spell]]:
    """The steps in (rows, runs) logarithms of times, in which NaN marks a run that has none, and the slow spells."""
    if not series.size or series.shape[1] < 2:
        return [], []
    usable, spells = series.copy(), []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # A run may have no time in any row.
        if len(series) >= FEWEST_SERIES_FOR_SHARED_NOISE:
            spells = list(_slow_spells(series, drivers))
            for spell in spells:
                usable[:, spell.runs] = np.nan
            usable = _without_shared_noise(usable)
    steps = []
    for index, (row, starts) in enumerate(zip(usable, _starts(usable), strict=True)):
        stretches = [each[np.isfinite(each)] for each in np.split(row, starts)] if starts else []
        for start, (before, after) in zip(starts, pairwise(map(np.median, stretches)), strict=True):
            step = Step(index, start + int(np.isfinite(row[start:]).argmax()), float(before), float(after))
            if abs(after - before) >= LEAST_STEP:
                within = next((each for each in spells if each.runs.stop == step.run), None)
                steps.append(_placed_within(within, series[index], step) if within else step)
    return steps, spells


def _placed_within(spell: Spell, row: np.ndarray, step: Step) -> Step:
    """The step at the run that suits it best, if each of the spell's times may have been slowed or not."""
    before, after = (
        np.nan_to_num(
            np.minimum(
                np.abs(row[spell.runs, None] - level - (0, spell.excess)).min(axis=1), abs(step.after - step.before)
            )
        )
        for level in (step.before, step.after)
    )
    start = spell.runs.start + int(np.concatenate([[0], np.cumsum(before - after)]).argmin())
    return step._replace(run=start + int(np.isfinite(row[start:]).argmax()))


def newest_jumps(series: np.ndarray, steps: list[Step]) -> list[Step]:
    """The rows whose last run or two lie far from the level before them, which is too soon to call a step."""
    if not series.size or series.shape[1] <= RUNS_TO_CONFIRM:
        return []
    jumps, since = [], {step.series: step.run for step in steps}
    limits = np.maximum(JUMP_DEVIATIONS * noise_of(series), LEAST_JUMP)
    for index, row in enumerate(series):
        earlier = row[since.get(index, 0) : 1 - RUNS_TO_CONFIRM]
        if not np.isfinite(earlier).any():
            continue
        level, first = float(np.nanmedian(earlier)), len(row)
        while first > len(row) + 1 - RUNS_TO_CONFIRM and abs(row[first - 1] - level) > limits[index]:
            first -= 1
        if first < len(row):
            jumps.append(Step(index, first, level, float(row[first:].mean())))
    return jumps
