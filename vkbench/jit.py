"""A wrapper of numba's compiler, with the options and the caching that every kernel here uses."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from numba import njit

ROOT = Path(__file__).parents[1]
OWN_IMPORT = re.compile(r"^from (vkbench[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit` that releases the GIL, and caches its code if there is anywhere to write it."""

    def decorate(function: Callable[..., Any]) -> Any:
        compiled = njit(nogil=True, **options)(function)
        # numba refuses where neither the package's folder nor the user's can be written, as in many containers.
        with suppress(RuntimeError):
            compiled.enable_caching()
            # numba watches only the kernel's own file, but compiles in functions and constants from its imports.
            compiled._cache._cache_file._source_stamp = sources_digest(Path(function.__code__.co_filename))
        return compiled

    return decorate


@cache
def sources_digest(path: Path) -> str:
    """A hash of a source file and of every module of vkbench that it imports, directly or not."""
    texts, waiting = {}, [path]
    while waiting:
        if (file := waiting.pop()) not in texts and file.is_file():
            texts[file] = file.read_text(encoding="utf-8")
            for module, names in OWN_IMPORT.findall(texts[file]):
                base = ROOT.joinpath(*module.split("."))
                waiting += [base.with_suffix(".py"), *(base / f"{name}.py" for name in re.findall(r"\w+", names))]
    return sha256("".join(texts.values()).encode()).hexdigest()
