"""Buffers and images, which belong to the scope that they are made in, and samplers."""

from collections.abc import Callable, Collection
from copy import copy
from functools import partial, reduce
from operator import and_
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from vkbench.errors import UnsupportedError
from vkbench.gpu.binding.api import WHOLE_SIZE, Handle, Struct, vk
from vkbench.gpu.describe import CUBE_FACES, MEMORY_BUDGET, image_limits, sample_counts
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.instance import PhysicalDevice
from vkbench.hardware.info import DeviceInfo
from vkbench.texture.formats import Format
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.stack import Shape
from vkbench.texture.texture import level_size

Use = Literal[
    "present",
    "mapped",
    "host_transfer",
    "color",
    "depth",
    "input",
    "sampled",
    "storage",
    "transfer_src",
    "transfer_dst",
]

# For each use of an image, its usage bit and its layout. An image rests in the layout of the first use that it has.
USES: dict[Use, tuple[str, str]] = {
    "present": ("", "PRESENT_SRC_KHR"),  # Only a swapchain's images have this use; it needs no bit.
    "mapped": ("", "GENERAL"),  # The host writes a linear image's memory.
    "host_transfer": ("HOST_TRANSFER_BIT_EXT", "GENERAL"),
    "storage": ("STORAGE_BIT", "GENERAL"),
    "color": ("COLOR_ATTACHMENT_BIT", "COLOR_ATTACHMENT_OPTIMAL"),
    "depth": ("DEPTH_STENCIL_ATTACHMENT_BIT", "DEPTH_STENCIL_ATTACHMENT_OPTIMAL"),
    "input": ("INPUT_ATTACHMENT_BIT", "SHADER_READ_ONLY_OPTIMAL"),
    "sampled": ("SAMPLED_BIT", "SHADER_READ_ONLY_OPTIMAL"),
    "transfer_dst": ("TRANSFER_DST_BIT", "TRANSFER_DST_OPTIMAL"),
    "transfer_src": ("TRANSFER_SRC_BIT", "TRANSFER_SRC_OPTIMAL"),
}
SAMPLE_COUNT_LIMITS = {"color": "framebufferColorSampleCounts", "depth": "framebufferDepthSampleCounts"}
ADDRESS_MODES = {"repeat": "REPEAT", "mirror": "MIRRORED_REPEAT", "clamp": "CLAMP_TO_EDGE", "border": "CLAMP_TO_BORDER"}
ViewShape = Shape | Literal["1d", "1d-array"]
VIEW_TYPES = {
    "1d": "1D",
    "1d-array": "1D_ARRAY",
    "2d": "2D",
    "array": "2D_ARRAY",
    "cube": "CUBE",
    "cube-array": "CUBE_ARRAY",
    "3d": "3D",
}
IMAGE_TYPES = {"1d": "1D", "1d-array": "1D", "3d": "3D"}
# One allocation may take this share of the heap: the rest is for the desktop, staging and other cases.
HEAP_SHARE = 0.6
# Samplers last as long as the device, since a driver may compile code for each new one. Every device allows 4,000.
MOST_KEPT_SAMPLERS = 1000


class TargetFormat(NamedTuple):
    """A format for attachments that is not in the table of texture formats."""

    name: str
    vk: int
    block_bytes: int


R32_UINT = TargetFormat("R32_UINT", 98, 4)
RGBA32_UINT = TargetFormat("R32G32B32A32_UINT", 107, 16)
D16_UNORM = TargetFormat("D16_UNORM", 124, 2)
X8_D24_UNORM = TargetFormat("X8_D24_UNORM_PACK32", 125, 4)
D32_SFLOAT = TargetFormat("D32_SFLOAT", 126, 4)
DEPTH_FORMATS = (D16_UNORM, X8_D24_UNORM, D32_SFLOAT)


def layout_for(use: Use) -> int:
    return getattr(vk, f"IMAGE_LAYOUT_{USES[use][1]}")


def largest_allocation(device: DeviceInfo) -> int:
    """The most bytes to allocate at once. It stays under the stated limit, since a driver may pad an allocation."""
    return min(device.limit("maxMemoryAllocationSize") - 1, int(device.memory_bytes * HEAP_SHARE))


def heap_usage(physical_device: PhysicalDevice) -> int | None:
    """The bytes that this process uses in all heaps, or None if the driver does not say."""
    if MEMORY_BUDGET not in physical_device.info.extensions:
        return None
    chain = ("VkPhysicalDeviceMemoryBudgetPropertiesEXT",)
    return sum(vk.GetPhysicalDeviceMemoryProperties2.get(physical_device.handle, chain=chain)["heapUsage"])


def _requirements(gpu: Gpu, kind: str, handle: Handle, create: dict[str, Any]) -> dict[str, int]:
    """A resource's memory requirements. Resources that are created alike have the same, which saves a round trip."""
    return gpu.shared(repr(create), lambda: getattr(vk, f"Get{kind}MemoryRequirements").get(gpu.handle, handle))


def _allocate(scope: Scope, needs: dict[str, int], *choices: int) -> tuple[Handle, int]:
    """Memory with the first of these sets of property flags that the device offers, and the flags that it has."""
    gpu = scope.gpu
    most = largest_allocation(gpu.info)
    if needs["size"] > most:
        raise UnsupportedError(f"needs {needs['size'] >> 20} MiB in one allocation; the device allows {most >> 20} MiB")
    for wanted in choices:
        for index, flags in enumerate(gpu.memory_types):
            if needs["memoryTypeBits"] >> index & 1 and flags & wanted == wanted:
                request = {"allocationSize": needs["size"], "memoryTypeIndex": index}
                memory = scope.own(vk.FreeMemory, vk.AllocateMemory.get(gpu.handle, request, None))
                gpu.allocations[memory] = needs["size"]
                scope.defer(partial(gpu.allocations.pop, memory))
                return memory, flags
    raise UnsupportedError("the device offers no suitable memory type for a resource that it created")


def _mappable() -> int:
    return vk.MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.MEMORY_PROPERTY_HOST_COHERENT_BIT


class Buffer:
    """A buffer for storage, uniforms, vertices, indices, indirect draws and transfers. Device-local unless `host`."""

    def __init__(
        self,
        scope: Scope,
        size: int,
        host: bool = False,
        texels: Format | TargetFormat | None = None,
        stores_texels: bool = False,
    ) -> None:
        """With `texels`, it is also a texel buffer of that format: a uniform one, unless it `stores_texels`."""
        device = scope.gpu.handle
        self.size = size
        uses = (
            "STORAGE_BUFFER",
            "VERTEX_BUFFER",
            "INDEX_BUFFER",
            "INDIRECT_BUFFER",
            "UNIFORM_BUFFER",
            "TRANSFER_SRC",
            "TRANSFER_DST",
        )
        usage = sum(getattr(vk, f"BUFFER_USAGE_{use}_BIT") for use in uses)
        if texels:
            usage |= (
                vk.BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT if stores_texels else vk.BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT
            )
        create = {"size": size, "usage": usage}
        self.handle = scope.create("Buffer", create, f"{'staging' if host else 'device'} buffer of {size} bytes")
        choices = (
            (_mappable() | vk.MEMORY_PROPERTY_HOST_CACHED_BIT, _mappable())
            if host
            else (vk.MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0)
        )
        memory, _ = _allocate(scope, _requirements(scope.gpu, "Buffer", self.handle, create), *choices)
        vk.BindBufferMemory(device, self.handle, memory, 0)
        view = texels and {"buffer": self.handle, "format": texels.vk, "range": WHOLE_SIZE}
        self.texel_view = scope.create("BufferView", view) if view else None
        self._address = vk.MapMemory.get(device, memory, 0, WHOLE_SIZE, 0) if host else None
        scope.defer(lambda: setattr(self, "_address", None))

    def mapped(self) -> Handle:
        assert self._address is not None, "only a live host buffer is mapped"
        return self._address

    def write(self, data: np.ndarray, offset: int = 0) -> None:
        if not 0 <= offset <= self.size - data.nbytes:
            raise ValueError(f"{data.nbytes} bytes at {offset} do not fit a buffer of {self.size}")
        address = self.mapped()
        address.link.write(address, offset, np.ascontiguousarray(data).reshape(-1).view(np.uint8).data)

    def read_later(self, dtype: DTypeLike = np.uint8, size: int = 0) -> Callable[[], np.ndarray]:
        """A function that gives what the buffer, or its first `size` bytes, holds at this point."""
        address = self.mapped()
        call = address.link.operation("read", address.number, size or self.size)
        return lambda: np.frombuffer(call.data, dtype)

    def read(self, dtype: DTypeLike = np.uint8) -> np.ndarray:
        return self.read_later(dtype)()


class View(NamedTuple):
    image: "Image"
    handle: Handle


class Image:
    """An image in device-local memory. Raises UnsupportedError if the device cannot make it.

    Its `uses` are any of `color`, `depth`, `sampled`, `storage`, `transfer_src` and `transfer_dst`.
    """

    def __init__(
        self,
        scope: Scope,
        format: Format | TargetFormat,
        width: int,
        height: int,
        uses: Collection[Use],
        *,
        levels: int = 1,
        layers: int = 1,
        samples: int = 1,
        transient: bool = False,
        handle: Handle = None,
        shape: ViewShape = "2d",
        depth: int = 1,
        linear: bool = False,
        mutable: bool = False,
        chain: Struct | None = None,
    ) -> None:
        """`layers` counts a cube's faces. If `handle` is given, this wraps an existing image, such as a swapchain's.

        A `mutable` image can be viewed in other formats. `chain` extends its VkImageCreateInfo.
        """
        self.shape, self.depth, self._linear = shape, depth, linear
        self.scope, self.format, self.width, self.height = scope, format, width, height
        self.first_level, self.levels, self.layers, self.samples = 0, levels, layers, samples
        self.is_depth = format in DEPTH_FORMATS
        self.aspect = vk.IMAGE_ASPECT_DEPTH_BIT if self.is_depth else vk.IMAGE_ASPECT_COLOR_BIT
        self.resting_layout = layout_for(next(use for use in USES if use in uses))
        self.laid_out = False
        """Whether a submitted command buffer has left the image in its resting layout."""
        self.allocated_bytes = 0
        self._commitment_is_known = False
        self._bytes_at_binding = 0
        self._views: dict[tuple[ViewShape, Format | None], View] = {}
        self.handle = handle or self._create(uses, transient, mutable, chain)

    def _create(self, uses: Collection[Use], transient: bool, mutable: bool, chain: Struct | None) -> Handle:
        device = self.scope.gpu.handle
        usage = sum(getattr(vk, f"IMAGE_USAGE_{USES[use][0]}") for use in set(uses) if USES[use][0])
        usage |= vk.IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT if transient else 0
        kind = {
            "imageType": getattr(vk, f"IMAGE_TYPE_{IMAGE_TYPES.get(self.shape, '2D')}"),
            "flags": vk.IMAGE_CREATE_CUBE_COMPATIBLE_BIT if self.shape.startswith("cube") else 0,
            "tiling": vk.IMAGE_TILING_LINEAR if self._linear else vk.IMAGE_TILING_OPTIMAL,
        }
        if mutable:
            kind["flags"] |= vk.IMAGE_CREATE_MUTABLE_FORMAT_BIT
        self._require_support(uses, usage, *kind.values())
        create = {
            "pNext": chain,
            **kind,
            "format": self.format.vk,
            "extent": {"width": self.width, "height": self.height, "depth": self.depth},
            "mipLevels": self.levels,
            "arrayLayers": self.layers,
            "samples": self.samples,
            "usage": usage,
        }
        name = f"{self.format.name} {self.width}x{self.height}"
        if self.samples > 1:
            name += f" {self.samples}x MSAA"
        handle = self.scope.create("Image", create, f"{name} {self.shape} ({', '.join(uses)})")
        needs = _requirements(self.scope.gpu, "Image", handle, create)
        lazy = [vk.MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT] if transient else []
        used_before = heap_usage(self.scope.gpu.physical_device) if transient else None
        required = _mappable() if "mapped" in uses else 0
        choices = (*lazy, required | vk.MEMORY_PROPERTY_DEVICE_LOCAL_BIT, required)
        self._memory, memory_flags = _allocate(self.scope, needs, *choices)
        self.is_device_local = bool(memory_flags & vk.MEMORY_PROPERTY_DEVICE_LOCAL_BIT)
        vk.BindImageMemory(device, handle, self._memory, 0)
        self.allocated_bytes = self._bytes_at_binding = needs["size"]
        if memory_flags & vk.MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT:
            # Some drivers answer with the whole allocation even for an image that has no memory at all. Then the
            # growth of the heaps is the only measure of it.
            self._commitment_is_known = self._commitment() < needs["size"]
            if used_before is not None:
                growth = (heap_usage(self.scope.gpu.physical_device) or 0) - used_before
                self._bytes_at_binding = min(max(growth, 0), needs["size"])
        return handle

    def _commitment(self) -> int:
        return vk.GetDeviceMemoryCommitment.get(self.scope.gpu.handle, self._memory)

    def _require_support(self, uses: Collection[Use], usage: int, *kind: int) -> None:
        gpu, name = self.scope.gpu, self.format.name
        support = gpu.info.formats.get(name)
        if not (support and support.optimal):
            raise UnsupportedError(f"the device lacks {name}")
        limits = gpu.shared(
            ("limits", name, usage, kind),
            lambda: image_limits(gpu.physical_device.handle, self.format.vk, usage, *kind)(),
        )
        if self._linear:
            name += " with linear tiling"
        if self.shape not in ("2d", "array"):
            name += f" in a {self.shape} image"
        if not limits:
            raise UnsupportedError(f"the device cannot use {name} as {', '.join(sorted(uses))}")
        if self.levels > limits["maxMipLevels"]:
            raise UnsupportedError(f"{name} has at most {limits['maxMipLevels']} mip levels here, not {self.levels}")
        if self.depth > limits["maxExtent"]["depth"]:
            raise UnsupportedError(f"{name} has at most {limits['maxExtent']['depth']} slices here, not {self.depth}")
        # Some drivers offer a sample count for an image that they do not offer for a framebuffer.
        masks = [gpu.info.limit(limit) for use, limit in SAMPLE_COUNT_LIMITS.items() if use in uses]
        counts = sample_counts(reduce(and_, masks, limits["sampleCounts"]))
        if self.samples not in counts:
            raise UnsupportedError(f"{name} has no {self.samples}x MSAA here, only {', '.join(map(str, counts))}")
        width, height, layers = limits["maxExtent"]["width"], limits["maxExtent"]["height"], limits["maxArrayLayers"]
        if "color" in uses or "depth" in uses:
            width = min(width, gpu.info.limit("maxFramebufferWidth"))
            height = min(height, gpu.info.limit("maxFramebufferHeight"))
        if self.width > width or self.height > height or self.layers > layers:
            raise UnsupportedError(
                f"{self.width}x{self.height} in {self.layers} layers is past the device's limit for {name}, "
                f"{width}x{height} in {layers}"
            )

    @property
    def whole(self) -> dict[str, Any]:
        levels = {"baseMipLevel": self.first_level, "levelCount": self.levels}
        return {"aspectMask": self.aspect, **levels, "layerCount": self.layers}

    def level(self, level: int) -> "Image":
        """One mip level, as an image with a layout of its own. No command buffer may use both it and the whole."""
        assert self.laid_out, "only an image that has been used is split into levels"
        part = copy(self)
        part.width, part.height = level_size(self.width, self.height, level)
        part.first_level, part.levels, part._views = level, 1, {}
        return part

    def map(self) -> Handle:
        """The address of the memory of an image that has the use `mapped`."""
        return vk.MapMemory.get(self.scope.gpu.handle, self._memory, 0, WHOLE_SIZE, 0)

    def committed_bytes(self) -> int:
        """The memory committed to the image now. It is less than was allocated if the allocation is lazy."""
        return self._commitment() if self._commitment_is_known else self._bytes_at_binding

    def view(self, shape: ViewShape = "2d", sampled_as: Format | None = None) -> View:
        """A view of every level, and of as many layers as its shape takes. A mutable image may be `sampled_as`."""
        if (shape, sampled_as) not in self._views:
            create = {
                "image": self.handle,
                "viewType": getattr(vk, f"IMAGE_VIEW_TYPE_{VIEW_TYPES[shape]}"),
                "format": self.format.vk,
                "subresourceRange": self.whole
                | {"layerCount": {"1d": 1, "2d": 1, "cube": CUBE_FACES}.get(shape, self.layers)},
            }
            if sampled_as:
                only_sampled = Struct("VkImageViewUsageCreateInfo", usage=vk.IMAGE_USAGE_SAMPLED_BIT)
                create |= {"format": sampled_as.vk, "pNext": only_sampled}
            self._views[shape, sampled_as] = View(self, self.scope.create("ImageView", create))
        return self._views[shape, sampled_as]


def sampler(scope: Scope, state: SamplerState, **fields: Any) -> Handle:
    """A sampler with these settings, and with any further `fields` of VkSamplerCreateInfo."""
    gpu = scope.gpu
    if state.anisotropy > 1:
        gpu.require("samplerAnisotropy")
        if state.anisotropy > gpu.info.limit("maxSamplerAnisotropy"):
            raise UnsupportedError(f"maxSamplerAnisotropy is {gpu.info.limit('maxSamplerAnisotropy')}")
    if state.bias:
        gpu.require("samplerMipLodBias")
        if abs(state.bias) > gpu.info.limit("maxSamplerLodBias"):
            raise UnsupportedError(f"maxSamplerLodBias is {gpu.info.limit('maxSamplerLodBias')}")
    magnify, minify = (getattr(vk, f"FILTER_{each.upper()}") for each in state.filters[:2])
    create = {
        "magFilter": magnify,
        "minFilter": minify,
        "mipmapMode": vk.SAMPLER_MIPMAP_MODE_LINEAR if state.blends_levels else vk.SAMPLER_MIPMAP_MODE_NEAREST,
        **{f"addressMode{axis}": getattr(vk, f"SAMPLER_ADDRESS_MODE_{ADDRESS_MODES[state.address]}") for axis in "UVW"},
        "mipLodBias": state.bias,
        "anisotropyEnable": state.anisotropy > 1,
        "maxAnisotropy": state.anisotropy,
        "maxLod": state.max_lod,
        "borderColor": vk.BORDER_COLOR_FLOAT_OPAQUE_WHITE,
    }
    create |= fields
    name = f"{state.filter}, {state.address}, {state.anisotropy}x anisotropy"
    kept: dict[str, Handle] = gpu.shared("samplers", dict)
    if repr(create) not in kept:
        if len(kept) == MOST_KEPT_SAMPLERS:
            return scope.create("Sampler", create, name)
        kept[repr(create)] = gpu.scope.create("Sampler", create, name)
    scope.named.append(("Sampler", name, create))
    return kept[repr(create)]
