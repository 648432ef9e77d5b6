"""A finding, and the words in which findings quote a table's rows."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from vkbench.report import words
from vkbench.results.presentation import TIME_NAME, Section
from vkbench.results.schema import Case, Value
from vkbench.results.suite_results import SuiteResults, number, trusted_time
from vkbench.texture.formats import FORMATS


class Finding(NamedTuple):
    topic: str
    text: str
    rows: Sequence[str] = ()
    """The ids of the cases that it speaks of."""
    warning: bool = False
    section: Section = "run"
    rank: int = 1
    """1 for a headline, 2 for a further finding, and 3 for a detail."""


def amount(case: Case, metric: str) -> float | None:
    if metric == TIME_NAME:
        return time.median_ns if (time := trusted_time(case)) else None
    return number(case, metric)


def cell(suite: SuiteResults, case: Case, metric: str) -> str:
    """A case's figure as its row shows it, with the unit."""
    if metric == TIME_NAME:
        return words.duration(case.time.median_ns) if case.time else ""
    return words.quantity(suite.metrics[metric], case.metrics.get(metric))


def time_measure(suite: SuiteResults) -> str:
    return words.time_for(suite.info.unit_of_work)


def value_name(suite: SuiteResults, axis: str, value: Value) -> str:
    """A value as a sentence names it. A format drops its numeric type, unless another of the run differs only in it."""
    if suite.axis(axis).holds == "format" and (format := FORMATS.get(str(value))):
        others = (FORMATS.get(str(each)) for each in suite.axes[axis] if each != value)
        return format.name if any(other and other.layout == format.layout for other in others) else format.layout
    return suite.word(axis, value) or str(value)


def varying(suite: SuiteResults, cases: Sequence[Case], apart_from: Collection[str] = ()) -> list[str]:
    """The axes that tell these cases apart."""
    axes = (axis for axis in suite.axes if axis not in apart_from)
    return [axis for axis in axes if len({case.params.get(axis) for case in cases}) > 1]


def label(suite: SuiteResults, case: Case, axes: Iterable[str]) -> str:
    return ", ".join(filter(None, (suite.word(axis, case.params[axis]) for axis in axes if axis in case.params)))


def bracketed(*texts: str) -> str:
    return f" ({', '.join(filter(None, texts))})" if any(texts) else ""
