"""Compares runs with a base run, case by case."""

from collections.abc import Iterator, Sequence
from math import exp, isfinite
from statistics import geometric_mean
from typing import Any, Literal

import msgspec

from vkbench.errors import InputError
from vkbench.ranking import Verdict, compare_scores
from vkbench.results import verdicts
from vkbench.results.fingerprints import output_changes
from vkbench.results.schema import WRONG, Case, Metric, Run, Status
from vkbench.results.suite_results import by_suite, declaration, differing, inputs_of, number, trusted_time
from vkbench.results.verdicts import Speed

BADNESS: dict[Status, int] = {
    "ok": 0, "unchecked": 1, "ineffective": 2, "unsupported": 3, "unreliable": 4, "invalid": 5, "error": 5,
}  # fmt: skip


class TimeChange(msgspec.Struct, frozen=True):
    """The change in the time of a case that is `ok` or `unchecked` in both runs."""

    id: str
    suite: str
    run: str
    base_ns: float
    new_ns: float
    ratio: float
    """New time over base time."""
    ci95: tuple[float, float]
    verdict: Verdict
    beyond_any_noise: bool = False
    """Whether the case is so much slower that neither load nor chance can be the cause."""
    host_load: tuple[float, float] = (0.0, 0.0)
    """The share of the host's processors that other programs took during the base's time, and during the new one."""
    unchecked: bool = False
    """Whether either time is of an output that no reference confirmed."""


class StatisticChange(msgspec.Struct, frozen=True):
    """A change in a compiler's or a pipeline's statistic. It may explain a time, and is never a regression."""

    run: str
    where: str
    """The executable, or the suite for a pipeline statistic."""
    name: str
    base: float
    new: float
    ids: list[str]


class Change(msgspec.Struct, frozen=True):
    """A change in a case, other than in its time."""

    id: str
    run: str
    kind: Literal["status", "quality", "memory", "picture", "inputs", "missing", "added"]
    regression: bool
    base: str | float | None = None
    new: str | float | None = None
    metric: Metric | None = None
    reason: str | None = None

    @property
    def is_fix(self) -> bool:
        return self.kind == "status" and self.new == "ok"


class Untimed(msgspec.Struct, frozen=True):
    """A case that has the same status in both runs, and no time to compare."""

    id: str
    run: str
    status: Status
    reason: str | None


class Difference(msgspec.Struct, frozen=True):
    what: str
    base: str
    new: str


class RunSummary(msgspec.Struct, frozen=True):
    run: str
    device: str
    complete: bool
    is_the_base: bool
    """Whether this run is the base run itself, or a copy of it."""
    shared: int
    """How many of this run's case ids the base has too."""
    matched: int
    """How many of the shared cases were run on the same inputs."""
    drift: float
    """The share by which any time may have moved with nothing changed. Every interval includes it."""
    geometric_means: dict[str, float]
    """The geometric mean of each suite's ratios."""
    differences: list[Difference]


class Comparison(msgspec.Struct):
    base: str
    runs: list[RunSummary] = []
    cases: list[TimeChange] = []
    changes: list[Change] = []
    untimed: list[Untimed] = []
    base_complete: bool = True
    statistics: list[StatisticChange] = []

    @property
    def regressions(self) -> list[Change]:
        """The regressions: worse statuses, worse quality, and cases that are missing or were run on other inputs."""
        return [change for change in self.changes if change.regression]

    def slower_than(self, percent: float) -> list[TimeChange]:
        """The cases whose whole interval is this much slower, and which chance among so many cannot explain."""
        limit, widening = slowdown_limit(percent), verdicts.gate_widening(len(self.cases))
        return [
            case
            for case in self.cases
            if case.ci95[0] > limit
            and (case.beyond_any_noise or case.ratio * (case.ci95[0] / case.ratio) ** widening > 1)
        ]

    def records(self) -> list[dict[str, Any]]:
        """One flat dict per compared time, as `pandas.DataFrame` takes them."""
        records = [msgspec.structs.asdict(case) for case in self.cases]
        for record in records:
            record["ci95_low"], record["ci95_high"] = record.pop("ci95")
            record["base_host_load"], record["new_host_load"] = record.pop("host_load")
        return records


def slowdown_limit(percent: float) -> float:
    """The ratio of times that a slowdown in percent stands for."""
    if not (isfinite(percent) and percent >= 0):
        raise InputError(f"the slowdown to fail on must be a percentage of 0 or more, not {percent:g}")
    return 1 + percent / 100


def compare_runs(runs: Sequence[Run], labels: Sequence[str]) -> Comparison:
    """Compare each later run with the first."""
    base = _Base(runs[0])
    comparison = Comparison(labels[0], base_complete=runs[0].complete)
    for run, label in zip(runs[1:], labels[1:], strict=True):
        _add_run(comparison, base, run, label)
    return comparison


class _Base:
    """The base run, with what is worked out from it once, however many runs are compared with it."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.cases = {case.id: case for case in run.cases}
        self.inputs = {case.id: inputs_of(run, case) for case in run.cases}
        self.speeds = _speeds(run, self.cases)
        self.exact_metrics = {name: suite.exact_metrics for name, suite in by_suite(run).items()}


def _speeds(run: Run, cases: dict[str, Case]) -> dict[str, Speed]:
    speeds: dict[str, Speed] = {}
    for suite in by_suite(run).values():
        times = {case.id: time for case in suite.cases if cases[case.id] is case and (time := trusted_time(case))}
        speeds.update(zip(times, verdicts.speeds_of(list(times.values())), strict=True))
    return speeds


def _add_run(comparison: Comparison, base: _Base, run: Run, label: str) -> None:
    cases = {case.id: case for case in run.cases}
    timed: list[tuple[Case, Case]] = []
    speeds: list[tuple[Speed, Speed]] = []
    new_speeds = _speeds(run, cases)
    matched = 0
    statistics: dict[tuple[str, str, float, float], list[str]] = {}
    for old in base.cases.values():
        new = cases.get(old.id)
        if new is None:
            comparison.changes.append(Change(old.id, label, "missing", True, base=old.status))
            continue
        if old.status != new.status:
            worse = BADNESS[new.status] > BADNESS[old.status]
            comparison.changes.append(Change(old.id, label, "status", worse, old.status, new.status, reason=new.reason))
        if other := differing(base.inputs[old.id], inputs_of(run, new)):
            reason = f"not compared: it was run with a different {other}"
            comparison.changes.append(Change(old.id, label, "inputs", True, reason=reason))
            continue
        matched += 1
        for change in _statistic_changes(old, new):
            statistics.setdefault(change, []).append(old.id)
        comparison.changes.extend(
            metric_changes(
                old,
                new,
                base.exact_metrics[old.suite],
                label,
                declaration(run, new).estimate_flag or declaration(base.run, old).estimate_flag,
            )
        )
        if old.id in base.speeds and new.id in new_speeds:
            timed.append((old, new))
            speeds.append((base.speeds[old.id], new_speeds[new.id]))
        elif old.status == new.status:
            comparison.untimed.append(Untimed(old.id, label, new.status, new.reason))
    comparison.statistics += [StatisticChange(label, *change, ids) for change, ids in statistics.items()]
    comparison.changes += [
        Change(new.id, label, "added", False, new=new.status, reason=new.reason)
        for new in cases.values()
        if new.id not in base.cases
    ]

    software = base.run.device.is_software or run.device.is_software
    drift = verdicts.drift_between(speeds, software)
    ratios: dict[str, list[float]] = {}
    for (old, new), pair in zip(timed, speeds, strict=True):
        assert old.time and new.time
        ratio = verdicts.ratio_of(*pair, drift, software)
        verdict = verdicts.verdict_on(ratio, software)
        times, interval = (old.time.median_ns, new.time.median_ns), (ratio.low, ratio.high)
        noise = ratio.beyond_any_noise, (old.time.host_load or 0.0, new.time.host_load or 0.0)
        unchecked = "unchecked" in (old.status, new.status)
        comparison.cases.append(
            TimeChange(old.id, old.suite, label, *times, ratio.value, interval, verdict, *noise, unchecked)
        )
        ratios.setdefault(old.suite, []).append(ratio.value)
    means = {suite: geometric_mean(values) for suite, values in ratios.items()}
    comparison.runs.append(
        RunSummary(
            run=label,
            device=run.device.name,
            complete=run.complete,
            is_the_base=run == base.run,
            shared=len(cases.keys() & base.cases.keys()),
            matched=matched,
            drift=exp(drift) - 1,
            geometric_means=means,
            differences=_differences(base.run, run),
        )
    )


def _statistic_changes(old: Case, new: Case) -> Iterator[tuple[str, str, float, float]]:
    for where, values in old.compiler.items():
        for name, value in values.items():
            if (after := new.compiler.get(where, {}).get(name, value)) != value:
                yield where, name, value, after
    # Counts for a unit of work follow the sizes that calibration chose, so they compare only where those are equal.
    for name, value in old.statistics.items() if old.sizes == new.sizes else ():
        if compare_scores(value, after := new.statistics.get(name, value)) != "same":
            yield old.suite, name, value, after


def metric_changes(old: Case, new: Case, metrics: list[Metric], label: str, estimate_flag: str) -> Iterator[Change]:
    # A wrong picture's score says nothing, and its status already reports the fault.
    if old.status in WRONG or new.status in WRONG:
        return
    for each in output_changes(old, new):
        yield Change(old.id, label, "picture", each.regression, reason=each.reason)
    # When a driver starts or stops doing the work, the scores follow, and the status says whether that is a fix.
    follows_the_status = (old.status == "ineffective") != (new.status == "ineffective")
    for metric in metrics:
        before, after = number(old, metric.name), number(new, metric.name)
        if metric.kind == "quality" and old.metrics.get(estimate_flag) != new.metrics.get(estimate_flag):
            if before is not None:
                yield Change(
                    old.id, label, "quality", False, before, None, metric, "only one run's score is an estimate"
                )
            continue
        if before is not None and after is None and metric.kind == "quality" and old.status == new.status:
            yield Change(old.id, label, "quality", False, before, None, metric)
        if before is None or after is None:
            continue
        if (verdict := compare_scores(before, after, metric.unit, metric.better)) != "same":
            kind: Literal["quality", "memory"] = "quality" if metric.kind == "quality" else "memory"
            worse = verdict == "worse" and metric.better is not None and kind == "quality" and not follows_the_status
            reason = f"the encoder was {old.encoder}, and is {new.encoder}" if old.encoder != new.encoder else None
            yield Change(old.id, label, kind, worse, before, after, metric, reason)


def _differences(base: Run, new: Run) -> list[Difference]:
    before, after = _circumstances(base), _circumstances(new)
    return [
        Difference(what, str(value), str(after[what]))
        for what, value in before.items()
        if what in after and value != after[what]
    ]


def _circumstances(run: Run) -> dict[str, object]:
    device = run.device
    return {
        "machine": run.machine or "not recorded",
        "device": device.name,
        "device type": device.type,
        "driver": device.driver,
        "driver version": device.driver_version_text,
        "Vulkan version": device.api_version,
        "vkbench": run.vkbench,
        "complete": "yes" if run.complete else "no",
        **{f"host {name}": value for name, value in run.host.items()},
        **{f"setting {name}": value for name, value in run.settings.items()},
        **{f"texture {name}": info.identity for name, info in run.textures.items()},
        **{f"{name} workload version": suite.workload_version for name, suite in run.suites.items()},
    }
