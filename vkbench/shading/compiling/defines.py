"""The combinations of macros' values, each of which makes a variant."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from vkbench.errors import InputError, argument
from vkbench.patterns import split_list
from vkbench.shading.compiling.compiler import compile_shader, sources_of
from vkbench.shading.compiling.languages import is_spirv, without_comments

IDENTIFIER = re.compile(r"\b[A-Za-z_]\w*")

Defines = Mapping[str, Sequence[str]]


def values_in(given: Any) -> list[str]:
    """The values of a define or a constant, from a number, a list or a text with commas."""
    values = split_list(given) if isinstance(given, str) else np.ravel(np.array(given, object)).tolist()
    return list(dict.fromkeys(str(int(value) if isinstance(value, bool) else value).strip() for value in values))


def combinations(defines: Defines) -> list[dict[str, str]]:
    for name, values in defines.items():
        if not (name.isascii() and name.isidentifier() and values and all(value.isprintable() for value in values)):
            raise InputError(f"a define needs a name and values, as in TAPS=4,8, and {name!r} is not one")
    return [dict(zip(defines, values, strict=True)) for values in product(*defines.values())]


def refuse_unused(defines: Defines, paths: Sequence[Path], include_folders: Sequence[Path] = ()) -> None:
    """Refuse a define that no shader uses, since its variants would be copies that agree in time and picture."""
    if not defines:
        return
    if not (paths := [path for path in paths if not is_spirv(path)]):
        raise InputError("defines do nothing to SPIR-V: give the shader's source, or use a specialization constant")
    texts = [without_comments(file.text) for path in paths for file in sources_of(path, include_folders).values()]
    words = set(IDENTIFIER.findall(" ".join(texts)))
    in_values = IDENTIFIER.findall(" ".join(value for values in defines.values() for value in values))
    for name in defines:
        if name in words or name in in_values:
            continue
        if not any(_changes_the_code(name, defines, path, include_folders) for path in paths):
            spellings = {word.lower(): word for word in sorted(words, reverse=True)}
            near = [spellings[word] for word in get_close_matches(name.lower(), spellings)]
            hint = f"did you mean {', '.join(near)}?" if near else "leave it out"
            raise InputError(f"{argument('defines')} names {name!r}, but no shader uses such a macro; {hint}")


def _changes_the_code(name: str, defines: Defines, path: Path, include_folders: Sequence[Path]) -> bool:
    """Whether a macro has an effect although its name is not in the text, as through `##` or a Slang import."""
    others = {key: values[0] for key, values in defines.items() if key != name}

    def code(chosen: dict[str, str]) -> bytes | None:
        try:
            return compile_shader(path, others | chosen, include_folders).code
        except InputError:
            return None

    return len({code(chosen) for chosen in [{}, *({name: value} for value in defines[name])]}) > 1
