"""Options that several commands share."""

import os
from itertools import pairwise
from typing import Annotated

import typer

from vkbench.errors import InputError
from vkbench.patterns import split_list

OPTIONS_WITH_FILES = ("--across", "--texture")

Device = Annotated[
    str | None,
    typer.Option("--device", "-d", metavar="D", help="An index or part of a name. Default: the fastest kind present."),
]
HOST_HELP = "Use that machine's devices: ssh://[USER@]NAME[:PORT] or adb://[SERIAL]."
Host = Annotated[list[str] | None, typer.Option("--host", metavar="HOST", help=HOST_HELP)]
CatalogueGpu = Annotated[
    list[str] | None, typer.Option("--gpu", metavar="NAME", help="Describe a GPU of the catalogue, which `gpus` lists.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Cases = Annotated[list[str] | None, typer.Option("--case", metavar="ID_GLOB", help="Consider only these cases.")]
Figure = Annotated[
    str | None, typer.Option("--output", "-o", metavar="FILE", help="Also draw a figure, as PNG, SVG or PDF.")
]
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
        axes.setdefault(name.strip(), []).extend(word for word in split_list(words) if word.strip())
    return axes


def spread_files(arguments: list[str]) -> list[str]:
    """Repeat an option before each further file that follows its value, so that a shell's glob can give several."""
    spread: list[str] = []
    option, has_value = "", False
    for word in arguments:
        if word.startswith("-"):
            name, equals, _ = word.partition("=")
            option, has_value = name if name in OPTIONS_WITH_FILES else "", bool(equals)
        elif option and has_value and _is_further_file(word):
            spread.append(option)
        else:
            option, has_value = "" if has_value else option, True
        spread.append(word)
    return spread


def _is_further_file(word: str) -> bool:
    """A bare word may be a suite's name or a format's, and a TOML file is a suite file."""
    return bool({".", "/", os.sep} & set(word)) and not word.lower().endswith(".toml")


def with_empty_values(arguments: list[str]) -> list[str]:
    """Give `--counters` an empty value where it has none, since the parser has no options with optional values."""
    return [
        f"{word}=" if word == "--counters" and following.startswith("-") else word
        for word, following in pairwise([*arguments, "-"])
    ]
