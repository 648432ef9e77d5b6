"""The ways to fill a texture besides a copy on the graphics queue: by the host itself, and on a second queue."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from vkbench.errors import UnsupportedError
from vkbench.gpu.binding.api import QUEUE_FAMILY_IGNORED, Handle, vk
from vkbench.gpu.binding.packing import Handle as NewHandle
from vkbench.gpu.commands import Commands, Piece, image_region
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.needs import Need
from vkbench.gpu.resources import Buffer, Image

HOST_IMAGE_COPY = Need(
    "hostImageCopy", "VK_EXT_host_image_copy", "VkPhysicalDeviceHostImageCopyFeaturesEXT", since=(1, 3, 258)
)
HOST_IMAGE_COPY_NEEDS = (
    HOST_IMAGE_COPY,
    Need(extension="VK_KHR_copy_commands2"),
    Need(extension="VK_KHR_format_feature_flags2"),
)
EMPTY_SUBMISSIONS = 5


class WorkerBytes:
    """Bytes in the worker's ordinary memory, as a file's are once an engine has read it. No copy crosses the link."""

    def __init__(self, gpu: Gpu, data: np.ndarray) -> None:
        self._link, self._handle = gpu.link, gpu.link.send(data.data)

    def write_to(self, address: Handle) -> None:
        self._link.operation("write_stored", address.number, 0, self._handle.number)

    def address(self, offset: int) -> Handle:
        address = NewHandle(self._link)
        self._link.operation("address_of", address.number, self._handle.number, offset)
        return address


def require_host_copy(gpu: Gpu) -> None:
    if gpu.has(HOST_IMAGE_COPY.feature):
        return
    name = HOST_IMAGE_COPY.extension
    layer = name in gpu.info.extensions and HOST_IMAGE_COPY.older_layer(gpu.physical_device)
    raise UnsupportedError(f"the active {layer} is older than {name}" if layer else f"the device lacks {name}")


def host_copy(source: WorkerBytes, image: Image, pieces: Sequence[Piece]) -> Callable[[], object]:
    """A function that copies the pieces into an image with the use `host_transfer`, which the device is not using."""
    regions = [{"pHostPointer": source.address(piece.offset), **image_region(image, piece)} for piece in pieces]
    copy = {"dstImage": image.handle, "dstImageLayout": image.resting_layout, "pRegions": regions}
    return lambda: vk.CopyMemoryToImageEXT(image.scope.gpu.handle, copy)


def as_laid_out(image: Image, levels: Sequence[np.ndarray]) -> np.ndarray:
    """The bytes of a linear image's memory when it holds these levels, each of (rows of blocks, bytes in a row)."""
    memory = np.zeros(image.allocated_bytes, np.uint8)
    for level, rows in enumerate(levels):
        subresource = {"aspectMask": image.aspect, "mipLevel": level}
        layout = vk.GetImageSubresourceLayout.get(image.scope.gpu.handle, image.handle, subresource)
        np.ndarray(rows.shape, np.uint8, memory.data, layout["offset"], (layout["rowPitch"], 1))[:] = rows
    return memory


class SecondQueueCopy:
    """A copy from a buffer on the device's second queue, which then hands the images over to the graphics queue."""

    def __init__(self, scope: Scope, source: Buffer, pieces: dict[Image, Sequence[Piece]]) -> None:
        gpu = self._gpu = scope.gpu
        assert gpu.second_queue
        family, number, _ = gpu.second_queue
        self._queue = vk.GetDeviceQueue.get(gpu.handle, family, number)
        self._fence, self._copied = scope.create("Fence", {}), scope.create("Semaphore", {})
        pool = scope.create("CommandPool", {"queueFamilyIndex": family})
        self._copy, self._empty = (_begun(gpu, pool) for _ in range(2))
        vk.EndCommandBuffer(self._empty)

        # The old content is discarded, so the second queue need not acquire the images from the first.
        writing = vk.IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL
        discard = {"newLayout": writing, "dstAccessMask": vk.ACCESS_TRANSFER_WRITE_BIT}
        _image_barriers(self._copy, pieces, discard)
        for image, own in pieces.items():
            regions = [{"bufferOffset": piece.offset, **image_region(image, piece)} for piece in own]
            vk.CmdCopyBufferToImage(self._copy, source.handle, image.handle, writing, len(regions), regions)
        hand_over = {"oldLayout": writing, "newLayout": next(iter(pieces)).resting_layout}
        self._acquire = Commands(scope)
        if family != gpu.physical_device.queue_family:
            hand_over |= {"srcQueueFamilyIndex": family, "dstQueueFamilyIndex": gpu.physical_device.queue_family}
            _image_barriers(self._acquire.handle, pieces, hand_over | {"dstAccessMask": vk.ACCESS_MEMORY_READ_BIT})
        _image_barriers(self._copy, pieces, hand_over | {"srcAccessMask": vk.ACCESS_TRANSFER_WRITE_BIT})
        vk.EndCommandBuffer(self._copy)

        latencies = [self._timed({"pCommandBuffers": [self._empty]}, None) for _ in range(EMPTY_SUBMISSIONS)]
        self._latency_ns = min(latency() for latency in latencies)

    def run(self, meanwhile: Callable[[], object] | None = None) -> Callable[[], float]:
        """Copy, and return a function that gives the worker's time for it, less that of an empty submission."""
        elapsed_ns = self._timed({"pCommandBuffers": [self._copy], "pSignalSemaphores": [self._copied]}, meanwhile)
        return lambda: max(elapsed_ns() - self._latency_ns, 0)

    def acquire(self) -> None:
        """Take the images back on the graphics queue. It must follow each `run`."""
        self._acquire.submit(wait_for=self._copied)

    def _timed(self, batch: dict[str, Any], meanwhile: Callable[[], object] | None) -> Callable[[], int]:
        vk.ResetFences(self._gpu.handle, 1, [self._fence])
        with self._gpu.stopwatch() as elapsed_ns:
            vk.QueueSubmit(self._queue, 1, [batch], self._fence)
            if meanwhile:
                meanwhile()
            self._gpu.wait_for(self._fence)
        return elapsed_ns


def _begun(gpu: Gpu, pool: Handle) -> Handle:
    commands = vk.AllocateCommandBuffers.get(gpu.handle, {"commandPool": pool, "commandBufferCount": 1})
    vk.BeginCommandBuffer(commands, {})
    return commands


def _image_barriers(commands: Handle, images: dict[Image, Any], fields: dict[str, int]) -> None:
    same_queue = dict.fromkeys(("srcQueueFamilyIndex", "dstQueueFamilyIndex"), QUEUE_FAMILY_IGNORED)
    barriers = [same_queue | fields | {"image": image.handle, "subresourceRange": image.whole} for image in images]
    stage = vk.PIPELINE_STAGE_ALL_COMMANDS_BIT
    vk.CmdPipelineBarrier(commands, stage, stage, 0, 0, None, 0, None, len(barriers), barriers)
