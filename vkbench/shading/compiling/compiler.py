"""Compiles one shader file, with whichever compiler is installed."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from vkbench.errors import CaseError, InputError, argument, file_errors
from vkbench.gpu.shader_sources import INCLUDE, SourceFile, whole_source, with_includes
from vkbench.shading.compiling import programs
from vkbench.shading.compiling.languages import entry_points, is_spirv, language_of
from vkbench.shading.compiling.opengl import for_vulkan
from vkbench.shading.compiling.programs import Compilation
from vkbench.shading.spirv.words import with_slang_as_hlsl

LARGEST_FILE_BYTES = 2**24
INCLUDES = "#extension GL_GOOGLE_include_directive : enable"
NEEDS_NEWER_SPIRV = re.compile(r"spir-?v[ _]?(version )?1[._][4-6]|vulkan ?1\.[23]", re.IGNORECASE)
# A validator says these of what is newer than itself, which the driver can still judge.
NEWER_THAN_VALIDATOR = re.compile("Invalid capability operand|Invalid SPIR-V binary version")
# The directives at the top of a file, which no declaration may precede.
EXTENSIONS = re.compile(r"(?:\s*#\s*extension\b.*\n)*")

Sources = dict[Path, SourceFile]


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
    text = sources[path.resolve()].text
    language, entries = language_of(path, text), entry_points(path, text)
    stage = stage or next(iter(entries))
    texts = {real: _with_includes_renamed(file, sources) for real, file in sources.items()}
    glsl = for_vulkan(texts, stage) if language == "GLSL" else None
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # The compilers read copies, since glslang reads no byte order mark and no UTF-16.
        for number, (real, file) in enumerate(sources.items()):
            copy = _line(1, file.path) + (glsl.texts if glsl else texts)[real]
            if glsl and not number:
                copy = _with_head(glsl.texts[real], path, glsl.version, glsl.prelude)
            (folder / _copy_name(number)).write_bytes(f"{copy}\n".encode(errors="replace"))
        options = [f"-D{name}={value}" for name, value in defines.items()]
        options += [f"-I{each.absolute()}" for each in (folder, path.parent, *include_folders)]
        is_relaxed, entry = bool(glsl and glsl.is_relaxed), entries.get(stage, "main")
        job = Compilation(folder / _copy_name(0), folder / "out.spv", language, stage, entry, options, is_relaxed)
        code = _first_that_compiles(job, path, defines)
    header = "".join(f"// Compiled with {key} defined as {value}.\n" for key, value in defines.items())
    compiled = Compiled(code, [path, *sources], header + whole_source(sources))
    if not glsl:
        return compiled
    located = rf"\blocation\b[^;{{]*\b{'out' if stage == 'vertex' else 'in'}\b"
    return compiled._replace(initial_values=glsl.initial_values, links_by_name=not re.search(located, compiled.source))


def _validated(code: bytes) -> bytes:
    """Check a module with spirv-val, if that is installed. Without it, a bad module is left for the driver to find."""
    if validator := programs.program("spirv-val"):
        command = [validator, "--target-env", "vulkan1.3", "--scalar-block-layout", "-"]
        is_valid, said = programs.run(command, code)
        if not is_valid and not NEWER_THAN_VALIDATOR.search(said):
            first = said.strip().removeprefix("error: ").partition("\n")[0].rstrip(".")
            raise CaseError(f"invalid SPIR-V: {first}. Compile it again, or give its source")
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


def _first_that_compiles(job: Compilation, path: Path, defines: Mapping[str, str]) -> bytes:
    """HLSL's compilers each take a different part of the language, so all are tried. The first one's error counts."""
    errors = []
    for compiler in ("glslang",) if job.is_relaxed else programs.COMPILERS[job.language]:
        if not (launcher := programs.launcher(compiler)):
            continue
        for vulkan in programs.SLANG_PROFILES:
            succeeded, said = programs.run([*launcher, *programs.arguments(compiler, job._replace(vulkan=vulkan))])
            if succeeded and job.output.exists():
                return with_slang_as_hlsl(job.output.read_bytes())
            if not NEEDS_NEWER_SPIRV.search(said):
                break
        errors.append(said)
        if job.language != "HLSL":
            break
    if not errors:
        needed = "its loose uniforms need glslang" if job.is_relaxed else f"no compiler for {job.language} was found"
        raise InputError(f"{path}: {needed}: {programs.HOW_TO_INSTALL[job.language]}, or give the shader as SPIR-V")
    given = f" (with {' '.join(f'{name}={value}' for name, value in defines.items())})" if defines else ""
    raise InputError(f"{_first_error(errors[0].replace(str(job.source), str(path)), path)}{given}{_advice(errors[0])}")


def _first_error(said: str, path: Path) -> str:
    said = re.sub(r"(error\[\w+\]: .*)\n\s*--> (\S.*)", r"\2: \1", said)  # Slang gives the place on the next line.
    errors = [line for line in said.splitlines() if "error" in line.lower() and "compilation" not in line.lower()]
    first = re.sub(r"^ERROR: |'' :\s+", "", (errors or said.splitlines() or ["the compiler failed"])[0]).strip()
    return first if re.search(r":[0-9]+", first) else f"{path}: {first}"


def _advice(said: str) -> str:
    if re.search(r"process include|(find|open) (or open )?(include )?file|file not found", said, re.IGNORECASE):
        return f". Add its folder with {argument('include')}"
    if re.search(r"missing entry point|entry point not found|no function found matching", said, re.IGNORECASE):
        return ". Name the entry point main, or give the file that has it"
    if re.search(r"undeclared identifier|undefined identifier|unknown variable", said):
        return f". Declare it, or define it with {argument('defines')} if your engine does"
    return ". Correct the shader, or compile it yourself and give the SPIR-V"
