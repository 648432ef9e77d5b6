"""Runs a suite on the only device, under the validation layer, and prints as JSON what the driver made of it.

A shim has to be loaded as its process starts, so the tests run this module in a process of its own.
"""

import json
import os
import sys

import msgspec

import vkbench
from tests.drivers.profiles import imitating
from tests.layer import UNKNOWN_TO_THE_LAYER
from vkbench.gpu import pipelines
from vkbench.gpu.api import vk
from vkbench.gpu.instance import Instance
from vkbench.gpu.needs import Need
from vkbench.gpu.packing import Output
from vkbench.suites.registry import find_suite
from vkbench.timing.rules import SHORTEST_LIMITS

EXECUTABLE_PROPERTIES = Need(
    "pipelineExecutableInfo",
    "VK_KHR_pipeline_executable_properties",
    "VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR",
)
SHADER_NAMES = {path.read_bytes(): path.stem for path in pipelines.SPIRV.rglob("*.spv")}
IMAGE_MARK = "vkbench image"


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
            self.timed[pipeline] = self.pipelines[pipeline] | {"executables": self._executables(pipeline)}
        return call(commands, bind_point, pipeline)

    def _executables(self, pipeline):
        executables, link = [], self.device.link
        for index, properties in enumerate(
            vk.GetPipelineExecutablePropertiesKHR.enumerate(self.device, {"pipeline": pipeline})
        ):
            which = {"pipeline": pipeline, "executableIndex": index}
            statistics = vk.GetPipelineExecutableStatisticsKHR.enumerate(self.device, which)
            figures = {each["name"]: each["value"]["u64"] for each in statistics}

            texts = [Output(link, "char", 2**20) for _ in range(4)]
            rooms = [{"dataSize": text.size, "pData": text} for text in texts]
            count = Output(link, "uint32_t", initial=len(rooms))
            forms = Output(link, "VkPipelineExecutableInternalRepresentationKHR", len(rooms), rooms)
            vk.GetPipelineExecutableInternalRepresentationsKHR(
                self.device, which, count, forms, tolerated=[vk.INCOMPLETE]
            )
            assembly = bytes(texts[count[0] - 1].data).partition(b"\0")[0].decode()
            is_vertex = bool(properties["stages"] & vk.SHADER_STAGE_VERTEX_BIT)
            executables.append({"is_vertex": is_vertex, "statistics": figures, "assembly": assembly})
        return executables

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


def main(suite, axes, profile=None):
    messages, observer = [], Observer()
    Instance.message_sink = messages.append
    suite = find_suite(suite)
    suite.needs = (*suite.needs, EXECUTABLE_PROPERTIES)
    with vk.intercepted(observer.interceptors()), imitating(profile, messages.append):
        run = vkbench.run(suite, axes=axes, limits=SHORTEST_LIMITS, effort="fast")
    return {
        "cases": msgspec.to_builtins(run.cases),
        "messages": sorted({text for text in messages if not any(known in text for known in UNKNOWN_TO_THE_LAYER)}),
        "pipelines": list(observer.timed.values()),
        "images": observer.images,
        "depth_resolves": sorted(observer.depth_resolves),
    }


if __name__ == "__main__":
    print(json.dumps(main(*json.loads(sys.argv[1]))))
