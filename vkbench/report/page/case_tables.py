"""Each suite's tables: its cases, with the same case of each device on neighbouring rows, and its compiled shaders."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from vkbench.names import UniqueNames
from vkbench.report import tables, words
from vkbench.report.comparison_text import interval_text, verdict_text
from vkbench.report.compiler_cases import compiler_sentences, compiler_table
from vkbench.report.page.anchors import pictures_anchor, row_anchor
from vkbench.report.page.parts import Column, DataTable, data_table
from vkbench.results.comparison import Comparison, TimeChange
from vkbench.results.schema import Run
from vkbench.results.suite_results import SuiteResults, by_suite


class Compiled(NamedTuple):
    """What one device's compiler made of a suite's shaders."""

    label: str
    sentences: list[str]
    notes: Sequence[str]
    table: DataTable


def compiler_parts(runs: Sequence[Run], labels: Sequence[str]) -> dict[str, list[Compiled]]:
    """Each device has a table of its own, since each compiler counts in its own units."""
    parts: dict[str, list[Compiled]] = {}
    for run, label in zip(runs, labels, strict=False):
        for name, suite in by_suite(run).items():
            if table := compiler_table(suite):
                part = Compiled(label, compiler_sentences(run, suite), table.notes, data_table(table))
                parts.setdefault(name, []).append(part)
    return parts


def case_table(
    runs: Sequence[Run], labels: Sequence[str], suite: SuiteResults, comparison: Comparison, kinds: Mapping[str, str]
) -> DataTable:
    """`kinds` names the pictures that the page holds, by their anchors."""
    owned = [(index, case) for index, run in enumerate(runs) for case in run.cases if case.suite == suite.name]
    order = {identity: index for index, identity in enumerate(dict.fromkeys(case.id for case in suite.cases))}
    owned.sort(key=lambda each: order[each[1].id])
    cases = [case for _, case in owned]

    def filled(column: tables.Column) -> Column:
        amounts = list(map(column.amount, cases)) if column.amount else None
        return Column(column.header, list(map(column.cell, cases)), column.description, amounts)

    keys = list(map(filled, tables.key_columns(suite)))
    status, *values = map(filled, tables.value_columns(suite, every_metric=True))
    devices = []
    if comparison.runs:
        devices = [Column("device", [labels[index] for index, _ in owned])]
        compared = {(case.run, case.id): case for case in comparison.cases if case.suite == suite.name}
        after_time = 2 if any(case.time for case in cases) else 0
        changes = [compared.get((labels[index], case.id)) for index, case in owned]
        values[after_time:after_time] = _change_columns(changes, comparison.base)
    if any(remarks := [tables.remark(suite, case) for case in cases]):
        values.append(Column("reason", remarks))
    pictures = pictures_column([pictures_anchor(index, case.id) for index, case in owned], kinds)
    return DataTable(
        [*keys, *_renamed([*devices, status, *pictures, *values], suite.axes)],
        len(keys) + len(devices),
        [row_anchor(index, case.id) for index, case in owned],
        [case.id for case in cases],
        {axis: suite.constant_text(axis) for axis in suite.constants},
    )


def pictures_column(anchors: Sequence[str], kinds: Mapping[str, str]) -> list[Column]:
    """A column of links to each row's pictures, if any row has some."""
    targets = [anchor if anchor in kinds else "" for anchor in anchors]
    return [Column("pictures", [kinds.get(anchor, "") for anchor in anchors], targets=targets)] if any(targets) else []


def _change_columns(changes: Sequence[TimeChange | None], base: str) -> list[Column]:
    ratios = [f"{words.figure(each.ratio)} ({interval_text(each)})" if each else "" for each in changes]
    return [
        Column("time ratio", ratios, f"Time over that of {base}", [each.ratio if each else None for each in changes]),
        Column("verdict", [verdict_text(each) if each else "" for each in changes]),
    ]


def _renamed(columns: Sequence[Column], axes: Collection[str]) -> list[Column]:
    """The columns, with no heading that an axis or another column has, so that `axis=value` has one meaning."""
    names = UniqueNames(str.lower)
    for axis in axes:
        names.claim(axis, axis)
    return [
        column._replace(heading=names.claim(index, column.heading, f"{column.heading} (result)"))
        for index, column in enumerate(columns)
    ]
