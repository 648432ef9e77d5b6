"""`vkbench advise`."""

from pathlib import Path
from typing import Annotated

import typer

from vkbench.cli.options import Cases, Json


def advise(
    results: Annotated[
        list[Path], typer.Argument(metavar="RESULT...", help="A results file, or one per device.", readable=False)
    ],
    min_psnr: Annotated[float | None, typer.Option(metavar="DB", help="The least quality.")] = None,
    max_ms: Annotated[float | None, typer.Option(metavar="MS", help="The most time for a unit of work.")] = None,
    max_memory: Annotated[str | None, typer.Option(metavar="SIZE", help="The most memory, such as 8MiB.")] = None,
    max_shimmer: Annotated[
        float | None, typer.Option(metavar="LEVELS", help="The most shimmer, in 8-bit levels.")
    ] = None,
    max_angle: Annotated[
        float | None, typer.Option(metavar="DEGREES", help="The most angular error in a normal map.")
    ] = None,
    suite: Annotated[str | None, typer.Option(metavar="NAME", help="Default: scene, or else formats.")] = None,
    case: Cases = None,
    as_json: Json = False,
) -> None:
    """Find the best settings for a budget of time, memory and quality."""
    import msgspec

    from vkbench import api
    from vkbench.report.advice_text import print_advice
    from vkbench.results.labels import device_labels
    from vkbench.results.sources import open_runs

    runs, files = open_runs(results)
    advice = api.advise(
        runs,
        min_psnr=min_psnr,
        max_ms=max_ms,
        max_memory=max_memory,
        max_shimmer=max_shimmer,
        max_angle=max_angle,
        suite=suite,
        cases=case or (),
    )
    if as_json:
        print(msgspec.json.encode(advice).decode())
    else:
        print_advice(advice, runs, device_labels(runs, files))
