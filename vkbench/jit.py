"""numba's compiler, as every kernel here uses it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit` that releases the GIL, and caches its code if there is anywhere to write it."""

    def decorate(function: Callable[..., Any]) -> Any:
        compiled = njit(nogil=True, **options)(function)
        # numba refuses where neither the package's folder nor the user's can be written, as in many containers.
        with suppress(RuntimeError):
            compiled.enable_caching()
        return compiled

    return decorate
