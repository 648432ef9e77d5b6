"""Quality against a cost, with the settings that nothing beats in both joined up and named."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from vkbench.pareto import cheapest_front
from vkbench.report.grouping import grouped
from vkbench.report.plots import style
from vkbench.report.plots.data import Point, Reading, axis_label
from vkbench.report.plots.style import Chart, Scale, Subject
from vkbench.results.schema import SHOWN, Metric

MOST_PANELS = 6
MOST_NAMED = 16
# The column of names starts here, in widths of the panel.
NAMES_AT = 1.05
PANEL_INCHES, MARGIN_INCHES = (3.9, 3.5), 0.7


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
    groups = grouped(subject.points, lambda point: (point.setting(conditions), point.device if by_device else 0))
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
        if (point.case.status in SHOWN or not by_device) and not point.loses_channels and (spent := point.read(cost))
        if (bought := point.read(quality))
    ]


def _may_lead(point: Point, by_device: bool) -> bool:
    return point.is_recommendable and (point.case.status == "ok" or not by_device)


def _named(subject: Subject, dots: list[_Dot], front: list[_Dot]) -> list[_Dot]:
    if len(dots) <= MOST_NAMED:
        return dots
    marked = [dot for dot in dots if dot.point.case.id in subject.marks]
    others = [dot for dot in front if dot not in marked]
    return marked + others[:: ceil(len(others) / (MOST_NAMED - len(marked))) or 1]


def _label(subject: Subject, setting: str, point: Point, by_device: bool) -> str:
    mark, status = subject.marks.get(point.case.id), point.case.status
    text = setting or "as stated above"
    if mark:
        text = f"{mark}: {text}"
    if by_device and status != "ok":
        text += f" ({status})"
    return style.text(text)


def _front(dots: list[_Dot], quality: Metric) -> list[_Dot]:
    sign = 1 if quality.better == "lower" else -1
    return cheapest_front(dots, lambda dot: (dot.cost.value, sign * dot.quality.value))


def _draw(
    subject: Subject, title: str, facets: Sequence[list[Point]], cost: Metric, quality: Metric, by_device: bool
) -> Figure:
    points = [point for members in facets for point in members]
    leading = [subject.suite.info.subject]
    names = subject.names(points, always=leading if len(subject.names(points).axes) < 4 else ())
    conditions = [axis for axis in names.axes if axis in subject.suite.conditions]
    settings = names.without(*conditions)
    clouds = [_dots(members, cost, quality, by_device) for members in facets]
    fronts = [_front([dot for dot in dots if _may_lead(dot.point, by_device)], quality) for dots in clouds]
    named = [
        [
            (dot, _label(subject, names.label(dot.point.setting(settings)), dot.point, by_device))
            for dot in _named(subject, dots, front)
        ]
        for dots, front in zip(clouds, fronts, strict=True)
    ]
    width = PANEL_INCHES[0] + 0.85 * style.inches(label for labels in named for _, label in labels)
    columns = 2 if len(facets) > 1 and 2 * width + MARGIN_INCHES <= style.WIDEST_INCHES else 1
    keys = subject.legend(points) if by_device else []
    keys += [style.key("Pareto front", marker="o"), style.key("beaten", marker="o", linestyle="none", fillstyle="none")]
    doubtful = dict.fromkeys(dot.point.case.status for dots in clouds for dot in dots if by_device)
    keys += [style.key(each, marker=style.STATUS_MARKS[each], linestyle="none") for each in doubtful if each != "ok"]
    if subject.ceilings:
        keys.append(style.key("a preset's time limit", color="#999999", linestyle="--"))
    notes = subject.notes(names, cost.kind == "time")
    size = (
        min(columns * width + MARGIN_INCHES, style.WIDEST_INCHES),
        ceil(len(facets) / columns) * PANEL_INCHES[1] + 0.3,
    )
    figure = style.page(*size, title, notes, keys)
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
        for dot in dots:
            place = dot.cost.value, up.place(dot.quality).value
            if dot.point.case.id in subject.marks:
                panel.plot(*place, marker="o", markersize=13, fillstyle="none", color="black")
            if by_device and dot.point.case.status != "ok":
                panel.plot(*place, marker=style.STATUS_MARKS[dot.point.case.status], markersize=11, color=style.INK)
        for ceiling in subject.ceilings:
            panel.axvline(ceiling, color="#999999", linewidth=0.8, linestyle="--")
        along = Scale(cost, (dot.cost for dot in dots), log=True if cost.unit == "bit" else None)
        along.apply(panel, "x", ticks=4)
        up.apply(panel, "y")
        _name(panel, up, labels, front)
        heading = ([subject.devices[device]] if by_device else []) + [names.label(members[0].setting(conditions))]
        lossy = sum(point.loses_channels for point in members)
        causes = {
            "lacking a channel": lossy,
            "not run, failed or not scored": len(members) - len(dots) - lossy if by_device else 0,
        }
        if left_out := ", ".join(f"{count} {cause}" for cause, count in causes.items() if count):
            heading.append(f"not drawn: {left_out}")
        panel.set_title(style.text("; ".join(filter(None, heading)), 60), loc="left")
        panel.set_xlabel(style.text(axis_label(cost, subject.suite.info.unit_of_work, along.log), 50))
        panel.set_ylabel(style.text(axis_label(quality, subject.suite.info.unit_of_work, up.log), 40))
    return figure


def _name(panel: Axes, up: Scale, labels: list[tuple[_Dot, str]], front: list[_Dot]) -> None:
    """Names the dots in a column beside the panel, in the order of their heights, so that no two names overlap."""
    to_panel = panel.transScale + panel.transLimits
    labels = sorted(labels, key=lambda each: (each[0].quality.value, -each[0].cost.value))
    gap = 1 / MOST_NAMED
    height, leaders = -gap, []
    for index, (dot, label) in enumerate(labels):
        across, level = to_panel.transform((dot.cost.value, up.place(dot.quality).value))
        height = min(max(level, height + gap), 1 - gap * (len(labels) - 1 - index))
        colour = "black" if dot in front else "#707070"
        panel.text(NAMES_AT, height, label, transform=panel.transAxes, va="center", fontsize=7.5, color=colour)
        leaders.append([(across, level), (NAMES_AT - 0.01, height)])
    # One collection draws many times faster than an arrow for each name.
    look: dict[str, Any] = {"color": "#999999", "linewidth": 0.6, "linestyle": ":", "zorder": 1, "clip_on": False}
    panel.add_collection(LineCollection(leaders, transform=panel.transAxes, in_layout=False, **look), autolim=False)
