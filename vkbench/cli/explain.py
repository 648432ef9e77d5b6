"""`vkbench explain`."""

from pathlib import Path
from typing import Annotated

import typer

from vkbench.cli.options import Force, Host, only_one


def explain(
    result: Annotated[Path, typer.Argument(metavar="RESULT", help="A results file.", readable=False)],
    case: Annotated[str, typer.Argument(metavar="CASE_ID", help="A failed case's id, or a glob that picks one.")],
    output: Annotated[str, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")] = "bug-report",
    device: Annotated[
        str | None, typer.Option("--device", "-d", metavar="D", help="Record the replay on this device, not the run's.")
    ] = None,
    host: Host = None,
    force: Force = False,
) -> None:
    """Turn a failed case into a bug report that replays without vkbench."""
    from vkbench import api

    print(api.explain(result, case, output=output, device=device, host=only_one("--host", host), force=force))
