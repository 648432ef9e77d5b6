"""A setting's figures, the limits that advice must keep to, and how far a setting is from them."""

import re
from collections.abc import Sequence
from math import inf, isfinite, log10

import msgspec

from vkbench.errors import InputError, argument
from vkbench.results.schema import Case, Metric, Value
from vkbench.results.suite_results import SuiteResults, number


class Setting(msgspec.Struct, frozen=True):
    """A case that can be advised. With several devices, each number is that of the device on which it is worst."""

    id: str
    params: dict[str, Value]
    median_ns: float
    ci95_ns: tuple[float, float]
    memory_bytes: float | None
    quality: float | None
    """The score that ranks the setting: its angular error for a normal map, and otherwise the suite's own score."""
    psnr: float | None = None
    shimmer_levels: float | None = None
    angle_deg: float | None = None
    traffic: float | None = None
    """The suite's figure for memory traffic, which settles a tie after memory."""


def setting_of(suite: SuiteResults, cases: Sequence[Case], quality: Metric | None) -> Setting:
    """The setting that one case has in each run. All the cases must have a time."""
    slowest = max((case.time for case in cases if case.time), key=lambda time: time.median_ns)
    psnr = suite.quality if suite.quality and suite.quality.unit == "dB" else None
    return Setting(
        id=cases[0].id,
        params={axis: cases[0].params[axis] for axis in suite.named_axes if axis in cases[0].params},
        median_ns=slowest.median_ns,
        ci95_ns=slowest.ci95_ns,
        memory_bytes=max((size for case in cases if (size := suite.memory_bytes(case)) is not None), default=None),
        quality=_worst(cases, quality),
        psnr=_worst(cases, psnr),
        shimmer_levels=_worst(cases, suite.metrics.get(suite.info.shimmer)),
        angle_deg=_worst(cases, quality if quality and quality.unit == "deg" else None),
        traffic=_worst(cases, suite.metrics.get(suite.info.traffic)),
    )


def _worst(cases: Sequence[Case], metric: Metric | None) -> float | None:
    if not metric:
        return None
    scores = [score for case in cases if (score := number(case, metric.name)) is not None]
    return (min if metric.better == "higher" else max)(scores, default=None)


class Budget(msgspec.Struct, frozen=True):
    min_psnr: float | None = None
    max_ms: float | None = None
    max_memory: int | None = None
    max_shimmer: float | None = None
    max_angle: float | None = None

    def __post_init__(self) -> None:
        for name, limit in self.limits.items():
            if not (isfinite(limit) and limit >= 0):
                raise InputError(f"{argument(name)} must be a number of 0 or more, not {limit:g}")

    @property
    def limits(self) -> dict[str, float]:
        return {name: limit for name, limit in msgspec.structs.asdict(self).items() if limit is not None}

    @property
    def has_floor(self) -> bool:
        """Whether the budget says how much quality is enough."""
        return self.min_psnr is not None or self.max_angle is not None

    @property
    def seeks_quality(self) -> bool:
        """Whether the budget limits only what may be spent, so that the best quality within it is wanted."""
        return not self.has_floor and (self.max_ms is not None or self.max_memory is not None)

    def shortfalls(self, setting: Setting) -> dict[str, float]:
        """Each limit that the setting misses, with the logarithm of the factor (in RMS error, for PSNR)."""
        misses = {name: _shortfall(name, amount_for(name, setting), limit) for name, limit in self.limits.items()}
        return {name: miss for name, miss in misses.items() if miss > 0}


def amount_for(limit: str, setting: Setting) -> float | None:
    """The setting's amount that a limit applies to, in the limit's unit."""
    amounts = {
        "min_psnr": setting.psnr,
        "max_ms": setting.median_ns / 1e6,
        "max_memory": setting.memory_bytes,
        "max_shimmer": setting.shimmer_levels,
        "max_angle": setting.angle_deg,
    }
    return amounts[limit]


def _shortfall(name: str, amount: float | None, limit: float) -> float:
    if amount is None:
        return inf
    if name == "min_psnr":
        return (limit - amount) / 20
    return log10(amount) - log10(limit or 1e-300) if amount > limit else 0.0


def parse_size(text: str, name: str = "max_memory") -> int:
    """The bytes that a size such as 8MiB stands for. MB is a million, as on a disk; MiB and a bare M are 2^20."""
    match = re.fullmatch(r"(\d{1,15}\.?\d*|\.\d+)(e\d{1,2})? *(?:([kmgt])(i?b?)|b?)", text.strip().lower())
    if not match:
        raise InputError(f"{argument(name)} takes a size such as 8MiB, 500kB or 1048576, not {text!r}")
    power = " kmgt".index(match[3] or " ")
    return round(float(match[1] + (match[2] or "")) * (1000 if match[4] == "b" else 1024) ** power)
