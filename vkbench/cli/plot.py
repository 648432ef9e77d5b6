"""`vkbench plot`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from vkbench.errors import choose

FILE_FORMATS = ("png", "svg", "pdf")


def plot(
    results: Annotated[list[Path], typer.Argument(metavar="RESULT...", help="One file a device.", readable=False)],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write in.")] = Path(
        "plots"
    ),
    formats: Annotated[
        list[str] | None, typer.Option("--format", "-f", metavar="KIND", help="png (the default), svg, pdf or a list.")
    ] = None,
) -> None:
    """Draw each suite's figures, for one device or several."""
    from vkbench.results.comparison import compare_runs
    from vkbench.results.files import replace_file
    from vkbench.results.labels import device_labels
    from vkbench.results.sources import open_runs

    kinds = list(
        dict.fromkeys(choose("format", kind, FILE_FORMATS) for kind in ",".join(formats or ["png"]).split(","))
    )
    runs, files = open_runs(results)
    labels = device_labels(runs, files)

    from vkbench.report.plots.catalogue import MOST_DEVICES, charts

    if len(runs) > MOST_DEVICES:
        print(f"The suites' figures show the first {MOST_DEVICES} runs; runs.{kinds[0]} shows all.", file=sys.stderr)
    if not any(run.cases for run in runs):
        print("There are no cases to draw.", file=sys.stderr)
    for chart in charts(runs, labels, compare_runs(runs, labels)):
        for kind, data in zip(kinds, chart.render(*kinds), strict=True):
            path = output / f"{chart.name}.{kind}"
            replace_file(path, data)
            print(path)
