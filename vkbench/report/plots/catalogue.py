"""Turns the figures that each suite declares into charts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256

from vkbench.names import UniqueNames
from vkbench.report import words
from vkbench.report.grouping import grouped
from vkbench.report.plots.curves import curves
from vkbench.report.plots.data import TIME, Point, is_number, points_by_suite
from vkbench.report.plots.dots import dots
from vkbench.report.plots.lines import lines
from vkbench.report.plots.overview import relative_times, support_matrix
from vkbench.report.plots.pareto import pareto
from vkbench.report.plots.style import COLOURS, Chart, Subject
from vkbench.results.advice import Advice
from vkbench.results.comparison import Comparison
from vkbench.results.files import slug
from vkbench.results.presentation import TIME_NAME, Curves, Dots, Figure, Lines, Pareto
from vkbench.results.schema import Metric, Run, Value
from vkbench.results.suite_results import SuiteResults, merged

MOST_DEVICES = len(COLOURS)
"""The most runs in a figure: one per colour that everyone can tell apart. Others appear only in the overview."""
LONGEST_NAME = 80
FEWEST_VALUES_FOR_A_LINE = 3


def charts(runs: Sequence[Run], labels: Sequence[str], comparison: Comparison) -> Iterator[Chart]:
    """The charts of these runs, each with a unique name that is safe for a file. None is drawn until rendered."""
    names = UniqueNames()
    for index, chart in enumerate(_charts(runs[:MOST_DEVICES], labels, comparison)):
        name = slug(chart.name)[:LONGEST_NAME].lower()
        hashed = f"{name}-{sha256(f'{index}{chart.name}'.encode()).hexdigest()[:6]}"
        yield replace(chart, name=names.claim(index, name or hashed, hashed))


def _charts(runs: Sequence[Run], labels: Sequence[str], comparison: Comparison) -> Iterator[Chart]:
    suites = merged(runs)
    yield from relative_times(comparison, list(dict.fromkeys([*suites, *(case.suite for case in comparison.cases)])))
    points = points_by_suite(runs)
    for name, suite in suites.items():
        subject = Subject(suite, labels, points[name], _caution(runs))
        figures = list(_default_figures(suite)) if suite.info.figures is None else suite.info.figures
        for figure in figures:
            match figure:
                case Dots():
                    yield from _dots(subject, figure)
                case Lines():
                    yield from _lines(subject, figure)
                case Pareto():
                    yield from _pareto(subject, figure)
        yield from curves(subject, [figure for figure in figures if isinstance(figure, Curves)])
    yield from support_matrix([run.device for run in runs], labels)


def _caution(runs: Sequence[Run]) -> str:
    said = []
    if any(run.device.is_software for run in runs):
        said.append("A software driver's times say nothing about a GPU.")
    if not all(run.complete for run in runs):
        said.append("A run is incomplete.")
    return " ".join(said)


def _default_figures(suite: SuiteResults) -> Iterator[Figure]:
    name, metrics = suite.name, suite.metrics.values()
    shown = [each.name for kind in ("quality", "memory") for each in metrics if each.kind == kind and each.headline]
    yield Dots(name, f"{name}: every case", (TIME_NAME, *shown), tuple(suite.subject))
    numeric = [axis for axis, values in suite.axes.items() if sum(map(is_number, values)) >= FEWEST_VALUES_FOR_A_LINE]
    for axis in numeric[:2]:
        dashed = next((other for other in suite.varying if other not in numeric), "")
        yield Lines(f"{name}-by-{axis}", f"{name}: time against {axis}", axis, dashed=dashed)
    if suite.quality:
        yield Pareto(f"{name}-quality-time", f"{name}: {words.name_of(suite.quality)} against time")


def _named(suite: SuiteResults, *names: str) -> list[Metric]:
    known = suite.metrics | {TIME_NAME: TIME}
    return [known[name] for name in names if name in known]


def _with(subject: Subject, change: Callable[[Point], Iterable[dict[str, Value]]]) -> Subject:
    """The subject with each point's params replaced by those that `change` returns: none drop it, several repeat it."""
    changed = {
        (point.device, frozenset(params.items())): replace(point, params=params)
        for point in subject.points
        for params in change(point)
    }
    return replace(subject, points=list(changed.values()))


def _dots(subject: Subject, figure: Dots) -> Iterator[Chart]:
    metrics = _named(subject.suite, *figure.metrics) or [TIME]
    kept = [
        point
        for point in subject.points
        if all(point.params.get(axis) in values for axis, values in figure.only.items())
    ]
    return dots(
        replace(subject, points=kept or subject.points), figure.name, figure.title, metrics, figure.first, figure.across
    )


def _lines(subject: Subject, figure: Lines) -> Iterator[Chart]:
    drawn, along = subject, figure.along
    if figure.along_size:
        along = f"{figure.along}_({figure.along_size})"
        drawn = _by_size(drawn, figure.along, figure.along_size, along)
    for axis, value in figure.common_start.items():
        drawn = _with_common_start(drawn, along, axis, value)
    charts = [
        chart
        for metric in _named(subject.suite, *figure.metrics)[:1]
        for chart in lines(drawn, figure.name, figure.title, metric, along, figure.dashed, figure.polar)
    ]
    yield from charts
    if figure.otherwise:
        # A panel needs two values and a reading, and no case may go unseen for the lack of one.
        rest = drawn.names(drawn.points).without(along, figure.dashed)
        facets = grouped(drawn.points, lambda point: point.setting(rest)).values()
        if not charts or not all(len({point.params.get(along) for point in members}) > 1 for members in facets):
            yield from _dots(subject, figure.otherwise)


def _by_size(subject: Subject, axis: str, size: str, new_axis: str) -> Subject:
    """The subject with `new_axis` in place of `axis`, and each word among its values replaced by its actual size."""
    # A case that did not run has no sizes, and takes those of one that did.
    borrowed = {
        (point.device, point.params.get(axis)): point.case.sizes[size]
        for point in subject.points
        if size in point.case.sizes
    }

    def sized(point: Point) -> Iterator[dict[str, Value]]:
        value = point.params.get(axis)
        count = value if is_number(value) else point.case.sizes.get(size, borrowed.get((point.device, value)))
        if count is not None and is_number(count):
            yield {name: each for name, each in point.params.items() if name != axis} | {new_axis: count}

    return _with(subject, sized)


def _with_common_start(subject: Subject, along: str, axis: str, start: Value) -> Subject:
    """The fullest sweeps of `along` and `axis`, with each point at `start` repeated for every other value of `axis`."""
    rest = subject.names(subject.points).without(along, axis)
    sweeps = grouped(subject.points, lambda point: point.setting(rest))
    lengths = {setting: len({point.setting([along, axis]) for point in members}) for setting, members in sweeps.items()}
    longest = max(lengths.values(), default=0)
    values = {
        setting: list(dict.fromkeys(point.params.get(axis, start) for point in sweeps[setting]))
        for setting, length in lengths.items()
        if length == longest
    }

    def in_each_panel(point: Point) -> list[dict[str, Value]]:
        others = [value for value in values.get(point.setting(rest), ()) if value != start]
        return [point.params | {axis: value} for value in others if point.params.get(axis) in (value, start)]

    return _with(subject, in_each_panel)


def _pareto(subject: Subject, figure: Pareto) -> Iterator[Chart]:
    """A chart for the suite's own score, and one for each role of texture that another score decides."""
    suite = subject.suite
    by_role = {} if figure.quality else suite.info.quality_by_role
    usual = figure.quality or (suite.quality.name if suite.quality else "")
    wanted = {
        axis: value if value in suite.axes[axis] else suite.axes[axis][-1]
        for axis, value in figure.preferred.items()
        if axis in suite.axes
    }
    preferred = [point for point in subject.points if wanted.items() <= point.params.items()]
    for role, points in grouped(preferred, lambda point: point.role if point.role in by_role else "").items():
        metrics = _named(suite, figure.cost, by_role.get(role, usual))
        if len(metrics) < 2:
            continue
        cost, quality = metrics
        drawn = _with(replace(subject, points=points), lambda point: [point.params])
        if figure.depends_on:
            scored = replace(drawn, points=[replace(point, device=0) for point in drawn.points if point.read(quality)])
            drawn = _with(scored, lambda point: [dict(point.setting(figure.depends_on))])
        name, title = (
            (f"{figure.name}-{role}", f"{figure.title} (role: {role})") if role else (figure.name, figure.title)
        )
        yield from pareto(drawn, name, title, cost, quality, by_device=not figure.depends_on)


def advice_chart(runs: Sequence[Run], labels: Sequence[str], advice: Advice) -> Chart | None:
    """Quality against time, with what is advised ringed. It is the first page, of the role that leads the advice."""
    if not (advice.suite and advice.quality_metric):
        return None
    marks: dict[str, list[str]] = {}
    advised = {each.name: each.by_conditions for each in advice.presets} or {"Best": advice.by_conditions}
    for name, choices in advised.items():
        for choice in choices:
            marks.setdefault(choice.best or "", []).append(name)
    limits_ms = [each.max_ms for each in advice.presets] or filter(None, [advice.budget.max_ms])
    points = [point for point in points_by_suite(runs[:MOST_DEVICES])[advice.suite] if point.case.id in advice.settings]
    named = {identity: ", ".join(names) for identity, names in marks.items()}
    subject = Subject(merged(runs)[advice.suite], labels, points, _caution(runs), named, [1e6 * ms for ms in limits_ms])
    title = f"{advice.suite}: {words.name_of(advice.quality_metric)} against time, with the advice"
    return next(pareto(subject, "advice", title, TIME, advice.quality_metric), None)
