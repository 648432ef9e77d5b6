"""Puts the report together."""

from collections.abc import Sequence
from pathlib import Path

from vkbench.report import tables
from vkbench.report.comparison_text import summary_table
from vkbench.report.grouping import grouped
from vkbench.report.page import across_runs, anchors
from vkbench.report.page.case_tables import case_table, compiler_parts
from vkbench.report.page.frames import gallery
from vkbench.report.page.parts import Drawing, data_table, drawn, filled
from vkbench.report.plots.catalogue import MOST_DEVICES, charts
from vkbench.report.plots.overview import COMPARISON
from vkbench.report.plots.style import COLOURS
from vkbench.results.comparison import compare_runs
from vkbench.results.schema import Run
from vkbench.results.suite_results import merged

MOST_FIGURES_PER_SUITE = 8
# More pictures than this wait behind their heading, so that they do not bury the next suite.
MOST_PICTURES_OPEN = 12


def render_page(runs: Sequence[Run], paths: Sequence[Path | None], labels: Sequence[str]) -> str:
    comparison = compare_runs(runs, labels)
    suites = merged(runs)
    by_suite = grouped(charts(runs, labels, comparison), lambda chart: chart.suite)
    shown = [chart for own in by_suite.values() for chart in own[:MOST_FIGURES_PER_SUITE]]
    figures: dict[str, list[Drawing]] = {}
    for chart, drawing in zip(shown, drawn(shown), strict=True):
        figures.setdefault(chart.suite, []).append(drawing)
    pictures = gallery(runs, paths, labels, suites)
    return filled(
        __package__,
        "page.html",
        "report",
        tables=tables,
        anchors=anchors,
        runs=runs,
        labels=labels,
        colours=COLOURS,
        most_devices=MOST_DEVICES,
        most_open=MOST_PICTURES_OPEN,
        outcomes=list(across_runs.outcomes(runs, labels, comparison)),
        worse=across_runs.worse_table(labels, comparison, pictures.kinds),
        other_changes=across_runs.other_changes_table(labels, comparison, pictures.kinds),
        summary=data_table(summary_table(comparison)),
        sections=across_runs.sections(runs, labels),
        suites=suites,
        figures=figures,
        comparison_figures=COMPARISON,
        omitted={suite: len(own[MOST_FIGURES_PER_SUITE:]) for suite, own in by_suite.items()},
        case_tables={name: case_table(runs, labels, each, comparison, pictures.kinds) for name, each in suites.items()},
        compiled=compiler_parts(runs[:MOST_DEVICES], labels),
        gallery=pictures,
    )
