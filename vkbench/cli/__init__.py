"""The command line: parses arguments and prints. Commands import what they need only when they run."""

import atexit
import gc
import io
import os
import sys
import traceback
from contextlib import suppress
from contextvars import copy_context
from importlib import import_module
from pathlib import Path
from typing import TextIO

import click

from vkbench.cli.options import spread_files
from vkbench.errors import ON_COMMAND_LINE, OUT_OF_MEMORY, InputError, VkbenchError
from vkbench.version import __version__

# Each command is in a module of vkbench.cli, and both have its name.
COMMANDS = (
    "run",
    "shader",
    "compile",
    "show",
    "compare",
    "history",
    "explain",
    "plot",
    "report",
    "advise",
    "plan",
    "devices",
    "gpus",
    "formats",
    "inspect",
    "selftest",
    "view",
)
# None of these exit statuses is 1, which says that a case failed or a gate tripped.
CRASHED, INTERRUPTED, PIPE_CLOSED = 70, 130, 141
# A run queues thousands of calls at a time. At Python's 700, collections take an eighth of the host's work on a case.
OBJECTS_PER_COLLECTION = 20_000


def command_named(name: str) -> click.Command:
    return getattr(import_module(f"vkbench.cli.{name}"), name)


class _Commands(click.Group):
    """Lists the commands in their own order, each with its whole description."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, command.help or "") for name, command in self.commands.items()])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(__version__, message="vkbench %(version)s", help="Show the version.")
def _root() -> None:
    """Times Vulkan texture sampling and MSAA, and checks every output against a CPU reference."""


def main(arguments: list[str] | None = None) -> None:
    arguments = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    # Python leaves a stream as None if the caller closed it.
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115
    sys.stderr = sys.stderr or Path(os.devnull).open("w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    _root.commands = {name: command_named(name) for name in (arguments[:1] if arguments[0] in COMMANDS else COMMANDS)}
    # Python's last collections slow a short command, and free nothing that exiting does not.
    atexit.register(gc.freeze)
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    sys.exit(copy_context().run(_exit_status, arguments))


def _exit_status(arguments: list[str]) -> int:
    ON_COMMAND_LINE.set(True)
    try:
        # The command is invoked directly, because click's own main function exits 1 on a closed pipe.
        try:
            with _root.make_context("vkbench", spread_files(arguments)) as context:
                _root.invoke(context)
        finally:
            sys.stdout.flush()
    except click.exceptions.Exit as ended:
        return ended.exit_code
    except VkbenchError as error:
        return _fail(str(error), error.exit_status)
    except click.ClickException as error:
        return _fail(error.format_message(), error.exit_code)
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        _discard(sys.stdout)
        if isinstance(error, BrokenPipeError):
            _discard(sys.stderr)
            return PIPE_CLOSED
        return _fail(
            f"{error.filename or 'cannot write the output'}: {error.strerror or error}", InputError.exit_status
        )
    except MemoryError:
        return _fail(OUT_OF_MEMORY, InputError.exit_status)
    except Exception:
        traceback.print_exc()
        return CRASHED
    return 0


def _discard(stream: TextIO) -> None:
    """Send the rest of a broken stream nowhere. Python would flush it again at exit, and fail."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _fail(message: str, status: int) -> int:
    try:
        print("vkbench:", *message.splitlines(), file=sys.stderr)
    except OSError:
        _discard(sys.stderr)
    return status
