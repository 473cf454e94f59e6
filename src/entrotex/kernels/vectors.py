"""Fixed-length SIMD vectors for kernels. Numba has no such type, but LLVM fits them to any CPU.

Vectors take +, − and *, and float ones /, with another vector or a number on the right.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_CACHE_LINE = 64  # bytes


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


def address_of(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of array[index], which are the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def broadcast(context: Any, builder: Any, value: Any, source: Any, vector: Vector) -> Any:
    """A number of the type `source` in every lane, or a vector as it is."""
    if isinstance(source, Vector):
        return value
    zeros = context.get_value_type(vector)(None)
    number = context.cast(builder, value, source, vector.dtype)
    first = builder.insert_element(zeros, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, zeros, ir.VectorType(ir.IntType(32), vector.lanes)(None))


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
def load_one(_: Any, array: Any, index: Any) -> Any:
    """array[index], in a way that keeps LLVM from turning the loop into slow gathers."""

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        address = address_of(context, builder, *call)
        return builder.load_atomic(address, "unordered", align=array.dtype.bitwidth // 8)

    return array.dtype(array, types.intp), emit


@intrinsic
def as_floats(_: Any, vector: Any) -> Any:
    """A signed vector as float64."""
    floats = Vector(types.float64, vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], context.get_value_type(floats))

    return floats(vector), emit


@intrinsic
def add_lanes(_: Any, vector: Any) -> Any:
    """The sum of a float64 vector, half onto half, so that every CPU rounds alike."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, index = arguments[0], ir.IntType(32)
        while half := total.type.count // 2:
            picks = (ir.VectorType(index, half)(list(range(at, at + half))) for at in (0, half))
            total = builder.fadd(*(builder.shuffle_vector(total, total, pick) for pick in picks))
        return builder.extract_element(total, index(0))

    return types.float64(vector), emit


@intrinsic
def maximum(_: Any, first: Any, second: Any) -> Any:
    """The greater of two unsigned vectors, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.icmp_unsigned(">", *arguments), *arguments)

    return first(first, second), emit


@intrinsic
def add_where_equal(_: Any, vector: Any, first: Any, second: Any, amount: Any) -> Any:
    """vector + amount · (first == second), for integers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        more = builder.add(arguments[0], broadcast(context, builder, arguments[3], amount, vector))
        return builder.select(builder.icmp_unsigned("==", *arguments[1:3]), more, arguments[0])

    return vector(vector, first, second, amount), emit


@intrinsic
def any_above(_: Any, vector: Any, limit: Any) -> Any:
    """Whether any lane of an unsigned vector exceeds a number."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = _bits_above(context, builder, signature, arguments)
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(vector, limit), emit


@intrinsic
def count_above(_: Any, vector: Any, limit: Any) -> Any:
    """How many lanes of an unsigned vector exceed a number."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = _bits_above(context, builder, signature, arguments)
        return builder.ctpop(builder.zext(bits, ir.IntType(64)))

    return types.int64(vector, limit), emit


@intrinsic
def lanes_above(_: Any, vector: Any, limit: Any) -> Any:
    """A bit for each lane of an unsigned vector that exceeds a number."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(_bits_above(context, builder, signature, arguments), ir.IntType(64))

    return types.int64(vector, limit), emit


def _bits_above(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector, limit = signature.args
    limits = broadcast(context, builder, arguments[1], limit, vector)
    above = builder.icmp_unsigned(">", arguments[0], limits)
    return builder.bitcast(above, ir.IntType(vector.lanes))


def _define(operation: Callable[[Any, Any], Any], name: str) -> None:
    @type_callable(operation)
    def typer(_: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    @lower_builtin(operation, Vector, Vector)
    @lower_builtin(operation, Vector, types.Number)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, other = signature.args
        instruction = "f" + name if isinstance(vector.dtype, types.Float) else name
        right = broadcast(context, builder, arguments[1], other, vector)
        return getattr(builder, instruction)(arguments[0], right)


_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.mul, "mul")
_define(operator.truediv, "div")
