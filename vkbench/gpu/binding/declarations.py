"""Vulkan's C types and constants, which the `vulkan` package supplies as cffi declarations."""

from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

# The `vulkan` package's declarations leave out provisional extensions.
PORTABILITY_FEATURES = "VkPhysicalDevicePortabilitySubsetFeaturesKHR"
PORTABILITY_FEATURES_FIELDS = """
    constantAlphaColorBlendFactors, events, imageViewFormatReinterpretation, imageViewFormatSwizzle,
    imageView2DOn3DImage, multisampleArrayImage, mutableComparisonSamplers, pointPolygons, samplerMipLodBias,
    separateStencilMaskRef, shaderSampleRateInterpolationFunctions, tessellationIsolines, tessellationPointMode,
    triangleFans, vertexAttributeAccessBeyondStride"""
# The `sType` and the members of each struct of features that the declarations lack. The others are newer than they are.
UNDECLARED_FEATURES = {
    PORTABILITY_FEATURES: (1000163000, PORTABILITY_FEATURES_FIELDS),
    "VkPhysicalDeviceShaderQuadControlFeaturesKHR": (1000235000, "shaderQuadControl"),
    "VkPhysicalDeviceShaderSubgroupRotateFeatures": (1000416000, "shaderSubgroupRotate, shaderSubgroupRotateClustered"),
    "VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR": (1000434000, "shaderMaximalReconvergence"),
    "VkPhysicalDeviceShaderFloatControls2Features": (1000528000, "shaderFloatControls2"),
    "VkPhysicalDeviceShaderExpectAssumeFeatures": (1000544000, "shaderExpectAssume"),
    "VkPhysicalDeviceShaderRelaxedExtendedInstructionFeaturesKHR": (1000558000, "shaderRelaxedExtendedInstruction"),
    "VkPhysicalDeviceShaderReplicatedCompositesFeaturesEXT": (1000564000, "shaderReplicatedComposites"),
}


@cache
def declarations() -> Any:
    """The `vulkan` package's cffi declarations, without importing it: that fails if it cannot find the loader."""
    package = find_spec("vulkan")
    assert package
    spec = PathFinder.find_spec("_vulkancache", package.submodule_search_locations)
    if not spec or not spec.loader:  # The module is private, so another version of the package may lack it.
        return import_module("vulkan").ffi
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.ffi


@cache
def array_type(item: str) -> Any:
    if item not in UNDECLARED_FEATURES:
        return declarations().typeof(f"{item}[]")
    import cffi

    ffi = cffi.FFI()
    ffi.cdef(f"typedef struct {{ int32_t sType; void *pNext; uint32_t {UNDECLARED_FEATURES[item][1]}; }} {item};")
    return ffi.typeof(f"{item}[]")


def structure_type(struct_type: Any) -> int:
    """The `sType` of a struct that has one."""
    if struct_type.cname in UNDECLARED_FEATURES:
        return UNDECLARED_FEATURES[struct_type.cname][0]
    return _structure_types()[struct_type.cname.removeprefix("struct Vk").upper()]


@cache
def _structure_types() -> dict[str, int]:
    """Each `sType`, by its struct's name in capitals, such as IMAGECREATEINFO."""
    values = declarations().typeof("VkStructureType").relements
    return {name.removeprefix("VK_STRUCTURE_TYPE_").replace("_", ""): value for name, value in values.items()}


def python_values(c_name: str, data: memoryview) -> list[Any]:
    """The items of a C array as Python values, with a dict for each struct. Pointers are left out."""
    return [_to_python(item) for item in declarations().from_buffer(array_type(c_name), data)]


def _to_python(value: Any) -> Any:
    ffi = declarations()
    if not isinstance(value, ffi.CData):
        return value
    c_type = ffi.typeof(value)
    if c_type.kind != "array":
        return {name: _to_python(getattr(value, name)) for name in _plain_fields(c_type)}
    if c_type.item.cname == "char":
        return ffi.string(value).decode(errors="replace")
    return [_to_python(item) for item in value]


@cache
def _plain_fields(struct_type: Any) -> list[str]:
    return [name for name, field in struct_type.fields if name != "sType" and field.type.kind != "pointer"]
