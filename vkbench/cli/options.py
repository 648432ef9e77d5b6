"""Options that several commands share."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from vkbench.errors import InputError
from vkbench.patterns import split_list

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS_WITH_FILES = ("--across", "--texture")
HOST_HELP = "Use that machine's devices: ssh://[USER@]NAME[:PORT] or adb://[SERIAL]."


def only_one(option: str, values: Sequence[str]) -> str | None:
    if len(set(values)) > 1:
        raise InputError(f"{option} may be given only once, but was given as {values[0]} and {values[-1]}")
    return values[0] if values else None


def input_option(flag: str, metavar: str, help: str) -> Callable[[Function], Function]:
    """An option that names one input. The parser would let a second value replace the first in silence."""
    return click.option(
        flag, multiple=True, metavar=metavar, help=help, callback=lambda _context, _, values: only_one(flag, values)
    )


def files_argument(name: str, metavar: str, help: str) -> Callable[[Function], Function]:
    return click.argument(name, nargs=-1, required=True, type=Path, metavar=metavar, help=help)


device_option = click.option(
    "--device", "-d", metavar="D", help="An index or part of a name. Default: the fastest kind present."
)
host_option = input_option("--host", "HOST", HOST_HELP)
gpu_option = click.option(
    "--gpu", multiple=True, metavar="NAME", help="Describe a GPU of the catalogue, which `gpus` lists."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
cases_option = click.option("--case", "cases", multiple=True, metavar="ID_GLOB", help="Consider only these cases.")
figure_option = click.option("--output", "-o", "figure", metavar="FILE", help="Also draw a figure, as PNG, SVG or PDF.")
force_option = click.option("--force", is_flag=True, help="Replace a file that vkbench did not write as this output.")


def split_axes(settings: Sequence[str]) -> dict[str, list[str]]:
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
