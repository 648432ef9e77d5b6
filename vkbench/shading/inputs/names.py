"""The names in users' shaders, as words to recognise and in errors."""

import re
from collections.abc import Iterable

from vkbench.errors import InputError, argument

WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# These say where a value comes from, and not what it is.
PREFIXES = ("in", "out", "input", "frag", "fs", "vs", "v", "f", "u", "i", "a", "g", "m", "ubo")
MOST_NAMES_LISTED = 24


def spoken(name: str) -> str:
    """A name as lower-case words with spaces between them, so that inLightVec and light_vec are both `light vec`."""
    words = [word.lower() for word in WORD.findall(name)]
    while words[1:] and words[0] in PREFIXES:
        words.pop(0)
    return " ".join(words)


def wrong_name(option: str, name: str, kinds: str, known: Iterable[str]) -> InputError:
    names = list(dict.fromkeys(known))
    listed = ", ".join(names[:MOST_NAMES_LISTED]) + (", ..." if names[MOST_NAMES_LISTED:] else "")
    ending = f"the {kinds} are: {listed}" if names else f"the shaders have no {kinds} for it: leave it out"
    return InputError(f"{argument(option)} names {name!r}, but {ending}")
