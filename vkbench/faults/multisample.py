"""Faults of multisampling, each still a valid use of Vulkan."""

import struct
from typing import Any

from vkbench.faults.fault import (
    DriverFunction,
    Fault,
    Info,
    altered,
    compute_constants_changed,
    in_timed_work,
    pipeline_state,
)
from vkbench.gpu.binding.api import Interceptor, vk


def _no_resolve(info: Info) -> Info:
    return {"pSubpasses": [info["pSubpasses"][0] | {"pResolveAttachments": None}]}


def _resolve_reads(samples: int) -> dict[str, Interceptor]:
    """Interceptors that set the compute resolve's first constant. No other compute pipeline of these suites has any."""
    return compute_constants_changed(lambda data: struct.pack("=i", samples) + data[4:])


def _one_sample() -> dict[str, Interceptor]:
    """Interceptors that give every image one sample. A resolve copies; a subpass draws to its resolve attachment."""

    def image(call: DriverFunction, device: Any, info: Info, *rest: Any) -> Any:
        return call(device, info | {"samples": 1}, *rest)

    def render_pass(call: DriverFunction, device: Any, info: Info, *rest: Any) -> Any:
        attachments = [attachment | {"samples": 1} for attachment in info["pAttachments"]]
        subpass = info["pSubpasses"][0]
        if resolves := subpass.get("pResolveAttachments"):
            attachments[resolves[0]["attachment"]]["loadOp"] = attachments[0]["loadOp"]
            subpass = subpass | {"pColorAttachments": resolves, "pResolveAttachments": None}
        return call(device, info | {"pAttachments": attachments, "pSubpasses": [subpass]}, *rest)

    def copy(_call: DriverFunction, *arguments: Any) -> Any:
        return vk.CmdCopyImage(*arguments)

    changes: dict[str, Interceptor] = {"CreateImage": image, "CreateRenderPass": render_pass, "CmdResolveImage": copy}
    return changes | pipeline_state("pMultisampleState", rasterizationSamples=1)


SUBPASS_RESOLVE_SKIPPED = altered("subpass resolve skipped", "CreateRenderPass", _no_resolve)
RESOLVE_SKIPPED = in_timed_work("resolve command skipped", lambda: {"CmdResolveImage": lambda *_: None})
RESOLVE_TAKES_ONE = Fault("resolve takes one sample", lambda: _resolve_reads(1))
RESOLVE_TAKES_TWO = Fault("resolve takes two samples", lambda: _resolve_reads(2))
ONE_SAMPLE = Fault("multisampling off", _one_sample)
SAMPLES_MASKED = Fault(
    "half the samples never drawn", lambda: pipeline_state("pMultisampleState", pSampleMask=[0x5555])
)
SAMPLE_SHADING_OFF = Fault(
    "sample shading ignored", lambda: pipeline_state("pMultisampleState", sampleShadingEnable=False)
)
COVERAGE_OFF = Fault(
    "alpha to coverage ignored", lambda: pipeline_state("pMultisampleState", alphaToCoverageEnable=False)
)
