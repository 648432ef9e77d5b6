"""Quality against a cost, with the settings that nothing beats in both joined up and named."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vkbench.report.plots import style
from vkbench.report.plots.data import Point, Reading, axis_label, grouped
from vkbench.report.plots.style import Chart, Scale, Subject
from vkbench.results.schema import Metric

MOST_PANELS = 6
MOST_NAMED = 16
PANEL_INCHES = (3.9, 3.5)


class _Dot(NamedTuple):
    cost: Reading
    quality: Reading
    point: Point


def pareto(
    subject: Subject, name: str, title: str, cost: Metric, quality: Metric, by_device: bool = True
) -> Iterator[Chart]:
    """Charts with a panel per device and condition. Without `by_device`, points must be the same on any device."""
    names = subject.names(subject.points)
    conditions = [axis for axis in names.axes if axis in subject.suite.conditions]
    groups = grouped(subject.points, lambda point: (point.setting(conditions), point.device * by_device))
    order = {setting: index for index, (setting, _) in reversed(list(enumerate(groups)))}
    facets = [
        groups[key]
        for key in sorted(groups, key=lambda key: (order[key[0]], key[1]))
        if len(_dots(groups[key], cost, quality, by_device)) > 1
    ]
    for page_name, page_title, page in style.paged(name, title, facets, MOST_PANELS):
        draw = partial(_draw, subject, page_title, page, cost, quality, by_device)
        yield Chart(page_name, page_title, draw, subject.suite.name)


def _dots(points: list[Point], cost: Metric, quality: Metric, by_device: bool) -> list[_Dot]:
    return [
        _Dot(spent, bought, point)
        for point in points
        if (point.case.status == "ok" or not by_device) and not point.loses_channels and (spent := point.read(cost))
        if (bought := point.read(quality))
    ]


def _front(dots: list[_Dot], quality: Metric) -> list[_Dot]:
    sign = -1 if quality.better == "lower" else 1
    front: list[_Dot] = []
    for dot in sorted(dots, key=lambda dot: (dot.cost.value, -sign * dot.quality.value)):
        if not front or sign * dot.quality.value > sign * front[-1].quality.value:
            front.append(dot)
    return front


def _draw(
    subject: Subject, title: str, facets: Sequence[list[Point]], cost: Metric, quality: Metric, by_device: bool
) -> Figure:
    points = [point for members in facets for point in members]
    leading = [subject.suite.info.subject]
    names = subject.names(points, always=leading if len(subject.names(points).axes) < 4 else ())
    conditions = [axis for axis in names.axes if axis in subject.suite.conditions]
    settings = names.without(*conditions)
    clouds = [_dots(members, cost, quality, by_device) for members in facets]
    fronts = [_front([dot for dot in dots if dot.point.is_recommendable], quality) for dots in clouds]
    named = [
        [
            (dot, style.text(names.label(dot.point.setting(settings)) or "as stated above"))
            for dot in (dots if len(dots) <= MOST_NAMED else front[:: -(-len(front) // MOST_NAMED) or 1])
        ]
        for dots, front in zip(clouds, fronts, strict=True)
    ]
    width = PANEL_INCHES[0] + 0.85 * style.inches(label for labels in named for _, label in labels)
    columns = 2 if len(facets) > 1 and width < 8 else 1
    keys = subject.legend(points) if by_device else []
    keys += [style.key("Pareto front", marker="o"), style.key("beaten", marker="o", linestyle="none", fillstyle="none")]
    notes = [names.note(settings), *(["Bars are 95% intervals.", subject.caution] if cost.kind == "time" else [])]
    figure = style.page(columns * width + 0.7, -(-len(facets) // columns) * PANEL_INCHES[1] + 0.3, title, notes, keys)
    up = Scale(quality, (dot.quality for dots in clouds for dot in dots))
    for panel, members, dots, front, labels in zip(
        style.panels(figure, len(facets), columns), facets, clouds, fronts, named, strict=True
    ):
        device = members[0].device
        look = style.device_style(device) if by_device else {"color": style.INK, "marker": "o"}
        for shown, fill in ((dots, "none"), (front, "full")):
            costs, heights = [dot.cost for dot in shown], [up.place(dot.quality).value for dot in shown]
            values = [reading.value for reading in costs]
            panel.errorbar(
                values, heights, xerr=style.whiskers(costs), linestyle="none", fillstyle=fill, elinewidth=0.8, **look
            )
        panel.step(values, heights, where="post", color=look["color"])
        along = Scale(cost, (dot.cost for dot in dots), log=True if cost.unit == "bit" else None)
        along.apply(panel, "x", ticks=4)
        up.apply(panel, "y")
        _name(panel, up, labels, front)
        heading = [subject.devices[device]] * by_device + [names.label(members[0].setting(conditions), in_full=True)]
        lossy = sum(point.loses_channels for point in members)
        causes = {"lacking a channel": lossy, "not ok or not scored": (len(members) - len(dots) - lossy) * by_device}
        if left_out := ", ".join(f"{count} {cause}" for cause, count in causes.items() if count):
            heading.append(f"not drawn: {left_out}")
        panel.set_title(style.text("; ".join(filter(None, heading)), 60), loc="left")
        panel.set_xlabel(style.text(axis_label(cost, subject.suite.info.unit_of_work, along.log), 50))
        panel.set_ylabel(style.text(axis_label(quality, subject.suite.info.unit_of_work, up.log), 40))
    return figure


def _name(panel: Axes, up: Scale, labels: list[tuple[_Dot, str]], front: list[_Dot]) -> None:
    """Names the dots in a column beside the panel, in the order of their heights, so that no two names overlap."""
    bottom, top = (panel.yaxis.get_transform().transform(end).item() for end in panel.get_ylim())
    labels = sorted(labels, key=lambda each: (each[0].quality.value, -each[0].cost.value))
    gap = 1 / MOST_NAMED
    height = -gap
    for index, (dot, label) in enumerate(labels):
        value = up.place(dot.quality).value
        level = (panel.yaxis.get_transform().transform(value).item() - bottom) / (top - bottom)
        height = min(max(level, height + gap), 1 - gap * (len(labels) - 1 - index))
        panel.annotate(
            label,
            (dot.cost.value, value),
            (1.05, height),
            textcoords="axes fraction",
            va="center",
            fontsize=7.5,
            color="black" if dot in front else "#707070",
            arrowprops={
                "arrowstyle": "-",
                "color": "#999999",
                "linewidth": 0.6,
                "linestyle": ":",
                "relpos": (0, 0.5),
                "shrinkB": 4,
            },
        )
