"""`vkbench compile`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from vkbench.cli.gates import EXIT_STATUSES
from vkbench.cli.options import Force, Host, Json, only_one
from vkbench.cli.shader import Defines, IncludeFolders, macros
from vkbench.errors import InputError


def _limit(figure: str) -> Any:
    return typer.Option(metavar="GROWTH", help=f"Exit 1 if a shader's {figure} grow by more than this, as 0 or 5%.")


def compile(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="Vertex, fragment or compute shaders, folders or effects.", readable=False
        ),
    ],
    gpu: Annotated[
        list[str] | None, typer.Option(metavar="NAME,...", help="GPUs of the catalogue. Default: all, or the base's.")
    ] = None,
    device: Annotated[
        str | None, typer.Option("--device", "-d", metavar="D", help="Ask a real device: an index or part of a name.")
    ] = None,
    host: Host = None,
    defines: Defines = None,
    include: IncludeFolders = None,
    isa: Annotated[str | None, typer.Option(metavar="DIR", help="Save the machine code in this folder.")] = None,
    against: Annotated[
        list[str] | None, typer.Option(metavar="FILE.json", help="Compare with this base, which --json printed.")
    ] = None,
    fail_on_registers: Annotated[str | None, _limit("registers")] = None,
    fail_on_spills: Annotated[str | None, _limit("spills")] = None,
    fail_on_instructions: Annotated[str | None, _limit("instructions")] = None,
    as_json: Json = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown for a pull request.")] = False,
    force: Force = False,
) -> None:
    """Show what shaders cost on GPUs that you do not have: registers, instructions, spills and occupancy."""
    import json
    import sys

    import msgspec
    from rich.console import Console

    from vkbench import api
    from vkbench.cli.bars import new_bars
    from vkbench.report import compiler_text
    from vkbench.report.words import printable

    if as_json and markdown:
        raise InputError("choose one of --json and --markdown")
    with new_bars(Console(stderr=True)) as bars:
        task = bars.add_task("compiling", visible=False)
        compilation = api.compile_shaders(
            files,
            gpu=gpu or (),
            device=device,
            host=only_one("--host", host),
            defines=macros(defines),
            include=include or (),
            isa=isa,
            force=force,
            against=only_one("--against", against),
            fail_on_registers=fail_on_registers,
            fail_on_spills=fail_on_spills,
            fail_on_instructions=fail_on_instructions,
            progress=lambda done, total: bars.update(task, completed=done, total=total, visible=True, refresh=True),
        )
    if as_json:
        print(json.dumps(msgspec.to_builtins(compilation), indent=2))  # msgspec refuses a name that is not UTF-8.
    elif markdown:
        print(*compiler_text.markdown_compilation(compilation), sep="\n")
    else:
        compiler_text.print_compilation(compilation)
    if (as_json or markdown) and compilation.gate and compilation.result != "passed":
        for line in compiler_text.gate_lines(compilation.gate):
            print(f"vkbench: {printable(line)}", file=sys.stderr)
    raise typer.Exit(EXIT_STATUSES[compilation.result])
