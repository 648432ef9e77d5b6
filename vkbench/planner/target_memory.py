"""The memory that images take on a target's GPUs, from their drivers or from recorded allocations."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from vkbench.hardware.allocations import RecordedGpu, recording
from vkbench.hardware.formats import Support
from vkbench.hardware.images import ImageShape
from vkbench.report import words
from vkbench.texture.formats import FORMATS

LAST_PCI_VENDOR_ID = 0xFFFF


@dataclass
class GpuMemory:
    """What one GPU allocates for images."""

    name: str
    ask: Callable[[list[ImageShape]], dict[ImageShape, int]]
    source: str | None
    """Where the answers come from, if the budget must hold them. Otherwise they only show the range."""
    _answers: dict[ImageShape, int | None] = field(default_factory=dict)

    def of(self, shapes: Collection[ImageShape]) -> dict[ImageShape, int]:
        """The bytes of the images that the GPU can create. No image is asked about twice."""
        if new := [shape for shape in dict.fromkeys(shapes) if shape not in self._answers]:
            self._answers |= dict.fromkeys(new) | self.ask(new)
        return {shape: size for shape in shapes if (size := self._answers[shape]) is not None}


def platform_memory(platform: str) -> list[GpuMemory]:
    return _recorded(recording().typical_gpu(platform), f"the typical {platform} GPU")


def stand_in_memory(name: str, formats: Collection[str], device: Support | None = None) -> list[GpuMemory]:
    """For what cannot be asked: the recorded GPU most like the `device` that has its formats, or else a typical one."""
    recorded, reason = recording(), f"which stands in for {name}"
    able = [gpu for gpu in recorded.gpus if gpu.layouts.keys() >= set(formats)]
    if device and (related := [gpu for gpu in able if _likeness(gpu, device)]):
        return _recorded(max(related, key=lambda gpu: _likeness(gpu, device)), reason, related)
    is_desktop = recorded.typical_gpu("desktop") in able and any(FORMATS[each].compressed for each in formats)
    return _recorded(recorded.typical_gpu("desktop" if is_desktop else "mobile"), reason)


def _likeness(gpu: RecordedGpu, device: Support) -> int:
    """0 unless the two share their vendor or their brand, and then 1 more than the words that their names share."""
    named, ours = gpu.name.split("-"), set(re.findall(r"[a-z0-9]+", device.name.lower()))
    # An id past those of PCI stands for a driver's authors, who may serve several vendors.
    is_related = named[0] in ours or (gpu.vendor_id == device.vendor_id and gpu.vendor_id <= LAST_PCI_VENDOR_ID)
    return 1 + len(ours.intersection(named)) if is_related else 0


def _recorded(budgeted: RecordedGpu, reason: str, peers: Sequence[RecordedGpu] = ()) -> list[GpuMemory]:
    """The range is over the `peers`, and by default over the GPU's platform."""
    source = f"as recorded from Mesa's driver for {budgeted.name}, {reason}"
    peers = peers or [gpu for gpu in recording().gpus if gpu.platform == budgeted.platform]
    return [GpuMemory(gpu.name, gpu.image_memory, source if gpu is budgeted else None) for gpu in peers]


def memory_lines(source: str, by_gpu: Mapping[str, int], budget_bytes: int | None) -> list[str]:
    """Sentences on where a plan's memory comes from, its range, and the GPUs on which it is over the budget."""
    if len(by_gpu) < 2:
        return [source]
    least, most = min(by_gpu, key=by_gpu.__getitem__), max(by_gpu, key=by_gpu.__getitem__)
    if words.size(by_gpu[least]) == words.size(by_gpu[most]):
        spread = f"The plan takes {words.size(by_gpu[most])} on each of {len(by_gpu)} GPUs."
    else:
        spread = f"The plan takes from {words.size(by_gpu[least])} on {least} to {words.size(by_gpu[most])} on {most}."
    over = [name for name, total in by_gpu.items() if budget_bytes is not None and total > budget_bytes]
    if 0 < len(over) < len(by_gpu):
        spread += f" It is over the budget on {', '.join(over)}. To fit such a GPU too, add it as a target."
    return [source, spread]
