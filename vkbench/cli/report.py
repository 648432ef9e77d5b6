"""`vkbench report`."""

from pathlib import Path
from typing import Annotated

import typer

from vkbench.errors import InputError


def report(
    results: Annotated[list[Path], typer.Argument(metavar="RESULT...", help="One file a device.", readable=False)],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.html", help="The page to write.")] = Path(
        "report.html"
    ),
) -> None:
    """Write one self-contained HTML page: findings, figures, tables and frames."""
    from vkbench.results.files import replace_file
    from vkbench.results.labels import device_labels
    from vkbench.results.sources import open_runs

    runs, files = open_runs(results)
    # `report -o *.json` is an easy slip, and would put the page over the first run.
    if output.exists() and (output.suffix.lower() == ".json" or any(map(output.samefile, results))):
        raise InputError(f"{output} is a results file; give -o the name of a page, such as report.html")

    from vkbench.report.page.render import render_page

    replace_file(output, render_page(runs, results, device_labels(runs, files)).encode())
    print(output)
