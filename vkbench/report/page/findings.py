"""What the runs found, in sentences. Each ratio is between cases that differ in one axis alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import geometric_mean
from typing import NamedTuple

from vkbench.report import words
from vkbench.report.advice_text import described
from vkbench.report.comparison_text import by_run, describe_change, outcome
from vkbench.report.plots.data import is_lossless
from vkbench.report.tables import cautions, tally
from vkbench.results.advice import advise_on
from vkbench.results.budget import Budget
from vkbench.results.comparison import Comparison
from vkbench.results.presentation import Costs, Extremes, FindingRule, Flagged, Scores, Statements
from vkbench.results.schema import FAILING, Case, Metric, Run, Value
from vkbench.results.suite_results import SuiteResults, by_suite, describe_params, lost_channels, number, trusted_time

MOST_RUNS_IN_FULL = 4
MOST_LISTED = 3
MOST_VALUES_SAID = 8
MOST_STATEMENTS = 20


class Finding(NamedTuple):
    topic: str
    sentences: list[str]
    warning: bool = False


def findings(runs: Sequence[Run], labels: Sequence[str], comparison: Comparison) -> dict[str, list[Finding]]:
    """The report's findings, by heading."""
    found = {}
    if len(runs) > MOST_RUNS_IN_FULL:
        found[f"All {len(runs)} runs"] = list(_of_many(runs, labels, comparison))
    elif comparison.runs:
        found[f"Against {comparison.base}"] = list(_of_comparison(comparison))
    for run, label in list(zip(runs, labels, strict=True))[
        : MOST_RUNS_IN_FULL if len(runs) <= MOST_RUNS_IN_FULL else 1
    ]:
        found[label] = list(_of_run(run))
    return found


def _of_many(runs: Sequence[Run], labels: Sequence[str], comparison: Comparison) -> Iterator[Finding]:
    groups = {
        "have cases that failed": [label for run, label in zip(runs, labels, strict=True) if run.failed],
        "are incomplete": [label for run, label in zip(runs, labels, strict=True) if not run.complete],
        f"have regressions against {comparison.base}": list(by_run(comparison.regressions)),
    }
    for what, members in groups.items():
        said = f"{len(members)} of them {what}: {_some(members)}." if members else f"None of them {what}."
        yield Finding("", [said], bool(members))
    means = {run.run: geometric_mean(run.geometric_means.values()) for run in comparison.runs if run.geometric_means}
    if means:
        fastest, slowest = min(means, key=means.__getitem__), max(means, key=means.__getitem__)
        extremes = f"{words.figure(means[fastest])} times ({fastest}) to {words.figure(means[slowest])} ({slowest})"
        yield Finding("", [f"Their times run from {extremes} those of {comparison.base}."])


def _of_comparison(comparison: Comparison) -> Iterator[Finding]:
    times, changes = by_run(comparison.cases), by_run(comparison.changes)
    for run in comparison.runs:
        means = ", ".join(f"{suite} {_times(mean)}" for suite, mean in run.geometric_means.items())
        said = [f"Relative time, as a geometric mean: {means}."] if means else []
        yield Finding(run.run, [*said, outcome(run, times[run.run], changes[run.run])])
        if apart := [change for change in changes[run.run] if change.kind == "inputs"]:
            said = [f"{len(apart)} of its cases are other work, such as {describe_change(apart[0])}."]
            yield Finding(run.run, said, True)


def _of_run(run: Run) -> Iterator[Finding]:
    yield Finding("", [tally(run), *cautions(run)], not run.complete)
    for suite in by_suite(run).values():
        for status in (*FAILING, "ineffective"):
            if cases := [case for case in suite.cases if case.status == status]:
                example = f"{cases[0].id} ({cases[0].reason or 'no reason was recorded'})"
                said = f"{len(cases)} of {len(suite.cases)} cases are {status}, such as {example}."
                yield Finding(suite.name, [said], True)
    for suite in by_suite(run).values():
        if sentences := list(_of_suite(run, suite)):
            yield Finding(suite.name, sentences)


def _of_suite(run: Run, suite: SuiteResults) -> Iterator[str]:
    default: list[FindingRule] = [rule(axis) for axis in suite.subject for rule in (Costs, Scores)]
    for rule in default if suite.info.findings is None else suite.info.findings:
        match rule:
            case Costs(axis):
                yield from _costs(suite, axis)
            case Scores(axis, metric):
                yield from _scores(run, suite, axis, suite.metrics.get(metric))
            case Flagged(axis, metric, sentence):
                if values := [str(case.params.get(axis)) for case in suite.cases if case.metrics.get(metric) is True]:
                    yield sentence.replace("{}", _some(values))
            case Extremes():
                yield from _extremes(run, suite)
            case Statements(metric):
                for case in (case for case in suite.cases[:MOST_STATEMENTS] if metric in case.metrics):
                    yield f"{', '.join(map(str, case.params.values()))}: {case.metrics[metric]}."
    if reasons := [case.reason or case.id for case in suite.cases if case.status == "unsupported"]:
        yield f"{words.counted(len(reasons), 'case')} could not run: {_some(reasons, '; ')}."


def _extremes(run: Run, suite: SuiteResults) -> Iterator[str]:
    advice = advise_on([run], Budget(), suite.name)
    for choice in advice.by_conditions[:1]:
        assert choice.best and choice.finest
        where = f" with {describe_params(choice.conditions.items())}" if choice.conditions else ""
        yield f"The fastest setting{where} is {described(advice, choice, choice.best)}."
        yield f"The best picture comes from {described(advice, choice, choice.finest)}."


def _costs(suite: SuiteResults, axis: str) -> Iterator[str]:
    """Each value's time over the baseline's, with all else equal."""
    alike: dict[frozenset[tuple[str, Value]], dict[Value, float]] = {}
    for case in suite.cases:
        if axis in case.params and (time := trusted_time(case)):
            alike.setdefault(_all_else(suite, case, axis), {}).setdefault(case.params[axis], time.median_ns)
    compared = [times for times in alike.values() if len(times) > 1]
    if not compared:
        return
    base = Counter(next(iter(times)) for times in compared).most_common(1)[0][0]
    if any(suite.info.baseline.get(axis) in times for times in compared):
        base = suite.info.baseline[axis]
    ratios: dict[Value, list[float]] = {}
    for times in (times for times in compared if base in times):
        for value in (value for value in times if value != base):
            ratios.setdefault(value, []).append(min(max(times[value] / times[base], 1e-99), 1e99))
    means = {value: geometric_mean(each) for value, each in ratios.items()}
    spread = _spread({_name(axis, value): (mean, _times(mean)) for value, mean in means.items()})
    yield f"Time relative to {_name(axis, base)}: {spread}."


def _all_else(suite: SuiteResults, case: Case, axis: str) -> frozenset[tuple[str, Value]]:
    return frozenset(
        (name, value) for name, value in case.params.items() if axis not in (name, suite.axis(name).follows)
    )


def _scores(run: Run, suite: SuiteResults, axis: str, metric: Metric | None) -> Iterator[str]:
    """Each value's score, under the setting of the other axes that has the most scores."""
    alike: dict[tuple[Metric, frozenset[tuple[str, Value]]], dict[str, tuple[float, str]]] = {}
    for case in suite.cases:
        quality = metric or suite.quality_of(run, case)
        if not quality or axis not in case.params or case.status not in ("ok", "unsupported"):
            continue
        if (score := number(case, quality.name)) is not None and not lost_channels(run, case):
            conditions = {param for param in case.params.items() if param[0] in suite.conditions}
            text = "lossless" if is_lossless(quality, score) else words.quantity(quality, score)
            scores = alike.setdefault((quality, _all_else(suite, case, axis) | conditions), {})
            scores.setdefault(_name(axis, case.params[axis]), (score, text))
    fullest = sorted(alike.items(), key=lambda each: (-len(each[1]), -len(set(each[1].values()))))
    for (quality, others), scores in fullest[:1]:
        where, name = (
            describe_params(sorted(each for each in others if each[0] in suite.varying)),
            words.name_of(quality),
        )
        if len(scores) > 1:
            yield f"{name[:1].upper()}{name[1:]}{f' with {where}' if where else ''}: {_spread(scores)}."


def _name(axis: str, value: Value) -> str:
    return value if isinstance(value, str) else f"{axis}={value}"


def _times(ratio: float) -> str:
    return f"{words.figure(ratio, 2)}x"


def _spread(values: dict[str, tuple[float, str]]) -> str:
    if len(values) <= MOST_VALUES_SAID:
        return ", ".join(f"{text} at {name}" if "=" in name else f"{name} {text}" for name, (_, text) in values.items())
    least, *_, most = sorted(values, key=values.__getitem__)
    return f"from {values[least][1]} for {least} to {values[most][1]} for {most}"


def _some(texts: Sequence[str], separator: str = ", ") -> str:
    distinct = list(dict.fromkeys(texts))
    more = f"{separator}and {len(distinct) - MOST_LISTED} more" if len(distinct) > MOST_LISTED else ""
    return separator.join(distinct[:MOST_LISTED]) + more
