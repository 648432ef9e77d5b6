"""Asks a physical device for its limits, features and format support."""

from functools import cache
from typing import Any

from vkbench.device_info import DeviceInfo, FormatSupport
from vkbench.errors import DeviceError
from vkbench.gpu.api import PORTABILITY_FEATURES, Handle, vk

VULKAN_1_1, VULKAN_1_2, VULKAN_1_3 = (1 << 22 | minor << 12 for minor in (1, 2, 3))
DEVICE_TYPES = ("other", "integrated", "discrete", "virtual", "cpu")
FIRST_EXTENSION_VALUE = 1_000_000_000
ASTC_HDR = "VK_EXT_texture_compression_astc_hdr"
PORTABILITY_SUBSET = "VK_KHR_portability_subset"
# Only a portability driver may lack these features.
PORTABILITY_FEATURES_USED = ("imageViewFormatSwizzle", "samplerMipLodBias")
MEMORY_BUDGET = "VK_EXT_memory_budget"

# For each extension that adds formats, by registry number: its name, and the version that took it into core.
FORMAT_EXTENSIONS = {
    55: ("VK_IMG_format_pvrtc", None),
    67: (ASTC_HDR, VULKAN_1_3),
    157: ("VK_KHR_sampler_ycbcr_conversion", VULKAN_1_1),
    331: ("VK_EXT_ycbcr_2plane_444_formats", VULKAN_1_3),
    341: ("VK_EXT_4444_formats", VULKAN_1_3),
    471: ("VK_KHR_maintenance5", None),
}


def queue_family(handle: Handle) -> int:
    """The queue family that does both graphics and compute, with timestamps if any has them."""
    both = vk.QUEUE_GRAPHICS_BIT | vk.QUEUE_COMPUTE_BIT
    families = vk.GetPhysicalDeviceQueueFamilyProperties.enumerate(handle)
    able = [index for index, family in enumerate(families) if family["queueFlags"] & both == both]
    if not able:
        raise DeviceError("it has no queue for both graphics and compute")
    return max(able, key=lambda index: families[index]["timestampValidBits"] > 0)


def describe(handle: Handle, family: int) -> DeviceInfo:
    version = vk.GetPhysicalDeviceProperties.get(handle)["apiVersion"]
    if version < VULKAN_1_1:
        raise DeviceError("it has only Vulkan 1.0, and 1.1 is needed")
    extensions = {item["extensionName"] for item in vk.EnumerateDeviceExtensionProperties.enumerate(handle, None)}

    chain = ["VkPhysicalDeviceMaintenance3Properties"]
    if version >= VULKAN_1_2 or "VK_KHR_driver_properties" in extensions:
        chain.append("VkPhysicalDeviceDriverProperties")
    if version >= VULKAN_1_2 or "VK_KHR_depth_stencil_resolve" in extensions:
        chain.append("VkPhysicalDeviceDepthStencilResolveProperties")
    extended = vk.GetPhysicalDeviceProperties2.get(handle, chain=tuple(chain))
    properties = extended["properties"]
    limits = properties["limits"] | {
        "maxMemoryAllocationSize": extended["maxMemoryAllocationSize"],
        "supportedDepthResolveModes": extended.get("supportedDepthResolveModes", 0),
        "timestampValidBits": vk.GetPhysicalDeviceQueueFamilyProperties.enumerate(handle)[family]["timestampValidBits"],
    }
    memory = vk.GetPhysicalDeviceMemoryProperties.get(handle)
    heaps = memory["memoryHeaps"][: memory["memoryHeapCount"]]
    local_sizes = [heap["size"] for heap in heaps if heap["flags"] & vk.MEMORY_HEAP_DEVICE_LOCAL_BIT]
    if not any(local_sizes):
        raise DeviceError("it reports no device-local memory")
    driver = f"{extended.get('driverName', '')} {extended.get('driverInfo', '')}".strip()
    return DeviceInfo(
        name=properties["deviceName"],
        driver=driver or f"an unnamed driver with driverVersion {properties['driverVersion']:#x}",
        type=DEVICE_TYPES[properties["deviceType"]],
        api_version=f"{version >> 22 & 0x7F}.{version >> 12 & 0x3FF}.{version & 0xFFF}",
        driver_version=properties["driverVersion"],
        vendor_id=properties["vendorID"],
        device_id=properties["deviceID"],
        memory_bytes=max(local_sizes),
        limits={name: value for name, value in limits.items() if _is_recorded(value)},
        features=_features(handle, version, extensions),
        extensions=sorted(extensions),
        formats={
            name.removeprefix("VK_FORMAT_").removesuffix("_BLOCK"): _support(handle, value)
            for value, name in sorted(vk.enum("VkFormat").items())
            if _is_known(value, version, extensions)
        },
    )


def _is_recorded(limit: Any) -> bool:
    """Whether a limit is saved. Ranges of floats (line widths, point sizes, viewport bounds) matter to no suite."""
    return not isinstance(limit, list) or isinstance(limit[0], int)


def _features(handle: Handle, version: int, extensions: set[str]) -> list[str]:
    chain = []
    if version >= VULKAN_1_3 or ASTC_HDR in extensions:
        chain.append("VkPhysicalDeviceTextureCompressionASTCHDRFeatures")
    features = vk.GetPhysicalDeviceFeatures2.get(handle, chain=tuple(chain))
    features |= features.pop("features")
    subset = portability(handle) if PORTABILITY_SUBSET in extensions else {}
    features |= {name: subset.get(name, True) for name in PORTABILITY_FEATURES_USED}
    return sorted(name for name, present in features.items() if present)


def portability(handle: Handle) -> dict[str, int]:
    features = vk.GetPhysicalDeviceFeatures2.get(handle, chain=(PORTABILITY_FEATURES,))
    del features["features"]
    return features


def _is_known(value: int, version: int, extensions: set[str]) -> bool:
    """Whether the device's version and extensions define this format. Asking about any other format is invalid."""
    if value < FIRST_EXTENSION_VALUE:
        return value > 0
    extension, core_since = FORMAT_EXTENSIONS.get((value - FIRST_EXTENSION_VALUE) // 1000 + 1, (None, None))
    return extension in extensions or (core_since is not None and version >= core_since)


@cache
def feature_names() -> dict[int, str]:
    return {
        bit: name.removeprefix("VK_FORMAT_FEATURE_").partition("_BIT")[0].lower()
        for bit, name in sorted(vk.enum("VkFormatFeatureFlagBits").items())
        if bit.bit_count() == 1
    }


def _support(handle: Handle, vk_format: int) -> FormatSupport:
    properties = vk.GetPhysicalDeviceFormatProperties.get(handle, vk_format)
    optimal, linear, buffer = (
        [name for bit, name in feature_names().items() if properties[field] & bit]
        for field in ("optimalTilingFeatures", "linearTilingFeatures", "bufferFeatures")
    )
    uses = {
        "color_attachment": vk.IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
        "depth_stencil_attachment": vk.IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT,
        "sampled_image": vk.IMAGE_USAGE_SAMPLED_BIT,
    }
    usage = next((bit for feature, bit in uses.items() if feature in optimal), None)
    limits = image_limits(handle, vk_format, usage) if usage else None
    return FormatSupport(optimal, linear, buffer, sample_counts(limits["sampleCounts"]) if limits else [])


def image_limits(handle: Handle, vk_format: int, usage: int) -> dict[str, Any] | None:
    """The limits of an optimally tiled 2D image with this usage, or None if the device supports no such image."""
    try:
        return vk.GetPhysicalDeviceImageFormatProperties.get(
            handle, vk_format, vk.IMAGE_TYPE_2D, vk.IMAGE_TILING_OPTIMAL, usage, 0
        )
    except DeviceError:
        return None


def sample_counts(mask: int) -> list[int]:
    return [1 << bit for bit in range(7) if mask >> bit & 1]
