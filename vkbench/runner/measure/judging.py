"""Builds a case, whole: from its finished measurement, or from the error that ended it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vkbench.errors import OUT_OF_MEMORY, UnsupportedError
from vkbench.gpu.device import Scope
from vkbench.gpu.measure.counters import Counter
from vkbench.gpu.state import described_state
from vkbench.kit.checks import Check
from vkbench.kit.suite import Metrics, Sampled, Suite
from vkbench.results.schema import TIMED, Case, Status
from vkbench.runner.measure.counters import count
from vkbench.runner.measure.measurement import Measurement
from vkbench.runner.request.job import ListedCase
from vkbench.timing.pacer import Trace

EVERY_REPEAT_SECTION = "Appendix: Invariance (Repeatability)"


@dataclass
class Known:
    """What is known of a case before the device runs it. A case that fails keeps this much."""

    listed: ListedCase
    encoder: str | None = None
    host_metrics: Metrics = field(default_factory=dict)

    def case(self, metrics: Metrics, **fields: Any) -> Case:
        listed, metrics = self.listed, _storable(self.host_metrics) | _storable(metrics)
        return Case(
            id=listed.id, suite=listed.suite.name, params=listed.params, encoder=self.encoder, metrics=metrics, **fields
        )


def judged(
    known: Known, scope: Scope, measurement: Measurement, counters: Sequence[Counter], save_images: bool
) -> tuple[Sampled, dict[str, str]]:
    """The case with its samples and pictures, and the assembly to save with it."""
    suite, workload = known.listed.suite, measurement.workload
    outcome, clock_failure = measurement.outcome(), measurement.clock_failure()
    executables, statistics = measurement.executables(save_images), measurement.statistics()
    time = None if clock_failure else measurement.time()
    timed_metrics = measurement.timed_metrics(time) if time else {}
    failed = sorted((check for check in outcome.checks if check.failure), key=_rank)
    status, reason = _status(outcome.checks, failed, clock_failure)
    case = known.case(
        outcome.metrics | timed_metrics | count(scope.gpu, suite, workload, counters),
        status=status,
        reason=reason,
        time=time,
        sizes=outcome.sizes,
        series={name: _finite(values) for name, values in outcome.series.items()},
        validation={check.name: _record(suite, check) for check in outcome.checks},
        statistics=statistics,
        compiler={name: each.statistics for name, each in executables.items() if each.statistics},
        state={} if status in TIMED else described_state(scope),
        trace=measurement.pacer.trace,
    )
    pictures = dict(outcome.images) if save_images else {}
    if shown := next((check for check in failed if check.pictures), None):
        pictures |= {f"{shown.name} {name}": picture for name, picture in shown.pictures.items()}
    assembly = {name: each.assembly for name, each in executables.items() if each.assembly}
    return Sampled(case, workload, measurement.times_by_round, pictures, outcome.checks), assembly


def ended_by(error: Exception, known: Known, scope: Scope, trace: Trace) -> Sampled:
    if isinstance(error, UnsupportedError):
        case = known.case({}, status="unsupported", reason=str(error), trace=trace)
    else:
        reason = OUT_OF_MEMORY if isinstance(error, MemoryError) else str(error)
        case = known.case({}, status="error", reason=reason, state=described_state(scope), trace=trace)
    return Sampled(case, None, {}, {})


def _rank(check: Check) -> tuple[bool, bool]:
    """A wrong output comes before a setting without effect, and a failure whose cause is known before the others."""
    return check.verdict != "invalid", "cause" not in check.seen


def _status(checks: Sequence[Check], failed: Sequence[Check], clock_failure: str | None) -> tuple[Status, str | None]:
    """A wrong output outranks a wrong clock, which outranks a setting without effect. `failed` has the worst first."""
    if failed and (failed[0].verdict == "invalid" or not clock_failure):
        return failed[0].verdict, failed[0].failure
    if clock_failure:
        return "unreliable", clock_failure
    if not any(check.confirms_output for check in checks):
        return "unchecked", "no reference confirms the output"
    return "ok", None


def _record(suite: Suite, check: Check) -> dict[str, Any]:
    record = {"passed": not check.failure, **_storable(check.seen)}
    if not check.failure:
        return record
    sections = {"every repeat": EVERY_REPEAT_SECTION, **suite.specification}
    section = sections.get(check.name) or sections.get(check.name.rpartition(" ")[2])
    return record | {"failure": check.failure} | ({"specification": section} if section else {})


def _storable(values: Metrics) -> Metrics:
    """The values as Python's own types, without the NaNs and infinities of a faulty output, which JSON cannot hold."""
    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in values.items()}
    return {name: value for name, value in plain.items() if not isinstance(value, float) or math.isfinite(value)}


def _finite(values: Sequence[float]) -> list[float]:
    return np.nan_to_num(np.asarray(values, np.float64), posinf=0, neginf=0).tolist()
