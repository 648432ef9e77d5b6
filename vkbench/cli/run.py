"""`vkbench run`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vkbench.cli.gates import FailOnRegression, FailOnSlower, announce, parse_gates
from vkbench.cli.options import HOST_HELP, Force, only_one, split_axes

if TYPE_CHECKING:
    from vkbench.results.gates import Gates
    from vkbench.results.schema import Run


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
    host: Annotated[
        list[str] | None, typer.Option("--host", metavar="HOST", help=f"{HOST_HELP} May be repeated.")
    ] = None,
    axis: Annotated[
        list[str] | None, typer.Option("--axis", "-a", metavar="AXIS=V1,V2", help="Replace an axis's default values.")
    ] = None,
    case: Annotated[list[str] | None, typer.Option(metavar="ID_GLOB", help="Run only the cases that match.")] = None,
    texture: Annotated[
        list[Path] | None, typer.Option(metavar="PATH...", help="Your textures: files, folders, glTF or GLB.")
    ] = None,
    source: Annotated[
        list[str] | None,
        typer.Option(metavar="ORIGINAL", help="The original of a compressed --texture, to score against."),
    ] = None,
    role: Annotated[list[str] | None, typer.Option(help="What --texture holds: colour, normal, data or hdr.")] = None,
    effort: Annotated[str | None, typer.Option(help="The encoders' effort: fast, medium or thorough.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Smaller frames, shorter timing, fewer values.")] = False,
    save_images: Annotated[
        bool, typer.Option("--save-images", help="Keep frames and maps beside the results.")
    ] = False,
    list_only: Annotated[bool, typer.Option("--list", help="Print the cases' ids and run nothing.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Run only what the output file lacks.")] = False,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="Default: a new file in results/.")
    ] = None,
    force: Force = False,
    against: Annotated[
        list[str] | None, typer.Option(metavar="BASE", help="Compare with this results file, and apply the gates.")
    ] = None,
    fail_on_slower: FailOnSlower = None,
    fail_on_regression: FailOnRegression = False,
    time_limit: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="How long to measure doubtful cases again. Default: 30 s or more."),
    ] = None,
) -> None:
    """Time and check suites on a device, print tables and save a results file."""
    from vkbench import api
    from vkbench.report.words import printable
    from vkbench.texture.roles import GIVEN

    gates, base_file = parse_gates(fail_on_slower, fail_on_regression), only_one("--against", against)
    plan = api.list_cases(
        suites or (),
        axes=split_axes(axis or []),
        cases=case or (),
        textures=texture or (),
        source=only_one("--source", source),
        role=only_one("--role", role),
        effort=effort,
        quick=quick,
        save_images=save_images,
    )
    for line in plan.skipped:
        print(f"vkbench: skipped {printable(line)}", file=sys.stderr)
    for picture in plan.sources.values():
        inferred = [f"its role is {picture.role}, because {picture.usage.reason}"] * (picture.usage.reason != GIVEN)
        for note in (*inferred, *picture.notes):
            print(printable(f"{picture.name}: {note}"), file=sys.stderr)
    if list_only:
        print(*(planned.id for planned in plan.cases), sep="\n")
        return

    from vkbench.cli.progress import TerminalProgress
    from vkbench.report.tables import print_run
    from vkbench.runner.destination import refuse_replacing_the_base

    base = api.load(base_file) if base_file else None
    refuse_replacing_the_base(output, base_file, force)
    status = 0
    with TerminalProgress() as progress:
        for result in api.run_cases(
            plan, device=device, host=host, output=output, folder="results", resume=resume, force=force,
            against=base, gates=gates, time_limit=time_limit, progress=progress,
        ):  # fmt: skip
            with progress.paused():
                print_run(result)
            status |= _compare(base, str(base_file), result, gates) if base else int(result.failed)
    raise typer.Exit(status)


def _compare(base: "Run", base_file: str, new: "Run", gates: "Gates") -> int:
    """Print the comparison with the base, and return the exit status."""
    from vkbench.report.comparison_text import print_comparison
    from vkbench.report.layout import print_text
    from vkbench.results.comparison import compare_runs
    from vkbench.results.sources import limited_to

    shared = limited_to(base, {case.id for case in new.cases})
    comparison = compare_runs([shared, new], [base_file, "this run"])
    print()
    if len(shared.cases) < len(base.cases):
        print_text(
            f"This command ran {len(shared.cases)} of the base's {len(base.cases)} cases; the rest are left out."
        )
    print_comparison(comparison, shared)
    status = announce(gates, comparison)
    # A gate accepts the failures that the base has too, and leaves an unreliable clock undecided.
    was_wrong, is_wrong = (
        {case.id for case in run.cases if case.status in ("invalid", "error")} for run in (base, new)
    )
    return 1 if (is_wrong - was_wrong if gates else new.failed) else status
