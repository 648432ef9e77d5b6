"""Chooses among settings that were tried under the same conditions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf

import msgspec

from vkbench.pareto import front_of
from vkbench.ranking import SAME_WITHIN, best_of, compare_scores, compare_times, fastest_of
from vkbench.results.budget import Budget, Setting
from vkbench.results.schema import Metric, Value


class Choice(msgspec.Struct, frozen=True):
    """The advice among some settings, as case ids."""

    conditions: dict[str, Value]
    quality_metric: Metric | None
    best: str | None
    """The recommendation: `finest` if the budget has only ceilings, and otherwise `cheapest`."""
    cheapest: str | None
    """The fastest setting that meets the budget."""
    tied: list[str]
    """The other settings within the budget whose times tie with the fastest."""
    finest: str | None
    """The setting with the best quality that meets the budget."""
    nearest: str | None
    """The closest miss, if nothing meets the budget."""
    front: list[str]
    """The settings that no other beats in time, memory and quality at once, fastest first."""


@dataclass(frozen=True)
class Judge:
    """Names the winner in time or in quality, for advice and findings alike."""

    software: bool
    quality: Metric | None
    baseline: Mapping[str, Value]

    def fastest(self, settings: Sequence[Setting]) -> list[Setting]:
        """The winner, and then those whose times tie with it. A tie goes to less memory, and then to less traffic."""
        tie = fastest_of(settings, self.software)
        leanest = best_of(best_of(tie, lambda each: each.memory_bytes), lambda each: each.traffic)
        # A time that ties only by being noisy must not win on quality.
        quickest = min(each.median_ns for each in leanest)
        model = self._best_in_quality([each for each in leanest if each.median_ns <= SAME_WITHIN * quickest])[0]
        equals = [each for each in leanest if self._is_as_good(each, model)]
        winner = min(best_of(equals, lambda each: each.shimmer_levels), key=self._departures)
        return [winner, *(setting for setting in tie if setting is not winner)]

    def finest(self, settings: Sequence[Setting]) -> Setting:
        """The fastest of the settings whose quality ties with the best."""
        return self.fastest(self._best_in_quality(settings))[0]

    def _best_in_quality(self, settings: Sequence[Setting]) -> list[Setting]:
        if not self.quality:
            return list(settings)
        return best_of(settings, lambda each: each.quality, self.quality.unit, self.quality.better)

    def _is_as_good(self, setting: Setting, other: Setting) -> bool:
        return len(self._best_in_quality([setting, other])) == 2

    def _departures(self, setting: Setting) -> int:
        """How many axes are off their baselines, which is the last thing to settle a tie."""
        return sum(self.baseline.get(axis, value) != value for axis, value in setting.params.items())


def choose_among(settings: list[Setting], budget: Budget, judge: Judge, conditions: dict[str, Value]) -> Choice:
    front = _front(settings, judge, with_shimmer=budget.max_shimmer is not None)
    within = [setting for setting in settings if not budget.shortfalls(setting)]
    if not within:
        misses = [sum(budget.shortfalls(setting).values()) for setting in settings]
        least = min(misses)
        nearest = judge.finest([setting for setting, miss in zip(settings, misses, strict=True) if miss == least])
        return Choice(conditions, judge.quality, None, None, [], None, nearest.id, _fastest_first([*front, nearest]))
    cheapest, *tied = judge.fastest(within)
    finest = judge.finest(within)
    best = finest if budget.seeks_quality else cheapest
    # What beats a recommendation may itself be too slow for the tie or the budget.
    shown = _fastest_first([*front, cheapest, finest])
    return Choice(conditions, judge.quality, best.id, cheapest.id, _fastest_first(tied), finest.id, None, shown)


def _front(settings: list[Setting], judge: Judge, with_shimmer: bool) -> list[Setting]:
    """The settings that nothing beats."""
    unit = judge.quality.unit if judge.quality else ""
    sign = 1 if judge.quality and judge.quality.better == "lower" else -1

    def costs(setting: Setting) -> tuple[float, ...]:
        """A setting's lack of quality, memory, and shimmer if limited. Less is better, and an unknown is worst."""
        shimmer = setting.shimmer_levels if with_shimmer else 0
        known = (None if setting.quality is None else sign * setting.quality, setting.memory_bytes, shimmer)
        return tuple(inf if cost is None else cost for cost in known)

    known = {setting.id: costs(setting) for setting in settings}

    def beats(one: Setting, other: Setting) -> bool:
        speed = compare_times(other, one, judge.software)
        if speed == "slower":
            return False
        verdicts = set(map(compare_scores, known[other.id], known[one.id], (unit, "", "")))
        if speed != "faster" and verdicts == {"same"}:
            return compare_scores(other.traffic or 0, one.traffic or 0) == "better"
        return "worse" not in verdicts

    front = front_of(sorted(settings, key=lambda setting: (*known[setting.id], setting.median_ns)), beats)
    # Within a band, a setting can also be beaten by one that is ranked after it.
    return front_of(reversed(front), beats)


def _fastest_first(settings: list[Setting]) -> list[str]:
    return list(dict.fromkeys(setting.id for setting in sorted(settings, key=lambda setting: setting.median_ns)))
