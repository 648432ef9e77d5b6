"""The Python API, which `vkbench` itself offers. Only `devices`, `formats` and `run` need Vulkan."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from vkbench.device_info import DeviceInfo
from vkbench.errors import InputError
from vkbench.errors import NoDeviceError as NoDeviceError
from vkbench.errors import VkbenchError as VkbenchError
from vkbench.format_support import FormatRow, format_rows
from vkbench.results.advice import Advice, Budget, advise_on, parse_size
from vkbench.results.comparison import Comparison, compare_runs
from vkbench.results.files import load as load
from vkbench.results.schema import Case as Case
from vkbench.results.schema import Run, Value
from vkbench.results.sources import RunOrPath, open_runs
from vkbench.timing.rules import Limits

if TYPE_CHECKING:
    from vkbench.suites.base import Suite

PathLike = str | os.PathLike[str]


def devices() -> list[DeviceInfo]:
    """Every device, in the order of its index."""
    from vkbench.gpu.queries import list_devices

    return list_devices()


def formats(glob: str | None = None, *, device: str | int | None = None) -> list[FormatRow]:
    """What a device can do with each format whose name matches."""
    from vkbench.gpu.queries import device_info

    return format_rows(device_info(device), glob)


def run(
    *suites: "PathLike | Suite",
    device: str | int | None = None,
    axes: Mapping[str, Value | Iterable[Value]] | None = None,
    cases: str | Sequence[str] = (),
    textures: PathLike | Sequence[PathLike] = (),
    source: PathLike | None = None,
    role: str | None = None,
    effort: str | None = None,
    quick: bool = False,
    limits: Limits | None = None,
    save_images: bool = False,
    output: PathLike | None = None,
    resume: bool = False,
) -> Run:
    """Time and check suites, given as names, suite files or `Suite`s, on one device. Only `output` saves the run."""
    from vkbench.runner.devices import run_on_devices
    from vkbench.runner.request import plan_request

    if str(device).lower() == "all":
        raise InputError("run() takes one device; call it for each index of devices()")
    if output is None and (resume or save_images):
        raise InputError(f"{'resume' if resume else 'save_images'} needs an output file")
    plan = plan_request(
        suites,
        axes={name: [words] if isinstance(words, Value) else list(words) for name, words in (axes or {}).items()},
        cases=[cases] if isinstance(cases, str) else cases,
        textures=[textures] if isinstance(textures, str | os.PathLike) else textures,
        source=source,
        role=role,
        effort=effort,
        quick=quick,
        save_images=save_images,
        limits=limits,
    )
    (result,) = run_on_devices(plan, device, None if output is None else Path(output), resume)
    return result


def compare(base: RunOrPath, new: RunOrPath, *more: RunOrPath, cases: str | Sequence[str] = ()) -> Comparison:
    """Each later run, or results file, against the first."""
    return compare_runs(*open_runs([base, new, *more], cases))


def advise(
    *runs: RunOrPath,
    min_psnr: float | None = None,
    max_ms: float | None = None,
    max_memory: int | str | None = None,
    suite: str | None = None,
    cases: str | Sequence[str] = (),
) -> Advice:
    """The best settings within a budget that every run's device supports. `max_memory` is bytes, or as "8MiB"."""
    budget = Budget(min_psnr, max_ms, parse_size(max_memory) if isinstance(max_memory, str) else max_memory)
    return advise_on(open_runs(runs, cases)[0], budget, suite)
