"""The memory that images take on a target's GPUs, from their drivers or from recorded allocations."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from vkbench.hardware.allocations import RecordedGpu, recording
from vkbench.hardware.images import ImageShape
from vkbench.report import words
from vkbench.texture.formats import FORMATS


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
    return _with_its_platform(recording().typical_gpu(platform), f"the typical {platform} GPU")


def stand_in_memory(name: str, formats: Collection[str], vendor_id: int | None) -> list[GpuMemory]:
    """For a device that cannot be asked: a recorded GPU that has its formats, and if possible its vendor."""
    recorded = recording()
    platforms = ["desktop", "mobile"] if any(FORMATS[each].family == "BC" for each in formats) else ["mobile"]
    choices = [*(gpu for gpu in recorded.gpus if gpu.vendor_id == vendor_id), *map(recorded.typical_gpu, platforms)]
    chosen = next((gpu for gpu in choices if gpu.layouts.keys() >= set(formats)), choices[-1])
    return _with_its_platform(chosen, f"which stands in for {name}")


def _with_its_platform(budgeted: RecordedGpu, reason: str) -> list[GpuMemory]:
    source = f"as recorded from Mesa's driver for {budgeted.name}, {reason}"
    peers = [gpu for gpu in recording().gpus if gpu.platform == budgeted.platform]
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
