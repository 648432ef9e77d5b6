"""`vkbench show`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from vkbench.errors import InputError


def show(
    results: Annotated[list[Path], typer.Argument(metavar="RESULT...", help="A results file.", readable=False)],
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, one row per case, with every metric.")] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, with every metric.")] = False,
    summary: Annotated[bool, typer.Option("--summary", help="Print only the findings.")] = False,
) -> None:
    """Print a saved run as tables and findings."""
    from vkbench import api
    from vkbench.report.findings.summary import markdown_findings, print_findings
    from vkbench.report.layout import print_text
    from vkbench.report.spreadsheet import write_csv
    from vkbench.report.tables import INCOMPLETE, heading, markdown_tables, print_tables

    if as_csv and (markdown or summary):
        raise InputError(f"choose one of --csv and {'--markdown' if markdown else '--summary'}")
    runs = [api.load(path) for path in results]
    if as_csv:
        write_csv(runs, sys.stdout)
        if not all(run.complete for run in runs):
            print(INCOMPLETE, file=sys.stderr)
        return
    for index, run in enumerate(runs):
        if index:
            print()
        if markdown:
            tables = [] if summary else [*markdown_tables(run), "## Findings", ""]
            print(*tables, *markdown_findings(run), sep="\n")
            continue
        if not summary:
            print_tables(run)
            print()
        elif len(runs) > 1:
            print_text(heading(run), bold=True)
        print_findings(run)
