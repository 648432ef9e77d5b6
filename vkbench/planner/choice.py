"""Chooses an option for each texture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite, sqrt

from vkbench.errors import InputError, argument
from vkbench.planner.allocation import Menu, allocate, front
from vkbench.planner.survey import Option, Survey
from vkbench.texture.formats import FORMATS
from vkbench.texture.psnr import BEST_QUALITY, PSNR_CEILING_DB, psnr
from vkbench.texture.sources.assets import Asset

LEAST_MEAN_SQUARE = 10 ** (-PSNR_CEILING_DB / 10)
# At the first quality, a loss is hard to notice without the original beside it. Under the second, it is plain to see.
GOOD_QUALITY, POOR_QUALITY = 70.0, 50.0
# A budget first lifts the worst texture to this. To go on would ruin several textures to gain a little on a costly one.
RUINED_QUALITY = 30.0
# With this power, poor textures are served long before good ones are made better.
LOSS_POWER = 3
# Keeping a picture exact may add this much for each, and in all this share of a budget, or else these few bytes.
MOST_EXACT_BYTES, EXACT_SHARE, NEGLIGIBLE_BYTES = 512 << 10, 0.05, 4 << 10


@dataclass(frozen=True)
class Constraints:
    budget_bytes: int | None = None
    min_psnr: float | None = None
    min_quality: float | None = None

    def __post_init__(self) -> None:
        limits = {"budget": self.budget_bytes, "min_psnr": self.min_psnr, "min_quality": self.min_quality}
        for name, limit in limits.items():
            if limit is not None and not (isfinite(limit) and limit >= 0):
                raise InputError(f"{argument(name)} must be a number of 0 or more, not {limit:g}")

    @property
    def least_quality(self) -> float | None:
        """A least PSNR brings a least quality with it, since it alone would let quiet surfaces be smeared."""
        return GOOD_QUALITY if self.min_quality is None and self.min_psnr is not None else self.min_quality

    def is_good_enough(self, option: Option) -> bool:
        has_psnr = self.min_psnr is None or psnr(option.mean_square) >= self.min_psnr
        return has_psnr and (not self.least_quality or option.quality >= self.least_quality)

    def allow(self, options: Sequence[Option]) -> bool:
        is_small_enough = self.budget_bytes is None or memory_of(options) <= self.budget_bytes
        return is_small_enough and all(map(self.is_good_enough, options))


def memory_of(options: Sequence[Option]) -> int:
    return sum(option.memory_bytes for option in options)


def loss_of(quality: float, weight: float = 1) -> float:
    """What is summed over the textures, and lowered. A weight of 4 doubles the distance from the best quality."""
    return (sqrt(weight) * (BEST_QUALITY - quality)) ** LOSS_POWER


def quality_of(loss: float) -> float:
    return BEST_QUALITY - loss ** (1 / LOSS_POWER)


@dataclass(eq=False)
class Item:
    asset: Asset
    survey: Survey
    weight: float
    options: list[Option]
    """Those that the target can hold, with the fewest bytes first, since the first of two equal ones is chosen."""

    def error(self, option: Option) -> float:
        # The squared error settles ties between errors that are too small to see.
        return loss_of(option.quality, self.weight) + max(option.mean_square, LEAST_MEAN_SQUARE)

    def menu(self, options: Sequence[Option]) -> Menu:
        return [(option.memory_bytes, self.error(option)) for option in options]

    def best_of(self, options: Sequence[Option]) -> Option:
        return options[front(self.menu(options))[-1]]

    def good_enough(self, constraints: Constraints) -> list[Option]:
        return list(filter(constraints.is_good_enough, self.options)) or [self.best_of(self.options)]

    @cached_property
    def exact(self) -> Option | None:
        """The smallest option that is known to lose nothing, if the picture's single texels matter."""
        lossless = [
            option
            for option in self.options
            if option.mean_square <= LEAST_MEAN_SQUARE
            and not (option.first_level or (option.is_estimate and FORMATS[option.format].compressed))
        ]
        return min(lossless, key=lambda each: each.memory_bytes, default=None) if self.survey.exact_kind else None

    def without_limits(self) -> Option:
        """The best full-size option that takes no more than a compressed one, unless compression does harm.

        It harms deep heights, which blocks turn into steps, and a picture that it would have to resample.
        """
        compressed = [each for each in self.options if FORMATS[each.format].compressed and not each.first_level]
        if self.survey.value_range or all(each.size or each.quality < POOR_QUALITY for each in compressed):
            return self.best_of(self.options)
        most = max(each.memory_bytes for each in compressed)
        return self.best_of([each for each in self.options if each.memory_bytes <= most and not each.first_level])


Completer = Callable[[Sequence[Item]], None]
"""Replaces the bounds among the items' options with estimates."""


def with_bounds(items: Sequence[Item], options: Sequence[Option]) -> list[Item]:
    return [item for item, option in zip(items, options, strict=True) if option.is_bound]


def choose(items: Sequence[Item], constraints: Constraints, complete: Completer) -> list[Option]:
    """An option that loses with the best scores that it could have would lose with its own, so it needs no estimate."""
    while True:
        chosen = _choose_as_scored(items, constraints)
        if not (unsure := with_bounds(items, chosen)):
            return chosen
        complete(unsure)


def _choose_as_scored(items: Sequence[Item], constraints: Constraints) -> list[Option]:
    eligible = [item.good_enough(constraints) for item in items]
    if constraints == Constraints():
        eligible = [[item.without_limits()] for item in items]
    for index, exact in _kept_exact(items, eligible, constraints.budget_bytes).items():
        eligible[index] = [exact]
    menus = [item.menu(options) for item, options in zip(items, eligible, strict=True)]
    if constraints.budget_bytes is None:
        picks = [front(menu)[0] for menu in menus]
    else:
        picks = allocate(menus, constraints.budget_bytes, loss_of(RUINED_QUALITY))
    return [options[pick] for options, pick in zip(eligible, picks, strict=True)]


def _kept_exact(items: Sequence[Item], eligible: Sequence[Sequence[Option]], budget: int | None) -> dict[int, Option]:
    """The exact options that cost next to nothing, by their textures' indices. The cheapest are served first."""
    smallest = [min(option.memory_bytes for option in options) for options in eligible]
    costs = [
        (item.exact.memory_bytes - smallest[index], index, item.exact) for index, item in enumerate(items) if item.exact
    ]
    allowance = float("inf")
    if budget is not None:
        allowance = min(max(EXACT_SHARE * budget, NEGLIGIBLE_BYTES), max(budget - sum(smallest), 0))
    kept = {}
    for cost, index, exact in sorted(costs):
        if cost <= min(allowance, MOST_EXACT_BYTES):
            kept[index] = exact
            allowance -= cost
    return kept
