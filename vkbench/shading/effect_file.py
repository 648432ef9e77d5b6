"""Effect files: a chain of passes, kept as TOML."""

from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from vkbench.errors import InputError, choose
from vkbench.texture.sampler_state import ADDRESSES, FILTERS
from vkbench.toml_files import convert_table, toml_file

MOST_REPEATS, MOST_DRAWS, LARGEST_SCALE = 32, 128, 4

Count = Annotated[int, msgspec.Meta(ge=1)]


class PassEntry(msgspec.Struct):
    """A `[[pass]]` table. Once the file is read, its paths are whole and it has a name."""

    shader: str
    name: str = ""
    vertex: str | None = None
    bind: dict[str, str] = {}
    set: dict[str, Any] = {}
    defines: dict[str, bool | int | float | str] = {}
    format: str | list[str] | dict[str, str] | None = None
    """The format of all outputs, of each in order, or of some by name."""
    scale: Annotated[float, msgspec.Meta(gt=0, le=LARGEST_SCALE)] = 1.0
    """The size of the outputs over the frame's. In a chain of sizes, it is that of the largest."""
    repeat: Annotated[int, msgspec.Meta(ge=1, le=MOST_REPEATS)] = 1
    chain: Literal["down", "up"] | None = None
    feed: str | None = None
    """The input that gets the previous repeat's output."""
    groups: list[int] | int | str | None = None
    tile: tuple[Count, Count] | None = None
    """The pixels that one work group covers."""
    filter: str | None = None
    address: str | None = None

    @property
    def macros(self) -> dict[str, str]:
        return {name: str(int(value) if isinstance(value, bool) else value) for name, value in self.defines.items()}


@dataclass(frozen=True)
class EffectFile:
    path: Path
    passes: list[PassEntry]
    reference: str | None = None
    include: list[Path] = field(default_factory=list)


class _File(msgspec.Struct):
    reference: str | None = None
    include: list[str] = []


def is_effect_file(path: Path) -> bool:
    """Whether the file has passes. Any other TOML file is a suite file."""
    if path.suffix.lower() != ".toml":
        return False
    with toml_file(path, "an effect or a suite file") as table:
        return "pass" in table


def pass_named_in(given: str, names: list[str]) -> str | None:
    """The pass that a `bind` value reads, which may be followed by `[REPEAT]` and `.OUTPUT`."""
    name = given.partition(".")[0].partition("[")[0]
    return name if name in names else None


def read_effect(path: Path) -> EffectFile:
    with toml_file(path, "an effect") as table:
        tables = table.pop("pass", [])
        if not (isinstance(tables, list) and all(isinstance(each, dict) for each in tables)):
            raise InputError("start each pass with [[pass]], in double brackets")
        file = convert_table(table, _File, "key")
        passes = [_entry(number, each, path.parent) for number, each in enumerate(tables, 1)]
        if not 0 < sum(each.repeat for each in passes) <= MOST_DRAWS:
            raise InputError(f"give from 1 to {MOST_DRAWS} passes, each as a [[pass]] table, counting every repeat")
        _name_the_rest(passes)
        _check_order(passes)
        reference = file.reference and str(path.parent / file.reference)
        return EffectFile(path, passes, reference, [path.parent / each for each in file.include])


def _entry(number: int, table: dict[str, Any], folder: Path) -> PassEntry:
    try:
        entry = convert_table(table, PassEntry, "key")
        if {".", "["} & set(entry.name):
            raise InputError(f"the name {entry.name!r} has a dot or a bracket, which select an output: rename it")
        if entry.groups is not None and entry.tile:
            raise InputError("groups and tile both size the dispatch: give one of them")
        entry.filter = entry.filter and choose("filter", entry.filter, FILTERS)
        entry.address = entry.address and choose("address", entry.address, ADDRESSES)
    except InputError as error:
        raise InputError(f"pass {table.get('name', number)}: {error}") from None
    entry.shader, entry.vertex = str(folder / entry.shader), entry.vertex and str(folder / entry.vertex)
    return entry


def _name_the_rest(passes: list[PassEntry]) -> None:
    """A pass without a name takes its shader's, unless that is taken or is read as something else."""
    taken = [each.name for each in passes if each.name]
    if repeated := [name for name in taken if taken.count(name) > 1]:
        raise InputError(f"two passes are named {repeated[0]}: rename one")
    for number, each in enumerate(passes, 1):
        if not each.name:
            stem = Path(each.shader).name.partition(".")[0]
            each.name = f"{stem} {number}" if stem in taken or _reads(each, stem) else stem
            taken.append(each.name)


def _reads(entry: PassEntry, name: str) -> bool:
    return any(pass_named_in(given, [name]) for given in entry.bind.values())


def _check_order(passes: list[PassEntry]) -> None:
    names = [each.name for each in passes]
    reads = {each.name: [name for name in names if _reads(each, name)] for each in passes}
    try:
        TopologicalSorter(reads).prepare()
    except CycleError as error:
        first, *rest = reversed(error.args[1])
        raise InputError(
            f"the passes form a cycle: {first} reads {', which reads '.join(rest)}. A pass can read only earlier ones"
        ) from None
    for index, name in enumerate(names):
        if later := [each for each in reads[name] if each in names[index:]]:
            raise InputError(f"the pass {name} reads {later[0]}, which comes later: move {later[0]} before it")
