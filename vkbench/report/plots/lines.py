"""A metric against a numeric axis: a line per device, and a panel for each setting of the other axes."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil, log, radians

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from vkbench.report import words
from vkbench.report.grouping import grouped
from vkbench.report.plots import style
from vkbench.report.plots.data import Point, Setting, axis_label, is_number
from vkbench.report.plots.style import Chart, Scale, Subject
from vkbench.results.schema import Metric, Value

MOST_PANELS = 12
COLUMNS = 4
# A label needs this share of the axis.
LEAST_TICK_GAP = 0.19
PANEL_INCHES = (3.1, 2.7)


def lines(
    subject: Subject, name: str, title: str, metric: Metric, along: str, dashed: str = "", polar: bool = False
) -> Iterator[Chart]:
    """`dashed` is an axis whose values share a panel, each with its own dashes. `polar` takes `along` as degrees."""
    points = [point for point in subject.points if is_number(point.params.get(along))]
    variants = list(dict.fromkeys(point.params.get(dashed) for point in points))
    if not 1 < len(variants) <= len(style.DASHES):
        dashed, variants = "", [None]
    rest = subject.names(points).without(along, dashed)
    facets = [
        members
        for members in grouped(points, lambda point: point.setting(rest)).values()
        if len({point.params[along] for point in members}) > 1 and any(point.read(metric) for point in members)
    ]
    for page_name, page_title, page in style.paged(name, title, facets, MOST_PANELS):
        draw = partial(_draw, subject, page_title, page, metric, along, dashed, variants, polar)
        yield Chart(page_name, page_title, draw, subject.suite.name)


def _draw(
    subject: Subject,
    title: str,
    facets: Sequence[list[Point]],
    metric: Metric,
    along: str,
    dashed: str,
    variants: list[Value | None],
    polar: bool,
) -> Figure:
    points = [point for members in facets for point in members]
    names = subject.names(points)
    rest = names.without(along, dashed)
    keys = subject.legend(points) + style.status_keys(point for point in points if not point.read(metric))
    # Dashes alone are hard to tell apart, so several variants of one device take the devices' colours too.
    is_coloured = len(variants) > 2 and len({point.device for point in subject.points}) == 1
    if is_coloured:
        keys, title = keys[1:], f"{title}, on {subject.devices[points[0].device]}"
    for index, value in enumerate(variants if dashed else ()):
        look = style.device_style(index) if is_coloured else {}
        keys.append(style.key(f"{dashed}={value}", linestyle=style.DASHES[index], **look))
    keys += style.hollow_keys(point for point in points if point.read(metric))
    columns = ceil(len(facets) / ceil(len(facets) / COLUMNS))
    panel_height, title_pad = (PANEL_INCHES[1] + 0.9, 18) if polar else (PANEL_INCHES[1], 6)
    height = ceil(len(facets) / columns) * panel_height + (1.0 if len(facets) < 3 else 0.3)
    notes = subject.notes(names, metric.kind == "time")
    scale = Scale(metric, (point.read(metric) for point in points), log=False if polar else None)
    label = axis_label(metric, subject.suite.info.unit_of_work, scale.log)
    figure = style.page(
        columns * PANEL_INCHES[0] + 0.6, height, title, [*notes, f"Radius: {label}." if polar else ""], keys
    )
    places = sorted({float(point.params[along]) for point in points})
    panels = style.panels(figure, len(facets), columns, projection="polar" if polar else None)
    for index, (panel, members) in enumerate(zip(panels, facets, strict=True)):
        series = grouped(members, lambda point: (point.device, variants.index(point.params.get(dashed))))
        for (device, variant), line in series.items():
            _line(
                panel,
                scale,
                metric,
                [(_place(point, along, polar), point) for point in line],
                variant if is_coloured else device,
                variant,
            )
        marked = _mark_missing(panel, [(_place(p, along, polar), p) for p in members if not p.read(metric)])
        setting: Setting = members[0].setting(rest)
        panel.set_title(style.text(names.label(setting), 38) or " ", pad=title_pad + 8 * marked)
        scale.apply(panel, "y")
        if polar:
            polar_range(panel, places[-1])
            continue
        _number_line(panel, places)
        # All panels have the same ticks, so the layout needs to measure only one in each row and each column.
        panel.xaxis.set_in_layout((index + 1) % columns == 0 or panel is panels[-1])
        panel.yaxis.set_in_layout(index < columns)
        panel.set_xlabel(style.text(along.replace("_", " ")))
        if index % columns == 0:
            panel.set_ylabel(style.text(label, 30))
    return figure


def polar_range(panel: Axes, degrees: float) -> None:
    """Limits a polar panel to as many quarters as the angles reach."""
    panel.set_xlim(0, radians(next((end for end in (90, 180) if degrees <= end), 360)))
    panel.set_ylim(0, max(panel.get_ylim()[1], 1))
    # The layout does not count a polar panel's radial labels.
    panel.set_xlabel(" ", labelpad=12)


def _place(point: Point, along: str, polar: bool) -> float:
    return radians(float(point.params[along])) if polar else float(point.params[along])


def _line(
    panel: Axes, scale: Scale, metric: Metric, members: list[tuple[float, Point]], colour: int, variant: int
) -> None:
    """Draws one device's line, which breaks where a case ran and gave no value."""
    look = style.device_style(colour)
    members = [each for each in members if each[1].case.status != "unsupported" or each[1].read(metric)]
    members.sort(key=lambda each: each[0])
    readings = [reading and scale.place(reading) for _, point in members for reading in [point.read(metric)]]
    values = [reading.value if reading else float("nan") for reading in readings]
    along = [place for place, _ in members]
    if panel.name == "polar" and members:
        # A straight chord would dip below both its ends.
        arc = np.union1d(along, np.linspace(along[0], along[-1]))
        along, values = arc.tolist(), np.interp(arc, along, values).tolist()
    panel.plot(along, values, color=look["color"], linestyle=style.DASHES[variant])
    drawn = [(place, each, point) for (place, point), each in zip(members, readings, strict=True) if each]
    for ok, group in grouped(drawn, lambda each: each[2].case.status == "ok").items():
        places, shown, _ = zip(*group, strict=True)
        panel.errorbar(
            places,
            [reading.value for reading in shown],
            yerr=style.whiskers(shown) if metric.kind == "time" else None,
            linestyle="none",
            markerfacecolor=look["color"] if ok else "white",
            **look,
        )


def _mark_missing(panel: Axes, missing: list[tuple[float, Point]]) -> int:
    """Marks cases with no value above the panel, clear of the data, in a row per device. Returns the row count."""
    by_device = grouped(missing, lambda each: each[1].device)
    for row, (device, members) in enumerate(by_device.items()):
        for status, group in grouped(members, lambda each: each[1].case.status).items():
            places = list({place for place, _ in group})
            panel.plot(
                places,
                [1.03 + 0.05 * row] * len(places),
                transform=panel.get_xaxis_transform(),
                color=style.COLOURS[device],
                marker=style.STATUS_MARKS[status],
                markersize=7,
                linestyle="none",
                clip_on=False,
                in_layout=False,
            )
    return len(by_device)


def _number_line(panel: Axes, places: list[float]) -> None:
    low, high = places[0], places[-1]
    if is_log := low > 1e-30 and high >= 4 * low:
        panel.set_xscale("log", base=2)
        panel.set_xlim(low / (high / low) ** 0.06, high * (high / low) ** 0.06)
    else:
        panel.set_xlim(low - 0.06 * (high - low), high + 0.06 * (high - low))
    spread, shown = log if is_log else float, places[:1]
    for place in places[1:]:
        if spread(place) - spread(shown[-1]) >= LEAST_TICK_GAP * (spread(high) - spread(low)):
            shown.append(place)
    binary = all(place % 1024 == 0 for place in places)
    units = [(factor, unit.removesuffix("B")) for factor, unit in words.SIZE_UNITS] if binary else words.COUNT_UNITS
    panel.set_xticks(shown, [style.tick(place, units) for place in shown])
    panel.xaxis.set_minor_locator(NullLocator())
