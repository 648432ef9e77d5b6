"""The command line: parses arguments and prints. Commands import what they need only when they run."""

import atexit
import gc
import io
import os
import sys
from contextvars import copy_context
from importlib import import_module
from typing import Annotated

import typer

from vkbench.errors import ON_COMMAND_LINE, VkbenchError
from vkbench.version import __version__

# Each is the function of its name in the module of its name.
COMMANDS = (
    "run",
    "show",
    "compare",
    "plot",
    "report",
    "advise",
    "devices",
    "formats",
    "inspect",
    "selftest",
    "view",
)
INTERRUPTED = 130


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"vkbench {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Times Vulkan texture sampling and MSAA, and checks every output against a CPU reference."""


def main(arguments: list[str] | None = None) -> None:
    arguments = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app = typer.Typer(
        callback=_root,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in arguments[:1] if arguments[0] in COMMANDS else COMMANDS:
        app.command(name)(getattr(import_module(f"vkbench.cli.{name}"), name))
    # Python's last collections slow a short command, and free nothing that exiting does not.
    atexit.register(gc.freeze)
    sys.exit(copy_context().run(_exit_status, app, arguments))


def _exit_status(app: typer.Typer, arguments: list[str]) -> int:
    ON_COMMAND_LINE.set(True)
    try:
        status = app(arguments, prog_name="vkbench", standalone_mode=False)
        sys.stdout.flush()
    except VkbenchError as error:
        return _fail(str(error), error.exit_status)
    except typer.TyperException as error:
        return _fail(error.format_message(), error.exit_code)
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except OSError as error:
        # Python would try to flush again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1 if isinstance(error, BrokenPipeError) else _fail(str(error), 1)
    return status or 0


def _fail(message: str, status: int) -> int:
    print("vkbench:", *message.splitlines(), file=sys.stderr)
    return status
