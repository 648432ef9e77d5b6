"""Runs a failed case again with a tape on its link, to record a replay of it.

`explain` does that for a case that it can build from a results file. Any other has to be recorded by its own run.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from vkbench.errors import VkbenchError
from vkbench.gpu.instance import PhysicalDevice
from vkbench.kit.criteria import keeping_criteria
from vkbench.replay.archive import save_archive
from vkbench.replay.recording import Files, recording_of
from vkbench.replay.tape import Tape
from vkbench.results.schema import Case, Run
from vkbench.results.suite_results import axes_holding, declaration
from vkbench.runner.measure.batches import BatchRunner
from vkbench.runner.request.job import Job
from vkbench.suites.registry import SUITE_NAMES
from vkbench.texture.sources.source import BUILTINS, builtin_source
from vkbench.timing.rules import SHORTEST_LIMITS

# Each recording opens the device again, and one fault can fail many cases.
MOST_RECORDED_BY_A_RUN = 4
VULKAN_CALL = re.compile(r"\bvk[A-Z]\w+|mapped memory")
EXECUTING_CALLS = {"vkQueueSubmit", "vkWaitForFences"}


class NoReplayError(VkbenchError):
    """The message says why a case has no replay."""


class Rerun(NamedTuple):
    failed_again: bool
    files: Callable[[bool], Files]
    """Gives the recording: of every call if it is given True, and otherwise of those that the checks need."""


def own_textures(run: Run, case: Case) -> list[str]:
    """The names of the user's textures that the case sampled."""
    names = (str(case.params.get(axis)) for axis in axes_holding(declaration(run, case), "texture"))
    return [
        name
        for name in names
        if name in run.textures and not (name in BUILTINS and builtin_source(name).sha256 == run.textures[name].sha256)
    ]


def needs_users_files(run: Run, case: Case) -> bool:
    return bool(case.suite not in SUITE_NAMES or declaration(run, case).inputs_sha256 or own_textures(run, case))


def require_replayable(case: Case) -> None:
    if case.status == "unreliable":
        raise NoReplayError("the output was right, and a replay does not judge the device's clock")
    if case.status == "error" and not VULKAN_CALL.search(case.reason or ""):
        raise NoReplayError("the error did not come from a Vulkan call")


def rerun(physical_device: PhysicalDevice, job: Job, failed: Case) -> Rerun:
    """Record the checks that `failed` did not pass, or its calls up to the error."""
    physical_device.revive()
    memory_types = physical_device.memory_types()
    settings = replace(job.settings, limits=SHORTEST_LIMITS, save_images=False, counters=())
    runner = BatchRunner(physical_device, job.textures(lambda _share: None), settings)
    with physical_device.instance.link.tapped(tape := Tape()), keeping_criteria():
        (again,) = runner.run([listed for listed in job.cases if listed.id == failed.id])
    checks = {check.name: check for check in again.checks if check.name in failed.failed_checks}
    if again.case.status == "unsupported" or (failed.status != "error" and not checks):
        raise NoReplayError(f"when it was run again, the case was `{again.case.status}` and did not reach that check")
    failed_again = any(check.failure for check in checks.values()) if checks else again.case.status == "error"
    info = physical_device.info
    return Rerun(failed_again, lambda is_whole: recording_of(tape, info, memory_types, failed.id, checks, is_whole))


def save_replays(job: Job, physical_device: PhysicalDevice, run: Run, results_path: Path) -> None:
    """Record the first failures among the cases that `explain` could not build, and cite the files in them."""

    def is_wanted(case: Case) -> bool:
        if case.status != "error":
            return bool(case.failed_checks)
        # Work that hung or lost the device is run a second time only on request.
        calls = set(VULKAN_CALL.findall(case.reason or ""))
        return bool(calls if job.settings.save_images else calls - EXECUTING_CALLS)

    wanted = (case for case in run.cases if is_wanted(case) and not case.replay and needs_users_files(run, case))
    for case in islice(wanted, MOST_RECORDED_BY_A_RUN):
        with suppress(VkbenchError):  # The run's results are complete without it.
            case.replay = save_archive(results_path, rerun(physical_device, job, case).files(False))
