"""Compares a compilation with an earlier one. A gate passes only on evidence, so it can also be undecided."""

import re
from collections.abc import Hashable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple, get_args

from vkbench.errors import InputError, argument
from vkbench.results.compilation import Compilation, CompilationGate, CompiledShader, Figure, RowChange

FIGURES: tuple[Figure, ...] = get_args(Figure)


class Growth(NamedTuple):
    """How much a figure may grow."""

    text: str

    def allows(self, base: int, new: int) -> bool:
        amount = Fraction(self.text.removesuffix("%"))
        return new - base <= (base * amount / 100 if self.text.endswith("%") else amount)


def parse_limits(given: Mapping[Figure, str | int | None]) -> dict[Figure, Growth]:
    limits = {figure: Growth(str(text).strip().removeprefix("+")) for figure, text in given.items() if text is not None}
    for figure, (text,) in limits.items():
        if not re.fullmatch(r"\d{1,9}|\d{1,9}(\.\d{1,9})?%", text, re.ASCII):
            raise InputError(f"{argument(f'fail_on_{figure}')} takes the growth to allow, as 0, 4 or 5%, not {text!r}")
    return limits


def compare_compilations(base: Compilation, new: Compilation, limits: Mapping[Figure, Growth]) -> CompilationGate:
    pairs, missing = _paired(base.shaders, new.shaders)
    both = [
        (old, row)
        for old, row in pairs
        if old and old.status == row.status == "ok" and (old.statistics or row.statistics)
    ]
    changes = [change for old, row in pairs for change in _changes(old, row, limits)]
    undecided = [
        f"the driver of {row.gpu} does not count {figure}"
        for old, row in both
        for figure in limits
        if None in (getattr(old, figure), getattr(row, figure))
    ]
    undecided += [
        f"{file} was left out: {reason}"
        for old in missing
        for file, reason in new.left_out.items()
        if _is_from(old, file)
    ]
    judged = {row.gpu for _, row in both}
    undecided += [f"no shader compiled for {gpu} both in the base and now" for gpu in new.gpus if gpu not in judged]
    gate = CompilationGate(
        result=None,
        limits={figure: growth.text for figure, growth in limits.items()},
        compared=len(both),
        changes=sorted(changes, key=lambda change: not change.fails),
        undecided=list(dict.fromkeys(undecided)) if limits else [],
        added=list(dict.fromkeys(row.label for old, row in pairs if not old and row.gpu in base.gpus)),
        missing=list(dict.fromkeys(old.label for old in missing if old.gpu in new.gpus)),
        driver_changes=[
            f"{name} had {base.gpus[name].driver}, and has {gpu.driver}"
            for name, gpu in new.gpus.items()
            if name in base.gpus and base.gpus[name].driver != gpu.driver
        ],
    )
    if limits:
        gate.result = "tripped" if any(each.fails for each in changes) else "undecided" if undecided else "passed"
    return gate


def _paired(
    base: list[CompiledShader], new: list[CompiledShader]
) -> tuple[list[tuple[CompiledShader | None, CompiledShader]], list[CompiledShader]]:
    """Each new row with the base's, and the base's other rows.

    Rows match by their file, or else by their variant's name, since the base may come from a checkout in another place.
    A file that no longer compiles has no stage, so that is tried last.
    """

    def keys(row: CompiledShader) -> list[Hashable]:
        by_file = row.gpu, row.file, row.effect_pass, frozenset(row.defines.items())
        return [(by_file, row.stage), (row.gpu, row.label, row.stage), by_file, (row.gpu, row.label)]

    waiting, found = {id(row): row for row in base}, dict[int, CompiledShader]()
    for rule in range(len(keys(new[0])) if new else 0):
        by_key = {keys(row)[rule]: row for row in waiting.values()}
        for row in new:
            if id(row) not in found and (old := by_key.pop(keys(row)[rule], None)):
                found[id(row)] = waiting.pop(id(old))
    return [(found.get(id(row)), row) for row in new], list(waiting.values())


def _is_from(old: CompiledShader, file: str) -> bool:
    """Whether a row of the base is of this file, or of its like in a checkout in another place."""
    path_in_folder = old.variant.removesuffix("".join(f" {name}={value}" for name, value in old.defines.items()))
    return file == old.file or f"/{file}".endswith(f"/{path_in_folder}")


def _changes(old: CompiledShader | None, row: CompiledShader, limits: Mapping[Figure, Growth]) -> Iterator[RowChange]:
    place, before = (row.label, row.stage, row.gpu), old.status if old else "absent"
    if before != row.status and (old or row.status == "error"):
        fails = bool(limits) and (before == "ok" or row.status == "error")
        yield RowChange(*place, "status", before, f"{row.status}: {row.reason}" if row.reason else row.status, fails)
    for figure in FIGURES:
        base, new = getattr(old, figure, None), getattr(row, figure)
        if base is not None and new is not None and base != new:
            yield RowChange(*place, figure, base, new, figure in limits and not limits[figure].allows(base, new))
