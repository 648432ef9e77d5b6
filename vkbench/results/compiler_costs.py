"""The figures that compilers have in common, read from each driver's own statistics by their names."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

Statistics = Mapping[str, float]

# The names, in lower case, under which drivers give each figure. The first that a driver has counts.
REGISTERS = (
    "vgprs", "numusedvgprs", "number of gprs", "registers used", "gprs", "temp count", "register count",
    "grf registers", "max live registers",
)  # fmt: skip
INSTRUCTIONS = ("instructions", "instruction count", "inst group count")
# A driver's spills are the sum of those of these that it has. Adreno's compiler counts stores to private memory.
SPILLS = ("spills", "spill count", "spilled vgprs", "spilled sgprs", "spills to memory", "stp count")
OCCUPANCY_UNITS = {
    "subgroups per simd": "waves",
    "max waves per core": "waves",
    "max warps/sm": "warps",
    "threads": "threads",
}
# The units whose cycles a compiler models. The first set is Mali's. The second, Apple's, covers arithmetic alone.
ALL_UNITS = {
    "fma": "FMA",
    "cvt": "conversion",
    "sfu": "special function",
    "varying": "varying",
    "texture": "texture",
    "load/store": "load/store",
}
ARITHMETIC_UNITS = {"fscib": "simple ALU", "ic": "complex ALU"}
# Mali's `Threads` is 2 if all of a core's threads fit, and 1 if half do.
PERCENT_PER_MALI_THREAD = 50


class Costs(msgspec.Struct, kw_only=True):
    """A figure is None if the driver does not give it."""

    registers: int | None = None
    """For one thread, in the compiler's own unit."""
    instructions: int | None = None
    """In the machine code, where a loop's body counts once."""
    spills: int | None = None
    occupancy: int | None = None
    """How much work fits on a core at once."""
    occupancy_unit: str | None = None
    """waves, warps, threads or %."""
    wave_size: int | None = None
    """The threads in each of those waves, where the compiler may trade their number for their size."""
    limited_by: str | None = None
    """The busiest unit, where the compiler models cycles by unit."""
    cycles: float | None = None
    """The modelled cycles of that unit."""


def costs_of(executables: Mapping[str, Statistics]) -> Costs:
    """The costs of one shader, which a compiler may have split into several executables, given by their names.

    A tiler's binning shader is not a part, but a copy without the varyings, and does not count.
    """
    parts = [
        {name.lower(): value for name, value in statistics.items()}
        for executable, statistics in executables.items()
        if "Binning VS" not in executable
    ]
    if not parts:
        return Costs()
    costs = in_all([_counts(each) for each in parts])
    for units in (ALL_UNITS, ARITHMETIC_UNITS):
        if all(units.keys() <= each.keys() for each in parts):
            cycles = {unit: sum(each[name] for each in parts) for name, unit in units.items()}
            if any(cycles.values()):
                costs.limited_by, costs.cycles = max(cycles.items(), key=lambda each: each[1])
    return costs


def in_all(parts: Sequence[Costs]) -> Costs:
    """The counts of programs that run one after another: instructions and spills add up, and the rest is the worst."""

    def combined(field: str, combine: Any) -> Any:
        values = [getattr(each, field) for each in parts]
        return None if None in values else combine(values)

    fewest = min(parts, key=lambda each: (each.occupancy or 0) * (each.wave_size or 1))
    return Costs(
        registers=combined("registers", max),
        instructions=combined("instructions", sum),
        spills=combined("spills", sum),
        occupancy=fewest.occupancy,
        occupancy_unit=fewest.occupancy_unit,
        wave_size=fewest.wave_size,
    )


def _counts(statistics: Statistics) -> Costs:
    def given(names: Iterable[str]) -> list[int]:
        return [int(statistics[name]) for name in names if name in statistics]

    costs = Costs(
        registers=next(iter(given(REGISTERS)), None),
        instructions=next(iter(given(INSTRUCTIONS)), None),
        spills=sum(given(SPILLS)) if given(SPILLS) else None,
    )
    if ALL_UNITS.keys() | {"threads"} <= statistics.keys():
        costs.occupancy, costs.occupancy_unit = int(statistics["threads"]) * PERCENT_PER_MALI_THREAD, "%"
    elif name := next((name for name in OCCUPANCY_UNITS if name in statistics), None):
        costs.occupancy, costs.occupancy_unit = int(statistics[name]), OCCUPANCY_UNITS[name]
    if "max waves per core" in statistics:
        costs.wave_size = next(iter(given(["subgroup size"])), None)
    return costs
