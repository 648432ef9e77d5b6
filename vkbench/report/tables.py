"""A run as tables, one per suite, made from the axes and metrics in the file."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from vkbench.report import words
from vkbench.report.compiler_cases import compiler_sentences, compiler_table
from vkbench.report.layout import Table, markdown_lines, markdown_text, print_table, print_text
from vkbench.results.schema import Case, Metric, Run, Time
from vkbench.results.suite_results import SuiteResults, by_suite, describe_params, number, shown_time
from vkbench.timing.readings import ClockName
from vkbench.timing.rules import most_floor_share

SOFTWARE = "A software driver: its times are a CPU's, and say nothing about a GPU."
INCOMPLETE = "This run is incomplete: it stopped before its last case."
MEANINGS = {
    "ok": "The output is right, and the time can be trusted.",
    "unchecked": "The case was timed, but no reference confirms its output.",
    "ineffective": "The device did other work than was asked for, which Vulkan may allow.",
    "invalid": "The output is outside what the Vulkan specification allows.",
    "unreliable": "The device's timestamps disagree with the host's clock.",
    "unsupported": "The device lacks a format or a feature that the case needs.",
    "error": "A Vulkan call failed, or the driver crashed or hung.",
}
UNCONVERGED_MARK, THROTTLED_MARK = "~", "!"
FLOORS: dict[ClockName, str] = {
    "device": "the timestamps and their barriers take",
    "host": "the empty submission that is subtracted takes",
}


class Column(NamedTuple):
    header: str
    cell: Callable[[Case], str]
    amount: Callable[[Case], float | None] | None = None
    """The number that a case sorts by, in a column of numbers."""
    description: str = ""


def print_tables(run: Run) -> None:
    print_text(heading(run), bold=True)
    print_text(*cautions(run))
    suites = by_suite(run)
    for suite in suites.values():
        print()
        listed, folded = _fold_unsupported(suite)
        print_table(suite_table(run, suite, listed))
        print_text(*folded)
        # With several suites, the compiler's statistics would double the length.
        if len(suites) == 1 and (table := compiler_table(suite)):
            print()
            print_table(table)
            print_text(*compiler_sentences(run, suite))


def markdown_tables(run: Run) -> Iterator[str]:
    yield from (f"# {markdown_text(heading(run))}", "")
    for caution in cautions(run):
        yield from (markdown_text(caution), "")
    suites = by_suite(run)
    for suite in suites.values():
        yield from (*markdown_lines(suite_table(run, suite, suite.cases, every_metric=True)), "")
        if len(suites) == 1 and (table := compiler_table(suite)):
            yield from (*markdown_lines(table), "", *map(markdown_text, compiler_sentences(run, suite)), "")


def heading(run: Run) -> str:
    return ", ".join(filter(None, (device_heading(run), run.started)))


def device_heading(run: Run) -> str:
    return ", ".join(filter(None, (run.device.name, run.device.driver, run.host.get("address"))))


def cautions(run: Run) -> list[str]:
    said = []
    if run.device.is_software:
        said.append(SOFTWARE)
    if not run.complete:
        said.append(INCOMPLETE)
    if waited := sum(entry.waited_seconds for entry in run.conditions):
        said.append(f"The device throttled, and the run waited {waited:.0f} s in all for it to cool.")
    return said + [f"{name}: {note}." for name, texture in run.textures.items() for note in texture.notes]


def tally(run: Run) -> str:
    counts = Counter(case.status for case in run.cases)
    statuses = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    return words.counted(len(run.cases), "case") + (f": {statuses}." if counts else ".")


def _fold_unsupported(suite: SuiteResults) -> tuple[list[Case], list[str]]:
    """The cases that keep a row, and a line for each reason that several with no score or memory figure share."""
    figures = {metric.name for metric in suite.exact_metrics}
    groups: dict[str, list[Case]] = {}
    for case in suite.cases:
        if case.status == "unsupported" and case.reason and not case.time and figures.isdisjoint(case.metrics):
            groups.setdefault(case.reason, []).append(case)
    groups = {reason: cases for reason, cases in groups.items() if len(cases) > 1}
    folded = {id(case) for cases in groups.values() for case in cases}
    listed = [case for case in suite.cases if id(case) not in folded]
    if not listed:
        return suite.cases, []
    shown = {param for case in listed for param in case.params.items()}
    lines = []
    for reason, cases in groups.items():
        shared = set.intersection(*(set(case.params.items()) for case in cases))
        own = describe_params(sorted(shared - shown))
        lines.append(f"{len(cases)} cases{f' with {own}' if own else ''} are unsupported: {reason}")
    return listed, lines


def suite_table(run: Run, suite: SuiteResults, cases: Sequence[Case], every_metric: bool = False) -> Table:
    keys = key_columns(suite)
    columns = keys + value_columns(suite, every_metric)
    notes = suite_notes([run], suite)
    return Table(
        headers=[column.header for column in columns],
        rows=[[column.cell(case) for column in columns] for case in cases],
        title=suite_title(suite),
        right={index for index, column in enumerate(columns) if column.amount},
        keys=len(keys),
        remarks={
            index: said
            for index, case in enumerate(cases)
            if (said := remark(suite, case, with_reason=case.status != "unchecked"))
        },
        notes=([notes] if notes else []) + legend(suite),
    )


def remark(suite: SuiteResults, case: Case, with_reason: bool = True) -> str:
    """A case's reason, and the explanation of any value below zero."""
    negative = [
        each.if_negative for each in suite.metrics.values() if each.if_negative and (number(case, each.name) or 0) < 0
    ]
    return "; ".join(filter(None, (case.reason if with_reason else None, *negative)))


def suite_title(suite: SuiteResults) -> str:
    constants = [
        (axis, suite.constant_text(axis))
        for axis, value in suite.constants.items()
        if value != suite.axis(axis).implied
    ]
    return f"{suite.name}: {describe_params(constants)}" if constants else suite.name


def key_columns(suite: SuiteResults) -> list[Column]:
    if not suite.varying and len({case.id for case in suite.cases}) > 1:
        return [Column("id", lambda case: case.id)]
    described = {axis.name: axis.description for axis in suite.info.axes}
    return [
        Column(axis, partial(suite.param_text, axis=axis), description=described.get(axis, ""))
        for axis in suite.varying
    ]


def value_columns(suite: SuiteResults, every_metric: bool) -> list[Column]:
    columns = [Column("status", lambda case: case.status)]
    if any(case.time for case in suite.cases):
        columns += [Column("time", _time, _ranked_time), Column("95% interval", _interval, _ranked_time)]
    ends = {name for metric in suite.metrics.values() for name in metric.interval}
    metrics = [each for each in suite.metrics.values() if (each.headline or every_metric) and each.name not in ends]
    last_score = next(filter(_judges_the_encoder, reversed(metrics)), None)
    for metric in metrics:
        is_text = all(isinstance(case.metrics.get(metric.name, ""), str | bool) for case in suite.cases)
        amount = None if is_text else partial(number, metric=metric.name)
        columns.append(Column(words.label(metric), partial(_metric, metric), amount, metric.description))
        if not suite.metrics.keys().isdisjoint(metric.interval):
            columns.append(Column(f"{words.name_of(metric)} interval", partial(_metric_interval, metric), amount))
        if metric is last_score and len(_encoders(suite)) > 1:
            columns.append(Column("encoder", lambda case: case.encoder or ""))
    return columns


def legend(suite: SuiteResults) -> list[str]:
    """A line for each column whose heading does not explain itself."""
    explained = [metric for metric in suite.metrics.values() if metric.needs_legend and metric.headline]
    return [f"{words.label(metric)}: {metric.description[:1].lower()}{metric.description[1:]}." for metric in explained]


def suite_notes(runs: Sequence[Run], suite: SuiteResults) -> str:
    notes = []
    if any(case.time for case in suite.cases):
        notes.append(f"Time is for {suite.info.unit_of_work or 'one unit of work'}.")
    if any(case.time and not case.time.converged for case in suite.cases):
        notes.append(f"{UNCONVERGED_MARK} marks a time that did not meet the confidence target.")
    if any(case.status == "unchecked" for case in suite.cases):
        notes.append("An unchecked case has no reference to confirm its output.")
    if any(case.status == "ineffective" and case.time for case in suite.cases):
        notes.append("An ineffective case's time is for other work than was asked for.")
    notes += _timing_notes(runs, [case.time for case in suite.cases if case.time])
    if any(map(_judges_the_encoder, suite.metrics.values())) and (encoders := _encoders(suite)):
        if len(encoders) == 1:
            notes.append(f"Encoder: {min(encoders)}.")
        if efforts := dict.fromkeys(str(run.settings["effort"]) for run in runs if "effort" in run.settings):
            notes.append(f"Encoding effort: {', '.join(efforts)}.")
    return " ".join(notes)


def _timing_notes(runs: Sequence[Run], times: Sequence[Time]) -> Iterator[str]:
    confidence = max((run.settings.get("confidence", 1) for run in runs), default=1)
    if any(time.clock == "host" for time in times):
        yield "The device has no timestamps, so the host's clock took the times."
    for clock, floor in FLOORS.items():
        most = most_floor_share(confidence, clock)
        if short := [time.floor_share for time in times if time.clock == clock and time.floor_share > most]:
            yield (
                f"In {words.counted(len(short), 'case')}, {floor} over {most:.0%} of the time, "
                f"and at most {max(short):.1%}."
            )
    if throttled := [time.throttling for time in times if time.throttling]:
        yield (
            f"In {words.counted(len(throttled), 'case')}, marked {THROTTLED_MARK}, the device was throttling, and had "
            f"slowed by up to {max(throttled):.0%}."
        )
    if settled := [time.settling for time in times if time.settling]:
        yield (
            f"In {words.counted(len(settled), 'case')}, the device's clock had settled, and was up to "
            f"{max(settled):.0%} slower than for earlier cases."
        )
    if any(time.clock_unconfirmed for time in times):
        yield "The host was too busy for the rate of the device's clock to be confirmed."


def _judges_the_encoder(metric: Metric) -> bool:
    """Whether the metric scores the encoder. A degree of anisotropy is a quality too, but the device's alone."""
    return metric.kind == "quality" and metric.unit != "x"


def _encoders(suite: SuiteResults) -> set[str]:
    return {case.encoder for case in suite.cases if case.encoder}


def _ranked_time(case: Case) -> float | None:
    return time.median_ns if (time := shown_time(case)) else None


def _metric_interval(metric: Metric, case: Case) -> str:
    ends = [words.value(metric, case.metrics[name]) for name in metric.interval if name in case.metrics]
    return " to ".join(ends)


def _metric(metric: Metric, case: Case) -> str:
    return words.value(metric, case.metrics.get(metric.name))


def _time(case: Case) -> str:
    if not case.time:
        return ""
    marks = (THROTTLED_MARK if case.time.throttling else "") + ("" if case.time.converged else UNCONVERGED_MARK)
    return marks + words.duration(case.time.median_ns)


def _interval(case: Case) -> str:
    return words.interval(case.time) if case.time else ""
