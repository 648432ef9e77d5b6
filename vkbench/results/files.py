"""Loads, saves and names results files."""

import json
import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, get_args

import msgspec

from vkbench.errors import InputError, file_errors
from vkbench.hardware.info import DeviceInfo
from vkbench.migration import VERSIONS_THAT_READ_NAMES, metrics_by_name, suite_from_schema_1
from vkbench.outputs import write_file
from vkbench.results.schema import SCHEMA_VERSION, Case, Run, SuiteInfo, Time


class _Header(msgspec.Struct):
    schema: int


def _unparsed(struct: type[msgspec.Struct], *names: str, **types: Any) -> Any:
    """The struct with these fields left as raw JSON, which is much quicker, and with others given new types."""
    fields = [(name, msgspec.Raw, msgspec.Raw()) for name in names]
    changed = [(name, kind, None) if type(None) in get_args(kind) else (name, kind) for name, kind in types.items()]
    return msgspec.defstruct(struct.__name__, [*fields, *changed], bases=(struct,), kw_only=True)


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
    return _unparsed(Run, "suites", "conditions", device=_unparsed(DeviceInfo, "formats"), cases=list[msgspec.Raw])


@cache
def _outcomes_type() -> Any:
    time = _unparsed(Time, "samples_ns")
    case = _unparsed(Case, "trace", "validation", "series", "state", "compiler", "statistics", time=time | None)
    return _unparsed(Run, device=_unparsed(DeviceInfo, "formats"), cases=list[case])  # type: ignore[valid-type]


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
