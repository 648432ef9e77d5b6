"""The parts that every page is built from: tables, charts and pictures. `parts.html` lays each of them out."""

import io
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2
import msgspec
from markupsafe import Markup
from PIL import Image

from vkbench.outputs import Kind, stamp
from vkbench.report import words
from vkbench.report.layout import Table
from vkbench.report.plots.rendering import render_all
from vkbench.report.plots.style import Chart
from vkbench.results.presentation import PictureKey
from vkbench.version import __version__

# A browser lays out this many rows at once; the rest wait as data, to be sorted and filtered.
ROWS_SHOWN = 200
PIXELS_PER_POINT = 4 / 3
FACTORS = {unit: factor for factor, unit in (*words.TIME_UNITS, *words.SIZE_UNITS, *words.COUNT_UNITS)}


class Column(NamedTuple):
    heading: str
    cells: Sequence[str]
    description: str = ""
    amounts: Sequence[float | None] | None = None
    """The number that each row sorts by, in a column of numbers."""
    targets: Sequence[str] | None = None
    """The anchor that each cell links to, or an empty string."""


class DataTable(NamedTuple):
    columns: list[Column]
    keys: int = 1
    """How many leading columns name a row."""
    anchors: Sequence[str] = ()
    ids: Sequence[str] = ()
    """The id of each row's case. The filter finds a row by it, and by the params in it."""
    constants: Mapping[str, str] = {}
    """The params that every row shares, which the filter also knows."""

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(map(words.printable, column.cells) for column in self.columns), strict=True))

    def as_json(self) -> Markup:
        """The table as JSON. `<` is escaped, so that nothing can end the script element that holds it."""
        data = {
            "rows": self.rows,
            "amounts": [column.amounts for column in self.columns],
            "links": [column.targets and [each and link(each) for each in column.targets] for column in self.columns],
            "keys": self.keys,
            "anchors": self.anchors,
            "ids": self.ids,
            "constants": self.constants,
        }
        return Markup(msgspec.json.encode(data).decode().replace("<", "\\u003c"))


def data_table(table: Table, targets: Sequence[str] | None = None, anchors: Sequence[str] = ()) -> DataTable:
    """A table of the terminal, for a page. The first cell of each row links to that row's entry in `targets`."""
    columns = []
    for index, header in enumerate(table.headers):
        cells = [str(row[index]) for row in table.rows]
        amounts = list(map(_amount, cells)) if index in table.right else None
        columns.append(Column(header, cells, amounts=amounts, targets=None if index else targets))
    return DataTable(columns, table.keys, anchors)


def _amount(cell: str) -> float | None:
    """The first number in a cell, in its base unit, so that 900 KiB sorts before 1 MiB."""
    found = re.match(r"\W*?(-?\d+(?:\.\d+)?) ?(\w*)", cell)
    return float(found[1]) * FACTORS.get(found[2], 1) if found else None


class Drawing(NamedTuple):
    """A chart that has been drawn, with its size in pixels."""

    title: str
    uri: str
    width: int
    height: int


def drawn(charts: Sequence[Chart]) -> list[Drawing]:
    drawings = []
    for chart, (svg,) in zip(charts, render_all(charts, "svg"), strict=True):
        points = re.findall(rb'<svg[^>]* width="([\d.]+)pt" height="([\d.]+)pt"', svg)[0]
        width, height = (ceil(float(side) * PIXELS_PER_POINT) for side in points)
        drawings.append(Drawing(chart.title, _data_uri("image/svg+xml", svg), width, height))
    return drawings


class Frame(NamedTuple):
    png: bytes
    caption: str
    detail: str = ""
    key: PictureKey | None = None
    anchor: str = ""
    target: str = ""
    """The anchor that the caption links to."""

    @property
    def uri(self) -> str:
        return _data_uri("image/png", self.png)

    @property
    def size(self) -> tuple[int, int]:
        return Image.open(io.BytesIO(self.png)).size


def png_of(image: Image.Image) -> bytes:
    image.save(stream := io.BytesIO(), "PNG", compress_level=3)
    return stream.getvalue()


def _data_uri(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(data).decode()}"


def link(anchor: str) -> str:
    return "#" + quote(anchor, "/=,", errors="replace")


def filled(package: str, template: str, kind: Kind, **values: Any) -> str:
    """The page made from a template in `package` that extends `base.html`. `kind` is what its stamp calls it."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(each, ".") for each in (package, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        words=words, zip=zip, link=link, rows_shown=ROWS_SHOWN, stamp=stamp(kind), version=__version__
    )
    return environment.get_template(template).render(values)
