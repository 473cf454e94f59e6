"""What kernels need from LLVM, and Numba cannot say; and the types that they cast to.

These names have a meaning only inside a kernel, so their modules are imported when one is compiled.
"""

from typing import Any

from entrotex.kernels.jit.deferring import Deferred


def _of(module: str, name: str) -> Any:
    return Deferred(f"{__name__}.{module}", name)


float32: Any = Deferred("numba", "float32")
uint64: Any = Deferred("numba", "uint64")

load = _of("vectors", "load")
store = _of("vectors", "store")
load_one = _of("vectors", "load_one")
as_floats = _of("vectors", "as_floats")
add_lanes = _of("vectors", "add_lanes")
maximum = _of("vectors", "maximum")
add_where_equal = _of("vectors", "add_where_equal")
any_above = _of("vectors", "any_above")
count_above = _of("vectors", "count_above")
lanes_above = _of("vectors", "lanes_above")

lane_numbers = _of("lanes", "lane_numbers")
where = _of("lanes", "where")
count_set = _of("lanes", "count_set")
packed = _of("lanes", "packed")
highest = _of("lanes", "highest")
shifted = _of("lanes", "shifted")
bit_length = _of("lanes", "bit_length")
load_where = _of("lanes", "load_where")
widened = _of("lanes", "widened")
as_stored = _of("lanes", "as_stored")
prefetch = _of("lanes", "prefetch")

WIDE = _of("tables", "WIDE")
gather = _of("tables", "gather")
look_up = _of("tables", "look_up")
pair_up = _of("tables", "pair_up")
sums_as_floats = _of("tables", "sums_as_floats")
any_zero = _of("tables", "any_zero")
keep_rolled = _of("tables", "keep_rolled")
lowest_bit = _of("tables", "lowest_bit")
count_bits = _of("tables", "count_bits")
