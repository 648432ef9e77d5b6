"""`vkbench shader`."""

from typing import TYPE_CHECKING, Annotated

import typer

from vkbench.cli.options import only_one
from vkbench.cli.request import ListOnly, takes_request
from vkbench.cli.run import run_and_print
from vkbench.errors import InputError

if TYPE_CHECKING:
    from vkbench.runner.request.request import Request, ShaderInputs

Defines = Annotated[
    list[str] | None, typer.Option("--define", "-D", metavar="NAME=V1,V2", help="A variant for each value of a macro.")
]
IncludeFolders = Annotated[
    list[str] | None, typer.Option("--include", "-I", metavar="DIR", help="A folder in which #include searches.")
]


@takes_request
def shader(
    request: "Request",
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="Fragment or compute shaders, effects, a vertex shader for them, or a suite file."
        ),
    ],
    bind: Annotated[
        list[str] | None, typer.Option(metavar="NAME=FILE", help="A texture, or a buffer's content.")
    ] = None,
    values: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUE",
            help="A uniform or an input: a number, or several with commas. Or a TOML or JSON file of them.",
        ),
    ] = None,
    defines: Defines = None,
    include: IncludeFolders = None,
    reference: Annotated[
        list[str] | None, typer.Option(metavar="FILE.py", help="A function that computes the right output.")
    ] = None,
    groups: Annotated[
        list[str] | None,
        typer.Option(metavar="X,Y,Z", help="A compute shader's work groups. Default: a thread for each pixel."),
    ] = None,
    list_only: ListOnly = False,
) -> None:
    """Time your own shader variants against each other, and compare what they draw."""
    from vkbench.runner.request.listing import suite_of_shaders

    value_files = [each for each in values or () if "=" not in each and each.lower().endswith((".toml", ".json"))]
    inputs: ShaderInputs = {
        "bind": _pairs("--bind", bind),
        "set": [
            *value_files,
            *filter(None, [_pairs("--set", [each for each in values or () if each not in value_files])]),
        ],
        "defines": macros(defines),
        "include": include,
        "reference": only_one("--reference", reference),
        "groups": only_one("--groups", groups),
    }
    run_and_print([suite_of_shaders(files, inputs)], request, list_only)


def macros(defines: list[str] | None) -> dict[str, str]:
    return _pairs("-D", [each if "=" in each else f"{each}=1" for each in defines or ()])


def _pairs(option: str, settings: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not (name and equals):
            raise InputError(f"{option} takes NAME=VALUE, not {setting!r}")
        if pairs.setdefault(name, value) != value:
            raise InputError(f"{option} gives {name} twice: as {pairs[name]} and as {value}")
    return pairs
