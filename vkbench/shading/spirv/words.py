"""SPIR-V's instructions as words, and the numbers that its specification gives to names."""

from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum

import numpy as np

from vkbench.errors import CaseError

MAGIC, HEADER_WORDS, ID_BOUND_WORD = 0x07230203, 5, 3
# OpLine and OpNoLine.
LINE_OPS = (8, 317)
BUFFER_DIMENSION, SUBPASS_DIMENSION, STORAGE_USE = 5, 6, 2
VERTEX_MODEL, FRAGMENT_MODEL, COMPUTE_MODEL = 0, 4, 5
STAGES = {VERTEX_MODEL: "vertex", FRAGMENT_MODEL: "fragment", COMPUTE_MODEL: "compute"}
HLSL, SLANG = 5, 11


# fmt: off
class Op(IntEnum):
    SOURCE, NAME, MEMBER_NAME, STRING, EXTENSION, EXT_INST = 3, 5, 6, 7, 10, 12
    MEMORY_MODEL, ENTRY_POINT, EXECUTION_MODE, CAPABILITY = 14, 15, 16, 17
    VOID, BOOL, INT, FLOAT, VECTOR, MATRIX, IMAGE, SAMPLER, SAMPLED_IMAGE = range(19, 28)
    ARRAY, RUNTIME_ARRAY, STRUCT, POINTER, FUNCTION_TYPE, ACCELERATION_STRUCTURE = 28, 29, 30, 32, 33, 5341
    TRUE, FALSE, CONSTANT, COMPOSITE, NULL = 41, 42, 43, 44, 46
    SPEC_TRUE, SPEC_FALSE, SPEC_CONSTANT, SPEC_COMPOSITE, SPEC_OPERATION = range(48, 53)
    FUNCTION, PARAMETER, FUNCTION_END, FUNCTION_CALL = range(54, 58)
    VARIABLE, TEXEL_POINTER, LOAD, STORE, COPY_MEMORY = range(59, 64)
    ACCESS_CHAIN, IN_BOUNDS_CHAIN, ARRAY_LENGTH, DECORATE, MEMBER_DECORATE = 65, 66, 68, 71, 72
    SHUFFLE, CONSTRUCT, EXTRACT, INSERT, COPY_OBJECT, COMBINE, SWITCH = 79, 80, 81, 82, 83, 86, 251
    SAMPLE, SAMPLE_AT_LOD, IMAGE_FETCH, IMAGE_READ, IMAGE_WRITE, IMAGE_OF = 87, 88, 95, 98, 99, 100
    FLOAT_TO_UNSIGNED, FLOAT_TO_SIGNED, SIGNED_TO_FLOAT, UNSIGNED_TO_FLOAT = range(109, 113)
    UNSIGNED_CONVERT, SIGNED_CONVERT, FLOAT_CONVERT, BITCAST, FLOAT_ADD = 113, 114, 115, 124, 129
    ATOMIC_STORE, PHI, LOOP_MERGE, LABEL, BRANCH_CONDITIONAL, RETURN, RETURN_VALUE = 228, 245, 246, 248, 250, 253, 254
    MODULE_PROCESSED, EXECUTION_MODE_ID, COPY_LOGICAL = 330, 331, 400


class Decoration(IntEnum):
    SPEC_ID, BLOCK, BUFFER_BLOCK, ROW_MAJOR, ARRAY_STRIDE, MATRIX_STRIDE, BUILT_IN = 1, 2, 3, 4, 6, 7, 11
    FLAT, LOCATION, COMPONENT, INDEX = 14, 30, 31, 32
    BINDING, DESCRIPTOR_SET, OFFSET, INPUT_ATTACHMENT_INDEX, PER_VERTEX = 33, 34, 35, 43, 5285
# fmt: on


CONSTANT_OPS = range(Op.TRUE, Op.SPEC_OPERATION + 1)


class BuiltIn(IntEnum):
    POSITION, FRAG_COORD, FRAG_DEPTH, NUM_WORKGROUPS, WORKGROUP_SIZE = 0, 15, 22, 24, 25


class StorageClass(IntEnum):
    UNIFORM_CONSTANT, INPUT, UNIFORM, OUTPUT, WORKGROUP = range(5)
    PRIVATE, FUNCTION, PUSH_CONSTANT, STORAGE_BUFFER = 6, 7, 9, 12


def invalid(why: str) -> CaseError:
    return CaseError(f"invalid SPIR-V: {why}. Compile it again, or give its source")


def text_of(words: Sequence[int]) -> str:
    return np.array(words, "<u4").tobytes().partition(b"\0")[0].decode(errors="replace")


def words_of(text: str) -> list[int]:
    data = text.encode()
    return np.frombuffer(data + bytes(4 - len(data) % 4), "<u4").tolist()


def instruction(op: int, *operands: int) -> list[int]:
    return [len(operands) + 1 << 16 | op, *operands]


def instructions(words: list[int]) -> Iterator[tuple[int, int, list[int]]]:
    """The index of each instruction's first word, its opcode and its operands."""
    at = HEADER_WORDS
    while at < len(words):
        length, op = divmod(words[at], 1 << 16)
        if not 0 < length <= len(words) - at:
            raise invalid(f"the instruction at word {at} is damaged or truncated")
        yield at, op, words[at + 1 : at + length]
        at += length


def with_slang_as_hlsl(code: bytes) -> bytes:
    """The module without Slang's number as its source language, which older validators and drivers refuse."""
    slang, hlsl = (np.array(instruction(Op.SOURCE, each, 1), "<u4").tobytes() for each in (SLANG, HLSL))
    return code.replace(slang, hlsl, 1)


def with_strings_changed(code: bytes, change: Callable[[str], str]) -> bytes:
    """The module with each debug string changed, and without the record of the compiler's command line."""
    words = np.frombuffer(code, "<u4").tolist()
    kept = words[:HEADER_WORDS]
    for _, op, operands in instructions(words):
        if op == Op.STRING:
            operands[1:] = words_of(change(text_of(operands[1:])))
        if op != Op.MODULE_PROCESSED:
            kept += instruction(op, *operands)
    return np.array(kept, "<u4").tobytes()
