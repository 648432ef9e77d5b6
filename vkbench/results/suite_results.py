"""One suite's part of a run, with every axis and metric that its cases hold, declared or not."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec

from vkbench.migration import later_wording
from vkbench.results.schema import SHOWN, TIMED, AxisInfo, Case, Metric, Run, SuiteInfo, TextureInfo, Time, Value
from vkbench.texture.formats import FORMATS

# The fewest channels that a picture uses, for a file that does not record them.
CHANNELS_BY_ROLE = {"colour": 3, "hdr": 3, "normal": 2}
CHANNEL_NAMES = {"R": "red", "G": "green", "B": "blue", "A": "alpha"}
BYTES = ("B", "byte", "bytes")
UNDECLARED = SuiteInfo()


@dataclass(frozen=True)
class SuiteResults:
    name: str
    info: SuiteInfo
    cases: list[Case]

    @cached_property
    def axes(self) -> dict[str, list[Value]]:
        """Each axis that the cases use, with its values in the order met."""
        values: dict[str, dict[Value, None]] = {axis.name: {} for axis in self.info.axes}
        for case in self.cases:
            for name, value in case.params.items():
                values.setdefault(name, {})[value] = None
        return {name: list(seen) for name, seen in values.items() if seen}

    @cached_property
    def constants(self) -> dict[str, Value]:
        """The params that every case shares."""
        return {
            name: values[0]
            for name, values in self.axes.items()
            if len(values) == 1 and all(name in case.params for case in self.cases)
        }

    @cached_property
    def varying(self) -> list[str]:
        return [name for name in self.axes if name not in self.constants]

    @cached_property
    def named_axes(self) -> list[str]:
        """The axes that some case's id names."""
        return [axis for axis, values in self.axes.items() if values != [self.axis(axis).implied]]

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """Each metric that some case has, the declared ones first."""
        present = dict.fromkeys(name for case in self.cases for name in case.metrics)
        declared = {metric.name: metric for metric in self.info.metrics if metric.name in present}
        return {name: declared.get(name) or Metric(name) for name in declared | present}

    @cached_property
    def exact_metrics(self) -> list[Metric]:
        """The metrics that do not depend on any time."""
        return [metric for metric in self.metrics.values() if metric.kind in ("quality", "memory")]

    @cached_property
    def quality(self) -> Metric | None:
        """The score that decides the suite's quality."""
        scores = [metric for metric in self.metrics.values() if metric.kind == "quality" and metric.better]
        return min(scores, key=lambda metric: (metric.name != self.info.quality, metric.unit != "dB"), default=None)

    @cached_property
    def subject(self) -> list[str]:
        """The axis that the suite is about, if it has one."""
        return [self.info.subject] if self.info.subject in self.axes else self.varying[:1]

    @cached_property
    def conditions(self) -> list[str]:
        """The axes that say what a setting was tried on."""
        return [axis.name for axis in self.info.axes if axis.role == "condition"]

    @cached_property
    def _declared_axes(self) -> dict[str, AxisInfo]:
        return {axis.name: axis for axis in self.info.axes}

    def axis(self, name: str) -> AxisInfo:
        return self._declared_axes.get(name) or AxisInfo(name)

    def baseline_of(self, axis: str) -> Value:
        """The declared baseline, or else the first value that was run."""
        return self.info.baseline.get(axis, self.axes[axis][0])

    def followers(self, axis: str) -> list[str]:
        """The axes whose values this one can decide. A picture is never traded for another, so its axis is not one."""
        return [each.name for each in self.info.axes if each.follows == axis and each.holds != "texture"]

    def word(self, axis: str, value: Value) -> str:
        """How a figure or a finding names a value of an axis. It may be empty."""
        declared = self.axis(axis)
        return declared.labels.get(str(value), declared.label.replace("{}", str(value)) or f"{axis}={value}")

    def param_text(self, case: Case, axis: str) -> str:
        """A param as a table shows it: `auto` with the size that it came to."""
        value, names = case.params.get(axis, ""), self.axis(axis).automatic
        size = "x".join(str(case.sizes[name]) for name in names if name in case.sizes) if value == "auto" else ""
        return f"{value} ({size})" if size else str(value)

    def constant_text(self, axis: str) -> str:
        """The same for a param that every case shares. A case that did not run has no size to show."""
        return max((self.param_text(case, axis) for case in self.cases), key=len)

    def quality_of(self, run: Run, case: Case) -> Metric | None:
        """The score that decides the quality of a case, which can depend on its texture's role."""
        texture = texture_of(run, case)
        return (texture and self.metrics.get(self.info.quality_by_role.get(texture.role, ""))) or self.quality

    def memory_bytes(self, case: Case) -> float | None:
        in_bytes = [name for name, metric in self.metrics.items() if metric.kind == "memory" and metric.unit in BYTES]
        parts = [size for name in self.info.memory or in_bytes[:1] if (size := number(case, name)) is not None]
        return sum(parts) if parts else None


def by_suite(run: Run) -> dict[str, SuiteResults]:
    return merged([run])


def merged(runs: Sequence[Run]) -> dict[str, SuiteResults]:
    """Each suite with its cases from all the runs, as the first run that has it declares it."""
    suites: dict[str, SuiteResults] = {}
    for run in runs:
        for case in run.cases:
            if case.suite not in suites:
                suites[case.suite] = SuiteResults(case.suite, _reworded(case.suite, declaration(run, case)), [])
            suites[case.suite].cases.append(case)
    return suites


def _reworded(name: str, info: SuiteInfo) -> SuiteInfo:
    """A built-in suite of an older file, whose findings have no topics, with the findings and card of today."""
    if info.findings is None or any(rule.topic for rule in info.findings) or not (fields := later_wording(name)):
        return info
    later = msgspec.convert(fields, SuiteInfo)
    return msgspec.structs.replace(info, **{field: getattr(later, field) for field in fields})


def trusted_time(case: Case) -> Time | None:
    """The time, if it may be ranked or compared."""
    return case.time if case.status in TIMED and case.time and case.time.median_ns > 0 else None


def shown_time(case: Case) -> Time | None:
    """The time, if it may be drawn and sorted. An ineffective case's is right, for other work than was asked for."""
    return case.time if case.status in SHOWN and case.time and case.time.median_ns > 0 else None


def declaration(run: Run, case: Case) -> SuiteInfo:
    return run.suites.get(case.suite) or UNDECLARED


def axes_holding(info: SuiteInfo, what: str) -> list[str]:
    return [axis.name for axis in info.axes if axis.holds == what]


def _held(run: Run, case: Case, what: str) -> str:
    """The name of the case's texture or format, if it has one."""
    return next((str(case.params.get(axis)) for axis in axes_holding(declaration(run, case), what)), "")


def texture_of(run: Run, case: Case) -> TextureInfo | None:
    return run.textures.get(_held(run, case, "texture"))


def inputs_of(run: Run, case: Case) -> dict[str, str]:
    """What must be the same, beside the id, for two runs' cases to be the same work."""
    inputs = {"workload version": str(declaration(run, case).workload_version)}
    if texture := texture_of(run, case):
        inputs["texture"] = texture.identity
    return inputs | case.inputs | chosen_sizes(run, case) | work_sizes(run, case)


def work_sizes(run: Run, case: Case) -> dict[str, str]:
    incidental = declaration(run, case).incidental_sizes
    return {f"value of {name}": str(size) for name, size in case.sizes.items() if name not in incidental}


def chosen_sizes(run: Run, case: Case) -> dict[str, str]:
    """What each param of `auto` came to, which depends on the device and on `--quick`."""
    return {
        axis.name: "x".join(str(case.sizes[name]) for name in axis.automatic)
        for axis in declaration(run, case).axes
        if axis.automatic and case.params.get(axis.name) == "auto" and case.sizes.keys() >= set(axis.automatic)
    }


def lost_channels(run: Run, case: Case) -> str:
    """The channels, such as "BA", that the case's picture uses and its format cannot hold."""
    format, texture = FORMATS.get(_held(run, case, "format")), texture_of(run, case)
    if not (format and texture):
        return ""
    return "RGBA"[format.channels : texture.channels or CHANNELS_BY_ROLE.get(texture.role, 1)]


def why_not_recommended(run: Run, case: Case) -> str | None:
    if lost := lost_channels(run, case):
        return f"the format has no {' or '.join(CHANNEL_NAMES[each] for each in lost)} channel, which the picture uses"
    reasons = (axis.not_recommended.get(str(case.params.get(axis.name))) for axis in declaration(run, case).axes)
    return next(filter(None, reasons), None)


def differing(inputs: dict[str, str], others: dict[str, str]) -> str:
    """The first of the inputs that differs, in words, or an empty string."""
    changes = (
        f"{what} ({value}, then {others[what]})" for what, value in inputs.items() if others.get(what, value) != value
    )
    return next(changes, "")


def number(case: Case, metric: str) -> float | None:
    value = case.metrics.get(metric)
    return None if value is None or isinstance(value, str | bool) else value


def describe_params(params: Iterable[tuple[str, Value]]) -> str:
    return ", ".join(f"{name}={value}" for name, value in params)
