"""What `pairs` gives for symmetric matrices, faster for windows and other small regions.

As in `short_runs`, the matrices of all directions are interleaved, and summed as vectors.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.matrices import pairs
from entrotex.kernels.matrices.distributions import BITS, COUNT_LOGS, PEAK, SQUARES, TOTAL
from entrotex.kernels.matrices.lanes import LANES, count_set, highest, load_block, packed, where
from entrotex.kernels.matrices.layout import Extents, Layout, Part, fits, flat_step, part_at
from entrotex.kernels.matrices.pairs import DIFFERENCE, FIRST, SUM, PairSums
from entrotex.kernels.matrices.short_runs import lane_of_logs
from entrotex.kernels.vectors import as_floats, load, store

MOST_LEVELS = 128  # And a part must have under half as many voxels as COUNT_LOGS has entries.


class Scratch(NamedTuple):
    """All but the queue have a lane for each direction. Counts are zeros between uses."""

    counts: np.ndarray  # by |i − j| and the lower level
    marginals: np.ndarray  # by quantity
    cells: np.ndarray  # the vectors of counts that add to an entropy
    lanes: np.ndarray
    queue: np.ndarray
    count_logs: np.ndarray


def new_scratch(extents: Extents) -> Scratch:
    return Scratch(
        np.zeros(extents.levels**2 * LANES, np.int32),
        np.zeros((pairs.MARGINALS, 2 * extents.levels * LANES), np.int32),
        np.empty((extents.levels + 1) ** 2 * LANES, np.int32),
        np.zeros(LANES),
        np.empty((extents.voxels + 1) * LANES, np.int32),
        COUNT_LOGS,
    )


@kernel
def sum_short_pairs(
    layout: Layout, offsets: np.ndarray, weights: np.ndarray, work: Scratch, out: PairSums
) -> None:
    """As `sum_pairs`, with one offset for each direction, and no entropy but Shannon's."""
    for index in range(len(layout.parts)):
        part = part_at(layout, index)
        levels, lowest = part.highest - part.lowest + 1, part.lowest - 1
        differences = _count(layout, part, offsets, work)
        total = _sum_cells(work, levels, differences, out.joint[:, index])
        for row in range(len(weights)):
            weighted = total * 0
            for k in range(differences):
                counts = as_floats(load_block(work.marginals[DIFFERENCE], k * LANES))
                weighted = weighted + counts * weights[row, uint64(k)]
            _write(work, weighted / total, out.weighted[row, index])
        for quantity, size, origin, times in (
            (FIRST, levels, lowest, 2),
            (SUM, 2 * levels - 1, 2 * lowest, 1),
            (DIFFERENCE, differences, 0, 1),
        ):
            wanted = pairs.MOMENTS if quantity == SUM else pairs.THIRD_MOMENT  # as features do
            counts_by_outcome = work.marginals[quantity, : size * LANES]
            moments, bits = (
                out.moments[quantity, :wanted, index],
                out.marginals[quantity, BITS, index],
            )
            _sum_marginal(work, counts_by_outcome, origin, total * times, moments, bits)


@helper
def _count(layout: Layout, part: Part, offsets: np.ndarray, work: Scratch) -> int:
    """Return the greatest |i − j|, plus 1."""
    levels, waiting = part.highest - part.lowest + 1, 0
    widest = load_block(layout.levels, 0) * 0
    for direction in range(len(offsets)):
        if not fits(part, offsets[direction, 0]):
            continue
        step = flat_step(part, offsets[direction, 0])
        for at in layout.blocks[part.first_block : part.end_block]:
            i, j = load_block(layout.levels, at), load_block(layout.levels, at + step)
            lower = where(i > j, j, i)
            difference = where(lower > 0, where(i > j, i, j) - lower, 0)
            widest = where(difference > widest, difference, widest)
            cell = (difference * levels + lower - part.lowest) * LANES + direction
            store(work.queue, waiting, packed(cell, lower > 0))
            waiting += count_set(lower > 0)
    for entry in range(uint64(waiting)):
        work.counts[uint64(work.queue[entry])] += 1
    return highest(widest) + 1


@helper
def _sum_cells(work: Scratch, levels: int, differences: int, out: np.ndarray) -> Any:
    """Describe the matrices, fill in their marginals, and return their numbers of pairs.

    A pair on the diagonal is in its cell twice, and any other once in each of two cells.
    """
    total = peak = squares = zero = load_block(work.counts, 0) * 0
    filled = on_diagonal = 0
    for k in range(differences):
        row = zero
        for i in range(levels - k):
            found = load_block(work.counts, (k * levels + i) * LANES)
            store(work.counts, (k * levels + i) * LANES, zero)
            _add(work.marginals[FIRST], i, found)
            _add(work.marginals[FIRST], i + k, found)
            _add(work.marginals[SUM], 2 * i + k, found)
            in_cell = found if k else found * 2
            row, squares = row + found, squares + in_cell * found * 2
            peak = where(in_cell > peak, in_cell, peak)
            store(work.cells, filled * LANES, in_cell)
            filled += count_set(in_cell > 1) > 0  # 1 log 1 is 0
        store(work.marginals[DIFFERENCE], k * LANES, row)
        total, on_diagonal = total + row, on_diagonal if k else filled

    both_orders = as_floats(total * 2)
    _write(work, as_floats(peak) / both_orders, out[PEAK])
    _write(work, as_floats(squares) / (both_orders * both_orders), out[SQUARES])
    _write(work, both_orders, out[TOTAL])
    for lane in range(out.shape[1]):
        logs = lane_of_logs(work.count_logs, work.cells, 0, on_diagonal, lane)
        logs += 2 * lane_of_logs(work.count_logs, work.cells, on_diagonal, filled, lane)
        out[BITS, lane] = (work.count_logs[uint64(work.lanes[lane])] - logs) / work.lanes[lane]
    return as_floats(total)


@helper
def _sum_marginal(
    work: Scratch, counts: np.ndarray, origin: int, total: Any, out: np.ndarray, bits: np.ndarray
) -> None:
    """Write its moments and its entropy, and leave it all zeros."""
    outcomes, filled = len(counts) // LANES, 0
    weighted = load_block(counts, 0) * 0
    for outcome in range(outcomes):
        weighted = weighted + load_block(counts, outcome * LANES) * outcome
    mean, share = as_floats(weighted) / total, (total * 0 + 1) / total
    second = third = fourth = total * 0
    for outcome in range(outcomes):
        found = load_block(counts, outcome * LANES)
        store(counts, outcome * LANES, found * 0)
        store(work.cells, filled * LANES, found)
        filled += count_set(found > 1) > 0
        deviation = mean * -1 + outcome
        term = as_floats(found) * deviation * deviation
        second, third = second + term, third + term * deviation
        fourth = fourth + term * deviation * deviation
    _write(work, mean + origin, out[pairs.MEAN])
    _write(work, (mean + origin) * (mean + origin) + second * share, out[pairs.MEAN_SQUARE])
    _write(work, second * share, out[pairs.VARIANCE])
    if len(out) > pairs.THIRD_MOMENT:
        _write(work, third * share, out[pairs.THIRD_MOMENT])
        _write(work, fourth * share, out[pairs.FOURTH_MOMENT])
    store(work.lanes, 0, total)
    for lane in range(len(bits)):
        logs = lane_of_logs(work.count_logs, work.cells, 0, filled, lane)
        bits[lane] = (work.count_logs[uint64(work.lanes[lane])] - logs) / work.lanes[lane]


@helper
def _add(counts: np.ndarray, outcome: int, found: Any) -> None:
    store(counts, outcome * LANES, load(counts, outcome * LANES, LANES) + found)


@helper
def _write(work: Scratch, values: Any, out: np.ndarray) -> None:
    """Write as many lanes as there are directions. They are left in `work.lanes`."""
    store(work.lanes, 0, values)
    for lane in range(uint64(len(out))):
        out[lane] = work.lanes[lane]
