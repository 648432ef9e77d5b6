"""The settings worth choosing, and the best of them for a budget."""

import re
from collections.abc import Sequence
from math import inf, isfinite, log10
from typing import Any

import msgspec

from vkbench.errors import InputError, argument, choose
from vkbench.results.schema import Metric, Run, Value
from vkbench.results.suite_results import (
    SCORED_CHANNELS,
    SuiteResults,
    differing,
    fewer_channels,
    inputs_of,
    merged,
    number,
    trusted_time,
)


class Budget(msgspec.Struct, frozen=True):
    min_psnr: float | None = None
    max_ms: float | None = None
    max_memory: int | None = None

    def __post_init__(self) -> None:
        for name, limit in msgspec.structs.asdict(self).items():
            if limit is not None and not (isfinite(limit) and limit >= 0):
                raise InputError(f"{argument(name)} must be a number of 0 or more, not {limit:g}")


class Setting(msgspec.Struct, frozen=True):
    """A case. With several devices, each number is that of the device on which it is worst."""

    id: str
    params: dict[str, Value]
    median_ns: float
    ci95_ns: tuple[float, float]
    memory_bytes: float | None
    quality: float | None


class Choice(msgspec.Struct, frozen=True):
    """The advice among some settings, as case ids."""

    conditions: dict[str, Value]
    best: str | None
    """The fastest that meets the budget. Times whose intervals overlap are a tie, which quality settles."""
    tied: list[str]
    """The others of that tie."""
    finest: str | None
    """The best quality that meets the budget."""
    nearest: str | None
    """The closest miss, if nothing meets the budget."""
    front: list[str]
    """Those that no other beats in time, memory and quality at once, fastest first."""


class Advice(msgspec.Struct, frozen=True):
    best: str | None
    front: list[str]
    nearest: str | None
    suite: str | None
    unit_of_work: str
    quality_metric: Metric | None
    budget: Budget
    by_conditions: list[Choice]
    """The same advice for each texture, resolution and so on, where `best` and `front` are over the whole suite."""
    settings: dict[str, Setting]
    left_out: int
    """How many of the suite's cases are not `ok`, on the same inputs, in every run."""
    not_recommended: dict[str, str] = {}
    """The ids of cases that their suite does not let be advised, each with the reason."""

    def records(self) -> list[dict[str, Any]]:
        """One flat dict a setting, as `pandas.DataFrame` takes them."""
        front = set(self.front)
        return [
            {
                "id": setting.id,
                **setting.params,
                "median_ns": setting.median_ns,
                "memory_bytes": setting.memory_bytes,
                "quality": setting.quality,
                "on_front": setting.id in front,
                "best": setting.id == self.best,
            }
            for setting in self.settings.values()
        ]


def parse_size(text: str) -> int:
    """Bytes. MB is a million, as on a disk; MiB and a bare M are 2^20."""
    match = re.fullmatch(r"(\d{1,15}\.?\d*|\.\d+)(e\d{1,2})? *(?:([kmgt])(i?b?)|b?)", text.strip().lower())
    if not match:
        raise InputError(f"{argument('max_memory')} takes a size such as 8MiB, 500kB or 1048576, not {text!r}")
    power = " kmgt".index(match[3] or " ")
    return round(float(match[1] + (match[2] or "")) * (1000 if match[4] == "b" else 1024) ** power)


def advise_on(runs: Sequence[Run], budget: Budget, suite_name: str | None = None) -> Advice:
    suites = merged(runs)
    if not suites:
        return Advice(None, [], None, None, "", None, budget, [], {}, 0)
    suite = suites[choose("suite", suite_name, suites)] if suite_name else min(suites.values(), key=_unsuitability)
    shared = _shared_settings(runs, suite)
    not_recommended = {each.id: why for each in shared if (why := suite.why_not_recommended(each.params))}
    settings = [setting for setting in shared if setting.id not in not_recommended]
    if settings and budget.min_psnr is not None and not (suite.quality and suite.quality.unit == "dB"):
        raise InputError(f"{argument('min_psnr')}: suite {suite.name} has no PSNR; run a suite that scores its picture")
    if settings and budget.max_memory is not None and all(setting.memory_bytes is None for setting in settings):
        raise InputError(f"{argument('max_memory')}: suite {suite.name} records no memory; run a suite that does")

    groups: dict[tuple[tuple[str, Value], ...], list[Setting]] = {}
    for setting in settings:
        conditions = tuple((axis, setting.params[axis]) for axis in suite.conditions if axis in setting.params)
        groups.setdefault(conditions, []).append(setting)
    chooser = _Chooser(budget, suite.quality)
    overall = chooser.choose([setting for setting in settings if SCORED_CHANNELS not in setting.params] or settings, {})
    return Advice(
        best=overall.best,
        front=overall.front,
        nearest=overall.nearest,
        suite=suite.name,
        unit_of_work=suite.info.unit_of_work,
        quality_metric=suite.quality,
        budget=budget,
        by_conditions=[chooser.choose(group, dict(conditions)) for conditions, group in groups.items()],
        settings={setting.id: setting for setting in settings},
        left_out=len({case.id for case in suite.cases}) - len(shared),
        not_recommended=not_recommended,
    )


def shortfalls(setting: Setting, budget: Budget) -> dict[str, float]:
    """Each limit that the setting misses, with the logarithm of the factor (in RMS error, for PSNR)."""
    misses = {}
    if budget.min_psnr is not None:
        misses["min_psnr"] = inf if setting.quality is None else (budget.min_psnr - setting.quality) / 20
    if budget.max_ms is not None:
        misses["max_ms"] = _excess(setting.median_ns / 1e6, budget.max_ms)
    if budget.max_memory is not None:
        misses["max_memory"] = _excess(setting.memory_bytes, budget.max_memory)
    return {limit: miss for limit, miss in misses.items() if miss > 0}


def _excess(amount: float | None, limit: float) -> float:
    if amount is None:
        return inf
    return log10(amount) - log10(limit or 1e-300) if amount > limit else 0.0


def _unsuitability(suite: SuiteResults) -> tuple[bool, int, bool]:
    return not any(map(trusted_time, suite.cases)), -suite.info.advice_priority, suite.quality is None


def _shared_settings(runs: Sequence[Run], suite: SuiteResults) -> list[Setting]:
    by_id = [{case.id: case for case in run.cases if case.suite == suite.name} for run in runs]
    settings = []
    for identity in dict.fromkeys(case.id for case in suite.cases):
        cases = [found[identity] for found in by_id if identity in found]
        times = [time for case in cases if (time := trusted_time(case))]
        if len(times) < len(runs):
            continue
        inputs = [inputs_of(run, case) for run, case in zip(runs, cases, strict=True)]
        if any(differing(inputs[0], others) for others in inputs[1:]):
            continue
        slowest = max(times, key=lambda time: time.median_ns)
        memory = max((size for case in cases if (size := suite.memory_bytes(case)) is not None), default=None)
        quality = None
        if suite.quality:
            scores = [score for case in cases if (score := number(case, suite.quality.name)) is not None]
            quality = (min if suite.quality.better == "higher" else max)(scores, default=None)
        params = {axis: cases[0].params[axis] for axis in suite.axes if axis in cases[0].params}
        params |= fewer_channels(runs[0], cases[0])
        settings.append(Setting(identity, params, slowest.median_ns, slowest.ci95_ns, memory, quality))
    return settings


class _Chooser:
    def __init__(self, budget: Budget, quality: Metric | None) -> None:
        self._budget = budget
        self._sign = 1 if quality and quality.better == "lower" else -1

    def _costs(self, setting: Setting) -> tuple[float, float, float]:
        """Lack of quality, memory and time: less of each is better, and an unknown is worst."""
        lack = inf if setting.quality is None else self._sign * setting.quality
        return lack, inf if setting.memory_bytes is None else setting.memory_bytes, setting.median_ns

    def choose(self, settings: list[Setting], conditions: dict[str, Value]) -> Choice:
        ranked = sorted(settings, key=self._costs)
        within = [setting for setting in ranked if not shortfalls(setting, self._budget)]
        front = self._front(ranked)
        if not within:
            nearest = min(ranked, key=lambda setting: sum(shortfalls(setting, self._budget).values()), default=None)
            return Choice(conditions, None, [], None, nearest.id if nearest else None, _fastest_first(front))
        fastest = min(within, key=lambda setting: setting.median_ns)
        best, *tied = (setting for setting in within if not _is_faster(fastest, setting))
        # What beats it may itself be too slow for the tie or the budget.
        front = front if best in front else [*front, best]
        return Choice(conditions, best.id, _fastest_first(tied), within[0].id, None, _fastest_first(front))

    def _front(self, ranked: list[Setting]) -> list[Setting]:
        """In this order a setting can be beaten only by an earlier one."""
        front: list[tuple[tuple[float, float], Setting]] = []
        for setting in ranked:
            costs = self._costs(setting)[:2]
            if not any(
                kept_costs[1] <= costs[1]
                and (_is_faster(kept, setting) or (kept_costs != costs and not _is_faster(setting, kept)))
                for kept_costs, kept in reversed(front)
            ):
                front.append((costs, setting))
        return [setting for _, setting in front]


def _is_faster(one: Setting, other: Setting) -> bool:
    return one.median_ns < other.median_ns and one.ci95_ns[1] < other.ci95_ns[0]


def _fastest_first(settings: list[Setting]) -> list[str]:
    return [setting.id for setting in sorted(settings, key=lambda setting: setting.median_ns)]
