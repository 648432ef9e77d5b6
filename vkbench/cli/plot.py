"""`vkbench plot`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from vkbench.cli.options import Force


def plot(
    results: Annotated[list[Path], typer.Argument(metavar="RESULT...", help="One file per device.", readable=False)],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write in.")] = Path(
        "plots"
    ),
    formats: Annotated[
        list[str] | None, typer.Option("--format", "-f", metavar="KIND", help="png (the default), svg, pdf or a list.")
    ] = None,
    force: Force = False,
) -> None:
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
