"""The figures and findings that a suite can declare. They are plain data, which the results file carries.

Metrics are given by name, where `time` is a case's own time. A metric that no case has is skipped.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec

Value = int | float | str
TIME_NAME = "time"
Section = Literal["run", "problem", "decision", "technique"]
DETAIL_RANK = 3
# The fields of a sentence, which `Answer` describes.
FIELD = re.compile(r"\{([^{}]+)\}")
GRAMMAR = re.compile(
    r"(?P<test>if (?:not )?)?(?P<one>[^\s:]+)(?::(?P<name>\S+))?"
    r"(?: (?P<relation>vs|is|faster|slower|better|worse|tied) (?P<other>\S+))?"
)
CHOSEN_VALUES = ("base", "last", "fastest", "slowest", "finest", "enough")


class _Declared(msgspec.Struct, frozen=True, omit_defaults=True, tag_field="kind", tag=str.lower):
    pass


class _Finding(_Declared, frozen=True, kw_only=True):
    topic: str = ""
    """The heading, of up to 12 characters. By default it is the suite's name. Findings of one topic stand together."""
    section: Section = "technique"
    rank: int = 1
    """Its claim to a place in the summary: 1 comes first, 2 if there is room, and 3 only if it is alone."""


class Dots(_Declared, frozen=True):
    """A figure with a row for each setting, a dot for each device, and a panel for each metric."""

    name: str
    title: str
    metrics: tuple[str, ...] = (TIME_NAME,)
    first: tuple[str, ...] = ()
    """The axes that lead each row's label."""
    across: tuple[str, ...] = ()
    """Axes whose values get panels instead of rows, as far as there is room."""
    only: dict[str, tuple[Value, ...]] = {}
    """For some axes, the only values to draw."""


class Lines(_Declared, frozen=True):
    """A figure of a metric against a numeric axis, with a panel for each setting of the other axes."""

    name: str
    title: str
    along: str
    metrics: tuple[str, ...] = (TIME_NAME,)
    """The metrics to choose from. The first that the cases have is drawn."""
    dashed: str = ""
    """An axis whose values share a panel, each with its own dashes."""
    polar: bool = False
    """Whether `along` is an angle in degrees."""
    along_size: str = ""
    """The entry of a case's `sizes` that stands for a value of `along` which is a word."""
    common_start: dict[str, Value] = {}
    """The params of the cases that are drawn in the panel of every other value of those axes."""
    otherwise: Dots | None = None
    """A figure to add if some case is in no panel."""


class Pareto(_Declared, frozen=True):
    """A figure of quality against a cost, with a panel for each device and condition."""

    name: str
    title: str
    cost: str = TIME_NAME
    quality: str = ""
    """The metric for quality. By default it is the suite's quality metric."""
    preferred: dict[str, Value] = {}
    """The params of the cases to draw. Where no case has the preferred value, the axis's last value is used."""
    depends_on: tuple[str, ...] = ()
    """The axes, if any, that alone decide both metrics. The device does not, so one panel serves all devices."""


class Curves(_Declared, frozen=True):
    """A figure of the `series` of some cases. The series of other cases are drawn as plain curves."""

    name: str
    axis: str
    values: tuple[Value, ...]
    style: Literal["polar", "positions"]
    """How to read the series: `polar` takes the first as degrees; `positions` takes a count, and x and y in a pixel."""
    prefix: str = ""
    """What to leave out of each series' name in the legend."""


class Answer(_Finding, frozen=True):
    """A finding in your own sentences, about cases that differ only in one axis."""

    axis: str
    sentences: tuple[str | tuple[str, ...], ...]
    """Of a tuple, the first that can be filled is taken. Without its first sentence, there is no answer.

    In the fields of a sentence, X and Y are values of the axis, or else:

    - `base` and `last`: the axis's baseline, and the last value that was run;
    - `fastest`, `slowest` and `finest`: the winner in time, the loser, and the winner in quality;
    - `enough`: the fastest value that has nine tenths of what `finest` gains over `base`.

    | field | becomes |
    |---|---|
    | `{X}`, `{ties}` | the value's label; the other values that tie with `fastest` |
    | `{X:name}` | the case's `time`, metric or param |
    | `{X vs Y}` | "takes 31% longer than", "is 3.6 times as fast as", "takes as long as" |
    | `{X:metric vs Y}` | "5.9 dB more", "42% less", "the same" |
    | `{if X faster Y}` | nothing, if true; likewise with `slower`, `tied` and `is`, and after `if not` |
    | `{if X:metric better Y}` | the same; likewise with `worse` and `tied` |
    | `{if X:metric}` | the same, for a metric that is true or not zero |

    A sentence is left out if one of its cases was not run, or a condition is false. A name that the suite does not
    declare is an error.
    """
    at: dict[str, Value | tuple[Value, ...]] = {}
    """The params that the cases must have. Other axes keep to their baselines.

    Of a tuple, the first value that was run is taken. For `axis` itself, it lists the values to compare.
    """
    per: str = ""
    """An axis that gets an answer for each of its values. The one-screen summary gives only the first."""
    quality: str = ""
    """The metric for quality. By default it is the suite's quality metric."""


class Costs(_Finding, frozen=True):
    """A finding: a metric for each value of an axis. If it is a ratio, the axis's baseline is left out."""

    axis: str
    metric: str = TIME_NAME
    sentence: str = "{}"
    """The finding's text, with `{}` where the figures go."""
    values: tuple[Value, ...] = ()
    """The values to give, if not all. If the run has none of them, its last value stands in."""
    held: tuple[str, ...] = ()
    """Axes that are held at their baseline, or else at their first value. The finding says so."""
    across: str = ""
    """A condition that gets a finding for each of its values."""
    buys: str = ""
    """Another metric to give for the same cases."""


class Cheapest(_Finding, frozen=True):
    """A finding: the value of an axis that takes the least time, for each setting of the other axes."""

    axis: str


class BestPerRate(_Finding, frozen=True):
    """A finding: for each value of the metric `rate`, the value of an axis with the best quality."""

    axis: str
    rate: str


class Artefacts(_Finding, frozen=True):
    """A finding: the values of an axis for which the first metric is always zero, and the worst case of the others."""

    axis: str
    metrics: tuple[str, ...]
    per: str = ""
    """A condition that gets an answer for each of its values."""


class Flagged(_Finding, frozen=True):
    """A finding: the values of an axis for which a metric is true."""

    axis: str
    metric: str
    sentence: str
    """The finding's text, with `{}` where the values go."""


class Extremes(_Finding, frozen=True):
    """A finding: the fastest setting, and the one with the best quality."""


class Budgets(_Finding, frozen=True):
    """A finding: the setting with the best quality within each multiple of the baseline's time."""

    multiples: tuple[float, ...] = (1, 1.5, 3)


class Statements(_Finding, frozen=True):
    """A finding from the cases that have a metric: each in the words of `parts`, or else in the metric's own."""

    metric: str
    parts: tuple[str, ...] = ()
    """Texts in which `{name}` stands for a metric or a param. A part is left out if the case lacks one of its names."""
    sentence: str = "{}"
    implies: tuple[str, ...] = ()
    """Axes that need not be named, because the parts' figures stand for them."""
    at: dict[str, Value] = {}
    """The params and metrics that a case must have."""


class CardFigure(msgspec.Struct, frozen=True, omit_defaults=True):
    """A row of `show --card`: a metric of the case with one value of an axis."""

    label: str
    axis: str
    value: Value
    metric: str = TIME_NAME
    over: Value | None = None
    """Another value of the axis. The row then gives the ratio of the two cases' times."""
    at: dict[str, Value | tuple[Value, ...]] = {}
    """The params that the cases must have, as in `Answer`."""


class PictureKey(msgspec.Struct, frozen=True):
    """What the colours of a saved picture mean."""

    note: str = ""
    colours: dict[str, str] = {}
    """For each meaning, its colour as #rrggbb."""

    @classmethod
    def of(cls, note: str, meanings: Iterable[object], colours: Iterable[Sequence[int]]) -> "PictureKey":
        pairs = zip(meanings, colours, strict=False)
        return cls(note, {str(meaning): "#{:02x}{:02x}{:02x}".format(*colour) for meaning, colour in pairs})


Figure = Dots | Lines | Pareto | Curves
FindingRule = Answer | Costs | Cheapest | BestPerRate | Artefacts | Flagged | Extremes | Budgets | Statements
