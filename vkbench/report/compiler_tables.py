"""Compilers' statistics as tables, with the same columns for every GPU."""

from collections.abc import Sequence

from vkbench.report import words
from vkbench.report.layout import Table
from vkbench.results.compilation import Compilation
from vkbench.results.compiler_costs import ARITHMETIC_UNITS, Costs

HEADERS = ("registers", "instructions", "spills", "occupancy", "limited by")
OWN_UNITS = "Each compiler counts in its own units, so compare variants on one GPU, and not one GPU with another."
ARITHMETIC_ONLY = "Where an ALU is named as the limit, the compiler models no other unit."


def compilation_table(compilation: Compilation) -> Table:
    rows = compilation.shaders
    keys = {"variant": [row.label for row in rows]}
    if len({(row.label, row.stage) for row in rows}) > len({row.label for row in rows}):
        keys["stage"] = [row.stage or "" for row in rows]
    keys["GPU"] = [row.gpu for row in rows]
    if any(row.status != "ok" for row in rows):
        keys["status"] = [row.status for row in rows]
    table = costs_table(keys, rows)
    table.remarks = {index: row.reason for index, row in enumerate(rows) if row.reason}
    table.notes = [compilation.note, *([OWN_UNITS] if len(compilation.gpus) > 1 else []), *table.notes]
    return table


def costs_table(keys: dict[str, list[str]], costs: Sequence[Costs]) -> Table:
    """The columns that name the rows, and each common column that some row has."""
    columns = dict(zip(HEADERS, zip(*map(_cells, costs), strict=True), strict=True))
    shown = keys | {header: list(cells) for header, cells in columns.items() if any(cells)}
    return Table(
        headers=list(shown),
        rows=list(zip(*shown.values(), strict=True)),
        right={index for index, header in enumerate(shown) if index >= len(keys) and header != "limited by"},
        keys=len(keys),
        notes=[ARITHMETIC_ONLY] if any(each.limited_by in ARITHMETIC_UNITS.values() for each in costs) else [],
    )


def _cells(costs: Costs) -> list[str]:
    counts = ["" if count is None else str(count) for count in (costs.registers, costs.instructions, costs.spills)]
    return [*counts, occupancy(costs), limit(costs)]


def occupancy(costs: Costs) -> str:
    if costs.occupancy is None:
        return ""
    if costs.occupancy_unit == "%":
        return f"{costs.occupancy}%"
    return f"{costs.occupancy} {costs.occupancy_unit}" + (f" of {costs.wave_size}" if costs.wave_size else "")


def limit(costs: Costs) -> str:
    return f"{costs.limited_by} ({cycles(costs)} {'cycle' if costs.cycles == 1 else 'cycles'})" if costs.cycles else ""


def cycles(costs: Costs) -> str:
    count = costs.cycles or 0
    return f"{count:.0f}" if count == int(count) else words.figure(count)
