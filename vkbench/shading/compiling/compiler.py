"""Compiles one shader file, with whichever compiler is installed."""

import re
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from vkbench.cache import cached_array
from vkbench.code_digest import code_digest
from vkbench.errors import InputError, argument, file_errors
from vkbench.gpu.shader_sources import INCLUDE, SourceFile, whole_source, with_includes
from vkbench.shading.compiling import programs
from vkbench.shading.compiling.languages import Sources, entry_points, has_stage_pragmas, is_spirv, language_of
from vkbench.shading.compiling.opengl import for_vulkan
from vkbench.shading.compiling.programs import Compilation
from vkbench.shading.compiling.retroarch import of_stage
from vkbench.shading.spirv.patches import with_variables_zeroed
from vkbench.shading.spirv.words import invalid, with_slang_as_hlsl

LARGEST_FILE_BYTES = 2**24
INCLUDES = "#extension GL_GOOGLE_include_directive : enable"
NEEDS_NEWER_SPIRV = re.compile(r"spir-?v[ _]?1[._][4-6]|spir-v version|vulkan ?1\.[23]", re.IGNORECASE)
# A validator says these of what is newer than itself, which the driver can still judge.
NEWER_THAN_VALIDATOR = re.compile(
    r"Invalid (capability operand|source language|SPIR-V binary version|opcode: [4-6]\d{3}\b)|one of these extensions"
)
# The compiler finds such files by itself, so a cache would not know when they change.
IMPORTS = re.compile(r"\b(import|__import|__include)\b|#\s*include\s+(?!\"vkbench-source-)")
# The directives at the top of a file, which no declaration may precede.
EXTENSIONS = re.compile(r"(?:\s*#\s*extension\b.*\n)*")
# glslang ignores the attribute on a plain struct, which then becomes a member of the global uniform buffer.
PUSHED_STRUCT = re.compile(r"(\[\[\s*vk::push_constant\s*\]\]\s*)(\w+)(?=\s+\w+\s*;)")


class Compiled(NamedTuple):
    code: bytes
    files: list[Path]
    """The shader's file and its includes."""
    source: str = ""
    """Their text, for a bug report."""
    initial_values: Mapping[str, list[float]] = MappingProxyType({})
    """The initialisers of an OpenGL shader's uniforms."""
    links_by_name: bool = False
    """Whether the compiler chose the locations of the stage's inputs and outputs."""
    has_vertex_stage: bool = False
    """Whether the file also holds the vertex shader that must draw for it."""


def sources_of(path: Path, include_folders: Sequence[Path] = ()) -> Sources:
    """The file's text and that of its includes. SPIR-V has none."""
    with file_errors(str(path)):
        if path.stat().st_size > LARGEST_FILE_BYTES or not path.is_file():
            raise InputError(f"{path}: give a shader, which is a file of at most {LARGEST_FILE_BYTES >> 20} MiB")
    for folder in include_folders:
        if not folder.is_dir():
            raise InputError(f"{argument('include')} takes a folder, and {folder} is not one")
    return {} if is_spirv(path) else with_includes(path, include_folders)


def compile_shader(
    path: Path, defines: Mapping[str, str] | None = None, include_folders: Sequence[Path] = (), stage: str | None = None
) -> Compiled:
    """Raises InputError if a source does not compile, and CaseError if SPIR-V is invalid.

    `stage` chooses among the stages of a file that has several. By default it is the fragment or compute shader.
    """
    sources, defines = sources_of(path, include_folders), defines or {}
    if is_spirv(path):
        with file_errors(str(path)):
            return Compiled(_validated(with_slang_as_hlsl(path.read_bytes())), [path])
    language, entries = language_of(path, sources), entry_points(path, sources)
    stage = stage or next(iter(entries))
    entry = entries.get(stage, "main")
    if language != "GLSL" and not any(re.search(rf"\b{entry}\b", file.text) for file in sources.values()):
        raise InputError(f"{path}: it has no {stage} entry point: name one main, or give the file that has it")
    has_both_stages = has_stage_pragmas(sources)
    kept = of_stage(sources, stage) if has_both_stages else sources
    texts = {real: _with_includes_renamed(file, sources) for real, file in kept.items()}
    if language == "HLSL":
        texts = {real: PUSHED_STRUCT.sub(r"\1ConstantBuffer<\2>", text) for real, text in texts.items()}
    glsl = for_vulkan(texts, stage) if language == "GLSL" else None
    copies = [_line(1, file.path) + (glsl.texts if glsl else texts)[real] for real, file in sources.items()]
    if glsl:
        copies[0] = _with_head(glsl.texts[path.resolve()], path, glsl.version, glsl.prelude)
    options = [f"-D{name}={value}" for name, value in defines.items()]
    options += [f"-I{each.absolute()}" for each in (path.parent, *include_folders)]
    job = Compilation(language, stage, entry, options, bool(glsl and glsl.is_relaxed))
    code = _cached(job, copies, path)
    if glsl and glsl.is_shadertoy:
        code = with_variables_zeroed(code)
    header = "".join(f"// Compiled with {key} defined as {value}.\n" for key, value in defines.items())
    compiled = Compiled(code, [path, *sources], header + whole_source(sources))
    if not glsl:
        return compiled
    located = rf"\blocation\b[^;{{]*\b{'out' if stage == 'vertex' else 'in'}\b"
    return compiled._replace(
        initial_values=glsl.initial_values,
        links_by_name=not re.search(located, compiled.source),
        has_vertex_stage=has_both_stages,
    )


def _validated(code: bytes) -> bytes:
    """Check a module with spirv-val, if that is installed. Without it, a bad module is left for the driver to find."""
    if validator := programs.program("spirv-val"):
        command = [validator, "--target-env", "vulkan1.3", "--scalar-block-layout", "-"]
        is_valid, said = programs.run(command, code)
        if not is_valid and not NEWER_THAN_VALIDATOR.search(said):
            raise invalid(said.strip().removeprefix("error: ").partition("\n")[0].rstrip("."))
    return code


def _copy_name(number: int) -> str:
    return f"vkbench-source-{number}"


def _with_includes_renamed(file: SourceFile, sources: Sources) -> str:
    numbers = {path: number for number, path in enumerate(sources)}
    lines = {name: f'#include "{_copy_name(numbers[path])}"' for name, path in file.included.items()}
    return INCLUDE.sub(lambda line: lines.get(line[1], line[0]), file.text)


def _line(number: int, path: Path) -> str:
    """The directive after which errors are reported under a file's own name and line numbers."""
    name = path.as_posix().replace('"', "'")
    return f'#line {number} "{name}"\n'


def _with_head(text: str, path: Path, version: str, prelude: str) -> str:
    extensions = EXTENSIONS.match(text)
    assert extensions
    head, rest = extensions[0], text[extensions.end() :]
    return (
        f"#version {version}\n{INCLUDES}\n{_line(1, path)}{head}{prelude}\n{_line(head.count(chr(10)) + 1, path)}{rest}"
    )


def _cached(job: Compilation, copies: Sequence[str], path: Path) -> bytes:
    names = ("glslang",) if job.is_relaxed else programs.COMPILERS[job.language]
    launchers = {name: launcher for name in names if (launcher := programs.launcher(name))}
    if not launchers:
        needed = "its loose uniforms need glslang" if job.is_relaxed else f"no compiler for {job.language} was found"
        raise InputError(f"{path}: {needed}: {programs.HOW_TO_INSTALL[job.language]}, or give the shader as SPIR-V")
    if any(map(IMPORTS.search, copies)):
        return _compiled(job, copies, launchers, path)
    versions = [(each, Path(str(each[-1])).stat().st_mtime_ns) for each in launchers.values()]
    key = ["spirv", code_digest(__file__), job, versions, *copies]
    return cached_array(key, lambda: np.frombuffer(_compiled(job, copies, launchers, path), np.uint8)).tobytes()


def _compiled(job: Compilation, copies: Sequence[str], launchers: Mapping[str, list[object]], path: Path) -> bytes:
    """HLSL's compilers each take a different part of the language, so all are tried. The first one's error counts."""
    errors = []
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, _copy_name(0)), Path(folder, "out.spv")
        # The compilers read copies, since glslang reads no byte order mark and no UTF-16.
        for number, copy in enumerate(copies):
            Path(folder, _copy_name(number)).write_bytes(f"{copy}\n".encode(errors="replace"))
        for compiler, launcher in list(launchers.items())[: None if job.language == "HLSL" else 1]:
            for vulkan in programs.SLANG_PROFILES:
                succeeded, said = programs.run([*launcher, *programs.arguments(compiler, job, vulkan, source, output)])
                if succeeded and output.exists():
                    return with_slang_as_hlsl(output.read_bytes())
                if not NEEDS_NEWER_SPIRV.search(said):
                    break
            errors.append(said.replace(str(source), str(path)))
    defines = " ".join(option.removeprefix("-D") for option in job.options if option.startswith("-D"))
    first = _first_error(errors[0], path)
    raise InputError(f"{first}{f' (with {defines})' if defines else ''}{_advice(first, job.language, launchers)}")


def _first_error(said: str, path: Path) -> str:
    # Slang gives the place on the next line, and the fuller message under a quotation.
    said = re.sub(r"error\[\w+\]: .*\n\s*--> (\S.*)\n(?:.*\n){2}.*?\^+ (.*)", r"\1: error: \2", said)
    lines = [line for line in said.splitlines() if not re.search("^WARNING|: warning", line)]
    errors = [line for line in lines if re.search(r"\berror\b(?!.*compilation)", line, re.IGNORECASE)]
    first = re.sub(r"^ERROR: |'' :\s+", "", (errors or lines or ["the compiler failed"])[0]).strip()
    return first if re.search(r":[0-9]+", first) else f"{path}: {first}"


def _advice(said: str, language: str, compilers: Collection[str]) -> str:
    if re.search(r"process include|(find|open) (or open )?(include )?file|file not found", said, re.IGNORECASE):
        return f". Add its folder with {argument('include')}"
    if re.search(r"missing entry point|entry point not found|no function found matching", said, re.IGNORECASE):
        return ". Name the entry point main, or give the file that has it"
    if re.search(r"bindless_texture|'sampler/image' : cannot construct", said):
        return ". Vulkan has no texture handles: declare an array of samplers, and index that"
    if "extension not supported" in said:
        return ". Install a newer compiler, or give the shader as SPIR-V"
    if re.search(r"undeclared identifier|undefined identifier|unknown variable", said):
        return f". Declare it, or define it with {argument('defines')} if your engine does"
    if language == "HLSL" and {"dxc", "slangc"}.isdisjoint(compilers):
        return ". glslang knows only part of HLSL: if the shader is right, install dxc or run `pip install slangpy`"
    return ". Correct the shader, or compile it yourself and give the SPIR-V"
