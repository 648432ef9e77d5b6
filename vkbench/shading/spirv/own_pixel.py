"""Finds the textures that a fragment shader reads only at its own pixel, and makes input attachments of them."""

from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np

from vkbench.shading.spirv.declarations import Declarations
from vkbench.shading.spirv.flow import CHAINS
from vkbench.shading.spirv.words import (
    HEADER_WORDS,
    ID_BOUND_WORD,
    STORAGE_USE,
    SUBPASS_DIMENSION,
    BuiltIn,
    Decoration,
    Op,
    StorageClass,
    instruction,
)

INPUT_ATTACHMENT_CAPABILITY = 40
# What each number of a value is known to be: the pixel's centre x and y, its column i and row j, or its u and v.
CENTRE, PIXEL, COORDINATES, UNKNOWN = "xy", "ij", "uv", "?"
# The lookups, and the coordinates at which each reads its own pixel.
LOOKUPS = {Op.IMAGE_FETCH: PIXEL, Op.SAMPLE: COORDINATES, Op.SAMPLE_AT_LOD: COORDINATES}
# Bias and Lod change nothing in an image of one level. Any other operand of a lookup may.
LOD_OPERANDS = 0b11
HANDLES = (Op.LOAD, Op.IMAGE_OF, Op.COMBINE)


def with_input_attachments(code: bytes, bindings: Collection[int], uv_locations: Collection[int]) -> bytes | None:
    """The module with input attachments for the textures of these bindings, or None if one is read anywhere else.

    The inputs at `uv_locations` run from 0 to 1 over the frame.
    """
    module = Declarations(code)
    textures = {
        variable: kind
        for variable, kind in module.variables(StorageClass.UNIFORM_CONSTANT)
        if module.decorations[variable][Decoration.BINDING] in bindings
    }
    body, handles = module.in_functions(), {variable: variable for variable in textures}
    known = _known_values(module, body, uv_locations)
    for op, operands in body:
        if op in HANDLES and operands[2] in handles:
            handles[operands[1]] = handles[operands[2]]
        elif op in LOOKUPS and operands[2] in handles:
            if known.get(operands[3], "")[:2] != LOOKUPS[Op(op)] or sum(operands[4:5]) & ~LOD_OPERANDS:
                return None
        elif not handles.keys().isdisjoint(_without_literals(op, operands)):
            return None
    return _rewritten(module, textures, handles)


def _without_literals(op: int, operands: list[int]) -> list[int]:
    """The operands that may be a texture. A literal that is left among them can only prevent a merge."""
    if op in (Op.VARIABLE, Op.SHUFFLE, Op.EXTRACT, Op.INSERT, Op.SWITCH):
        return operands[2:3] if op == Op.INSERT else []
    return operands[4:] if op == Op.EXT_INST else operands


def _known_values(
    module: Declarations, body: list[tuple[int, list[int]]], uv_locations: Collection[int]
) -> dict[int, str]:
    """A letter for each number of the values that follow from the pixel's place alone."""
    known = {}
    for variable, _ in module.variables(StorageClass.INPUT):
        if module.decorations[variable].get(Decoration.BUILT_IN) == BuiltIn.FRAG_COORD:
            known[variable] = CENTRE + 2 * UNKNOWN
        elif module.decorations[variable].get(Decoration.LOCATION) in uv_locations:
            known[variable] = COORDINATES
    changes = Counter(_changed_variables(body))
    for op, operands in body:
        first = known.get(operands[2], "") if len(operands) > 2 else ""
        if op == Op.STORE and changes[operands[0]] == 1 and operands[1] in known:
            known[operands[0]] = known[operands[1]]
        elif op in (Op.LOAD, Op.COPY_OBJECT, Op.BITCAST) and first:
            known[operands[1]] = first
        elif op in (Op.FLOAT_TO_SIGNED, Op.FLOAT_TO_UNSIGNED) and first:
            known[operands[1]] = "".join(dict(zip(CENTRE, PIXEL, strict=True)).get(each, UNKNOWN) for each in first)
        elif op == Op.EXTRACT and first:
            known[operands[1]] = first[operands[3] :][:1] or UNKNOWN
        elif op in CHAINS and first and operands[3] in module.declared:
            known[operands[1]] = first[int(module.value(operands[3])) :][:1] or UNKNOWN
        elif op == Op.SHUFFLE and first:
            known[operands[1]] = "".join(first[index:][:1] or UNKNOWN for index in operands[4:])
        elif op == Op.CONSTRUCT and first:
            known[operands[1]] = "".join(known.get(each, 4 * UNKNOWN) for each in operands[2:])
    return known


def _changed_variables(body: list[tuple[int, list[int]]]) -> Iterator[int]:
    """A variable for each instruction that may change it, or a part of it."""
    bases = {operands[1]: operands[2] for op, operands in body if op in CHAINS}
    for op, operands in body:
        if op in (Op.STORE, Op.COPY_MEMORY):
            yield bases.get(operands[0], operands[0])
        elif op in (Op.FUNCTION_CALL, Op.EXT_INST):
            yield from (bases.get(each, each) for each in operands[3:])


def _rewritten(module: Declarations, textures: dict[int, int], handles: dict[int, int]) -> bytes:
    words = [*module.words[:HEADER_WORDS].tolist(), *instruction(Op.CAPABILITY, INPUT_ATTACHMENT_CAPABILITY)]
    types = {(op, *operands): number for number, (op, operands) in module.declared.items()}
    added: list[int] = []

    def new_id() -> int:
        words[ID_BOUND_WORD] += 1
        return words[ID_BOUND_WORD] - 1

    def declare(op: int, *operands: int) -> int:
        if (op, *operands) not in types:
            types[op, *operands] = new_id()
            added.extend(instruction(op, types[op, *operands], *operands))
        return types[op, *operands]

    pair, origin, images = declare(Op.VECTOR, declare(Op.INT, 32, 1), 2), new_id(), {}
    added += instruction(Op.NULL, pair, origin)
    for variable, kind in textures.items():
        op, (scalar, *_) = module.declared[kind]
        scalar = scalar if op == Op.IMAGE else module.declared[scalar][1][0]
        images[variable] = declare(Op.IMAGE, scalar, SUBPASS_DIMENSION, 0, 0, 0, STORAGE_USE, 0)
        pointer = declare(Op.POINTER, StorageClass.UNIFORM_CONSTANT, images[variable])
        added += instruction(Op.VARIABLE, pointer, variable, StorageClass.UNIFORM_CONSTANT)
    for op, operands in module.in_order:
        if op == Op.FUNCTION:
            words += added
            added = []
        elif op == Op.DECORATE and operands[0] in textures and operands[1] == Decoration.BINDING:
            words += instruction(op, operands[0], Decoration.INPUT_ATTACHMENT_INDEX, 0)
        elif op == Op.VARIABLE and operands[1] in textures:
            continue
        elif op in HANDLES and operands[1] in handles:
            op, operands = op if op == Op.LOAD else Op.COPY_OBJECT, [images[handles[operands[1]]], *operands[1:3]]
        elif op in LOOKUPS and operands[2] in handles:
            op, operands = Op.IMAGE_READ, [*operands[:3], origin]
        words += instruction(op, *operands)
    return np.array(words, "<u4").tobytes()
