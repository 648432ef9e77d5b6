"""Runs a suite on the only device, under the validation layer, and notes what the driver made of it."""

import os
import re
import tempfile
from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock

import vkbench
from tests.drivers.profiles import Imitation
from vkbench.gpu import pipelines
from vkbench.gpu.binding.api import vk
from vkbench.gpu.instance import Instance
from vkbench.gpu.measure import executables
from vkbench.timing.rules import SHORTEST_LIMITS

SHADER_NAMES = {path.read_bytes(): path.stem for path in pipelines.SPIRV.rglob("*.spv")}
IMAGE_MARK = "vkbench image"
# PowerVR's driver gives 0 for the limits of update-after-bind descriptors, which it lacks. The layer holds every
# pipeline layout to them all the same.
WAIVED = r"exceeds device max\w+UpdateAfterBind\w+ limit \(0\)"


class Observer:
    def __init__(self):
        self.shaders, self.pipelines, self.timed = {}, {}, {}
        self.images, self.depth_resolves = [], set()

    def interceptors(self):
        return {
            "CreateDevice": self._create_device,
            "CreateShaderModule": self._create_shader,
            "CreateComputePipelines": self._create_pipeline,
            "CreateGraphicsPipelines": self._create_pipeline,
            "CmdBindPipeline": self._bind,
            "CreateImage": self._create_image,
            "CreateRenderPass2KHR": self._create_render_pass,
        }

    def _create_device(self, call, physical_device, info, allocator, handle):
        result = call(physical_device, info, allocator, handle)
        self.device = handle[0]
        return result

    def _create_shader(self, call, device, info, allocator, handle):
        result = call(device, info, allocator, handle)
        self.shaders[handle[0]] = SHADER_NAMES[info["pCode"]]
        return result

    def _create_pipeline(self, call, device, cache, count, infos, allocator, handle):
        flags = vk.PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR
        flags |= vk.PIPELINE_CREATE_CAPTURE_INTERNAL_REPRESENTATIONS_BIT_KHR
        result = call(device, cache, count, [infos[0] | {"flags": flags}], allocator, handle)
        stage = infos[0].get("stage") or infos[0]["pStages"][-1]
        constants = memoryview((stage["pSpecializationInfo"] or {"pData": b""})["pData"]).cast("i").tolist()
        self.pipelines[handle[0]] = {"shader": self.shaders[stage["module"]], "constants": constants}
        return result

    def _bind(self, call, commands, bind_point, pipeline):
        if vk.in_timed_pass and pipeline not in self.timed:
            self.timed[pipeline] = self.pipelines[pipeline] | {"executables": list(self._executables(pipeline))}
        return call(commands, bind_point, pipeline)

    def _executables(self, pipeline):
        described = vk.GetPipelineExecutablePropertiesKHR.enumerate(self.device, {"pipeline": pipeline})
        for index, properties in enumerate(described):
            which = {"pipeline": pipeline, "executableIndex": index}
            statistics = vk.GetPipelineExecutableStatisticsKHR.enumerate(self.device, which)
            yield {
                "is_vertex": bool(properties["stages"] & vk.SHADER_STAGE_VERTEX_BIT),
                "statistics": executables._values(statistics, properties["subgroupSize"]),
                "assembly": executables._assembly(SimpleNamespace(handle=self.device, link=self.device.link), which),
            }

    def _create_image(self, call, device, info, allocator, handle):
        """Beside each image that is written, the same as an engine would make it: to be sampled, and never copied."""
        transfers = vk.IMAGE_USAGE_TRANSFER_SRC_BIT | vk.IMAGE_USAGE_TRANSFER_DST_BIT
        if not info["usage"] & ~(transfers | vk.IMAGE_USAGE_SAMPLED_BIT):
            return call(device, info, allocator, handle)
        transient = bool(info["usage"] & vk.IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT)
        usage = info["usage"] & ~transfers | (vk.IMAGE_USAGE_SAMPLED_BIT if info["usage"] & transfers else 0)
        call(device, info | {"usage": usage}, allocator, handle)
        engines = vk.GetImageMemoryRequirements.get(device, handle[0])["size"]
        vk.DestroyImage(device, handle[0], None)

        device.link.wait()
        os.write(2, f"{IMAGE_MARK} {len(self.images)}\n".encode())
        result = call(device, info, allocator, handle)
        device.link.wait()
        os.write(2, f"{IMAGE_MARK} end\n".encode())
        ours = vk.GetImageMemoryRequirements.get(device, handle[0])["size"]
        shape = {"samples": info["samples"], "transient": transient, "format": info["format"], **info["extent"]}
        self.images.append(shape | {"bytes": ours, "engines_bytes": engines})
        return result

    def _create_render_pass(self, call, device, info, *rest):
        self.depth_resolves.add(info["pSubpasses"][0]["pNext"]["depthResolveMode"])
        return call(device, info, *rest)


@contextmanager
def standard_error_into(file):
    """The worker inherits this process's standard error, and drivers write their logs there."""
    saved = os.dup(2)
    os.dup2(file.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def observed_run(suite, axes, quick, imitated):
    messages, observer = [], Observer()
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        standard_error_into(log),
        mock.patch.object(Instance, "message_sink", messages.append),
        vk.intercepted(observer.interceptors()),
        Imitation(**imitated or {}).applied() as imitation,
    ):
        run = vkbench.run(suite, axes=axes, quick=quick, limits=SHORTEST_LIMITS, effort="fast")
        log.seek(0)
        return SimpleNamespace(
            cases=run.cases,
            messages=sorted(text for text in {*messages, *imitation.complaints} if not re.search(WAIVED, text)),
            pipelines=list(observer.timed.values()),
            images=observer.images,
            depth_resolves=observer.depth_resolves,
            peak_bytes=imitation.peak_bytes,
            log=log.read(),
        )
