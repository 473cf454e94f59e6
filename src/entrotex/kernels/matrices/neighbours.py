"""Compare each voxel with all its neighbours: how many equal it, and how their mean differs."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.instructions import keep_rolled
from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.matrices import tally as tallies
from entrotex.kernels.matrices.blocks import LANES, load_block, packed
from entrotex.kernels.matrices.layout import Layout, fetch_ahead, flat_steps, part_at
from entrotex.kernels.matrices.sizes import SizeTally, sum_sizes
from entrotex.kernels.matrices.tally import SPARSE, WORDS, list_and_clear
from entrotex.kernels.vectors import as_floats, count_set, maximum, store, where

_BLOCKS_AT_ONCE = 64


@kernel
def sum_dependences(
    layout: Layout,
    offsets: np.ndarray,
    tolerance: int,
    steps: np.ndarray,
    work: SizeTally,
    out: np.ndarray,
) -> None:
    """Count voxels by level and by equal neighbours. `out` is (row, part, 1).

    `offsets` lead to the neighbours, and `steps` is room for them in the flat array. Levels that
    differ by at most the `tolerance` are equal.
    """
    for index in range(len(layout.parts)):
        part = part_at(layout, index)
        neighbours = steps[: flat_steps(part, offsets, steps)]
        rows = part.highest - part.lowest + 1
        shape = tallies.shape_for(work.tally, rows, len(neighbours) + 1, part.voxels, part.voxels)
        state = tallies.begin(work.tally, shape)
        for at in layout.blocks[part.first_block : part.end_block]:
            level = load_block(layout.levels, at)
            fetch_ahead(layout.levels, at + part.margin)
            equal = level * 0
            if tolerance:
                below = where(level > tolerance, level - (tolerance + 1), 0)
                above = level + (tolerance + 1)
                for step in neighbours:
                    keep_rolled()
                    other = load_block(layout.levels, at + step)
                    equal = where((other > below) & (above > other), equal + 1, equal)
            else:
                for step in neighbours:
                    keep_rolled()
                    equal = where(load_block(layout.levels, at + step) == level, equal + 1, equal)
            state = tallies.add(work.tally, shape, state, level - part.lowest, equal, level > 0)
        found = tallies.finish(work.tally, shape, state)
        sum_sizes(work, shape, found, part, part.voxels, out[:, index, 0])


class Tones(NamedTuple):
    """Scratch space for `sum_tones`."""

    steps: np.ndarray
    waiting_levels: np.ndarray  # of some voxels
    waiting_differences: np.ndarray
    by_level: np.ndarray  # zeros between uses
    differences: np.ndarray  # likewise
    levels: np.ndarray  # those that occur
    counts: np.ndarray
    tones: np.ndarray  # n i, for each of them
    by_count: np.ndarray  # for each n so far: n, and over its levels Σ 1, Σ i, Σ n s and Σ i n s


def new_tones(levels: int, neighbours: int) -> Tones:
    return Tones(
        np.empty(neighbours, np.int64),
        np.empty((_BLOCKS_AT_ONCE + 1) * LANES, np.int32),
        np.empty((_BLOCKS_AT_ONCE + 1) * LANES),
        np.zeros(levels + WORDS, np.int64),
        np.zeros(levels),
        np.empty(levels + WORDS, np.int64),
        np.empty(levels + WORDS, np.int64),
        np.empty(levels, np.int64),
        np.empty((levels, 5)),
    )


@kernel
def sum_tones(
    layout: Layout, offsets: np.ndarray, fewest_neighbours: int, work: Tones, out: np.ndarray
) -> None:
    """`out` is (row, part, 1), with the rows of `texture.families.ngtdm.ToneMatrices`.

    `offsets` lead to the neighbours, of which a voxel needs the `fewest_neighbours` to count.
    """
    for index in range(len(layout.parts)):
        part = part_at(layout, index)
        steps = work.steps[: flat_steps(part, offsets, work.steps)]
        span, found = part.highest - part.lowest + 1, 0
        is_sparse = span > SPARSE * part.voxels
        for first in range(part.first_block, part.end_block, _BLOCKS_AT_ONCE):
            waiting = 0
            for at in layout.blocks[first : min(first + _BLOCKS_AT_ONCE, part.end_block)]:
                level = load_block(layout.levels, at)
                fetch_ahead(layout.levels, at + part.margin)
                neighbours = total = level * 0
                for step in steps:
                    keep_rolled()
                    other = load_block(layout.levels, at + step)
                    neighbours = where(other > 0, neighbours + 1, neighbours)
                    total = where(other > 0, total + other, total)
                wanted = (level > 0) & (neighbours > fewest_neighbours - 1)
                excess = level * neighbours - total
                gap = as_floats(packed(maximum(excess, excess * -1), wanted))
                among = as_floats(packed(where(neighbours > 0, neighbours, 1), wanted))
                store(work.waiting_levels, waiting, packed(level - part.lowest, wanted))
                store(work.waiting_differences, waiting, gap / among)
                waiting += count_set(wanted)
            for entry in range(uint64(waiting)):
                row = uint64(work.waiting_levels[entry])
                if is_sparse and not work.by_level[row]:
                    work.levels[found] = row
                    found += 1
                work.by_level[row] += 1
                work.differences[row] += work.waiting_differences[entry]
        if is_sparse:
            _sort(work.levels[:found])
            for one, occurring in enumerate(work.levels[:found]):
                work.counts[one], work.by_level[occurring] = work.by_level[occurring], 0
        else:
            found = list_and_clear(work.by_level, span, work.levels, work.counts)
        _sum_levels(work, found, part.lowest, out[:, index, 0])


@helper
def _sum_levels(work: Tones, found: int, lowest: int, out: np.ndarray) -> None:
    """The sums are kept in counts n rather than shares p, and scaled at the end.

    No sum visits every pair of levels. Levels with the same n are summed together, and N voxels
    allow at most √(2 N) different n.
    """
    kinds = 0
    voxels = differences = weighted = tones = paired = 0.0
    rows = row_squares = counted_rows = counted_squares = 0.0
    for one in range(uint64(found)):
        row, n = float(work.levels[one]), float(work.counts[one])
        s, work.differences[uint64(row)] = work.differences[uint64(row)], 0
        voxels, differences, weighted = voxels + n, differences + s, weighted + n * s
        rows, row_squares = rows + row, row_squares + row * row
        counted_rows, counted_squares = counted_rows + n * row, counted_squares + n * row * row
        work.tones[one] = work.counts[one] * (lowest + work.levels[one])
        own = kinds
        for kind in range(kinds):
            sums = work.by_count[kind]
            paired += (n * s * (row * sums[1] - sums[2]) + row * sums[3] - sums[4]) / (n + sums[0])
            own = kind if sums[0] == n else own
        sums = work.by_count[own]
        if own == kinds:
            sums[0], sums[1], sums[2], sums[3], sums[4] = n, 0, 0, 0, 0
            kinds += 1
        sums[1], sums[2] = sums[1] + 1, sums[2] + row
        sums[3], sums[4] = sums[3] + n * s, sums[4] + row * n * s
    _sort(work.tones[:found])
    for rank in range(found):  # Each is added for those below it, and taken away for those above.
        tones += float(work.tones[rank]) * (2 * rank + 1 - found)
    # The other two sums over pairs are of squares, and so follow from those over single levels.
    shares = voxels * counted_squares - counted_rows**2
    spread = found * counted_squares - 2 * counted_rows * rows + voxels * row_squares
    by_level = voxels, float(found), differences, weighted / voxels
    by_pair = 2 * shares / voxels**2, 2 * tones / voxels, 2 * paired, 2 * spread / voxels
    for place, value in enumerate(by_level + by_pair):
        out[place] = value


@helper
def _sort(values: np.ndarray) -> None:
    """Shell's sort, in place. NumPy's would allocate, which a kernel cannot."""
    gap = len(values)
    while gap > 1:
        gap = gap * 4 // 11 | 1
        for end in range(gap, len(values)):
            value, at = values[uint64(end)], end
            while at >= gap and values[uint64(at - gap)] > value:
                values[uint64(at)] = values[uint64(at - gap)]
                at -= gap
            values[uint64(at)] = value
