"""`vkbench show`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from vkbench.cli.options import cases_option, files_argument
from vkbench.errors import InputError


@click.command
@files_argument("results", "RESULT...", "A results file.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, one row per case, with every metric.")
@click.option("--markdown", is_flag=True, help="Print Markdown, with every metric.")
@click.option("--summary", is_flag=True, help="Print only the one-screen summary.")
@click.option("--card", is_flag=True, help="Print a short Markdown card, to paste into a thread.")
@cases_option
def show(
    results: Sequence[Path], as_csv: bool, markdown: bool, summary: bool, card: bool, cases: Sequence[str]
) -> None:
    """Print a saved run as tables and findings."""
    from vkbench.report.card import card_lines
    from vkbench.report.findings.screen import print_findings, print_summary
    from vkbench.report.findings.summary import markdown_findings
    from vkbench.report.spreadsheet import write_csv
    from vkbench.report.tables import INCOMPLETE, markdown_tables, print_tables
    from vkbench.results.sources import open_runs

    if as_csv and (markdown or summary or card):
        other = "--markdown" if markdown else "--summary" if summary else "--card"
        raise InputError(f"choose one of --csv and {other}")
    if card and summary:
        raise InputError("choose one of --card and --summary")
    runs, _ = open_runs(results, cases)
    if as_csv:
        write_csv(runs, sys.stdout)
        if not all(run.complete for run in runs):
            print(INCOMPLETE, file=sys.stderr)
        return
    for index, (run, path) in enumerate(zip(runs, results, strict=True)):
        if index:
            print()
        if card:
            print(*card_lines(run), sep="\n")
        elif markdown:
            tables = [] if summary else [*markdown_tables(run), "## Findings", ""]
            print(*tables, *markdown_findings(run), sep="\n")
        elif summary:
            print_summary(run, path)
        else:
            print_tables(run)
            print()
            print_findings(run)
