"""What the runs found, in sentences. Each rests on cases that differ in one axis alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import geometric_mean
from typing import NamedTuple

from vkbench.report import words
from vkbench.report.advice_text import described
from vkbench.report.comparison_text import by_run, describe_change, outcome
from vkbench.report.tables import cautions, tally
from vkbench.results.advice import Budget, advise_on
from vkbench.results.comparison import Comparison
from vkbench.results.schema import FAILING, Case, Metric, Run, Value
from vkbench.results.suite_results import SuiteResults, by_suite, describe_params, number, trusted_time

MOST_RUNS_IN_FULL = 4
MOST_LISTED = 3
MOST_VALUES_SAID = 8
# The axes that a suite is about. Any other suite is about `technique`, or else its first axis that varies.
SUBJECTS = {
    "formats": ("format", "working_set"),
    "filtering": ("filter",),
    "anisotropy": ("anisotropy",),
    "msaa": ("samples", "resolve"),
    "scene": ("anisotropy", "samples"),
    "behaviour": (),
}


class Finding(NamedTuple):
    topic: str
    text: str
    warning: bool = False


def findings(runs: Sequence[Run], labels: Sequence[str], comparison: Comparison) -> dict[str, list[Finding]]:
    """By heading."""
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
        yield Finding("", said, bool(members))
    means = {run.run: geometric_mean(run.geometric_means.values()) for run in comparison.runs if run.geometric_means}
    if means:
        fastest, slowest = min(means, key=means.__getitem__), max(means, key=means.__getitem__)
        extremes = f"{words.figure(means[fastest])} times ({fastest}) to {words.figure(means[slowest])} ({slowest})"
        yield Finding("", f"Their times run from {extremes} those of {comparison.base}.")


def _of_comparison(comparison: Comparison) -> Iterator[Finding]:
    times, changes = by_run(comparison.cases), by_run(comparison.changes)
    for run in comparison.runs:
        means = ", ".join(f"{suite} {words.figure(mean)}" for suite, mean in run.geometric_means.items())
        said = f"It takes this many times as long, as a geometric mean: {means}. " if means else ""
        yield Finding(run.run, said + outcome(run, times[run.run], changes[run.run]))
        if apart := [change for change in changes[run.run] if change.kind == "inputs"]:
            yield Finding(run.run, f"{len(apart)} of its cases are other work, as {describe_change(apart[0])}.", True)


def _of_run(run: Run) -> Iterator[Finding]:
    yield Finding("", " ".join([tally(run), *cautions(run)]), not run.complete)
    for suite in by_suite(run).values():
        for status in (*FAILING, "ineffective"):
            if cases := [case for case in suite.cases if case.status == status]:
                example = f"{cases[0].id} ({cases[0].reason or 'no reason was recorded'})"
                said = f"{len(cases)} of {len(suite.cases)} cases are {status}, such as {example}."
                yield Finding(suite.name, said, True)
    for suite in by_suite(run).values():
        if said := " ".join(_of_suite(run, suite)):
            yield Finding(suite.name, said)


def _of_suite(run: Run, suite: SuiteResults) -> Iterator[str]:
    axes = SUBJECTS.get(suite.name, ["technique"] if "technique" in suite.axes else suite.varying[:1])
    for axis in axes:
        yield from _costs(suite, axis)
    if suite.quality and axes and suite.name != "scene":
        yield from _scores(suite, axes[0], suite.quality)
    if emulated := [str(case.params.get("format")) for case in suite.cases if case.metrics.get("emulated") is True]:
        yield f"The driver unpacks {_some(emulated)}, which saves no memory."
    if suite.name == "scene" and (advice := advise_on([run], Budget(), suite.name)).by_conditions:
        choice = advice.by_conditions[0]
        assert choice.best and choice.finest
        where = f" with {describe_params(choice.conditions.items())}" if choice.conditions else ""
        yield f"The fastest setting{where} is {described(advice, choice, choice.best)}."
        yield f"The best picture comes from {described(advice, choice, choice.finest)}."
    if suite.name == "behaviour":
        for metric in suite.metrics.values():
            values = [
                words.quantity(metric, case.metrics[metric.name]) for case in suite.cases if metric.name in case.metrics
            ]
            if metric.headline:
                yield f"{words.name_of(metric)}: {_some(values)};"
    if reasons := [case.reason or case.id for case in suite.cases if case.status == "unsupported"]:
        yield f"{words.counted(len(reasons), 'case')} could not run: {_some(reasons, '; ')}."


def _costs(suite: SuiteResults, axis: str) -> Iterator[str]:
    """Each value's time over the first value's, with all else equal."""
    alike: dict[frozenset[tuple[str, Value]], dict[Value, float]] = {}
    for case in suite.cases:
        if axis in case.params and (time := trusted_time(case)):
            alike.setdefault(_all_else(case, axis), {}).setdefault(case.params[axis], time.median_ns)
    compared = [times for times in alike.values() if len(times) > 1]
    if not compared:
        return
    base = Counter(next(iter(times)) for times in compared).most_common(1)[0][0]
    ratios: dict[Value, list[float]] = {}
    for times in (times for times in compared if base in times):
        for value in (value for value in times if value != base):
            ratios.setdefault(value, []).append(min(max(times[value] / times[base], 1e-99), 1e99))
    means = {value: geometric_mean(each) for value, each in ratios.items()}
    yield f"Against {axis}={base}, time is {_spread({value: (mean, f'{words.figure(mean)}x') for value, mean in means.items()})}."


def _all_else(case: Case, axis: str) -> frozenset[tuple[str, Value]]:
    """One sample has no resolve, and a format's texture does not change its cost."""
    tied = {"samples": "resolve", "format": "texture"}.get(axis)
    return frozenset((name, value) for name, value in case.params.items() if name not in (axis, tied))


def _scores(suite: SuiteResults, axis: str, quality: Metric) -> Iterator[str]:
    """Among the cases that share the commonest setting of the other axes."""
    alike: dict[frozenset[tuple[str, Value]], dict[Value, tuple[float, str]]] = {}
    for case in suite.cases:
        score = number(case, quality.name)
        if score is not None and axis in case.params and case.status not in FAILING:
            others = frozenset(param for param in case.params.items() if param[0] != axis)
            alike.setdefault(others, {})[case.params[axis]] = (score, words.quantity(quality, score))
    if len(scores := max(alike.values(), key=len, default={})) > 1:
        others = next(others for others, each in alike.items() if each is scores)
        where = describe_params(sorted(param for param in others if param[0] in suite.varying))
        yield f"{f'With {where}, ' if where else 'Its '}{words.name_of(quality)} is {_spread(scores)}."


def _spread(values: dict[Value, tuple[float, str]]) -> str:
    if len(values) <= MOST_VALUES_SAID:
        return ", ".join(f"{text} for {value}" for value, (_, text) in values.items())
    least, *_, most = sorted(values, key=values.__getitem__)
    return f"from {values[least][1]} for {least} to {values[most][1]} for {most}"


def _some(texts: Sequence[str], separator: str = ", ") -> str:
    distinct = list(dict.fromkeys(texts))
    more = f"{separator}and {len(distinct) - MOST_LISTED} more" if len(distinct) > MOST_LISTED else ""
    return separator.join(distinct[:MOST_LISTED]) + more
