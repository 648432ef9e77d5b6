"""A numba type that holds one int16 for each texel of a 4x4 block, row by row, in SIMD registers.

numba widens all integer arithmetic to 64 bits, which keeps LLVM from vectorising a decoder by itself. Values of this
type take + - * & | ^ << >> and mix with plain integers, of which the low 16 bits are used. They exist only inside
compiled functions.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Lanes = Any
INT16, INT32 = ir.IntType(16), ir.IntType(32)
OPERATORS = {
    operator.add: "add", operator.sub: "sub", operator.mul: "mul", operator.and_: "and_",
    operator.or_: "or_", operator.xor: "xor", operator.lshift: "shl", operator.rshift: "ashr",
}  # fmt: skip


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("BlockLanes")


LANES = LanesType()


@register_model(LanesType)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.VectorType(INT16, 16))


def _pick(builder: Any, first: Any, second: Any, order: Iterable[int]) -> Any:
    indices = list(order)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, len(indices)), indices))


def _spread(builder: Any, scalars: Any, order: Iterable[int]) -> Any:
    vector = ir.Constant(ir.VectorType(INT16, len(scalars)), ir.Undefined)
    for index, scalar in enumerate(scalars):
        vector = builder.insert_element(vector, builder.trunc(scalar, INT16), INT32(index))
    return _pick(builder, vector, vector, order)


def _lanewise(build: Callable[..., Any]) -> Callable[..., Any]:
    """A code generator that hands `build` its arguments as vectors."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_vector = [isinstance(argument.type, ir.VectorType) for argument in arguments]
        pairs = zip(arguments, is_vector, strict=True)
        return build(builder, *(each if vector else _spread(builder, [each], [0] * 16) for each, vector in pairs))

    return generate


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    type_callable(function)(lambda context: lambda left, right: LANES if LANES in (left, right) else None)
    generate = _lanewise(lambda builder, left, right: getattr(builder, instruction)(left, right))
    for kinds in ((LanesType, LanesType), (LanesType, types.Integer), (types.Integer, LanesType)):
        lower_builtin(function, *kinds)(generate)


for _function, _instruction in OPERATORS.items():
    _define_operator(_function, _instruction)


def _intrinsic(define: Callable[..., Any]) -> Callable[..., Any]:
    """numba's decorator, without the typing context in the signature that callers see."""
    return intrinsic(define)


def _four_values(order: list[int]) -> tuple[Any, Callable[..., Any]]:
    return LANES(*[types.int64] * 4), lambda context, builder, signature, values: _spread(builder, values, order)


@_intrinsic
def by_column(context: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    return _four_values([texel % 4 for texel in range(16)])


@_intrinsic
def by_row(context: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    return _four_values([texel // 4 for texel in range(16)])


@_intrinsic
def where(context: Any, test: Any, if_set: Any, if_zero: Any) -> Any:
    def build(builder: Any, test: Any, if_set: Any, if_zero: Any) -> Any:
        return builder.select(builder.icmp_signed("!=", test, test.type(None)), if_set, if_zero)

    return LANES(test, if_set, if_zero), _lanewise(build)


@_intrinsic
def clamp(context: Any, values: Any, low: Any, high: Any) -> Any:
    def build(builder: Any, values: Any, low: Any, high: Any) -> Any:
        raised = builder.select(builder.icmp_signed("<", values, low), low, values)
        return builder.select(builder.icmp_signed(">", raised, high), high, raised)

    return LANES(values, low, high), _lanewise(build)


@_intrinsic
def store(context: Any, texels: Any, row: Any, column: Any, channels: Any) -> Any:
    """Writes a tuple of one or two channels to a block of C-ordered uint16 (height, width, channels) texels."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(texels)(context, builder, arguments[0])
        vectors = cgutils.unpack_tuple(builder, arguments[3])
        count, index = len(vectors), arguments[1].type
        row_length = builder.mul(builder.extract_value(array.shape, 1), index(count))
        start = builder.mul(builder.mul(arguments[1], row_length), index(4))
        start = builder.add(start, builder.mul(arguments[2], index(4 * count)))
        for y in range(4):
            order = [16 * channel + 4 * y + x for x in range(4) for channel in range(count)]
            line = _pick(builder, vectors[0], vectors[-1], order)
            address = builder.gep(array.data, [builder.add(start, builder.mul(row_length, index(y)))])
            builder.store(line, builder.bitcast(address, line.type.as_pointer()), align=2)

    return types.void(texels, types.intp, types.intp, channels), generate


@_intrinsic
def swap_bytes(context: Any, word: Any) -> Any:
    """A word that was read as little-endian, as the big-endian one that it is."""
    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.bswap(arguments[0])
