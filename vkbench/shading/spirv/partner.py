"""Writes the other stage of a pipeline, for a vertex or a fragment shader that comes alone. It needs no compiler."""

from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

from vkbench.gpu.pipelines import Spirv
from vkbench.shading.spirv.module import Members, Module, Numbers, Repeated, Type, Variable
from vkbench.shading.spirv.words import (
    FRAGMENT_MODEL,
    MAGIC,
    VERTEX_MODEL,
    BuiltIn,
    Decoration,
    Op,
    StorageClass,
    instruction,
    words_of,
)

SPIRV_1_3 = 0x10300
ORIGIN_UPPER_LEFT, LOGICAL, GLSL_MEMORY = 7, 0, 1
SHADER_CAPABILITY, INPUT_OUTPUT_16 = 1, 4436
# The capabilities of numbers that are not of 32 bits.
CAPABILITIES = {"f2": (INPUT_OUTPUT_16,), "i2": (INPUT_OUTPUT_16,), "u2": (INPUT_OUTPUT_16,)}
CAPABILITIES |= {"f8": (10,), "i8": (11,), "u8": (11,)}
RESIZING = {"f": Op.FLOAT_CONVERT, "i": Op.SIGNED_CONVERT, "u": Op.UNSIGNED_CONVERT}
FROM_FLOAT = {"i": Op.FLOAT_TO_SIGNED, "u": Op.FLOAT_TO_UNSIGNED}
TO_FLOAT = {"i": Op.SIGNED_TO_FLOAT, "u": Op.UNSIGNED_TO_FLOAT}
FLOAT, INT = np.dtype("<f4"), np.dtype("<i4")
VEC4 = Numbers(FLOAT, 4)


def vertex_for(fragment: Module) -> Spirv:
    """A vertex shader that passes on attributes of four floats: the position, and then each of the `varyings`."""
    writer, locations = _Writer(), count()

    def attribute() -> int:
        return writer.compute(Op.LOAD, VEC4, writer.variable(StorageClass.INPUT, VEC4, next(locations)))

    position = writer.variable(StorageClass.OUTPUT, VEC4, None)
    writer.decorate(position, Decoration.BUILT_IN, BuiltIn.POSITION)
    writer.store(position, attribute())
    for pointer, numbers in writer.mirrored(StorageClass.OUTPUT, fragment.inputs):
        floats, whole = Numbers(FLOAT, numbers.size), attribute()
        if numbers.size == 1:
            value = writer.compute(Op.EXTRACT, floats, whole, 0)
        else:
            value = writer.compute(Op.SHUFFLE, floats, whole, whole, *range(numbers.size))
        if (kind := numbers.dtype.kind) != "f":
            value = writer.compute(FROM_FLOAT[kind], Numbers(np.dtype(f"<{kind}4"), numbers.size), value)
        if numbers.dtype.itemsize != 4:
            value = writer.compute(RESIZING[kind], numbers, value)
        writer.store(pointer, value)
    return Spirv("generated.vert", writer.code(VERTEX_MODEL), "main", (), 0)


def fragment_for(vertex: Module) -> Spirv:
    """A fragment shader that adds up all of the outputs into location 0, so that a driver can remove none of them."""
    writer = _Writer()
    total = writer.declare(Op.NULL, writer.type(VEC4))
    for pointer, numbers in writer.mirrored(StorageClass.INPUT, vertex.outputs):
        value, kind = writer.compute(Op.LOAD, numbers, pointer), numbers.dtype.kind
        if numbers.dtype.itemsize != 4:
            value = writer.compute(RESIZING[kind], Numbers(np.dtype(f"<{kind}4"), numbers.size), value)
        if kind != "f":
            value = writer.compute(TO_FLOAT[kind], Numbers(FLOAT, numbers.size), value)
        if numbers.size == 1:
            value = writer.compute(Op.CONSTRUCT, VEC4, value, value, value, value)
        else:
            value = writer.compute(Op.SHUFFLE, VEC4, value, value, *(index % numbers.size for index in range(4)))
        total = writer.compute(Op.FLOAT_ADD, VEC4, total, value)
    writer.store(writer.variable(StorageClass.OUTPUT, VEC4, 0), total)
    return Spirv("generated.frag", writer.code(FRAGMENT_MODEL), "main", (), 0)


class _Writer:
    """A module of one function without branches."""

    def __init__(self) -> None:
        self._ids = count(1)
        self._capabilities = {SHADER_CAPABILITY}
        self._interface: list[int] = []
        self._decorations: list[int] = []
        self._declarations: list[int] = []
        self._body: list[int] = []
        self._declared: dict[tuple[int, ...], int] = {}

    def declare(self, op: int, *operands: int) -> int:
        """A type or a constant. Each is declared once, except for structs, which have their own decorations."""
        if (op, *operands) not in self._declared or op == Op.STRUCT:
            result = self._declared[op, *operands] = next(self._ids)
            is_constant = op in (Op.CONSTANT, Op.NULL)
            words = (operands[0], result, *operands[1:]) if is_constant else (result, *operands)
            self._declarations += instruction(op, *words)
        return self._declared[op, *operands]

    def decorate(self, target: int, *decoration: int) -> None:
        self._decorations += instruction(Op.DECORATE, target, *decoration)

    def _integer(self, value: int) -> int:
        return self.declare(Op.CONSTANT, self.type(Numbers(INT, 1)), value)

    def type(self, kind: Type) -> int:
        if isinstance(kind, Members):
            struct = self.declare(Op.STRUCT, *map(self.type, kind.types))
            if kind.is_block:
                self.decorate(struct, Decoration.BLOCK)
            for index, location in enumerate(kind.locations):
                if location is not None:
                    self._decorations += instruction(Op.MEMBER_DECORATE, struct, index, Decoration.LOCATION, location)
            return struct
        if isinstance(kind, Repeated):
            if kind.is_matrix:
                return self.declare(Op.MATRIX, self.type(kind.element), kind.length)
            return self.declare(Op.ARRAY, self.type(kind.element), self._integer(kind.length))
        dtype, bits = kind.dtype, 8 * kind.dtype.itemsize
        self._capabilities.update(CAPABILITIES.get(dtype.str[1:], ()))
        scalar = self.declare(Op.FLOAT, bits) if dtype.kind == "f" else self.declare(Op.INT, bits, dtype.kind == "i")
        return scalar if kind.size == 1 else self.declare(Op.VECTOR, scalar, kind.size)

    def variable(self, storage_class: int, kind: Type, location: int | None) -> int:
        pointer, variable = self.declare(Op.POINTER, storage_class, self.type(kind)), next(self._ids)
        self._declarations += instruction(Op.VARIABLE, pointer, variable, storage_class)
        self._interface.append(variable)
        if location is not None:
            self.decorate(variable, Decoration.LOCATION, location)
        return variable

    def mirrored(self, storage_class: int, others: Iterable[Variable]) -> Iterator[tuple[int, Numbers]]:
        """Declare variables that match those of the other stage, and yield a pointer to each of their varyings."""
        for other in others:
            variable = self.variable(storage_class, other.type, other.location)
            if other.component:
                self.decorate(variable, Decoration.COMPONENT, other.component)
            if any(each.numbers.dtype.kind != "f" or each.numbers.dtype.itemsize == 8 for each in other.varyings):
                self.decorate(variable, Decoration.FLAT)
            for each in other.varyings:
                pointer = self.declare(Op.POINTER, storage_class, self.type(each.numbers))
                indices = list(map(self._integer, each.path))
                yield self._result(Op.ACCESS_CHAIN, pointer, variable, *indices) if indices else variable, each.numbers

    def compute(self, op: int, kind: Type, *operands: int) -> int:
        return self._result(op, self.type(kind), *operands)

    def _result(self, op: int, kind: int, *operands: int) -> int:
        result = next(self._ids)
        self._body += instruction(op, kind, result, *operands)
        return result

    def store(self, pointer: int, value: int) -> None:
        self._body += instruction(Op.STORE, pointer, value)

    def code(self, model: int) -> bytes:
        void = self.declare(Op.VOID)
        signature, main, label = self.declare(Op.FUNCTION_TYPE, void), next(self._ids), next(self._ids)
        parts = [
            [MAGIC, SPIRV_1_3, 0, next(self._ids), 0],
            *(instruction(Op.CAPABILITY, each) for each in sorted(self._capabilities)),
            instruction(Op.MEMORY_MODEL, LOGICAL, GLSL_MEMORY),
            instruction(Op.ENTRY_POINT, model, main, *words_of("main"), *self._interface),
            instruction(Op.EXECUTION_MODE, main, ORIGIN_UPPER_LEFT) if model == FRAGMENT_MODEL else [],
            self._decorations,
            self._declarations,
            instruction(Op.FUNCTION, void, main, 0, signature),
            instruction(Op.LABEL, label),
            self._body,
            instruction(Op.RETURN),
            instruction(Op.FUNCTION_END),
        ]
        return np.array([word for part in parts for word in part], "<u4").tobytes()
