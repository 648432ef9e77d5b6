"""The compiler's statistics of a run's cases, side by side."""

import re
from collections.abc import Sequence

from vkbench.report.compiler_tables import costs_table
from vkbench.report.compiler_text import variant_differences
from vkbench.report.layout import Table
from vkbench.results.compiler_costs import Costs, costs_of, in_all
from vkbench.results.schema import Case, Run
from vkbench.results.suite_results import SuiteResults

# The end of the name of a vertex shader's executable. A timed pass spends its time in the other stages.
VERTEX_EXECUTABLE = re.compile(r", [^,]*\b(VS|vertex)\b[^,]*$", re.IGNORECASE)
MOST_COMPARED = 9


def compiler_table(suite: SuiteResults) -> Table | None:
    """A row for each shader of each variant, or None if the driver gave no statistics."""
    axes, variants = _variants(suite)
    rows = [(values, shader, costs) for values, shaders in variants.items() for shader, costs in shaders.items()]
    if not rows:
        return None
    keys = {axis: [values[index] for values, _, _ in rows] for index, axis in enumerate(axes)}
    if not axes or len(rows) > len(variants):
        keys["executable"] = [shader for _, shader, _ in rows]
    table = costs_table(keys, [costs for _, _, costs in rows])
    table.title = f"{suite.name}: compiler statistics"
    return table


def compiler_sentences(run: Run, suite: SuiteResults) -> list[str]:
    """How the other variants differ from the first, if there are only a few."""
    axes, variants = _variants(suite)
    if not 1 < len(variants) <= MOST_COMPARED:
        return []
    named = {}
    for values, shaders in variants.items():
        name = " ".join(
            value if axis in suite.subject else f"{axis}={value}" for axis, value in zip(axes, values, strict=True)
        )
        parts = list(shaders.values())
        named[name] = {run.device.name: in_all(parts) if parts[1:] else parts[0]}
    first, *others = named
    sentences = [each for name in others for each in variant_differences(name, named[first], named[name])]
    return [f"Against {first}:", *sentences]


def _variants(suite: SuiteResults) -> tuple[list[str], dict[tuple[str, ...], dict[str, Costs]]]:
    """The suite's subject and the other axes that change the code, and the costs of each shader for their values."""
    compiled = [(case, costs) for case in suite.cases if (costs := _costs(case))]

    def values(case: Case, axes: Sequence[str]) -> tuple[str, ...]:
        return tuple(suite.param_text(case, axis) for axis in axes)

    def decide_the_costs(axes: Sequence[str]) -> bool:
        seen: dict[tuple[str, ...], dict[str, Costs]] = {}
        return all(seen.setdefault(values(case, axes), costs) == costs for case, costs in compiled)

    axes = list(suite.varying)
    for axis in reversed(suite.varying):
        if axis not in suite.subject and decide_the_costs(fewer := [each for each in axes if each != axis]):
            axes = fewer
    return axes, {values(case, axes): costs for case, costs in compiled}


def _costs(case: Case) -> dict[str, Costs]:
    found = {name: costs_of({name: each}) for name, each in case.compiler.items() if not VERTEX_EXECUTABLE.search(name)}
    return {name: costs for name, costs in found.items() if costs != Costs()}
