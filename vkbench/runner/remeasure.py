"""Measures again the cases that leave a gate in doubt, until it is decided or the time is up."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from math import isfinite

import msgspec

from vkbench.errors import InputError, argument
from vkbench.gpu.instance import PhysicalDevice
from vkbench.results.gates import Gates
from vkbench.results.schema import TIMED, Case, Run
from vkbench.results.sources import RunOrPath, limited_to, open_runs
from vkbench.results.verdicts import ENOUGH_MEASUREMENTS, apparent_slowdown
from vkbench.runner.measure.batches import BatchRunner
from vkbench.runner.measure.cooling import Cooling
from vkbench.runner.measure.groups import Finished
from vkbench.runner.request.job import Job
from vkbench.runner.run import Progress, relate_cases
from vkbench.runner.saving.destination import Destination
from vkbench.runner.saving.pictures import with_saved_files

# By default the doubtful cases get twice the time that the run took, and at least LEAST_SECONDS.
LEAST_SECONDS, TIMES_THE_RUN = 30.0, 2


@dataclass(frozen=True)
class Baseline:
    run: Run
    gates: Gates
    time_limit: float | None


def baseline_for(job: Job, base: RunOrPath, gates: Gates | None, time_limit: float | None) -> Baseline:
    if time_limit is not None and not (isfinite(time_limit) and time_limit >= 0):
        raise InputError(f"{argument('time_limit')} must be 0 or more seconds, not {time_limit:g}")
    (run,), (name,) = open_runs([base])
    shared = limited_to(run, {case.id for case in job.cases})
    if not shared.cases:
        raise InputError(f"{name} has no case in common with those that are to be run")
    return Baseline(shared, gates or Gates(), time_limit)


def remeasure(
    job: Job,
    physical_device: PhysicalDevice,
    run: Run,
    baseline: Baseline,
    destination: Destination | None,
    progress: Progress,
    run_seconds: float,
) -> None:
    """Leave in `run` the least disturbed measurement of each doubtful group. Each round opens the device afresh."""
    seconds = max(LEAST_SECONDS, TIMES_THE_RUN * run_seconds) if baseline.time_limit is None else baseline.time_limit
    deadline = time.monotonic() + seconds
    textures = job.textures(progress.encoding)
    settings = replace(job.settings, save_images=False)
    cooling = Cooling(settings.limits, run.conditions, progress.note)
    places = {case.id: index for index, case in enumerate(run.cases)}
    base_cases = {case.id: case for case in baseline.run.cases}
    measured = Counter(case.id for case in run.cases if case.time)
    while time.monotonic() < deadline and (doubtful := _doubtful(baseline, run, measured)):
        progress.remeasuring(len(doubtful), deadline - time.monotonic())
        runner = BatchRunner(physical_device, textures, settings, cooling)
        with closing(runner.run_groups(job.with_their_groups(doubtful))) as groups:
            for group in groups:
                old = [run.cases[places[each.case.id]] for each in group]
                new = [_with_files_of(earlier, again, destination) for earlier, again in zip(old, group, strict=True)]
                measured.update(case.id for case in new if case.time)
                for kept in least_disturbed(old, new, base_cases):
                    time_kept = kept.time and msgspec.structs.replace(kept.time, measurements=measured[kept.id])
                    run.cases[places[kept.id]] = msgspec.structs.replace(kept, time=time_kept)
                if group[-1].ends_batch and time.monotonic() >= deadline:
                    break
        relate_cases(job, run, job.suites)
        if destination:
            destination.save(run, progress.note)


def _with_files_of(earlier: Case, again: Finished, destination: Destination | None) -> Case:
    """The case as measured again. It cites the files that the run saved, and the pictures of any new failure."""
    case = msgspec.structs.replace(again.case, images=earlier.images, assembly=earlier.assembly)
    return with_saved_files(case, again.pictures, {}, destination.wanted) if destination else case


def _doubtful(baseline: Baseline, run: Run, measured: Counter[str]) -> set[str]:
    """The ids of the cases for which another measurement could change the decision."""
    decision = baseline.gates.decide_run(baseline.run, run).decision
    trusted = {case.id for case in baseline.run.cases if case.status in TIMED}
    unreliable = {case.id for case in run.cases if case.status == "unreliable" and baseline.gates} & trusted
    # A slowdown ends the search once several separate measurements have all shown it.
    unconfirmed = {case.id for case in decision.slower if measured[case.id] < ENOUGH_MEASUREMENTS}
    if len(decision.slower) > len(unconfirmed) or any(each.id not in unreliable for each in decision.regressions):
        return set()
    return unconfirmed or unreliable | {doubt.time.id for doubt in decision.undecided if doubt.time}


def least_disturbed(old: Sequence[Case], new: Sequence[Case], base: Mapping[str, Case]) -> list[Case]:
    """One of two measurements of a group, whole, since its cases compare only if they were sampled in turns.

    Load only adds time, so the better one is that whose worst case is least slow. A wrong output is never hidden.
    """

    def worst_slowdown(cases: Sequence[Case]) -> tuple[int, float]:
        pairs = [(base[case.id].time, case.time) for case in cases if case.id in base]
        slowdowns = [apparent_slowdown(before, after) for before, after in pairs if before and after]
        return -len(slowdowns), max(slowdowns, default=0.0)

    def has_failed(case: Case) -> bool:
        return case.status not in (*TIMED, "unreliable")

    kept, other = sorted([old, new], key=lambda cases: (-sum(map(has_failed, cases)), worst_slowdown(cases)))
    return [
        theirs if has_failed(theirs) and not has_failed(own) else own for own, theirs in zip(kept, other, strict=True)
    ]
