"""Whether a device has the features and the limits that a module needs."""

from collections.abc import Sequence
from math import prod

from vkbench.errors import UnsupportedError
from vkbench.gpu.device import Gpu
from vkbench.shading.spirv import Module
from vkbench.shading.spirv_needs import SUBGROUP_OPERATIONS, needs_of, refuse_unknown

STAGE_BITS = {"vertex": 0x1, "fragment": 0x10, "compute": 0x20}
# The newest minor version of SPIR-V 1 that each minor version of Vulkan 1 takes.
SPIRV_VERSIONS = {1: 3, 2: 5}


def require_support(gpu: Gpu, module: Module) -> None:
    info, local_size = gpu.info, module.local_size
    if module.version > (1, SPIRV_VERSIONS.get(int(info.api_version.split(".")[1]), 6)):
        raise UnsupportedError(
            f"it is SPIR-V {module.version[0]}.{module.version[1]}, too new for Vulkan {info.api_version}"
        )
    for need in needs_of(module):
        gpu.require(need.feature or need.extension)
    refuse_unknown(module.capabilities, module.extensions)
    for number in sorted(module.capabilities & SUBGROUP_OPERATIONS.keys()):
        has_it = info.limit("subgroupSupportedOperations") >> number - min(SUBGROUP_OPERATIONS) & 1
        if not (has_it and info.limit("subgroupSupportedStages") & STAGE_BITS[module.stage]):
            raise UnsupportedError(
                f"the device lacks {SUBGROUP_OPERATIONS[number]} subgroup operations in a {module.stage} shader"
            )

    def count(*bindings: str) -> int:
        return sum(resource.count for resource in module.resources if resource.binding in bindings)

    amounts = {
        "maxColorAttachments": max((each.location + 1 for each in module.attachments), default=0),
        "maxComputeWorkGroupInvocations": prod(local_size),
        "maxComputeSharedMemorySize": module.shared_bytes,
        "maxPushConstantsSize": module.push_constants.block.size() if module.push_constants else 0,
        "maxUniformBufferRange": max(
            (each.block.size() for each in module.resources if each.binding == "uniform"), default=0
        ),
        "maxPerStageDescriptorSamplers": count("texture", "sampler"),
        "maxPerStageDescriptorSampledImages": count("texture", "sampled image", "texel buffer"),
        "maxPerStageDescriptorUniformBuffers": count("uniform"),
        "maxPerStageDescriptorStorageBuffers": count("buffer"),
        "maxPerStageDescriptorStorageImages": count("image", "storage texel buffer"),
        "maxPerStageDescriptorInputAttachments": count("input"),
    }
    for limit, amount in amounts.items():
        if amount > info.limit(limit):
            raise UnsupportedError(f"it needs {amount}, and the device's {limit} is {info.limit(limit)}")
    require_within(gpu, "maxComputeWorkGroupSize", local_size)


def require_within(gpu: Gpu, limit: str, amounts: Sequence[int]) -> None:
    most = gpu.info.limits[limit]
    assert isinstance(most, list)
    if not all(0 < amount <= largest for amount, largest in zip(amounts, most, strict=False)):
        raise UnsupportedError(f"it needs {list(amounts)}, and the device's {limit} is {most}")
