"""`vkbench history`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from vkbench.cli.options import cases_option, figure_option, files_argument, force_option, json_option


@click.command
@files_argument("results", "FILE_OR_FOLDER...", "Results files, in any order.")
@cases_option
@click.option("--all", "in_full", is_flag=True, help="List every change, however many a run has.")
@figure_option
@force_option
@json_option
def history(results: Sequence[Path], in_full: bool, as_json: bool, **options: Any) -> None:
    """Find the run at which each case's time, status or quality changed."""
    import msgspec

    from vkbench import api
    from vkbench.report.history_text import print_history
    from vkbench.report.words import printable

    found = api.history(results, **options)
    for line in found.skipped:
        print(f"vkbench: skipped {printable(line)}", file=sys.stderr)
    if as_json:
        print(msgspec.json.encode(found).decode())
    else:
        print_history(found, in_full)
