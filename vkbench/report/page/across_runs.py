"""What opens the report: how the runs compare, with what got worse first, and then each run's findings."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import geometric_mean
from typing import NamedTuple

from vkbench.report import words
from vkbench.report.comparison_text import by_run, interval_text, outcome, what_changed
from vkbench.report.findings.finding import Finding
from vkbench.report.findings.summary import findings
from vkbench.report.grouping import grouped
from vkbench.report.page.anchors import pictures_anchor, row_anchor
from vkbench.report.page.case_tables import pictures_column
from vkbench.report.page.parts import Column, DataTable
from vkbench.results.comparison import Change, Comparison, TimeChange
from vkbench.results.schema import FAILING, Run

MOST_RUNS_IN_FULL = 4
GRAVEST_FIRST = (*FAILING, "ineffective", "picture", "quality", "slower")
NOT_COMPARED = "not compared"


class Section(NamedTuple):
    heading: str
    findings: list[Finding]
    run: int
    """The index of the run whose rows the findings cite."""


class _Entry(NamedTuple):
    """One change in one case."""

    run: str
    id: str
    kind: str
    text: str
    size: float = 0
    """Among changes of one kind, the largest comes first."""


def sections(runs: Sequence[Run], labels: Sequence[str]) -> list[Section]:
    in_full = runs if len(runs) <= MOST_RUNS_IN_FULL else runs[:1]
    return [Section(labels[index], findings(run), index) for index, run in enumerate(in_full)]


def outcomes(runs: Sequence[Run], labels: Sequence[str], comparison: Comparison) -> Iterator[Finding]:
    if len(runs) > MOST_RUNS_IN_FULL:
        yield from _of_many(runs, labels, comparison)
        return
    times, changes = by_run(comparison.cases), by_run(comparison.changes)
    for run in comparison.runs:
        yield Finding("", f"{run.run}: {outcome(run, times[run.run], changes[run.run])}")


def _of_many(runs: Sequence[Run], labels: Sequence[str], comparison: Comparison) -> Iterator[Finding]:
    groups = {
        "have cases that failed": [label for run, label in zip(runs, labels, strict=True) if run.failed],
        "are incomplete": [label for run, label in zip(runs, labels, strict=True) if not run.complete],
        f"have regressions against {comparison.base}": list(by_run(comparison.regressions)),
    }
    for what, members in groups.items():
        said = f"{len(members)} of them {what}: {words.some(members)}." if members else f"None of them {what}."
        yield Finding("", said, warning=bool(members))
    means = {run.run: geometric_mean(run.geometric_means.values()) for run in comparison.runs if run.geometric_means}
    if means:
        fastest, slowest = min(means, key=means.__getitem__), max(means, key=means.__getitem__)
        extremes = f"{words.figure(means[fastest])} times ({fastest}) to {words.figure(means[slowest])} ({slowest})"
        yield Finding("", f"Their times run from {extremes} those of {comparison.base}.")


def worse_table(labels: Sequence[str], comparison: Comparison, kinds: Mapping[str, str]) -> DataTable:
    entries = [*map(_of_change, comparison.regressions), *_of_times(comparison.cases, "slower")]
    return _table(entries, labels, kinds)


def other_changes_table(labels: Sequence[str], comparison: Comparison, kinds: Mapping[str, str]) -> DataTable:
    entries = [_of_change(change) for change in comparison.changes if not change.regression]
    return _table([*entries, *_of_times(comparison.cases, "faster")], labels, kinds)


def _of_change(change: Change) -> _Entry:
    kind = {"status": str(change.new), "inputs": NOT_COMPARED}.get(change.kind, change.kind)
    return _Entry(change.run, change.id, kind, what_changed(change).removeprefix(f"{kind}: "))


def _of_times(cases: Sequence[TimeChange], verdict: str) -> Iterator[_Entry]:
    for case in cases:
        if case.verdict == verdict:
            times = f"{words.duration(case.base_ns)} -> {words.duration(case.new_ns)}"
            text = f"{times}, {words.figure(case.ratio)} times as long ({interval_text(case)})"
            yield _Entry(case.run, case.id, verdict, text, max(case.ratio, 1 / case.ratio))


def _gravity(entry: _Entry) -> tuple[bool, int, float]:
    place = GRAVEST_FIRST.index(entry.kind) if entry.kind in GRAVEST_FIRST else len(GRAVEST_FIRST)
    return entry.kind == NOT_COMPARED, place, -entry.size


def _table(entries: Sequence[_Entry], labels: Sequence[str], kinds: Mapping[str, str]) -> DataTable:
    """A row for each case, led by its gravest change, with links to its row and its pictures."""
    cases = list(grouped(sorted(entries, key=_gravity), lambda entry: (entry.run, entry.id)).values())
    leading = [changes[0] for changes in cases]
    # Only the base has a row for a case that is missing.
    places = [(0 if each.kind == "missing" else labels.index(each.run), each.id) for each in leading]
    ids = [each.id for each in leading]
    columns = [
        Column("case", ids, targets=[row_anchor(*place) for place in places]),
        *([Column("device", [each.run for each in leading])] if len(labels) > 2 else []),
        Column("what", [each.kind for each in leading]),
        *pictures_column([pictures_anchor(*place) for place in places], kinds),
        Column("change", ["; ".join(each.text for each in changes) for changes in cases]),
    ]
    return DataTable(columns, ids=ids)
