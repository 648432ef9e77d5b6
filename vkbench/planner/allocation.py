"""Shares a budget among textures: it lowers the largest error to a bearable one, and then the sum of all errors."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from vkbench.pareto import cheapest_front

Menu = Sequence[tuple[int, float]]
"""The bytes and the error of each option of one texture."""
# The search keeps every partial plan that no other beats, so it is exact, until there are more than fit this budget.
PARTIAL_PLANS_IN_ALL, FEWEST_PARTIAL_PLANS = 200_000, 128


def front(menu: Menu) -> list[int]:
    """The options that no other beats in both ways, from the smallest to the best."""
    return cheapest_front(range(len(menu)), menu.__getitem__)


def worst_error_steps(menus: Sequence[Menu]) -> list[tuple[int, float]]:
    """The least bytes for each value that the largest error can take, from the smallest plan on."""
    fronts = [[menu[index] for index in front(menu)] for menu in menus]
    least_error = max(options[-1][1] for options in fronts)
    upgrades = sorted(((old[1], new[0] - old[0]) for options in fronts for old, new in pairwise(options)), reverse=True)
    steps, total = dict[float, int](), sum(options[0][0] for options in fronts)
    for error, more_bytes in upgrades:
        if error <= least_error:
            break
        steps.setdefault(error, total)
        total += more_bytes
    return [*((size, error) for error, size in steps.items()), (total, least_error)]


def allocate(menus: Sequence[Menu], budget: int, bearable_error: float = 0) -> list[int]:
    """The option for each texture. If the budget is too small for any plan, that is the smallest."""
    steps = worst_error_steps(menus)
    _, worst = steps[max(bisect_left(steps, budget + 1, key=lambda step: step[0]) - 1, 0)]
    worst = max(worst, bearable_error)
    allowed = [[index for index in front(menu) if menu[index][1] <= worst] for menu in menus]
    options = [
        np.array([menu[index] for index in indices], float) for menu, indices in zip(menus, allowed, strict=True)
    ]
    spare = budget - sum(each[0, 0] for each in options)
    picks = _least_total_error([each - each[0] for each in options], max(spare, 0))
    return [indices[pick] for indices, pick in zip(allowed, picks, strict=True)]


def _least_total_error(options: list[np.ndarray], spare: float) -> list[int]:
    """Solves the multiple-choice knapsack for arrays of (more bytes, change of error), each starting with no change."""
    price = _price_of_a_byte(options, spare)
    priced = [each[:, 1] + price * each[:, 0] for each in options]
    # Clear decisions come first, so that the partial plans that are kept differ only in the close ones.
    order = sorted(range(len(options)), key=lambda index: -np.diff(np.sort(priced[index])[:2]).sum())
    most = max(PARTIAL_PLANS_IN_ALL // len(options), FEWEST_PARTIAL_PLANS)
    plans, origins = np.zeros((1, 2)), []
    for index in order:
        grown = (plans[:, None] + options[index]).reshape(-1, 2)
        kept = np.flatnonzero(grown[:, 0] <= spare)
        kept = kept[np.lexsort((grown[kept, 1], grown[kept, 0]))]
        errors = grown[kept, 1]
        kept = kept[np.concatenate([[True], errors[1:] < np.minimum.accumulate(errors)[:-1]])]
        if len(kept) > most:
            kept = kept[np.argpartition(grown[kept, 1] + price * grown[kept, 0], most)[:most]]
        plans = grown[kept]
        origins.append(kept)
    picks, place = [0] * len(options), int(plans[:, 1].argmin())
    for index, kept in zip(reversed(order), reversed(origins), strict=True):
        place, picks[index] = divmod(int(kept[place]), len(options[index]))
    return picks


def _price_of_a_byte(options: list[np.ndarray], spare: float) -> float:
    """The error per byte at which the textures, each choosing for itself, spend just within what is spare."""
    longest = max(map(len, options))
    table = np.zeros((len(options), longest, 2))
    for row, each in zip(table, options, strict=True):
        row[: len(each)] = each
    low, high = -100.0, 60.0
    for _ in range(40):
        middle = (low + high) / 2
        picks = (table[..., 1] + 2**middle * table[..., 0]).argmin(axis=1)
        low, high = (middle, high) if table[np.arange(len(table)), picks, 0].sum() > spare else (low, middle)
    return 2**high
