"""The formats that a plan may use, the memory that images take, and what sampling them was measured to cost."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from vkbench.catalogue.entries import CAVEAT, gpus_by_name
from vkbench.device_files.folders import read_descriptions
from vkbench.errors import InputError, NoDeviceError, argument, unknown
from vkbench.gpu.image_memory import image_memory
from vkbench.gpu.instance import Instance
from vkbench.gpu.queries import device_info
from vkbench.gpu.transport.addresses import parse_address
from vkbench.hardware.formats import MOST_COLUMNS, SAMPLED, Support
from vkbench.hardware.images import ImageShape
from vkbench.planner.target_memory import GpuMemory, platform_memory, stand_in_memory
from vkbench.results import files
from vkbench.results.schema import Case, Run
from vkbench.results.sources import RunOrPath
from vkbench.texture.formats import FORMATS

# The uncompressed formats that every Vulkan device can sample and filter.
UNIVERSAL = (
    "R8_UNORM", "R8G8_UNORM", "R8G8B8A8_UNORM", "R8G8B8A8_SRGB", "R16_SFLOAT", "R16G16_SFLOAT", "R16G16B16A16_SFLOAT",
    "B10G11R11_UFLOAT_PACK32", "E5B9G9R9_UFLOAT_PACK32",
)  # fmt: skip
# These hold deep data without loss. Desktop GPUs can filter them, but Vulkan does not require it.
DEEP = ("R16_UNORM", "R16G16_UNORM", "R16G16B16A16_UNORM", "R32_SFLOAT", "R32G32_SFLOAT", "R32G32B32A32_SFLOAT")
PLANNED_FORMATS = [
    name
    for name, format in FORMATS.items()
    if name in UNIVERSAL + DEEP or (format.compressed and format.numeric != "snorm")
]
PLATFORMS = {
    "desktop": {*DEEP, *(name for name, format in FORMATS.items() if format.family == "BC")},
    "mobile": {name for name, format in FORMATS.items() if format.family in ("ASTC", "ETC2")},
}
FILTERED = ({SAMPLED}, {"optimal:sampled_image_filter_linear"})
MEASURING_SUITE = "formats"
DEFAULT_DEVICE = "device"


@dataclass
class Target:
    names: list[str] = field(default_factory=list)
    formats: list[str] = field(default_factory=lambda: list(PLANNED_FORMATS))
    """The formats that every part of the target can sample."""
    costs: dict[str, dict[str, float]] = field(default_factory=dict)
    """For each measured device, the nanoseconds for a million lookups in each format."""
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    """The files that were read."""
    label: str = ""
    """A short name that is safe as a folder's."""
    gpus: dict[str, GpuMemory] = field(default_factory=dict)

    def keep(self, name: str, allowed: set[str], gpus: Iterable[GpuMemory]) -> None:
        self.names.append(name)
        self.formats = [format for format in self.formats if format in allowed or format in UNIVERSAL]
        for gpu in gpus:
            if gpu.source or gpu.name not in self.gpus:
                self.gpus[gpu.name] = gpu

    def allocated(self, shapes: Iterable[ImageShape]) -> dict[ImageShape, int]:
        """What the budget must hold for each image: the most that it takes on any part of the target.

        An image that a part cannot create is left out. A call may start a driver, so ask about many at once.
        """
        asked = set(shapes)
        answers = [gpu.of(asked) for gpu in self.gpus.values() if gpu.source]
        return {shape: max(each[shape] for each in answers) for shape in asked.intersection(*answers)}

    def memory_range(self, shapes: Iterable[ImageShape]) -> dict[str, int]:
        """The total of the images on each GPU that can create them all, the least first."""
        counts = Counter(shapes)
        answers = {name: gpu.of(counts) for name, gpu in self.gpus.items()}
        totals = {
            name: sum(sizes[shape] * count for shape, count in counts.items())
            for name, sizes in answers.items()
            if len(sizes) == len(counts)
        }
        return dict(sorted(totals.items(), key=lambda item: item[1]))

    @property
    def memory_source(self) -> str:
        sources = [gpu.source for gpu in self.gpus.values() if gpu.source]
        if len(sources) == 1:
            return f"Memory is {sources[0]}."
        return f"Each texture's memory is the most of these: {'; '.join(sources)}."


def read_target(parts: Sequence[RunOrPath]) -> Target:
    if not parts:
        kinds = "desktop, mobile, a GPU of `vkbench gpus`, a results file or a description of a device"
        raise InputError(f"give {argument('target')}: {kinds}")
    paths = [Path(part) for part in parts if not isinstance(part, Run) and not _is_name(part)]
    target = Target(files=list(paths))
    for part in parts:
        if isinstance(part, Run):
            _add_run(target, part)
        elif _is_name(part):
            _add_named(target, str(part))
        elif files.is_results_file(Path(part)):
            _add_run(target, files.load(part))
        else:
            _add_descriptions(target, Path(part), paths)
    target.label = re.sub(r"[^a-z0-9]+", "-", " ".join(map(_short_name, parts)).lower()).strip("-") or "target"
    return target


def _short_name(part: RunOrPath) -> str:
    if isinstance(part, Run):
        return part.device.name
    return str(part) if _is_name(part) else Path(part).absolute().stem


def _is_name(part: RunOrPath) -> bool:
    """Whether the part names a platform, a GPU, a host or a device of this machine, and not a file."""
    if not isinstance(part, str):
        return False
    if part.lower() in (*PLATFORMS, *gpus_by_name(), DEFAULT_DEVICE) or "://" in part:
        return True
    return bool(part) and not (Path(part).suffix or Path(part).name != part or Path(part).exists())


def _add_named(target: Target, name: str) -> None:
    if name.lower() in PLATFORMS:
        target.keep(name.lower(), PLATFORMS[name.lower()], platform_memory(name.lower()))
    elif entry := gpus_by_name().get(name.lower()):
        _add_driver(target, gpu=entry.name)
    elif "://" in name:
        _add_driver(target, host=name)
    elif name.lower() == DEFAULT_DEVICE:
        _add_driver(target)
    else:
        try:
            _add_driver(target, device=name)
        except (InputError, NoDeviceError):
            others = "or a device of this machine, or a file that describes one"
            raise InputError(f"{unknown('target', name, [*PLATFORMS, *gpus_by_name()])} ({others})") from None


def _add_driver(target: Target, device: str | None = None, host: str | None = None, gpu: str | None = None) -> None:
    """A device whose driver is asked about each image."""

    def ask(shapes: list[ImageShape]) -> dict[ImageShape, int]:
        with Instance(parse_address(host), gpu=gpu) as instance:
            return image_memory(instance.select(device), shapes)

    info = device_info(device, host, gpu)
    name = gpu or (f"{info.name} at {host}" if host else info.name)
    source = f"what Mesa's driver for {name} allocates" if gpu else f"what the driver of {name} allocates"
    _add_device(target, replace(Support.of(info), name=name), [GpuMemory(name, ask, source)])
    if gpu and CAVEAT not in target.notes:
        target.notes.append(CAVEAT)


def _add_descriptions(target: Target, path: Path, others: Sequence[Path]) -> None:
    found = read_descriptions([path], others)
    target.files += found.files
    target.notes += [f"{each.path} was left out of the target: {each.reason}" for each in found.unreadable]
    if len(found.devices) <= MOST_COLUMNS:
        for device in found.devices:
            _add_device(target, device)
        return
    usable, name = list(map(_usable_formats, found.devices)), f"{path} ({len(found.devices):,} devices)"
    shared = set.intersection(*usable)
    if not any(FORMATS[format].compressed for format in shared):
        command = f"vkbench formats --across {path}"
        target.notes.append(f"No compressed format is on all of {name}. `{command}` says which families cover them.")
    target.keep(name, shared, stand_in_memory(name, shared))


def _usable_formats(device: Support) -> set[str]:
    return {name for name in PLANNED_FORMATS if device.has_all(name, FILTERED)}


def _add_device(target: Target, device: Support, gpus: Sequence[GpuMemory] = ()) -> None:
    usable = _usable_formats(device)
    has_compression = any(FORMATS[name].compressed for name in usable)
    if device.missing_note and not has_compression:
        raise InputError(f"{device.missing_note} Add it with {argument('target')}.")
    if device.missing_note:
        target.notes.append(device.missing_note)
    if not has_compression:
        target.notes.append(f"{device.name} is not known to sample any compressed format.")
    target.keep(device.name, usable, gpus or stand_in_memory(device.name, usable, device))


def _add_run(target: Target, run: Run) -> None:
    """A measurement stands for the format's sRGB and UNORM variants, which share their blocks and their decoder."""
    _add_device(target, Support.of(run.device))
    by_blocks: dict[tuple[str, str], list[Case]] = {}
    for case in run.cases:
        if case.suite == MEASURING_SUITE and case.params.get("format") in FORMATS:
            by_blocks.setdefault(_blocks(str(case.params["format"])), []).append(case)
    wrong = {key for key, cases in by_blocks.items() if any(case.status == "invalid" for case in cases)}
    emulated = {
        key: [each.metrics["emulated"] for each in cases if "emulated" in each.metrics]
        for key, cases in by_blocks.items()
    }

    def is_emulated(name: str) -> bool:
        """A format that was not measured is taken to be emulated if all of its family's that were measured are."""
        family = [flag for (other, _), flags in emulated.items() if other == FORMATS[name].family for flag in flags]
        return any(emulated[_blocks(name)]) if emulated.get(_blocks(name)) else bool(family) and all(family)

    for verb, names in (
        ("gets {} wrong", [name for name in target.formats if _blocks(name) in wrong]),
        ("emulates {}, which saves no memory", list(filter(is_emulated, target.formats))),
    ):
        if names:
            target.notes.append(f"{run.device.name} {verb.format(_summary(names, target.formats))}.")
            target.formats = [name for name in target.formats if name not in names]
    if not any(emulated.values()):
        target.notes.append(
            f"The run on {run.device.name} has no case of `{MEASURING_SUITE}`, so emulation cannot be told."
        )
    costs = _costs(by_blocks)
    if costs:
        label = run.device.name if run.device.name not in target.costs else f"{run.device.name} ({len(target.names)})"
        target.costs[label] = costs
        if run.device.is_software:
            target.notes.append(f"{run.device.name} is a software driver, whose times say nothing about a GPU.")


def _blocks(name: str) -> tuple[str, str]:
    return FORMATS[name].family, FORMATS[name].without_srgb.name


def _summary(names: list[str], among: list[str]) -> str:
    """The formats' layouts, or the name of a family whose formats are all among them."""
    partial = {FORMATS[name].family for name in among if name not in names} | {"plain"}
    return ", ".join(
        dict.fromkeys(
            FORMATS[name].layout if FORMATS[name].family in partial else FORMATS[name].family for name in names
        )
    )


def _costs(by_blocks: dict[tuple[str, str], list[Case]]) -> dict[str, float]:
    """Each format's time under one condition: from memory and in a fragment shader, if that was measured."""

    def condition(case: Case) -> tuple[bool, bool, str]:
        settings = [case.params.get(axis) for axis in ("working_set", "stage", "precision")]
        return settings[0] != "memory", settings[1] != "fragment", str(settings)

    timed = [case for cases in by_blocks.values() for case in cases if case.status == "ok" and case.time]
    chosen = min(map(condition, timed), default=None)
    times = {
        str(case.params["format"]): case.time.median_ns for case in timed if case.time and condition(case) == chosen
    }
    by_variant = {_blocks(name): time for name, time in times.items()}
    return {name: times.get(name, by_variant[_blocks(name)]) for name in PLANNED_FORMATS if _blocks(name) in by_variant}
