"""VK_EXT_image_compression_control: asking for a kind of framebuffer compression, and learning what was applied."""

from typing import NamedTuple

from vkbench.errors import UnsupportedError
from vkbench.gpu.binding.api import Struct, vk
from vkbench.gpu.device import Gpu
from vkbench.gpu.needs import Need
from vkbench.gpu.resources import Image

COMPRESSION_CONTROL = Need(
    "imageCompressionControl", "VK_EXT_image_compression_control", "VkPhysicalDeviceImageCompressionControlFeaturesEXT"
)


class Compression(NamedTuple):
    is_on: bool
    fixed_bits: int = 0
    """The bits for each component at a fixed rate, or 0 where compression loses nothing."""

    def __str__(self) -> str:
        if self.fixed_bits:
            return f"{self.fixed_bits} bpc"
        return "lossless" if self.is_on else "none"


def compression_request(gpu: Gpu, wanted: Compression) -> Struct:
    """What an image's create info is extended by to ask for this compression."""
    if not gpu.has(COMPRESSION_CONTROL.feature):
        raise UnsupportedError(f"the device lacks {COMPRESSION_CONTROL.extension}")
    request = Struct("VkImageCompressionControlEXT")
    if wanted.fixed_bits:
        rates = [1 << wanted.fixed_bits - 1]
        request.update(flags=vk.IMAGE_COMPRESSION_FIXED_RATE_EXPLICIT_EXT, pFixedRateFlags=rates)
    elif not wanted.is_on:
        request.update(flags=vk.IMAGE_COMPRESSION_DISABLED_EXT)
    return request


def applied_compression(image: Image) -> Compression | None:
    """The compression that the driver gave an image, or None if it cannot be asked."""
    gpu = image.scope.gpu
    if not gpu.has(COMPRESSION_CONTROL.feature):
        return None
    subresource = {"imageSubresource": {"aspectMask": image.aspect}}
    chain = ("VkImageCompressionPropertiesEXT",)
    answer = vk.GetImageSubresourceLayout2EXT.get(gpu.handle, image.handle, subresource, chain=chain)
    is_on = not answer["imageCompressionFlags"] & vk.IMAGE_COMPRESSION_DISABLED_EXT
    return Compression(is_on, answer["imageCompressionFixedRateFlags"].bit_length())
