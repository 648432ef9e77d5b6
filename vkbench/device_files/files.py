"""Tells the kinds of file that describe devices apart, and reads them."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from vkbench.device_files.gpuinfo import Report, decode_report
from vkbench.device_files.profiles import ProfilesFile, from_old_vulkaninfo, from_profile
from vkbench.errors import InputError, file_errors
from vkbench.hardware.formats import Support
from vkbench.outputs import PathLike
from vkbench.results import files

LARGEST_FILE_BYTES = 2**28
KINDS = "a results file, a Vulkan profile, vulkaninfo's JSON or a report of gpuinfo.org"


def read_devices(path: PathLike, others: Sequence[PathLike] = ()) -> list[Support]:
    """The devices or profiles that a file describes. A profile that one of them requires may be in the `others`."""
    described = read_file(path, others)
    return [described.support()] if isinstance(described, Report) else described


def read_file(path: PathLike, others: Sequence[PathLike]) -> Report | list[Support]:
    """As `read_devices`, but a report is only decoded, since a later one of its model may take its place."""
    with _contents(path) as data:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            return decode_report(data)
        document = json.loads(data)
        if "cases" in document:
            return [Support.of(files.load(path).device)]
        if "ArrayOfVkFormatProperties" in document:
            return [from_old_vulkaninfo(document)]
        if "environment" in document or "formats" in document:
            # This report is either in another encoding than plain UTF-8, or damaged, which then raises.
            return decode_report(msgspec.json.encode(document))
        described = msgspec.convert(document, ProfilesFile)
        if not described.profiles:
            raise ValueError("it holds no profile")
        library = [described]
        if any(name not in described.profiles for each in described.profiles.values() for name in each.profiles):
            library += _profiles_in(others)
        return [from_profile(library, name) for name in described.profiles]


@contextmanager
def _contents(path: PathLike) -> Iterator[bytes]:
    """A file's bytes. A failure to make sense of them becomes an InputError."""
    with file_errors(os.fspath(path)), Path(path).open("rb") as file:
        data = file.read(LARGEST_FILE_BYTES + 1)
    if len(data) > LARGEST_FILE_BYTES:
        raise InputError(f"{path}: larger than {LARGEST_FILE_BYTES >> 20} MiB, so it is no description of a device")
    try:
        yield data
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError, msgspec.MsgspecError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: not {KINDS} ({cause})") from None


def _profiles_in(paths: Iterable[PathLike]) -> Iterator[ProfilesFile]:
    """The files that hold profiles. A damaged one is reported when its own turn comes."""
    for path in paths:
        with suppress(InputError), _contents(path) as data:
            yield msgspec.convert(json.loads(data), ProfilesFile)
