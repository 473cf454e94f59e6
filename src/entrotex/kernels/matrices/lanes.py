"""Choices among the lanes of integer vectors, without branches.

Vectors compare with ==, != and >, which gives a mask. They also take &, |, << and >>.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, type_callable

from entrotex.kernels.vectors import Vector, address_of, broadcast

LANES = 16


@intrinsic
def lane_numbers(_: Any, like: Any) -> Any:
    """0, 1, 2 and so on, in a vector of the same type."""

    def emit(context: Any, *_: Any) -> Any:
        return context.get_value_type(like)(list(range(like.lanes)))

    return like(like), emit


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """As in NumPy. `chosen` is a vector, and `other` a vector or a number."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(
            *arguments[:2], broadcast(context, builder, arguments[2], other, chosen)
        )

    return chosen(mask, chosen, other), emit


@intrinsic
def count_set(_: Any, mask: Any) -> Any:
    """How many lanes of a mask are set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], ir.IntType(mask.lanes))
        return builder.ctpop(builder.zext(bits, ir.IntType(64)))

    return types.int64(mask), emit


@intrinsic
def packed(_: Any, vector: Any, mask: Any) -> Any:
    """The lanes of the mask, moved to the front. Zeros follow them."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = arguments[0].type
        return _call(builder, "experimental.vector.compress", vector, kind, *arguments, kind(None))

    return vector(vector, mask), emit


@intrinsic
def highest(_: Any, vector: Any) -> Any:
    """The greatest lane of a signed vector."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "vector.reduce.smax", vector, arguments[0].type.element, *arguments)

    return vector.dtype(vector), emit


@intrinsic
def load_where(_: Any, array: Any, index: Any, mask: Any) -> Any:
    """Like `load`, with zeros in the other lanes, which may lie past the array's end."""
    vector = Vector(array.dtype, mask.lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(vector)
        address = builder.bitcast(
            address_of(context, builder, signature, arguments), kind.as_pointer()
        )
        unaligned = ir.IntType(32)(1)
        operands = address, unaligned, arguments[2], kind(None)
        return _call(builder, "masked.load", vector, kind, *operands, suffix=".p0")

    return vector(array, types.intp, mask), emit


def _call(
    builder: Any, name: str, vector: Vector, result: Any, *operands: Any, suffix: str = ""
) -> Any:
    """Call one of LLVM's own functions, in its form for this type of vector."""
    name = f"llvm.{name}.v{vector.lanes}i{vector.dtype.bitwidth}{suffix}"
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    function = builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
    return builder.call(function, operands)


def _define(operation: Callable[..., Any], instruction: str, compares: bool) -> None:
    @type_callable(operation)
    def typer(_: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            if not isinstance(left, Vector):
                return None
            return Vector(types.boolean, left.lanes) if compares else left

        return result

    @lower_builtin(operation, Vector, Vector)
    @lower_builtin(operation, Vector, types.Number)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, other = signature.args
        operands = arguments[0], broadcast(context, builder, arguments[1], other, vector)
        if compares:
            return builder.icmp_signed(instruction, *operands)
        return getattr(builder, instruction)(*operands)


for _operation, _sign in (operator.eq, "=="), (operator.ne, "!="), (operator.gt, ">"):
    _define(_operation, _sign, compares=True)
for _operation, _name in (
    (operator.and_, "and_"),
    (operator.or_, "or_"),
    (operator.lshift, "shl"),
    (operator.rshift, "lshr"),
):
    _define(_operation, _name, compares=False)
