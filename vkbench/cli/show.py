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
) -> None:
    """Print a saved run as tables."""
    from vkbench import api
    from vkbench.report.spreadsheet import write_csv
    from vkbench.report.tables import INCOMPLETE, markdown_run, print_run

    if as_csv and markdown:
        raise InputError("choose one of --csv and --markdown")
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
            print("\n".join(markdown_run(run)))
        else:
            print_run(run)
