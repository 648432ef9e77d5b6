"""What the driver's compiler made of a pipeline, from VK_KHR_pipeline_executable_properties."""

from math import isfinite
from typing import Any, NamedTuple

from vkbench.gpu.binding.api import Handle, vk
from vkbench.gpu.binding.packing import OutArray
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.pipelines import Pipeline

# Asking for this many at once saves the round trip that would count them. No driver has nearly so many.
ROOM = 64
# The member of a statistic's union, by VkPipelineExecutableStatisticFormatKHR.
MEMBERS = ("b32", "i64", "u64", "f64")
# A hash tells only that something changed, and is too long for a float.
LARGEST_STATISTIC = 2**53


class Executable(NamedTuple):
    name: str
    statistics: dict[str, float]
    assembly: str
    """The last of the driver's textual forms, which is the closest to the hardware, if that was asked for."""


def executables_of(gpu: Gpu, pipeline: Pipeline, with_assembly: bool) -> list[Executable]:
    """The pipeline's executables, with the fragment or compute shader last. None if the driver does not tell.

    They come from a second pipeline, since the flags that capture them must not touch the one that is timed.
    """
    if not gpu.has("pipelineExecutableInfo"):
        return []
    return gpu.shared(("executables", pipeline, with_assembly), lambda: _capture(gpu, pipeline, with_assembly))


def _capture(gpu: Gpu, pipeline: Pipeline, with_assembly: bool) -> list[Executable]:
    with Scope(gpu) as scope:
        return read_executables(gpu, pipeline.create(scope, capture_flags(with_assembly)), with_assembly)


def capture_flags(with_assembly: bool) -> int:
    flags = vk.PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR
    if with_assembly:
        flags |= vk.PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR
    return flags


def read_executables(gpu: Gpu, pipeline: Handle, with_assembly: bool, stage: int | None = None) -> list[Executable]:
    """The executables of a pipeline that was created with `capture_flags`: all, or those of one stage."""
    described = vk.GetPipelineExecutablePropertiesKHR.enumerate_later(gpu.handle, {"pipeline": pipeline}, room=ROOM)()
    order = sorted(range(len(described)), key=lambda index: described[index]["stages"])
    order = [index for index in order if stage is None or described[index]["stages"] & stage]
    infos = [{"pipeline": pipeline, "executableIndex": index} for index in order]
    statistics = [vk.GetPipelineExecutableStatisticsKHR.enumerate_later(gpu.handle, info, room=ROOM) for info in infos]
    return [
        Executable(
            described[index]["name"],
            _values(each(), described[index]["subgroupSize"]),
            _assembly(gpu, info) if with_assembly else "",
        )
        for index, info, each in zip(order, infos, statistics, strict=True)
    ]


def _values(statistics: list[dict[str, Any]], subgroup_size: int) -> dict[str, float]:
    values = {each["name"]: each["value"][MEMBERS[each["format"]]] for each in statistics}
    if values and subgroup_size:
        values.setdefault("Subgroup size", subgroup_size)
    return {
        name: value
        for name, value in values.items()
        if isfinite(value) and abs(value) < LARGEST_STATISTIC and "hash" not in name.lower()
    }


def _assembly(gpu: Gpu, info: dict[str, Any]) -> str:
    ask = vk.GetPipelineExecutableInternalRepresentationsKHR.enumerate_later
    sizes = [each["dataSize"] for each in ask(gpu.handle, info, room=ROOM)()]
    if not any(sizes):
        return ""
    rooms = [OutArray(gpu.link, "char", max(size, 1)) for size in sizes]
    forms = ask(gpu.handle, info, room=len(rooms), initial=[{"dataSize": each.size, "pData": each} for each in rooms])()
    texts = [bytes(room.data).partition(b"\0")[0] for room, form in zip(rooms, forms, strict=False) if form["isText"]]
    return next(filter(None, reversed(texts)), b"").decode(errors="replace")
