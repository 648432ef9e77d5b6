"""Reads many descriptions of devices at once, such as a copy of all of gpuinfo.org's reports."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from vkbench.device_files.files import read_file
from vkbench.device_files.gpuinfo import Report
from vkbench.errors import InputError, file_errors
from vkbench.hardware.formats import MOST_COLUMNS, Support, Unreadable
from vkbench.hardware.reach import Model, model_of
from vkbench.outputs import PathLike


@dataclass
class Descriptions:
    devices: list[Support] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    replaced: int = 0
    """How many reports were left out for a later one of their model."""

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.replaced:
            notes.append(
                f"Each model counts once, by its latest report, which leaves out {self.replaced:,} of the files."
            )
        if self.unreadable:
            notes.append(f"{len(self.unreadable):,} of the files could not be read.")
        return notes


def read_descriptions(sources: Sequence[PathLike | Support], others: Sequence[PathLike] = ()) -> Descriptions:
    """The devices in the files and folders. With more files than fit in a table, only a model's latest report is kept.

    A file in a folder that cannot be read is listed, and any other is an error.
    """
    found = Descriptions()
    listed: list[Path | Support] = []
    for source in sources:
        if isinstance(source, Support):
            listed.append(source)
        else:
            with file_errors(os.fspath(source)):
                listed += _files_in(Path(source), found.unreadable) if Path(source).is_dir() else [Path(source)]
    found.files = list(dict.fromkeys(each for each in listed if isinstance(each, Path)))
    named = {Path(source) for source in sources if not isinstance(source, Support)}
    library = [*found.files, *others]
    kept: dict[Model | Path, list[Support]] = {}
    # The latest reports come first, so that the others are only checked.
    for path in sorted(found.files, key=_report_number, reverse=True):
        try:
            described = read_file(path, library)
        except InputError as error:
            if path in named:
                raise
            found.unreadable.append(Unreadable(str(path), str(error).removeprefix(f"{path}: ")))
            continue
        if not isinstance(described, Report):
            kept[path] = [replace(device, file=path) for device in described]
            continue
        properties = described.properties
        recency = _report_number(path), properties.api_version, properties.driver_version
        key = model_of(described.platform, properties.device_name) if len(found.files) > MOST_COLUMNS else path
        if key in kept:
            found.replaced += 1
        if key not in kept or recency > kept[key][0].recency:
            kept[key] = [replace(described.support(), file=path, recency=recency)]
    by_file = {devices[0].file: devices for devices in kept.values()}
    for each in listed:
        found.devices += [each] if isinstance(each, Support) else by_file.get(each, [])
    found.unreadable.sort(key=lambda each: each.path)
    if sources and not found.devices:
        first = f": {found.unreadable[0].path}: {found.unreadable[0].reason}" if found.unreadable else ""
        raise InputError(f"{sources[0]} holds no JSON file that describes a device{first}")
    return found


def _files_in(folder: Path, unreadable: list[Unreadable]) -> Iterator[Path]:
    def note(error: OSError) -> None:
        unreadable.append(Unreadable(error.filename, str(error.strerror)))

    for parent, folders, names in os.walk(folder, onerror=note):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(".json") and not name.startswith("."):
                path = Path(parent, name)
                # Opening a pipe would wait for ever.
                if os.path.isfile(path):  # noqa: PTH113 (never raises)
                    yield path
                else:
                    unreadable.append(Unreadable(str(path), "not an ordinary file"))


def _report_number(path: Path) -> int:
    """gpuinfo.org numbers its reports in the order of their arrival, and a report holds no date."""
    return int(path.stem) if path.stem.isdecimal() else 0
