"""Loading results files, and saving them so that one is whole at every moment."""

import os
import re
import time
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path

import msgspec

from vkbench.errors import InputError, argument
from vkbench.migration import suite_from_schema_1
from vkbench.results.schema import SCHEMA_VERSION, Run, SuiteInfo

# Windows refuses to replace a file while a virus scanner, an indexer or a reader has it open.
HELD_FILE_SECONDS, HELD_FILE_RETRY_SECONDS = 5.0, 0.05


class _Header(msgspec.Struct):
    schema: int


def load(path: str | os.PathLike[str]) -> Run:
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        schema = msgspec.json.decode(text, type=_Header).schema
        if schema > SCHEMA_VERSION:
            raise InputError(f"{path}: schema {schema} is newer than this vkbench reads ({SCHEMA_VERSION}); upgrade it")
        run = msgspec.json.decode(text, type=Run)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path}: damaged, or not a vkbench results file ({error})") from None
    return from_schema_1(run) if schema < 2 else run


def from_schema_1(run: Run) -> Run:
    """The run with each suite's meaning declared. Its cases are the same in both schemas."""
    suites = dict(run.suites)
    for name in dict.fromkeys([*suites, *(case.suite for case in run.cases)]):
        cases = [case for case in run.cases if case.suite == name]
        axes = dict.fromkeys(axis for case in cases for axis in case.params)
        metrics = {metric for case in cases for metric in case.metrics}
        upgraded = suite_from_schema_1(name, msgspec.to_builtins(suites.get(name, SuiteInfo())), axes, metrics)
        suites[name] = msgspec.convert(upgraded, SuiteInfo)
    return msgspec.structs.replace(run, schema=SCHEMA_VERSION, suites=suites)


def save(run: Run, path: Path) -> None:
    replace_file(path, msgspec.json.encode(run) + b"\n")


def replace_file(path: Path, data: bytes) -> None:
    """Replace the file in one step. If this fails, the file is as it was."""
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        if target.is_symlink() or (target.exists() and not target.is_file()):
            raise InputError(f"cannot write {path}: it is not a regular file")
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        _replace_when_free(partial, target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def _replace_when_free(source: Path, target: Path) -> None:
    deadline = time.monotonic() + HELD_FILE_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(HELD_FILE_RETRY_SECONDS)
    source.replace(target)


def slug(text: str) -> str:
    """`text` as part of a file name on any system."""
    return re.sub(r"[^\w.]+", "-", text).strip("-.")


def device_slug(device_name: str) -> str:
    """Without trademark signs, and without the driver's details, which follow in brackets and change with it."""
    name = re.sub(r"\((r|tm)\)", " ", device_name.lower())
    return slug(name.partition("(")[0]) or "device"


def save_new(run: Run, folder: Path, label: str) -> Path:
    """Save under a name, made of the device's label and the time, that no other run has or can get."""
    stem = f"{label}-{datetime.now():%Y%m%d-%H%M%S}"
    names = (folder / (f"{stem}-{attempt}.json" if attempt > 1 else f"{stem}.json") for attempt in count(1))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path = next(name for name in names if _claim(name))
    except OSError as error:
        raise InputError(
            f"cannot write in {folder}: {error.strerror}; name another place with {argument('output')}"
        ) from None
    try:
        save(run, path)
    except InputError:
        path.unlink()
        raise
    return path


def _claim(path: Path) -> bool:
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
