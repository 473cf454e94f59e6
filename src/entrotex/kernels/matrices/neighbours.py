"""Compare each voxel with all its neighbours: how many equal it, and how their mean differs."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.matrices import tally as tallies
from entrotex.kernels.matrices.lanes import LANES, count_set, load_block, packed, where
from entrotex.kernels.matrices.layout import Layout, fetch_ahead, flat_steps, part_at
from entrotex.kernels.matrices.sizes import SizeTally, sum_sizes
from entrotex.kernels.matrices.tally import WORDS, drain
from entrotex.kernels.vectors import as_floats, store

_BLOCKS_AT_ONCE = 64


@kernel
def sum_dependences(
    layout: Layout, offsets: np.ndarray, steps: np.ndarray, work: SizeTally, out: np.ndarray
) -> None:
    """Count voxels by level and by equal neighbours. `out` is (row, part, 1).

    `offsets` lead to the neighbours, and `steps` is room for them in the flat array.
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
            for step in neighbours:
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
    seen: np.ndarray  # for each of them so far: its row, n, n s and n i


def new_tones(levels: int, neighbours: int) -> Tones:
    return Tones(
        np.empty(neighbours, np.int64),
        np.empty((_BLOCKS_AT_ONCE + 1) * LANES, np.int32),
        np.empty((_BLOCKS_AT_ONCE + 1) * LANES),
        np.zeros(levels + WORDS, np.int64),
        np.zeros(levels),
        np.empty(levels + WORDS, np.int64),
        np.empty(levels + WORDS, np.int64),
        np.empty((levels, 4)),
    )


@kernel
def sum_tones(
    layout: Layout, offsets: np.ndarray, fewest_neighbours: int, work: Tones, out: np.ndarray
) -> None:
    """`out` is (row, part, 1), with the rows of `texture.ngtdm.matrices.ToneMatrices`.

    `offsets` lead to the neighbours, of which a voxel needs the `fewest_neighbours` to count.
    """
    for index in range(len(layout.parts)):
        part = part_at(layout, index)
        steps = work.steps[: flat_steps(part, offsets, work.steps)]
        for first in range(part.first_block, part.end_block, _BLOCKS_AT_ONCE):
            waiting = 0
            for at in layout.blocks[first : min(first + _BLOCKS_AT_ONCE, part.end_block)]:
                level = load_block(layout.levels, at)
                fetch_ahead(layout.levels, at + part.margin)
                neighbours = total = level * 0
                for step in steps:
                    other = load_block(layout.levels, at + step)
                    neighbours = where(other > 0, neighbours + 1, neighbours)
                    total = where(other > 0, total + other, total)
                wanted = (level > 0) & (neighbours > fewest_neighbours - 1)
                excess = level * neighbours - total
                gap = as_floats(packed(where(excess > 0, excess, excess * -1), wanted))
                among = as_floats(packed(where(neighbours > 0, neighbours, 1), wanted))
                store(work.waiting_levels, waiting, packed(level - part.lowest, wanted))
                store(work.waiting_differences, waiting, gap / among)
                waiting += count_set(wanted)
            for entry in range(uint64(waiting)):
                row = uint64(work.waiting_levels[entry])
                work.by_level[row] += 1
                work.differences[row] += work.waiting_differences[entry]
        found = drain(work.by_level, part.highest - part.lowest + 1, work.levels, work.counts)
        _sum_levels(work, found, part.lowest, out[:, index, 0])


@helper
def _sum_levels(work: Tones, found: int, lowest: int, out: np.ndarray) -> None:
    """The sums are kept in counts n rather than shares p, and scaled at the end."""
    voxels = differences = weighted = tones = paired = 0.0
    rows = row_squares = counted_rows = counted_squares = 0.0
    for one in range(uint64(found)):
        row, n = float(work.levels[one]), float(work.counts[one])
        s, work.differences[uint64(row)] = work.differences[uint64(row)], 0
        voxels, differences, weighted = voxels + n, differences + s, weighted + n * s
        rows, row_squares = rows + row, row_squares + row * row
        counted_rows, counted_squares = counted_rows + n * row, counted_squares + n * row * row
        this = work.seen[one]
        this[0], this[1], this[2], this[3] = row, n, n * s, n * (lowest + row)
        for index in range(one):
            other = work.seen[index]
            paired += (row - other[0]) * (n * s + other[2]) / (n + other[1])
            tones += abs(n * (lowest + row) - other[3])
    # The other two sums over pairs are of squares, and so follow from those over single levels.
    shares = voxels * counted_squares - counted_rows**2
    spread = found * counted_squares - 2 * counted_rows * rows + voxels * row_squares
    by_level = voxels, float(found), differences, weighted / voxels
    by_pair = 2 * shares / voxels**2, 2 * tones / voxels, 2 * paired, 2 * spread / voxels
    for place, value in enumerate(by_level + by_pair):
        out[place] = value
