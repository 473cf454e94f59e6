"""Fixed-length SIMD vectors for kernels. Numba has no such type, but LLVM fits them to any CPU.

A vector goes on the left of an operator, and another vector or a number on its right. All take
+, − and *; floats take /, and integers &, | and <<. Comparing with ==, != or > gives a *mask*.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from entrotex.kernels.instructions import address_of

_CACHE_LINE = 64  # bytes
_INDEX = ir.IntType(32)  # of a lane


def aligned_zeros(size: int, dtype: Any) -> np.ndarray:
    """Zeros that begin a cache line, so that no vector straddles two."""
    raw = np.zeros(size + _CACHE_LINE, dtype)
    return raw[-raw.ctypes.data % _CACHE_LINE // raw.itemsize :][:size]


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """array[index : index + lanes] of a contiguous array; `lanes` is a constant."""
    vector = Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        pointer = context.get_value_type(vector).as_pointer()
        return builder.load(builder.bitcast(address_of(context, builder, *call), pointer), align=1)

    return vector(array, types.intp, lanes), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector, or one number of the array's type, to a contiguous array at `index`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, value = address_of(context, builder, signature, arguments), arguments[2]
        builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)

    return types.void(array, types.intp, vector), emit


@intrinsic
def lane_numbers(_: Any, like: Any) -> Any:
    """0, 1, 2 and so on, in a vector of the same type."""
    return like(like), lambda context, *_: context.get_value_type(like)(list(range(like.lanes)))


@intrinsic
def as_floats(_: Any, vector: Any) -> Any:
    """A signed vector as float64."""
    floats = Vector(types.float64, vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], context.get_value_type(floats))

    return floats(vector), emit


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """As in NumPy. `chosen` is a vector, and `other` a vector or a number."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        others = _broadcast(context, builder, arguments[2], other, chosen)
        return builder.select(*arguments[:2], others)

    return chosen(mask, chosen, other), emit


@intrinsic
def maximum(_: Any, first: Any, second: Any) -> Any:
    """The greater of two vectors, lane by lane."""
    return first(first, second), _choosing(">", first)


@intrinsic
def minimum(_: Any, first: Any, second: Any) -> Any:
    """The lesser of two vectors, lane by lane."""
    return first(first, second), _choosing("<", first)


@intrinsic(prefer_literal=True)
def shifted(_: Any, vector: Any, by: Any, fill: Any) -> Any:
    """Each lane moved up `by` a constant number of places, or down if that is negative."""
    if not isinstance(by, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sources = [(lane - by.literal_value) % (2 * vector.lanes) for lane in range(vector.lanes)]
        fills = _broadcast(context, builder, arguments[2], fill, vector)
        return shuffled(builder, arguments[0], sources, fills)

    return vector(vector, by, fill), emit


@intrinsic
def mask_bits(_: Any, mask: Any) -> Any:
    """A number with a bit for each lane that is set. It is 0 if none is."""
    return types.int64(mask), lambda context, builder, _, masks: _bits(builder, *masks)


@intrinsic
def count_set(_: Any, mask: Any) -> Any:
    """How many lanes of a mask are set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(_bits(builder, *arguments))

    return types.int64(mask), emit


@intrinsic
def add_lanes(_: Any, vector: Any) -> Any:
    """The sum of a float vector, half onto half, so that every CPU rounds alike."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _reduce(builder, arguments[0], builder.fadd)

    return vector.dtype(vector), emit


@intrinsic
def highest(_: Any, vector: Any) -> Any:
    """The greatest lane of a signed vector, as int64."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        greater = _choosing(">", vector)
        lane = _reduce(builder, arguments[0], lambda *both: greater(context, builder, None, both))
        return context.cast(builder, lane, vector.dtype, types.int64)

    return types.int64(vector), emit


def shuffled(builder: Any, first: Any, lanes: Any, second: Any = None) -> Any:
    """LLVM's code for some `lanes` of a vector. Those of a `second` one are numbered on."""
    picks = ir.VectorType(_INDEX, len(lanes))(list(lanes))
    return builder.shuffle_vector(first, second or first, picks)


def _broadcast(context: Any, builder: Any, value: Any, source: Any, vector: Vector) -> Any:
    """A number of the type `source` in every lane, or a vector as it is."""
    if isinstance(source, Vector):
        return value
    number = context.cast(builder, value, source, vector.dtype)
    zeros = context.get_value_type(vector)(None)
    first = builder.insert_element(zeros, number, _INDEX(0))
    return builder.shuffle_vector(first, zeros, ir.VectorType(_INDEX, vector.lanes)(None))


def _bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), ir.IntType(64))


def _reduce(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while half := vector.type.count // 2:
        vector = combine(*(shuffled(builder, vector, range(at, at + half)) for at in (0, half)))
    return builder.extract_element(vector, _INDEX(0))


def _compare(builder: Any, sign: str, vector: Vector, operands: Any) -> Any:
    if isinstance(vector.dtype, types.Float):
        return builder.fcmp_ordered(sign, *operands)
    return (builder.icmp_signed if vector.dtype.signed else builder.icmp_unsigned)(sign, *operands)


def _choosing(sign: str, vector: Vector) -> Callable[..., Any]:
    return lambda _, builder, __, both: builder.select(_compare(builder, sign, vector, both), *both)


_ARITHMETIC = {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.truediv: "div",
    operator.and_: "and_",
    operator.or_: "or_",
    operator.lshift: "shl",
}
_COMPARISONS = {operator.eq: "==", operator.ne: "!=", operator.gt: ">"}


def _define(operation: Any) -> None:
    def result(left: Any, right: Any) -> Any:
        if not isinstance(left, Vector):
            return None
        return Vector(types.boolean, left.lanes) if operation in _COMPARISONS else left

    type_callable(operation)(lambda _: result)

    @lower_builtin(operation, Vector, Vector)
    @lower_builtin(operation, Vector, types.Number)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, other = signature.args
        operands = arguments[0], _broadcast(context, builder, arguments[1], other, vector)
        if operation in _COMPARISONS:
            return _compare(builder, _COMPARISONS[operation], vector, operands)
        prefix = "f" if isinstance(vector.dtype, types.Float) else ""
        return getattr(builder, prefix + _ARITHMETIC[operation])(*operands)


for _operation in (*_ARITHMETIC, *_COMPARISONS):
    _define(_operation)
