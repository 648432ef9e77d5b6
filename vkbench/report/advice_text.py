"""Advice in plain words, with its numbers."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from vkbench.ranking import SAME_WITHIN, compare_scores
from vkbench.report import words
from vkbench.report.layout import Table, print_table, print_text
from vkbench.report.tables import cautions
from vkbench.results.advice import Advice
from vkbench.results.budget import Budget, Setting, amount_for
from vkbench.results.choice import Choice
from vkbench.results.schema import Run
from vkbench.results.suite_results import describe_params


class _LimitWords(NamedTuple):
    limit: str
    miss: str
    unknown: str
    amount: Callable[[float], str] = words.figure


LIMITS = {
    "min_psnr": _LimitWords("at least {} dB", "is {} dB short", "has no PSNR"),
    "max_ms": _LimitWords("at most {} ms", "is {} too slow", "", lambda ms: words.duration(ms * 1e6)),
    "max_memory": _LimitWords("at most {}", "is {} too large", "records no memory", words.size),
    "max_shimmer": _LimitWords("at most {} levels of shimmer", "shimmers {} levels too much", "has no shimmer score"),
    "max_angle": _LimitWords("at most {} degrees of error", "has {} degrees too much error", "has no angular error"),
}
CHANNELS_UNKNOWN = (
    "This file is from an older vkbench, which did not check that a format holds every channel of your picture, "
    "and scored hidden colour too. Run the suite again before you choose a format."
)


def print_advice(advice: Advice, runs: Sequence[Run], labels: Sequence[str]) -> None:
    print_text(f"Advice from {advice.suite or 'no suite'}, for {'; '.join(labels)}", bold=True)
    print_text(*dict.fromkeys(caution for run in runs for caution in cautions(run)))
    if advice.channels_unknown:
        print_text(CHANNELS_UNKNOWN)
    if len(runs) > 1:
        print_text("Only settings that every device supports count, each with its numbers on the worst device.")
    if advice.left_out:
        statuses = sorted({case.status for run in runs for case in run.cases if case.suite == advice.suite} - {"ok"})
        causes = [*statuses, *(["missing from a run, or not the same work in each"] if len(runs) > 1 else [])]
        cause = ", ".join(causes) or "without a time"
        print_text(f"Left out: {words.counted(advice.left_out, 'case')} ({cause}).")
    for reason, count in Counter(advice.not_recommended.values()).items():
        print_text(f"Not recommended: {words.counted(count, 'case')}, since {reason}.")
    if not advice.settings:
        print_text("Nothing can be advised: no setting is left.")
        return
    print_text(f"Budget: {_budget(advice)}. Time is for {advice.unit_of_work or 'one unit of work'}.")
    for index, choice in enumerate(advice.by_conditions):
        print()
        if choice.conditions:
            print_text(f"With {describe_params(choice.conditions.items())}", bold=True)
        presets = {preset.name: preset.by_conditions[index] for preset in advice.presets}
        print_text(*(_preset_sentences(advice, index) if presets else sentences(advice, choice)))
        print()
        print_table(_front_table(advice, choice, presets or {"best": choice}))


def _preset_sentences(advice: Advice, index: int) -> Iterator[str]:
    names: dict[str, str] = {}
    for preset in advice.presets:
        choice, lead = preset.by_conditions[index], f"{preset.name} (at most {preset.max_ms:g} ms)"
        if not choice.best:
            own = replace(advice, budget=replace(advice.budget, max_ms=preset.max_ms))
            yield f"{lead}: {sentences(own, choice)[0]}"
        elif (first := names.setdefault(choice.best, preset.name)) != preset.name:
            yield f"{lead}: the same as {first}; more time buys nothing."
        else:
            yield f"{lead}: {described(advice, choice, choice.best)}."
            yield from _more_shimmer(advice, choice, choice.best)


def sentences(advice: Advice, choice: Choice) -> list[str]:
    budget = advice.budget
    if choice.nearest:
        nearest = advice.settings[choice.nearest]
        misses = " and ".join(_miss(limit, nearest, budget) for limit in budget.shortfalls(nearest))
        return [f"Nothing meets the budget. The nearest is {described(advice, choice, choice.nearest)}; it {misses}."]
    assert choice.best and choice.cheapest and choice.finest
    said = [f"Best: {described(advice, choice, choice.best)}."]
    if choice.tied and choice.best == choice.cheapest:
        said += _tie(advice, choice)
    said += _more_shimmer(advice, choice, choice.best)
    if choice.best != choice.cheapest:
        said.append(f"For the least time: {described(advice, choice, choice.cheapest)}.")
    elif choice.finest != choice.best and _is_finer(advice, choice):
        said.append(f"For the best quality: {described(advice, choice, choice.finest)}.")
    return said


def _is_finer(advice: Advice, choice: Choice) -> bool:
    best, finest = (advice.settings[str(identity)].quality for identity in (choice.best, choice.finest))
    metric = choice.quality_metric
    if not metric or finest is None:
        return False
    return best is None or compare_scores(best, finest, metric.unit, metric.better) == "better"


def _tie(advice: Advice, choice: Choice) -> Iterator[str]:
    others = words.counted(len(choice.tied), "other setting")
    yield f"Its time ties with that of {others}. A tie goes to less memory, then less traffic, then better quality."
    best, quickest = advice.settings[str(choice.best)], advice.settings[choice.tied[0]]
    if best.median_ns > SAME_WITHIN * quickest.median_ns:
        yield f"The times are too noisy to rule out that this is faster: {described(advice, choice, quickest.id)}."


def _more_shimmer(advice: Advice, choice: Choice, identity: str) -> Iterator[str]:
    """A still frame's score can be bought with shimmer, as by a negative LOD bias."""
    if steadier := advice.steadier.get(identity):
        ratio = (advice.settings[identity].shimmer_levels or 0) / (advice.settings[steadier].shimmer_levels or inf)
        more = f"{ratio - 1:.0%} more" if ratio else "more"
        yield f"In motion it shimmers {more} than {described(advice, choice, steadier)}; --max-shimmer sets a limit."


def described(advice: Advice, choice: Choice, identity: str) -> str:
    setting, metric = advice.settings[identity], choice.quality_metric
    numbers = [words.duration(setting.median_ns)]
    if setting.memory_bytes is not None:
        numbers.append(words.size(setting.memory_bytes))
    if metric:
        score = setting.quality
        numbers.append("no score" if score is None else f"{words.name_of(metric)} {words.quantity(metric, score)}")
    if setting.shimmer_levels is not None:
        numbers.append(f"shimmer {words.figure(setting.shimmer_levels)}")
    name = describe_params(param for param in setting.params.items() if param[0] not in choice.conditions)
    return f"{name or identity} ({', '.join(numbers)})"


def _budget(advice: Advice) -> str:
    budget = replace(advice.budget, max_ms=None) if advice.presets else advice.budget
    limits = ", ".join(
        LIMITS[name].limit.format(words.size(limit) if name == "max_memory" else f"{limit:g}")
        for name, limit in budget.limits.items()
    )
    if advice.presets:
        return (f"{limits}, and " if limits else "") + "the highest quality within each preset's time"
    if not limits:
        return "none, so the best is the fastest"
    return (
        f"{limits}, so the best is the {'highest quality' if budget.seeks_quality else 'fastest setting'} within that"
    )


def _miss(name: str, setting: Setting, budget: Budget) -> str:
    said, amount = LIMITS[name], amount_for(name, setting)
    return said.unknown if amount is None else said.miss.format(said.amount(abs(amount - budget.limits[name])))


def _front_table(advice: Advice, choice: Choice, marked: Mapping[str, Choice]) -> Table:
    shown = dict.fromkeys(identity for each in marked.values() for identity in each.front)
    front = sorted((advice.settings[identity] for identity in shown), key=lambda setting: setting.median_ns)
    marks = [", ".join(name for name, each in marked.items() if each.best == setting.id) for setting in front]
    names = dict.fromkeys(axis for setting in front for axis in setting.params if axis not in choice.conditions)
    axes = [axis for axis in names if len({setting.params.get(axis) for setting in front}) > 1 or len(front) == 1]
    columns = {"time": [words.duration(setting.median_ns) for setting in front]}
    if any(setting.memory_bytes is not None for setting in front):
        columns["memory"] = ["" if each.memory_bytes is None else words.size(each.memory_bytes) for each in front]
    if metric := choice.quality_metric:
        columns[words.label(metric)] = [words.value(metric, setting.quality) for setting in front]
    others = {
        "PSNR (dB)": [each.psnr if each.angle_deg is not None else None for each in front],
        "shimmer (8-bit levels)": [each.shimmer_levels for each in front],
    }
    for heading, amounts in others.items():
        if any(amount is not None for amount in amounts):
            columns[heading] = ["" if amount is None else words.figure(amount) for amount in amounts]
    aspects = "time, memory and quality" if advice.budget.max_shimmer is None else "time, memory, quality and shimmer"
    return Table(
        headers=[*axes, *columns],
        rows=[
            [*(setting.params.get(axis, "") for axis in axes), *cells]
            for setting, *cells in zip(front, *columns.values(), strict=True)
        ],
        right=range(len(axes), len(axes) + len(columns)),
        keys=len(axes),
        remarks={
            index: marks[index] or "outside the budget"
            for index, setting in enumerate(front)
            if marks[index] or advice.budget.shortfalls(setting)
        },
        notes=[f"The Pareto front: no other setting beats these in {aspects} at once."],
    )
