"""Runs a plan on one device or on all, and decides which file each run goes to."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from vkbench.errors import InputError
from vkbench.gpu.instance import Adapter, Instance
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
        adapters = instance.adapters if every else [instance.select(device)]
        for adapter, label in zip(adapters, _labels(adapters), strict=True):
            run, path = new_run(plan, adapter), output
            if output and (is_folder or output.is_dir()):
                path = _latest_unfinished(output, run) if resume else files.save_new(run, output)
            elif output and every:
                path = output.with_name(f"{output.stem}-{label}{output.suffix}")
            if resume and path and path.exists():
                run = resumed(run, plan, path)
            yield execute(plan, adapter, run, path, progress)


def _labels(adapters: list[Adapter]) -> list[str]:
    slugs = [files.device_slug(adapter.info.name) for adapter in adapters]
    counts = Counter(slugs)
    return [
        f"{slug}-{adapter.index}" if counts[slug] > 1 else slug for slug, adapter in zip(slugs, adapters, strict=True)
    ]


def _latest_unfinished(folder: Path, run: Run) -> Path:
    for path in sorted(folder.glob(f"{files.device_slug(run.device.name)}-[0-9]*.json"), reverse=True):
        if not files.load(path).complete:
            return path
    raise InputError(f"nothing to resume: {folder} holds no unfinished run of {run.device.name}; name a file with -o")
