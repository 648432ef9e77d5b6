"""Gets the replay of a failed case: the one that its run saved, or a new one from its device."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from vkbench.bug_report.privacy import public_shader
from vkbench.errors import InputError, NoDeviceError, argument
from vkbench.gpu.instance import Instance, PhysicalDevice
from vkbench.gpu.transport.addresses import Address
from vkbench.hardware.info import DeviceInfo
from vkbench.outputs import write_file
from vkbench.replay.archive import read_archive
from vkbench.replay.recording import CALLS, WORK, Files
from vkbench.replay.script import SCRIPT, with_script
from vkbench.replay.standalone.replay import FAULTY
from vkbench.results.files import saved_file
from vkbench.results.schema import Case, Run
from vkbench.runner.replays import NoReplayError, needs_users_files, require_replayable, rerun
from vkbench.runner.request.job import Job, Selection, Settings, axis_names, make_job, resolve_suites


class Replay(NamedTuple):
    files: Files
    """The script and its data, by their paths in the report."""
    work: dict[str, Any]
    """The state behind the failed checks, in the form of a case's `state`."""
    unjudged: list[str]
    output: str = ""
    """What the script printed, if it was tried."""
    doubt: str = ""
    """Why the script may not show the fault."""
    other_device: str = ""
    """The device and driver that it was recorded on, if they are not the run's."""


def replay_of(
    run: Run, case: Case, results_file: Path | None, device: str | int | None, address: Address | None
) -> Replay:
    """Raises NoReplayError with the reason if there can be none."""
    require_replayable(case)
    if results_file and case.replay and (archive := saved_file(results_file.parent, case.replay)):
        return _laid_out(read_archive(archive))
    if needs_users_files(run, case):
        raise NoReplayError("the case needs your own files, so run the report's command and explain the file it saves")
    try:
        with Instance(address) as instance:
            physical_device = _recorded_device(instance, run) if device is None else instance.select(device)
            again = rerun(physical_device, _job_of(run, case), case)
    except NoDeviceError as error:
        if address or device is not None:
            raise
        raise NoReplayError(str(error)) from None
    info = physical_device.info
    other_device = "" if _identity(info) == _identity(run.device) else f"{info.name}, {info.driver}"
    replay = _laid_out(again.files(False))._replace(other_device=other_device)
    if not again.failed_again:
        return replay._replace(doubt=f"the case did not fail when it was recorded on {info.name}")
    if address:
        return replay
    # A fault may depend on earlier calls that the check's own data does not.
    for is_whole in (False, True):
        tried = _laid_out(again.files(True)) if is_whole else replay
        status, output = _try(tried.files)
        if status == FAULTY:
            return tried._replace(output=output, other_device=other_device)
    return replay._replace(doubt="the case failed again in vkbench, but not in the script")


def _identity(device: DeviceInfo) -> tuple[str, str, int]:
    return device.name, device.driver, device.driver_version


def _recorded_device(instance: Instance, run: Run) -> PhysicalDevice:
    alike = [each for each in instance.physical_devices if each.info.name == run.device.name]
    if not alike:
        ways = f"{argument('host')} or {argument('device')}"
        raise NoReplayError(f"{run.device.name} is not on this machine; run `explain` where it is, or give {ways}")
    return next((each for each in alike if each.info.driver == run.device.driver), alike[0])


def _job_of(run: Run, case: Case) -> Job:
    suites = resolve_suites([case.suite])
    axes = {name: [value] for name, value in case.params.items() if name in axis_names(suites)}
    settings = Settings(quick=bool(run.settings.get("quick")), effort=str(run.settings.get("effort", "medium")))
    try:
        return make_job([Selection(suites, axes)], settings, [case.id])
    except InputError:
        raise NoReplayError(f"this version of vkbench no longer has the case that {run.vkbench} ran") from None


def _laid_out(recording: Files) -> Replay:
    work = json.loads(recording.pop(WORK))
    public = {name: public_shader(data) if name.endswith(".spv") else data for name, data in recording.items()}
    return Replay(with_script(public), work, json.loads(recording[CALLS])["unjudged"])


def _try(files: Files) -> tuple[int, str]:
    with TemporaryDirectory() as folder:
        for name, data in files.items():
            write_file(Path(folder, name), data)
        done = subprocess.run(
            [sys.executable, "-I", SCRIPT], cwd=folder, capture_output=True, encoding="utf-8", errors="replace"
        )
    return done.returncode, done.stdout.strip()
