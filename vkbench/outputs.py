"""Writes output files: each in one step, and never over a file that vkbench did not write as that kind of output."""

import mmap
import os
import shutil
import struct
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from vkbench.errors import InputError, argument, file_errors
from vkbench.names import with_numbers

PathLike = str | os.PathLike[str]
Kind = Literal[
    "figure",
    "report",
    "texture level",
    "screenshot",
    "texture",
    "manifest",
    "plan",
    "bug report",
    "JUnit file",
    "machine code listing",
]

# Windows refuses to replace a file while a virus scanner, an indexer or a reader has it open.
HELD_FILE_SECONDS, HELD_FILE_RETRY_SECONDS = 5.0, 0.05
# The capital last letter marks the chunk as unsafe to copy, so an editor drops it when someone paints on the picture.
PNG_STAMP_CHUNK = b"vkBN"
PNG_END_BYTES = 12


def stamp(kind: Kind) -> str:
    """The words by which a file is known to be this kind of output."""
    return f"vkbench output: {kind}"


def stamped_png(png: bytes | bytearray, kind: Kind) -> bytes:
    words = stamp(kind).encode()
    chunk = PNG_STAMP_CHUNK + words
    framed = struct.pack(">I", len(words)) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return b"".join((memoryview(png)[:-PNG_END_BYTES], framed, png[-PNG_END_BYTES:]))


def is_stamped(path: Path, kind: Kind) -> bool:
    if not (path.is_file() and path.stat().st_size):
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.rfind(stamp(kind).encode()) >= 0


def check_replaceable(path: Path, kind: Kind, force: bool) -> None:
    refuse_foreign_file(path, f"{kind} that vkbench wrote", lambda: is_stamped(path, kind), force)


def refuse_foreign_file(path: Path, description: str, is_ours: Callable[[], bool], force: bool) -> None:
    """Raise unless `path` is free, empty, or a file for which `is_ours` holds."""
    with file_errors(f"cannot write {path}"):
        if not _is_regular_file(path) or force or not path.stat().st_size:
            return
        if not is_ours():
            raise InputError(f"cannot write {path}: it is not a {description}; {argument('force')} replaces it")
        if not os.access(path, os.W_OK):
            raise InputError(f"cannot write {path}: it is read-only; {argument('force')} replaces it")


def _is_regular_file(path: Path) -> bool:
    """Whether a regular file is at `path`. A folder, a device or a loop of links is an error."""
    target = Path(os.path.realpath(path))
    if target.is_symlink() or (target.exists() and not target.is_file()):
        raise InputError(f"cannot write {path}: it is not a regular file")
    return target.exists()


def names_a_folder(place: PathLike) -> bool:
    """Whether `place` is a folder, or ends in a slash as one that is still to be made."""
    if not os.fspath(place):
        raise InputError("the output's name is empty")
    return os.fspath(place).endswith(("/", os.sep)) or os.path.isdir(place)  # noqa: PTH112 (never raises)


def check_folder(place: PathLike, name: str) -> None:
    """Raise if a file is where the argument with this name wants a folder."""
    if not names_a_folder(place) and os.path.lexists(place):
        raise InputError(f"{place}: {argument(name)} takes a folder, and this is a file")


def check_output(path: Path, kind: Kind, inputs: Iterable[Path], force: bool) -> None:
    """Raise unless an output of this kind may be written at `path`."""
    refuse_inputs([path], inputs)
    check_replaceable(path, kind, force)


def refuse_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raise if an output is one of the inputs, under any name."""

    def identity(path: Path) -> tuple[int, int] | None:
        return (path.stat().st_dev, path.stat().st_ino) if os.path.exists(path) else None  # noqa: PTH110 (never raises)

    taken = set(map(identity, inputs)) - {None}
    for path in outputs:
        if identity(path) in taken:
            raise InputError(f"cannot write {path}: it is one of the inputs")


def file_at(place: PathLike, name_in_a_folder: str) -> Path:
    return Path(place, name_in_a_folder) if names_a_folder(place) else Path(place)


def write_file(path: Path, data: bytes, only_if: Callable[[], bool] = lambda: True) -> bool:
    """Replace the file in one step, so that a failure leaves it as it was. `only_if` is asked just before that step."""
    with file_errors(f"cannot write {path}"):
        existed, target = _is_regular_file(path), Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".vkbench-{os.urandom(8).hex()}.part")
        try:
            with partial.open("wb") as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            if existed:
                with suppress(OSError):  # Some file systems have no modes.
                    shutil.copymode(target, partial)
            if allowed := only_if():
                replace_when_free(partial, target)
        finally:
            partial.unlink(missing_ok=True)
    return allowed


def replace_when_free(source: Path, target: Path) -> None:
    deadline = time.monotonic() + HELD_FILE_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(HELD_FILE_RETRY_SECONDS)
    source.replace(target)


def write_new_file(wanted: Path, data: bytes) -> Path:
    """Write under the name `wanted`, or with a number added to it, which no other process has or can get."""
    names = map(wanted.with_stem, with_numbers(wanted.stem))
    with file_errors(f"cannot write {wanted}"):
        wanted.parent.mkdir(parents=True, exist_ok=True)
        path = next(filter(_claim, names))
    try:
        write_file(path, data)
    except BaseException:
        path.unlink()
        raise
    return path


def _claim(path: Path) -> bool:
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
