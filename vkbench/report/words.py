"""Numbers and names as people read them."""

from collections.abc import Iterable, Sequence
from math import floor, isfinite, log10

from vkbench.results.schema import Metric, Time
from vkbench.results.suite_results import BYTES

TIME_UNITS = ((1e9, "s"), (1e6, "ms"), (1e3, "us"), (1, "ns"))
SIZE_UNITS = ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"), (1, "B"))
COUNT_UNITS = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"), (1, ""))
# These endings of a metric's name are dropped, since they only repeat its unit.
UNIT_SUFFIXES = ("_db", "_bytes", "_ns", "_ms", "_gb_per_s", "_percent", "_deg", "_texels")
GATE_RESULTS = {"passed": "passed", "tripped": "failed", "undecided": "could not be decided"}
MOST_LISTED = 3
ACRONYMS = {"psnr": "PSNR", "flip": "FLIP", "lod": "LOD", "msaa": "MSAA"}


def printable(text: object) -> str:
    """Text from a file, with no control character to move a cursor or break a row."""
    text = str(text)
    return text if text.isprintable() else "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


def figure(value: float, digits: int = 3) -> str:
    """The value to so many significant digits, without an exponent unless it is extreme."""
    if not (isfinite(value) and 1e-5 <= abs(value) < 1e15):
        return f"{value:.{digits}g}"
    rounded = float(f"{value:.{digits}g}")  # 9.999 has as few decimals as 10.
    return f"{value:.{max(digits - 1 - floor(log10(abs(rounded))), 0)}f}"


def unit_for(value: float, units: Sequence[tuple[float, str]]) -> tuple[float, str]:
    return next((unit for unit in units if abs(value) >= unit[0]), units[-1])


def scaled(value: float, units: Sequence[tuple[float, str]]) -> str:
    factor, unit = unit_for(value, units)
    return f"{figure(value / factor)} {unit}".rstrip()


def duration(nanoseconds: float) -> str:
    return scaled(nanoseconds, TIME_UNITS)


def size(count: float) -> str:
    return scaled(count, SIZE_UNITS) if abs(count) >= 1024 else f"{count:g} B"


def interval(time: Time) -> str:
    """The time's 95% interval, in the unit of its median."""
    factor = unit_for(time.median_ns, TIME_UNITS)[0]
    return f"{figure(time.ci95_ns[0] / factor)}-{figure(time.ci95_ns[1] / factor)}"


def name_of(metric: Metric) -> str:
    name = metric.name
    if name.endswith("_bytes") and "memory" not in name:
        name = name.replace("_bytes", "_memory")
    for suffix in UNIT_SUFFIXES if metric.unit else ():
        name = name.removesuffix(suffix)
    return " ".join(ACRONYMS.get(word, word) for word in name.replace("_per_s", "/s").split("_"))


def carries_its_unit(metric: Metric) -> bool:
    return metric.unit in (*BYTES, "ns")


def label(metric: Metric) -> str:
    """A heading for `value`s of this metric."""
    name = name_of(metric)
    said = carries_its_unit(metric) or metric.unit.removeprefix("1").lower() in name.lower()
    return name if said else f"{name} ({metric.unit})"


def value(metric: Metric, measured: float | str | bool | None) -> str:
    if measured is None or isinstance(measured, str):
        return measured or ""
    if isinstance(measured, bool):
        return "yes" if measured else "no"
    if carries_its_unit(metric):
        return duration(measured) if metric.unit == "ns" else size(measured)
    if abs(measured) >= 1e5:
        return scaled(measured, COUNT_UNITS)
    return str(measured) if isinstance(measured, int) else figure(measured)


def quantity(metric: Metric, measured: float | str | bool | None) -> str:
    """The value with its unit."""
    text, unit = value(metric, measured), metric.unit.removeprefix("1") if metric.unit == "1/s" else metric.unit
    if carries_its_unit(metric) or isinstance(measured, str | None):
        return text
    return text + ("" if unit in ("", "x", "%", "/s") or (text[-1:].isalpha() and unit.endswith("/s")) else " ") + unit


def time_for(unit_of_work: str) -> str:
    return f"time for {unit_of_work or 'one unit of work'}"


def joined(names: Sequence[str], conjunction: str = " and ") -> str:
    """The names as a sentence lists them: a, b and c."""
    *others, last = names
    return f"{', '.join(others)}{conjunction}{last}" if others else last


def listed(texts: Iterable[str], most: int = MOST_LISTED, conjunction: str = " and ") -> str:
    """Like `joined`, without repeats, and with a count in place of those after the first `most`."""
    distinct = list(dict.fromkeys(texts))
    more = len(distinct) - most
    return joined([*distinct[:most], f"{more} more"] if more > 1 else distinct, conjunction)


def some(texts: Iterable[str], separator: str = ", ", most: int = MOST_LISTED) -> str:
    """Like `listed`, for texts that hold commas or conjunctions themselves."""
    distinct = list(dict.fromkeys(texts))
    more = len(distinct) - most
    return separator.join([*distinct[:most], f"and {more} more"] if more > 1 else distinct)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")
