"""Small changes to a user's module, without which it would not link, or not give the same bytes twice."""

from functools import lru_cache

import numpy as np

from vkbench.shading.spirv.declarations import Declarations
from vkbench.shading.spirv.words import (
    FRAGMENT_MODEL,
    HEADER_WORDS,
    ID_BOUND_WORD,
    LINE_OPS,
    Decoration,
    Op,
    StorageClass,
    instruction,
    text_of,
    words_of,
)


@lru_cache(maxsize=64)
def with_outputs_zeroed(code: bytes) -> bytes:
    """The module with zeros stored first in its colours. A driver drops those that the shader overwrites.

    Many shaders leave alpha unassigned, which would otherwise hold whatever was in a register.
    """
    module = Declarations(code)
    entries = [entry for entry in module.by_op[Op.ENTRY_POINT] if entry[0] == FRAGMENT_MODEL]
    if not entries:
        return code
    words, constants, stores = module.words[:HEADER_WORDS].tolist(), [], []
    for variable, kind in module.variables(StorageClass.OUTPUT):
        if Decoration.LOCATION in module.decorations[variable] and variable in entries[0][3:]:
            constants += instruction(Op.NULL, kind, words[ID_BOUND_WORD])
            stores += instruction(Op.STORE, variable, words[ID_BOUND_WORD])
            words[ID_BOUND_WORD] += 1
    is_in_entry = False
    for op, operands in module.in_order:
        if op == Op.FUNCTION:
            words, constants, is_in_entry = words + constants, [], operands[1] == entries[0][1]
        elif is_in_entry and op not in (Op.LABEL, Op.VARIABLE, *LINE_OPS):
            words, is_in_entry = words + stores, False
        words += instruction(op, *operands)
    return np.array(words, "<u4").tobytes()


def without_unused_inputs(code: bytes) -> bytes:
    """The module without the inputs that it never reads, for which Vulkan would still need a vertex shader's output."""
    module = Declarations(code)
    used = {operand for _, operands in module.in_functions() for operand in operands}
    unused = {variable for variable, _ in module.variables(StorageClass.INPUT)} - used
    if not unused:
        return code
    words = module.words[:HEADER_WORDS].tolist()
    for op, operands in module.in_order:
        if op == Op.ENTRY_POINT:
            start = 2 + len(words_of(text_of(operands[2:])))
            operands = [*operands[:start], *(each for each in operands[start:] if each not in unused)]
        words += instruction(op, *operands)
    return np.array(words, "<u4").tobytes()


def with_variables_zeroed(code: bytes) -> bytes:
    """The module with zero as the first value of every variable that has none, as WebGL promises."""
    module = Declarations(code)
    header, declarations, functions = module.words[:HEADER_WORDS].tolist(), list[int](), list[int]()
    for op, operands in module.in_order:
        if op == Op.VARIABLE and operands[2:] in ([StorageClass.PRIVATE], [StorageClass.FUNCTION]):
            declarations += instruction(Op.NULL, module.declared[operands[0]][1][1], header[ID_BOUND_WORD])
            operands = [*operands, header[ID_BOUND_WORD]]
            header[ID_BOUND_WORD] += 1
        (functions if functions or op == Op.FUNCTION else declarations).extend(instruction(op, *operands))
    return np.array(header + declarations + functions, "<u4").tobytes()
