"""Decides whether a comparison passes. A gate passes only on evidence, so it can also be undecided."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from vkbench.results.comparison import Change, Comparison, RunSummary, TimeChange, compare_runs, slowdown_limit
from vkbench.results.schema import FAILING, TIMED, WRONG, Run, Status
from vkbench.results.sources import RunOrPath, limited_to, open_runs

Result = Literal["passed", "tripped", "undecided"]


class Undecided(msgspec.Struct, frozen=True):
    """Something that a gate could neither pass nor trip on."""

    run: str
    id: str | None
    """The case, or None if the doubt is about the whole run."""
    reason: str
    time: TimeChange | None = None
    """The change in time, if both times were measured, but not precisely enough."""


class Decision(msgspec.Struct, frozen=True):
    slower: list[TimeChange]
    regressions: list[Change]
    unmatched: list[str]
    """The runs that have none of the base's cases, if it has any."""
    undecided: list[Undecided]

    @property
    def result(self) -> Result:
        if self.slower or self.regressions or self.unmatched:
            return "tripped"
        return "undecided" if self.undecided else "passed"


class RunDecision(msgspec.Struct, frozen=True):
    """What `run --against` concludes."""

    base: Run
    """The base, without the cases that the new run was not asked to run."""
    comparison: Comparison
    decision: Decision
    """What the gates make of the comparison."""
    failures: list[str]
    """The ids of the cases that fail the run, whatever the gates decide."""

    @property
    def result(self) -> Result:
        return "tripped" if self.failures else self.decision.result


class Gates(msgspec.Struct, frozen=True):
    fail_on_slower: float | None = None
    """The slowdown, in percent, that no case may exceed."""
    fail_on_regression: bool = False

    def __post_init__(self) -> None:
        slowdown_limit(self.fail_on_slower or 0)

    def __bool__(self) -> bool:
        return self.fail_on_slower is not None or self.fail_on_regression

    def decide(self, comparison: Comparison) -> Decision:
        """The gates' decision, whose `result` is `passed`, `tripped` or `undecided`."""
        if not self:
            return Decision([], [], [], [])
        regressions = comparison.regressions if self.fail_on_regression else []
        undecided = [doubt for run in comparison.runs for doubt in _gaps_in_the_base(comparison, run)]
        undecided += [
            Undecided(change.run, change.id, change.reason or f"it has lost its score {change.metric.name}")
            for change in comparison.changes
            if self.fail_on_regression and change.kind == "quality" and change.metric and change.new is None
        ]
        if self.fail_on_slower is None:
            return Decision([], regressions, [], undecided)
        slower = comparison.slower_than(self.fail_on_slower)
        undecided += _imprecise(comparison, slower, slowdown_limit(self.fail_on_slower))
        undecided += _not_timed(comparison)
        looked_at = {case.run for case in comparison.cases} | {doubt.run for doubt in undecided}
        undecided += [
            Undecided(run.run, None, "no case has a time in both runs")
            for run in comparison.runs
            if run.run not in looked_at
        ]
        lacking = {change.run for change in comparison.changes if change.kind == "missing"}
        unmatched = [run.run for run in comparison.runs if not run.shared and run.run in lacking]
        return Decision(slower, regressions, unmatched, undecided)

    def decide_run(self, base: RunOrPath, new: RunOrPath, names: Sequence[str] = ()) -> RunDecision:
        """Decide as `run --against` does: on the new run's cases alone, of which none may newly fail.

        `names` are what to call the two runs. By default they are their files or their devices.
        """
        (before, after), own_names = open_runs([base, new])
        if after.complete:
            before = limited_to(before, {case.id for case in after.cases})
        comparison = compare_runs([before, after], names or own_names)
        # A gate accepts the failures that the base has too, and leaves an unreliable clock undecided.
        failures = _ids_with(after, WRONG) - _ids_with(before, WRONG) if self else _ids_with(after, FAILING)
        return RunDecision(before, comparison, self.decide(comparison), sorted(failures))


def _ids_with(run: Run, statuses: tuple[Status, ...]) -> set[str]:
    return {case.id for case in run.cases if case.status in statuses}


def _gaps_in_the_base(comparison: Comparison, run: RunSummary) -> list[Undecided]:
    if not run.shared:
        return [Undecided(run.run, None, "it has no case in common with the base")]
    if not (run.complete or comparison.base_complete):
        return [Undecided(run.run, None, "both runs stopped before their last case")]
    if comparison.base_complete:
        return []
    return [
        Undecided(run.run, change.id, "the base run stopped before this case")
        for change in comparison.changes
        if change.run == run.run and change.kind == "added"
    ]


def _imprecise(comparison: Comparison, slower: list[TimeChange], limit: float) -> list[Undecided]:
    tripped, copies = set(slower), {run.run for run in comparison.runs if run.is_the_base}
    return [
        Undecided(case.run, case.id, "the noise in its time could hide a slowdown past the limit", case)
        for case in comparison.cases
        if case.ci95[1] > limit and case not in tripped and case.run not in copies
    ]


def _not_timed(comparison: Comparison) -> list[Undecided]:
    """The cases whose speed should be guarded, but which give no ratio. A failure that the base has too is left out."""
    unreliable = "the base run's clock was unreliable"
    doubts = {(each.run, each.id): unreliable for each in comparison.untimed if each.status == "unreliable"}
    for change in comparison.changes:
        if change.kind == "inputs":
            doubts[change.run, change.id] = str(change.reason)
        elif change.kind == "missing" and change.base in TIMED:
            doubts[change.run, change.id] = "it was not run"
        elif change.kind == "status" and change.base in TIMED and change.new not in TIMED:
            doubts[change.run, change.id] = f"it is now {change.new}, so its time does not count"
        elif change.kind == "status" and change.base == "unreliable":
            doubts[change.run, change.id] = unreliable
    return [Undecided(run, identity, reason) for (run, identity), reason in doubts.items()]
