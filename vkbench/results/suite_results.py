"""One suite's part of a run, with every axis and metric that its cases hold, declared or not."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from vkbench.results.schema import Case, Metric, Run, SuiteInfo, Time, Value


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
        return declared | {name: _by_its_name(name) for name in present if name not in declared}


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


def number(case: Case, metric: str) -> float | None:
    value = case.metrics.get(metric)
    return None if value is None or isinstance(value, str | bool) else value


def describe_params(params: Iterable[tuple[str, Value]]) -> str:
    return ", ".join(f"{name}={value}" for name, value in params)


def _by_its_name(name: str) -> Metric:
    """What the built-in suites' naming says of a metric that the file does not declare."""
    if name.startswith("psnr"):
        return Metric(name, "dB", "higher", kind="quality")
    if name.endswith("_bytes"):
        return Metric(name, "B", "lower", kind="memory")
    if name.endswith("_per_s"):
        return Metric(name, "/s", "higher", kind="time")
    return Metric(name)
