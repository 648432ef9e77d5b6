"""Faults of multisampling and drawing, each still a valid use of Vulkan."""

import struct
from collections.abc import Callable
from itertools import count
from typing import Any

from vkbench.gpu import faults
from vkbench.gpu.api import Interceptor, vk
from vkbench.gpu.faults import Fault, Info, altered, in_pipelines, in_timed_work, pipeline_state
from vkbench.suites.base import Trial

Call = Callable[..., Any]


def _no_resolve(info: Info) -> Info:
    return {"pSubpasses": [info["pSubpasses"][0] | {"pResolveAttachments": None}]}


def _resolve_reads(samples: int) -> dict[str, Interceptor]:
    """Sets the compute resolve's first constant. No other compute pipeline of these suites has any."""

    def change(info: Info) -> Info:
        constants = info["stage"]["pSpecializationInfo"]
        if not constants:
            return {}
        data = struct.pack("=i", samples) + constants["pData"][4:]
        return {"stage": info["stage"] | {"pSpecializationInfo": constants | {"pData": data}}}

    return in_pipelines(change, "CreateComputePipelines")


def _one_sample() -> dict[str, Interceptor]:
    """Every image has one sample. A resolve command copies; a subpass draws straight to its resolve attachment."""

    def image(call: Call, device: Any, info: Info, *rest: Any) -> Any:
        return call(device, info | {"samples": 1}, *rest)

    def render_pass(call: Call, device: Any, info: Info, *rest: Any) -> Any:
        attachments = [attachment | {"samples": 1} for attachment in info["pAttachments"]]
        subpass = info["pSubpasses"][0]
        if resolve := subpass["pResolveAttachments"]:
            attachments[resolve["attachment"]]["loadOp"] = attachments[0]["loadOp"]
            subpass = subpass | {"pColorAttachments": [resolve], "pResolveAttachments": None}
        return call(device, info | {"pAttachments": attachments, "pSubpasses": [subpass]}, *rest)

    def begin(call: Call, commands: Any, info: Info, contents: int) -> Any:
        color, depth = info["pClearValues"]
        return call(commands, info | {"pClearValues": [color, depth, color]}, contents)

    def copy(_call: Call, *arguments: Any) -> Any:
        return vk.CmdCopyImage(*arguments)

    changes: dict[str, Interceptor] = {
        "CreateImage": image,
        "CreateRenderPass": render_pass,
        "CmdBeginRenderPass": begin,
        "CmdResolveImage": copy,
    }
    return changes | pipeline_state("pMultisampleState", rasterizationSamples=1)


def _skip_draws(period: int) -> dict[str, Interceptor]:
    draws = count(1)
    return {"CmdDraw": lambda call, *arguments: call(*arguments) if next(draws) % period else None}


def _shorten_draws() -> dict[str, Interceptor]:
    def draw(call: Call, commands: Any, vertices: int, *rest: Any) -> Any:
        return call(commands, vertices - vertices // 24 * 3, *rest)

    return {"CmdDraw": draw}


SUBPASS_RESOLVE_SKIPPED = altered("subpass resolve skipped", "CreateRenderPass", _no_resolve)
RESOLVE_SKIPPED = in_timed_work("resolve command skipped", lambda: {"CmdResolveImage": lambda *_: None})
RESOLVE_TAKES_ONE = Fault("resolve takes one sample", lambda: _resolve_reads(1))
RESOLVE_TAKES_TWO = Fault("resolve takes two samples", lambda: _resolve_reads(2))
ONE_SAMPLE = Fault("multisampling off", _one_sample)
SAMPLES_MASKED = Fault(
    "half the samples never drawn", lambda: pipeline_state("pMultisampleState", pSampleMask=[0x5555])
)
DEPTH_TEST_OFF = Fault("depth test off", lambda: pipeline_state("pDepthStencilState", depthTestEnable=False))
SAMPLE_SHADING_OFF = Fault(
    "sample shading ignored", lambda: pipeline_state("pMultisampleState", sampleShadingEnable=False)
)
COVERAGE_OFF = Fault(
    "alpha to coverage ignored", lambda: pipeline_state("pMultisampleState", alphaToCoverageEnable=False)
)
DRAWS_SKIPPED = in_timed_work("every second draw skipped", lambda: _skip_draws(2))
DRAWS_SHORTENED = in_timed_work("an eighth of each draw skipped", _shorten_draws)


def _at_4x(fault: Fault, resolve: str = "subpass", **params: str) -> Trial:
    return Trial(fault, {"samples": 4, "resolve": resolve, **params})


RESOLVE_TRIALS = (
    _at_4x(SUBPASS_RESOLVE_SKIPPED),
    _at_4x(RESOLVE_SKIPPED, "command"),
    _at_4x(RESOLVE_TAKES_ONE, "shader"),
    _at_4x(ONE_SAMPLE),
    _at_4x(DRAWS_SKIPPED, "command"),
    _at_4x(DRAWS_SHORTENED),
    _at_4x(faults.HALF_THE_WORK),
)
"""For any suite that draws through a `Frame`."""
MSAA_TRIALS = (
    *RESOLVE_TRIALS,
    _at_4x(RESOLVE_TAKES_TWO, "shader"),
    _at_4x(ONE_SAMPLE, "command"),
    _at_4x(SAMPLES_MASKED),
    _at_4x(DEPTH_TEST_OFF),
    _at_4x(SAMPLE_SHADING_OFF, shading="sample"),
    _at_4x(COVERAGE_OFF, shading="alpha-to-coverage"),
    _at_4x(faults.SUBMISSIONS_SKIPPED, "tonemap"),
)
