"""Render passes, pipelines and descriptor sets. Passes and pipelines are cached per device, by their description."""

import struct
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from vkbench.errors import UnsupportedError
from vkbench.gpu.binding.api import ATTACHMENT_UNUSED, WHOLE_SIZE, Handle, Struct, vk
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.resources import Buffer, Image, Use, View, layout_for

Binding = Literal["texture", "buffer", "image", "sampled image", "sampler", "uniform", "texel buffer", "input"]
"""A kind of descriptor. A texture is a combined image sampler, and a buffer and an image are for storage."""
Bindings = tuple[Binding | tuple[Binding, int], ...]
"""The descriptors of set 0, numbered by position. An array is given with its length."""
Load = Literal["CLEAR", "LOAD", "DONT_CARE"]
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
    "input": "INPUT_ATTACHMENT",
}
PUSH_CONSTANT_BYTES = 128
UNUSED = {"attachment": ATTACHMENT_UNUSED}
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


@dataclass(frozen=True)
class Raster:
    """Fixed-function state. Triangle lists, no culling, a test if there is depth; a dynamic viewport."""

    attributes: tuple[int, ...] = ()
    """The number of floats in each attribute of one interleaved vertex buffer."""
    sample_shading: bool = False
    alpha_to_coverage: bool = False
    blend: Literal["add", "over"] | None = None
    depth_compare: Literal["LESS", "ALWAYS"] = "LESS"
    masked: tuple[int, ...] = ()
    """The locations of the colour attachments that are not written."""


class Target:
    """A render pass with its framebuffer: colour attachments, optional depth, and optional subpass resolves.

    `load` is `CLEAR`, `LOAD` or `DONT_CARE`.
    """

    def __init__(
        self,
        scope: Scope,
        color: Image | Mapping[int, Image],
        depth: Image | None = None,
        *,
        resolve: Image | Mapping[int, Image] | None = None,
        depth_resolve: Image | None = None,
        depth_resolve_mode: str = "SAMPLE_ZERO",
        load: Load = "CLEAR",
        load_depth: Load | None = None,
        store_color: bool | Collection[int] = True,
        store_depth: bool = False,
        then: Image | None = None,
    ) -> None:
        """Several colours and resolves are given by location, and `store_color` may list the locations to store.

        Without `load_depth`, depth is loaded if colour is, and is otherwise cleared. With `then`, a second subpass
        reads the colours as input attachments, and covers that image.
        """
        self.subpass = 0
        colors = {0: color} if isinstance(color, Image) else color
        self.color, self.depth, self.locations = colors[min(colors)], depth, max(colors) + 1
        self.attachments: list[tuple[Image, Use]] = []
        descriptions: list[dict[str, int]] = []

        def attach(image: Image | None, use: Use, load_op: str = "DONT_CARE", stored: bool = True) -> dict[str, int]:
            if image is None:
                return UNUSED
            self.attachments.append((image, use))
            descriptions.append(
                {
                    "format": image.format.vk,
                    "samples": image.samples,
                    "loadOp": getattr(vk, f"ATTACHMENT_LOAD_OP_{load_op}"),
                    "storeOp": vk.ATTACHMENT_STORE_OP_STORE if stored else vk.ATTACHMENT_STORE_OP_DONT_CARE,
                    "stencilLoadOp": vk.ATTACHMENT_LOAD_OP_DONT_CARE,
                    "stencilStoreOp": vk.ATTACHMENT_STORE_OP_DONT_CARE,
                    "initialLayout": layout_for(use),
                    "finalLayout": layout_for(use),
                }
            )
            return {"attachment": len(descriptions) - 1, "layout": layout_for(use)}

        if isinstance(store_color, bool):
            store_color = colors if store_color else ()
        references: dict[str, Any] = {
            "color": [attach(colors.get(place), "color", load, place in store_color) for place in range(self.locations)]
        }
        if depth:
            load_depth = load_depth or ("LOAD" if load == "LOAD" else "CLEAR")
            references["depth"] = attach(depth, "depth", load_depth, store_depth)
        if then:
            references["then"] = attach(then, "color")
        if isinstance(resolve, Image):
            references["resolve"] = attach(resolve, "color")
        elif resolve:
            references["resolve"] = [attach(resolve.get(location), "color") for location in range(self.locations)]
        if depth_resolve:
            references["depth_resolve"] = attach(depth_resolve, "depth")
        self.key = repr((descriptions, references, depth_resolve_mode))
        self.render_pass = scope.gpu.shared(
            self.key, lambda: _render_pass(scope.gpu, descriptions, references, depth_resolve_mode)
        )
        framebuffer = {
            "renderPass": self.render_pass,
            "pAttachments": [image.view().handle for image, _ in self.attachments],
            "width": self.color.width,
            "height": self.color.height,
            "layers": 1,
        }
        self.framebuffer = scope.create("Framebuffer", framebuffer)

    def second_subpass(self) -> "Target":
        """What the pipelines of the subpass that covers `then` are made for."""
        second = copy(self)
        second.subpass, second.locations, second.key = 1, 1, f"{self.key}, second subpass"
        return second


def _second_subpass(references: dict[str, Any]) -> tuple[dict[str, Any], dict[str, int]]:
    """The subpass, and its dependency on the first. It is by region, which lets a GPU keep the colours in its tiles."""
    subpass = {
        "pipelineBindPoint": vk.PIPELINE_BIND_POINT_GRAPHICS,
        "pInputAttachments": [color | {"layout": layout_for("input")} for color in references["color"]],
        "pColorAttachments": [references["then"]],
    }
    return subpass, {
        "dstSubpass": 1,
        "srcStageMask": vk.PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
        "dstStageMask": vk.PIPELINE_STAGE_FRAGMENT_SHADER_BIT,
        "srcAccessMask": vk.ACCESS_COLOR_ATTACHMENT_WRITE_BIT,
        "dstAccessMask": vk.ACCESS_INPUT_ATTACHMENT_READ_BIT,
        "dependencyFlags": vk.DEPENDENCY_BY_REGION_BIT,
    }


def _render_pass(gpu: Gpu, attachments: list[dict[str, int]], references: dict[str, Any], depth_mode: str) -> Handle:
    subpass = {
        "pipelineBindPoint": vk.PIPELINE_BIND_POINT_GRAPHICS,
        "pColorAttachments": references["color"],
        "pResolveAttachments": references.get("resolve"),
        "pDepthStencilAttachment": references.get("depth"),
    }
    create = {"pAttachments": attachments, "pSubpasses": [subpass]}
    if "then" in references:
        second, dependency = _second_subpass(references)
        create |= {"pSubpasses": [subpass, second], "pDependencies": [dependency]}
    if "depth_resolve" not in references:
        return gpu.scope.create("RenderPass", create)
    mode = getattr(vk, f"RESOLVE_MODE_{depth_mode}_BIT")
    if not gpu.info.limit("supportedDepthResolveModes") & mode:
        raise UnsupportedError(f"the device has no {depth_mode} depth resolve")
    subpass["pResolveAttachments"] = references.get("resolve", [UNUSED] * len(references["color"]))
    subpass["pNext"] = Struct(
        "VkSubpassDescriptionDepthStencilResolve",
        depthResolveMode=mode,
        pDepthStencilResolveAttachment=references["depth_resolve"],
    )
    name = "CreateRenderPass2KHR" if "VK_KHR_create_renderpass2" in gpu.info.extensions else "CreateRenderPass2"
    handle = getattr(vk, name).get(gpu.handle, create, None)
    return gpu.scope.own(vk.DestroyRenderPass, handle)


def _descriptor_type(binding: Binding) -> int:
    return getattr(vk, f"DESCRIPTOR_TYPE_{DESCRIPTOR_TYPES[binding]}")


def _layouts(gpu: Gpu, bindings: tuple[tuple[Binding, int], ...], push_bytes: int) -> tuple[Handle, Handle]:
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


def _stage(gpu: Gpu, stage: int, shader: Shader, constants: Constants) -> dict[str, Any]:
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
    push_bytes = max(PUSH_CONSTANT_BYTES, shader.push_constant_bytes if isinstance(shader, Spirv) else 0)
    layout, set_layout = _layouts(gpu, counted, push_bytes)

    def create(scope: Scope, flags: int) -> Handle:
        infos = [info | {"layout": layout, "flags": info.get("flags", 0) | flags}]
        return scope.own(
            vk.DestroyPipeline, getattr(vk, f"Create{kind}Pipelines").get(gpu.handle, None, 1, infos, None)
        )

    bind_point = getattr(vk, f"PIPELINE_BIND_POINT_{kind.upper()}")
    handle = create(gpu.scope, 0)
    gpu.set_name("Pipeline", handle, name_of(shader))
    return Pipeline(handle, layout, set_layout, bind_point, counted, name_of(shader), create, info, shaders)


def compute_pipeline(
    gpu: Gpu, shader: Shader, bindings: Bindings, constants: Constants = (), in_parts: bool = False
) -> Pipeline:
    def make() -> Pipeline:
        stage = _stage(gpu, vk.SHADER_STAGE_COMPUTE_BIT, shader, constants)
        flags = {"flags": vk.PIPELINE_CREATE_DISPATCH_BASE_BIT} if in_parts else {}
        return _pipeline(gpu, "Compute", (shader,), bindings, {"stage": stage, **flags})

    return gpu.shared((shader, bindings, repr(constants), in_parts), make)


def graphics_pipeline(
    gpu: Gpu,
    target: Target,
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
                _stage(gpu, vk.SHADER_STAGE_VERTEX_BIT, vertex, constants),
                _stage(gpu, vk.SHADER_STAGE_FRAGMENT_BIT, fragment, constants),
            ],
            "pVertexInputState": _vertex_input(raster.attributes),
            "pInputAssemblyState": {"topology": vk.PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
            "pViewportState": {"viewportCount": 1, "scissorCount": 1},
            "pRasterizationState": {"lineWidth": 1.0},
            "pMultisampleState": {
                "rasterizationSamples": target.color.samples,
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
                "pAttachments": [
                    _blend(raster.blend, location in raster.masked) for location in range(target.locations)
                ]
            },
            "pDynamicState": {"pDynamicStates": [vk.DYNAMIC_STATE_VIEWPORT, vk.DYNAMIC_STATE_SCISSOR]},
            "renderPass": target.render_pass,
            "subpass": target.subpass,
        }
        return _pipeline(gpu, "Graphics", (vertex, fragment), bindings, create)

    return gpu.shared((target.key, vertex, fragment, bindings, repr(constants), raster), make)


def _vertex_input(attributes: tuple[int, ...]) -> dict[str, Any]:
    if not attributes:
        return {}
    formats = ("R32", "R32G32", "R32G32B32", "R32G32B32A32")
    return {
        "pVertexBindingDescriptions": [{"stride": 4 * sum(attributes)}],
        "pVertexAttributeDescriptions": [
            {
                "location": location,
                "format": getattr(vk, f"FORMAT_{formats[floats - 1]}_SFLOAT"),
                "offset": 4 * sum(attributes[:location]),
            }
            for location, floats in enumerate(attributes)
        ],
    }


def _blend(mode: str | None, is_masked: bool) -> dict[str, int]:
    source = vk.BLEND_FACTOR_SRC_ALPHA if mode == "over" else vk.BLEND_FACTOR_ONE
    destination = vk.BLEND_FACTOR_ONE_MINUS_SRC_ALPHA if mode == "over" else vk.BLEND_FACTOR_ONE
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
        if binding == "texel buffer":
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
