"""Finds the shaders in files, folders and effects, and compiles each variant to SPIR-V."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from msgspec import structs

from vkbench.errors import ON_COMMAND_LINE, CaseError, InputError, UnsupportedError, argument
from vkbench.gpu.needs import Need
from vkbench.gpu.pipelines import Spirv
from vkbench.names import made_unique
from vkbench.results.compilation import CompiledShader
from vkbench.shading import effects
from vkbench.shading.compiling import programs
from vkbench.shading.compiling.compiler import compile_shader, sources_of
from vkbench.shading.compiling.defines import IDENTIFIER, Defines, combinations, refuse_unused
from vkbench.shading.compiling.languages import (
    OTHER_STAGE_SUFFIXES,
    entry_points,
    is_shader_file,
    is_spirv,
    language_of,
    without_comments,
)
from vkbench.shading.effect_file import PassEntry, is_effect_file, read_effect
from vkbench.shading.spirv import Module, reflect
from vkbench.shading.spirv.words import HEADER_WORDS, MAGIC, STAGES, Op, instruction, instructions, text_of
from vkbench.shading.spirv_needs import needs_of, refuse_unknown
from vkbench.shading.variants import stems
from vkbench.texture.formats import Format

MOST_COMBINATIONS = 1024
# More files than this come from a glob, and are a collection, not variants of one shader.
MOST_COMPARED_FILES = 8
OP_EXT_INST_IMPORT = 11
HEAD = (Op.CAPABILITY, Op.EXTENSION, OP_EXT_INST_IMPORT, Op.MEMORY_MODEL, Op.ENTRY_POINT)
OTHER_STAGE = "only vertex, fragment and compute shaders are compiled"


@dataclass(frozen=True)
class Shader:
    """One stage of a variant."""

    row: CompiledShader
    """What its rows for all GPUs share. It has their status if there is no module."""
    path: Path
    macros: Mapping[str, str]
    include: Sequence[Path]
    in_pass: PassEntry | None = None
    module: Module | None = None
    spirv: Spirv | None = None
    needs: frozenset[Need] = frozenset()
    formats: Mapping[int, int] = field(default_factory=dict)
    """The VkFormat that an effect gives to each output, by location."""


class NotAShaderError(Exception):
    """A file is left out."""


def load_shaders(
    places: Sequence[Path], defines: Defines, include: Sequence[Path]
) -> tuple[list[Shader], dict[str, str]]:
    """The shaders, and the reason for each file that is left out."""
    if (count := math.prod(map(len, defines.values()))) > MOST_COMBINATIONS:
        raise InputError(f"{argument('defines')} gives {count} variants of a shader; the limit is {MOST_COMBINATIONS}")
    names = _named_files(places)
    given = names.keys() & places
    shaders, left_out = list[Shader](), dict[str, str]()
    for path, name in names.items():
        try:
            shaders += _stages(path, name, include, is_given=path in given)
        except NotAShaderError as reason:
            left_out[path.as_posix()] = str(reason)
    if not shaders:
        why = f" ({next(iter(left_out.values()))})" if left_out else ""
        raise InputError(f"{', '.join(map(str, places))}: there is no shader to compile{why}")
    refuse_unused(defines, list(dict.fromkeys(each.path for each in shaders)), include)
    shaders = _with_defines(shaders, defines)
    with ThreadPoolExecutor(os.cpu_count(), initializer=ON_COMMAND_LINE.set, initargs=(ON_COMMAND_LINE.get(),)) as pool:
        shaders = list(pool.map(_compiled, shaders))
    if parts := _parts_of_others(shaders) - {path.as_posix() for path in given}:
        shaders = [each for each in shaders if each.row.file not in parts]
        left_out |= dict.fromkeys(sorted(parts), "it compiles only as a part of the shaders that include it")
    _choose_baselines(shaders, [path.as_posix() for path in given] if len(given) <= MOST_COMPARED_FILES else [])
    return shaders, left_out


def _named_files(places: Sequence[Path]) -> dict[Path, str]:
    """Each file once, with its variant's name. In a folder that is its path from there, which no other file changes."""
    files = list(dict.fromkeys(place for place in places if not place.is_dir()))
    names = dict(zip(files, stems(files), strict=True))
    folders = list(dict.fromkeys(place for place in places if place.is_dir()))
    for folder in folders:
        for path in _shader_files_in(folder):
            names.setdefault(path, (path if folders[1:] else path.relative_to(folder)).as_posix())
    return dict(zip(names, made_unique(list(names.values())), strict=True))


def _shader_files_in(folder: Path) -> Iterator[Path]:
    for parent, children, names in os.walk(folder):
        children[:] = sorted(name for name in children if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if path.is_file() and (is_shader_file(path) or path.suffix.lower() in (*OTHER_STAGE_SUFFIXES, ".toml")):
                yield path


def _stages(path: Path, name: str, include: Sequence[Path], is_given: bool) -> list[Shader]:
    row = CompiledShader(file=path.as_posix(), variant=name, gpu="", status="ok")
    if path.suffix.lower() != ".toml":
        return [
            Shader(structs.replace(row, stage=stage), path, {}, include)
            for stage in _stages_in(path, include, is_given)
        ]
    try:
        if not is_effect_file(path):
            raise NotAShaderError("a TOML file without a [[pass]] is no effect")
        effect = read_effect(path)
    except InputError as error:
        if is_given:
            raise
        return [Shader(structs.replace(row, status="error", reason=str(error)), path, {}, include)]
    folders = [*effect.include, *include]
    return [
        Shader(structs.replace(row, effect_pass=entry.name, stage=stage), Path(file), entry.macros, folders, entry)
        for entry in effect.passes
        for file, stage in ((entry.vertex, "vertex"), (entry.shader, None))
        if file
    ]


def _stages_in(path: Path, include: Sequence[Path], is_given: bool) -> Sequence[str | None]:
    """The stages that a file holds. A folder also holds files that are only included, which have no entry point."""
    sources = sources_of(path, include)
    if is_spirv(path):
        models = {entry[0] for entry in _head(path.read_bytes())[Op.ENTRY_POINT]}
        if models and models.isdisjoint(STAGES):
            raise NotAShaderError(OTHER_STAGE)
        stages = [stage for model, stage in STAGES.items() if model in models]
        return stages or [None]
    try:
        entries = entry_points(path, sources)
    except InputError:
        raise NotAShaderError(OTHER_STAGE) from None
    if not is_given:
        code = " ".join(without_comments(file.text) for file in sources.values())
        if not re.search(rf"\b({'|'.join(entries.values())}|mainImage)\s*\(", code):
            raise NotAShaderError("it has no entry point")
        language = language_of(path, sources)
        if language != "GLSL" and not any(map(programs.launcher, programs.COMPILERS[language])):
            raise NotAShaderError(f"there is no compiler for {language}: {programs.HOW_TO_INSTALL[language]}")
    return list(entries)


def _head(code: bytes) -> dict[int, list[list[int]]]:
    """The operands of the instructions that open a module, by opcode, as far as they can be read."""
    found: dict[int, list[list[int]]] = defaultdict(list)
    words = np.frombuffer(code, "<u4", len(code) // 4).tolist()
    with suppress(CaseError):
        for _, op, operands in instructions(words if words[:1] == [MAGIC] else []):
            if op not in HEAD or not operands:
                break
            found[op].append(operands)
    return found


def _with_defines(shaders: list[Shader], defines: Defines) -> list[Shader]:
    """A variant for each combination of the macros that a file uses. One that no text names goes to every source."""
    if not defines:
        return shaders
    by_file: dict[str, list[Shader]] = {}
    words: dict[str, set[str]] = {}
    for shader in shaders:
        by_file.setdefault(shader.row.file, []).append(shader)
        for source in sources_of(shader.path, shader.include).values():
            words.setdefault(shader.row.file, set()).update(IDENTIFIER.findall(source.text))
    unnamed = set(defines).difference(*words.values())
    variants = []
    for file, stages in by_file.items():
        used = words[file] | unnamed if file in words else ()
        for chosen in combinations({name: values for name, values in defines.items() if name in used}):
            name = " ".join([stages[0].row.variant, *(f"{key}={value}" for key, value in chosen.items())])
            variants += [
                replace(
                    each, row=structs.replace(each.row, variant=name, defines=chosen), macros={**each.macros, **chosen}
                )
                for each in stages
            ]
    return variants


def _compiled(shader: Shader) -> Shader:
    if shader.row.status != "ok":
        return shader
    try:
        compiled = compile_shader(shader.path, shader.macros, shader.include, shader.row.stage)
        module = _reflected(_with_one_stage(compiled.code, shader.row.stage))
        return _with_module(shader, effects.Shader(shader.row.label, compiled, module))
    except UnsupportedError as error:
        return replace(shader, row=structs.replace(shader.row, status="unsupported", reason=str(error)))
    except (InputError, CaseError) as error:
        return replace(shader, row=structs.replace(shader.row, status="error", reason=str(error)))


def _parts_of_others(shaders: Sequence[Shader]) -> set[str]:
    """The files that never compile alone, but do where they are included, as one that several variants share."""
    working = [each for each in shaders if each.module]
    failing = {each.row.file for each in shaders if each.row.status == "error"} - {each.row.file for each in working}
    included = {path for each in working for path in sources_of(each.path, each.include)} if failing else set()
    return {file for file in failing if Path(file).resolve() in included}


def _with_one_stage(code: bytes, stage: str | None) -> bytes:
    """The module without the entry points of other stages, such as Slang puts into one file."""
    entries = _head(code)[Op.ENTRY_POINT]
    others = [entry[1:2] for entry in entries if STAGES.get(entry[0]) != stage]
    if len(others) in (0, len(entries)):
        return code
    words = np.frombuffer(code, "<u4", len(code) // 4).tolist()
    kept = words[:HEADER_WORDS]
    for _, op, operands in instructions(words):
        function = {Op.ENTRY_POINT: operands[1:2], Op.EXECUTION_MODE: operands[:1], Op.EXECUTION_MODE_ID: operands[:1]}
        if op not in function or function[Op(op)] not in others:
            kept += instruction(op, *operands)
    return np.array(kept, "<u4").tobytes()


def _reflected(code: bytes) -> Module:
    try:
        return reflect(code)
    except CaseError:
        # A module is not damaged if it has types that only a newer capability declares.
        head = _head(code)
        refuse_unknown([each[0] for each in head[Op.CAPABILITY]], list(map(text_of, head[Op.EXTENSION])))
        raise


def _with_module(shader: Shader, made: effects.Shader) -> Shader:
    constants = {name: each.default for name, each in made.module.constants.items()}
    given: Mapping[str, Format] = {}
    if shader.in_pass:
        from vkbench.shading.running.stages import constants_of  # It loads all that running a pass needs.

        step = effects.Step(shader.in_pass.name, shader.in_pass, made, None)
        constants = constants_of(step, {})
        made = step.specialized(constants).shader
        if made.module.stage == "fragment":
            given = effects.formats_of(step)
    module = made.module
    return replace(
        shader,
        row=structs.replace(shader.row, stage=module.stage),
        module=module,
        spirv=made.spirv(constants, module.push_constants.block.size() if module.push_constants else 0),
        needs=frozenset(needs_of(module)),
        formats={each.location: given[each.variable].vk for each in module.attachments if each.variable in given},
    )


def _choose_baselines(shaders: Sequence[Shader], compared_files: Sequence[str]) -> None:
    """The files that were named are compared with the first, and any other with its own first variant."""
    firsts: dict[tuple[str, bool], str] = {}
    for row in (shader.row for shader in shaders if shader.module):
        first = firsts.setdefault(("" if row.file in compared_files else row.file, row.stage == "vertex"), row.variant)
        if first != row.variant:
            row.baseline = first
