"""Tells a shader file's language, its stages and their entry points, from its name and its text."""

import os
import re
from pathlib import Path

from vkbench.errors import InputError
from vkbench.gpu.shader_sources import SourceFile

STAGE_SUFFIXES = {
    **dict.fromkeys((".vert", ".vs", ".vsh", ".vp"), "vertex"),
    **dict.fromkeys((".frag", ".fs", ".fsh", ".fp", ".ps", ".psh"), "fragment"),
    **dict.fromkeys((".comp", ".cs", ".csh"), "compute"),
}
LANGUAGE_SUFFIXES = (".glsl", ".hlsl", ".slang", ".spv")
OTHER_STAGE_SUFFIXES = (".geom", ".gs", ".tesc", ".tese", ".mesh", ".task", ".rgen", ".rchit", ".rahit", ".rmiss")
COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
VERSION = re.compile(r"^[ \t]*#[ \t]*version[ \t]+(\d+)[ \t]*(\w*).*\n?", re.MULTILINE)
HLSL_WORDS = re.compile(r":\s*SV_\w+|\[\s*numthreads\b", re.IGNORECASE)
# A function with its attributes: these, its type, its name, its parameters and its semantic.
FUNCTION = re.compile(
    r"((?:\[[^\n;{}]*\]\s*)*)\b([\w<>]+)\s+(\w+)\s*\(((?:[^(){};]|\([^(){};]*\))*)\)\s*(?::\s*(\w+)\s*)?\{"
)
STRUCT = re.compile(r"\bstruct\s+(\w+)\s*\{([^{}]*)\}")
ATTRIBUTE_STAGES = {"vertex": "vertex", "fragment": "fragment", "pixel": "fragment", "compute": "compute"}
COMPUTE_WORDS = re.compile(r"\blocal_size_x|\bnumthreads\b|\bgl_(Global|Local)Invocation|\bgl_WorkGroupID\b")
STAGE_PRAGMA = re.compile(r"#[ \t]*pragma[ \t]+stage[ \t]+(vertex|fragment)\b")

Sources = dict[Path, SourceFile]
"""A shader's file, and then its includes."""


def is_shader_file(path: object) -> bool:
    return isinstance(path, str | os.PathLike) and Path(path).suffix.lower() in (*STAGE_SUFFIXES, *LANGUAGE_SUFFIXES)


def is_spirv(path: Path) -> bool:
    return path.suffix.lower() == ".spv"


def without_comments(text: str) -> str:
    """The text with a space for each comment, and with its lines kept."""
    return COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), text)


def has_stage_pragmas(sources: Sources) -> bool:
    return any(STAGE_PRAGMA.search(without_comments(file.text)) for file in sources.values())


def _codes(sources: Sources) -> tuple[str, str]:
    """The code without comments: the file's own, and all of it."""
    codes = [without_comments(file.text) for file in sources.values()]
    return codes[0], "\n".join(codes)


def language_of(path: Path, sources: Sources) -> str:
    """GLSL, HLSL or Slang. HLSL is also kept in files that are named for their stage."""
    suffixes, (code, _) = [suffix.lower() for suffix in path.suffixes], _codes(sources)
    if ".slang" in suffixes:
        return "GLSL" if has_stage_pragmas(sources) else "Slang"
    return "HLSL" if ".hlsl" in suffixes or (HLSL_WORDS.search(code) and not VERSION.search(code)) else "GLSL"


def entry_points(path: Path, sources: Sources) -> dict[str, str]:
    """The function of each stage that the file holds. A fragment or a compute shader comes first."""
    if has_stage_pragmas(sources):
        return {"fragment": "main", "vertex": "main"}
    (code, whole), is_glsl = _codes(sources), language_of(path, sources) == "GLSL"
    found = {} if is_glsl else _marked_functions(code, whole)
    # A permutation is often a file of macros that includes the shader itself.
    is_wrapper = not (found or re.search(r"\bmain(Image)?\s*\(", code))
    if is_wrapper and not is_glsl:
        found = _marked_functions(whole, whole)
    if stage := _named_stage(path):
        return {stage: found.get(stage, "main")}
    if found:
        return dict(sorted(found.items(), key=lambda each: each[0] == "vertex"))
    if COMPUTE_WORDS.search(whole if is_wrapper else code):
        return {"compute": "main"}
    is_vertex = re.search(r"\bgl_Position\b", code) and not re.search(r"\bgl_Frag|\bFRAGMENT\b", code)
    return {"vertex" if is_vertex else "fragment": "main"}


def _named_stage(path: Path) -> str | None:
    """The stage that the last such suffix gives, so that skinned.mesh.frag is a fragment shader."""
    for suffix in (suffix.lower() for suffix in reversed(path.suffixes)):
        if suffix in OTHER_STAGE_SUFFIXES:
            raise InputError(f"{path}: vkbench takes vertex, fragment and compute shaders only: leave this file out")
        if suffix in STAGE_SUFFIXES:
            return STAGE_SUFFIXES[suffix]
    return None


def _marked_functions(code: str, with_includes: str) -> dict[str, str]:
    """For each stage, `main` or else the first function whose attributes or semantics say that it is of that stage."""
    structs, found = dict(STRUCT.findall(with_includes)), dict[str, str]()
    for attributes, kind, name, parameters, semantic in FUNCTION.findall(code):
        words = re.findall(r"\w+", " ".join([semantic, kind, *re.findall(r"\bout\b[^,]*", parameters)]))
        outputs = " ".join(structs.get(word, word) for word in words).lower()
        if attribute := re.search(r'shader\s*\(\s*"(\w+)"', attributes):
            stage = ATTRIBUTE_STAGES.get(attribute[1])
        elif "numthreads" in attributes:
            stage = "compute"
        elif "sv_target" in outputs or "sv_depth" in outputs:
            stage = "fragment"
        else:
            stage = "vertex" if "sv_position" in outputs else None
        if stage and (stage not in found or name == "main"):
            found[stage] = name
    return found
