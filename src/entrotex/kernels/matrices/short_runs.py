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
from entrotex.kernels.matrices.distributions import COUNT_LOGS
from entrotex.kernels.matrices.lanes import LANES, count_set, highest, load_block, packed, where
from entrotex.kernels.matrices.layout import Extents, Layout, Part, flat_step, part_at
from entrotex.kernels.matrices.runs import follow, is_thin
from entrotex.kernels.vectors import as_floats, load, load_one, store

MOST_LEVELS = 256  # And a part must have fewer voxels than COUNT_LOGS has entries.
_TOTAL, _BITS = sizes.DISTRIBUTION + distributions.TOTAL, sizes.DISTRIBUTION + distributions.BITS
_ROWS = _BITS + 1


class Scratch(NamedTuple):
    """All but the queue have a lane for each direction. Counts are zeros between uses."""

    counts: np.ndarray  # by level and length; at length 1, lane 0 counts the level's voxels
    by_length: np.ndarray
    cells: np.ndarray  # the vectors of `counts` that are not all zeros
    sums: np.ndarray
    queue: np.ndarray
    count_logs: np.ndarray


def new_scratch(extents: Extents) -> Scratch:
    cells = extents.levels * extents.side * LANES
    return Scratch(
        np.zeros(cells, np.int32),
        np.zeros(extents.side * LANES),
        np.empty(cells + LANES, np.int32),
        np.empty(_ROWS * LANES),
        np.empty(extents.voxels * LANES // 2 + extents.voxels + LANES, np.int32),
        COUNT_LOGS,
    )


@kernel
def sum_short_runs(
    layout: Layout, offsets: np.ndarray, skip_thin: bool, work: Scratch, out: np.ndarray
) -> None:
    """As `sum_runs`, with one offset for each direction, and no entropy but Shannon's."""
    for index in range(len(layout.parts)):
        part = part_at(layout, index)
        side = max(part.depth, part.height, part.width)
        longest = _count(layout, part, offsets, side, work)
        _sum_entropies(work, _sum(part, side, longest, work), len(offsets))
        for row in range(uint64(_ROWS)):
            for direction in range(uint64(len(offsets))):
                out[row, uint64(index), direction] = work.sums[row * uint64(LANES) + direction]
        for direction in range(len(offsets) if skip_thin else 0):
            all_single = out[_TOTAL, index, direction] == part.voxels
            if all_single and is_thin(layout, part, offsets[direction, 0]):
                out[_TOTAL, index, direction] = 0


@helper
def _count(layout: Layout, part: Part, offsets: np.ndarray, side: int, work: Scratch) -> int:
    """Return the length of the longest run."""
    levels, blocks, waiting = layout.levels, layout.blocks[part.first_block : part.end_block], 0
    most_beyond_two = load_block(levels, 0) * 0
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
            beyond_two = follow(levels, at + step, step, level, starts)
            most_beyond_two = where(beyond_two > most_beyond_two, beyond_two, most_beyond_two)
            cell = ((level - part.lowest) * side + beyond_two + 1) * LANES + direction
            store(work.queue, waiting, packed(cell, starts))
            waiting += count_set(starts)
    for entry in range(uint64(waiting)):
        work.counts[uint64(work.queue[entry])] += 1
    return min(highest(most_beyond_two) + 2, side)


@helper
def _sum(part: Part, side: int, longest: int, work: Scratch) -> int:
    """Write all sums but the entropy, and return how many vectors of `cells` are filled."""
    zero, filled = load(work.by_length, 0, LANES), 0
    emphases = (zero, zero, zero, zero, zero, zero, zero, zero)
    total = rows = row_squares = by_level = zero
    for row in range(part.highest - part.lowest + 1):
        first = row * side * LANES
        if not work.counts[uint64(first)]:
            continue
        left = load(work.counts, first, LANES) * 0 + work.counts[uint64(first)]
        runs = per_j = times_j = zero
        for length in range(longest, 0, -1):
            at = first + (length - 1) * LANES
            found = load(work.counts, at, LANES) if length > 1 else left
            store(work.counts, at, found * 0)
            store(work.cells, filled * LANES, found)
            filled += count_set(found > 1) > 0  # 1 log 1 is 0
            left, weight = left - found * length, as_floats(found)
            runs, times_j = runs + weight, times_j + weight * length**2
            per_j = per_j + weight * (1 / length**2)
            at = (length - 1) * LANES
            store(work.by_length, at, load(work.by_length, at, LANES) + weight)
        emphases = sizes.add_emphases(emphases, runs, per_j, times_j, part.lowest + row)
        total, by_level = total + runs, by_level + runs * runs
        rows, row_squares = rows + runs * row, row_squares + runs * row**2

    by_length = zero
    for at in range(0, longest * LANES, LANES):
        runs = load(work.by_length, at, LANES)
        by_length = by_length + runs * runs
        store(work.by_length, at, zero)
    voxels, share = zero + part.voxels, (zero + 1) / total
    for power in range(len(sizes.POWERS)):
        _put(work, power, emphases[power] * share)
    _put(work, sizes.LEVEL_VARIANCE, sizes.variance(total, rows, row_squares))
    _put(work, sizes.SIZE_VARIANCE, sizes.variance(total, voxels, emphases[sizes.SQUARED_SIZE]))
    _put(work, sizes.LEVEL_SQUARES, by_level / total)
    _put(work, sizes.SIZE_SQUARES, by_length / total)
    _put(work, sizes.VOXELS, voxels)
    _put(work, _TOTAL, total)
    return filled


@helper
def _sum_entropies(work: Scratch, filled: int, directions: int) -> None:
    for direction in range(directions):
        total = work.sums[uint64(_TOTAL * LANES + direction)]
        logs = lane_of_logs(work.count_logs, work.cells, 0, filled, direction)
        bits = (work.count_logs[uint64(total)] - logs) / total
        work.sums[uint64(_BITS * LANES + direction)] = bits


@helper
def lane_of_logs(table: np.ndarray, cells: np.ndarray, first: int, end: int, lane: int) -> float:
    """Σ table[count], over one lane of some vectors of counts."""
    logs = 0.0
    for cell in range(first, end):
        logs += table[uint64(load_one(cells, cell * LANES + lane))]
    return logs


@helper
def _put(work: Scratch, row: int, values: Any) -> None:
    store(work.sums, row * LANES, values)
