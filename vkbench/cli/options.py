"""Options that several commands share."""

from typing import Annotated

import typer

from vkbench.errors import InputError

Device = Annotated[
    str | None,
    typer.Option("--device", "-d", metavar="D", help="An index or part of a name. Default: the fastest kind present."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Cases = Annotated[list[str] | None, typer.Option("--case", metavar="ID_GLOB", help="Consider only these cases.")]


def split_axes(settings: list[str]) -> dict[str, list[str]]:
    axes: dict[str, list[str]] = {}
    for setting in settings:
        name, equals, words = setting.partition("=")
        if not equals:
            raise InputError(f"-a takes AXIS=V1,V2, not {setting!r}")
        axes.setdefault(name.strip().lower(), []).extend(word for word in words.split(",") if word.strip())
    return axes
