"""Describes a vertex, fragment or compute module. It refuses only what is damaged."""

from collections.abc import Mapping

import numpy as np

from vkbench.errors import CaseError
from vkbench.shading.spirv.declarations import Declarations
from vkbench.shading.spirv.flow import DESCRIPTOR_CLASSES, ELEMENTS
from vkbench.shading.spirv.interface import attachments_of, variables_of
from vkbench.shading.spirv.module import Constant, Module, Resource
from vkbench.shading.spirv.resources import ResourceReader
from vkbench.shading.spirv.words import STAGES, BuiltIn, Decoration, Op, StorageClass, invalid, text_of, words_of

LOCAL_SIZE_MODE, LOCAL_SIZE_ID_MODE = 17, 38


def reflect(code: bytes, constants: Mapping[str, np.generic] | None = None, first_binding: int = 0) -> Module:
    """The module as it is with these specialization constants, and with its descriptors from `first_binding` on.

    Raises CaseError if it is not SPIR-V.
    """
    try:
        return _module(Declarations(code), constants or {}, first_binding)
    except (LookupError, ValueError, TypeError, AttributeError, NameError, RecursionError) as error:
        raise invalid(f"its declarations contradict each other ({error!r})") from None


def _module(module: Declarations, values: Mapping[str, np.generic], first_binding: int) -> Module:
    entries = [entry for entry in module.by_op[Op.ENTRY_POINT] if entry[0] in STAGES]
    if not entries:
        raise CaseError("it has no vertex, fragment or compute entry point: give a shader of one of those stages")
    model, function, *rest = min(entries, key=lambda entry: STAGES[entry[0]] == "vertex")
    stage, name = STAGES[model], text_of(rest)
    used = rest[len(words_of(name)) :]
    sizes = _local_size_constants(module, function)
    constants = _constants(module, sizes)
    module.specialized = {each.number: values[name] for name, each in constants.items() if name in values}
    inputs, outputs = (
        variables_of(module, [each for each in module.variables(storage_class) if each[0] in used])
        for storage_class in (StorageClass.INPUT, StorageClass.OUTPUT)
    )
    reader, version = ResourceReader(module), int(module.words[1])
    resources = {
        variable: reader.resource(variable, kind, storage_class)
        for storage_class in DESCRIPTOR_CLASSES
        for variable, kind in module.variables(storage_class)
    }
    _renumber(module, resources, first_binding)
    pushed = (
        reader.resource(*each, StorageClass.PUSH_CONSTANT) for each in module.variables(StorageClass.PUSH_CONSTANT)
    )
    modes = (each[2:] for each in module.by_op[Op.EXECUTION_MODE] if each[:2] == [function, LOCAL_SIZE_MODE])
    return Module(
        code=module.words.tobytes(),
        version=(version >> 16, version >> 8 & 0xFF),
        stage=stage,
        entry_point=name,
        capabilities={operands[0] for operands in module.by_op[Op.CAPABILITY]},
        extensions=set(map(text_of, module.by_op[Op.EXTENSION])),
        resources=list(resources.values()),
        push_constants=next(pushed, None),
        constants=constants,
        local_size=[int(module.value(each)) for each in sizes] or next(modes, [1, 1, 1]),
        shared_bytes=sum(_packed_bytes(module, kind) for _, kind in module.variables(StorageClass.WORKGROUP)),
        inputs=sorted(inputs.values(), key=lambda each: each.varyings[0].location),
        outputs=list(outputs.values()),
        attachments=attachments_of(module, outputs) if stage == "fragment" else [],
        has_second_blend_source=any(module.decorations[each].get(Decoration.INDEX) for each in outputs),
        may_check_bounds=any(index != ELEMENTS for _, index in reader.flow.limits),
        built_ins={each[Decoration.BUILT_IN] for each in module.decorations.values() if Decoration.BUILT_IN in each},
    )


def _renumber(module: Declarations, resources: Mapping[int, Resource], first_binding: int) -> None:
    """Put the descriptors in set 0, and number them and the input attachments in order."""
    attachments = 0
    for binding, (variable, resource) in enumerate(resources.items(), first_binding):
        module.words[module.places[variable, Decoration.DESCRIPTOR_SET]] = 0
        module.words[module.places[variable, Decoration.BINDING]] = binding
        if resource.binding == "input":
            module.words[module.places[variable, Decoration.INPUT_ATTACHMENT_INDEX]] = attachments
            attachments += resource.count


def _decorated(module: Declarations, decoration: int) -> list[int]:
    """The types and constants that have a decoration."""
    return [each for each in module.declared if decoration in module.decorations.get(each, ())]


def _local_size_constants(module: Declarations, function: int) -> list[int]:
    """The constants that give the work group's size, if plain numbers do not."""
    for constant in _decorated(module, Decoration.BUILT_IN):
        if module.decorations[constant][Decoration.BUILT_IN] == BuiltIn.WORKGROUP_SIZE:
            return module.declared[constant][1][1:]
    modes = module.by_op[Op.EXECUTION_MODE_ID]
    return next((each[2:] for each in modes if each[:2] == [function, LOCAL_SIZE_ID_MODE]), [])


def _constants(module: Declarations, local_size: list[int]) -> dict[str, Constant]:
    """The specialization constants by name. Of those that share a SpecId, the first with a name speaks for all."""
    sizes = {constant: f"local_size_{axis}" for axis, constant in zip("xyz", local_size, strict=False)}
    found: dict[int, tuple[str, Constant]] = {}
    constants = _decorated(module, Decoration.SPEC_ID)
    for constant in sorted(constants, key=lambda each: (not module.names.get(each), each not in sizes)):
        number = module.decorations[constant][Decoration.SPEC_ID]
        name = module.names.get(constant) or sizes.get(constant) or f"constant_{number}"
        found.setdefault(number, (name, Constant(number, module.default(constant))))
    return dict(found.values())


def _packed_bytes(module: Declarations, kind: int) -> int:
    """The least that a type can take."""
    op, operands = module.declared[kind]
    if op == Op.STRUCT:
        return sum(_packed_bytes(module, member) for member in operands)
    if op in (Op.VECTOR, Op.MATRIX, Op.ARRAY):
        return (module.length(operands[1]) if op == Op.ARRAY else operands[1]) * _packed_bytes(module, operands[0])
    return module.dtype(kind).itemsize
