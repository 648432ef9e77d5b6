"""Where each case's time, status or quality changed, over a series of runs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from math import exp
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from vkbench.errors import InputError
from vkbench.results.comparison import BADNESS, Change, metric_changes
from vkbench.results.files import load_identity, load_outcomes
from vkbench.results.schema import WRONG, Case, Metric, Run, Status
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
    identity: Run
    """Enough of the run to put it into its series. Its cases are read only when its turn comes."""
    source: RunOrPath
    may_be_skipped: bool


def _nights(sources: Iterable[RunOrPath], skipped: list[str]) -> Iterator[_Night]:
    for source in sources:
        is_folder = not isinstance(source, Run) and Path(source).is_dir()
        for each in sorted(Path(source).rglob("*.json")) if is_folder else [source]:  # type: ignore[arg-type]
            with _skipping(skipped, is_folder):
                yield _night(each, is_folder)


@contextmanager
def _skipping(skipped: list[str], may_be_skipped: bool) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if not may_be_skipped:
            raise
        skipped.append(str(error))


def _night(source: RunOrPath, may_be_skipped: bool) -> _Night:
    run = source if isinstance(source, Run) else load_identity(source)
    name = run.started if isinstance(source, Run) else path_text(source)
    try:
        date = datetime.fromisoformat(run.started)
    except ValueError:
        raise InputError(f"{name}: it has no date, so it cannot be put in order") from None
    info = RunInfo(name, run.started, run.device.name, driver_of(run), run.machine)
    return _Night(date if date.tzinfo else date.replace(tzinfo=UTC), info, run, source, may_be_skipped)


def driver_of(run: Run) -> str:
    return f"{run.device.driver}, {run.device.driver_version_text}" if run.device.driver_version else run.device.driver


def history_of(sources: Iterable[RunOrPath], wanted: Callable[[set[str]], set[str]]) -> tuple[History, list[Times]]:
    skipped: list[str] = []
    ordered = sorted(_nights(sources, skipped), key=lambda night: (night.date, night.info.file))
    followed = []
    for label, indices in series_of([night.identity for night in ordered]).items():
        followed.append(series := _Series(label, len(indices), skipped))
        for night in (ordered[index] for index in indices):
            with _skipping(skipped, night.may_be_skipped):
                series.add(night.info, night.source if isinstance(night.source, Run) else load_outcomes(night.source))
    if max((len(series.runs) for series in followed), default=0) < 2:
        causes = skipped[:1]
        if len({night.info.machine for night in ordered}) > 1:
            causes.append("if one machine's host name changes, give each run the same --machine")
        raise InputError("; ".join(["a history needs at least two runs of one device on one machine", *causes]))
    identities = wanted({identity for series in followed for identity in series.identities})
    history = History([info for series in followed for info in series.runs], skipped=skipped)
    times = [series.finish(history, identities) for series in followed if series.runs]
    order = {info.file: index for index, info in enumerate(history.runs)}
    history.changes.sort(key=lambda change: order[change.file])
    return history, times


class _Seen(NamedTuple):
    """A case, with the run that it is from."""

    place: int
    run: Run
    case: Case


class _Series:
    """One device's runs, which are added oldest first. Only each case's latest result is kept whole."""

    def __init__(self, label: str, most_runs: int, skipped: list[str]) -> None:
        self._label, self._most_runs, self._skipped = label, most_runs, skipped
        self.runs: list[RunInfo] = []
        self._last_run: Run | None = None
        self._changes: list[HistoryChange] = []
        self._rows: list[tuple[str, np.ndarray]] = []
        """Each case's times. A case gets a new row where its work changes."""
        self._latest: dict[str, tuple[_Seen, np.ndarray]] = {}
        self._statuses: dict[str, tuple[int, Status]] = {}

    @property
    def identities(self) -> Iterable[str]:
        return self._statuses.keys()

    def add(self, info: RunInfo, run: Run) -> None:
        if run == self._last_run:
            self._skipped.append(f"{info.file}: it is the same run as {self.runs[-1].file}")
            return
        index, self._last_run = len(self.runs), run
        self.runs.append(msgspec.structs.replace(info, device=self._label))
        for suite in by_suite(run).values():
            exact = suite.exact_metrics
            for case in suite.cases:
                self._add_case(_Seen(index, run, case), exact)

    def _add_case(self, seen: _Seen, exact: list[Metric]) -> None:
        index, _, case = seen
        previous, status = self._statuses.get(case.id, (index, case.status))
        if status != case.status:
            is_worse = BADNESS[case.status] > BADNESS[status]
            self._note(
                previous, index, Change(case.id, "", "status", is_worse, status, case.status, reason=case.reason)
            )
        self._statuses[case.id], earlier = (index, case.status), self._latest.get(case.id)
        # A failed case may lack its scores and sizes, so the next sound one is held to the last.
        if case.status in WRONG and earlier:
            return
        if earlier and self._compare(earlier[0], seen, exact):
            row = earlier[1]
        else:
            self._rows.append((case.id, row := np.full(self._most_runs, np.nan)))
        self._latest[case.id] = seen, row
        if time := trusted_time(case):
            row[index] = time.median_ns

    def _change(
        self, identity: str, previous: int, index: int, ratio: float | None = None, **facts: Any
    ) -> HistoryChange:
        old, new = self.runs[previous], self.runs[index]
        facts |= {"previous_file": old.file, "driver_before": old.driver, "driver_after": new.driver}
        return HistoryChange(identity, new.file, ratio, device=new.device, started=new.started, **facts)

    def _note(self, previous: int, index: int, change: Change) -> None:
        facts = {name: getattr(change, name) for name in ("kind", "regression", "metric", "reason")}
        self._changes.append(self._change(change.id, previous, index, before=change.base, after=change.new, **facts))

    def _compare(self, earlier: _Seen, later: _Seen, exact: list[Metric]) -> bool:
        """Note the changes in inputs, quality and memory, and return whether the two are the same work."""
        (previous, old_run, old), (index, new_run, new) = earlier, later
        is_alike = old.sizes == new.sizes and old.inputs == new.inputs and old_run.textures == new_run.textures
        is_alike &= declaration(old_run, old).workload_version == declaration(new_run, new).workload_version
        if not is_alike and (other := differing(inputs_of(old_run, old), inputs_of(new_run, new))):
            reason = f"it was run with a different {other}"
            self._note(previous, index, Change(new.id, "", "inputs", False, reason=reason))
            return False
        estimate_flag = declaration(new_run, new).estimate_flag or declaration(old_run, old).estimate_flag
        for change in metric_changes(old, new, exact, "", estimate_flag):
            self._note(previous, index, change)
        return True

    def finish(self, history: History, identities: set[str]) -> Times:
        """Add these cases' changes to the history, and return their times."""
        runs, rows = self.runs, [(identity, row) for identity, row in self._rows if identity in identities]
        history.changes += [change for change in self._changes if change.id in identities]
        times = np.array([row for _, row in rows]).reshape(-1, self._most_runs)[:, : len(runs)]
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
            return self._change(rows[timed[row]][0], previous, run, kind="time", regression=after > before, **facts)

        steps, spells = find_steps(series, [run.driver for run in runs])
        history.slow_spells += [
            SlowSpell(runs[0].device, [runs[index].file for index in spell.runs[1:-1]], exp(spell.excess))
            for spell in spells
        ]
        history.changes += [change(*step) for step in steps]
        history.unconfirmed += [change(*step) for step in newest_jumps(series, steps)]
        by_id: dict[str, np.ndarray] = {}
        for (identity, _), row in zip(rows, times, strict=True):
            by_id[identity] = np.fmax(by_id.get(identity, row), row)
        return Times(runs, by_id)
