"""`vkbench advise`."""

from pathlib import Path
from typing import Annotated

import typer

from vkbench.cli.options import Cases, Figure, Force, Json
from vkbench.errors import InputError


def advise(
    results: Annotated[
        list[Path], typer.Argument(metavar="RESULT...", help="A results file, or one per device.", readable=False)
    ],
    min_psnr: Annotated[float | None, typer.Option(metavar="DB", help="The least quality.")] = None,
    max_ms: Annotated[
        str | None, typer.Option(metavar="MS,...", help="The most time for a unit of work. Several give presets.")
    ] = None,
    max_memory: Annotated[str | None, typer.Option(metavar="SIZE", help="The most memory, such as 8MiB.")] = None,
    max_shimmer: Annotated[
        float | None, typer.Option(metavar="LEVELS", help="The most shimmer, in 8-bit levels.")
    ] = None,
    max_angle: Annotated[
        float | None, typer.Option(metavar="DEGREES", help="The most angular error in a normal map.")
    ] = None,
    suite: Annotated[str | None, typer.Option(metavar="NAME", help="Default: scene, antialiasing or formats.")] = None,
    case: Cases = None,
    figure: Figure = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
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
    advice = api.advise(
        results if figure else runs,  # Only a figure needs the files' names, which opened runs lack.
        min_psnr=min_psnr,
        max_ms=limits_ms,
        max_memory=max_memory,
        max_shimmer=max_shimmer,
        max_angle=max_angle,
        suite=suite,
        cases=case or (),
        figure=figure,
        force=force,
    )
    if as_json:
        print(msgspec.json.encode(advice).decode())
    else:
        print_advice(advice, runs, device_labels(runs, files))
