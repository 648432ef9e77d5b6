"""Recording command buffers.

Each dispatch, render pass and transfer waits for everything before it, and moves its images to the layouts that it
needs. A finished command buffer leaves every image in its resting layout, so command buffers replay in any order.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from vkbench.gpu.binding.api import QUEUE_FAMILY_IGNORED, WHOLE_SIZE, Handle, vk
from vkbench.gpu.binding.packing import packed
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.pipelines import Bound, Pipeline
from vkbench.gpu.resources import Buffer, Image, Use, layout_for
from vkbench.gpu.targets import RenderPass

Rectangle = tuple[int, int, int, int]
"""A rectangle of pixels: x, y, width and height."""
INDEXED_DRAW_BYTES = 20


class Piece(NamedTuple):
    """Tightly packed blocks at an offset in a buffer, and the rows of an image that they fill: by default, all."""

    offset: int = 0
    level: int = 0
    layer_or_slice: int = 0
    top: int = 0
    rows: int = 0


class Access(NamedTuple):
    """One side of a barrier."""

    stages: int = 0
    mask: int = 0


class Commands:
    def __init__(self, scope: Scope) -> None:
        gpu = self.gpu = scope.gpu
        request = {"commandPool": gpu.command_pool, "commandBufferCount": 1}
        self.handle = handle = vk.AllocateCommandBuffers.get(gpu.handle, request)
        scope.defer(lambda: vk.FreeCommandBuffers(gpu.handle, gpu.command_pool, 1, [handle]))
        vk.BeginCommandBuffer(handle, {})
        self.transfer_targets: list[Image] = []
        """The images that clear and resolve commands have written."""
        self.pipelines: list[Pipeline] = []
        """The pipelines that have been bound."""
        self._layouts: dict[Image, int] = {}
        self._unordered = True
        self._recording = True

    def submit(
        self, wait_for: Handle = None, signal: Handle = None, meanwhile: Callable[[], object] | None = None
    ) -> Callable[[], int]:
        """End the recording if it is still open, and run it as `Gpu.submit` does. It may be submitted again."""
        if self._recording:
            self.end()
        new_images = [image for image in self._layouts if not image.laid_out]
        if not new_images:
            return self.gpu.submit([self.handle], wait_for, signal, meanwhile=meanwhile)
        # A new image's first transition gets a command buffer of its own, so that no replay repeats or times it.
        with Scope(self.gpu) as scope:
            first = Commands(scope)
            first._layouts = dict.fromkeys(new_images, vk.IMAGE_LAYOUT_UNDEFINED)
            first.end()
            elapsed = self.gpu.submit([first.handle, self.handle], wait_for, signal, meanwhile=meanwhile)
        for image in new_images:
            image.laid_out = True
        return elapsed

    def end(self, last: Callable[[], object] = lambda: None) -> None:
        """End the recording. `last` records a command that nothing may follow."""
        self._recording = False
        self.rest()
        stages = (vk.PIPELINE_STAGE_ALL_COMMANDS_BIT, vk.PIPELINE_STAGE_HOST_BIT)
        access = _memory_barrier(vk.ACCESS_MEMORY_WRITE_BIT, vk.ACCESS_HOST_READ_BIT)
        vk.CmdPipelineBarrier(self.handle, *stages, 0, 1, access, 0, None, 0, None)
        last()
        vk.EndCommandBuffer(self.handle)

    @contextmanager
    def labelled(self, name: str) -> Iterator[None]:
        """Group what the block records under a name, which a capture shows."""
        if is_shown := self.gpu.physical_device.instance.has_debug_utils:
            vk.CmdBeginDebugUtilsLabelEXT(self.handle, {"pLabelName": name})
        yield
        if is_shown:
            vk.CmdEndDebugUtilsLabelEXT(self.handle)

    def overlap(self) -> None:
        """Let the next command start without a barrier, since it shares nothing with those after the last barrier."""
        self._unordered = False

    def wait(self, *images: tuple[Image, Use]) -> None:
        """Wait for everything so far, even after `overlap`, and move these images to the layouts of their uses."""
        self._unordered = True
        self._barrier({image: layout_for(use) for image, use in images})

    def depend(self, earlier: Access, later: Access, *images: tuple[Image, Use]) -> None:
        """Give the next command a barrier between only these accesses, or none if there is nothing to wait for."""
        self._unordered = bool(earlier.stages)
        earlier = earlier._replace(stages=earlier.stages or vk.PIPELINE_STAGE_TOP_OF_PIPE_BIT)
        self._barrier({image: layout_for(use) for image, use in images}, between=(earlier, later))

    def discard(self, images: Sequence[Image], use: Use) -> None:
        """Like `wait`, for images that are about to be written whole. One barrier then serves them all."""
        self._unordered = True
        self._barrier(dict.fromkeys(images, layout_for(use)), images)

    def rest(self) -> None:
        """Wait for everything so far, and return every image to its resting layout."""
        self._barrier({image: image.resting_layout for image in self._layouts})

    def _barrier(
        self, layouts: dict[Image, int], discarded: Sequence[Image] = (), between: tuple[Access, Access] | None = None
    ) -> None:
        earlier, later = between or _everything()
        transitions = []
        for image, layout in layouts.items():
            current = self._layouts.get(image, image.resting_layout)
            self._layouts[image] = layout
            if current != layout:
                transitions.append(
                    {
                        "srcAccessMask": earlier.mask,
                        "dstAccessMask": later.mask,
                        "oldLayout": vk.IMAGE_LAYOUT_UNDEFINED if image in discarded else current,
                        "newLayout": layout,
                        "srcQueueFamilyIndex": QUEUE_FAMILY_IGNORED,
                        "dstQueueFamilyIndex": QUEUE_FAMILY_IGNORED,
                        "image": image.handle,
                        "subresourceRange": image.whole,
                    }
                )
        if self._unordered or transitions:
            stages, access = (earlier.stages, later.stages), _memory_barrier(earlier.mask, later.mask)
            vk.CmdPipelineBarrier(self.handle, *stages, 0, 1, access, 0, None, len(transitions), transitions)
        self._unordered = False

    def _step(self, *images: tuple[Image, Use], discarded: Sequence[Image] = ()) -> None:
        self._barrier({image: layout_for(use) for image, use in images}, discarded)
        self._unordered = True

    def timestamp(self, pool: Handle, query: int) -> None:
        """Write the time at which all earlier commands have ended. Later ones wait, or it could be written late."""
        self._step()
        vk.CmdWriteTimestamp(self.handle, vk.PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, query)

    def bind(self, bound: Bound, push: bytes = b"") -> None:
        """Bind a pipeline and its resources. `push` is up to 128 bytes of push constants."""
        pipeline = bound.pipeline
        self.pipelines.append(pipeline)
        vk.CmdBindPipeline(self.handle, pipeline.bind_point, pipeline.handle)
        if bound.descriptor_set:
            sets = [bound.descriptor_set]
            vk.CmdBindDescriptorSets(self.handle, pipeline.bind_point, pipeline.layout, 0, 1, sets, 0, None)
        if push:
            vk.CmdPushConstants(self.handle, pipeline.layout, vk.SHADER_STAGE_ALL, 0, len(push), push)

    def dispatch(self, bound: Bound, groups_x: int, groups_y: int = 1, push: bytes = b"") -> None:
        """Bind a compute pipeline and dispatch it."""
        self.dispatch_from(bound, (0, 0, 0), (groups_x, groups_y, 1), push)

    def dispatch_from(self, bound: Bound, base: Sequence[int], groups: Sequence[int], push: bytes = b"") -> None:
        """Dispatch work groups whose ids start at `base`. Any but zero needs a pipeline that was made `in_parts`."""
        self._step(*bound.images)
        self.bind(bound, push)
        if any(base):
            vk.CmdDispatchBase(self.handle, *base, *groups)
        else:
            vk.CmdDispatch(self.handle, *groups)

    @contextmanager
    def render(
        self,
        target: RenderPass,
        reads: Sequence[Bound] = (),
        clear: Sequence[float] = (0.0, 0.0, 0.0, 1.0),
        area: Rectangle | None = None,
    ) -> Iterator[None]:
        """Record a render pass. `reads` are what its draws will bind, since no layout can change inside it."""
        attached = ((image, each.use) for image, each in target.attachments.items())
        self._step(*attached, *(image for bound in reads for image in bound.images))
        whole = (0, 0, target.color.width, target.color.height)
        begin = {
            "renderPass": target.render_pass,
            "framebuffer": target.framebuffer,
            "renderArea": _rectangle(area or whole),
            "pClearValues": [_clear_value(image, each.clear or clear) for image, each in target.attachments.items()],
        }
        vk.CmdBeginRenderPass(self.handle, begin, vk.SUBPASS_CONTENTS_INLINE)
        self.viewport(whole, scissor=area)
        yield
        vk.CmdEndRenderPass(self.handle)

    def next_subpass(self) -> None:
        vk.CmdNextSubpass(self.handle, vk.SUBPASS_CONTENTS_INLINE)

    def clear_attachment(self, image: Image, color: Sequence[float]) -> None:
        """Inside a render pass, clear its first colour attachment or its depth attachment, as `render` would."""
        attachment = {"aspectMask": image.aspect, "clearValue": _clear_value(image, color)}
        area = {"rect": _rectangle((0, 0, image.width, image.height)), "layerCount": 1}
        vk.CmdClearAttachments(self.handle, 1, [attachment], 1, [area])

    def viewport(self, area: Rectangle, scissor: Rectangle | None = None) -> None:
        viewport = dict(zip(("x", "y", "width", "height"), area, strict=True), maxDepth=1.0)
        vk.CmdSetViewport(self.handle, 0, 1, [viewport])
        vk.CmdSetScissor(self.handle, 0, 1, [_rectangle(scissor or area)])

    def geometry(self, vertices: Buffer | None, indices: Buffer | None = None) -> None:
        """Bind a vertex buffer and 32-bit indices."""
        if vertices:
            vk.CmdBindVertexBuffers(self.handle, 0, 1, [vertices.handle], [0])
        if indices:
            vk.CmdBindIndexBuffer(self.handle, indices.handle, 0, vk.INDEX_TYPE_UINT32)

    def draw(self, vertices: int, first_vertex: int = 0) -> None:
        vk.CmdDraw(self.handle, vertices, 1, first_vertex, 0)

    def draw_indexed_indirect(self, draws: Buffer, offset: int = 0) -> None:
        vk.CmdDrawIndexedIndirect(self.handle, draws.handle, offset, 1, INDEXED_DRAW_BYTES)

    def resolve(self, source: Image, destination: Image, area: Rectangle | None = None) -> None:
        self._step((source, "transfer_src"), (destination, "transfer_dst"))
        region = {"srcSubresource": _layer(source), "dstSubresource": _layer(destination), "extent": _extent(source)}
        if area:
            corner, extent = _rectangle(area).values()
            region |= {"srcOffset": corner, "dstOffset": corner, "extent": extent | {"depth": 1}}
        vk.CmdResolveImage(self.handle, *self._at(source), *self._at(destination), 1, [region])
        self.transfer_targets.append(destination)

    def blit(self, source: Image, destination: Image) -> None:
        """Scale the whole of one image onto another, with a linear filter."""
        self._step((source, "transfer_src"), (destination, "transfer_dst"))
        region: dict[str, Any] = {}
        for side, image in (("src", source), ("dst", destination)):
            far_corner = {"x": image.width, "y": image.height, "z": 1}
            region |= {f"{side}Subresource": _layer(image), f"{side}Offsets": [{}, far_corner]}
        vk.CmdBlitImage(self.handle, *self._at(source), *self._at(destination), 1, [region], vk.FILTER_LINEAR)

    def clear(self, image: Image, color: Sequence[float]) -> None:
        """Clear an image. A depth image takes the colour's first component."""
        self._step((image, "transfer_dst"), discarded=[image])
        if image.is_depth:
            vk.CmdClearDepthStencilImage(self.handle, *self._at(image), {"depth": color[0]}, 1, [image.whole])
        else:
            vk.CmdClearColorImage(self.handle, *self._at(image), {"float32": list(color)}, 1, [image.whole])
        self.transfer_targets.append(image)

    def fill(self, buffer: Buffer, word: int) -> None:
        self._step()
        vk.CmdFillBuffer(self.handle, buffer.handle, 0, WHOLE_SIZE, word)

    def copy(self, source: Buffer | Image, destination: Buffer) -> None:
        """Copy a whole buffer, or the first level and layer of an image, tightly packed."""
        if isinstance(source, Buffer):
            self.tile(source, destination, 1)
        else:
            self.copy_texels(source, destination, _extent(source))

    def tile(self, source: Buffer, destination: Buffer, times: int) -> None:
        """Copy a buffer `times` times, end to end."""
        self._step()
        regions = [{"dstOffset": index * source.size, "size": source.size} for index in range(times)]
        vk.CmdCopyBuffer(self.handle, source.handle, destination.handle, times, regions)

    def copy_end(self, source: Buffer, destination: Buffer) -> None:
        """Fill a buffer from the end of a larger one."""
        self._step()
        region = {"srcOffset": source.size - destination.size, "size": destination.size}
        vk.CmdCopyBuffer(self.handle, source.handle, destination.handle, 1, [region])

    def copy_texels(self, source: Image, destination: Buffer, extent: dict[str, int]) -> None:
        self._step((source, "transfer_src"))
        region = {"imageSubresource": _layer(source), "imageExtent": extent}
        vk.CmdCopyImageToBuffer(self.handle, *self._at(source), destination.handle, 1, [region])

    def copy_to_image(self, source: Buffer, image: Image, pieces: Sequence[Piece]) -> None:
        self._step((image, "transfer_dst"))
        regions = [{"bufferOffset": piece.offset, **image_region(image, piece)} for piece in pieces]
        vk.CmdCopyBufferToImage(self.handle, source.handle, *self._at(image), len(regions), regions)

    def _at(self, image: Image) -> tuple[Handle, int]:
        return image.handle, self._layouts[image]


def image_region(image: Image, piece: Piece) -> dict[str, Any]:
    """The fields of a copy's region that say where in the image a piece goes."""
    layer, depth = (0, piece.layer_or_slice) if image.shape == "3d" else (piece.layer_or_slice, 0)
    return {
        "imageSubresource": _layer(image, piece.level, layer),
        "imageOffset": {"y": piece.top, "z": depth},
        "imageExtent": _extent(image, piece.level) | ({"height": piece.rows} if piece.rows else {}),
    }


def seconds_to_run(gpu: Gpu, record: Callable[[Commands], object]) -> float:
    """Record and run commands, and return the host's time for their submission."""
    with Scope(gpu) as scope:
        commands = Commands(scope)
        record(commands)
        elapsed_ns = commands.submit()
    return elapsed_ns() / 1e9


@contextmanager
def run_once(gpu: Gpu) -> Iterator[Commands]:
    """Commands that are submitted at the end of the block, and finish before any later call is made."""
    with Scope(gpu) as scope:
        commands = Commands(scope)
        yield commands
        commands.submit()


@cache
def _everything() -> tuple[Access, Access]:
    stages, writes = vk.PIPELINE_STAGE_ALL_COMMANDS_BIT, vk.ACCESS_MEMORY_WRITE_BIT
    return Access(stages, writes), Access(stages, vk.ACCESS_MEMORY_READ_BIT | writes)


@cache
def _memory_barrier(earlier: int, later: int) -> bytes:
    return packed("VkMemoryBarrier", srcAccessMask=earlier, dstAccessMask=later)


def _clear_value(image: Image, color: Sequence[float]) -> dict[str, Any]:
    return {"depthStencil": {"depth": 1.0}} if image.is_depth else {"color": {"float32": list(color)}}


def _rectangle(area: Rectangle) -> dict[str, Any]:
    return {"offset": {"x": area[0], "y": area[1]}, "extent": {"width": area[2], "height": area[3]}}


def _layer(image: Image, level: int = 0, layer: int = 0) -> dict[str, int]:
    return {"aspectMask": image.aspect, "mipLevel": image.first_level + level, "baseArrayLayer": layer, "layerCount": 1}


def _extent(image: Image, level: int = 0) -> dict[str, int]:
    return {"width": max(image.width >> level, 1), "height": max(image.height >> level, 1), "depth": 1}
