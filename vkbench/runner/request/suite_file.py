"""Suite files: a choice of suites, axes, textures and limits, kept as TOML."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import msgspec

from vkbench.errors import InputError, choose, unknown
from vkbench.kit.suite import Suite
from vkbench.outputs import PathLike
from vkbench.patterns import split_list
from vkbench.results.schema import Value
from vkbench.runner.request.arguments import flat
from vkbench.runner.request.job import Selection, TextureFile, axis_names, resolve_suites
from vkbench.runner.request.request import ShaderInputs
from vkbench.texture.formats import EFFORTS
from vkbench.texture.sources.source import BUILTINS
from vkbench.timing.rules import Limits
from vkbench.toml_files import convert_table, toml_file

TIMING_TYPES = {field.name: field.type for field in fields(Limits)}


class _Texture(msgspec.Struct):
    path: str
    role: str | None = None
    source: str | None = None


class _Group(msgspec.Struct):
    suites: list[str] | str = []
    axes: dict[str, Any] = {}
    textures: list[str | dict[str, Any]] | str = []


class _Shader(msgspec.Struct):
    files: list[str] | str
    bind: dict[str, str] = {}
    set: dict[str, Any] | str = {}
    include: list[str] | str = []
    defines: dict[str, Any] = {}
    reference: str | None = None
    groups: list[int] | int | str | None = None


class _File(_Group):
    shader: dict[str, Any] | None = None
    group: list[dict[str, Any]] = []
    timing: dict[str, Any] = {}
    effort: str | None = None
    quick: bool | None = None
    save_images: bool | None = None
    counters: list[str] | None = None
    exact_scores: bool | None = None


@dataclass(frozen=True)
class SuiteFile:
    path: Path
    selections: list[Selection]
    settings: dict[str, Any]
    """The settings that the file gives, with the timing limits."""


def read_suite_file(path: Path) -> SuiteFile:
    with toml_file(path, "a suite file") as table:
        if "pass" in table:
            raise InputError("it is an effect: give it to `vkbench shader`")
        file = convert_table(table, _File, "key")
        return SuiteFile(path, _selections(file, path.parent), _settings(file))


def _settings(file: _File) -> dict[str, Any]:
    timing = {}
    for key, value in file.timing.items():
        if key not in TIMING_TYPES:
            raise unknown("timing key", key, TIMING_TYPES)
        try:
            timing[key] = msgspec.convert(value, TIMING_TYPES[key])
        except msgspec.ValidationError as error:
            raise InputError(f"timing.{key}: {error}") from None
    Limits(**timing)  # Limits refuses what is out of range.
    effort = None if file.effort is None else choose("effort", file.effort, EFFORTS)
    settings = {
        "effort": effort,
        "quick": file.quick,
        "save_images": file.save_images,
        "counters": file.counters,
        "exact_scores": file.exact_scores,
        **timing,
    }
    return {name: value for name, value in settings.items() if value is not None}


def _selections(file: _File, folder: Path) -> list[Selection]:
    """The file's selections. Each group starts from the top level's axes and textures."""
    top = _selection(file, folder)
    if file.shader is not None:
        top = replace(
            top, suites=[*top.suites, _shader_suite(convert_table(file.shader, _Shader, "shader key"), folder)]
        )
    groups = [_selection(convert_table(group, _Group, "group key"), folder) for group in file.group]
    if top.suites or not groups:
        groups.insert(0, replace(top, axes={}, textures=()))
    groups = [replace(group, suites=group.suites or top.suites) for group in groups]
    selections = share(groups, top, replacing=False)
    # The axes are parsed now, so that a slip is reported with the file's name.
    for selection in selections:
        suites = resolve_suites(selection.suites)
        for name, words in selection.axes.items():
            name = choose("axis", name, axis_names(suites))
            for axis in (axis for suite in suites for axis in suite.axes if axis.name == name):
                axis.values(words)
    return selections


def shader_suite(files: Sequence[PathLike], inputs: ShaderInputs) -> Suite:
    from vkbench.shading.suite import ShaderSuite

    given = inputs.get("set") or ()
    settings = [given] if isinstance(given, Mapping | str | os.PathLike) else given
    values = {name: value for each in settings if isinstance(each, Mapping) for name, value in each.items()}
    return ShaderSuite(
        list(map(Path, files)),
        inputs.get("bind") or {},
        values,
        inputs.get("defines") or {},
        inputs.get("reference"),
        inputs.get("groups"),
        list(map(Path, flat(inputs.get("include") or ()))),
        [Path(each) for each in settings if not isinstance(each, Mapping)],
    )


def _shader_suite(table: _Shader, folder: Path) -> Suite:
    bind = {name: path if path in BUILTINS else str(folder / path) for name, path in table.bind.items()}
    reference = table.reference and folder / table.reference
    inputs = ShaderInputs(
        bind=bind,
        set=folder / table.set if isinstance(table.set, str) else table.set,
        include=[folder / each for each in _listed(table.include)],
        defines=table.defines,
        reference=reference,
        groups=table.groups,
    )
    return shader_suite([folder / name for name in _listed(table.files)], inputs)


def share(selections: list[Selection], common: Selection, replacing: bool) -> list[Selection]:
    """Give each selection the common axes and textures that it can use, over its own or under them."""
    usable = [axis_names(resolve_suites(selection.suites)) for selection in selections]
    known = dict.fromkeys(name for names in usable for name in names)
    axes: dict[str, Sequence[Value]] = {}
    for name, words in common.axes.items():
        axes[choose("axis", name, known)] = [*axes.get(choose("axis", name, known), ()), *words]
    shared = []
    for selection, names in zip(selections, usable, strict=True):
        own = {name: words for name, words in axes.items() if name in names}
        # If no selection can use a texture, the textures are passed on for the job to refuse.
        textures = common.textures if "texture" in names or "texture" not in known else ()
        if replacing:
            shared.append(Selection(selection.suites, {**selection.axes, **own}, textures or selection.textures))
        else:
            shared.append(Selection(selection.suites, {**own, **selection.axes}, selection.textures or textures))
    return shared


def _selection(group: _Group, folder: Path) -> Selection:
    textures = [
        _Texture(entry) if isinstance(entry, str) else convert_table(entry, _Texture, "texture key")
        for entry in _listed(group.textures)
    ]
    return Selection(
        _listed(group.suites),
        {name: _axis_words(name, value) for name, value in group.axes.items()},
        [
            TextureFile(folder / each.path, each.role, folder / each.source if each.source else None)
            for each in textures
        ],
    )


def _axis_words(name: str, value: Any) -> list[Value]:
    words = _listed(value)
    if not all(isinstance(word, Value) for word in words):
        raise InputError(f"axes.{name} must be a word, a number or a list of them")
    return [part for word in words for part in (split_list(word) if isinstance(word, str) else [word])]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
