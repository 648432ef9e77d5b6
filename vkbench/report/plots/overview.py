"""Figures of whole devices: which formats each supports, and how each compares with the first."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil
from statistics import geometric_mean
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vkbench.hardware.info import DeviceInfo, FormatSupport
from vkbench.report.grouping import grouped
from vkbench.report.plots import style
from vkbench.report.plots.data import Reading
from vkbench.report.plots.style import Chart, Scale
from vkbench.results.comparison import Comparison
from vkbench.results.schema import Metric
from vkbench.texture.formats import FORMATS

FEATURES = {
    "sample": "sampled_image",
    "filter": "sampled_image_filter_linear",
    "render": "color_attachment",
    "store": "storage_image",
}
MOST_RUNS_DOWN = 100
MOST_PANELS, PANEL_INCHES, LABEL_INCHES = 5, 1.9, 3.5
MOST_RUNS_ACROSS = 3
MOST_MARKS = 40
COMPARISON = "/runs"
"""Stands for the suite of the charts that compare whole runs."""
RATIO = Metric("ratio", "x")


def support_matrix(devices: Sequence[DeviceInfo], labels: Sequence[str]) -> Iterator[Chart]:
    described = {index: device for index, device in enumerate(devices) if device.formats}
    if described:
        title = "Format support, with optimal tiling"
        yield Chart("format-support", title, partial(_draw_matrix, title, described, labels))


def _draw_matrix(title: str, devices: dict[int, DeviceInfo], labels: Sequence[str]) -> Figure:
    names = list(FORMATS)
    keys = [style.key(labels[index], **style.device_style(index), linestyle="none") for index in devices]
    keys.append(style.key("not supported", color="#bbbbbb", marker="x", markersize=4, linestyle="none"))
    block_inches = style.inches(names) + len(FEATURES) * (0.2 + 0.15 * len(devices))
    blocks = max(min(int(style.WIDEST_INCHES / block_inches), 3), 1)
    rows = ceil(len(names) / blocks)
    figure = style.page(blocks * block_inches, 0.6 + 0.19 * rows, title, [], keys)
    for block, panel in enumerate(style.panels(figure, blocks, blocks)):
        _matrix_block(panel, names[block * rows : (block + 1) * rows], devices)
        panel.set_ylim(rows - 0.5, -0.5)
    return figure


def _matrix_block(panel: Axes, names: list[str], devices: dict[int, DeviceInfo]) -> None:
    for place, (index, device) in enumerate(devices.items()):
        cells: dict[bool, list[tuple[float, int]]] = {True: [], False: []}
        for row, name in enumerate(names):
            flags = device.formats.get(name, FormatSupport()).optimal
            for column, feature in enumerate(FEATURES.values()):
                cells[feature in flags].append((column + (place + 0.5) / len(devices) * 0.7 - 0.35, row))
        looks = {True: style.device_style(index), False: {"color": "#bbbbbb", "marker": "x", "markersize": 4}}
        for supported, places in cells.items():
            panel.plot([x for x, _ in places], [y for _, y in places], linestyle="none", **looks[supported])
    style.name_rows(panel, names)
    for column in range(1, len(FEATURES)):
        panel.axvline(column - 0.5, color=style.FAINT, linewidth=1)
    panel.set_xticks(range(len(FEATURES)), list(FEATURES))
    panel.set_xlim(-0.5, len(FEATURES) - 0.5)
    panel.tick_params(labeltop=True, labelbottom=False, labelsize=8)
    panel.spines[:].set_visible(False)
    panel.grid(False)


class _Cell(NamedTuple):
    device: int
    ratios: list[float]
    """The ratios of one suite's cases in one run."""


def relative_times(comparison: Comparison, suites: Sequence[str]) -> Iterator[Chart]:
    """Charts of each run's time relative to the first run's. Every run and suite is there, however many there are."""
    if not comparison.cases:
        return
    cases = grouped(comparison.cases, lambda case: (case.run, case.suite))
    runs = [run.run for run in comparison.runs]
    # A few runs get a panel each, with a row for each suite. Many runs get the rows.
    by_run = len(runs) <= MOST_RUNS_ACROSS
    across, down = (runs, suites) if by_run else (suites, runs)
    cells = {
        (run, suite) if by_run else (suite, run): _Cell(device, [case.ratio for case in cases.get((run, suite), ())])
        for device, run in enumerate(runs, 1)
        for suite in suites
    }
    for part_name, part_title, rows in style.paged(
        "runs", "Each run's time over the first run's", down, MOST_RUNS_DOWN
    ):
        for name, title, columns in style.paged(part_name, part_title, across, MOST_PANELS):
            yield Chart(name, title, partial(_draw_relative, title, comparison.base, columns, rows, cells), COMPARISON)


def _draw_relative(
    title: str, base: str, columns: Sequence[str], rows: Sequence[str], cells: dict[tuple[str, str], _Cell]
) -> Figure:
    labels = style.wrapped(rows, LABEL_INCHES)
    row_inches = 0.06 + style.LINE_INCHES * max(label.count("\n") + 1 for label in labels)
    note = f"Small marks are cases, and large ones their geometric mean. Right of the line is slower than {base}."
    width = min(style.inches(labels) + 2 * PANEL_INCHES * len(columns), style.WIDEST_INCHES)
    figure = style.page(width, 0.9 + row_inches * len(rows), title, [note])
    ratios = [1, *(ratio for cell in cells.values() for ratio in cell.ratios)]
    ends = [min(max(end, 1e-9), 1e9) for end in (min(ratios), max(ratios))]
    scale = Scale(RATIO, [Reading(end, end, end) for end in ends], log=True)
    for index, (panel, column) in enumerate(
        zip(style.panels(figure, len(columns), len(columns)), columns, strict=True)
    ):
        for place, row in enumerate(rows):
            _ratios(panel, place, cells[column, row])
        panel.axvline(1, color=style.COLOURS[0])
        style.name_rows(panel, labels)
        if index:
            panel.set_yticks([])
        scale.apply(panel, "x", ticks=3 if len(columns) > MOST_RUNS_ACROSS else 6)
        heading = style.text(column, int(100 / max(len(columns), 1.5)))
        panel.set(title=heading, xlabel="times as long", ylim=(len(rows) - 0.5, -0.5))
        panel.grid(False, axis="y")
    return figure


def _ratios(panel: Axes, place: int, cell: _Cell) -> None:
    look = style.device_style(cell.device) if cell.device < len(style.COLOURS) else {"color": style.INK, "marker": "o"}
    if not cell.ratios:
        where = panel.get_yaxis_transform()
        panel.text(0.02, place, "not compared", transform=where, va="center", fontsize=7.5, fontstyle="italic")
        return
    # Of very many cases, an even selection with both extremes looks the same and keeps the file small.
    ranked = sorted(cell.ratios)
    marks = [*ranked[:: ceil(len(ranked) / MOST_MARKS)], ranked[-1]]
    panel.plot(marks, [place] * len(marks), linestyle="none", marker="|", color=look["color"], alpha=0.5)
    panel.plot(geometric_mean(ranked), place, markersize=7, markeredgecolor=style.INK, **look)
