"""The sums of a matrix of grey level i by size j: a run's length, a zone's size or distance, or a
voxel's dependence. Both count from 1."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.jit import helper
from entrotex.kernels.matrices.distributions import Tables, describe, new_tables
from entrotex.kernels.matrices.layout import Part
from entrotex.kernels.matrices.tally import Shape, Tally, new_tally, place_of

# The first rows of the result are the means of i^a · j^b, for these powers (a, b).
POWERS = ((0, -2), (0, 2), (-2, 0), (2, 0), (-2, -2), (2, -2), (-2, 2), (2, 2))
LEVEL_VARIANCE, SIZE_VARIANCE, LEVEL_SQUARES, SIZE_SQUARES, VOXELS, DISTRIBUTION = range(8, 14)


class SizeTally(NamedTuple):
    """Scratch space."""

    tally: Tally
    by_level: np.ndarray
    by_size: np.ndarray
    tables: Tables


def new_size_tally(levels: int, largest: int, entries: int, q: float) -> SizeTally:
    """Room for so many entries, with sizes up to the `largest`."""
    return SizeTally(
        new_tally(levels, largest, entries),
        np.zeros(levels, np.int64),
        np.zeros(largest, np.int64),
        new_tables(q),
    )


@helper
def sum_sizes(
    work: SizeTally, shape: Shape, found: int, part: Part, voxels: int, out: np.ndarray
) -> None:
    """Write the sums of the matrix that was just counted, whose cells count from 0."""
    cells, counts = work.tally.cells, work.tally.counts
    small = large = low = high = small_low = small_high = large_low = large_high = 0.0
    total = rows = sizes = 0
    row_squares = by_level = by_size = 0.0
    for entry in range(uint64(found)):
        count, (row, column) = counts[entry], place_of(cells[entry], shape)
        i_squared, j_squared = float(part.lowest + row) ** 2, float(column + 1) ** 2
        per_i, per_j = count / i_squared, count / j_squared
        small += per_j
        large += count * j_squared
        low += per_i
        high += count * i_squared
        small_low += per_i / j_squared
        small_high += per_j * i_squared
        large_low += per_i * j_squared
        large_high += count * i_squared * j_squared
        total += count
        rows += count * row
        row_squares += float(count) * row * row
        sizes += count * (column + 1)
        # (n + count)² − n² keeps up the sum of the squares of a marginal.
        by_level += float(count) * (2 * work.by_level[uint64(row)] + count)
        by_size += float(count) * (2 * work.by_size[uint64(column)] + count)
        work.by_level[uint64(row)] += count
        work.by_size[uint64(column)] += count
    for entry in range(uint64(found)):
        row, column = place_of(cells[entry], shape)
        work.by_level[uint64(row)] = work.by_size[uint64(column)] = 0

    share = 1 / total
    emphases = small, large, low, high, small_low, small_high, large_low, large_high
    for power in range(len(POWERS)):
        out[power] = emphases[power] * share
    out[LEVEL_VARIANCE] = max(row_squares * total - float(rows) * rows, 0.0) * share * share
    out[SIZE_VARIANCE] = max(large * total - float(sizes) * sizes, 0.0) * share * share
    out[LEVEL_SQUARES] = by_level / total
    out[SIZE_SQUARES] = by_size / total
    out[VOXELS] = voxels
    describe(counts[:found], work.tables, out[DISTRIBUTION:])
