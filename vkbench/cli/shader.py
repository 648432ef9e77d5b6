"""`vkbench shader`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from vkbench.cli.options import input_option
from vkbench.cli.request import list_option, takes_request
from vkbench.cli.run import run_and_print
from vkbench.errors import InputError

if TYPE_CHECKING:
    from vkbench.runner.request.request import Request, ShaderInputs

defines_option = click.option(
    "--define", "-D", "defines", multiple=True, metavar="NAME=V1,V2", help="A variant for each value of a macro."
)
include_option = click.option(
    "--include", "-I", multiple=True, metavar="DIR", help="A folder in which #include searches."
)


@click.command
@click.argument(
    "files",
    nargs=-1,
    required=True,
    metavar="FILE...",
    help="Fragment or compute shaders, effects, a vertex shader for them, or a suite file.",
)
@click.option("--bind", multiple=True, metavar="NAME=FILE", help="A texture, or a buffer's content.")
@click.option(
    "--set",
    "values",
    multiple=True,
    metavar="NAME=VALUE",
    help="The value of a uniform or an input, such as 1,0,0, or a TOML or JSON file of values.",
)
@defines_option
@include_option
@input_option("--reference", "FILE.py", "A function that computes the right output.")
@input_option("--groups", "X,Y,Z", "A compute shader's work groups. Default: a thread for each pixel.")
@list_option
@takes_request
def shader(
    request: "Request",
    files: Sequence[str],
    bind: Sequence[str],
    values: Sequence[str],
    defines: Sequence[str],
    include: Sequence[str],
    reference: str | None,
    groups: str | None,
    list_only: bool,
) -> None:
    """Time your own shader variants against each other, and compare what they draw."""
    from vkbench.runner.request.listing import suite_of_shaders

    value_files = [each for each in values if "=" not in each and each.lower().endswith((".toml", ".json"))]
    named_values = _pairs("--set", [each for each in values if each not in value_files])
    inputs: ShaderInputs = {
        "bind": _pairs("--bind", bind),
        "set": [*value_files, named_values] if named_values else value_files,
        "defines": macros(defines),
        "include": include,
        "reference": reference,
        "groups": groups,
    }
    run_and_print([suite_of_shaders(files, inputs)], request, list_only)


def macros(defines: Sequence[str]) -> dict[str, str]:
    return _pairs("-D", [each if "=" in each else f"{each}=1" for each in defines])


def _pairs(option: str, settings: Sequence[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not (name and equals):
            raise InputError(f"{option} takes NAME=VALUE, not {setting!r}")
        if pairs.setdefault(name, value) != value:
            raise InputError(f"{option} gives {name} twice: as {pairs[name]} and as {value}")
    return pairs
