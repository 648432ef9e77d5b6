"""The state of a scope's samplers, images and pipelines as plain data, under the names of the specification."""

from base64 import b64encode
from collections.abc import Callable
from hashlib import sha256
from typing import Any

from vkbench.gpu.binding.api import Struct, vk
from vkbench.gpu.binding.declarations import array_type
from vkbench.gpu.binding.packing import Handle
from vkbench.gpu.device import Scope
from vkbench.gpu.pipelines import Pipeline, Shader, Spirv, code_of, name_of
from vkbench.gpu.shader_sources import whole_source, with_includes

# cffi knows a set of flags only as a number.
FLAG_TYPES = {
    ("struct VkImageCreateInfo", "usage"): "VkImageUsageFlagBits",
    ("struct VkImageCreateInfo", "flags"): "VkImageCreateFlagBits",
}
# The shaders in this folder serve the meter, and no case.
PLUMBING = "gpu/"


def described_state(scope: Scope) -> dict[str, Any]:
    state: dict[str, dict[str, Any]] = {"samplers": {}, "images": {}, "pipelines": {}, "shaders": {}}
    for kind, name, made in scope.named:
        if isinstance(made, Pipeline) and not name.startswith(PLUMBING):
            struct = "VkComputePipelineCreateInfo" if "stage" in made.info else "VkGraphicsPipelineCreateInfo"
            bindings = [f"{count} {binding}" for binding, count in made.bindings]
            _add(state["pipelines"], name, {"bindings": bindings} | plain(made.info, array_type(struct).item))
            state["shaders"] |= {name_of(shader): _shader(shader) for shader in made.shaders}
        elif kind in ("Sampler", "Image"):
            _add(state[f"{kind.lower()}s"], name, plain(made, array_type(f"Vk{kind}CreateInfo").item))
    return {part: objects for part, objects in state.items() if objects}


def _add(objects: dict[str, Any], name: str, fields: dict[str, Any]) -> None:
    if fields not in objects.values():
        objects[f"{name} ({len(objects) + 1})" if name in objects else name] = fields


def _shader(shader: Shader) -> dict[str, str]:
    """A built-in shader is known by its name and hash. Any other is kept whole, since its files may change."""
    code = code_of(shader)
    facts = {"sha256": sha256(code).hexdigest()}
    if isinstance(shader, str):
        return facts
    source = shader.source if isinstance(shader, Spirv) else whole_source(with_includes(shader.with_suffix("")))
    return facts | {"spirv_base64": b64encode(code).decode(), "source": source}


def plain(value: Any, c_type: Any, label: Callable[[Handle], str] | None = None, flag_type: str = "") -> Any:
    """A call's argument as plain data. A struct's handles are left out, unless there is a `label` for them."""
    if label and isinstance(value, Handle):
        return label(value)
    if isinstance(value, Struct):
        c_type = array_type(value.c_name).item
    while c_type.kind in ("pointer", "array") and c_type.item.kind != "void":
        c_type = c_type.item
    if isinstance(value, list):
        return [plain(item, c_type, label) for item in value]
    if isinstance(value, dict):
        fields = dict(c_type.fields)
        return {
            name: plain(each, fields[name].type, label, FLAG_TYPES.get((c_type.cname, name), ""))
            for name, each in value.items()
            if each is not None and (label or not isinstance(each, Handle))
        }
    if flag_type:
        return [name for bit, name in vk.enum(flag_type).items() if bit.bit_count() == 1 and value & bit]
    if c_type.kind == "enum":
        return c_type.elements.get(value, value)
    return value.hex(" ", -4) if isinstance(value, bytes) else value
