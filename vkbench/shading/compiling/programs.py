"""Finds the compilers that are installed, and knows their command lines."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

LONGEST_COMPILATION_SECONDS = 120
# The compilers of each language, in order of preference.
COMPILERS = {"GLSL": ("glslang", "glslc"), "HLSL": ("dxc", "glslang", "glslc", "slangc"), "Slang": ("slangc",)}
HOW_TO_INSTALL = {
    "GLSL": "install glslang (Debian and Ubuntu: glslang-tools)",
    "HLSL": "install dxc or glslang",
    "Slang": "install slangc, or run `pip install slangpy`",
}
SHORT_STAGES = {"vertex": "vert", "fragment": "frag", "compute": "comp"}
DXC_PROFILES = {"vertex": "vs_6_5", "fragment": "ps_6_5", "compute": "cs_6_5"}
# The version of SPIR-V that each version of Vulkan takes.
SLANG_PROFILES = {"1.1": "spirv_1_3", "1.2": "spirv_1_5", "1.3": "spirv_1_6"}


class Compilation(NamedTuple):
    """What to ask of a compiler."""

    language: str
    stage: str
    entry_point: str
    options: Sequence[str]
    """The -D and -I options, which all compilers spell alike."""
    is_relaxed: bool


def program(*names: str) -> str | None:
    sdk = [str(Path(os.environ["VULKAN_SDK"], "bin"))] if os.environ.get("VULKAN_SDK") else []
    folders = os.pathsep.join([os.environ.get("PATH", ""), *sdk])
    return next(filter(None, (shutil.which(name, path=folders) for name in names)), None)


def run(command: Sequence[object], given: bytes = b"") -> tuple[bool, str]:
    """Whether a tool succeeded, and what it printed."""
    words = list(map(str, command))
    try:
        done = subprocess.run(words, input=given, capture_output=True, timeout=LONGEST_COMPILATION_SECONDS)
    except subprocess.TimeoutExpired:
        return False, f"error: {Path(words[0]).name} took over {LONGEST_COMPILATION_SECONDS} s: simplify the shader"
    return not done.returncode, (done.stdout + done.stderr).decode(errors="replace")


def launcher(compiler: str) -> list[object] | None:
    """The start of a compiler's command line, if it is installed."""
    if found := program("glslangValidator", "glslang") if compiler == "glslang" else program(compiler):
        return [found]
    package = find_spec("slangpy") if compiler == "slangc" else None
    if package and package.origin:
        for library in sorted(Path(package.origin).parent.glob("*slang-compiler*")):
            if {".so", ".dll", ".dylib"} & set(library.suffixes):
                return [sys.executable, "-I", "-S", Path(__file__).with_name("slangc.py"), library]
    return None


def arguments(compiler: str, job: Compilation, vulkan: str, source: Path, output: Path) -> list[object]:
    """The rest of the command line, for a version of Vulkan."""
    is_hlsl, own = job.language == "HLSL", list[object]()
    options = [f"-I{source.parent}", *job.options]
    if compiler == "dxc":
        own += ["-spirv", f"-fspv-target-env=vulkan{vulkan}", "-T", DXC_PROFILES[job.stage], "-E", job.entry_point]
        return [*own, *options, source, "-Fo", output]
    if compiler == "slangc":
        own += ["-lang", "slang", "-target", "spirv", "-profile", SLANG_PROFILES[vulkan], "-preserve-params"]
        return [*own, *options, source, "-entry", job.entry_point, "-stage", job.stage, "-o", output]
    if compiler == "glslc":
        own += ["-x", "hlsl", f"-fentry-point={job.entry_point}"] if is_hlsl else ["-x", "glsl"]
        own += [f"-fshader-stage={job.stage}", f"--target-env=vulkan{vulkan}"]
        return [*own, "-fauto-bind-uniforms", "-fauto-map-locations", *options, source, "-o", output]
    own += ["-D", "-e", job.entry_point] if is_hlsl else ["-R"]
    own += ["-S", SHORT_STAGES[job.stage], "--target-env", f"vulkan{vulkan}", "--quiet", "-w"]
    return [*own, "--auto-map-bindings", "--auto-map-locations", *options, source, "-o", output]
