"""The barriers of an effect: one before each pass that depends on earlier work, between just those stages."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vkbench.gpu.binding.api import vk
from vkbench.gpu.commands import Access
from vkbench.gpu.resources import Buffer, Image, Use, layout_for

SHADER_STAGES = {"vertex": "VERTEX_SHADER", "fragment": "FRAGMENT_SHADER", "compute": "COMPUTE_SHADER"}


class Touch(NamedTuple):
    """What a pass does to an image or a buffer."""

    memory: Buffer | Image
    use: Use
    stages: int
    reads: int = 0
    writes: int = 0


class Barrier(NamedTuple):
    earlier: Access
    later: Access
    images: list[tuple[Image, Use]]


def by_shader(memory: Buffer | Image, use: Use, stage: str, is_written: bool) -> Touch:
    stages = getattr(vk, f"PIPELINE_STAGE_{SHADER_STAGES[stage]}_BIT")
    return Touch(memory, use, stages, vk.ACCESS_SHADER_READ_BIT, vk.ACCESS_SHADER_WRITE_BIT if is_written else 0)


def as_attachment(image: Image, use: Use, is_read_by_subpass: bool) -> Touch:
    """An input attachment is also loaded and stored, which counts as writing it."""
    stages, kind = vk.PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT, "COLOR"
    if image.is_depth:
        stages = vk.PIPELINE_STAGE_EARLY_FRAGMENT_TESTS_BIT | vk.PIPELINE_STAGE_LATE_FRAGMENT_TESTS_BIT
        kind = "DEPTH_STENCIL"
    reads, writes = (getattr(vk, f"ACCESS_{kind}_ATTACHMENT_{access}_BIT") for access in ("READ", "WRITE"))
    if use != "input":
        if is_read_by_subpass:  # The render pass changes its layout back only at its very end.
            stages |= vk.PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT
        return Touch(image, use, stages, writes=writes)
    stages |= vk.PIPELINE_STAGE_FRAGMENT_SHADER_BIT
    return Touch(image, use, stages, reads | vk.ACCESS_INPUT_ATTACHMENT_READ_BIT, writes)


def barriers(passes: Iterable[list[Touch]]) -> Iterator[Barrier]:
    """The barrier before each pass. One that has nothing to wait for has no earlier stages."""
    last_writes: dict[Buffer | Image, Touch] = {}
    readers: dict[Buffer | Image, int] = defaultdict(int)
    """The stages that have waited for each memory's last write."""
    layouts: dict[Buffer | Image, int] = {}
    for touches in passes:
        earlier, later = Access(), Access()
        for each in touches:
            if each.reads or (isinstance(each.memory, Image) and each.memory.resting_layout != layout_for(each.use)):
                later = Access(later.stages | each.stages, later.mask | each.reads | each.writes)
            write = last_writes.get(each.memory)
            changes = each.writes or layouts.get(each.memory) != layout_for(each.use)
            if write and (changes or each.stages & ~readers[each.memory]):
                earlier = Access(earlier.stages | write.stages | readers[each.memory], earlier.mask | write.writes)
        for each in touches:
            if each.writes:
                last_writes[each.memory], readers[each.memory] = each, 0
            elif layouts.get(each.memory) == layout_for(each.use):
                readers[each.memory] |= each.stages
            else:
                readers[each.memory] = each.stages
            layouts[each.memory] = layout_for(each.use)
        yield Barrier(earlier, later, [(each.memory, each.use) for each in touches if isinstance(each.memory, Image)])
