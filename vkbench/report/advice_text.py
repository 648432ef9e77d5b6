"""Advice in plain words, with its numbers."""

from collections import Counter
from collections.abc import Sequence

from vkbench.report import words
from vkbench.report.layout import Table, print_table, print_text
from vkbench.report.tables import cautions
from vkbench.results.advice import Advice, Budget, Choice, Setting, shortfalls
from vkbench.results.schema import Run
from vkbench.results.suite_results import describe_params


def print_advice(advice: Advice, runs: Sequence[Run], labels: Sequence[str]) -> None:
    print_text(f"Advice from {advice.suite or 'no suite'}, for {'; '.join(labels)}", bold=True)
    print_text(*dict.fromkeys(caution for run in runs for caution in cautions(run)))
    if len(runs) > 1:
        print_text("Only settings that every device supports count, each with its numbers on the worst device.")
    if advice.left_out:
        cause = (
            "not ok, on the same texture and frame size, in every run" if len(runs) > 1 else "not ok, or without a time"
        )
        print_text(f"Left out: {words.counted(advice.left_out, 'case')} ({cause}).")
    for reason, count in Counter(advice.not_recommended.values()).items():
        print_text(f"Not recommended: {words.counted(count, 'case')}, since {reason}.")
    if not advice.settings:
        print_text("Nothing can be advised: no setting is left.")
        return
    print_text(f"Budget: {_budget(advice.budget)}. Time is for {advice.unit_of_work or 'one unit of work'}.")
    for choice in advice.by_conditions:
        print()
        if choice.conditions:
            print_text(f"With {describe_params(choice.conditions.items())}", bold=True)
        print_text(*sentences(advice, choice))
        print()
        print_table(_front_table(advice, choice))


def sentences(advice: Advice, choice: Choice) -> list[str]:
    if choice.nearest:
        nearest = advice.settings[choice.nearest]
        misses = " and ".join(_miss(limit, nearest, advice.budget) for limit in shortfalls(nearest, advice.budget))
        return [f"Nothing meets the budget. The nearest is {described(advice, choice, choice.nearest)}; it {misses}."]
    assert choice.best and choice.finest
    said = [f"Best: {described(advice, choice, choice.best)}."]
    if choice.tied:
        others = words.counted(len(choice.tied), "other setting")
        said.append(f"Its time ties with that of {others}, so quality and then memory decided.")
    metric, both = advice.quality_metric, (choice.best, choice.finest)
    if metric and len({words.value(metric, advice.settings[identity].quality) for identity in both}) > 1:
        said.append(f"For the best quality: {described(advice, choice, choice.finest)}.")
    return said


def described(advice: Advice, choice: Choice, identity: str) -> str:
    setting = advice.settings[identity]
    numbers = [words.duration(setting.median_ns)]
    if setting.memory_bytes is not None:
        numbers.append(words.size(setting.memory_bytes))
    if advice.quality_metric and setting.quality is not None:
        numbers.append(
            f"{words.name_of(advice.quality_metric)} {words.quantity(advice.quality_metric, setting.quality)}"
        )
    name = describe_params(param for param in setting.params.items() if param[0] not in choice.conditions)
    return f"{name or identity} ({', '.join(numbers)})"


def _budget(budget: Budget) -> str:
    limits = []
    if budget.min_psnr is not None:
        limits.append(f"at least {budget.min_psnr:g} dB")
    if budget.max_ms is not None:
        limits.append(f"at most {budget.max_ms:g} ms")
    if budget.max_memory is not None:
        limits.append(f"at most {words.size(budget.max_memory)}")
    return ", ".join(limits) or "none, so the best is the fastest"


def _miss(limit: str, setting: Setting, budget: Budget) -> str:
    if limit == "max_ms":
        return f"is {words.duration(setting.median_ns - (budget.max_ms or 0) * 1e6)} too slow"
    if limit == "min_psnr" and setting.quality is not None:
        return f"is {words.figure((budget.min_psnr or 0) - setting.quality)} dB short"
    if limit == "max_memory" and setting.memory_bytes is not None:
        return f"is {words.size(setting.memory_bytes - (budget.max_memory or 0))} too large"
    return "has no PSNR" if limit == "min_psnr" else "records no memory"


def _front_table(advice: Advice, choice: Choice) -> Table:
    front = [advice.settings[identity] for identity in choice.front]
    names = dict.fromkeys(axis for setting in front for axis in setting.params if axis not in choice.conditions)
    axes = [axis for axis in names if len({setting.params.get(axis) for setting in front}) > 1 or len(front) == 1]
    columns = {"time": [words.duration(setting.median_ns) for setting in front]}
    if any(setting.memory_bytes is not None for setting in front):
        columns["memory"] = ["" if each.memory_bytes is None else words.size(each.memory_bytes) for each in front]
    if metric := advice.quality_metric:
        columns[words.label(metric)] = [words.value(metric, setting.quality) for setting in front]
    return Table(
        headers=[*axes, *columns],
        rows=[
            [*(setting.params.get(axis, "") for axis in axes), *cells]
            for setting, *cells in zip(front, *columns.values(), strict=True)
        ],
        right=range(len(axes), len(axes) + len(columns)),
        keys=len(axes),
        remarks={
            index: "best" if setting.id == choice.best else "outside the budget"
            for index, setting in enumerate(front)
            if setting.id == choice.best or shortfalls(setting, advice.budget)
        },
        notes=["The Pareto front: no other setting beats these in time, memory and quality at once."],
    )
