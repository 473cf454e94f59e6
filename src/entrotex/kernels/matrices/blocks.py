"""A block is a vector of LANES neighbouring voxels, as int32: how to load, store and pack one."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from entrotex.kernels.instructions import address_of, call_llvm
from entrotex.kernels.vectors import Vector, shuffled

LANES = 16
_BLOCK = Vector(types.int32, LANES)
_WORD = ir.IntType(32)


@intrinsic
def load_block(_: Any, array: Any, index: Any) -> Any:
    """The array may be int16, which halves the wait for memory."""

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        stored = builder.load(_block_at(context, builder, *call), align=1)
        return builder.sext(stored, context.get_value_type(_BLOCK))

    return _BLOCK(array, types.intp), emit


@intrinsic
def load_where(_: Any, array: Any, index: Any, mask: Any) -> Any:
    """Like `load_block`, with zeros in the other lanes, which may lie past the array's end."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _block_at(context, builder, signature, arguments)
        kind, alignment = address.type.pointee, _WORD(1)
        name = f"masked.load.v{LANES}i{array.dtype.bitwidth}.p0"
        stored = call_llvm(builder, name, kind, address, alignment, arguments[2], kind(None))
        return builder.sext(stored, context.get_value_type(_BLOCK))

    return _BLOCK(array, types.intp, mask), emit


@intrinsic
def store_block(_: Any, array: Any, index: Any, block: Any) -> Any:
    """Write a block to an array of any signed integers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _block_at(context, builder, signature, arguments)
        resize = builder.sext if array.dtype.bitwidth > 32 else builder.trunc
        builder.store(resize(arguments[2], address.type.pointee), address, align=1)

    return types.void(array, types.intp, block), emit


def _block_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    stored = context.get_value_type(Vector(signature.args[0].dtype, LANES))
    return builder.bitcast(address_of(context, builder, signature, arguments), stored.as_pointer())


@intrinsic
def packed(_: Any, vector: Any, mask: Any) -> Any:
    """The lanes of the mask, moved to the front. What follows them is arbitrary."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind, features = arguments[0].type, context.codegen().magic_tuple()[2].split(",")
        if vector == _BLOCK and "+avx2" in features and "+avx512f" not in features:
            return _packed_by_table(builder, *arguments)
        name = f"experimental.vector.compress.v{vector.lanes}i{vector.dtype.bitwidth}"
        return call_llvm(builder, name, kind, *arguments, kind(None))

    return vector(vector, mask), emit


def _packed_by_table(builder: Any, block: Any, mask: Any) -> Any:
    """AVX2 cannot pack, and LLVM would move each lane alone. But it can permute half a block."""
    half, byte = LANES // 2, ir.IntType(8)
    words, order = ir.VectorType(_WORD, half), ir.VectorType(byte, half)
    table = builder.module.globals.get("packing_orders")
    if table is None:
        lanes = range(half)
        orders = [sorted(lanes, key=lambda lane: -(bits >> lane & 1)) for bits in range(1 << half)]
        table = ir.GlobalVariable(
            builder.module, ir.ArrayType(order, len(orders)), "packing_orders"
        )
        table.linkage, table.global_constant = "internal", True
        table.initializer = table.value_type([order(each) for each in orders])

    def permuted(values: Any, picks: Any) -> Any:
        return call_llvm(builder, "x86.avx2.permd", words, values, picks)

    bits, halves = builder.bitcast(mask, ir.IntType(LANES)), []
    for first in (0, half):
        own = builder.zext(builder.trunc(builder.lshr(bits, bits.type(first)), byte), _WORD)
        picks = builder.zext(builder.load(builder.gep(table, [_WORD(0), own])), words)
        values = shuffled(builder, block, range(first, first + half))
        halves.append((permuted(values, picks), builder.ctpop(own)))
    (low, count), (high, _) = halves
    counts = shuffled(builder, builder.insert_element(words(None), count, _WORD(0)), [0] * half)
    past_low = builder.sub(words(list(range(half))), counts)
    high = permuted(high, past_low)  # turned so that it goes on where `low` ends
    low = builder.select(builder.icmp_signed("<", past_low, words(None)), low, high)
    return shuffled(builder, low, range(LANES), high)
