"""Count the entries of one matrix after another, and list each one's occupied cells.

A small matrix is an array. A large one that would be mostly empty is a hash table instead, so that
time and memory follow the number of entries, however many levels there are.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.instructions import bit_length, keep_rolled
from entrotex.kernels.jit import helper
from entrotex.kernels.matrices.blocks import LANES, load_block, packed, store_block
from entrotex.kernels.vectors import count_set, lane_numbers, load, store

WORDS = 8  # The lanes of a vector of 64-bit counts.
SPARSE = 32  # A histogram with more bins than this for each entry is not worth a scan.
_QUEUE = 1024  # Entries wait here, so that the loop that counts them is long and simple.
_CELLS_PER_ENTRY = 32  # Scanning more cells than this costs more than hashing does.
MOST_CELLS, _MOST_ENTRIES = 1 << 22, 2**31 - 1
# Neighbours often fall in one cell, and would wait for each other. So they take turns among copies.
_COPIES, _MOST_COPIED = 4, 1 << 14
_GOLDEN = 0x9E3779B97F4A7C15  # Multiplying by 2^64 / φ spreads keys evenly.


class Tally(NamedTuple):
    """Scratch space. After `finish`, `cells` and `counts` begin with the occupied cells."""

    array: np.ndarray
    queue: np.ndarray
    slots: np.ndarray  # the hash table: 1 + an index into `cells`, or 0
    cells: np.ndarray  # row << Shape.bits | column
    counts: np.ndarray
    most_cells: int  # A larger matrix is hashed.
    weight: np.ndarray  # what an entry adds to a hashed matrix


class Shape(NamedTuple):
    """How one matrix is held."""

    bits: int
    size: int  # of the array, or 0 if the matrix is hashed
    slot_bits: int
    copy_step: int  # from one copy of the array to the next, or 0 if there is only one
    is_queued: bool  # The entries are few, and all stay in the queue, so no scan is needed.


def most_cells_for(offsets: np.ndarray) -> int:
    """Only a hashed matrix can `weigh` its entries."""
    return 0 if offsets.shape[-1] > 3 else MOST_CELLS


def new_tally(rows: int, columns: int, entries: int, most_cells: int = MOST_CELLS) -> Tally:
    """Room for matrices of at most this shape, with at most so many entries."""
    size = min(rows << (columns - 1).bit_length(), _largest_array.py_func(entries, most_cells))
    copied = min(_COPIES * (min(size, _MOST_COPIED) + 2 * LANES), entries)
    occupied = min(rows * columns, entries)
    return Tally(
        np.zeros(max(size, copied) + LANES, np.int32),
        np.empty(_QUEUE + 2 * LANES, np.int32),
        np.empty(4 * occupied + 2, np.int64),
        np.empty(occupied + LANES, np.int64),
        np.empty(occupied + LANES, np.int64),
        most_cells,
        np.ones(1, np.int64),
    )


@helper
def _largest_array(entries: int, most_cells: int) -> int:
    """Any larger matrix is hashed. Without a scan, few entries can afford a larger array."""
    return min(_CELLS_PER_ENTRY * max(entries, _QUEUE), most_cells)


@helper
def _bits_for(count: int) -> int:
    return bit_length(max(count - 1, 0))


@helper
def shape_for(tally: Tally, rows: int, columns: int, entries: int, most_occupied: int) -> Shape:
    bits = _bits_for(columns)
    size = rows << bits
    if size > _largest_array(entries, tally.most_cells) or entries > _MOST_ENTRIES:
        slot_bits = max(_bits_for(2 * min(most_occupied, entries, rows * columns)), 1)
        return Shape(bits, 0, slot_bits, 0, False)
    if entries < min(_QUEUE, 2 * size):
        return Shape(bits, size, 0, 0, True)
    copy_step = (size // LANES + 2) * LANES
    is_copied = size <= _MOST_COPIED and _COPIES * copy_step <= entries
    return Shape(bits, size, 0, copy_step if is_copied else 0, False)


@helper
def begin(tally: Tally, shape: Shape) -> int:
    """Start a matrix. The result is a state, to be passed through each `add` to `finish`."""
    if not shape.size:
        for slot in range(uint64(1 << shape.slot_bits)):
            tally.slots[slot] = 0
    return 0


@helper
def weigh(tally: Tally, offset: np.ndarray) -> int:
    """A fourth number in an offset is the weight of its entries."""
    tally.weight[0] = offset[3] if len(offset) > 3 else 1
    return tally.weight[0]


@helper
def add(tally: Tally, shape: Shape, state: int, rows: Any, columns: Any, wanted: Any) -> int:
    """Count an entry at the row and column, from 0, in each wanted lane."""
    if not shape.size:
        store(tally.queue, 0, packed(rows, wanted))
        store(tally.queue, LANES, packed(columns, wanted))
        return _hash_queue(tally, shape, state, count_set(wanted))
    copies = (lane_numbers(rows) & _COPIES - 1) * shape.copy_step
    store(tally.queue, state, packed((rows << shape.bits) | columns, wanted) + copies)
    state += count_set(wanted)
    if state < _QUEUE:
        return state
    _count_queue(tally, state)
    return 0


@helper
def finish(tally: Tally, shape: Shape, state: int) -> int:
    """List the occupied cells, and return their number."""
    if not shape.size:
        return state
    if shape.is_queued:
        return _list_queue(tally, state)
    _count_queue(tally, state)
    found = 0
    for start in range(0, shape.size, LANES):
        some = load_block(tally.array, start)
        store_block(tally.array, start, some * 0)
        for copy in range(1, _COPIES if shape.copy_step else 0):
            some = some + load_block(tally.array, start + copy * shape.copy_step)
            store_block(tally.array, start + copy * shape.copy_step, some * 0)
        store_block(tally.cells, found, packed(lane_numbers(some) + start, some > 0))
        store_block(tally.counts, found, packed(some, some > 0))
        found += count_set(some > 0)
    return found


@helper
def place_of(cell: int, shape: Shape) -> tuple[int, int]:
    """The row and column of an entry of `Tally.cells`."""
    return cell >> shape.bits, cell & (1 << shape.bits) - 1


@helper
def list_and_clear(array: np.ndarray, size: int, cells: np.ndarray, counts: np.ndarray) -> int:
    """List the indices and values of a histogram of int64 counts, and leave it all zeros."""
    found = 0
    for start in range(0, size, WORDS):
        some = load(array, start, WORDS)
        occupied = some > 0
        store(cells, found, packed(lane_numbers(some) + start, occupied))
        store(counts, found, packed(some, occupied))
        store(array, start, some * 0)
        found += count_set(occupied)
    return found


@helper
def _count_queue(tally: Tally, waiting: int) -> None:
    for entry in range(uint64(waiting)):
        tally.array[uint64(tally.queue[entry])] += 1


@helper
def _list_queue(tally: Tally, waiting: int) -> int:
    """Count the entries, list their cells in the order of appearance, and clear those."""
    found = 0
    for entry in range(uint64(waiting)):
        keep_rolled()
        cell = tally.cells[uint64(found)] = tally.queue[entry]
        found += tally.array[uint64(cell)] == 0
        tally.array[uint64(cell)] += 1
    for entry in range(uint64(found)):
        keep_rolled()
        cell = uint64(tally.cells[entry])
        tally.counts[entry], tally.array[cell] = tally.array[cell], 0
    return found


@helper
def _hash_queue(tally: Tally, shape: Shape, found: int, waiting: int) -> int:
    """The queue holds rows, and from LANES on columns. `found` is the number of cells so far."""
    last_slot = uint64((1 << shape.slot_bits) - 1)
    for entry in range(waiting):
        cell = np.int64(tally.queue[entry]) << shape.bits | tally.queue[LANES + entry]
        slot = uint64(cell) * uint64(_GOLDEN) >> uint64(64 - shape.slot_bits)
        while tally.slots[slot] and tally.cells[uint64(tally.slots[slot] - 1)] != cell:
            slot = (slot + uint64(1)) & last_slot
        if not tally.slots[slot]:
            tally.cells[found], tally.counts[found] = cell, 0
            found += 1
            tally.slots[slot] = found
        tally.counts[uint64(tally.slots[slot] - 1)] += tally.weight[0]
    return found
