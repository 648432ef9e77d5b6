"""A check as data, which a bug report's replay can apply to a driver's output with no reference at hand."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from typing import Any, NamedTuple

import numpy as np

from vkbench.texture.formats import Format

_ARE_KEPT = ContextVar("criteria are kept", default=False)


class Bits(NamedTuple):
    """Some bits of each word in a view of downloaded data. An integer is shifted down to the mask's lowest bit."""

    words: np.ndarray
    mask: int


Values = np.ndarray | Bits


class Ranges(NamedTuple):
    """Each value must lie in a range of its own."""

    what: str
    values: Values
    """A view of downloaded data, or a whole download that has been decoded. The shape is (rows, columns, channels)."""
    low: np.ndarray | float
    high: np.ndarray | float
    judged: np.ndarray | None = None
    """The (rows, columns) pixels that count, if not all do."""
    choice: str = ""
    """A name for one of several behaviours that Vulkan allows. It is enough that the ranges of one choice hold."""
    decoded_from: tuple[Format, np.ndarray] | None = None
    """The format and the (rows, columns, bytes) download behind `values`, if they are not an image's first level."""


class Statistic(NamedTuple):
    """A function of `reference.measures` must give a number in a range."""

    what: str
    function: Callable[..., float]
    arguments: Sequence[Any]
    """Plain numbers and lists, and views of downloaded data, which the function is given as flat lists."""
    low: float = -inf
    high: float = inf


Criterion = Ranges | Statistic
Criteria = Callable[[], Iterable[Criterion]]


def are_kept() -> bool:
    return _ARE_KEPT.get()


@contextmanager
def keeping_criteria() -> Iterator[None]:
    """Let checks keep their criteria. Otherwise they drop them, since criteria hold on to whole downloads."""
    token = _ARE_KEPT.set(True)
    try:
        yield
    finally:
        _ARE_KEPT.reset(token)
