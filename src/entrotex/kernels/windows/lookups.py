"""Look up many windows' counts in a table at once. A `table` has 64-bit entries, and `indices`
are uint16."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from entrotex.kernels.instructions import forbid_unrolling
from entrotex.kernels.vectors import Vector, shuffled
from entrotex.kernels.windows.layout import GROUP, LANES

_INDEX = ir.IntType(64)


@intrinsic
def gather(_: Any, table: Any, indices: Any, at: Any) -> Any:
    """The vector table[indices[at : at + GROUP]]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, indices = _arrays(context, builder, signature, arguments)
        places = (builder.add(arguments[2], _INDEX(lane)) for lane in range(GROUP))
        return _vector(builder, [_entry(builder, table, indices, place) for place in places])

    return Vector(table.dtype, GROUP)(table, indices, types.intp), emit


@intrinsic
def look_up(_: Any, table: Any, indices: Any, at: Any, per_lane: Any, places: Any, run: Any) -> Any:
    """For `GROUP` lanes, Σ table[indices[at + lane · per_lane + place]] over some places.

    Each of the `places` begins a `run` of them, a vector of `LANES` apart.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, indices, places = _arrays(context, builder, signature, arguments)
        _, _, at, per_lane, _, run = arguments
        sums = [cgutils.alloca_once_value(builder, _INDEX(0)) for _ in range(GROUP)]

        def place_at(index: Any) -> Any:
            return builder.sext(builder.load(builder.gep(places.data, [index])), _INDEX)

        def add_run(start: Any) -> None:
            with cgutils.for_range(builder, run) as inner:
                forbid_unrolling(builder)
                step = builder.mul(inner.index, _INDEX(LANES))
                place = builder.add(builder.add(at, start), step)
                for total in sums:
                    entry = _entry(builder, table, indices, place)
                    builder.store(builder.add(builder.load(total), entry), total)
                    place = builder.add(place, per_lane)

        # Each place is read a turn early, or all its look-ups would queue up behind it.
        with builder.if_then(builder.icmp_signed(">", places.nitems, _INDEX(0))):
            upcoming = cgutils.alloca_once_value(builder, place_at(_INDEX(0)))
            with cgutils.for_range(builder, places.nitems, start=_INDEX(1)) as outer:
                start = builder.load(upcoming)
                builder.store(place_at(outer.index), upcoming)
                add_run(start)
            add_run(builder.load(upcoming))
        return _vector(builder, [builder.load(total) for total in sums])

    number = types.intp
    return Vector(types.int64, GROUP)(table, indices, number, number, places, number), emit


@intrinsic
def pair_up(_: Any, vector: Any, stride: Any) -> Any:
    """vector[0::2] · stride + vector[1::2] as uint32, for uint16 below 2^15: one instruction."""
    pairs = Vector(types.uint32, vector.lanes // 2)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, word = arguments[0], ir.IntType(32)
        wide, short = ir.VectorType(word, vector.lanes), arguments[1].type
        weights = _vector(builder, [arguments[1], short(1)] * pairs.lanes)
        products = builder.mul(builder.sext(values, wide), builder.sext(weights, wide))
        halves = (shuffled(builder, products, range(first, vector.lanes, 2)) for first in (0, 1))
        return builder.add(*halves)

    return pairs(vector, types.uint16), emit


@intrinsic
def sums_as_floats(_: Any, sums: Any) -> Any:
    """An int64 vector as float64, rounded as usual. AVX2 would convert it lane by lane.

    Each half is written into the mantissa of a power of two, which is then subtracted.
    """
    floats = Vector(types.float64, sums.lanes)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, kind = arguments[0], context.get_value_type(floats)

        def within(half: Any, power: float) -> Any:
            bits = builder.bitcast(kind([power] * sums.lanes), value.type)
            return builder.bitcast(builder.xor(half, bits), kind)

        low = within(builder.and_(value, value.type([2**32 - 1] * sums.lanes)), 2.0**52)
        high = within(builder.lshr(value, value.type([32] * sums.lanes)), 2.0**84 + 2.0**63)
        return builder.fadd(
            builder.fsub(high, kind([2.0**84 + 2.0**63 + 2.0**52] * sums.lanes)), low
        )

    return floats(sums), emit


def _arrays(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    return [
        context.make_array(kind)(context, builder, argument)
        for kind, argument in zip(signature.args, arguments, strict=True)
        if isinstance(kind, types.Array)
    ]


def _entry(builder: Any, table: Any, indices: Any, place: Any) -> Any:
    """table[indices[place]]. LLVM leaves atomic loads scalar, and a vector gather is slower."""
    index = builder.load_atomic(builder.gep(indices.data, [place]), "unordered", align=2)
    address = builder.gep(table.data, [builder.zext(index, _INDEX)])
    return builder.load_atomic(address, "unordered", align=8)


def _vector(builder: Any, numbers: list[Any]) -> Any:
    vector = ir.VectorType(numbers[0].type, len(numbers))(None)
    for lane, number in enumerate(numbers):
        vector = builder.insert_element(vector, number, _INDEX(lane))
    return vector
