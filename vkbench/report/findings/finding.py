"""A finding, and the words in which findings quote a table's rows."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from vkbench.report import words
from vkbench.results.presentation import TIME_NAME
from vkbench.results.schema import Case
from vkbench.results.suite_results import SuiteResults, number, trusted_time

MOST_LISTED = 3


class Finding(NamedTuple):
    topic: str
    text: str
    rows: Sequence[str] = ()
    """The ids of the cases that it speaks of."""
    warning: bool = False


def amount(case: Case, metric: str) -> float | None:
    if metric == TIME_NAME:
        return time.median_ns if (time := trusted_time(case)) else None
    return number(case, metric)


def cell(suite: SuiteResults, case: Case, metric: str) -> str:
    """A case's figure as its row shows it, with the unit."""
    if metric == TIME_NAME:
        return words.duration(case.time.median_ns) if case.time else ""
    return words.quantity(suite.metrics[metric], case.metrics.get(metric))


def varying(suite: SuiteResults, cases: Sequence[Case], apart_from: Collection[str] = ()) -> list[str]:
    """The axes that tell these cases apart."""
    axes = (axis for axis in suite.axes if axis not in apart_from)
    return [axis for axis in axes if len({case.params.get(axis) for case in cases}) > 1]


def label(suite: SuiteResults, case: Case, axes: Iterable[str]) -> str:
    return ", ".join(filter(None, (suite.word(axis, case.params[axis]) for axis in axes if axis in case.params)))


def bracketed(*texts: str) -> str:
    return f" ({', '.join(filter(None, texts))})" if any(texts) else ""


def some(texts: Iterable[str], separator: str = ", ", most: int = MOST_LISTED) -> str:
    distinct = list(dict.fromkeys(texts))
    shown = distinct if len(distinct) <= most + 1 else [*distinct[:most], f"and {len(distinct) - most} more"]
    return separator.join(shown)


def listed(texts: Iterable[str]) -> str:
    *others, last = some(texts, "\0").split("\0")
    return f"{', '.join(others)} and {last.removeprefix('and ')}" if others else last
