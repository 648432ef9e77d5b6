"""Tables for a terminal or Markdown. No value is cut short, and no cell is read as markup.

The columns are padded here because rich takes seconds over a table of thousands of rows.
"""

import re
import shutil
import textwrap
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import typer

from vkbench.report.words import printable

GAP = "  "
STYLE_CODES = re.compile(r"\x1b\[\d+m")
COLOURS = {
    **dict.fromkeys(("invalid", "error", "unreliable", "slower"), "red"),
    **dict.fromkeys(("ineffective", "inconclusive"), "yellow"),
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
    """By row: a sentence that follows it."""
    notes: Sequence[str] = ()
    """Sentences under the title."""


def print_table(table: Table) -> None:
    typer.echo("\n".join(text_lines(table, terminal_width())))


def print_text(*sentences: str, bold: bool = False) -> None:
    for sentence in sentences:
        typer.secho("\n".join(_wrap(sentence, terminal_width())), bold=bold or None)


def terminal_width() -> int:
    return shutil.get_terminal_size(fallback=(120, 24)).columns


def text_lines(table: Table, width: int) -> Iterator[str]:
    yield from (typer.style(line, bold=True) for line in _wrap(table.title, width))
    for note in table.notes:
        yield from _wrap(note, width)
    rows = [[printable(cell) for cell in row] for row in table.rows]
    headers = [printable(header) for header in table.headers]
    widths = [
        max(1, *map(_width, header.split()), *(_width(row[column]) for row in rows), 1)
        for column, header in enumerate(headers)
    ]
    if sum(max(_width(header), least) + len(GAP) for header, least in zip(headers, widths, strict=True)) <= width:
        widths = [max(_width(header), least) for header, least in zip(headers, widths, strict=True)]

    def line(cells: Sequence[str], columns: Iterable[int]) -> str:
        return GAP.join(_pad(cells[column], widths[column], column in table.right) for column in columns).rstrip()

    stacks = [textwrap.wrap(header, room, break_on_hyphens=False) for header, room in zip(headers, widths, strict=True)]
    for part, columns in enumerate(_parts(widths, table.keys, width)):
        if part:
            yield ""
        for depth in range(max((len(stacks[column]) for column in columns), default=0), 0, -1):
            yield line([stack[-depth] if len(stack) >= depth else "" for stack in stacks], columns)
        yield GAP.join("-" * widths[column] for column in columns)
        for index, row in enumerate(rows):
            remark = "" if part else table.remarks.get(index, "")
            if not part or any(row[column] for column in columns[table.keys :]):
                yield from _with_remark(line(row, columns), remark, width)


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
    """An underscore inside a word is no emphasis, so format names stay as they are."""
    plain = printable(text).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#>+]", r"\\\g<0>", plain)


def _markdown_row(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(markdown_text, cells))} |"


def _parts(widths: list[int], keys: int, room: int) -> list[list[int]]:
    """Runs of columns that fit beside the key columns."""
    parts = [list(range(min(keys, len(widths))))]
    for column in range(keys, len(widths)):
        needed = sum(widths[each] + len(GAP) for each in parts[-1]) + widths[column]
        if needed > room and len(parts[-1]) > keys:
            parts.append(list(range(keys)))
        parts[-1].append(column)
    return parts


def _with_remark(line: str, remark: str, width: int) -> list[str]:
    if not remark:
        return [line]
    if _width(STYLE_CODES.sub("", line) + GAP + remark) <= width:
        return [line + GAP + printable(remark)]
    return [line, *_wrap(remark, width, indent="    ")]


def _wrap(text: str, width: int, indent: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        max(width, 20),
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _pad(text: str, width: int, right: bool) -> str:
    space = " " * (width - _width(text))
    shown = typer.style(text, fg=COLOURS[text]) if text in COLOURS else text
    return space + shown if right else shown + space
