"""The faults that the `uploads` suite must catch."""

from collections.abc import Callable
from typing import Any

from vkbench.faults.fault import DriverFunction, Fault, Info
from vkbench.faults.sampling import MIPS_IGNORED
from vkbench.faults.work import DRAWS_SKIPPED, SUBMISSIONS_SKIPPED
from vkbench.kit.suite import Trial

Regions = list[Info]


def _copies_changed(name: str, change: Callable[[Regions], Regions]) -> Fault:
    """A fault in the regions of copies with several levels, from a buffer or by the host."""

    def from_buffer(call: DriverFunction, *arguments: Any) -> Any:
        *rest, _, regions = arguments
        is_upload = len(regions) > 1 and regions[-1]["bufferOffset"]
        regions = change(regions) if is_upload else regions
        return call(*rest, len(regions), regions)

    def by_host(call: DriverFunction, device: Any, copy: Info) -> Any:
        return call(device, copy | {"pRegions": change(copy["pRegions"])})

    return Fault(name, lambda: {"CmdCopyBufferToImage": from_buffer, "CopyMemoryToImageEXT": by_host})


def _without_last_row(regions: Regions) -> Regions:
    top, *rest = regions
    return [top | {"imageExtent": top["imageExtent"] | {"height": top["imageExtent"]["height"] - 1}}, *rest]


def _misstate_row_pitch(call: DriverFunction, *arguments: Any) -> Any:
    """Takes a texel off the pitch, which follows the offset and the size in a VkSubresourceLayout."""

    def shortened(data: memoryview) -> memoryview:
        words = memoryview(bytearray(data)).cast("Q")
        words[2] -= 4
        return words.cast("B")

    arguments[-1].alter = shortened
    return call(*arguments)


LAST_LEVEL_DROPPED = _copies_changed("the last level not copied", lambda regions: regions[:-1])
WITH_MIPS = {"size": "auto", "mips": "on"}

TRIALS = (
    Trial(LAST_LEVEL_DROPPED, {**WITH_MIPS, "path": "staging", "format": "BC7_SRGB"}),
    Trial(_copies_changed("the last row not copied", _without_last_row), {**WITH_MIPS, "path": "staging"}),
    Trial(LAST_LEVEL_DROPPED, {**WITH_MIPS, "path": "transfer-queue"}),
    Trial(LAST_LEVEL_DROPPED, {**WITH_MIPS, "path": "host-copy"}),
    Trial(
        Fault("a wrong row pitch", lambda: {"GetImageSubresourceLayout": _misstate_row_pitch}),
        {"path": "linear"},
    ),
    Trial(MIPS_IGNORED, {**WITH_MIPS, "format": "ASTC_6x6_SRGB", "fallback": "unpack"}),
    Trial(DRAWS_SKIPPED, {"path": "staging"}),
    Trial(SUBMISSIONS_SKIPPED, {"path": "staging"}),
)
