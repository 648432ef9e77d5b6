"""Runs a plan on one device or on all, and decides which file each run goes to."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from vkbench.errors import InputError, argument
from vkbench.gpu.instance import Instance, PhysicalDevice
from vkbench.results import files
from vkbench.results.schema import Run
from vkbench.runner.plan import Plan
from vkbench.runner.run import Progress, execute, new_run, resumed


def run_on_devices(
    plan: Plan,
    device: str | int | None,
    output: Path | None,
    resume: bool = False,
    progress: Progress | None = None,
    is_folder: bool = False,
) -> Iterator[Run]:
    """One run a device. `output` is a file, a folder to make new files in, or None to save nothing.

    With `device="all"`, a file's name gains each device's.
    """
    with Instance() as instance:
        every = str(device).lower() == "all"
        physical_devices = instance.physical_devices if every else [instance.select(device)]
        folder = output if output and (is_folder or os.path.isdir(output)) else None  # noqa: PTH112 (never raises)
        if folder and resume:
            physical_devices = _from_the_interrupted(physical_devices, folder)
        for physical_device in physical_devices:
            run, path = new_run(plan, physical_device), output
            if folder:
                unfinished = (
                    _latest_unfinished(folder, physical_device)
                    if resume and physical_device is physical_devices[0]
                    else None
                )
                path = unfinished or files.save_new(run, folder, file_label(physical_device))
            elif output and every:
                path = output.with_name(f"{output.stem}-{file_label(physical_device)}{output.suffix}")
            if resume and path and path.exists():
                run = resumed(run, plan, path)
            elif path:
                _refuse_other_files(path)
            yield execute(plan, physical_device, run, path, progress)


def file_label(physical_device: PhysicalDevice) -> str:
    """What stands for the device in a file's name. Where two devices would share it, it ends in the index."""
    slugs = [files.device_slug(each.info.name) for each in physical_device.instance.physical_devices]
    slug = slugs[physical_device.index]
    return f"{slug}-{physical_device.index}" if slugs.count(slug) > 1 else slug


def _from_the_interrupted(physical_devices: list[PhysicalDevice], folder: Path) -> list[PhysicalDevice]:
    """Devices run in order, so those before the one with an unfinished run are done, and those after it not begun."""
    for index, physical_device in enumerate(physical_devices):
        if _latest_unfinished(folder, physical_device):
            return physical_devices[index:]
    names = " or ".join(physical_device.info.name for physical_device in physical_devices)
    raise InputError(
        f"nothing to resume: {folder} holds no unfinished run of {names}; name a file with {argument('output')}"
    )


def _latest_unfinished(folder: Path, physical_device: PhysicalDevice) -> Path | None:
    for path in sorted(folder.glob(f"{file_label(physical_device)}-{'[0-9]' * 8}-[0-9]*.json"), reverse=True):
        with suppress(InputError):  # A run that was killed as it claimed its name leaves an empty file.
            if not files.load(path).complete:
                return path
    return None


def _refuse_other_files(path: Path) -> None:
    """A slip in `-o` must not cost the user a texture or a suite file."""
    with suppress(OSError):  # Saving reports a path that cannot be used.
        if path.suffix.lower() != ".json" and path.is_file() and path.stat().st_size:
            try:
                files.load(path)
            except InputError:
                raise InputError(f"cannot write {path}: it exists, and is not a results file") from None
