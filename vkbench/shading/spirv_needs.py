"""The device features and extensions that a module's capabilities and extensions stand for."""

from collections.abc import Collection, Iterator

from vkbench.errors import UnsupportedError
from vkbench.gpu.needs import Need
from vkbench.shading.spirv import Module


def _need(extension: str, struct: str, feature: str) -> Need:
    return Need(feature, f"VK_{extension}", f"VkPhysicalDevice{struct}")


def _features(extension: str, struct: str, features: dict[int, str]) -> dict[int, Need]:
    return {key: _need(extension, struct, feature) for key, feature in features.items()}


# The capabilities that every Vulkan 1.1 device has.
UNIVERSAL = {0, 1, 40, 43, 44, 46, 47, 49, 50, 51, 4437}
# GroupNonUniform and the seven after it, in the order of the bits of VkSubgroupFeatureFlagBits.
SUBGROUP_OPERATIONS = dict(
    enumerate(("basic", "vote", "arithmetic", "ballot", "shuffle", "relative shuffle", "clustered", "quad"), 61)
)
# fmt: off
_CORE = {
    2: "geometryShader", 3: "tessellationShader", 10: "shaderFloat64", 11: "shaderInt64", 22: "shaderInt16",
    25: "shaderImageGatherExtended", 27: "shaderStorageImageMultisample", 48: "shaderStorageImageMultisample",
    28: "shaderUniformBufferArrayDynamicIndexing", 29: "shaderSampledImageArrayDynamicIndexing",
    30: "shaderStorageBufferArrayDynamicIndexing", 31: "shaderStorageImageArrayDynamicIndexing",
    32: "shaderClipDistance", 33: "shaderCullDistance", 34: "imageCubeArray", 45: "imageCubeArray",
    35: "sampleRateShading", 52: "sampleRateShading", 41: "shaderResourceResidency", 42: "shaderResourceMinLod",
    55: "shaderStorageImageReadWithoutFormat", 56: "shaderStorageImageWriteWithoutFormat", 57: "multiViewport",
}
_EXTENSIONS_ALONE = {
    4423: "EXT_shader_subgroup_ballot", 4427: "KHR_shader_draw_parameters", 4431: "EXT_shader_subgroup_vote",
    4447: "EXT_post_depth_coverage", **dict.fromkeys(range(4464, 4469), "KHR_shader_float_controls"),
    5009: "AMD_texture_gather_bias_lod", 5010: "AMD_shader_fragment_mask", 5013: "EXT_shader_stencil_export",
    5015: "AMD_shader_image_load_store_lod", 5254: "EXT_shader_viewport_index_layer",
    5265: "EXT_conservative_rasterization", 5297: "NV_shader_subgroup_partitioned", 5301: "EXT_descriptor_indexing",
}
_DESCRIPTOR_INDEXING = {
    5302: "runtimeDescriptorArray",
    **{
        number: f"shader{kind}ArrayDynamicIndexing"
        for number, kind in enumerate(("InputAttachment", "UniformTexelBuffer", "StorageTexelBuffer"), 5303)
    },
    **{
        number: f"shader{kind}ArrayNonUniformIndexing"
        for number, kind in enumerate(("UniformBuffer", "SampledImage", "StorageBuffer", "StorageImage",
                                       "InputAttachment", "UniformTexelBuffer", "StorageTexelBuffer"), 5306)
    },
}
NEEDS = {
    **{number: Need(feature) for number, feature in _CORE.items()},
    **{number: Need(extension=f"VK_{name}") for number, name in _EXTENSIONS_ALONE.items()},
    **_features("EXT_descriptor_indexing", "DescriptorIndexingFeatures", _DESCRIPTOR_INDEXING),
    **_features("KHR_shader_float16_int8", "ShaderFloat16Int8Features", {9: "shaderFloat16", 39: "shaderInt8"}),
    **_features("KHR_16bit_storage", "16BitStorageFeatures", {
        4433: "storageBuffer16BitAccess", 4434: "uniformAndStorageBuffer16BitAccess", 4435: "storagePushConstant16",
        4436: "storageInputOutput16"}),
    **_features("KHR_8bit_storage", "8BitStorageFeatures", {
        4448: "storageBuffer8BitAccess", 4449: "uniformAndStorageBuffer8BitAccess", 4450: "storagePushConstant8"}),
    **_features("KHR_variable_pointers", "VariablePointersFeatures", {
        4441: "variablePointersStorageBuffer", 4442: "variablePointers"}),
    **_features("KHR_vulkan_memory_model", "VulkanMemoryModelFeatures", {
        5345: "vulkanMemoryModel", 5346: "vulkanMemoryModelDeviceScope"}),
    **_features("KHR_workgroup_memory_explicit_layout", "WorkgroupMemoryExplicitLayoutFeaturesKHR", {
        4428: "workgroupMemoryExplicitLayout", 4429: "workgroupMemoryExplicitLayout8BitAccess",
        4430: "workgroupMemoryExplicitLayout16BitAccess"}),
    **_features("EXT_shader_atomic_float", "ShaderAtomicFloatFeaturesEXT", {
        6033: "shaderBufferFloat32AtomicAdd", 6034: "shaderBufferFloat64AtomicAdd"}),
    **_features("EXT_shader_atomic_float2", "ShaderAtomicFloat2FeaturesEXT", {
        6095: "shaderBufferFloat16AtomicAdd", 5612: "shaderBufferFloat32AtomicMinMax",
        5613: "shaderBufferFloat64AtomicMinMax", 5616: "shaderBufferFloat16AtomicMinMax"}),
    **_features("EXT_fragment_shader_interlock", "FragmentShaderInterlockFeaturesEXT", {
        5363: "fragmentShaderSampleInterlock", 5378: "fragmentShaderPixelInterlock"}),
    # The KHR extension took over NVIDIA's struct, with its type.
    **_features("KHR_compute_shader_derivatives", "ComputeShaderDerivativesFeaturesNV", {
        5288: "computeDerivativeGroupQuads", 5350: "computeDerivativeGroupLinear"}),
    **_features("KHR_shader_integer_dot_product", "ShaderIntegerDotProductFeatures",
        dict.fromkeys(range(6016, 6020), "shaderIntegerDotProduct")),
    **_features("KHR_ray_query", "RayQueryFeaturesKHR", dict.fromkeys((4472, 4478), "rayQuery")),
    12: _need("KHR_shader_atomic_int64", "ShaderAtomicInt64Features", "shaderBufferInt64Atomics"),
    53: _need("EXT_transform_feedback", "TransformFeedbackFeaturesEXT", "transformFeedback"),
    4165: _need("ARM_shader_core_builtins", "ShaderCoreBuiltinsFeaturesARM", "shaderCoreBuiltins"),
    4422: _need("KHR_fragment_shading_rate", "FragmentShadingRateFeaturesKHR", "pipelineFragmentShadingRate"),
    4439: _need("KHR_multiview", "MultiviewFeatures", "multiview"),
    4479: _need("KHR_ray_tracing_pipeline", "RayTracingPipelineFeaturesKHR", "rayTracingPipeline"),
    5016: _need("EXT_shader_image_atomic_int64", "ShaderImageAtomicInt64FeaturesEXT", "shaderImageInt64Atomics"),
    5055: _need("KHR_shader_clock", "ShaderClockFeaturesKHR", "shaderSubgroupClock"),
    5087: _need("KHR_shader_quad_control", "ShaderQuadControlFeaturesKHR", "shaderQuadControl"),
    5284: _need("KHR_fragment_shader_barycentric", "FragmentShaderBarycentricFeaturesKHR", "fragmentShaderBarycentric"),
    5291: _need("EXT_fragment_density_map", "FragmentDensityMapFeaturesEXT", "fragmentDensityMap"),
    5347: _need("KHR_buffer_device_address", "BufferDeviceAddressFeatures", "bufferDeviceAddress"),
    5373: _need("NV_shader_sm_builtins", "ShaderSMBuiltinsFeaturesNV", "shaderSMBuiltins"),
    5379: _need(
        "EXT_shader_demote_to_helper_invocation", "ShaderDemoteToHelperInvocationFeatures",
        "shaderDemoteToHelperInvocation"),
    5391: _need("KHR_ray_tracing_position_fetch", "RayTracingPositionFetchFeaturesKHR", "rayTracingPositionFetch"),
    5629: _need("KHR_shader_expect_assume", "ShaderExpectAssumeFeatures", "shaderExpectAssume"),
    6022: _need("KHR_cooperative_matrix", "CooperativeMatrixFeaturesKHR", "cooperativeMatrix"),
    6024: _need(
        "EXT_shader_replicated_composites", "ShaderReplicatedCompositesFeaturesEXT", "shaderReplicatedComposites"),
    6026: _need("KHR_shader_subgroup_rotate", "ShaderSubgroupRotateFeatures", "shaderSubgroupRotate"),
    6029: _need("KHR_shader_float_controls2", "ShaderFloatControls2Features", "shaderFloatControls2"),
}
# Vulkan 1.2 has two capabilities for what this extension does.
NEEDS |= dict.fromkeys((69, 70), NEEDS[5254])
# These extensions have no capability of their own.
EXTENSION_NEEDS = {
    **{
        f"SPV_{name}": Need(extension=f"VK_{name}")
        for name in ("AMD_gcn_shader", "AMD_shader_ballot", "AMD_shader_explicit_vertex_parameter",
                     "AMD_shader_trinary_minmax")
    },
    "SPV_KHR_non_semantic_info": Need(extension="VK_KHR_shader_non_semantic_info"),
    "SPV_KHR_terminate_invocation": _need(
        "KHR_shader_terminate_invocation", "ShaderTerminateInvocationFeatures", "shaderTerminateInvocation"),
    "SPV_KHR_maximal_reconvergence": _need(
        "KHR_shader_maximal_reconvergence", "ShaderMaximalReconvergenceFeaturesKHR", "shaderMaximalReconvergence"),
    "SPV_KHR_subgroup_uniform_control_flow": _need(
        "KHR_shader_subgroup_uniform_control_flow", "ShaderSubgroupUniformControlFlowFeaturesKHR",
        "shaderSubgroupUniformControlFlow"),
    "SPV_KHR_relaxed_extended_instruction": _need(
        "KHR_shader_relaxed_extended_instruction", "ShaderRelaxedExtendedInstructionFeaturesKHR",
        "shaderRelaxedExtendedInstruction"),
}
# fmt: on
_ACCELERATION_STRUCTURES = _need(
    "KHR_acceleration_structure", "AccelerationStructureFeaturesKHR", "accelerationStructure"
)
# What has to be enabled together with a feature.
PREREQUISITES = {
    "accelerationStructure": (Need(extension="VK_KHR_deferred_host_operations"), NEEDS[5301], NEEDS[5347]),
    "rayQuery": (_ACCELERATION_STRUCTURES,),
    "rayTracingPipeline": (_ACCELERATION_STRUCTURES,),
    "shaderQuadControl": (EXTENSION_NEEDS["SPV_KHR_maximal_reconvergence"],),
    "variablePointers": (NEEDS[4441],),
    **{NEEDS[number].feature: (NEEDS[6033],) for number in (6095, 5612, 5613, 5616)},
}
STORES = {"vertex": Need("vertexPipelineStoresAndAtomics"), "fragment": Need("fragmentStoresAndAtomics")}
# These capabilities need a kind of pipeline or descriptor that vkbench does not build.
NOT_ENABLED = {
    **dict.fromkeys((4166, 4167, 4168), "VK_EXT_shader_tile_image"),
    4174: "VK_ARM_tensors",
    4191: "VK_ARM_data_graph",
    4473: "VK_KHR_shader_untyped_pointers",
    5128: "VK_EXT_descriptor_heap",
}
# A module does not say that it uses these, so they are enabled wherever the device has them.
UNDECLARED_NEEDS = (
    _need("EXT_scalar_block_layout", "ScalarBlockLayoutFeatures", "scalarBlockLayout"),
    _need("KHR_maintenance4", "Maintenance4Features", "maintenance4"),
    _need("KHR_shader_subgroup_extended_types", "ShaderSubgroupExtendedTypesFeatures", "shaderSubgroupExtendedTypes"),
    *(Need(extension=f"VK_GOOGLE_{name}") for name in ("decorate_string", "hlsl_functionality1", "user_type")),
    *(NEEDS[number] for number in (28, 29, 30, 31, 4434)),
    *STORES.values(),
)


def needs_of(module: Module) -> Iterator[Need]:
    declared = [NEEDS[number] for number in sorted(module.capabilities) if number in NEEDS]
    declared += [EXTENSION_NEEDS[name] for name in sorted(module.extensions) if name in EXTENSION_NEEDS]
    for need in declared:
        yield need
        declared += PREREQUISITES.get(need.feature, ())
    if module.stage in STORES and any(resource.is_written for resource in module.resources):
        yield STORES[module.stage]
    if module.has_second_blend_source:
        yield Need("dualSrcBlend")
    if not all(each.channels for each in module.attachments):
        yield Need("independentBlend")  # An output that is never assigned gets a write mask of its own.


def refuse_unknown(capabilities: Collection[int], extensions: Collection[str]) -> None:
    """Raise UnsupportedError for a capability that is in none of the tables."""
    if unknown := sorted(set(capabilities) - UNIVERSAL - NEEDS.keys() - SUBGROUP_OPERATIONS.keys()):
        if named := [NOT_ENABLED[number] for number in unknown if number in NOT_ENABLED]:
            raise UnsupportedError(f"it needs {' and '.join(dict.fromkeys(named))}, which vkbench does not enable")
        source = f", of {' or '.join(sorted(extensions))}" if extensions else ""
        raise UnsupportedError(f"it needs the SPIR-V capability {unknown[0]}{source}, which vkbench does not enable")
