"""What a suite is: axes that span its cases, and for each case a workload that can be timed and checked."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import fields, replace

from vkbench.faults.fault import Fault
from vkbench.gpu.collectors import QueryCollector
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.measure.meter import Pass, Replica
from vkbench.gpu.needs import Need
from vkbench.gpu.resources import Buffer, Image
from vkbench.kit.axes import Axis, Sweep
from vkbench.kit.checks import Check
from vkbench.results.presentation import CardFigure, Figure, FindingRule, PictureKey
from vkbench.results.schema import TIMED, AxisInfo, Case, Crops, Metric, SuiteInfo, Time, Value, case_id
from vkbench.texture.sources.source import Source
from vkbench.texture.textures import Textures

Params = dict[str, Any]
Values = Mapping[str, Sequence[Value]]
Metrics = dict[str, float | int | str | bool]


@dataclass(frozen=True)
class Bench:
    """The device, textures and run options that a suite works with."""

    gpu: Gpu
    textures: Textures
    quick: bool = False
    save_images: bool = False


@dataclass
class Outcome:
    checks: list[Check]
    metrics: Metrics = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    series: dict[str, list[float]] = field(default_factory=dict)
    images: dict[str, np.ndarray] = field(default_factory=dict)
    """Pictures to save under `--save-images`: uint8 as they are, floats as linear light."""


class Workload(ABC):
    """One case, ready on the device. Every repeat of its passes must write the same words into its outputs."""

    passes: Sequence[Pass]
    """The passes of one repeat. Each should take under 0.1 s, since a long sample submits each on its own."""
    outputs: Sequence[Buffer | Image]
    """What the passes write, which is poisoned before each repeat and digested after it.

    Images need the `transfer_src` and `transfer_dst` uses.
    """
    units: float = 1.0
    """How many of the suite's units of work one repeat does."""
    period: int = 1
    """How many repeats differ from one another: passes are recorded with repeat numbers below this."""
    digests: Sequence[int] = ()
    """The digest of each output, if the outputs are known and too large to read back. `check` then gets none."""
    collectors: Sequence[QueryCollector] = ()
    """Queries whose counts, for one unit of work, become metrics of their names."""

    def grow(self, factor: int) -> bool:
        """Do up to `factor` times the work in a repeat, if the work has no fixed size. False if nothing changed."""
        return False

    def replica(self, scope: Scope) -> Replica | None:
        """The same passes with outputs of their own, for work of a fixed size that is too short to time by itself."""
        return None

    @abstractmethod
    def check(self, outputs: list[np.ndarray]) -> Outcome:
        """Check the timed outputs, given as flat bytes. May run untimed probes."""

    def timed_metrics(self, time: Time) -> Metrics:
        """Metrics that follow from the time. It is not called if the timestamps are unreliable."""
        return {}

    def sampled_metrics(self, counted_ns: Sequence[float], passes_ns: Mapping[str, Sequence[float]]) -> Metrics:
        """Like `timed_metrics`, from every sample: the time of the counted passes, and that of each pass."""
        return {}


class Sampled(NamedTuple):
    """A finished case of a group."""

    case: Case
    workload: Workload | None
    """None if the case did not run to its end."""
    times_ns: Mapping[int, float]
    """The case's samples, by the round that each was taken in."""
    pictures: dict[str, np.ndarray]
    """The pictures that will be saved with the case."""
    checks: Sequence[Check] = ()


class Trial(NamedTuple):
    """A fault that `vkbench selftest` plants in one case. Axes that it leaves out take their first quick default."""

    fault: Fault
    params: Params


class Suite(ABC):
    name: str
    description: str
    workload_version: int = 1
    """The workload's version. Raise it when a change makes times incomparable with earlier ones."""
    unit_of_work: str
    units_per_second: float = 0
    """If it is set, a counter of bytes is given as the bandwidth at this rate of work, such as 60 frames."""
    axes: Sequence[Axis]
    metrics: Sequence[Metric]
    textured: bool = False
    """Whether the suite samples the user's texture. If so, cases with a texture `format` get a `texture` param."""
    takes_any_shape: bool = False
    """Whether the suite runs a cube map, an array or a volume as what it is, and not as its first 2D image."""
    subject: str = ""
    """The axis that the suite is about, which leads its default figures and findings."""
    quality: str = ""
    """The metric that decides quality. By default it is the first score in dB, or else the first score."""
    quality_by_role: Mapping[str, str] = MappingProxyType({})
    """The metric that decides quality instead, for textures of a role."""
    shimmer: str = ""
    """The metric that a budget's shimmer limit applies to."""
    estimate_flag: str = ""
    """A metric that is true where a case's scores are estimates, which are not compared with exact ones."""
    incidental_sizes: Sequence[str] = ()
    """The entries of an outcome's `sizes` that may differ between two runs of the same work, as calibrated ones do."""
    memory: Sequence[str] = ()
    """The metrics that add up to a setting's memory. The default is the first memory metric that is in bytes."""
    traffic: str = ""
    """The metric for a setting's memory traffic, which settles a tie after memory."""
    advice_priority: int = 0
    """The suite's rank for `advise`, which takes the suite with the highest unless one is named."""
    figures: Sequence[Figure] | None = None
    """The figures that `plot` and the report draw."""
    findings: Sequence[FindingRule] | None = None
    """The rules for the suite's findings. If this or `figures` is None, it is chosen from the axes and metrics."""
    card: Sequence[CardFigure] = ()
    """The suite's rows in `show --card`."""
    picture_keys: Mapping[str, PictureKey] = MappingProxyType({})
    """The key to each picture in false colour, by the end of the picture's name."""
    crops: Crops | None = None
    """The parts of the saved pictures that the report shows side by side."""
    specification: Mapping[str, str] = MappingProxyType({})
    """For each check, by its name or the last word of it, the sections of the Vulkan specification that it rests on."""
    needs: Sequence[Need] = ()
    """The features and extensions to enable where the device has them. `gpu.require` refuses a case without one."""
    sweeps: Sequence[Sweep] = ()
    """The combinations of the axes' values that are run by default. With no sweeps, every combination is run."""
    trials: Sequence[Trial] = ()
    """The faults that `selftest` injects."""
    splits_groups: bool = False
    """Whether a group that takes much of the device's memory may be sampled in several parts."""
    conclusion: str = ""
    """A metric whose texts end the printed results."""
    sources: Mapping[str, Source] = MappingProxyType({})
    """The pictures that the suite brings itself, by name. They are encoded and recorded like the run's textures."""
    notes: Sequence[str] = ()
    """What the user must be told about the suite's inputs before it runs."""
    input_files: Sequence[Path] = ()
    """The user's files that the suite reads, which no output may replace."""
    inputs_sha256: str = ""
    """A hash of any inputs that the cases' ids do not name. A run is not resumed if it has changed."""

    def with_values(self, values: Values) -> "Suite":
        """The suite that runs these values of its axes. If values may name files, it is a copy that has read them."""
        return self

    def cases(self, values: Values, given: frozenset[str]) -> Iterable[Params]:
        """The cases for these values of each axis; `given` names the axes that the user set. Repeats are dropped."""
        for sweep in self.sweeps or [Sweep(tuple(values))]:
            yield from sweep.cases(values, given)

    def values_for(self, source: Source, values: Values, given: frozenset[str]) -> Values:
        """The values of each axis for one of the user's textures."""
        return values

    def case_id(self, params: Params) -> str:
        implied = {(axis.name, axis.default[0]) for axis in self.axes if axis.implied}
        return case_id(self.name, {name: value for name, value in params.items() if (name, value) not in implied})

    def host_metrics(self, bench: Bench, params: Params) -> Metrics:
        """Metrics that need no device work, and so are reported for an unsupported case too."""
        return {}

    @abstractmethod
    def prepare(self, bench: Bench, scope: Scope, params: Params) -> Workload:
        """Make the case's objects in `scope`. Raises UnsupportedError, with what the device lacks."""

    def group(self, params: Params) -> Hashable:
        """A key that is shared by neighbouring cases which must be sampled in turns to the end, or None."""
        return None

    def relate_group(self, members: Sequence[Sampled]) -> None:  # noqa: B027 (optional)
        """Add metrics that compare a group's cases, once all have been checked."""

    def relate(self, cases: Sequence[Case]) -> None:  # noqa: B027 (optional)
        """Add metrics that compare the suite's finished cases with one another. It may be called more than once."""

    def info(self) -> SuiteInfo:
        """The suite's description in the results file."""
        axes = [axis.info() for axis in self.axes]
        if self.textured:
            axes = [replace(axis, holds="format") if axis.name == "format" else axis for axis in axes]
            axes.append(AxisInfo("texture", "The source picture", "condition", holds="texture", follows="format"))
        baseline = {
            axis.name: axis.default[0] if axis.baseline is None else axis.baseline for axis in self.axes if axis.default
        }
        # Every other field of the description is an attribute of the suite, under the same name.
        names = [field.name for field in fields(SuiteInfo) if field.name not in ("axes", "baseline")]
        return SuiteInfo(axes=axes, baseline=baseline, **{name: _copied(getattr(self, name)) for name in names})


def _copied(declared: Any) -> Any:
    """A declaration as the list or dict that a results file holds, which its run may then change."""
    if isinstance(declared, Mapping):
        return dict(declared)
    return list(declared) if isinstance(declared, Sequence) and not isinstance(declared, str) else declared


def set_costs(cases: Sequence[Case], metric: str, baseline: Callable[[Params], Params]) -> None:
    """Give each timed case its time over that of the case whose params `baseline` returns for its own."""
    timed = [(case, case.time.median_ns) for case in cases if case.status in TIMED and case.time]
    times = {frozenset(case.params.items()): time for case, time in timed}
    for case in cases:
        case.metrics.pop(metric, None)  # A baseline that was measured again may have failed since.
    for case, time in timed:
        if base := times.get(frozenset(baseline(case.params).items())):
            case.metrics[metric] = time / base
