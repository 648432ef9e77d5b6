"""The settings worth choosing, and the best of them for a budget."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from vkbench.errors import InputError, argument, choose
from vkbench.ranking import compare_scores
from vkbench.results.budget import Budget, Setting, amount_for, setting_of
from vkbench.results.choice import Choice, Judge, choose_among
from vkbench.results.schema import Metric, Run, Value
from vkbench.results.suite_results import (
    SuiteResults,
    axes_holding,
    differing,
    inputs_of,
    merged,
    trusted_time,
    why_not_recommended,
)

# What to say when no setting has the number that a limit applies to.
LACKS = {
    "min_psnr": "has no PSNR; run a suite that scores its picture, and give a compressed texture its original",
    "max_memory": "records no memory; run a suite that does",
    "max_shimmer": "has no shimmer score; run a suite that moves its camera",
    "max_angle": "has no angular error; score a texture whose role is normal",
}


PRESET_NAMES = {
    2: ("Low", "High"),
    3: ("Low", "Medium", "High"),
    4: ("Low", "Medium", "High", "Ultra"),
    5: ("Very low", "Low", "Medium", "High", "Ultra"),
}


class Preset(msgspec.Struct, frozen=True):
    """The setting with the best quality within one of several time limits."""

    name: str
    max_ms: float
    best: str | None
    nearest: str | None
    by_conditions: list[Choice]


class Advice(msgspec.Struct, frozen=True):
    best: str | None
    front: list[str]
    nearest: str | None
    suite: str | None
    unit_of_work: str
    quality_metric: Metric | None
    budget: Budget
    by_conditions: list[Choice]
    """The advice for each texture, resolution and so on. The fields above are the advice over all the conditions
    of the texture that has the most settings."""
    settings: dict[str, Setting]
    left_out: int
    """How many of the suite's cases are not `ok`, on the same inputs, in every run."""
    not_recommended: dict[str, str] = {}
    """The ids of cases that are measured but never advised, each with the reason."""
    channels_unknown: bool = False
    """Whether a run is too old to record its picture's channels, so that a format which lacks one may be advised."""
    steadier: dict[str, str] = {}
    """For a setting that shimmers more than the same one with an axis back at its baseline, the id of that one."""
    presets: list[Preset] = []
    """With several time limits, the advice for each, lowest first. The other fields are for the highest."""

    def records(self) -> list[dict[str, Any]]:
        """One flat dict per setting, as `pandas.DataFrame` takes them."""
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


class _Candidate(NamedTuple):
    setting: Setting
    quality: Metric | None
    objection: str | None


def advise_on(runs: Sequence[Run], budget: Budget, suite_name: str | None = None, finest: bool = False) -> Advice:
    """With `finest`, the best is the highest quality within the budget, even if that has a floor."""
    suites = merged(runs)
    if not suites:
        return Advice(None, [], None, None, "", None, budget, [], {}, 0)
    suite = suites[choose("suite", suite_name, suites)] if suite_name else min(suites.values(), key=_unsuitability)
    shared = list(_candidates(runs, suite))
    for limit in budget.limits:
        if shared and all(amount_for(limit, each.setting) is None for each in shared):
            raise InputError(f"{argument(limit)}: suite {suite.name} {LACKS[limit]}")
    eligible = [each for each in shared if not each.objection]
    software = any(run.device.is_software for run in runs)

    def choices(axes: Sequence[str]) -> Iterator[tuple[Choice, int]]:
        groups: dict[tuple[tuple[str, Value], ...], list[_Candidate]] = {}
        for each in eligible:
            params = each.setting.params
            groups.setdefault(tuple((axis, params[axis]) for axis in axes if axis in params), []).append(each)
        for conditions, group in groups.items():
            judge = Judge(software, group[0].quality, suite.info.baseline)
            choice = choose_among([each.setting for each in group], budget, judge, dict(conditions))
            yield msgspec.structs.replace(choice, best=choice.finest) if finest else choice, len(group)

    # Scores of different pictures cannot be compared, so the overall advice is for one texture.
    overall, _ = max(choices(axes_holding(suite.info, "texture")), key=lambda each: each[1], default=(None, 0))
    return Advice(
        best=overall.best if overall else None,
        front=overall.front if overall else [],
        nearest=overall.nearest if overall else None,
        suite=suite.name,
        unit_of_work=suite.info.unit_of_work,
        quality_metric=overall.quality_metric if overall else suite.quality,
        budget=budget,
        by_conditions=[choice for choice, _ in choices(suite.conditions)],
        settings={each.setting.id: each.setting for each in eligible},
        left_out=len({case.id for case in suite.cases}) - len(shared),
        not_recommended={each.setting.id: each.objection for each in shared if each.objection},
        channels_unknown=any(texture.channels is None for run in runs for texture in run.textures.values()),
        steadier=dict(_steadier(suite, [each.setting for each in eligible])),
    )


def advise_presets(runs: Sequence[Run], budget: Budget, limits_ms: Sequence[float], suite_name: str | None) -> Advice:
    """Advice with a preset for each time limit. A floor on quality only rules settings out."""
    limits_ms = sorted(set(limits_ms))
    if len(limits_ms) > max(PRESET_NAMES):
        raise InputError(f"{argument('max_ms')} takes at most {max(PRESET_NAMES)} limits, not {len(limits_ms)}")
    each = [advise_on(runs, msgspec.structs.replace(budget, max_ms=limit), suite_name, True) for limit in limits_ms]
    presets = [
        Preset(name, limit, advice.best, advice.nearest, advice.by_conditions)
        for name, limit, advice in zip(PRESET_NAMES[len(limits_ms)], limits_ms, each, strict=True)
    ]
    return msgspec.structs.replace(each[-1], presets=presets)


def _steadier(suite: SuiteResults, settings: list[Setting]) -> Iterator[tuple[str, str]]:
    scored = {frozenset(each.params.items()): each for each in settings if each.shimmer_levels is not None}
    for setting in scored.values():
        plainer = (
            setting.params | {axis: suite.baseline_of(axis)} for axis in setting.params.keys() - suite.conditions
        )
        twins = [twin for params in plainer if (twin := scored.get(frozenset(params.items())))]
        steadiest = min(twins, key=lambda each: (each.shimmer_levels, each.id), default=setting)
        if compare_scores(setting.shimmer_levels or 0, steadiest.shimmer_levels or 0) == "better":
            yield setting.id, steadiest.id


def _unsuitability(suite: SuiteResults) -> tuple[bool, int, bool]:
    return not any(map(trusted_time, suite.cases)), -suite.info.advice_priority, suite.quality is None


def _candidates(runs: Sequence[Run], suite: SuiteResults) -> Iterator[_Candidate]:
    """The cases that are `ok`, and the same work, in every run."""
    by_id = [{case.id: case for case in run.cases if case.suite == suite.name} for run in runs]
    for identity in dict.fromkeys(case.id for case in suite.cases):
        cases = [found[identity] for found in by_id if identity in found]
        if sum(1 for case in cases if case.status == "ok" and trusted_time(case)) < len(runs):
            continue
        owned = list(zip(runs, cases, strict=True))
        if any(differing(inputs_of(*owned[0]), inputs_of(*each)) for each in owned[1:]):
            continue
        quality = suite.quality_of(*owned[0])
        setting = setting_of(suite, cases, quality)
        yield _Candidate(setting, quality, next(filter(None, (why_not_recommended(*each) for each in owned)), None))
