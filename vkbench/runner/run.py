"""Runs a job on a device, into a results file that keeps whatever was finished."""

import time
import warnings
from collections import Counter
from collections.abc import Collection
from contextlib import closing
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from vkbench.errors import DeviceError, HostError, InputError, argument
from vkbench.gpu.instance import PhysicalDevice
from vkbench.gpu.measure.counters import choose_counters
from vkbench.results import files
from vkbench.results.schema import TIMED, Case, Run, TextureInfo
from vkbench.runner.measure.batches import BatchRunner
from vkbench.runner.measure.cooling import Cooling
from vkbench.runner.measure.counters import counter_metric
from vkbench.runner.request.job import Job
from vkbench.runner.saving.destination import Destination
from vkbench.runner.saving.pictures import with_saved_files
from vkbench.version import __version__

# Between batches' ends the file is saved only as often as keeps saving under this share of the run.
SAVING_SHARE = 0.02


class Progress:
    """A listener that is told how a run goes. This base class only turns notes into Python warnings."""

    def begun(self, run: Run, destination: Destination | None, cases_left: int) -> None: ...
    def preparing(self, case_id: str) -> None: ...
    def encoding(self, fraction: float) -> None: ...
    def finished(self, case: Case) -> None: ...
    def remeasuring(self, cases: int, seconds_left: float) -> None: ...
    def ended(self, run: Run, path: Path | None) -> None: ...

    def suite_finished(self, name: str) -> None:
        """All of this suite's cases are in the run, and another suite is still to come."""

    def note(self, message: str) -> None:
        warnings.warn(message, stacklevel=2)

    def for_host(self, address: str) -> "Progress":
        """The listener for one of several hosts, which is called from that host's own thread."""
        return self


def machine_name(job: Job, physical_device: PhysicalDevice) -> str:
    return job.machine or physical_device.instance.machine["name"]


def _host_facts(job: Job, physical_device: PhysicalDevice) -> dict[str, Any]:
    facts = {name: value for name, value in physical_device.instance.machine.items() if name != "name"}
    if job.machine:
        facts["named"] = True
    alike = [each for each in physical_device.instance.physical_devices if each.info.name == physical_device.info.name]
    if earlier := sum(each.index < physical_device.index for each in alike):
        facts["device_number"] = earlier + 1
    return facts


def new_run(job: Job, physical_device: PhysicalDevice) -> Run:
    settings = job.settings
    counters = choose_counters(physical_device, settings.counters)
    recorded = {"quick": settings.quick, "effort": settings.effort, **asdict(settings.limits)}
    if counters:
        recorded["counters"] = ", ".join(each.name for each in counters)
    if settings.exact_scores and settings.quick:
        recorded["exact_scores"] = "yes"
    suites = {name: suite.info() for name, suite in job.suites.items()}
    for name, info in suites.items():
        info.metrics.extend(counter_metric(job.suites[name], each) for each in counters)
    return Run(
        complete=False,
        vkbench=__version__,
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        machine=machine_name(job, physical_device),
        host=_host_facts(job, physical_device),
        settings=recorded,
        device=physical_device.info,
        suites=suites,
        textures={
            name: TextureInfo(
                source.sha256,
                source.width,
                source.height,
                source.role,
                source.original_sha256,
                source.channels,
                source.usage.reason,
                list(source.notes),
            )
            for name, source in job.sources.items()
        },
        cases=[],
    )


def resumed(run: Run, job: Job, path: Path) -> Run:
    """The new `run` with the cases of the file, if they are cases of the same run."""
    saved = files.load(path)
    identity = ("name", "driver", "driver_version", "vendor_id", "device_id")
    pairs = {
        "host": tuple(each.host.get("address", "this machine") for each in (saved, run)),
        f"machine's name ({argument('machine')})": (saved.machine or run.machine, run.machine),
        **{f"device's {name}": (getattr(saved.device, name), getattr(run.device, name)) for name in identity},
        **{
            f"setting {name}": (saved.settings.get(name), value)
            for name, value in (dict.fromkeys(saved.settings) | run.settings).items()
        },
        **{
            f"texture {name}": (old.identity, new.identity)
            for name, old in saved.textures.items()
            if (new := run.textures.get(name))
        },
        "set of textures": (sorted(saved.textures), sorted(saved.textures.keys() & run.textures.keys())),
        **{
            f"workload version of {name}": (suite.workload_version, run.suites[name].workload_version)
            for name, suite in saved.suites.items()
            if name in run.suites
        },
        **{
            f"hash of the inputs of {name}": (suite.inputs_sha256[:12], run.suites[name].inputs_sha256[:12])
            for name, suite in saved.suites.items()
            if name in run.suites
        },
    }
    for what, (then, now) in pairs.items():
        if then != now:
            raise InputError(f"cannot resume {path}: the {what} was {then}, and is now {now}")
    strangers = {case.id for case in saved.cases} - {case.id for case in job.cases}
    if strangers:
        raise InputError(f"cannot resume {path}: it holds {min(strangers)}, which this command would not run")
    run.started, run.conditions, run.cases = saved.started, saved.conditions, saved.cases
    return run


def execute(
    job: Job,
    physical_device: PhysicalDevice,
    run: Run,
    destination: Destination | None,
    progress: Progress | None = None,
) -> Run:
    """Add to `run` the job's cases that it lacks, and keep it saved if it has a destination."""
    progress = progress or Progress()
    left = job.with_their_groups({case.id for case in job.cases} - {case.id for case in run.cases})
    again = {case.id for case in left}
    run.cases = [case for case in run.cases if case.id not in again]
    saver = _Saver(run, destination, progress)
    saver.save()
    progress.begun(run, destination, len(left))
    textures = job.textures(progress.encoding)
    cooling = Cooling(job.settings.limits, run.conditions, progress.note)
    results = BatchRunner(physical_device, textures, job.settings, cooling, progress.preparing).run(left)
    left_by_suite = Counter(case.suite.name for case in left)
    try:
        with closing(results):
            for case, pictures, assembly, _checks, ends_batch in results:
                try:
                    if destination:
                        case = with_saved_files(case, pictures, assembly, destination.wanted)
                finally:  # A picture that cannot be written does not lose its case.
                    run.cases.append(case)
                if ends_batch or saver.is_due():
                    saver.save()
                progress.finished(case)
                left_by_suite[case.suite] -= 1
                if not left_by_suite[case.suite] and left_by_suite.total():
                    relate_cases(job, run, [case.suite])
                    progress.suite_finished(case.suite)
        if destination and any(case.status not in (*TIMED, "unsupported") for case in run.cases):
            from vkbench.runner.replays import save_replays

            save_replays(job, physical_device, run, destination.wanted)
        run.complete = True
    except (DeviceError, HostError) as error:
        kept = f", and are in {destination.path}; {argument('resume')} runs the rest" if destination else ""
        raise type(error)(f"{error}; {len(run.cases)} of {len(job.cases)} cases were finished{kept}") from None
    finally:
        relate_cases(job, run, job.suites)
        saver.save()
    if job.settings.save_images and not any(case.images or case.assembly for case in run.cases):
        why = "none of these cases makes a picture" if destination else "the run has no output file"
        progress.note(f"{argument('save_images')} saved nothing: {why}")
    return run


def relate_cases(job: Job, run: Run, names: Collection[str]) -> None:
    """Put the finished cases in the job's order, and compare those of each named suite with one another."""
    order, suites = {case.id: index for index, case in enumerate(job.cases)}, job.suites
    run.cases.sort(key=lambda case: order[case.id])
    for name in names:
        suites[name].relate([case for case in run.cases if case.suite == name])


class _Saver:
    def __init__(self, run: Run, destination: Destination | None, progress: Progress) -> None:
        self._run, self._destination, self._progress = run, destination, progress
        self._due = 0.0

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self) -> None:
        if self._destination:
            started = time.monotonic()
            self._destination.save(self._run, self._progress.note)
            self._due = started + (time.monotonic() - started) / SAVING_SHARE
