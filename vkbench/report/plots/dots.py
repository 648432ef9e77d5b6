"""Dot plots: a row per setting, a dot per device, and a panel for each metric or each value of some axes."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple, cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from vkbench.report.grouping import grouped
from vkbench.report.plots import style
from vkbench.report.plots.data import Names, Point, Setting, axis_label
from vkbench.report.plots.style import Chart, Scale, Subject
from vkbench.results.schema import Metric
from vkbench.results.suite_results import axes_holding

MOST_ROWS = 90
MOST_PANELS = 5
PANEL_INCHES, LEAST_PANEL_INCHES = 2.7, 1.8
DOT_INCHES = 0.115
# More dots than this down one figure make it taller than anyone scrolls.
MOST_DOTS_DOWN = 200
MEASURED_LABELS = 6


class _Panel(NamedTuple):
    metric: Metric
    scale: Scale
    """It covers the points of every page, so that the pages can be compared."""
    setting: Setting


def dots(
    subject: Subject,
    name: str,
    title: str,
    metrics: Sequence[Metric],
    first: Sequence[str] = (),
    across: Sequence[str] = (),
) -> Iterator[Chart]:
    """`first` are the axes that lead each row's label. `across` get panels, as many of them as there is room for."""
    points = subject.points
    metrics = [metric for metric in metrics if any(point.read(metric) for point in points)] or metrics[:1]
    metrics = metrics[:MOST_PANELS]
    names = subject.names(points, always=first, first=first)
    across = [axis for axis in across if axis in names.axes]
    while across and len({point.setting(across) for point in points}) * len(metrics) > MOST_PANELS:
        across.pop()
    scales = {metric.name: Scale(metric, (point.read(metric) for point in points)) for metric in metrics}
    settings = dict.fromkeys(point.setting(across) for point in points)
    columns = [_Panel(metric, scales[metric.name], setting) for metric in metrics for setting in settings]
    down = names.without(*across)
    together = [*first, *axes_holding(subject.suite.info, "texture")]
    rows = _in_order(_merged(grouped(points, lambda point: point.setting(down))), together)
    devices = len({point.device for point in points})
    for page_name, page_title, page in style.paged(name, title, rows, min(MOST_ROWS, MOST_DOTS_DOWN // devices)):
        yield Chart(
            page_name, page_title, partial(_draw, subject, page_title, names, down, page, columns), subject.suite.name
        )


def _merged(rows: dict[Setting, list[Point]]) -> dict[Setting, list[Point]]:
    """The rows, with those that no device supports for the same reason merged into one row of what they share."""

    def cause(setting: Setting) -> object:
        lacking = all(point.case.status == "unsupported" and point.case.reason for point in rows[setting])
        return frozenset((point.device, point.case.reason) for point in rows[setting]) if lacking else setting

    merged: dict[Setting, list[Point]] = {}
    for alike in grouped(rows, cause).values():
        shared = tuple(param for param in alike[0] if all(param in setting for setting in alike))
        covered = [setting for setting in rows if set(shared) <= set(setting)] if len(alike) > 1 else alike
        merged |= {shared: rows[alike[0]]} if covered == alike else {setting: rows[setting] for setting in alike}
    return merged


def _in_order(rows: dict[Setting, list[Point]], together: Sequence[str]) -> list[tuple[Setting, list[Point]]]:
    """The rows, ordered so that those which differ only in these axes, and so are to be compared, stay together."""
    blocks = grouped(rows.items(), lambda row: tuple(p for p in row[0] if p[0] not in together))
    return [row for block in blocks.values() for row in block]


def _draw(
    subject: Subject,
    title: str,
    names: Names,
    down: list[str],
    rows: Sequence[tuple[Setting, list[Point]]],
    columns: list[_Panel],
) -> Figure:
    points = [point for _, row in rows for point in row]
    devices = sorted({point.device for point in points})
    labels = [names.label(setting) or ("as stated above" if setting else "") for setting, _ in rows]
    labels = style.wrapped(labels, style.WIDEST_INCHES - LEAST_PANEL_INCHES * max(len(columns), 2))
    label_lines = max(label.count("\n") + 1 for label in labels)
    keys = subject.legend(points)
    keys += style.hollow_keys(point for point in points for column in columns if point.read(column.metric))
    timed = any(column.metric.kind == "time" for column in columns)
    width = min(style.inches(labels) + PANEL_INCHES * max(len(columns), 1.7), style.WIDEST_INCHES)
    is_narrow = width - style.inches(labels) < (PANEL_INCHES - 0.3) * len(columns)
    ticks, letters = (3, 24) if is_narrow else (4 if len(columns) > 1 else 6, 32)
    figure = style.page(
        width,
        1.2 + len(rows) * max(0.08 + DOT_INCHES * len(devices), style.LINE_INCHES * label_lines),
        title,
        subject.notes(names, timed),
        keys,
    )
    for index, (panel, column) in enumerate(
        zip(style.panels(figure, len(columns), len(columns)), columns, strict=True)
    ):
        scale = column.scale
        placed = [
            (row + (devices.index(point.device) + 0.5) / len(devices) * 0.84 - 0.42, point)
            for row, (_, members) in enumerate(rows)
            for point in members
            if set(column.setting) <= point.params.items()
        ]
        _fill(panel, column.metric, scale, placed)
        style.stripe(panel, len(rows))
        scale.apply(panel, "x", ticks)
        panel.set_yticks([])
        if not index:
            _write_labels(panel, labels)
        panel.set_ylim(len(rows) - 0.5, -0.5)
        panel.grid(False, axis="y")
        is_tall = len(rows) * len(devices) > 40
        panel.tick_params(axis="x", labelsize=8, labeltop=is_tall)
        panel.set_xlabel(style.text(axis_label(column.metric, subject.suite.info.unit_of_work, scale.log), letters))
        panel.set_title(style.text(names.label(column.setting), letters), pad=20 if is_tall else 6)
    return figure


def _write_labels(panel: Axes, labels: Sequence[str]) -> None:
    """Plain text is several times quicker than ticks, and the layout needs to measure only the longest labels."""
    transform = offset_copy(panel.get_yaxis_transform(), cast(Figure, panel.figure), x=-4, units="points")
    longest = sorted(labels, key=_width)[-MEASURED_LABELS:]
    for row, label in enumerate(labels):
        panel.text(0, row, label, transform=transform, ha="right", va="center", in_layout=label in longest)


def _width(label: str) -> float:
    return max(len(line) + sum(map(str.isupper, line)) / 3 for line in label.split("\n"))


def _fill(panel: Axes, metric: Metric, scale: Scale, placed: list[tuple[float, Point]]) -> None:
    for (device, ok), members in grouped(placed, lambda each: (each[1].device, each[1].case.status == "ok")).items():
        look = style.device_style(device)
        drawn = [(height, scale.place(reading)) for height, point in members if (reading := point.read(metric))]
        if drawn:
            heights, readings = zip(*drawn, strict=True)
            face = look["color"] if ok else "white"
            values = [reading.value for reading in readings]
            panel.errorbar(
                values, heights, xerr=style.whiskers(readings), linestyle="none", markerfacecolor=face, **look
            )
        for height, point in members:
            if not ok and not point.read(metric):
                panel.text(
                    0.5,
                    height,
                    point.case.status,
                    transform=panel.get_yaxis_transform(),
                    ha="center",
                    va="center",
                    color=look["color"],
                    fontsize=7,
                    fontstyle="italic",
                    in_layout=False,
                )
