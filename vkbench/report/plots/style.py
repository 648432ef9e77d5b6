"""What all the figures share: colours, marks, headings, legends and scales."""

import io
import re
import textwrap
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil, log10
from typing import Any, Literal, cast

import imagecodecs
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import offset_copy

from vkbench.outputs import stamp, stamped_png
from vkbench.report import words
from vkbench.report.plots.canvas import Canvas
from vkbench.report.plots.data import Names, Point, Reading, is_lossless
from vkbench.results.schema import Metric
from vkbench.results.suite_results import SuiteResults

# Okabe and Ito's palette for colour-blind readers, with grey for its yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#808080")
MARKERS = "osD^Pph*"
DASHES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (1, 4)))
STATUS_MARKS = {
    "unsupported": "x",
    "ineffective": "1",
    "invalid": "+",
    "unreliable": "3",
    "error": "4",
    "ok": "_",
    "unchecked": "2",
}
INK, FAINT = "#333333", "#e4e4e4"
# Over a wider range than this, a linear scale hides the small values.
LOG_RANGE = 15
# This score is an error of under a tenth of an 8-bit step. Higher ones would squeeze the scores that matter.
FLAWLESS_DB = 70
LONGEST_LABEL = 160
# A figure of this width fills a page of 1280 pixels, with its text at about the size that was chosen for it.
WIDEST_INCHES = 13
PHONE_INCHES = 4.2
NO_BREAK = "\N{NO-BREAK SPACE}"
CHARACTERS_PER_INCH = 14
LINE_INCHES = 0.18
DOTS_PER_INCH = 130
# This clears one line of tick labels.
X_LABEL_POINTS = 18
SETTINGS: Any = {
    # Names from a file are text, whatever dollar signs they hold.
    "text.parse_math": False,
    "font.size": 9,
    # Outlines and SVG have no hinting, so text must be measured without it.
    "text.hinting": "no_hinting",
    "axes.titlesize": 9,
    # A title at a fixed height saves measuring every tick label twice more.
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": FAINT,
    # The grid marks the ticks' places already.
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 5,
    "ytick.major.pad": 5,
    "lines.markersize": 5,
    "lines.linewidth": 1.3,
    "svg.fonttype": "none",
    "svg.hashsalt": "vkbench",
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    draw: Callable[[], Figure]
    suite: str = ""

    def render(self, *formats: str) -> list[bytes]:
        with matplotlib.rc_context(), warnings.catch_warnings():
            matplotlib.rcdefaults()
            matplotlib.rcParams.update(SETTINGS)
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = self.draw()
            figure.set_dpi(DOTS_PER_INCH)
            canvas = Canvas(figure)
            for panel in figure.axes:
                _spare_measuring(panel)
            # Left to itself, matplotlib would draw everything twice to lay it out.
            if engine := figure.get_layout_engine():
                engine.execute(figure)
                figure.set_layout_engine(None)
            return [_png_file(canvas) if format == "png" else _vector_file(figure, format) for format in formats]


def _png_file(canvas: Canvas) -> bytes:
    canvas.draw()
    # Rows that repeat the row above filter to zeros, and trying the other filters would take thrice as long.
    png = imagecodecs.png_encode(np.asarray(canvas.buffer_rgba()), level=2, filter=imagecodecs.PNG.FILTER.UP)
    return stamped_png(png, "figure")


def _vector_file(figure: Figure, format: str) -> bytes:
    figure.savefig(stream := io.BytesIO(), format=format, metadata={"Creator": stamp("figure")})
    return stream.getvalue()


def _spare_measuring(panel: Axes) -> None:
    """Keep matplotlib from going through all the ticks to place the spines, and labels whose place is known."""
    if panel.name == "polar":
        return
    panel.spines[:].set_in_layout(False)
    below = offset_copy(panel.transAxes, cast(Figure, panel.figure), y=-X_LABEL_POINTS, units="points")
    panel.xaxis.set_label_coords(0.5, 0, below)
    if not panel.get_ylabel():
        panel.yaxis.set_label_coords(0, 0.5)


@dataclass(frozen=True)
class Subject:
    """One suite's points, and what every figure of them says."""

    suite: SuiteResults
    devices: Sequence[str]
    points: Sequence[Point]
    caution: str = ""
    marks: Mapping[str, str] = field(default_factory=dict)
    """Names for some cases, by id, which a figure of the Pareto front rings."""
    ceilings: Sequence[float] = ()
    """Costs at which a figure of the Pareto front draws a line."""

    def names(self, points: Sequence[Point], always: Collection[str] = (), first: Sequence[str] = ()) -> Names:
        return Names(self.suite, points, always, first)

    def notes(self, names: Names, has_times: bool) -> list[str]:
        return [names.note(), "Bars are 95% intervals.", self.caution] if has_times else [names.note()]

    def legend(self, points: Iterable[Point]) -> list[Line2D]:
        return [
            key(self.devices[device], **device_style(device), linestyle="none")
            for device in sorted({point.device for point in points})
        ]


def device_style(device: int) -> dict[str, Any]:
    return {"color": COLOURS[device], "marker": MARKERS[device]}


def key(label: str, **style: Any) -> Line2D:
    return Line2D([], [], label=text(label), **{"color": INK, **style})


def hollow_keys(drawn: Iterable[Point]) -> list[Line2D]:
    statuses = ", ".join(dict.fromkeys(point.case.status for point in drawn if point.case.status != "ok"))
    return [key(f"hollow: {statuses}", marker="o", markerfacecolor="white", linestyle="none")] if statuses else []


def status_keys(points: Iterable[Point]) -> list[Line2D]:
    statuses = dict.fromkeys(point.case.status for point in points)
    return [
        key(f"{'no value' if status == 'ok' else status}: not drawn", marker=STATUS_MARKS[status], linestyle="none")
        for status in statuses
    ]


def text(label: object, wrap: int = 0) -> str:
    """The label made safe to draw, and short enough to leave room for the figure."""
    plain = words.printable(label)
    if wrap:
        return "\n".join(textwrap.wrap(plain, wrap, max_lines=6, placeholder=" ...", break_on_hyphens=False))
    return plain if len(plain) <= LONGEST_LABEL else f"{plain[: LONGEST_LABEL - 23]}...{plain[-20:]}"


def inches(labels: Iterable[str]) -> float:
    """The width needed by the longest label, which may be all capitals."""
    return max((len(line) for label in labels for line in label.splitlines()), default=0) / CHARACTERS_PER_INCH * 1.1


def wrapped(labels: Iterable[str], room: float) -> list[str]:
    """The labels, each on as many lines as it needs to fit `room` inches. A line ends at a comma if it can."""
    unbroken = (re.sub("(?<!,) ", NO_BREAK, text(label)) for label in labels)
    letters = int(room / inches(["x"]))
    return [textwrap.fill(label, letters, break_on_hyphens=False).replace(NO_BREAK, " ") for label in unbroken]


def page(
    width: float, height: float, title: str, notes: Iterable[str], keys: Sequence[Line2D] = (), narrowest: float = 7
) -> Figure:
    """A figure with `height` inches free below its title, notes and legend."""
    key_inches = inches(str(handle.get_label()) for handle in keys) + 0.6
    width = max(width, key_inches + 0.3, narrowest)
    heading = text(title, int(width * 9))
    note = text(" ".join(filter(None, notes)), int(width * CHARACTERS_PER_INCH))
    columns = max(1, min(len(keys), int(width / key_inches)))
    heading_end = 0.15 + 0.22 * len(heading.splitlines())
    note_end = heading_end + 0.15 * len(note.splitlines())
    top = note_end + 0.1 + LINE_INCHES * ceil(len(keys) / columns)
    total = height + top
    figure = Figure((width, total), layout="constrained")
    figure.set_layout_engine("constrained", rect=(0, 0, 1, height / total), w_pad=0.08, h_pad=0.06)
    left = 0.1 / width
    figure.text(left, 1 - 0.1 / total, heading, va="top", fontsize=12, fontweight="bold")
    figure.text(left, 1 - heading_end / total, note, va="top", fontsize=8.5, color="#555555")
    if keys:
        anchor = (0, 1 - note_end / total)
        figure.legend(handles=keys, loc="upper left", bbox_to_anchor=anchor, ncols=columns, frameon=False)
    return figure


def panels(figure: Figure, count: int, columns: int, **options: Any) -> list[Axes]:
    rows = ceil(count / columns)
    return [figure.add_subplot(rows, columns, index + 1, **options) for index in range(count)]


def stripe(panel: Axes, rows: int) -> None:
    """Shades every second row."""
    stripes = [[(0, row - 0.5), (1, row - 0.5), (1, row + 0.5), (0, row + 0.5)] for row in range(0, rows, 2)]
    shade = PolyCollection(stripes, color="#f4f4f4", linewidth=0, zorder=0, transform=panel.get_yaxis_transform())
    panel.add_collection(shade, autolim=False)


def name_rows(panel: Axes, labels: Sequence[str]) -> None:
    panel.set_yticks(range(len(labels)), labels)
    stripe(panel, len(labels))


class Scale:
    """An axis for some readings of one metric. Flawless scores get a place of their own, just past the others."""

    def __init__(self, metric: Metric, readings: Iterable[Reading | None], log: bool | None = None) -> None:
        self._metric = metric
        drawn = [reading for reading in readings if reading]
        finite = [reading for reading in drawn if not self._is_flawless(reading)]
        values = [reading.value for reading in finite] or [0.0]
        least, most = min(values), max(values)
        self.log = least > 1e-30 and metric.unit != "dB" and (most > LOG_RANGE * least if log is None else log)
        ends = [end for reading in finite for end in reading if end > 1e-30 or not self.log] or [0.0]
        self._low, self._high = min(ends), max(ends)
        self._flawless = None
        if len(finite) < len(drawn):
            self._flawless = self._high + max(0.25 * (self._high - self._low), 2)
        self._has_numbers = bool(finite)
        lossless = all(is_lossless(metric, reading.value) for reading in drawn if self._is_flawless(reading))
        self._flawless_label = "lossless" if lossless else f"over {FLAWLESS_DB}"

    def _is_flawless(self, reading: Reading) -> bool:
        return self._metric.unit == "dB" and reading.value > FLAWLESS_DB

    def place(self, reading: Reading) -> Reading:
        if self._flawless and self._is_flawless(reading):
            return Reading(self._flawless, self._flawless, self._flawless)
        return reading

    def apply(self, panel: Axes, side: Literal["x", "y"], ticks: int = 5) -> None:
        axis = panel.xaxis if side == "x" else panel.yaxis
        low, high = self._low, self._flawless or self._high
        if self.log:
            margin = max((high / low) ** 0.06, 1.15)
            limits = (low / margin, high * margin)
            panel.set(**{f"{side}scale": "log"})
            places = self._log_ticks(*limits, ticks)
        else:
            # Only decibels have no natural zero.
            low, high = (low, high) if self._metric.unit == "dB" else (min(low, 0), max(high, 0))
            margin = 0.06 * (high - low) if high - low > 1e-9 * max(abs(high), 1e-9) else 1
            limits = (low - margin * (1 if low else 0.4), high + margin)
            unit = words.unit_for(high, words.SIZE_UNITS)[0] if self._metric.unit in words.BYTES else 1
            steps = MaxNLocator(ticks + 1, steps=[1, 2, 5, 10]).tick_values(limits[0] / unit, limits[1] / unit)
            places = [step * unit for step in steps if self._has_numbers and limits[0] <= step * unit <= limits[1]]
        if self._flawless:
            places = [place for place in places if place <= self._high] + [self._flawless]
        axis.set_major_locator(FixedLocator(places))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(FuncFormatter(self._tick))
        panel.set(**{f"{side}lim": limits})

    def _log_ticks(self, low: float, high: float, most: int) -> list[float]:
        if self._metric.unit in words.BYTES or self._metric.unit == "bit":
            places = [2.0**power for power in range(-4, 100) if low <= 2.0**power <= high]
        elif log10(high / low) < 0.6:
            places = list(MaxNLocator(most - 1, steps=[1, 2, 5, 10]).tick_values(low, high))
        else:
            decades = log10(high / low)
            subs = (1, 2, 5) if 3 * decades <= most else (1, 3) if 2 * decades <= most + 1 else (1,)
            places = [place for place in LogLocator(subs=subs, numticks=99).tick_values(low, high) if low <= place]
        places = [place for place in places if low <= place <= high]
        return places[:: ceil(len(places) / (most + 1)) or 1]

    def _tick(self, value: float, _position: int) -> str:
        if value == self._flawless:
            return self._flawless_label
        if self._metric.unit == "ns":
            return tick(value, words.TIME_UNITS)
        return tick(value, words.SIZE_UNITS if self._metric.unit in words.BYTES else words.COUNT_UNITS)


def tick(value: float, units: Sequence[tuple[float, str]]) -> str:
    factor, unit = words.unit_for(value, units)
    return f"{value / factor:.4g} {unit}".rstrip() if value else "0"


def whiskers(readings: Sequence[Reading]) -> list[list[float]]:
    return [[each.value - each.low for each in readings], [each.high - each.value for each in readings]]


def paged(name: str, title: str, items: Sequence[Any], size: int) -> list[tuple[str, str, Sequence[Any]]]:
    """The items in even pages of at most `size`, each with a name and a title."""
    if len(items) <= size:
        return [(name, title, items)] if items else []
    count = ceil(len(items) / size)
    size = ceil(len(items) / count)
    return [
        (f"{name}-{number}", f"{title} ({number} of {count})", items[(number - 1) * size : number * size])
        for number in range(1, count + 1)
    ]
