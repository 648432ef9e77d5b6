"""Turns users' shader files and defines into variants, with whichever compiler is installed."""

import json
import math
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from vkbench.errors import CaseError, InputError, file_errors
from vkbench.gpu.state import whole_source
from vkbench.results.files import slug
from vkbench.suites.shader.spirv import Module, reflect

STAGE_SUFFIXES = {".frag": "frag", ".fs": "frag", ".fsh": "frag", ".ps": "frag", ".comp": "comp", ".cs": "comp"}
LANGUAGE_SUFFIXES = (".glsl", ".hlsl", ".slang", ".spv")
OTHER_STAGE_SUFFIXES = (".vert", ".geom", ".tesc", ".tese", ".mesh", ".task", ".rgen")
MOST_VARIANTS = 64
LARGEST_FILE_BYTES, LONGEST_COMPILATION_SECONDS = 2**24, 120
# The programs that compile each language, in order of preference.
COMPILERS = {
    ".glsl": ("glslangValidator", "glslang", "glslc"),
    ".hlsl": ("dxc", "glslangValidator", "glslang"),
    ".slang": ("slangc",),
}
PACKAGES = {".glsl": "glslang (Debian and Ubuntu: glslang-tools)", ".hlsl": "dxc or glslang", ".slang": "Slang"}
INCLUDES = "#extension GL_GOOGLE_include_directive : enable"
VERSION = re.compile(r"^[ \t]*#[ \t]*version\b.*\n?", re.MULTILINE)
COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


@dataclass(frozen=True)
class Variant:
    name: str
    """The file's stem and the defines."""
    defines: Mapping[str, str]
    module: Module | None
    problem: str = ""
    """Why the variant cannot run, if it has no module."""
    source: str = ""


def is_shader_file(path: object) -> bool:
    return isinstance(path, str | os.PathLike) and Path(path).suffix.lower() in (*STAGE_SUFFIXES, *LANGUAGE_SUFFIXES)


def variants_of(paths: Sequence[Path], defines: Mapping[str, Sequence[str]]) -> list[Variant]:
    """A variant for each source file with each combination of the defines' values, and for each SPIR-V file."""
    for name, values in defines.items():
        if not (name.isascii() and name.isidentifier() and values and all(value.isprintable() for value in values)):
            raise InputError(f"a define needs a name and values, as in TAPS=4,8, and {name!r} is not one")
    if defines and all(path.suffix.lower() == ".spv" for path in paths):
        raise InputError("defines do nothing to SPIR-V: give the shader's source, or use a specialization constant")
    count = len(paths) * math.prod(map(len, defines.values()))
    if count > MOST_VARIANTS:
        raise InputError(f"these files and defines give {count} variants; the limit is {MOST_VARIANTS}")
    combinations = [dict(zip(defines, values, strict=True)) for values in product(*defines.values())]
    jobs = [
        (path, stem, chosen)
        for path, stem in zip(paths, _stems(paths), strict=True)
        for chosen in ([{}] if path.suffix.lower() == ".spv" else combinations)
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        variants = list(pool.map(lambda job: _variant(*job), jobs))
    seen = Counter[str]()
    for index, variant in enumerate(variants):
        seen[variant.name] += 1
        variants[index] = (
            replace(variant, name=f"{variant.name}-{seen[variant.name]}") if seen[variant.name] > 1 else variant
        )
    return variants


def _stems(paths: Sequence[Path]) -> list[str]:
    """Each file's stem. Where files share one, their suffixes or else their folders tell them apart."""

    def stem(path: Path) -> str:
        while is_shader_file(path):
            path = path.with_suffix("")
        return path.name

    for name_of in (stem, lambda path: path.name, lambda path: f"{path.absolute().parent.name}-{stem(path)}"):
        if len(set(map(name_of, paths))) == len(set(paths)):
            return [slug(name_of(path)) or "shader" for path in paths]
    return [slug(stem(path)) or "shader" for path in paths]


def _variant(path: Path, stem: str, defines: Mapping[str, str]) -> Variant:
    name = " ".join([stem, *(f"{key}={value}" for key, value in defines.items())])
    with file_errors(str(path)):
        if path.exists() and (not path.is_file() or path.stat().st_size > LARGEST_FILE_BYTES):
            raise InputError(f"{path}: it is not a file of at most {LARGEST_FILE_BYTES >> 20} MiB, as a shader is")
        data = path.read_bytes()
    try:
        is_compiled = path.suffix.lower() == ".spv"
        module = reflect(data if is_compiled else _compiled(path, data, defines))
        if is_compiled:
            _validate(path)
    except CaseError as error:
        return Variant(name, defines, None, f"{path}: {error}")
    header = "".join(f"// Compiled with {key} defined as {value}.\n" for key, value in defines.items())
    return Variant(name, defines, module, source="" if is_compiled else header + whole_source(path))


def _program(*names: str) -> str | None:
    sdk = [str(Path(os.environ["VULKAN_SDK"], "bin"))] if os.environ.get("VULKAN_SDK") else []
    folders = os.pathsep.join([os.environ.get("PATH", ""), *sdk])
    return next(filter(None, (shutil.which(name, path=folders) for name in names)), None)


def _run(command: Sequence[object], text: str = "") -> tuple[bool, str]:
    """Whether a tool succeeded, and what it printed."""
    try:
        done = subprocess.run(
            list(map(str, command)), input=text.encode(), capture_output=True, timeout=LONGEST_COMPILATION_SECONDS
        )
    except subprocess.TimeoutExpired:
        return False, f"error: {Path(str(command[0])).name} took over {LONGEST_COMPILATION_SECONDS} s"
    return not done.returncode, (done.stdout + done.stderr).decode(errors="replace")


def _validate(path: Path) -> None:
    """Check a module with spirv-val, if that is installed. Without it, a bad module is left for the driver to find."""
    if validator := _program("spirv-val"):
        is_valid, said = _run([validator, "--target-env", "vulkan1.3", "--scalar-block-layout", path.absolute()])
        if not is_valid:
            raise CaseError(f"invalid SPIR-V: {said.strip().removeprefix('error: ').partition(chr(10))[0]}")


def _compiled(path: Path, data: bytes, defines: Mapping[str, str]) -> bytes:
    suffixes, text = [suffix.lower() for suffix in path.suffixes], data.decode(json.detect_encoding(data), "replace")
    if set(suffixes) & set(OTHER_STAGE_SUFFIXES):
        raise InputError(f"{path}: vkbench times fragment and compute shaders only")
    language = path.suffix.lower() if path.suffix.lower() in COMPILERS else ".glsl"
    guessed = "comp" if re.search(r"\blocal_size_x|\bnumthreads\b", COMMENT.sub("", text)) else "frag"
    stage = next((STAGE_SUFFIXES[suffix] for suffix in reversed(suffixes) if suffix in STAGE_SUFFIXES), guessed)
    compiler = _program(*COMPILERS[language])
    if not compiler:
        raise InputError(f"{path}: no compiler found: install {PACKAGES[language]}, or give the shader as SPIR-V")
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "shader.spv")
        options = [*(f"-D{name}={value}" for name, value in defines.items()), f"-I{path.absolute().parent}"]
        command = _command(compiler, language, stage, path, options, output)
        succeeded, said = _run(command, _located(text, path, language))
        if succeeded and output.exists():
            return output.read_bytes()
    errors = [line for line in said.splitlines() if "error" in line.lower() and "compilation" not in line.lower()]
    first = re.sub(r"^ERROR: |'' :\s+", "", (errors or said.splitlines() or ["the compiler failed"])[0]).strip()
    given = f" (with {' '.join(f'{name}={value}' for name, value in defines.items())})" * bool(defines)
    raise InputError(f"{first if re.search(r':[0-9]+', first) else f'{path}: {first}'}{given}")


def _located(text: str, path: Path, language: str) -> str:
    """The source with includes allowed, and with lines that errors report under the file's own name and numbers."""
    name = path.as_posix().replace('"', "'")
    if language != ".glsl":
        return f'#line 1 "{name}"\n{text}'
    version = VERSION.search(text)
    head, rest = (text[: version.end()], text[version.end() :]) if version else ("#version 450\n", text)
    first_line = head.count("\n") + 1 if version else 1
    return f'{head}{INCLUDES}\n#line {first_line} "{name}"\n{rest}'


def _command(compiler: str, language: str, stage: str, path: Path, options: list[str], output: Path) -> list[object]:
    """The command for a compiler. glslang and glslc read the source from their input, and the others from its file."""
    kind = Path(compiler).stem.lower()
    if kind == "dxc":
        profile = "cs_6_2" if stage == "comp" else "ps_6_2"
        return [
            compiler,
            "-spirv",
            "-fspv-target-env=vulkan1.1",
            "-T",
            profile,
            "-E",
            "main",
            *options,
            "-Fo",
            output,
            path.absolute(),
        ]
    if kind == "slangc":
        entry = ["-entry", "main", "-stage", "compute" if stage == "comp" else "fragment"]
        return [compiler, path.absolute(), "-target", "spirv", "-profile", "spirv_1_3", *entry, *options, "-o", output]
    if kind == "glslc":
        automatic = ("-fauto-bind-uniforms", "-fauto-map-locations")
        return [compiler, f"-fshader-stage={stage}", "--target-env=vulkan1.1", *automatic, *options, "-o", output, "-"]
    hlsl = ("-D", "-e", "main") if language == ".hlsl" else ()
    automatic = ("--auto-map-bindings", "--auto-map-locations")
    return [compiler, "--stdin", "-S", stage, "--target-env", "vulkan1.1", *hlsl, *automatic, *options, "-o", output]
