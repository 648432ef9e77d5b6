"""Puts the page together."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import msgspec
from markupsafe import Markup

from vkbench.outputs import stamp
from vkbench.report import tables, words
from vkbench.report.comparison_text import ratio_interval, summary_table, what_changed
from vkbench.report.page.findings import findings
from vkbench.report.page.frames import data_uri, gallery
from vkbench.report.plots.catalogue import MOST_DEVICES, charts
from vkbench.report.plots.style import COLOURS
from vkbench.results.comparison import Comparison, compare_runs
from vkbench.results.schema import Run
from vkbench.results.suite_results import SuiteResults, merged
from vkbench.version import __version__

# A browser lays out this many rows at once; the rest wait as data, to be sorted and filtered.
ROWS_SHOWN = 200
MOST_FIGURES_PER_SUITE = 8


class Heading(NamedTuple):
    text: str
    description: str = ""
    amounts: list[Any] | None = None
    """The number that each row sorts by, in a column of numbers."""


class DataTable(NamedTuple):
    headings: list[Heading]
    rows: list[list[str]]

    def as_json(self) -> Markup:
        """The table as JSON. `<` is escaped, so that nothing can end the script element that holds it."""
        data = {"rows": self.rows, "amounts": [heading.amounts for heading in self.headings]}
        return Markup(msgspec.json.encode(data).decode().replace("<", "\\u003c"))


def render_page(runs: Sequence[Run], paths: Sequence[Path | None], labels: Sequence[str]) -> str:
    comparison = compare_runs(runs, labels)
    suites = merged(runs)
    figures: dict[str, list[tuple[str, str]]] = {}
    omitted: dict[str, int] = {}
    for chart in charts(runs, labels, comparison):
        if len(shown := figures.setdefault(chart.suite, [])) < MOST_FIGURES_PER_SUITE:
            shown.append((chart.title, data_uri("image/svg+xml", *chart.render("svg"))))
        else:
            omitted[chart.suite] = omitted.get(chart.suite, 0) + 1
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(tables=tables, words=words, zip=zip)
    return environment.get_template("page.html").render(
        version=__version__,
        stamp=stamp("report"),
        runs=runs,
        labels=labels,
        colours=COLOURS,
        most_devices=MOST_DEVICES,
        rows_shown=ROWS_SHOWN,
        findings=findings(runs, labels, comparison),
        suites=suites,
        figures=figures,
        omitted=omitted,
        case_tables={name: _case_table(runs, labels, suite, comparison) for name, suite in suites.items()},
        summary=_summary_table(comparison),
        changes=_changes_table(comparison),
        gallery=gallery(runs, paths, labels, suites),
    )


def _case_table(runs: Sequence[Run], labels: Sequence[str], suite: SuiteResults, comparison: Comparison) -> DataTable:
    """A table of the suite's cases, with the same case of each device on neighbouring rows."""
    owned = [
        (label, case) for run, label in zip(runs, labels, strict=True) for case in run.cases if case.suite == suite.name
    ]
    order = {identity: index for index, identity in enumerate(dict.fromkeys(case.id for case in suite.cases))}
    owned.sort(key=lambda each: order[each[1].id])
    cases = [case for _, case in owned]
    keys = tables.key_columns(suite)
    shown = [*keys, *tables.value_columns(suite, every_metric=True)]
    if any(case.reason for case in cases):
        shown.append(tables.Column("reason", lambda case: case.reason or ""))
    columns = [
        (
            Heading(each.header, each.description, each.amount and list(map(each.amount, cases))),
            list(map(each.cell, cases)),
        )
        for each in shown
    ]
    if comparison.runs:
        compared = {(case.run, case.id): case for case in comparison.cases if case.suite == suite.name}
        changes = [compared.get((label, case.id)) for label, case in owned]
        ratio = Heading(
            "ratio", f"Time over that of {comparison.base}", [change and change.ratio for change in changes]
        )
        after_time = len(keys) + 1 + 2 * any(case.time for case in cases)
        columns[after_time:after_time] = [
            (ratio, [f"{words.figure(each.ratio)} ({ratio_interval(each)})" if each else "" for each in changes]),
            (Heading("verdict"), [change.verdict if change else "" for change in changes]),
        ]
        columns.insert(len(keys), (Heading("device"), [label for label, _ in owned]))
    headings, cells = zip(*columns, strict=True)
    return DataTable(list(headings), [list(row) for row in zip(*cells, strict=True)])


def _summary_table(comparison: Comparison) -> DataTable:
    table = summary_table(comparison)
    headings = [
        Heading(header, amounts=[float(str(row[index])) if row[index] != "" else None for row in table.rows])
        if index in table.right
        else Heading(header)
        for index, header in enumerate(table.headers)
    ]
    return DataTable(headings, [list(map(str, row)) for row in table.rows])


def _changes_table(comparison: Comparison) -> DataTable:
    rows = [[change.run, change.id, change.kind, what_changed(change)] for change in comparison.changes]
    return DataTable([Heading(text) for text in ("run", "case", "kind", "change")], rows)
