"""Pipelines and descriptor sets. Pipelines are cached per device, by their description."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal, NamedTuple

from vkbench.errors import UnsupportedError
from vkbench.gpu.binding.api import WHOLE_SIZE, Handle, vk
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.resources import Buffer, Image, Use, View, layout_for
from vkbench.gpu.targets import Load as Load
from vkbench.gpu.targets import RenderPass
from vkbench.gpu.targets import Target as Target

Binding = Literal[
    "texture",
    "buffer",
    "image",
    "sampled image",
    "sampler",
    "uniform",
    "texel buffer",
    "storage texel buffer",
    "input",
    "acceleration structure",
]
"""A kind of descriptor. A texture is a combined image sampler, and a buffer and an image are for storage."""
Bindings = tuple[Binding | tuple[Binding, int], ...]
"""The descriptors of set 0, numbered by position. An array is given with its length."""
Described = tuple[View, Handle] | Buffer | View
Constants = tuple[bool | int | float, ...]
"""Specialization constants, numbered by position and given to every stage."""


class Spirv(NamedTuple):
    """A shader that brings its own code and specialization constants, each with its number."""

    name: str
    code: bytes
    entry_point: str
    constants: tuple[tuple[int, bytes], ...]
    push_constant_bytes: int
    source: str = ""
    """The text that it was compiled from, for a bug report."""


Shader = str | Path | Spirv
"""A built-in shader's name, such as `sampling/lookups.comp`, the path of a SPIR-V file, or a module."""

DESCRIPTOR_TYPES = {
    "texture": "COMBINED_IMAGE_SAMPLER",
    "buffer": "STORAGE_BUFFER",
    "image": "STORAGE_IMAGE",
    "sampled image": "SAMPLED_IMAGE",
    "sampler": "SAMPLER",
    "uniform": "UNIFORM_BUFFER",
    "texel buffer": "UNIFORM_TEXEL_BUFFER",
    "storage texel buffer": "STORAGE_TEXEL_BUFFER",
    "input": "INPUT_ATTACHMENT",
    "acceleration structure": "ACCELERATION_STRUCTURE_KHR",
}
NUMERIC_FORMATS = {"f": "SFLOAT", "i": "SINT", "u": "UINT"}
PUSH_CONSTANT_BYTES = 128
_PACKAGE = Path(__file__).parents[1]
# The SPIR-V and its sources are inside the package in a wheel, and beside it in a checkout.
SPIRV = _PACKAGE / "spirv" if (_PACKAGE / "spirv").is_dir() else _PACKAGE.parent / "spirv"
SHADERS = SPIRV.with_name("shaders")


@dataclass(frozen=True, eq=False)
class Pipeline:
    handle: Handle
    layout: Handle
    set_layout: Handle
    bind_point: int
    bindings: tuple[tuple[Binding, int], ...]
    name: str
    """The name of its compute or fragment shader."""
    create: Callable[[Scope, int], Handle]
    """Creates the same pipeline again, in a scope and with flags."""
    info: dict[str, Any]
    shaders: tuple[Shader, ...]


class Attribute(NamedTuple):
    location: int
    numbers: int = 4
    kind: str = "f"
    """numpy's letter for the numbers: f, i or u."""
    bits: int = 32

    @property
    def format(self) -> str:
        channels = "".join(f"{channel}{self.bits}" for channel in "RGBA"[: self.numbers])
        return f"{channels}_{NUMERIC_FORMATS[self.kind]}"


@dataclass(frozen=True)
class Raster:
    """Fixed-function state. Triangle lists, no culling, a test if there is depth; a dynamic viewport."""

    attributes: tuple[int | Attribute, ...] = ()
    """The attributes of one interleaved vertex buffer. A number stands for so many floats, at the next location."""
    sample_shading: bool = False
    alpha_to_coverage: bool = False
    blend: Literal["add", "over", "two sources"] | None = None
    depth_compare: Literal["LESS", "ALWAYS"] = "LESS"
    masked: tuple[int, ...] = ()
    """The locations of the colour attachments that are not written."""


def _descriptor_type(binding: Binding) -> int:
    return getattr(vk, f"DESCRIPTOR_TYPE_{DESCRIPTOR_TYPES[binding]}")


def layouts_for(gpu: Gpu, bindings: tuple[tuple[Binding, int], ...], push_bytes: int) -> tuple[Handle, Handle]:
    def make() -> tuple[Handle, Handle]:
        entries = [
            {
                "binding": index,
                "descriptorType": _descriptor_type(binding),
                "descriptorCount": count,
                "stageFlags": vk.SHADER_STAGE_FRAGMENT_BIT if binding == "input" else vk.SHADER_STAGE_ALL,
            }
            for index, (binding, count) in enumerate(bindings)
        ]
        set_layout = gpu.scope.create("DescriptorSetLayout", {"pBindings": entries})
        push_range = {"size": push_bytes, "stageFlags": vk.SHADER_STAGE_ALL}
        create = {"pSetLayouts": [set_layout], "pPushConstantRanges": [push_range]}
        return gpu.scope.create("PipelineLayout", create), set_layout

    return gpu.shared(("layouts", bindings, push_bytes), make)


def code_of(shader: Shader) -> bytes:
    if isinstance(shader, Spirv):
        return shader.code
    return (SPIRV / f"{shader}.spv" if isinstance(shader, str) else shader).read_bytes()


def name_of(shader: Shader) -> str:
    return shader if isinstance(shader, str) else shader.name.removesuffix(".spv")


def shader_stage(gpu: Gpu, stage: int, shader: Shader, constants: Constants = ()) -> dict[str, Any]:
    def load() -> Handle:
        code = code_of(shader)
        return gpu.scope.create("ShaderModule", {"codeSize": len(code), "pCode": code})

    packed = [struct.pack("=f" if isinstance(value, float) else "=i", value) for value in constants]
    entries, data = [], b""
    for number, value in shader.constants if isinstance(shader, Spirv) else enumerate(packed):
        entries.append({"constantID": number, "offset": len(data), "size": len(value)})
        data += value
    return {
        "stage": stage,
        "module": gpu.shared(("shader", shader), load),
        "pName": shader.entry_point if isinstance(shader, Spirv) else "main",
        "pSpecializationInfo": {"pMapEntries": entries, "dataSize": len(data), "pData": data} if entries else None,
    }


def _pipeline(gpu: Gpu, kind: str, shaders: tuple[Shader, ...], bindings: Bindings, info: dict[str, Any]) -> Pipeline:
    shader = shaders[-1]
    counted = tuple((each, 1) if isinstance(each, str) else each for each in bindings)
    push_bytes = max(
        PUSH_CONSTANT_BYTES, *(each.push_constant_bytes if isinstance(each, Spirv) else 0 for each in shaders)
    )
    layout, set_layout = layouts_for(gpu, counted, push_bytes)

    def create(scope: Scope, flags: int) -> Handle:
        # A driver may answer from its own cache of shaders, which holds nothing that the flags are to capture.
        cache = scope.create("PipelineCache", {}) if flags else None
        infos = [info | {"layout": layout, "flags": info.get("flags", 0) | flags}]
        return scope.own(
            vk.DestroyPipeline, getattr(vk, f"Create{kind}Pipelines").get(gpu.handle, cache, 1, infos, None)
        )

    bind_point = getattr(vk, f"PIPELINE_BIND_POINT_{kind.upper()}")
    handle = create(gpu.scope, 0)
    gpu.set_name("Pipeline", handle, name_of(shader))
    return Pipeline(handle, layout, set_layout, bind_point, counted, name_of(shader), create, info, shaders)


def compute_pipeline(
    gpu: Gpu, shader: Shader, bindings: Bindings, constants: Constants = (), in_parts: bool = False
) -> Pipeline:
    def make() -> Pipeline:
        stage = shader_stage(gpu, vk.SHADER_STAGE_COMPUTE_BIT, shader, constants)
        flags = {"flags": vk.PIPELINE_CREATE_DISPATCH_BASE_BIT} if in_parts else {}
        return _pipeline(gpu, "Compute", (shader,), bindings, {"stage": stage, **flags})

    return gpu.shared((shader, bindings, repr(constants), in_parts), make)


def graphics_pipeline(
    gpu: Gpu,
    target: RenderPass,
    vertex: Shader,
    fragment: Shader,
    bindings: Bindings = (),
    constants: Constants = (),
    raster: Raster = Raster(),
) -> Pipeline:
    """A pipeline that draws triangle lists."""

    def make() -> Pipeline:
        if raster.sample_shading:
            gpu.require("sampleRateShading")
        create = {
            "pStages": [
                shader_stage(gpu, vk.SHADER_STAGE_VERTEX_BIT, vertex, constants),
                shader_stage(gpu, vk.SHADER_STAGE_FRAGMENT_BIT, fragment, constants),
            ],
            **fixed_function_state(raster, target.color.samples, target.locations),
            "renderPass": target.render_pass,
            "subpass": target.subpass,
        }
        return _pipeline(gpu, "Graphics", (vertex, fragment), bindings, create)

    return gpu.shared((target.key, vertex, fragment, bindings, repr(constants), raster), make)


def fixed_function_state(raster: Raster, samples: int, locations: int) -> dict[str, Any]:
    return {
        "pVertexInputState": _vertex_input(raster.attributes),
        "pInputAssemblyState": {"topology": vk.PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
        "pViewportState": {"viewportCount": 1, "scissorCount": 1},
        "pRasterizationState": {"lineWidth": 1.0},
        "pMultisampleState": {
            "rasterizationSamples": samples,
            "sampleShadingEnable": raster.sample_shading,
            "minSampleShading": 1.0,
            "alphaToCoverageEnable": raster.alpha_to_coverage,
        },
        "pDepthStencilState": {
            "depthTestEnable": True,
            "depthWriteEnable": True,
            "depthCompareOp": getattr(vk, f"COMPARE_OP_{raster.depth_compare}"),
        },
        "pColorBlendState": {
            "pAttachments": [_blend(raster.blend, location in raster.masked) for location in range(locations)]
        },
        "pDynamicState": {"pDynamicStates": [vk.DYNAMIC_STATE_VIEWPORT, vk.DYNAMIC_STATE_SCISSOR]},
    }


def _vertex_input(given: tuple[int | Attribute, ...]) -> dict[str, Any]:
    if not given:
        return {}
    attributes = [Attribute(at, each) if isinstance(each, int) else each for at, each in enumerate(given)]
    *offsets, stride = accumulate((each.bits // 8 * each.numbers for each in attributes), initial=0)
    return {
        "pVertexBindingDescriptions": [{"stride": stride}],
        "pVertexAttributeDescriptions": [
            {
                "location": each.location,
                "format": getattr(vk, f"FORMAT_{each.format}"),
                "offset": offset,
            }
            for each, offset in zip(attributes, offsets, strict=True)
        ],
    }


def _blend(mode: str | None, is_masked: bool) -> dict[str, int]:
    source = vk.BLEND_FACTOR_SRC_ALPHA if mode == "over" else vk.BLEND_FACTOR_ONE
    destination = vk.BLEND_FACTOR_ONE_MINUS_SRC_ALPHA if mode == "over" else vk.BLEND_FACTOR_ONE
    if mode == "two sources":
        destination = vk.BLEND_FACTOR_SRC1_COLOR
    return {
        "blendEnable": mode is not None,
        "srcColorBlendFactor": source,
        "dstColorBlendFactor": destination,
        "srcAlphaBlendFactor": vk.BLEND_FACTOR_ONE,
        "dstAlphaBlendFactor": destination,
        "colorWriteMask": 0 if is_masked else 0b1111,
    }


class Bound:
    """A pipeline with its resources: (view, sampler) for a texture, or else a Buffer, a view or a sampler.

    An array of descriptors takes a list, or one resource for every element.
    """

    def __init__(self, scope: Scope, pipeline: Pipeline, resources: Sequence[Described | list[Described]] = ()) -> None:
        self.pipeline = pipeline
        scope.named.append(("Pipeline", pipeline.name, pipeline))
        self.images: list[tuple[Image, Use]] = []
        self.descriptor_set = None
        if not pipeline.bindings:
            return
        gpu = scope.gpu
        sizes = [{"type": _descriptor_type(binding), "descriptorCount": count} for binding, count in pipeline.bindings]
        pool = scope.create("DescriptorPool", {"maxSets": 1, "pPoolSizes": sizes})
        request = {"descriptorPool": pool, "pSetLayouts": [pipeline.set_layout]}
        self.descriptor_set = vk.AllocateDescriptorSets.get(gpu.handle, request)
        writes = [
            {
                "dstSet": self.descriptor_set,
                "dstBinding": index,
                "descriptorCount": count,
                "descriptorType": _descriptor_type(binding),
                **self._describe_all(gpu, binding, resource if isinstance(resource, list) else [resource] * count),
            }
            for index, ((binding, count), resource) in enumerate(zip(pipeline.bindings, resources, strict=True))
        ]
        vk.UpdateDescriptorSets(gpu.handle, len(writes), writes, 0, None)

    def _describe_all(self, gpu: Gpu, binding: Binding, resources: list[Described]) -> dict[str, list[Any]]:
        infos = [self._describe(gpu, binding, resource) for resource in resources]
        return {field: [info[field] for info in infos] for field in infos[0]}

    def _describe(self, gpu: Gpu, binding: Binding, resource: Any) -> dict[str, Any]:
        if binding == "sampler":
            return {"pImageInfo": {"sampler": resource}}
        if binding in ("texel buffer", "storage texel buffer"):
            return {"pTexelBufferView": resource.texel_view}
        if isinstance(resource, Buffer):
            most = gpu.info.limit("maxStorageBufferRange")
            if resource.size > most:
                raise UnsupportedError(f"needs a storage buffer of {resource.size} bytes; the device allows {most}")
            return {"pBufferInfo": {"buffer": resource.handle, "range": WHOLE_SIZE}}
        view, sampler = (resource, None) if isinstance(resource, View) else resource
        use: Use = "storage" if binding == "image" else "sampled"
        if binding != "input":  # The render pass sets an input attachment's layout.
            self.images.append((view.image, use))
        return {"pImageInfo": {"sampler": sampler, "imageView": view.handle, "imageLayout": layout_for(use)}}
