"""Options that several commands share."""

import os
from typing import Annotated

import typer

from vkbench.errors import InputError

Device = Annotated[
    str | None,
    typer.Option("--device", "-d", metavar="D", help="An index or part of a name. Default: the fastest kind present."),
]
HOST_HELP = "Use that machine's devices: ssh://[USER@]NAME[:PORT] or adb://[SERIAL]."
Host = Annotated[list[str] | None, typer.Option("--host", metavar="HOST", help=HOST_HELP)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Cases = Annotated[list[str] | None, typer.Option("--case", metavar="ID_GLOB", help="Consider only these cases.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that vkbench did not write as this output.")]


def only_one(option: str, values: list[str] | None) -> str | None:
    """The value of an option that names an input. The parser would let a second one replace the first in silence."""
    if values and len(set(values)) > 1:
        raise InputError(f"{option} may be given only once, but was given as {values[0]} and {values[-1]}")
    return values[0] if values else None


def split_axes(settings: list[str]) -> dict[str, list[str]]:
    axes: dict[str, list[str]] = {}
    for setting in settings:
        name, equals, words = setting.partition("=")
        if not equals:
            raise InputError(f"-a takes AXIS=V1,V2, not {setting!r}")
        axes.setdefault(name.strip().lower(), []).extend(word for word in words.split(",") if word.strip())
    return axes


def spread_files(arguments: list[str], option: str) -> list[str]:
    """Repeat `option` before each further file that follows its value, so that a shell's glob can give several."""
    spread: list[str] = []
    for word in arguments:
        follows_a_value = spread[-2:-1] == [option] or "".join(spread[-1:]).startswith(f"{option}=")
        is_file = not word.startswith("-") and ("." in word or os.path.exists(word))  # noqa: PTH110 (never raises)
        spread += [option, word] if follows_a_value and is_file else [word]
    return spread
