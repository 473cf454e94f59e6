"""Instructions on single numbers that LLVM has and Numba lacks, and hints for its optimiser."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set. There must be one."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), emit


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    """How many bits are set."""
    return types.int64(types.int64), lambda context, builder, _, bits: builder.ctpop(bits[0])


@intrinsic
def bit_length(_: Any, number: Any) -> Any:
    """As of a Python integer that is not negative."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = builder.ctlz(arguments[0], cgutils.false_bit)
        return builder.sub(zeros.type(64), zeros)

    return types.int64(types.int64), emit


@intrinsic
def load_one(_: Any, array: Any, index: Any) -> Any:
    """array[index], in a way that keeps LLVM from turning the loop into slow gathers."""

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        address = address_of(context, builder, *call)
        return builder.load_atomic(address, "unordered", align=array.dtype.bitwidth // 8)

    return array.dtype(array, types.intp), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring array[index] into the cache. It need not exist."""

    def emit(context: Any, builder: Any, *call: Any) -> None:
        address = builder.bitcast(address_of(context, builder, *call), cgutils.voidptr_t)
        for_reading, into_nearest_cache, as_data = map(cgutils.int32_t, (0, 3, 1))
        options = for_reading, into_nearest_cache, as_data
        call_llvm(builder, "prefetch.p0", ir.VoidType(), address, *options)

    return types.void(array, types.intp), emit


@intrinsic
def keep_rolled(_: Any) -> Any:
    """Keep LLVM from unrolling this loop, which would spill its registers and compile slowly."""
    return types.void(), lambda context, builder, *_: forbid_unrolling(builder)


def forbid_unrolling(builder: Any) -> None:
    nothing = builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
    nothing.attributes.add("convergent")


def address_of(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of array[index], which are the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def call_llvm(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    """Call one of LLVM's own functions."""
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, operands)
