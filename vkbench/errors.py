"""Errors that a user can cause or meet. Each is one line, and carries the exit status that it ends in."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches

MOST_NAMES_LISTED = 12
OUT_OF_MEMORY = "the host ran out of memory"
ON_COMMAND_LINE = ContextVar("ON_COMMAND_LINE", default=False)
OPTION_NAMES = {"output": "-o", "textures": "--texture", "cases": "--case", "defines": "-D", "include": "-I"}


class VkbenchError(Exception):
    exit_status = 1


class InputError(VkbenchError):
    """A bad argument or file."""

    exit_status = 2


class NoDeviceError(VkbenchError):
    """No Vulkan loader, driver or display."""

    exit_status = 3


class HostError(NoDeviceError):
    """A host cannot be reached or used, or the link to it dropped."""


class UnsupportedError(VkbenchError):
    """The device lacks what a case needs."""


class CaseError(VkbenchError):
    """A case cannot run because of its own input, such as an invalid shader."""


class DeviceError(VkbenchError):
    """A Vulkan call failed."""

    subject: object = None
    """What the call was made for. Calls are queued, so this may not be what was being done when it was raised."""


class DeviceLostError(DeviceError):
    """The device was lost, or its driver crashed or hung."""


@contextmanager
def file_errors(subject: str) -> Iterator[None]:
    """Turn a failure to use a file into an InputError that starts with `subject`."""
    if "\0" in subject:
        raise InputError(f"{subject!r}: a path cannot hold a NUL character")
    try:
        yield
    except OSError as error:
        raise InputError(f"{subject}: {error.strerror or error}") from None


def argument(name: str) -> str:
    """An argument of the Python API as the caller knows it, which on the command line is an option."""
    return OPTION_NAMES.get(name, f"--{name.replace('_', '-')}") if ON_COMMAND_LINE.get() else f"{name}="


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the near matches."""
    spellings = {candidate.lower(): candidate for candidate in known}
    near = get_close_matches(name.lower(), spellings, n=4, cutoff=0.5)
    if near:
        return InputError(f"unknown {kind} {name!r}; did you mean {', '.join(spellings[match] for match in near)}?")
    listed = list(spellings.values())
    more = ", ..." if len(listed) > MOST_NAMES_LISTED else ""
    return InputError(f"unknown {kind} {name!r}; choose from {', '.join(listed[:MOST_NAMES_LISTED])}{more}")


def choose(kind: str, name: str, known: Iterable[str]) -> str:
    """The entry of `known` that `name` spells, in any letter case."""
    candidates = list(known)
    if name in candidates:
        return name
    for candidate in candidates:
        if candidate.lower() == name.lower():
            return candidate
    raise unknown(kind, name, candidates)
