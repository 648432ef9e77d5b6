"""A run as tables, one a suite, made from the axes and metrics in the file."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from vkbench.report import words
from vkbench.report.layout import Table, markdown_lines, markdown_text, print_table, print_text
from vkbench.results.schema import Case, Metric, Run
from vkbench.results.suite_results import SuiteResults, by_suite, describe_params

SOFTWARE = "A software driver: its times are a CPU's, and say nothing about a GPU."
INCOMPLETE = "This run is incomplete: it stopped before its last case."
UNCONVERGED_MARK = "~"


class _Column(NamedTuple):
    header: str
    cell: Callable[[Case], str]
    right: bool = False


def print_run(run: Run) -> None:
    print_text(heading(run), bold=True)
    print_text(*cautions(run))
    for suite in by_suite(run).values():
        print()
        print_table(suite_table(run, suite))
    print()
    print_text(tally(run))


def markdown_run(run: Run) -> Iterator[str]:
    yield from (f"# {markdown_text(heading(run))}", "")
    for caution in cautions(run):
        yield from (markdown_text(caution), "")
    for suite in by_suite(run).values():
        yield from markdown_lines(suite_table(run, suite, every_metric=True))
        yield ""
    yield markdown_text(tally(run))


def heading(run: Run) -> str:
    return ", ".join(filter(None, (run.device.name, run.device.driver, run.started)))


def cautions(run: Run) -> list[str]:
    return [SOFTWARE] * run.device.is_software + [INCOMPLETE] * (not run.complete)


def tally(run: Run) -> str:
    counts = Counter(case.status for case in run.cases)
    statuses = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    return words.counted(len(run.cases), "case") + (f": {statuses}." if counts else ".")


def suite_table(run: Run, suite: SuiteResults, every_metric: bool = False) -> Table:
    keys = [_Column(axis, partial(_param, axis)) for axis in suite.varying]
    if not keys and len(suite.cases) > 1:
        keys = [_Column("id", lambda case: case.id)]
    columns = [*keys, _Column("status", lambda case: case.status)]
    notes = []
    if any(case.time for case in suite.cases):
        columns += [_Column("time", _time, True), _Column("95% interval", _interval, True)]
        notes.append(f"Time is for {suite.info.unit_of_work or 'one unit of work'}.")
    if any(case.time and not case.time.converged for case in suite.cases):
        notes.append(f"{UNCONVERGED_MARK} marks a time that did not meet the confidence target.")

    metrics = [metric for metric in suite.metrics.values() if metric.headline or every_metric]
    scores = [index for index, metric in enumerate(metrics) if metric.kind == "quality" and metric.unit != "x"]
    measured = [_Column(words.label(metric), partial(_metric, metric), True) for metric in metrics]
    encoders = {case.encoder for case in suite.cases}
    if scores and len(encoders) > 1:
        measured.insert(scores[-1] + 1, _Column("encoder", lambda case: case.encoder or ""))
    elif scores and any(encoders):
        notes.append(f"Encoder: {min(filter(None, encoders))}.")
    if scores and any(encoders) and (effort := run.settings.get("effort")):
        notes.append(f"Encoding effort: {effort}.")
    columns += measured

    constants = describe_params(suite.constants.items())
    return Table(
        headers=[column.header for column in columns],
        rows=[[column.cell(case) for column in columns] for case in suite.cases],
        title=f"{suite.name}: {constants}" if constants else suite.name,
        right={index for index, column in enumerate(columns) if column.right},
        keys=len(keys),
        remarks={index: case.reason for index, case in enumerate(suite.cases) if case.reason},
        notes=[" ".join(notes)] if notes else [],
    )


def _param(axis: str, case: Case) -> str:
    return str(case.params.get(axis, ""))


def _metric(metric: Metric, case: Case) -> str:
    return words.value(metric, case.metrics.get(metric.name))


def _time(case: Case) -> str:
    return ("" if case.time.converged else UNCONVERGED_MARK) + words.duration(case.time.median_ns) if case.time else ""


def _interval(case: Case) -> str:
    return words.interval(case.time) if case.time else ""
