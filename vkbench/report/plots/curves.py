"""The curves that cases measured: one panel per case, and polar where the abscissa is an angle."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil, radians

from matplotlib.figure import Figure

from vkbench.report.grouping import grouped
from vkbench.report.plots import style
from vkbench.report.plots.data import Names, Point, is_number
from vkbench.report.plots.lines import polar_range
from vkbench.report.plots.style import Chart, Subject
from vkbench.results.presentation import Curves

MOST_PANELS = 6
PANEL_INCHES = 4.2
QUARTERS = (0, 0.25, 0.5, 0.75, 1)


def curves(subject: Subject, declared: Sequence[Curves]) -> Iterator[Chart]:
    def figure_of(members: list[Point]) -> Curves | None:
        return next((each for each in declared if members[0].params.get(each.axis) in each.values), None)

    suite = subject.suite.name
    names = subject.names(subject.points, always=list(subject.suite.axes)[:1])
    cases = grouped(subject.points, lambda point: point.setting(names.axes)).values()
    measured = [members for members in cases if any(map(_series, members))]
    for figure, facets in grouped(measured, figure_of).items():
        name = figure.name if figure else "measured-curves"
        title = f"{suite}: {name.replace('-', ' ')}"
        for page_name, page_title, page in style.paged(f"{suite}-{name}", title, facets, MOST_PANELS):
            points = [point for members in page for point in members]
            if figure and figure.style == "positions" and any(len(_series(point)) == 3 for point in points):
                draw = partial(_draw_positions, subject, page_title, points, figure.axis)
            else:
                draw = partial(_draw, subject, page_title, names, page, figure)
            yield Chart(page_name, page_title, draw, suite)


def _series(point: Point) -> dict[str, list[float]]:
    """The abscissa and every curve that can be drawn against it, or nothing."""
    series = point.case.series
    length = len(next(iter(series.values()), []))
    usable = {name: values for name, values in series.items() if len(values) == length and all(map(is_number, values))}
    return usable if length and len(usable) > 1 and next(iter(series)) in usable else {}


def _draw(subject: Subject, title: str, names: Names, facets: Sequence[list[Point]], declared: Curves | None) -> Figure:
    polar, prefix = (declared.style == "polar", declared.prefix) if declared else (False, "")
    columns = min(len(facets), 2 if len(facets) == 4 else 3)
    points = [point for members in facets for point in members]
    height = ceil(len(facets) / columns) * PANEL_INCHES + (0.8 if polar else 0)
    figure = style.page(columns * PANEL_INCHES, height, title, [names.note()], subject.legend(points))
    panels = style.panels(figure, len(facets), columns, projection="polar" if polar else None)
    for panel, members in zip(panels, facets, strict=True):
        dashes: dict[str, int] = {}
        for point in members:
            if not (series := _series(point)):
                continue
            (abscissa, places), *others = series.items()
            look = style.device_style(point.device)
            scattered = places != sorted(places)
            for name, values in others:
                variant = dashes.setdefault(name, len(dashes)) % len(style.DASHES)
                drawn = [radians(place) for place in places] if polar else places
                if scattered:
                    panel.plot(drawn, values, linestyle="none", markerfacecolor="none", markersize=8, **look)
                else:
                    panel.plot(drawn, values, color=look["color"], linestyle=style.DASHES[variant])
        keys = [
            style.key(
                name.removeprefix(prefix).replace("_", " "),
                linestyle=style.DASHES[index % len(style.DASHES)],
            )
            for name, index in list(dashes.items())[: 2 * len(style.DASHES)]
        ]
        if len(keys) > 1:
            panel.legend(handles=keys, fontsize=7.5, loc="upper left", bbox_to_anchor=(1, 1) if polar else None)
        elif not polar:
            panel.set_ylabel(str(keys[0].get_label()))
        if polar:
            polar_range(panel, max(places))
            panel.set_yticks([degree for degree in (2, 4, 8, 16, 32) if degree <= panel.get_ylim()[1]])
            panel.yaxis.set_major_formatter("{x:g}x")
        else:
            panel.set_xlabel(style.text(abscissa.replace("_", " ")))
        statuses = [f"{subject.devices[p.device]}: {p.case.status}" for p in members if p.case.status != "ok"]
        panel.set_title(
            style.text("; ".join([names.label(members[0].setting(names.axes)), *statuses]), 50), pad=20 if polar else 6
        )
    return figure


def _draw_positions(subject: Subject, title: str, points: list[Point], axis: str) -> Figure:
    """Draws a pixel for each value of `axis` and each count. Marks grow by device, since they mostly coincide."""
    samples = [
        (f"{point.params.get(axis, '')} {count:g}x".strip(), point.device, x, y)
        for point in points
        if len(series := _series(point)) == 3
        for count, x, y in zip(*series.values(), strict=True)
    ]
    pixels = list(grouped(samples, lambda sample: sample[0]).items())[:MOST_PANELS]
    columns = min(len(pixels), 4)
    height = 3.4 * ceil(len(pixels) / columns)
    figure = style.page(3 * columns, height, title, ["From the pixel's top left."], subject.legend(points))
    for panel, (name, members) in zip(style.panels(figure, len(pixels), columns), pixels, strict=True):
        for device, own in grouped(members, lambda sample: sample[1]).items():
            _, _, xs, ys = zip(*own, strict=True)
            look = style.device_style(device)
            panel.plot(xs, ys, linestyle="none", markerfacecolor="none", markersize=5 + 4 * device, **look)
        panel.set(title=name, xlim=(0, 1), ylim=(1, 0), xlabel="x (pixels)", ylabel="y (pixels)", aspect=1)
        panel.set(xticks=QUARTERS, yticks=QUARTERS)
    return figure
