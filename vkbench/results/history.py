"""Where each case's time, status or quality changed, over a series of runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from math import exp, nan
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from vkbench.errors import InputError
from vkbench.results.comparison import BADNESS, metric_changes
from vkbench.results.files import load_without_traces
from vkbench.results.schema import Case, Metric, Run
from vkbench.results.series import series_of
from vkbench.results.sources import RunOrPath, path_text
from vkbench.results.steps import find_steps, newest_jumps
from vkbench.results.suite_results import by_suite, declaration, differing, inputs_of, trusted_time


class RunInfo(msgspec.Struct, frozen=True):
    file: str
    started: str
    device: str
    """The device, with whatever else makes a series of its own: the machine, its address and `--quick`."""
    driver: str
    machine: str = ""


class HistoryChange(msgspec.Struct, frozen=True):
    id: str
    file: str
    """The first run after the change."""
    ratio: float | None
    """For a change in time, the typical time after it over that before it."""
    kind: Literal["time", "status", "quality", "memory", "picture", "inputs"]
    regression: bool
    before: str | float | None
    after: str | float | None
    device: str
    started: str
    previous_file: str
    driver_before: str
    driver_after: str
    metric: Metric | None = None
    reason: str | None = None
    gradual: bool = False
    """Whether the time crept, with no jump, from `previous_file` to `file`."""


class SlowSpell(msgspec.Struct, frozen=True):
    """Runs in which most cases were slower, and then recovered, with no change of driver."""

    device: str
    files: list[str]
    ratio: float


class History(msgspec.Struct):
    runs: list[RunInfo]
    changes: list[HistoryChange] = []
    unconfirmed: list[HistoryChange] = []
    """Jumps in time in the newest runs, which have not yet lasted long enough to tell from a disturbance."""
    slow_spells: list[SlowSpell] = []
    skipped: list[str] = []
    """A line for each file in a folder that is not a results file, or is a second copy of a run."""


class Times(NamedTuple):
    """One device's times in nanoseconds, for each case and run. NaN marks a run that has none."""

    runs: list[RunInfo]
    by_id: dict[str, np.ndarray]


class _Night(NamedTuple):
    date: datetime
    info: RunInfo
    run: Run


def _nights(sources: Iterable[RunOrPath], skipped: list[str]) -> Iterator[_Night]:
    for source in sources:
        folder = None if isinstance(source, Run) or not Path(source).is_dir() else Path(source)
        for each in sorted(folder.rglob("*.json")) if folder else [source]:
            try:
                yield _night(each)
            except InputError as error:
                if not folder:
                    raise
                skipped.append(str(error))


def _night(source: RunOrPath) -> _Night:
    run = source if isinstance(source, Run) else _slimmed(load_without_traces(source))
    name = run.started if isinstance(source, Run) else path_text(source)
    try:
        date = datetime.fromisoformat(run.started)
    except ValueError:
        raise InputError(f"{name}: it has no date, so it cannot be put in order") from None
    info = RunInfo(name, run.started, run.device.name, driver_of(run), run.machine)
    return _Night(date if date.tzinfo else date.replace(tzinfo=UTC), info, run)


def _slimmed(run: Run) -> Run:
    """The run without what a history does not read, so that a year of runs fits in memory."""
    run.device.formats.clear()
    for case in run.cases:
        case.validation, case.series, case.state, case.compiler = {}, {}, {}, {}
        if case.time:
            case.time.samples_ns.clear()
    return run


def driver_of(run: Run) -> str:
    return f"{run.device.driver}, {run.device.driver_version_text}" if run.device.driver_version else run.device.driver


def history_of(sources: Iterable[RunOrPath], wanted: Callable[[set[str]], set[str]]) -> tuple[History, list[Times]]:
    skipped: list[str] = []
    nights: dict[str, list[_Night]] = {}
    ordered = sorted(_nights(sources, skipped), key=lambda night: (night.date, night.info.file))
    for label, indices in series_of([night.run for night in ordered]).items():
        earlier = nights[label] = []
        for night in (ordered[index] for index in indices):
            if earlier and earlier[-1].run == night.run:
                skipped.append(f"{night.info.file}: it is the same run as {earlier[-1].info.file}")
            else:
                earlier.append(night._replace(info=msgspec.structs.replace(night.info, device=label)))
    if max(map(len, nights.values()), default=0) < 2:
        causes = skipped[:1]
        if len({night.run.machine for night in ordered}) > 1:
            causes.append("if one machine's host name changes, give each run the same --machine")
        raise InputError("; ".join(["a history needs at least two runs of one device on one machine", *causes]))
    identities = wanted({case.id for each in nights.values() for night in each for case in night.run.cases})
    history = History([night.info for each in nights.values() for night in each], skipped=skipped)
    times = [_Series(each, history).follow(identities) for each in nights.values()]
    order = {info.file: index for index, info in enumerate(history.runs)}
    history.changes.sort(key=lambda change: order[change.file])
    return history, times


class _Series:
    """One device's runs, oldest first."""

    def __init__(self, nights: Sequence[_Night], history: History) -> None:
        self._nights, self._history = nights, history
        self._rows: list[tuple[str, list[float]]] = []
        """Each case's times. A case gets a new row where its work changes."""

    def follow(self, identities: set[str]) -> Times:
        latest: dict[str, tuple[int, Case, list[float]]] = {}
        statuses: dict[str, tuple[int, Case]] = {}
        for index, (_, _, run) in enumerate(self._nights):
            for suite in by_suite(run).values():
                for case in (case for case in suite.cases if case.id in identities):
                    previous, old = statuses.get(case.id, (index, case))
                    if old.status != case.status:
                        is_worse = BADNESS[case.status] > BADNESS[old.status]
                        self._note(
                            case, previous, index, "status", is_worse, old.status, case.status, reason=case.reason
                        )
                    statuses[case.id], earlier = (index, case), latest.get(case.id)
                    # A failed case may lack its scores and sizes, so the next sound one is held to the last.
                    if case.status in ("invalid", "error") and earlier:
                        continue
                    if earlier and self._compare(*earlier[:2], index, case, suite.exact_metrics):
                        row = earlier[2]
                    else:
                        self._rows.append((case.id, row := [nan] * len(self._nights)))
                    latest[case.id] = index, case, row
                    if time := trusted_time(case):
                        row[index] = time.median_ns
        return self._find_steps()

    def _change(self, identity: str, previous: int, index: int, **facts: Any) -> HistoryChange:
        old, new = self._nights[previous].info, self._nights[index].info
        facts |= {"previous_file": old.file, "driver_before": old.driver, "driver_after": new.driver}
        return HistoryChange(
            identity, new.file, facts.pop("ratio", None), device=new.device, started=new.started, **facts
        )

    def _note(
        self,
        case: Case,
        previous: int,
        index: int,
        kind: str,
        regression: bool,
        before: object,
        after: object,
        **more: object,
    ) -> None:
        facts = {"kind": kind, "regression": regression, "before": before, "after": after, **more}
        self._history.changes.append(self._change(case.id, previous, index, **facts))

    def _compare(self, previous: int, old: Case, index: int, new: Case, exact: list[Metric]) -> bool:
        """Note the changes in inputs, quality and memory, and return whether the two are the same work."""
        note = partial(self._note, new, previous, index)
        old_run, new_run = self._nights[previous].run, self._nights[index].run
        is_alike = old.sizes == new.sizes and old.inputs == new.inputs and old_run.textures == new_run.textures
        is_alike &= declaration(old_run, old).workload_version == declaration(new_run, new).workload_version
        if not is_alike and (other := differing(inputs_of(old_run, old), inputs_of(new_run, new))):
            note("inputs", False, None, None, reason=f"it was run with a different {other}")
            return False
        estimate_flag = declaration(new_run, new).estimate_flag or declaration(old_run, old).estimate_flag
        for change in metric_changes(old, new, exact, "", estimate_flag):
            note(change.kind, change.regression, change.base, change.new, metric=change.metric, reason=change.reason)
        return True

    def _find_steps(self) -> Times:
        times = np.array([row for _, row in self._rows]).reshape(-1, len(self._nights))
        timed = np.flatnonzero(np.isfinite(times).any(axis=1))
        series = np.log(times[timed])

        def change(row: int, run: int, before: float, after: float, since: int | None) -> HistoryChange:
            previous = int(np.flatnonzero(np.isfinite(series[row, :run]))[-1]) if since is None else since
            facts = {
                "ratio": exp(after - before),
                "before": exp(before),
                "after": exp(after),
                "gradual": since is not None,
            }
            return self._change(
                self._rows[timed[row]][0], previous, run, kind="time", regression=after > before, **facts
            )

        runs = [night.info for night in self._nights]
        steps, spells = find_steps(series, [run.driver for run in runs])
        self._history.slow_spells += [
            SlowSpell(runs[0].device, [runs[index].file for index in spell.runs[1:-1]], exp(spell.excess))
            for spell in spells
        ]
        self._history.changes += [change(*step) for step in steps]
        self._history.unconfirmed += [change(*step) for step in newest_jumps(series, steps)]
        by_id: dict[str, np.ndarray] = {}
        for (identity, _), row in zip(self._rows, times, strict=True):
            by_id[identity] = np.fmax(by_id.get(identity, row), row)
        return Times(runs, by_id)
