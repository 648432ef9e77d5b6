"""The cases of a suite that differ in one axis alone, and the winners among them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from vkbench.ranking import Verdict, compare_scores, compare_times
from vkbench.results.budget import Setting, setting_of
from vkbench.results.choice import Judge
from vkbench.results.schema import Case, Metric, Run, Value
from vkbench.results.suite_results import SuiteResults, number, trusted_time, why_not_recommended

# A value is `enough` if it has this share of what the finest gains over the baseline.
ENOUGH_OF_THE_GAIN = 0.9

Wanted = Mapping[str, Value | tuple[Value, ...]]


@dataclass(frozen=True)
class Rivals:
    run: Run
    suite: SuiteResults
    cases: Sequence[Case]
    quality: Metric | None

    @cached_property
    def _judge(self) -> Judge:
        return Judge(self.run.device.is_software, self.quality, self.suite.info.baseline)

    @cached_property
    def _advisable(self) -> dict[str, Case]:
        return {case.id: case for case in self.cases if trusted_time(case) and not why_not_recommended(self.run, case)}

    def _settings(self, cases: Iterable[Case]) -> list[Setting]:
        return [setting_of(self.suite, [case], self.quality) for case in cases]

    def fastest(self) -> list[Case]:
        """The winner in time, and then those that tie with it. It is empty if there is no contest."""
        if len(self._advisable) < 2:
            return []
        return [self._advisable[each.id] for each in self._judge.fastest(self._settings(self._advisable.values()))]

    def slowest(self) -> Case | None:
        if len(self._advisable) < 2:
            return None
        return self._advisable[max(self._settings(self._advisable.values()), key=lambda each: each.median_ns).id]

    def finest(self) -> Case | None:
        scored = [each for each in self._settings(self._advisable.values()) if each.quality is not None]
        return self._advisable[self._judge.finest(scored).id] if len(scored) > 1 else None

    def enough(self, base: Case | None) -> Case | None:
        """The fastest case that has nearly all of what the finest gains over `base`."""
        finest = self.finest()
        if not (finest and base and self.quality):
            return None
        name = self.quality.name
        start, end = number(base, name), number(finest, name)
        if start is None or end is None:
            return None
        if compare_scores(start, end, self.quality.unit, self.quality.better) != "better":
            return None
        good = [
            each
            for each in self._settings(self._advisable.values())
            if each.quality is not None and (each.quality - start) / (end - start) >= ENOUGH_OF_THE_GAIN
        ]
        return self._advisable[self._judge.fastest(good)[0].id]


def speed_against(run: Run, case: Case, base: Case) -> Verdict:
    assert case.time and base.time
    return compare_times(base.time, case.time, run.device.is_software)


def alike_but_for(suite: SuiteResults, cases: Iterable[Case], axis: str, at: Wanted) -> dict[Value, Case]:
    """A case for each value of the axis. All have the params `at`, and otherwise the same ones, near the baseline."""
    candidates = _having([case for case in cases if axis in case.params], axis, at)
    candidates.sort(key=lambda case: remoteness(suite, case, [axis]))
    free = {axis, *suite.followers(axis)}
    contests: dict[frozenset[tuple[str, Value]], dict[Value, Case]] = {}
    shared = set.intersection(*(set(case.params) for case in candidates)) - free if candidates else set()
    for case in candidates:
        held = frozenset((name, case.params[name]) for name in shared)
        contest = contests.setdefault(held, {})
        # An axis that only some values have must agree among those that have it.
        own = [(name, value) for name, value in case.params.items() if name not in free | shared]
        if all(other.params.get(name, value) == value for name, value in own for other in contest.values()):
            contest.setdefault(case.params[axis], case)
    contest = max(contests.values(), key=lambda each: len(each) > 1, default={})
    return {value: contest[value] for value in suite.axes.get(axis, ()) if value in contest}


def off_baseline(suite: SuiteResults, case: Case, apart_from: Sequence[str]) -> list[str]:
    return [axis for axis, value in case.params.items() if axis not in apart_from and value != suite.baseline_of(axis)]


def remoteness(suite: SuiteResults, case: Case, apart_from: Sequence[str] = ()) -> tuple[int, int]:
    """How far a case is from the baseline. An axis that follows another may have had no choice, and counts for less."""
    axes = off_baseline(suite, case, apart_from)
    return sum(not suite.axis(axis).follows for axis in axes), len(axes)


def _having(cases: list[Case], subject: str, at: Wanted) -> list[Case]:
    for axis, wanted in at.items():
        values = wanted if isinstance(wanted, tuple) else (wanted,)
        present = [value for value in values if any(case.params.get(axis) == value for case in cases)]
        kept = present if axis == subject else present[:1]
        cases = [case for case in cases if case.params.get(axis) in kept]
    return cases
