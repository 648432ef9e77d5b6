"""The device features that a module's capabilities and extensions stand for, and its limits."""

from collections.abc import Iterator, Sequence
from math import prod

from vkbench.errors import UnsupportedError
from vkbench.gpu.device import Gpu
from vkbench.gpu.needs import Need
from vkbench.shading.spirv import Module


def _features(extension: str, struct: str, features: dict[int, str]) -> dict[int, Need]:
    return {number: Need(feature, extension, f"VkPhysicalDevice{struct}") for number, feature in features.items()}


# The capabilities that every device has: Matrix, Shader, ImageQuery and DerivativeControl.
UNIVERSAL = {0, 1, 50, 51}
# GroupNonUniform and the seven after it, in the order of the bits of VkSubgroupFeatureFlagBits.
SUBGROUP_OPERATIONS = dict(
    enumerate(("basic", "vote", "arithmetic", "ballot", "shuffle", "relative shuffle", "clustered", "quad"), 61)
)
STAGE_BITS = {"vertex": 0x1, "fragment": 0x10, "compute": 0x20}
_CORE = {
    2: "geometryShader", 10: "shaderFloat64", 11: "shaderInt64", 22: "shaderInt16", 25: "shaderImageGatherExtended",
    28: "shaderUniformBufferArrayDynamicIndexing", 29: "shaderSampledImageArrayDynamicIndexing",
    30: "shaderStorageBufferArrayDynamicIndexing", 31: "shaderStorageImageArrayDynamicIndexing",
    35: "sampleRateShading", 42: "shaderResourceMinLod", 49: "shaderStorageImageExtendedFormats",
    52: "sampleRateShading", 55: "shaderStorageImageReadWithoutFormat", 56: "shaderStorageImageWriteWithoutFormat",
}  # fmt: skip
NEEDS = {
    **{number: Need(feature) for number, feature in _CORE.items()},
    **_features("VK_KHR_shader_float16_int8", "ShaderFloat16Int8Features", {9: "shaderFloat16", 39: "shaderInt8"}),
    **_features("VK_KHR_shader_atomic_int64", "ShaderAtomicInt64Features", {12: "shaderBufferInt64Atomics"}),
    **_features(
        "VK_KHR_16bit_storage",
        "16BitStorageFeatures",
        {4433: "storageBuffer16BitAccess", 4434: "uniformAndStorageBuffer16BitAccess", 4435: "storagePushConstant16"},
    ),
    **_features(
        "VK_KHR_8bit_storage",
        "8BitStorageFeatures",
        {4448: "storageBuffer8BitAccess", 4449: "uniformAndStorageBuffer8BitAccess", 4450: "storagePushConstant8"},
    ),
    **_features(
        "VK_KHR_variable_pointers",
        "VariablePointersFeatures",
        {4441: "variablePointersStorageBuffer", 4442: "variablePointers"},
    ),
    **_features("VK_KHR_shader_clock", "ShaderClockFeaturesKHR", {5055: "shaderSubgroupClock"}),
    5301: Need(extension="VK_EXT_descriptor_indexing"),
    **_features(
        "VK_EXT_descriptor_indexing", "DescriptorIndexingFeatures", {5307: "shaderSampledImageArrayNonUniformIndexing"}
    ),
    **_features(
        "VK_KHR_vulkan_memory_model",
        "VulkanMemoryModelFeatures",
        {5345: "vulkanMemoryModel", 5346: "vulkanMemoryModelDeviceScope"},
    ),
    **_features(
        "VK_EXT_shader_demote_to_helper_invocation",
        "ShaderDemoteToHelperInvocationFeatures",
        {5379: "shaderDemoteToHelperInvocation"},
    ),
    **_features("VK_EXT_shader_atomic_float", "ShaderAtomicFloatFeaturesEXT", {6033: "shaderBufferFloat32AtomicAdd"}),
}
# These extensions have no capability of their own.
EXTENSION_NEEDS = {
    "SPV_KHR_non_semantic_info": Need(extension="VK_KHR_shader_non_semantic_info"),
    "SPV_KHR_terminate_invocation": Need(
        "shaderTerminateInvocation",
        "VK_KHR_shader_terminate_invocation",
        "VkPhysicalDeviceShaderTerminateInvocationFeatures",
    ),
}
# A module does not say that it uses these, so they are enabled wherever the device has them.
UNDECLARED_NEEDS = (
    Need("scalarBlockLayout", "VK_EXT_scalar_block_layout", "VkPhysicalDeviceScalarBlockLayoutFeatures"),
    *(NEEDS[number] for number in range(28, 32)),
)
# The newest minor version of SPIR-V 1 that each minor version of Vulkan 1 takes.
SPIRV_VERSIONS = {1: 3, 2: 5}


def needs_of(module: Module) -> Iterator[Need]:
    yield from (NEEDS[number] for number in sorted(module.capabilities) if number in NEEDS)
    yield from (EXTENSION_NEEDS[name] for name in sorted(module.extensions) if name in EXTENSION_NEEDS)
    if module.stage == "fragment" and any(resource.is_written for resource in module.resources):
        yield Need("fragmentStoresAndAtomics")
    if module.stage == "vertex" and any(resource.is_written for resource in module.resources):
        yield Need("vertexPipelineStoresAndAtomics")
    if not all(each.channels for each in module.attachments):
        yield Need("independentBlend")  # An output that is never assigned gets a write mask of its own.


def require_support(gpu: Gpu, module: Module) -> None:
    info, local_size = gpu.info, module.local_size
    if module.version > (1, SPIRV_VERSIONS.get(int(info.api_version.split(".")[1]), 6)):
        raise UnsupportedError(
            f"it is SPIR-V {module.version[0]}.{module.version[1]}, too new for Vulkan {info.api_version}"
        )
    for need in needs_of(module):
        gpu.require(need.feature or need.extension)
    for number in sorted(module.capabilities - UNIVERSAL - NEEDS.keys()):
        if number not in SUBGROUP_OPERATIONS:
            raise UnsupportedError(f"it needs the SPIR-V capability {number}, which vkbench does not enable")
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
