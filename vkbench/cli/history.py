"""`vkbench history`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from vkbench.cli.options import Cases, Figure, Force, Json


def history(
    results: Annotated[
        list[Path], typer.Argument(metavar="FILE_OR_FOLDER...", help="Results files, in any order.", readable=False)
    ],
    case: Cases = None,
    in_full: Annotated[bool, typer.Option("--all", help="List every change, however many a run has.")] = False,
    figure: Figure = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Find the run at which each case's time, status or quality changed."""
    import msgspec

    from vkbench import api
    from vkbench.report.history_text import print_history
    from vkbench.report.words import printable

    found = api.history(results, cases=case or (), figure=figure, force=force)
    for line in found.skipped:
        print(f"vkbench: skipped {printable(line)}", file=sys.stderr)
    if as_json:
        print(msgspec.json.encode(found).decode())
    else:
        print_history(found, in_full)
