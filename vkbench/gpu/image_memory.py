"""Asks a driver how much memory sampled images take, without allocating any."""

from collections.abc import Iterable
from typing import Any

from vkbench.gpu.binding.api import vk
from vkbench.gpu.describe import image_limits
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.instance import PhysicalDevice
from vkbench.hardware.formats import can_sample
from vkbench.hardware.images import ImageShape
from vkbench.hardware.info import DeviceInfo
from vkbench.texture.formats import FORMATS


def image_memory(physical_device: PhysicalDevice, shapes: Iterable[ImageShape]) -> dict[ImageShape, int]:
    """The bytes of each image, with optimal tiling, that can be uploaded and sampled. The others are left out."""
    usage = vk.IMAGE_USAGE_SAMPLED_BIT | vk.IMAGE_USAGE_TRANSFER_DST_BIT
    kinds = {shape: _kind(shape) for shape in shapes if _is_promised(shape, physical_device.info)}
    with Gpu(physical_device) as gpu:
        asked = {kind: image_limits(physical_device.handle, kind[0], usage, *kind[1:]) for kind in set(kinds.values())}
        limits = {kind: answer() for kind, answer in asked.items()}
        requirements = {}
        for shape, kind in kinds.items():
            if _is_within(shape, limits[kind]):
                create = dict(zip(("format", "imageType", "flags"), kind, strict=True)) | {
                    "extent": {"width": shape.width, "height": shape.height, "depth": shape.depth},
                    "mipLevels": shape.levels,
                    "arrayLayers": shape.layers,
                    "samples": 1,
                    "usage": usage,
                }
                with Scope(gpu) as scope:
                    requirements[shape] = vk.GetImageMemoryRequirements.later(gpu.handle, scope.create("Image", create))
        return {shape: answer()["size"] for shape, answer in requirements.items()}


def _is_promised(shape: ImageShape, device: DeviceInfo) -> bool:
    """A driver may create an image past the device's limit, but an engine keeps to that limit."""
    return can_sample(device, shape.format) and max(shape.width, shape.height) <= device.limit("maxImageDimension2D")


def _kind(shape: ImageShape) -> tuple[int, int, int]:
    """The image's format, type and flags, on which its limits depend."""
    image_type = vk.IMAGE_TYPE_3D if shape.depth > 1 else vk.IMAGE_TYPE_2D
    return FORMATS[shape.format].vk, image_type, vk.IMAGE_CREATE_CUBE_COMPATIBLE_BIT if shape.cube else 0


def _is_within(shape: ImageShape, limits: dict[str, Any] | None) -> bool:
    return (
        limits is not None
        and all(getattr(shape, side) <= most for side, most in limits["maxExtent"].items())
        and shape.levels <= limits["maxMipLevels"]
        and shape.layers <= limits["maxArrayLayers"]
        and shape.block_bytes <= limits["maxResourceSize"]
    )
