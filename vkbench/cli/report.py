"""`vkbench report`."""

from collections.abc import Sequence
from pathlib import Path

import click

from vkbench.cli.options import files_argument, force_option


@click.command
@files_argument("results", "RESULT...", "One file per device.")
@click.option("--output", "-o", default="report.html", metavar="FILE.html", help="The page to write.")
@force_option
def report(results: Sequence[Path], output: str, force: bool) -> None:
    """Write one self-contained HTML page: findings, figures, tables and frames."""
    from vkbench import api

    print(api.write_report(results, output=output, force=force))
