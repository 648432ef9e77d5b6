"""Rewrites shaders for OpenGL, OpenGL ES, WebGL, Shadertoy and RetroArch for Vulkan. Every line keeps its number."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vkbench.shading.compiling.languages import STRUCT, VERSION, without_comments
from vkbench.shading.compiling.subroutines import without_subroutines

PRECISION = r"(?:(?:lowp|mediump|highp)\s+)?"
OPAQUE = r"[iu]?(?:sampler|texture|image|subpassInput)\w*|accelerationStructure\w*"
LOOSE_UNIFORM = re.compile(
    rf"\buniform\s+{PRECISION}(?!{OPAQUE}|lowp|mediump|highp|\w+only|restrict|coherent)\w+(?:\[\w*\])?\s+\w+\s*[\[;,=]"
)
INITIALISED = re.compile(rf"(\buniform\s+{PRECISION}\w+(?:\[\w*\])?\s+(\w+)\s*(?:\[\w*\])?)\s*=([^;]*);")
# RetroArch declares a uniform's label, default and range in this way.
PARAMETER = re.compile(r'#[ \t]*pragma[ \t]+parameter[ \t]+(\w+)(?:[ \t]*".*"[ \t]*(\S+))?.*')
SAMPLER_MEMBER = re.compile(rf"({PRECISION}[iu]?sampler\w+)\s+(\w+)\s*;")
LEGACY_WORDS = re.compile(r"\b(?:varying|attribute|gl_FragColor|gl_FragData)\b|\btexture(?:2D|Cube)\s*\(")
LEGACY_LOOKUP = re.compile(r"\btexture(?:[123]D|Cube)(Proj)?(Lod|Grad)?(?:EXT|ARB)?(?=\s*\()")
# These are keywords or functions for Vulkan, and may be the names of variables for OpenGL.
VULKAN_WORD_AS_NAME = re.compile(r"\b(?:sampler\w+|float|int|vec[234])\s+(sampler|texture|sample|buffer)\s*[;,)=]")
# Vulkan has these built in, and refuses a shader that asks for them.
CORE_EXTENSIONS = re.compile(
    r"#\s*extension\s+GL_(?:OES_(?:standard_derivatives|EGL_image_external\w*)|EXT_shader_texture_lod|EXT_draw_buffers|EXT_frag_depth)\b.*"
)
# Desktop drivers take these layout qualifiers in any version.
LAYOUT_EXTENSIONS = ("shading_language_420pack", "separate_shader_objects", "explicit_uniform_location")
SHADERTOY_UNIFORMS = {
    "iResolution": "vec3 iResolution",
    "iMouse": "vec4 iMouse",
    "iDate": "vec4 iDate",
    "iFrame": "int iFrame",
    "iChannelTime": "float iChannelTime[4]",
    "iChannelResolution": "vec3 iChannelResolution[4]",
    **{name: f"float {name}" for name in ("iTime", "iGlobalTime", "iTimeDelta", "iFrameRate", "iSampleRate")},
}
SHADERTOY_MAIN = "void main() { mainImage(shadertoy_colour, gl_FragCoord.xy); }"


class ForVulkan(NamedTuple):
    texts: dict[Path, str]
    """The files without their version lines."""
    version: str
    """What follows `#version`, which may include further directives."""
    prelude: str
    """The declarations that go before the first line which is no directive."""
    is_relaxed: bool
    """Whether it needs the relaxed rules that only glslang has, as loose uniforms do."""
    initial_values: dict[str, list[float]]
    """The initialisers of uniforms, which Vulkan has no place for."""
    is_shadertoy: bool


def for_vulkan(texts: Mapping[Path, str], stage: str) -> ForVulkan:
    """`texts` are the shader's file and then its includes."""
    codes = {path: without_subroutines(without_comments(text)) for path, text in texts.items()}
    main, whole = next(iter(codes)), "\n".join(codes.values())
    declared = VERSION.search(whole)
    number, is_es = (int(declared[1]), declared[2] == "es" or declared[1] == "100") if declared else (450, False)
    is_legacy = bool(LEGACY_WORDS.search(whole)) and (number < 420 or not declared)
    is_relaxed = bool(LOOSE_UNIFORM.search(whole) or re.search(r"\bgl_(Vertex|Instance)ID\b|\batomic_uint\b", whole))
    changes: list[tuple[re.Pattern[str] | str, str]] = [(VERSION, "\n"), (CORE_EXTENSIONS, ""), (PARAMETER, "")]
    changes.append((r"\bsamplerExternalOES\b", "sampler2D"))
    prelude = []
    if is_legacy:
        changes += _legacy_changes(stage)
        prelude += _legacy_outputs(whole)
    for word in set(VULKAN_WORD_AS_NAME.findall(whole)):
        changes.insert(0, (rf"\b{word}\b(?!\s*\()", f"{word}_"))
    is_shadertoy = bool(re.search(r"\bmainImage\b", whole)) and not re.search(r"\bvoid\s+main\s*\(", whole)
    if is_shadertoy:
        prelude += _shadertoy_declarations(whole)
        codes[main] += f"\n{SHADERTOY_MAIN}\n"
    changes += _samplers_out_of_structs(whole)
    for path, code in codes.items():
        for pattern, replacement in changes:
            code = re.sub(pattern, replacement, code)
        codes[path] = INITIALISED.sub(lambda found: f"{found[1]};" + "\n" * found[3].count("\n"), code)
    version = f"{max(number, 310)} es" if is_es else str(max(number, 330))
    if not is_es and number < 430:
        version += "".join(f"\n#extension GL_ARB_{name} : enable" for name in LAYOUT_EXTENSIONS)
    return ForVulkan(codes, version, " ".join(prelude), is_relaxed, _initial_values(whole), is_shadertoy)


def _legacy_changes(stage: str) -> list[tuple[re.Pattern[str] | str, str]]:
    return [
        (r"\bvarying\b", "out" if stage == "vertex" else "in"),
        (r"\battribute\b", "in"),
        (r"\bgl_(FragColor|FragData)\b", r"\1"),
        (r"\bgl_FragDepthEXT\b", "gl_FragDepth"),
        (LEGACY_LOOKUP, r"texture\1\2"),
    ]


def _legacy_outputs(code: str) -> list[str]:
    if indices := re.findall(r"\bgl_FragData\s*\[\s*(\d*)", code):
        return [f"layout(location = 0) out highp vec4 FragData[{1 + max(int(each or 0) for each in indices)}];"]
    return ["layout(location = 0) out highp vec4 FragColor;"] if "gl_FragColor" in code else []


def _shadertoy_declarations(code: str) -> list[str]:
    """Shadertoy's output, and those of its inputs that the shader uses and does not declare."""
    wanted = set(re.findall(r"\bi[A-Z]\w+", code)) - set(re.findall(r"(?:uniform[\w\s]*|#\s*define)\s(i\w+)", code))
    members = "".join(f"highp {member}; " for name, member in SHADERTOY_UNIFORMS.items() if name in wanted)
    return [
        "layout(location = 0) out highp vec4 shadertoy_colour;",
        *([f"uniform Shadertoy {{ {members}}};"] if members else []),
        *(f"uniform sampler2D iChannel{number};" for number in range(4) if f"iChannel{number}" in wanted),
    ]


def _samplers_out_of_structs(code: str) -> list[tuple[re.Pattern[str] | str, str]]:
    """The changes that make `material.diffuse` a uniform named `material_diffuse`, since no block holds a sampler."""
    changes: list[tuple[re.Pattern[str] | str, str]] = []
    for struct in STRUCT.finditer(code):
        if not (samplers := SAMPLER_MEMBER.findall(struct[2])):
            continue
        rest = SAMPLER_MEMBER.sub("", struct[2])
        changes.append(
            (re.escape(struct[0]), f"struct {struct[1]} {{{rest if rest.strip() else f'int unused;{rest}'}}}")
        )
        for uniform in re.finditer(rf"\buniform\s+{struct[1]}\s+(\w+)\s*(\[\w+\])?\s*;", code):
            name, length = uniform[1], uniform[2] or ""
            declarations = "".join(f" uniform {kind} {name}_{member}{length};" for kind, member in samplers)
            changes.append((re.escape(uniform[0]), uniform[0] + declarations))
            changes += [(rf"\b{name}(\[[^\]]*\])?\.{member}\b", rf"{name}_{member}\1") for _, member in samplers]
    return changes


def _initial_values(code: str) -> dict[str, list[float]]:
    """The initialisers that are plain numbers, or constructors of them."""
    values = {}
    for *_, name, expression in (*INITIALISED.findall(code), *PARAMETER.findall(code)):
        words = re.sub(r"\w+\s*(\[\w*\])?\s*\(|[(){},]", " ", expression).split()
        with suppress(ValueError):
            values[name] = [float({"true": "1", "false": "0"}.get(word, word).rstrip("fFuU")) for word in words]
    return values
