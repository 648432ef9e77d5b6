"""A module's instructions, sorted for look-up: names, decorations, types, and the values of constants."""

import operator
from collections import defaultdict
from collections.abc import Callable
from math import fmod
from typing import Any

import numpy as np

from vkbench.errors import CaseError
from vkbench.shading.spirv.words import (
    CONSTANT_OPS,
    HEADER_WORDS,
    LINE_OPS,
    MAGIC,
    Decoration,
    Op,
    instructions,
    invalid,
    text_of,
)

# What OpSpecConstantOp may do in a shader, by opcode.
UNSIGNED_OPERATIONS: dict[int, Callable[..., Any]] = {
    113: int, 128: operator.add, 130: operator.sub, 132: operator.mul, 134: operator.floordiv, 137: operator.mod,
    164: operator.eq, 165: operator.ne, 166: operator.or_, 167: operator.and_, 168: operator.not_,
    169: lambda condition, one, other: one if condition else other,
    170: operator.eq, 171: operator.ne, 172: operator.gt, 174: operator.ge, 176: operator.lt, 178: operator.le,
    194: operator.rshift, 196: lambda base, shift: base << shift % 64,
    197: operator.or_, 198: operator.xor, 199: operator.and_, 200: operator.invert,
}  # fmt: skip
SIGNED_OPERATIONS: dict[int, Callable[..., Any]] = {
    114: int, 126: operator.neg, 135: lambda one, other: int(one / other), 138: fmod, 139: operator.mod,
    173: operator.gt, 175: operator.ge, 177: operator.lt, 179: operator.le, 195: operator.rshift,
}  # fmt: skip


class Declarations:
    def __init__(self, code: bytes) -> None:
        if len(code) < 4 * HEADER_WORDS or len(code) % 4 or int.from_bytes(code[:4], "little") != MAGIC:
            raise invalid("the file does not start with SPIR-V's header, or is cut within a word")
        self.words = np.frombuffer(code, "<u4").copy()
        self.in_order: list[tuple[int, list[int]]] = []
        self.by_op: dict[int, list[list[int]]] = defaultdict(list)
        self.names: dict[object, str] = {}
        """The name of each id, and of each (struct, member)."""
        self.decorations: dict[object, dict[int, int]] = defaultdict(dict)
        self.places: dict[tuple[int, int], int] = {}
        """The index of the word that holds each decoration's value."""
        self.declared: dict[int, tuple[int, list[int]]] = {}
        """The opcode and the other operands of each type and constant."""
        self.specialized: dict[int, np.generic] = {}
        """The values that replace the defaults of specialization constants, by SpecId."""
        for at, op, operands in instructions(self.words.tolist()):
            self._note(at, op, operands)
        if not self.by_op[Op.FUNCTION] or len(self.by_op[Op.FUNCTION]) != len(self.by_op[Op.FUNCTION_END]):
            raise invalid("it is truncated")

    def _note(self, at: int, op: int, operands: list[int]) -> None:
        self.in_order.append((op, operands))
        self.by_op[op].append(operands)
        if op in CONSTANT_OPS:
            self.declared[operands[1]] = op, [operands[0], *operands[2:]]
        elif op == Op.NAME:
            self.names[operands[0]] = text_of(operands[1:])
        elif op == Op.MEMBER_NAME:
            self.names[operands[0], operands[1]] = text_of(operands[2:])
        elif op == Op.DECORATE:
            self.decorations[operands[0]][operands[1]] = operands[-1]
            self.places[operands[0], operands[1]] = at + 3
        elif op == Op.MEMBER_DECORATE:
            self.decorations[operands[0], operands[1]][operands[2]] = operands[-1]
        elif Op.VOID <= op <= Op.POINTER or op == Op.ACCELERATION_STRUCTURE:
            self.declared[operands[0]] = op, operands[1:]

    def in_functions(self) -> list[tuple[int, list[int]]]:
        start = [op for op, _ in self.in_order].index(Op.FUNCTION)
        return [each for each in self.in_order[start:] if each[0] not in LINE_OPS]

    def variables(self, storage_class: int) -> list[tuple[int, int]]:
        """The id and the type of each variable of a storage class."""
        return [
            (variable, self.declared[pointer][1][1])
            for pointer, variable, its_class, *_ in self.by_op[Op.VARIABLE]
            if its_class == storage_class
        ]

    def member_name(self, struct: int, index: int) -> str:
        return self.names.get((struct, index)) or f"member_{index}"

    def dtype(self, kind: int) -> np.dtype:
        """The type of a scalar. A pointer is a buffer's address."""
        op, operands = self.declared[kind]
        if op == Op.BOOL:
            return np.dtype(bool)
        if op == Op.POINTER:
            return np.dtype("<u8")
        if op not in (Op.INT, Op.FLOAT):
            raise TypeError(f"the type {kind} is no number")
        return np.dtype(f"<{'f' if op == Op.FLOAT else 'i' if operands[1] else 'u'}{operands[0] // 8}")

    def default(self, constant: int) -> np.generic:
        op, (kind, *words) = self.declared[constant]
        if op in (Op.TRUE, Op.FALSE, Op.SPEC_TRUE, Op.SPEC_FALSE):
            return np.bool_(op in (Op.TRUE, Op.SPEC_TRUE))
        return np.array(words or [0, 0], "<u4").view(self.dtype(kind))[0]

    def value(self, constant: int) -> Any:
        """The value of a constant, as a numpy scalar or a list of them, once the module is specialized."""
        op, (kind, *operands) = self.declared[constant]
        if op in (Op.COMPOSITE, Op.SPEC_COMPOSITE):
            return [self.value(each) for each in operands]
        if op == Op.SPEC_OPERATION:
            return self._computed(kind, *operands)
        return self.specialized.get(self.decorations[constant].get(Decoration.SPEC_ID, -1), self.default(constant))

    def _computed(self, kind: int, op: int, *operands: int) -> Any:
        if op == Op.EXTRACT:
            return np.array(self.value(operands[0]))[operands[1:]]
        letter = "i" if op in SIGNED_OPERATIONS else "u"
        numbers = [int(value.view(f"{letter}{value.itemsize}")) for value in map(self.value, operands)]
        try:
            result = (UNSIGNED_OPERATIONS | SIGNED_OPERATIONS)[op](*numbers)
        except ZeroDivisionError:
            raise CaseError("one of its array lengths divides by zero: set its constants to other values") from None
        return np.uint64(int(result) % 2**64).astype(self.dtype(kind))

    def length(self, constant: int) -> int:
        if (length := int(self.value(constant))) < 1:
            raise CaseError(f"one of its arrays has the length {length}: set its constants to other values")
        return length
