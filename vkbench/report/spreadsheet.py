"""Runs as CSV, one row per case, with every number unrounded."""

import csv
from collections.abc import Iterable, Sequence
from typing import TextIO

from vkbench.report.words import printable
from vkbench.results.schema import Run

FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(runs: Sequence[Run], stream: TextIO) -> None:
    records = [record for run in runs for record in run.records()]
    params = (name for run in runs for case in run.cases for name in case.params)
    names = list(dict.fromkeys(["device", "id", "suite", *params, "status", *(key for row in records for key in row)]))
    write_rows([names, *([record.get(name) for name in names] for record in records)], stream)


def write_rows(rows: Iterable[Iterable[object]], stream: TextIO) -> None:
    csv.writer(stream, lineterminator="\n").writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    """The value for a cell. Text that starts like a formula gets an apostrophe, or a spreadsheet would run it."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text
