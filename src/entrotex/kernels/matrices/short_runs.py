"""What `runs` gives, several times faster for windows and other small regions.

Their matrices are so small that summing them costs more than counting. So the matrices of all
directions are interleaved, and summed as vectors. And runs of one voxel, the commonest, are not
counted at all: they are what is left of a level's voxels.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.matrices import distributions, sizes
from entrotex.kernels.matrices.distributions import Tables, count_log, new_tables
from entrotex.kernels.matrices.lanes import LANES, count_set, load_block, packed
from entrotex.kernels.matrices.layout import Extents, Layout, Part, flat_step, part_at
from entrotex.kernels.matrices.runs import follow, is_thin
from entrotex.kernels.vectors import as_floats, load, store

MOST_CELLS = 4096  # levels by lengths
_TOTAL, _BITS = sizes.DISTRIBUTION + distributions.TOTAL, sizes.DISTRIBUTION + distributions.BITS
_ROWS = _BITS + 1


class Scratch(NamedTuple):
    """The last axis of each is a lane for each direction. The counts are zeros between uses."""

    counts: np.ndarray  # by level and length, flat; at length 1, the level's voxels
    by_length: np.ndarray
    logs: np.ndarray
    sums: np.ndarray
    queue: np.ndarray
    tables: Tables


def new_scratch(extents: Extents) -> Scratch:
    return Scratch(
        np.zeros(extents.levels * extents.side * LANES, np.int64),
        np.zeros(extents.side * LANES),
        np.zeros(LANES),
        np.empty(_ROWS * LANES),
        np.empty(extents.voxels * LANES // 2 + extents.voxels + LANES, np.int32),
        new_tables(2),
    )


@kernel
def sum_short_runs(
    layout: Layout, offsets: np.ndarray, skip_thin: bool, work: Scratch, out: np.ndarray
) -> None:
    """As `sum_runs`, with one offset for each direction, and no entropy but Shannon's."""
    for index in range(len(layout.parts)):
        part = part_at(layout, index)
        side = max(part.depth, part.height, part.width)
        _count(layout, part, offsets, side, work)
        _sum(part, len(offsets), side, work)
        for row in range(_ROWS):
            for direction in range(uint64(len(offsets))):
                out[row, direction, index] = work.sums[uint64(row * LANES) + direction]
        for direction in range(len(offsets) if skip_thin else 0):
            has_runs = out[_TOTAL, direction, index] < part.voxels
            if not has_runs and is_thin(layout, part, offsets[direction, 0]):
                out[_TOTAL, direction, index] = 0


@helper
def _count(layout: Layout, part: Part, offsets: np.ndarray, side: int, work: Scratch) -> None:
    levels, blocks, waiting = layout.levels, layout.blocks[part.first_block : part.end_block], 0
    for at in blocks:
        level = load_block(levels, at)
        store(work.queue, waiting, packed((level - part.lowest) * (side * LANES), level > 0))
        waiting += count_set(level > 0)
    for direction in range(len(offsets)):
        step = abs(flat_step(part, offsets[direction, 0]))
        for at in blocks:
            level = load_block(levels, at)
            starts = (level > 0) & (load_block(levels, at - step) != level)
            starts = starts & (load_block(levels, at + step) == level)
            further = follow(levels, at + step, step, level, starts) + 1
            cell = ((level - part.lowest) * side + further) * LANES + direction
            store(work.queue, waiting, packed(cell, starts))
            waiting += count_set(starts)
    for entry in range(uint64(waiting)):
        work.counts[uint64(work.queue[entry])] += 1


@helper
def _sum(part: Part, directions: int, side: int, work: Scratch) -> None:
    zero = load(work.by_length, 0, LANES)
    emphases = (zero, zero, zero, zero, zero, zero, zero, zero)
    total = rows = row_squares = by_level = zero
    for row in range(part.highest - part.lowest + 1):
        first = row * side * LANES
        if not work.counts[first]:
            continue
        left = load(work.counts, first, LANES) * 0 + work.counts[first]
        runs = per_j = times_j = zero
        for length in range(side, 0, -1):
            at = first + (length - 1) * LANES
            found = load(work.counts, at, LANES) if length > 1 else left
            if count_set(found > 0):
                left = left - found * length
                store(work.counts, at, found)
                for direction in range(uint64(directions)):
                    count = work.counts[uint64(at) + direction]
                    work.logs[direction] += count_log(work.tables, count)
                weight = as_floats(found)
                runs = runs + weight
                per_j, times_j = per_j + weight * (1 / length**2), times_j + weight * length**2
                _add_to(work.by_length, (length - 1) * LANES, weight)
            store(work.counts, at, found * 0)
        emphases = sizes.add_emphases(emphases, runs, per_j, times_j, part.lowest + row)
        total, by_level = total + runs, by_level + runs * runs
        rows, row_squares = rows + runs * row, row_squares + runs * row**2

    by_length = zero
    for at in range(0, side * LANES, LANES):
        runs = load(work.by_length, at, LANES)
        by_length = by_length + runs * runs
        store(work.by_length, at, zero)
    voxels = zero + part.voxels
    for power in range(len(sizes.POWERS)):
        _put(work, power, emphases[power] / total)
    _put(work, sizes.LEVEL_VARIANCE, sizes.variance(total, rows, row_squares))
    _put(work, sizes.SIZE_VARIANCE, sizes.variance(total, voxels, emphases[sizes.SQUARED_SIZE]))
    _put(work, sizes.LEVEL_SQUARES, by_level / total)
    _put(work, sizes.SIZE_SQUARES, by_length / total)
    _put(work, sizes.VOXELS, voxels)
    _put(work, _TOTAL, total)
    for direction in range(directions):
        count = work.sums[_TOTAL * LANES + direction]
        bits = (count_log(work.tables, int(count)) - work.logs[direction]) / count
        work.sums[_BITS * LANES + direction] = bits
        work.logs[direction] = 0


@helper
def _put(work: Scratch, row: int, values: Any) -> None:
    store(work.sums, row * LANES, values)


@helper
def _add_to(array: np.ndarray, at: int, values: Any) -> None:
    store(array, at, load(array, at, LANES) + values)
