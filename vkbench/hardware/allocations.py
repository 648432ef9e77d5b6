"""The memory that images take on the GPUs of the catalogue, as `scripts/record-allocations` recorded it."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import msgspec

from vkbench.hardware.images import ImageShape
from vkbench.hardware.layouts import Layout

RECORDING = Path(__file__).with_name("allocations.json")

Extent = tuple[int, int, int, int, int, bool]
"""An ImageShape without its format."""


class FormatGroup(msgspec.Struct):
    """Formats for which a driver gave the same answers."""

    formats: list[str]
    layout: Layout
    bytes: list[int | None]
    """The answer for each of the recording's extents, or None where the driver cannot create the image."""


class RecordedGpu(msgspec.Struct):
    name: str
    driver: str
    vendor_id: int
    platform: str
    largest_side: int
    groups: list[FormatGroup]

    @property
    def layouts(self) -> dict[str, Layout]:
        return {format: group.layout for group in self.groups for format in group.formats}

    def image_memory(self, shapes: Iterable[ImageShape]) -> dict[ImageShape, int]:
        """The bytes of each image. One whose format the GPU lacks, or that is too large for it, is left out."""
        layouts = self.layouts
        return {
            shape: layouts[shape.format].bytes(shape)
            for shape in shapes
            if shape.format in layouts and max(shape.width, shape.height) <= self.largest_side
        }


class Recording(msgspec.Struct):
    extents: list[Extent]
    typical: dict[str, str]
    """For each platform, the GPU that takes the median of the memory."""
    gpus: list[RecordedGpu]

    def typical_gpu(self, platform: str) -> RecordedGpu:
        return next(gpu for gpu in self.gpus if gpu.name == self.typical[platform])


@cache
def recording() -> Recording:
    return msgspec.json.decode(RECORDING.read_bytes(), type=Recording)
