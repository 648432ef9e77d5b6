"""A gate's decision in words: what tripped it, or why it could not tell."""

from collections.abc import Iterator

from vkbench.report import words
from vkbench.report.comparison_text import describe_change, describe_time, regressed_cases
from vkbench.report.grouping import grouped
from vkbench.results.comparison import Comparison, RunSummary
from vkbench.results.gates import Decision, Gates, Undecided
from vkbench.results.verdicts import NOTABLE_LOAD

MOST_LISTED = 20


def decision_lines(gates: Gates, decision: Decision, comparison: Comparison) -> list[str]:
    if decision.result == "passed":
        return []
    lines = [f"regression in {each.run}: {describe_change(each)}" for each in regressed_cases(decision.regressions)]
    lines += [
        f"more than {gates.fail_on_slower:g}% slower in {time.run}: {describe_time(time)}" for time in decision.slower
    ]
    lines += [f"{run} has no case in common with the base" for run in decision.unmatched]
    if lines:
        return _cut(lines)
    worst_first = sorted(decision.undecided, key=lambda doubt: -doubt.time.ratio if doubt.time else 0)
    doubts = grouped(decision.undecided, lambda doubt: doubt.run)
    summaries = [line for run in comparison.runs for line in _summary(gates, run, doubts.get(run.run, []))]
    return [*_cut([_describe(doubt) for doubt in worst_first]), *summaries]


def _cut(lines: list[str]) -> list[str]:
    if len(lines) <= MOST_LISTED:
        return lines
    return [*lines[:MOST_LISTED], f"and {len(lines) - MOST_LISTED} more"]


def _describe(doubt: Undecided) -> str:
    what = describe_time(doubt.time) if doubt.time else ": ".join(filter(None, (doubt.id, doubt.reason)))
    return f"undecided in {doubt.run}: {what}"


def _summary(gates: Gates, run: RunSummary, own: list[Undecided]) -> Iterator[str]:
    loads = [doubt.time.host_load for doubt in own if doubt.time]
    if noisy := len(loads):
        causes = [
            f"other programs took up to {load:.0%} of the processors during the {which} run"
            for which, load in zip(("base", "new"), map(max, zip(*loads, strict=True)), strict=True)
            if load >= NOTABLE_LOAD
        ]
        yield (
            f"could not tell whether {words.counted(noisy, 'case')} of {run.run} slowed by more than "
            f"{gates.fail_on_slower:g}%, because {' and '.join(causes) or 'the times are too noisy'}. "
            "Make both runs on an idle machine, the second with `vkbench run --against`, or raise the limit"
        )
    if len(own) > noisy:
        yield (
            f"could not tell whether {run.run} passes, because not all of it can be compared with the base. "
            "Run both alike, or narrow the gate with --case"
        )
