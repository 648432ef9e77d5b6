"""`vkbench compile`."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from vkbench.cli.gates import EXIT_STATUSES
from vkbench.cli.options import Function, files_argument, force_option, host_option, input_option, json_option
from vkbench.cli.shader import defines_option, include_option, macros
from vkbench.errors import InputError


def _limit_option(figure: str) -> Callable[[Function], Function]:
    help = f"Exit 1 if a shader's {figure} grow by more than this, such as 0 or 5%."
    return click.option(f"--fail-on-{figure}", metavar="GROWTH", help=help)


@click.command
@files_argument("files", "FILE...", "Vertex, fragment or compute shaders, folders or effects.")
@click.option("--gpu", multiple=True, metavar="NAME,...", help="GPUs of the catalogue. Default: all, or the base's.")
@click.option("--device", "-d", metavar="D", help="Ask a real device: an index or part of a name.")
@host_option
@defines_option
@include_option
@click.option("--isa", metavar="DIR", help="Save the machine code in this folder.")
@input_option("--against", "FILE.json", "Compare with this base, which --json printed.")
@_limit_option("registers")
@_limit_option("spills")
@_limit_option("instructions")
@json_option
@click.option("--markdown", is_flag=True, help="Print Markdown for a pull request.")
@force_option
def compile(files: Sequence[Path], defines: Sequence[str], as_json: bool, markdown: bool, **options: Any) -> None:
    """Show what shaders cost on GPUs that you do not have: registers, instructions, spills and occupancy."""
    import json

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
            defines=macros(defines),
            progress=lambda done, total: bars.update(task, completed=done, total=total, visible=True, refresh=True),
            **options,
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
    sys.exit(EXIT_STATUSES[compilation.result])
