"""RGBA as one SIMD register inside numba code, which is twice as fast as four scalars. Has + - and * by a number."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.extending import models, overload, register_model

# numba's annotation counts the typing context as an argument, which callers do not pass.
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, 4)


class RgbaType(types.Type):
    def __init__(self) -> None:
        super().__init__("rgba")


RGBA = RgbaType()


@register_model(RgbaType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [index])


def _holds_rgba(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    """The `index`th four floats of a contiguous float32 array, unchecked."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (RGBA(array, index), build) if _holds_rgba(array) else None


@intrinsic
def store(_typing: Any, array: Any, index: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return (types.none(array, index, RGBA), build) if _holds_rgba(array) else None


def _as_vector(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == RGBA:
        return value
    first = builder.insert_element(_VECTOR(None), context.cast(builder, value, numba_type, types.float32), _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, 4)(None))


def _lanewise(emit: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """An intrinsic's signature and builder. An argument that is a number stands for four of it."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(
            builder, *(_as_vector(context, builder, *pair) for pair in zip(values, signature.args, strict=True))
        )

    return RGBA(*arguments), build


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    function_type = ir.FunctionType(_VECTOR, [_VECTOR] * len(vectors))
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.v4f32"), vectors)


@intrinsic
def splat(_typing: Any, value: Any) -> Any:
    return _lanewise(lambda _builder, vector: vector, (value,))


@intrinsic
def lerp(_typing: Any, start: Any, end: Any, weight: Any) -> Any:
    return _lanewise(lambda builder, a, b, t: _call(builder, "fmuladd", builder.fsub(b, a), t, a), (start, end, weight))


@intrinsic
def minimum(_typing: Any, first: Any, second: Any) -> Any:
    return _lanewise(lambda builder, a, b: _call(builder, "minnum", a, b), (first, second))


@intrinsic
def maximum(_typing: Any, first: Any, second: Any) -> Any:
    return _lanewise(lambda builder, a, b: _call(builder, "maxnum", a, b), (first, second))


def _define_operator(instruction: str, *operators: Callable[..., Any]) -> None:
    @intrinsic
    def apply(_typing: Any, left: Any, right: Any) -> Any:
        return _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)), (left, right))

    for each in operators:
        overload(each)(lambda left, right: (lambda left, right: apply(left, right)) if RGBA in (left, right) else None)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
