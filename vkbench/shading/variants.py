"""Turns users' shader files, effect files and defines into variants."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from math import prod
from pathlib import Path

from vkbench.errors import ON_COMMAND_LINE, CaseError, InputError
from vkbench.names import made_unique
from vkbench.results.files import slug
from vkbench.shading.compiling.compiler import compile_shader, sources_of
from vkbench.shading.compiling.defines import Defines, combinations, refuse_unused
from vkbench.shading.compiling.languages import entry_points, is_shader_file, is_spirv
from vkbench.shading.effect_file import EffectFile, PassEntry, read_effect
from vkbench.shading.effects import Shader, Step, steps_of
from vkbench.shading.spirv import reflect

MOST_VARIANTS = 64
LONE_PASS = "shader"


@dataclass(frozen=True)
class Variant:
    name: str
    """The file's stem and the defines."""
    defines: Mapping[str, str]
    effect: EffectFile
    steps: Sequence[Step]
    problem: str = ""
    """Why the variant cannot run, if it has no steps."""

    @property
    def files(self) -> list[Path]:
        """Its own file, its shaders and their includes."""
        return [
            self.effect.path,
            *(file for step in self.steps for each in step.shaders for file in each.compiled.files),
        ]

    @property
    def identity(self) -> list[object]:
        """What tells an edited variant from the one before the edit."""
        parts: list[object] = [shader.module.code for step in self.steps for shader in step.shaders]
        for step in self.steps if _is_effect(self.effect.path) else ():
            entry = step.entry
            parts.append((step.halvings, step.links, step.formats, entry.scale, entry.set, entry.groups, entry.tile))
            parts.append((entry.filter, entry.address))
        return parts or [self.problem]


def variants_of(paths: Sequence[Path], defines: Defines, include_folders: Sequence[Path] = ()) -> list[Variant]:
    """A variant for each file with each combination of the defines' values. SPIR-V takes no defines.

    A vertex shader is no variant. It draws for the fragment shaders of its own name, or else for all.
    """
    vertices = [path for path in paths if not _is_effect(path) and _is_vertex_shader(path)]
    paths = [path for path in paths if path not in vertices]
    if not paths:
        raise InputError("vkbench times fragment and compute shaders only: give one, with or without a vertex shader")
    total = len(paths) * prod(map(len, defines.values()))
    if total > MOST_VARIANTS:
        raise InputError(f"these files and defines give {total} variants; the limit is {MOST_VARIANTS}: give fewer")
    effects = [read_effect(path) if _is_effect(path) else _lone(path, vertices) for path in paths]
    files = [Path(file) for effect in effects for each in effect.passes for file in (each.shader, each.vertex) if file]
    if unused := [path for path in vertices if path not in files]:
        raise InputError(f"{unused[0]} draws for no fragment shader: name it like one, or in a pass's vertex key")
    wanted = [
        (effect, stem, chosen)
        for effect, stem in zip(effects, made_unique(stems(paths)), strict=True)
        for chosen in ([{}] if is_spirv(effect.path) else combinations(defines))
    ]
    refuse_unused(defines, files, [*include_folders, *(folder for effect in effects for folder in effect.include)])
    cores = os.cpu_count() or 1
    with _pool(cores) as pool:
        return list(pool.map(lambda each: _variant(include_folders, max(cores // len(wanted), 1), *each), wanted))


def _pool(threads: int) -> ThreadPoolExecutor:
    """An error names an option as its caller knows it, which a new thread has to be told."""
    return ThreadPoolExecutor(threads, initializer=ON_COMMAND_LINE.set, initargs=(ON_COMMAND_LINE.get(),))


def _is_effect(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def _stages(path: Path) -> list[str]:
    if sources := sources_of(path):
        return list(entry_points(path, sources))
    try:
        return [reflect(path.read_bytes()).stage]
    except CaseError:
        return ["unknown"]


def _is_vertex_shader(path: Path) -> bool:
    return _stages(path) == ["vertex"]


def _lone(path: Path, vertices: Sequence[Path]) -> EffectFile:
    """The effect whose only pass is this shader."""
    vertex = None
    if vertices and _stages(path)[0] == "fragment":
        namesakes = [each for each in vertices if _stem(each) == _stem(path)] or vertices
        beside = [each for each in namesakes if each.parent == path.parent] or namesakes
        if len(set(beside)) > 1:
            raise InputError(f"several vertex shaders could draw for {path}: give one, or name one like it")
        vertex = str(beside[0])
    return EffectFile(path, [PassEntry(str(path), LONE_PASS, vertex)])


def _stem(path: Path) -> str:
    while is_shader_file(path) or _is_effect(path):
        path = path.with_suffix("")
    return path.name


def stems(paths: Sequence[Path]) -> list[str]:
    """Each file's stem. Where files share one, their suffixes or else their folders tell them apart."""
    for name_of in (_stem, lambda path: path.name, lambda path: f"{path.absolute().parent.name}-{_stem(path)}"):
        if len(set(map(name_of, paths))) == len(set(paths)):
            return [slug(name_of(path)) or "shader" for path in paths]
    return [slug(_stem(path)) or "shader" for path in paths]


def _variant(
    include_folders: Sequence[Path], threads: int, effect: EffectFile, stem: str, defines: Mapping[str, str]
) -> Variant:
    name = " ".join([stem, *(f"{key}={value}" for key, value in defines.items())])

    @cache
    def shader(file: str, stage: str | None, macros: tuple[tuple[str, str], ...]) -> Shader:
        compiled = compile_shader(Path(file), dict(macros), [*include_folders, *effect.include], stage)
        return Shader(name if file == str(effect.path) else Path(file).name, compiled, reflect(compiled.code))

    def shaders(entry: PassEntry) -> tuple[PassEntry, Shader, Shader | None]:
        macros = tuple((entry.macros | dict(defines)).items())
        own, vertex = shader(entry.shader, None, macros), entry.vertex
        if not vertex and own.compiled.has_vertex_stage:
            vertex = entry.shader
        return entry, own, shader(vertex, "vertex", macros) if vertex else None

    try:
        with _pool(threads) as pool:
            passes = list(pool.map(shaders, effect.passes))
        try:
            return Variant(name, defines, effect, steps_of(passes))
        except InputError as error:
            raise InputError(f"{effect.path}: {error}") from None
    except CaseError as error:
        return Variant(name, defines, effect, (), f"{effect.path.name}: {error}")
