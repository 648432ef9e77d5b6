"""Calls into Vulkan with Python values: a dict is a struct, a list is an array, None is null.

The `vulkan` package supplies the C declarations. Its own struct constructors are not used: a struct
copied into a parent loses what it points to, and some of its constants and error codes are wrong. Here a call builds
all its C data, holds it until the driver returns and then drops it, so no caller ever owns cffi memory.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any

from vkbench.errors import DeviceError, DeviceLostError
from vkbench.gpu.loader import declarations, library

Handle = Any
Interceptor = Callable[..., Any]
"""A function that is called as `interceptor(call, *arguments)` in place of `call(*arguments)`."""

WHOLE_SIZE = 2**64 - 1
QUEUE_FAMILY_IGNORED = 2**32 - 1
ATTACHMENT_UNUSED = 2**32 - 1

# The `vulkan` package's declarations leave out provisional extensions.
PORTABILITY_FEATURES = "VkPhysicalDevicePortabilitySubsetFeaturesKHR"
PORTABILITY_FEATURES_TYPE = 1000163000
PORTABILITY_FEATURES_FIELDS = """
    constantAlphaColorBlendFactors, events, imageViewFormatReinterpretation, imageViewFormatSwizzle,
    imageView2DOn3DImage, multisampleArrayImage, mutableComparisonSamplers, pointPolygons, samplerMipLodBias,
    separateStencilMaskRef, shaderSampleRateInterpolationFunctions, tessellationIsolines, tessellationPointMode,
    triangleFans, vertexAttributeAccessBeyondStride"""


@cache
def _array_type(item: str) -> Any:
    if item != PORTABILITY_FEATURES:
        return declarations().typeof(f"{item}[]")
    import cffi

    ffi = cffi.FFI()
    ffi.cdef(f"typedef struct {{ int32_t sType; void *pNext; uint32_t {PORTABILITY_FEATURES_FIELDS}; }} {item};")
    return ffi.typeof(f"{item}[]")


class Struct(dict[str, Any]):
    """A struct that names its own type, for a `pNext` chain."""

    def __init__(self, c_name: str, /, **fields: Any) -> None:
        super().__init__(fields)
        self.c_name = c_name


@cache
def _layout(struct_type: Any) -> tuple[dict[str, Any], dict[str, str], dict[str, int]]:
    """A struct's field types, the count field before each array field, and its `sType` if it has one."""
    types = {name: field.type for name, field in struct_type.fields}
    names = list(types)
    counts = {name: before for before, name in pairwise(names) if before.endswith("Count")}
    if "sType" not in types:
        return types, counts, {}
    if struct_type.cname == PORTABILITY_FEATURES:
        return types, counts, {"sType": PORTABILITY_FEATURES_TYPE}
    return types, counts, {"sType": _structure_types()[struct_type.cname.removeprefix("struct Vk").upper()]}


@cache
def _structure_types() -> dict[str, int]:
    """Each `sType`, by its struct's name in capitals, such as IMAGECREATEINFO."""
    values = declarations().typeof("VkStructureType").relements
    return {name.removeprefix("VK_STRUCTURE_TYPE_").replace("_", ""): value for name, value in values.items()}


def _to_c(c_type: Any, value: Any, keep: list[Any]) -> Any:
    """`value` as cffi takes it for `c_type`. What has to be allocated goes into `keep`."""
    if isinstance(value, int | float):
        return value
    ffi = declarations()
    if value is None:
        return ffi.NULL if c_type.kind == "pointer" else 0
    if isinstance(value, ffi.CData):
        return value
    if c_type.kind in ("struct", "union"):
        types, counts, header = _layout(c_type)
        lengths = {counts[name]: len(item) for name, item in value.items() if name in counts and type(item) is list}
        return header | lengths | {name: _to_c(types[name], item, keep) for name, item in value.items()}
    if c_type.kind == "array":
        return [_to_c(c_type.item, item, keep) for item in value]
    if isinstance(value, bytes):
        keep.append(ffi.from_buffer(value))
        return ffi.cast(c_type, keep[-1])
    if isinstance(value, str):
        keep.append(ffi.new("char[]", value.encode()))
        return keep[-1]
    array = _array_type(value.c_name if isinstance(value, Struct) else c_type.item.cname)
    items = value if isinstance(value, list) else [value]
    keep.append(ffi.new(array, [_to_c(array.item, item, keep) for item in items]))
    return keep[-1] if items else ffi.NULL


def _to_python(value: Any) -> Any:
    """A Python copy of C data, which does not dangle once the data is freed. Handles stay as they are."""
    ffi = declarations()
    if not isinstance(value, ffi.CData):
        return value
    c_type = ffi.typeof(value)
    if c_type.kind == "struct":
        return {name: _to_python(getattr(value, name)) for name, _ in c_type.fields if name not in ("sType", "pNext")}
    if c_type.kind == "array":
        if c_type.item.cname == "char":
            return ffi.string(value).decode(errors="replace")
        return [_to_python(item) for item in value]
    return value


class Function:
    """One Vulkan command. A negative result raises, unless it is `tolerated`; any other is returned."""

    def __init__(self, name: str, pointer: Any, interceptors: dict[str, Interceptor]) -> None:
        self._name = name
        self._pointer = pointer
        self._types = declarations().typeof(pointer).args
        self._interceptors = interceptors

    def __call__(self, *arguments: Any, tolerated: int | None = None) -> Any:
        interceptor = self._interceptors.get(self._name)
        result = interceptor(self._call, *arguments) if interceptor else self._call(*arguments)
        if isinstance(result, int) and result < 0 and result != tolerated:
            cause = vk.enum("VkResult").get(result, f"error {result}")
            kind = DeviceLostError if result == vk.ERROR_DEVICE_LOST else DeviceError
            raise kind(f"vk{self._name} failed with {cause}")
        return result

    def _call(self, *arguments: Any) -> Any:
        keep: list[Any] = []
        return self._pointer(*(_to_c(kind, value, keep) for kind, value in zip(self._types, arguments, strict=True)))

    def _blank(self, c_name: str, count: int = 1) -> Any:
        array = _array_type(c_name)
        header = _layout(array.item)[2] if array.item.kind == "struct" else {}
        return vk.ffi.new(array, [header] * count if header else count)

    def get(self, *arguments: Any, chain: tuple[str, ...] = ()) -> Any:
        """Call with the last parameter as the output. The fields of the structs named in `chain` are merged in."""
        outputs = [self._blank(kind) for kind in (self._types[-1].item.cname, *chain)]
        for parent, child in pairwise(outputs):
            parent[0].pNext = child
        self(*arguments, outputs[0])
        result = _to_python(outputs[0][0])
        for output in outputs[1:]:
            result |= _to_python(output[0])
        return result

    def enumerate(self, *arguments: Any) -> list[Any]:
        """Call twice, with the last two parameters as the count and the array."""
        count = vk.ffi.new("uint32_t *")
        self(*arguments, count, None)
        items = self._blank(self._types[-1].item.cname, count[0])
        if count[0]:
            self(*arguments, count, items)
        return [_to_python(items[index]) for index in range(count[0])]


class _Vulkan:
    """`vk.CreateImage` is the command `vkCreateImage`; `vk.FILTER_LINEAR` is the constant `VK_FILTER_LINEAR`."""

    def __init__(self) -> None:
        self._interceptors: dict[str, Interceptor] = {}
        self.in_timed_pass = False
        """Whether a timed pass is being recorded, for interceptors that leave other commands alone."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name.split("_")[0].isupper():
            value = getattr(library(), f"VK_{name}")
        else:
            value = Function(name, getattr(library(), f"vk{name}"), self._interceptors)
        setattr(self, name, value)
        return value

    @property
    def ffi(self) -> Any:
        return declarations()

    def enum(self, c_name: str) -> dict[int, str]:
        """An enumeration's names by value."""
        return self.ffi.typeof(c_name).elements

    def extension(self, instance: Handle, name: str) -> Function:
        """Looks up an extension's command, which the loader need not export."""
        pointer = self.ffi.cast(f"PFN_vk{name}", self.GetInstanceProcAddr(instance, f"vk{name}"))
        return Function(name, pointer, self._interceptors)

    @contextmanager
    def intercepted(self, interceptors: dict[str, Interceptor]) -> Iterator[None]:
        """Put functions between vkbench and the driver, by command name, as a Vulkan layer would."""
        outer = dict(self._interceptors)
        self._interceptors.update(interceptors)
        try:
            yield
        finally:
            self._interceptors.clear()
            self._interceptors.update(outer)


vk = _Vulkan()
