"""What `compile` finds, which is also its JSON."""

import json
from pathlib import Path
from typing import Literal

import msgspec

from vkbench.errors import InputError, file_errors
from vkbench.results.compiler_costs import Costs

Figure = Literal["registers", "spills", "instructions"]


class CompiledShader(Costs, kw_only=True):
    """One variant of a shader on one GPU."""

    file: str
    variant: str
    gpu: str
    status: Literal["ok", "unsupported", "error"]
    reason: str | None = None
    stage: str | None = None
    """vertex, fragment or compute. None if the file could not be read."""
    defines: dict[str, str] = msgspec.field(default_factory=dict)
    effect_pass: str | None = None
    """The name of the pass, if the file is an effect."""
    baseline: str | None = None
    """The variant that this one is compared with."""
    statistics: dict[str, float] = msgspec.field(default_factory=dict)
    """The driver's own. Those of a second executable have its name before theirs."""
    isa: str | None = None
    """The file of machine code that was saved."""

    @property
    def label(self) -> str:
        return f"{self.variant}: {self.effect_pass}" if self.effect_pass else self.variant


class CompilingGpu(msgspec.Struct):
    title: str
    driver: str


class RowChange(msgspec.Struct):
    """A difference from the base, in one variant on one GPU."""

    variant: str
    stage: str | None
    gpu: str
    what: str
    """registers, spills, instructions or status."""
    base: int | str
    new: int | str
    fails: bool


class CompilationGate(msgspec.Struct):
    """A comparison with an earlier compilation."""

    result: Literal["passed", "tripped", "undecided"] | None
    """None if no limit was given."""
    limits: dict[Figure, str]
    compared: int
    """The rows that compiled both times."""
    changes: list[RowChange]
    undecided: list[str]
    """What the gate could not judge."""
    added: list[str]
    """The variants that the base lacks, on some GPU or all."""
    missing: list[str]
    """The base's variants that were not given now."""
    driver_changes: list[str]


class Compilation(msgspec.Struct):
    """Each variant on each GPU."""

    shaders: list[CompiledShader]
    gpus: dict[str, CompilingGpu]
    note: str = ""
    """That nothing was executed, and whose drivers these are."""
    left_out: dict[str, str] = {}
    """The reason for each shader in a folder that has no row."""
    gate: CompilationGate | None = None

    @property
    def result(self) -> Literal["passed", "tripped", "undecided"]:
        """The gate's result. Without a gate, any row with an error is a failure."""
        if self.gate and self.gate.result:
            return self.gate.result
        return "tripped" if any(each.status == "error" for each in self.shaders) else "passed"


def load_compilation(path: Path) -> Compilation:
    with file_errors(str(path)):
        data = path.read_bytes()
    try:
        return msgspec.convert(json.loads(data), Compilation)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: it is not what `vkbench compile --json` prints: {error}") from None
