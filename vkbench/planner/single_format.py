"""The plans that give every texture one format, which are what a plan has to beat."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple, TypedDict

from vkbench.planner.choice import Completer, Constraints, Item, choose, loss_of, memory_of, quality_of, with_bounds
from vkbench.planner.schema import SingleFormat
from vkbench.planner.survey import Option
from vkbench.texture.formats import COMPRESSED_LAYOUTS, FORMATS
from vkbench.texture.psnr import psnr


class SingleFormatPlan(NamedTuple):
    layout: str
    half_size: bool
    options: list[Option]

    @property
    def memory_bytes(self) -> int:
        return memory_of(self.options)

    @property
    def worst_quality(self) -> float:
        return min(option.quality for option in self.options)


class Totals(TypedDict):
    worst_psnr_db: float
    mean_psnr_db: float
    worst_quality: float
    mean_quality: float


def totals_of(options: Sequence[Option]) -> Totals:
    """The worst scores, and those of the mean errors, which one lossless texture cannot lift."""
    errors, qualities = [option.mean_square for option in options], [option.quality for option in options]
    return {
        "worst_psnr_db": psnr(max(errors)),
        "mean_psnr_db": psnr(fmean(errors)),
        "worst_quality": min(qualities),
        "mean_quality": quality_of(fmean(map(loss_of, qualities))),
    }


def single_format_plans(items: Sequence[Item], chosen: Sequence[Option]) -> Iterator[SingleFormatPlan]:
    """A plan for each layout and scale that every texture may have.

    A texture keeps its planned option if anyone would treat it apart: where that is a float format or exact, and where
    no compressed format is allowed.
    """
    # Where two options share a layout and a scale, the better one comes last and so is kept.
    ordered = [sorted(item.options, key=lambda each: each.quality) for item in items]
    tables = [{(FORMATS[each.format].layout, each.first_level): each for each in options} for options in ordered]
    is_apart = [
        FORMATS[option.format].is_float or option is item.exact or COMPRESSED_LAYOUTS.isdisjoint(dict(table.keys()))
        for item, option, table in zip(items, chosen, tables, strict=True)
    ]
    if all(is_apart):
        is_apart = [False] * len(items)
    deciding = [table for table, apart in zip(tables, is_apart, strict=True) if not apart]
    for layout, level in sorted({key for table in deciding for key in table}):
        if all((layout, 0) in table for table in deciding):
            options = [
                planned if apart else table.get((layout, level), table[layout, 0])
                for table, planned, apart in zip(tables, chosen, is_apart, strict=True)
            ]
            yield SingleFormatPlan(layout, bool(level), options)


def best_single_format(
    items: Sequence[Item], chosen: Sequence[Option], constraints: Constraints, complete: Completer
) -> SingleFormat | None:
    """The best by the plan's own aim, beside a plan that is given no more memory than it takes."""
    plans = list(single_format_plans(items, chosen))
    fitting = [plan for plan in plans if constraints.allow(plan.options)]
    if constraints.budget_bytes is None:
        fitting = [plan for plan in fitting if plan.layout in COMPRESSED_LAYOUTS] or fitting
    if not plans:
        return None
    has_only_floors = constraints.budget_bytes is None and constraints != Constraints()
    if has_only_floors or not fitting:
        best = min(fitting or plans, key=lambda plan: (plan.memory_bytes, -plan.worst_quality))
    else:
        best = min(fitting, key=lambda plan: (-plan.worst_quality, plan.memory_bytes))
    layout, half_size, options = best
    if unsure := with_bounds(items, options):
        complete(unsure)
        return best_single_format(items, chosen, constraints, complete)
    equal = totals_of(choose(items, Constraints(memory_of(options)), complete))
    return SingleFormat(
        layout=layout,
        half_size=half_size,
        total_bytes=sum(option.bytes for option in options),
        total_memory_bytes=memory_of(options),
        **totals_of(options),
        fits=bool(fitting),
        plan_worst_quality=equal["worst_quality"],
        plan_mean_quality=equal["mean_quality"],
    )
