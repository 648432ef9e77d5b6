"""Finds lasting changes in many noisy series of times at once: steps, slow creeps, and a driver's short spells."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from math import comb
from typing import NamedTuple

import numpy as np

from vkbench.results.fitting import (
    DISTURBED_DEVIATIONS,
    Fit,
    flat_fit,
    flat_starts,
    lasting_fit,
    noise_of,
    noise_with_wandering,
    with_slopes,
)
from vkbench.results.modes import has_modes, hidden_starts, shift_between

# These are in logarithms of time. A smaller change is not reported.
LEAST_STEP, LEAST_CREEP = 0.04, 0.06
FEWEST_SERIES_FOR_SHARED_NOISE = 8
RUNS_TO_CONFIRM, JUMP_DEVIATIONS, LEAST_JUMP = 3, 5, 0.09
# A few runs at another level are no change if the series' own disturbances would give them with more than this chance.
MOST_CHANCE = 2e-3
LONGEST_CHANCE_STRETCH = 32
# A spell in most cases may be the machine's, unless under this share of such spells would match the drivers' dates.
MOST_SHARE_MATCHING_DRIVERS = 0.1


class Step(NamedTuple):
    series: int
    run: int
    """The index of the first run after the step."""
    before: float
    after: float
    since: int | None = None
    """For a creep, the run at which it began. `run` is then the one at which it ended."""


class Spell(NamedTuple):
    """Runs in which most rows were slower, and then recovered, under one driver. That points to the machine."""

    runs: range
    excess: float


def _shared(series: np.ndarray) -> tuple[np.ndarray, list[range]]:
    """How far each run's typical row lies from its usual time, and the stretches of that."""
    shared = np.nanmedian(series - np.nanmedian(series, axis=1, keepdims=True), axis=0)
    return shared, [
        range(*ends) for ends in pairwise([0, *flat_starts(shared[None], noise_of(shared[None]))[0], len(shared)])
    ]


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
    """Takes out what disturbed a whole run, where that makes a row quieter. A lasting change in every row stays."""
    shared, stretches = _shared(series)
    runs = np.flatnonzero(np.isfinite(shared))
    flat = flat_fit(shared[runs], _among(runs, [each.start for each in stretches]))
    shared[runs] -= with_slopes(shared[runs], flat, noise_of(shared[None])[0]).curve
    calmed = series - np.nan_to_num(shared)
    return np.where((noise_of(calmed) < noise_of(series))[:, None], calmed, series)


def _among(runs: np.ndarray, starts: Sequence[int]) -> list[int]:
    """The starts of stretches as places among the runs that have a time."""
    return sorted(set(np.searchsorted(runs, starts).tolist()) - {0, len(runs)})


def find_steps(series: np.ndarray, drivers: Sequence[str]) -> tuple[list[Step], list[Spell]]:
    """The changes in (rows, runs) logarithms of times, in which NaN marks a run that has none, and the slow spells."""
    if not series.size or series.shape[1] < 2:
        return [], []
    usable, spells, is_alone = series.copy(), [], len(series) < FEWEST_SERIES_FOR_SHARED_NOISE
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # A run may have no time in any row.
        if not is_alone:
            spells = list(_slow_spells(series, drivers))
            for spell in spells:
                usable[:, spell.runs] = np.nan
            usable = _without_shared_noise(usable)
    versions = np.unique(drivers, return_inverse=True)[1]
    steps, noises = [], noise_with_wandering(usable)
    for index, (row, starts, noise) in enumerate(zip(usable, flat_starts(usable, noises), noises, strict=True)):
        runs = np.flatnonzero(np.isfinite(row))
        if len(runs) < 2:
            continue
        values = row[runs]
        fit = _fit(values, _among(runs, starts), noise)
        found = [*_jumps(fit), *_creeps(fit)]
        if versions.any():
            found += _driver_spells(series[index, runs], values, fit, noise, versions[runs], is_alone)
        for place, before, after, since in sorted(found, key=lambda change: change[0]):
            step = Step(
                index, int(runs[place]), float(before), float(after), None if since is None else int(runs[since])
            )
            within = next((each for each in spells if each.runs.stop == step.run and since is None), None)
            steps.append(_placed_within(within, series[index], step) if within else step)
    return steps, spells


Change = tuple[int, float, float, int | None]
"""A `Step`'s fields after the first, with places among the runs that have a time."""


def _fit(values: np.ndarray, starts: list[int], noise: float) -> Fit:
    starts = _without_chance_stretches(values, starts)
    if not has_modes(values, LEAST_STEP):
        return lasting_fit(values, starts, noise)
    edges = pairwise([0, *starts, len(values)])
    starts = sorted([*starts, *(first + place for first, end in edges for place in hidden_starts(values[first:end]))])
    parts = np.split(values, starts)
    levels = np.cumsum(
        [np.median(parts[0]), *(shift_between(before, after, LEAST_STEP) for before, after in pairwise(parts))]
    )
    return Fit(np.repeat(levels, [len(part) for part in parts]), starts)


def _without_chance_stretches(values: np.ndarray, starts: list[int]) -> list[int]:
    """Drops each step to a few runs at a level which the longer stretch beside them keeps visiting too."""
    for index, pair in enumerate(pairwise(np.split(values, starts)) if starts else ()):
        short, long = sorted(pair, key=len)
        if len(short) > LONGEST_CHANCE_STRETCH:
            continue
        level, usual = np.median(short), np.median(long)
        visits, seen = (np.count_nonzero(np.abs(part - level) < np.abs(usual - level) / 2) for part in (long, short))
        rate, count = visits / len(long), len(short)
        chance = sum(comb(count, hits) * rate**hits * (1 - rate) ** (count - hits) for hits in range(seen, count + 1))
        if visits > 1 and chance > MOST_CHANCE / 10:
            return _without_chance_stretches(values, starts[:index] + starts[index + 1 :])
    return starts


def _jumps(fit: Fit) -> Iterator[Change]:
    for start in fit.starts:
        if abs(fit.curve[start] - fit.curve[start - 1]) >= LEAST_STEP:
            yield start, fit.curve[start - 1], fit.curve[start], None


def _creeps(fit: Fit) -> Iterator[Change]:
    """The rises and falls of a fit that are made of slopes, and of steps too small to report by themselves."""
    moves = np.diff(fit.curve)
    moves[np.abs(moves) >= LEAST_STEP] = 0
    path, moving = np.cumsum(np.pad(moves, (1, 0))), np.flatnonzero(moves).tolist()
    legs: list[tuple[int, int]] = []
    for _, places in groupby(moving, key=lambda place: moves[place] > 0):
        own = list(places)
        legs.append((own[0], own[-1] + 1))
        # A small setback does not end a creep.
        while len(legs) > 2:
            sizes = [abs(path[end] - path[start]) for start, end in legs[-3:]]
            if sizes[1] >= min(sizes[0], sizes[2], LEAST_CREEP):
                break
            legs[-3:] = [(legs[-3][0], legs[-1][1])]
    for start, end in legs:
        if abs(path[end] - path[start]) >= LEAST_CREEP:
            yield end, fit.curve[start], fit.curve[start] + path[end] - path[start], start


def _driver_spells(
    raw: np.ndarray, calmed: np.ndarray, fit: Fit, noise: float, versions: np.ndarray, is_alone: bool
) -> Iterator[Change]:
    """The two ends of each spell that is too short for the fit, but begins and ends with a change of driver."""
    limit = max(DISTURBED_DEVIATIONS * noise, LEAST_STEP)
    sides = np.sign(raw - fit.curve) * (np.abs(raw - fit.curve) > limit)
    is_new_driver = np.diff(versions, prepend=versions[0]) != 0
    edges = np.flatnonzero(np.diff(sides)) + 1
    for earliest, latest in pairwise(edges.tolist()):
        # The run before or after a spell may have been disturbed as well.
        first = earliest if is_new_driver[earliest] else earliest + 1
        end = latest if is_new_driver[latest] else latest - 1
        is_a_drivers = first < end and sides[first] and is_new_driver[first] and is_new_driver[end]
        if not is_a_drivers or {earliest, latest} & {*fit.starts}:
            continue
        length = end - first
        matching = np.count_nonzero(is_new_driver[length:] & is_new_driver[:-length])
        rate = (np.count_nonzero(sides) - length + 1) / (len(raw) - length + 2)
        is_its_own = not is_alone and (np.abs(calmed - fit.curve)[first:end] > limit).all()
        is_telling = is_its_own or matching <= max(MOST_SHARE_MATCHING_DRIVERS * len(raw), 1)
        if is_telling and matching * rate**length <= MOST_CHANCE:
            level = np.median(raw[first:end])
            yield from ((first, fit.curve[first - 1], level, None), (end, level, fit.curve[end], None))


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
        # A level that the series keeps visiting is one of its modes.
        if (
            first < len(row)
            and np.count_nonzero(np.abs(earlier - row[-1]) < abs(row[-1] - level) / 4) < RUNS_TO_CONFIRM
        ):
            jumps.append(Step(index, first, level, float(row[first:].mean())))
    return jumps
