"""`vkbench report`."""

from pathlib import Path
from typing import Annotated

import typer

from vkbench.cli.options import Force


def report(
    results: Annotated[list[Path], typer.Argument(metavar="RESULT...", help="One file per device.", readable=False)],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE.html", help="The page to write.")
    ] = "report.html",
    force: Force = False,
) -> None:
    """Write one self-contained HTML page: findings, figures, tables and frames."""
    from vkbench import api

    print(api.write_report(results, output=output, force=force))
