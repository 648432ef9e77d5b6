"""`vkbench advise`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from vkbench.cli.options import cases_option, figure_option, files_argument, force_option, json_option
from vkbench.errors import InputError


@click.command
@files_argument("results", "RESULT...", "A results file, or one per device.")
@click.option("--min-psnr", type=float, metavar="DB", help="The least quality.")
@click.option("--max-ms", metavar="MS,...", help="The most time for a unit of work. Several give presets.")
@click.option("--max-memory", metavar="SIZE", help="The most memory, such as 8MiB.")
@click.option("--max-shimmer", type=float, metavar="LEVELS", help="The most shimmer, in 8-bit levels.")
@click.option("--max-angle", type=float, metavar="DEGREES", help="The most angular error in a normal map.")
@click.option("--suite", metavar="NAME", help="Default: scene, antialiasing or formats.")
@cases_option
@figure_option
@force_option
@json_option
def advise(results: Sequence[Path], max_ms: str | None, figure: str | None, as_json: bool, **options: Any) -> None:
    """Find the best settings for a budget of time, memory and quality."""
    import msgspec

    from vkbench import api
    from vkbench.report.advice_text import print_advice
    from vkbench.results.labels import device_labels
    from vkbench.results.sources import open_runs

    try:
        limits_ms = [] if max_ms is None else [float(word) for word in max_ms.split(",")]
    except ValueError:
        raise InputError(f"--max-ms takes numbers, as in 8 or 4,8,16, not {max_ms!r}") from None
    runs, files = open_runs(results)
    # Only a figure needs the files' names, which opened runs lack.
    advice = api.advise(results if figure else runs, max_ms=limits_ms, figure=figure, **options)
    if as_json:
        print(msgspec.json.encode(advice).decode())
    else:
        print_advice(advice, runs, device_labels(runs, files))
