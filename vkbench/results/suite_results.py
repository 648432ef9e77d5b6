"""One suite's part of a run, with every axis and metric that its cases hold, declared or not."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from msgspec.structs import replace

from vkbench.results.schema import Case, Metric, Run, SuiteInfo, Time, Value
from vkbench.texture.formats import FORMATS

CHANNELS_NEEDED = {"colour": 3, "hdr": 3, "normal": 2}
NAMING = {
    "psnr*": ("dB", "higher", "quality"),
    "*_bytes": ("B", "lower", "memory"),
    "*_per_s": ("/s", "higher", "time"),
}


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
    def metrics(self) -> dict[str, Metric]:
        """Each metric that some case has, the declared ones first."""
        present = dict.fromkeys(name for case in self.cases for name in case.metrics)
        declared = {metric.name: metric for metric in self.info.metrics if metric.name in present}
        return {name: _completed(declared.get(name) or Metric(name)) for name in declared | present}

    @cached_property
    def quality(self) -> Metric | None:
        """The score that stands for the suite's quality: PSNR if it has one."""
        scores = [metric for metric in self.metrics.values() if metric.kind == "quality" and metric.better]
        return min(scores, key=lambda metric: (metric.name != "psnr_db", metric.unit != "dB"), default=None)


def by_suite(run: Run) -> dict[str, SuiteResults]:
    return merged([run])


def merged(runs: Sequence[Run]) -> dict[str, SuiteResults]:
    """Each suite with its cases from all the runs, as the first run that has it declares it."""
    suites: dict[str, SuiteResults] = {}
    for run in runs:
        for case in run.cases:
            if case.suite not in suites:
                suites[case.suite] = SuiteResults(case.suite, run.suites.get(case.suite) or SuiteInfo(), [])
            suites[case.suite].cases.append(case)
    return suites


def trusted_time(case: Case) -> Time | None:
    """The time, if it may be ranked, advised or compared."""
    return case.time if case.status == "ok" and case.time and case.time.median_ns > 0 else None


def inputs_of(run: Run, case: Case) -> dict[str, str]:
    """What must be the same, beside the id, for two runs' cases to be the same work."""
    inputs = {"workload version": str((run.suites.get(case.suite) or SuiteInfo()).workload_version)}
    if texture := run.textures.get(str(case.params.get("texture"))):
        inputs["texture"] = texture.identity
    return inputs | chosen_sizes(case)


def chosen_sizes(case: Case) -> dict[str, str]:
    """What each param of `auto` came to, which depends on the device and on `--quick`."""
    chosen = {}
    for axis in (axis for axis, value in case.params.items() if value == "auto"):
        names = ("width", "height") if axis == "resolution" else (axis,)
        if all(name in case.sizes for name in names):
            chosen[axis] = "x".join(str(case.sizes[name]) for name in names)
    return chosen


def fewer_channels(run: Run, case: Case) -> dict[str, Value]:
    """A param for a format that drops channels of its picture. Its score is of the rest, so it competes apart."""
    format = FORMATS.get(str(case.params.get("format")))
    texture = run.textures.get(str(case.params.get("texture")))
    if format and texture and format.channels < CHANNELS_NEEDED.get(texture.role, 1):
        return {"channels": format.channels}
    return {}


def differing(inputs: dict[str, str], others: dict[str, str]) -> list[str]:
    return [what for what, value in inputs.items() if others.get(what, value) != value]


def number(case: Case, metric: str) -> float | None:
    value = case.metrics.get(metric)
    return None if value is None or isinstance(value, str | bool) else value


def describe_params(params: Iterable[tuple[str, Value]]) -> str:
    return ", ".join(f"{name}={value}" for name, value in params)


def _completed(metric: Metric) -> Metric:
    """With what the built-in suites' naming says of it, where the file does not say."""
    for pattern, (unit, better, kind) in NAMING.items():
        if metric.kind == "other" and fnmatchcase(metric.name, pattern):
            return replace(metric, unit=metric.unit or unit, better=metric.better or better, kind=kind)
    return metric
