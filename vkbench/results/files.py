"""Loads, saves and names results files."""

import json
import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw

from vkbench.errors import InputError, file_errors
from vkbench.hardware.info import DeviceInfo
from vkbench.migration import VERSIONS_THAT_READ_NAMES, metrics_by_name, suite_from_schema_1
from vkbench.outputs import write_file
from vkbench.results.schema import SCHEMA_VERSION, Case, Run, SuiteInfo, Time


class _Header(msgspec.Struct):
    schema: int


def _with_types(struct: type[msgspec.Struct], **types: Any) -> Any:
    """The struct with other types for some fields. A `Raw` field is not parsed, which is much quicker."""
    required = {field.name for field in msgspec.structs.fields(struct) if field.required}
    fields = [(name, kind) if name in required else (name, kind, None) for name, kind in types.items()]
    return msgspec.defstruct(struct.__name__, fields, bases=(struct,), kw_only=True)


def load(path: str | os.PathLike[str]) -> Run:
    """Read a results file as a `Run`."""
    return _load(path, Run)


def load_identity(path: str | os.PathLike[str]) -> Run:
    """The run's date, machine, settings and device's name, with no suite, case or detail of the device."""
    run = _load(path, _identity_type(), migrate=False)
    device = msgspec.structs.replace(run.device, limits={}, features=[], extensions=[], formats={})
    return Run(started=run.started, machine=run.machine, host=run.host, settings=run.settings, device=device, cases=[])


def load_outcomes(path: str | os.PathLike[str]) -> Run:
    """The run without the evidence behind each case's status, time and metrics, which is most of a file."""
    return _load(path, _outcomes_type())


@cache
def _identity_type() -> Any:
    return _with_types(Run, suites=Raw, conditions=Raw, device=_with_types(DeviceInfo, formats=Raw), cases=Raw)


@cache
def _outcomes_type() -> Any:
    evidence = dict.fromkeys(("trace", "validation", "series", "state", "compiler", "statistics"), Raw)
    case = _with_types(Case, time=_with_types(Time, samples_ns=Raw) | None, **evidence)
    return _with_types(Run, device=_with_types(DeviceInfo, formats=Raw), cases=list[case])  # type: ignore[valid-type]


def _load(path: str | os.PathLike[str], struct: type[Run], migrate: bool = True) -> Run:
    with file_errors(os.fspath(path)):
        data = Path(path).read_bytes()
    try:
        text = data.decode(json.detect_encoding(data))
        schema = msgspec.json.decode(text, type=_Header).schema
        if schema > SCHEMA_VERSION:
            raise InputError(f"{path}: schema {schema} is newer than this vkbench reads ({SCHEMA_VERSION}); upgrade it")
        run = msgspec.json.decode(text, type=struct)
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path}: damaged, or not a vkbench results file ({error})") from None
    return _migrated(run, schema) if migrate and (schema < 2 or run.vkbench in VERSIONS_THAT_READ_NAMES) else run


def _migrated(run: Run, schema: int) -> Run:
    """The run with each suite's meaning declared. Its cases are the same in every version."""
    suites = dict(run.suites)
    for name in dict.fromkeys([*suites, *(case.suite for case in run.cases)]):
        cases = [case for case in run.cases if case.suite == name]
        metrics = dict.fromkeys(metric for case in cases for metric in case.metrics)
        suite = msgspec.to_builtins(suites.get(name, SuiteInfo()))
        if schema < 2:
            axes = dict.fromkeys(axis for case in cases for axis in case.params)
            suite = suite_from_schema_1(name, suite, axes, set(metrics))
        suites[name] = msgspec.convert(suite | {"metrics": metrics_by_name(suite["metrics"], metrics)}, SuiteInfo)
    return msgspec.structs.replace(run, schema=SCHEMA_VERSION, suites=suites)


def is_results_file(path: Path) -> bool:
    try:
        load(path)
    except InputError:
        return False
    return True


def saved_file(folder: Path, name: str) -> Path | None:
    """A file that a results file cites, if it is there. A results file from elsewhere cannot cite one outside."""
    with suppress(OSError, ValueError):
        path = (folder / name).resolve()
        if path.is_relative_to(folder.resolve()) and path.is_file():
            return path
    return None


def encode(run: Run) -> bytes:
    return msgspec.json.encode(run) + b"\n"


def save(run: Run, path: Path) -> None:
    write_file(path, encode(run))


def slug(text: str) -> str:
    """`text` as part of a file name on any system."""
    return re.sub(r"[^\w.]+", "-", text).strip("-.")


def device_slug(device_name: str) -> str:
    """A device's name for a file, without trademark signs or the details in brackets, which change with the driver."""
    name = re.sub(r"\((r|tm)\)", " ", device_name.lower())
    return slug(name.partition("(")[0]) or "device"
