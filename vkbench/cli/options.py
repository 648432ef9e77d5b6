"""Options that several commands share."""

from typing import Annotated

import typer

Device = Annotated[
    str | None,
    typer.Option("--device", "-d", metavar="D", help="An index or part of a name. Default: the fastest kind present."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Cases = Annotated[list[str] | None, typer.Option("--case", metavar="ID_GLOB", help="Consider only these cases.")]
