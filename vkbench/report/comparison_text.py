"""A comparison as tables and sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar, get_args

from vkbench.ranking import Verdict
from vkbench.report import words
from vkbench.report.layout import Table, print_table, print_text
from vkbench.report.tables import key_columns, suite_title
from vkbench.results.comparison import Change, Comparison, RunSummary, StatisticChange, TimeChange, Untimed
from vkbench.results.schema import Run
from vkbench.results.suite_results import SuiteResults, by_suite

# With more runs than this, every case of every run would be more than anyone reads.
MOST_RUNS_IN_FULL = 3
MOST_LISTED_IN_BRIEF = 5
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
WORSE = {
    "status": "worse in status",
    "quality": "worse in quality",
    "picture": "with another picture",
    "missing": "missing",
    "inputs": "run on other inputs",
}

Entry = TypeVar("Entry", TimeChange, Change, Untimed)


def print_comparison(comparison: Comparison, base: Run, in_full: bool = False, only_changes: bool = False) -> None:
    """Print every case of a few runs, or with `only_changes` those that changed. `in_full` prints all of any number."""
    only_changes = only_changes and not in_full
    in_full |= len(comparison.runs) <= MOST_RUNS_IN_FULL
    times, changes, untimed = by_run(comparison.cases), by_run(comparison.changes), by_run(comparison.untimed)
    suites = by_suite(base)
    for summary in comparison.runs:
        print_text(f"{summary.run} against {comparison.base}", bold=True)
        print_text(*(f"{each.what}: {each.base} -> {each.new}" for each in summary.differences))
        if in_full:
            listed = [case for case in times[summary.run] if not only_changes or has_moved(case)]
            for name, mean in summary.geometric_means.items():
                if own := [case for case in listed if case.suite == name]:
                    print()
                    print_table(_suite_table(suites[name], own, mean))
            if not only_changes:
                _print_list("Not timed in either run", map(describe_untimed, untimed[summary.run]))
            _print_list("Changes", map(describe_change, changes[summary.run]))
            statistics = (each for each in comparison.statistics if each.run == summary.run)
            _print_list("Statistics that changed", describe_statistics(statistics))
            print()
        else:
            _print_brief(times[summary.run], changes[summary.run])
        print_text(outcome(summary, times[summary.run], changes[summary.run]))
        print()
    if len(comparison.runs) > 1:
        print_table(summary_table(comparison))


def has_moved(case: TimeChange) -> bool:
    return case.verdict in ("slower", "faster")


def by_run(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    runs = defaultdict(list)
    for entry in entries:
        runs[entry.run].append(entry)
    return runs


def outcome(summary: RunSummary, times: Sequence[TimeChange], changes: Sequence[Change]) -> str:
    counts = Counter(case.verdict for case in times)
    verdicts = ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts[verdict])
    said = f"{words.counted(len(times), 'time')} compared"
    if times:
        said += f", allowing {summary.drift:.0%} for drift between the runs: {verdicts}"
    worse = Counter(WORSE[change.kind] for change in regressed_cases(changes))
    others = ", ".join(f"{words.counted(count, 'case')} {what}" for what, count in worse.items())
    fixed = sum(change.is_fix for change in changes)
    said += f". {words.counted(fixed, 'case')} fixed. " if fixed else ". "
    if redrawn := {change.id for change in changes if change.kind == "picture"}:
        said += f"The picture changed in {words.counted(len(redrawn), 'case')}. "
    return said + (f"Other regressions: {others}." if worse else "No case is missing, or worse in status or quality.")


def regressed_cases(changes: Iterable[Change]) -> list[Change]:
    """Each case's first regression, so that a case counts once however many of its scores are worse."""
    first: dict[tuple[str, str], Change] = {}
    for change in changes:
        if change.regression:
            first.setdefault((change.run, change.id), change)
    return list(first.values())


def summary_table(comparison: Comparison) -> Table:
    suites = list(dict.fromkeys(suite for summary in comparison.runs for suite in summary.geometric_means))
    verdicts = Counter((case.run, case.verdict) for case in comparison.cases)
    regressions = Counter(change.run for change in regressed_cases(comparison.changes))
    headers = ["run", *suites, *VERDICTS, "other regressions"]
    rows = [
        [
            summary.run,
            *(words.figure(mean) if (mean := summary.geometric_means.get(suite)) else "" for suite in suites),
            *(verdicts[summary.run, verdict] for verdict in VERDICTS),
            regressions[summary.run],
        ]
        for summary in comparison.runs
    ]
    notes = ["Under each suite is the geometric mean of its times over the base's: above 1 is slower."]
    return Table(headers, rows, f"Against {comparison.base}", right=range(1, len(headers)), notes=notes)


def describe_time(case: TimeChange) -> str:
    return f"{case.id}: {words.figure(case.ratio)} times as long ({interval_text(case)})"


def describe_statistics(changes: Iterable[StatisticChange]) -> list[str]:
    """A line for each executable and set of cases, with all that changed in it."""
    lines = defaultdict(list)
    for each in changes:
        cases = each.ids[0] + (f" and {len(each.ids) - 1} more" if len(each.ids) > 1 else "")
        lines[f"{each.where}, in {cases}"].append(f"{each.name} {each.base:g} -> {each.new:g}")
    return [f"{place}: {', '.join(said)}" for place, said in lines.items()]


def describe_untimed(case: Untimed) -> str:
    return f"{case.id}: {case.status}" + (f" ({case.reason})" if case.reason else "")


def describe_change(change: Change) -> str:
    return f"{change.id}: {what_changed(change)}"


def what_changed(change: Change) -> str:
    if change.metric:
        before, after = (words.quantity(change.metric, value) for value in (change.base, change.new))
        if before == after:
            before, after = f"{change.base:.6g}", f"{change.new:.6g}"
        said = f"{words.name_of(change.metric)} {before} -> {'no score' if change.new is None else after}"
    elif change.kind in ("inputs", "picture"):
        return f"{change.reason}"
    elif change.kind == "missing":
        return "missing: only in the base run"
    else:
        said = f"only in the new run, {change.new}" if change.kind == "added" else f"{change.base} -> {change.new}"
    if change.regression:
        said += ", worse"
    if change.is_fix:
        said += ", fixed"
    return f"{said} ({change.reason})" if change.reason else said


def interval_text(case: TimeChange) -> str:
    return f"{words.figure(case.ci95[0])}-{words.figure(case.ci95[1])}"


def verdict_text(case: TimeChange) -> str:
    return case.verdict + (", unchecked" if case.unchecked else "")


def time_cells(case: TimeChange) -> list[str]:
    times = map(words.duration, (case.base_ns, case.new_ns))
    return [*times, words.figure(case.ratio), interval_text(case), verdict_text(case)]


def _suite_table(suite: SuiteResults, times: list[TimeChange], mean: float) -> Table:
    cases = {case.id: case for case in suite.cases}
    columns = key_columns(suite)
    rows = [[*(column.cell(cases[case.id]) for column in columns), *time_cells(case)] for case in times]
    keys = len(columns)
    return Table(
        [*(column.header for column in columns), "base", "new", "time ratio", "interval", "verdict"],
        rows,
        title=suite_title(suite),
        right=range(keys, keys + 4),
        keys=keys,
        notes=[f"New time over base time has a geometric mean of {words.figure(mean)} in this suite."],
    )


def _print_list(title: str, lines: Iterable[str]) -> None:
    if listed := [f"  {words.printable(line)}" for line in lines]:
        print()
        print_text(title, bold=True)
        print("\n".join(listed))


def _print_brief(times: list[TimeChange], changes: list[Change]) -> None:
    slower = sorted((case for case in times if case.verdict == "slower"), key=lambda case: -case.ratio)
    regressions = regressed_cases(changes)
    lines = [
        *map(describe_change, regressions[:MOST_LISTED_IN_BRIEF]),
        *map(describe_time, slower[:MOST_LISTED_IN_BRIEF]),
    ]
    if unlisted := len(slower) + len(regressions) - len(lines):
        lines.append(f"and {unlisted} more; --all lists every case")
    for line in lines:
        print(f"  {words.printable(line)}")
