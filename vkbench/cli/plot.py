"""`vkbench plot`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from vkbench.cli.options import files_argument, force_option


@click.command
@files_argument("results", "RESULT...", "One file per device.")
@click.option("--output", "-o", default="plots", metavar="DIR", help="The folder to write in.")
@click.option("--format", "-f", "formats", multiple=True, metavar="KIND", help="png (the default), svg, pdf or a list.")
@force_option
def plot(results: Sequence[Path], output: str, formats: Sequence[str], force: bool) -> None:
    """Draw each suite's figures, for one device or several."""
    from vkbench import api

    paths = api.plot(results, output=output, formats=",".join(formats or ["png"]).split(","), force=force)
    for path in paths:
        print(path)

    from vkbench.report.plots.catalogue import MOST_DEVICES

    if len(results) > MOST_DEVICES:
        print(f"The suites' figures show the first {MOST_DEVICES} runs; the figure `runs` shows all.", file=sys.stderr)
    if all(path.stem == "format-support" for path in paths):
        print("There are no cases to draw.", file=sys.stderr)
