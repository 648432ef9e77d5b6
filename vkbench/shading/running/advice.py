"""Adds the user's next step to what the device layer says that a device lacks."""

from collections.abc import Iterator
from contextlib import contextmanager

from vkbench.errors import UnsupportedError

NEXT = ". To run it, "


@contextmanager
def unsupported_advice(advice: str) -> Iterator[None]:
    """The innermost advice is the most specific, so it stays the only one."""
    try:
        yield
    except UnsupportedError as error:
        if NEXT in str(error):
            raise
        raise UnsupportedError(f"{error}{NEXT}{advice}") from None
