"""`vkbench run`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from vkbench.cli.options import split_axes


def run(
    suites: Annotated[
        list[str] | None, typer.Argument(metavar="[SUITE or SUITE.toml]...", help="Default: all.", show_default=False)
    ] = None,
    device: Annotated[
        str | None,
        typer.Option(
            "--device", "-d", metavar="D", help="An index, part of a name, or all. Default: the fastest kind."
        ),
    ] = None,
    axis: Annotated[
        list[str] | None, typer.Option("--axis", "-a", metavar="AXIS=V1,V2", help="Replace an axis's default values.")
    ] = None,
    case: Annotated[list[str] | None, typer.Option(metavar="ID_GLOB", help="Run only the cases that match.")] = None,
    texture: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="Your texture. May be repeated.")] = None,
    source: Annotated[
        Path | None, typer.Option(metavar="ORIGINAL", help="The original of a compressed --texture, to score against.")
    ] = None,
    role: Annotated[str | None, typer.Option(help="What --texture holds: colour, normal, data or hdr.")] = None,
    effort: Annotated[str | None, typer.Option(help="The encoders' effort: fast, medium or thorough.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Smaller frames, shorter timing, fewer values.")] = False,
    save_images: Annotated[
        bool, typer.Option("--save-images", help="Keep frames and maps beside the results.")
    ] = False,
    list_only: Annotated[bool, typer.Option("--list", help="Print the cases' ids and run nothing.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Run only what the output file lacks.")] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: a new file in results/.")
    ] = None,
) -> None:
    """Time and check suites on a device, print tables and save a results file."""
    from vkbench import api

    plan = api.list_cases(
        suites or (),
        axes=split_axes(axis or []),
        cases=case or (),
        textures=texture or (),
        source=source,
        role=role,
        effort=effort,
        quick=quick,
        save_images=save_images,
    )
    for picture in plan.sources.values():
        for note in picture.notes:
            print(f"{picture.name}: {note}", file=sys.stderr)
    if list_only:
        print(*(planned.id for planned in plan.cases), sep="\n")
        return

    from vkbench.cli.progress import TerminalProgress
    from vkbench.report.tables import print_run

    failed = False
    with TerminalProgress() as progress:
        for result in api.run_cases(
            plan, device=device, output=output, folder="results", resume=resume, progress=progress
        ):
            progress.done()
            print_run(result)
            failed |= result.failed
    raise typer.Exit(1 if failed else 0)
