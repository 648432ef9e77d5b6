"""Tables for a terminal or Markdown. No value is cut short, and no cell is read as markup.

The columns are padded here because rich takes seconds over a table of thousands of rows.
"""

import re
import shutil
import textwrap
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import click

from vkbench.report.words import printable

GAP = "  "
# A log or a pager scrolls sideways, so there a case keeps to one line.
PIPE_WIDTH = 240
STYLE_CODES = re.compile(r"\x1b\[\d+m")
COLOURS = {
    **dict.fromkeys(("invalid", "error", "unreliable", "slower"), "red"),
    **dict.fromkeys(("ineffective", "inconclusive", "unchecked"), "yellow"),
    "faster": "green",
}


@dataclass
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str = ""
    right: Collection[int] = ()
    """The columns that hold numbers."""
    keys: int = 1
    """How many leading columns name a row. A table too wide for the terminal is shown in parts, each with these."""
    remarks: dict[int, str] = field(default_factory=dict)
    """The sentence that follows a row, by the row's index."""
    notes: Sequence[str] = ()
    """Sentences under the title."""


class _Column(NamedTuple):
    header: str
    cells: list[str]
    right: bool
    width: int


def print_table(table: Table) -> None:
    click.echo("\n".join(text_lines(table, terminal_width())))


def print_text(*sentences: str, bold: bool = False, wrapped: bool = True) -> None:
    for sentence in sentences:
        click.secho("\n".join(wrap(sentence, terminal_width())) if wrapped else sentence, bold=bold or None)


def terminal_width() -> int:
    return shutil.get_terminal_size(fallback=(PIPE_WIDTH, 24)).columns


def text_lines(table: Table, width: int) -> Iterator[str]:
    yield from (click.style(line, bold=True) for line in wrap(table.title, width))
    for note in table.notes:
        yield from wrap(note, width)
    columns = [
        _column(header, [row[index] for row in table.rows], index in table.right)
        for index, header in enumerate(table.headers)
    ]
    keys, values = columns[: table.keys], columns[table.keys :]
    # Long keys would leave room for one column per part, so later parts give the row's number instead.
    numbers = []
    if _span(columns) > width and _span(keys) > width / 2:
        numbers = [_column("#", range(1, len(table.rows) + 1), True)]
    first = _fitting(numbers + keys, values, width)
    yield from _part(numbers + keys + first, range(len(table.rows)), table.remarks, width)

    by_keys: dict[tuple[int, ...], list[_Column]] = {}
    for column in values[len(first) :]:
        by_keys.setdefault(() if numbers else _deciding_keys(keys, column), []).append(column)
    for deciding, rest in by_keys.items():
        names = [keys[index] for index in deciding] or numbers
        while rest:
            shown = _fitting(names, rest, width)
            rest = rest[len(shown) :]
            yield ""
            yield from _part(*_without_repeats(names, shown), {}, width)


def markdown_lines(table: Table) -> Iterator[str]:
    if table.title:
        yield from (f"## {markdown_text(table.title)}", "")
    for note in table.notes:
        yield from (markdown_text(note), "")
    headers = [*table.headers, *(["remark"] if table.remarks else [])]
    yield _markdown_row(headers)
    yield "|" + "".join("---:|" if column in table.right else "---|" for column in range(len(headers)))
    for index, row in enumerate(table.rows):
        yield _markdown_row([*row, table.remarks.get(index, "")] if table.remarks else row)


def markdown_text(text: object) -> str:
    """The text, escaped for Markdown. An underscore inside a word is no emphasis, so format names stay as they are."""
    plain = printable(text).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#>+]", r"\\\g<0>", plain)


def _markdown_row(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(markdown_text, cells))} |"


def _column(header: str, cells: Iterable[object], right: bool) -> _Column:
    header, texts = printable(header), [printable(cell) for cell in cells]
    return _Column(header, texts, right, max(map(text_width, {"-", *header.split(), *texts})))


def _span(columns: Sequence[_Column]) -> int:
    return sum(column.width + len(GAP) for column in columns) - len(GAP)


def _fitting(keys: list[_Column], values: list[_Column], width: int) -> list[_Column]:
    """As many of the values as fit beside the keys, and at least one."""
    count = len(values)
    while count > 1 and _span(keys + values[:count]) > width:
        count -= 1
    return values[:count]


def _deciding_keys(keys: list[_Column], column: _Column) -> tuple[int, ...]:
    """The keys that the column depends on, as PSNR depends on the format and not on the stage."""
    filled = [row for row, cell in enumerate(column.cells) if cell]

    def count(columns: list[_Column]) -> int:
        return len({tuple(each.cells[row] for each in columns) for row in filled})

    kept = list(range(len(keys)))
    for index in reversed(range(len(keys))):
        fewer = [keys[each] for each in kept if each != index]
        if fewer and count([*fewer, column]) == count(fewer) < count([keys[each] for each in kept]):
            kept.remove(index)
    return tuple(kept)


def _without_repeats(keys: list[_Column], values: list[_Column]) -> tuple[list[_Column], range]:
    rows: dict[tuple[str, ...], list[str]] = {}
    for row in zip(*(column.cells for column in keys + values), strict=True):
        if any(row[len(keys) :]):
            known = rows.get(row[: len(keys)], row)
            rows[row[: len(keys)]] = [old or new for old, new in zip(known, row, strict=True)]
    columns = [
        column._replace(cells=[row[index] for row in rows.values()]) for index, column in enumerate(keys + values)
    ]
    return columns, range(len(rows))


def _part(columns: list[_Column], rows: range, remarks: dict[int, str], width: int) -> Iterator[str]:
    roomy = [column._replace(width=max(column.width, text_width(column.header))) for column in columns]
    columns = roomy if _span(roomy) <= width else columns

    def line(cells: Iterable[str]) -> str:
        return GAP.join(_pad(cell, column) for cell, column in zip(cells, columns, strict=True)).rstrip()

    stacks = [textwrap.wrap(column.header, column.width, break_on_hyphens=False) for column in columns]
    for depth in range(max(map(len, stacks), default=0), 0, -1):
        yield line(stack[-depth] if len(stack) >= depth else "" for stack in stacks)
    yield line("-" * column.width for column in columns)
    sharing = 0
    for row in rows:
        text, remark = line(column.cells[row] for column in columns), remarks.get(row)
        if remark and not sharing and text_width(STYLE_CODES.sub("", text) + GAP + remark) <= width:
            yield text + GAP + printable(remark)
            continue
        yield text
        if not remark:
            continue
        sharing += 1
        if remarks.get(row + 1) != remark:
            yield from wrap(f"these {sharing}: {remark}" if sharing > 1 else remark, width, indent="    ")
            sharing = 0


def wrap(text: str, width: int, indent: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        max(width, 20),
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def folded(text: str, width: int, most: int | None = None) -> list[str]:
    """The text in lines of at most `width` columns, even if a word must be broken. It is cut short after `most`."""
    text = printable(text)
    # A wide character takes two columns.
    characters = width if text_width(text) <= len(text) else width // 2
    return textwrap.wrap(text, max(characters, 20), break_on_hyphens=False, max_lines=most, placeholder=" ...")


def text_width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _pad(text: str, column: _Column) -> str:
    space = " " * (column.width - text_width(text))
    shown = click.style(text, fg=COLOURS[text]) if text in COLOURS else text
    return space + shown if column.right else shown + space
