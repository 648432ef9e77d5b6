"""Builds a pipeline around one shader, from its reflection alone: the layout, the render pass and the other stage."""

from collections.abc import Mapping, Sequence
from typing import Any

from vkbench.errors import UnsupportedError
from vkbench.gpu.binding.api import Handle, Struct, vk
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.pipelines import (
    PUSH_CONSTANT_BYTES,
    Attribute,
    Raster,
    Spirv,
    fixed_function_state,
    layouts_for,
    shader_stage,
)
from vkbench.gpu.targets import UNUSED
from vkbench.shading.spirv import Module
from vkbench.shading.spirv.partner import fragment_for, vertex_for

MULTIVIEW_CAPABILITY, TWO_VIEWS = 4439, 0b11
# With one sample, a compiler would remove what depends on SampleId, SamplePosition, SampleMask or SampleRateShading.
SAMPLE_BUILT_INS, SAMPLE_CAPABILITIES, SAMPLES = {18, 19, 20}, {35, 52}, 4
ATTACHMENT_FORMATS = {"f": "R8G8B8A8_UNORM", "i": "R32G32B32A32_SINT", "u": "R32G32B32A32_UINT"}


def create_pipeline(scope: Scope, module: Module, shader: Spirv, formats: Mapping[int, int], flags: int) -> Handle:
    """`formats` has the VkFormat of those outputs, by location, that are not to have the usual one."""
    gpu = scope.gpu
    layout, _ = layouts_for(gpu, module.bindings, max(shader.push_constant_bytes, PUSH_CONSTANT_BYTES))
    if module.stage == "compute":
        create, info = vk.CreateComputePipelines, {"stage": shader_stage(gpu, vk.SHADER_STAGE_COMPUTE_BIT, shader)}
    else:
        create, info = vk.CreateGraphicsPipelines, _graphics(scope, module, shader, formats)
    # With an empty cache, the driver cannot answer with an earlier shader, which has nothing captured.
    handle = create.get(
        gpu.handle, scope.create("PipelineCache", {}), 1, [info | {"layout": layout, "flags": flags}], None
    )
    return scope.own(vk.DestroyPipeline, handle)


def _graphics(scope: Scope, module: Module, shader: Spirv, formats: Mapping[int, int]) -> dict[str, Any]:
    gpu = scope.gpu
    if module.stage == "vertex":
        vertex, fragment, outputs = shader, fragment_for(module), {0: "f"}
        attributes = _attributes(gpu, module)
    else:
        vertex, fragment, outputs = (
            vertex_for(module),
            shader,
            {each.location: each.kind for each in module.attachments},
        )
        attributes = tuple(map(Attribute, range(1 + len(module.varyings))))
    colors = [
        formats.get(location, _attachment_format(outputs[location])) if location in outputs else None
        for location in range(max(outputs, default=-1) + 1)
    ]
    raster = Raster(attributes, blend="two sources" if module.has_second_blend_source else None)
    samples = SAMPLES if _depends_on_samples(module) else 1
    return {
        "pStages": [
            shader_stage(gpu, vk.SHADER_STAGE_VERTEX_BIT, vertex),
            shader_stage(gpu, vk.SHADER_STAGE_FRAGMENT_BIT, fragment),
        ],
        **fixed_function_state(raster, samples, len(colors)),
        "renderPass": _render_pass(scope, module, colors, samples),
    }


def _depends_on_samples(module: Module) -> bool:
    reads_samples = any(each.binding == "input" and each.is_multisampled for each in module.resources)
    uses_samples = module.built_ins & SAMPLE_BUILT_INS or module.capabilities & SAMPLE_CAPABILITIES
    return module.stage == "fragment" and bool(reads_samples or uses_samples)


def _attachment_format(kind: str) -> int:
    return getattr(vk, f"FORMAT_{ATTACHMENT_FORMATS[kind]}")


def _render_pass(scope: Scope, module: Module, colors: Sequence[int | None], samples: int) -> Handle:
    """One subpass, with depth, so that a shader's depth output and its discards have their usual cost."""
    attachments: list[dict[str, int]] = []

    def attach(vk_format: int, layout: int, samples: int = samples) -> dict[str, int]:
        attachments.append({"format": vk_format, "samples": samples, "initialLayout": layout, "finalLayout": layout})
        return {"attachment": len(attachments) - 1, "layout": layout}

    subpass = {
        "pColorAttachments": [
            attach(each, vk.IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL) if each else UNUSED for each in colors
        ],
        "pDepthStencilAttachment": attach(vk.FORMAT_D16_UNORM, vk.IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL),
        "pInputAttachments": [
            attach(
                _attachment_format(each.kind),
                vk.IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL,
                SAMPLES if each.is_multisampled else 1,
            )
            for each in module.resources
            if each.binding == "input"
            for _ in range(each.count)
        ],
    }
    views = None
    if MULTIVIEW_CAPABILITY in module.capabilities:
        views = Struct("VkRenderPassMultiviewCreateInfo", pViewMasks=[TWO_VIEWS])
    return scope.create("RenderPass", {"pNext": views, "pAttachments": attachments, "pSubpasses": [subpass]})


def _attributes(gpu: Gpu, vertex: Module) -> tuple[Attribute, ...]:
    """An attribute for each location, which several inputs may share."""
    found: dict[int, Attribute] = {}
    for variable in sorted(vertex.inputs, key=lambda each: each.component):
        for each in variable.varyings:
            dtype, size = each.numbers
            found[each.location] = Attribute(
                each.location, variable.component + size, dtype.kind, max(8 * dtype.itemsize, 32)
            )
    if (needed := max(found, default=0) + 1) > (most := gpu.info.limit("maxVertexInputAttributes")):
        raise UnsupportedError(f"it needs {needed}, and the device's maxVertexInputAttributes is {most}")
    for attribute in found.values():
        if "vertex_buffer" not in gpu.info.formats[attribute.format].buffer:
            raise UnsupportedError(f"the device lacks the vertex format {attribute.format}")
    return tuple(found.values())
