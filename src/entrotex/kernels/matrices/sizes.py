"""The sums of a matrix of grey level i by size j: a run's length, a zone's size or distance, or a
voxel's dependence. Both count from 1."""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.jit import helper
from entrotex.kernels.matrices.distributions import CountTables, describe, new_count_tables
from entrotex.kernels.matrices.layout import Part
from entrotex.kernels.matrices.tally import MOST_CELLS, Shape, Tally, new_tally, place_of

# The first rows of the result are the means of i^a · j^b, for these powers (a, b).
POWERS = ((0, -2), (0, 2), (-2, 0), (2, 0), (-2, -2), (2, -2), (-2, 2), (2, 2))
_SQUARED_SIZE = POWERS.index((0, 2))
LEVEL_VARIANCE, SIZE_VARIANCE, LEVEL_SQUARES, SIZE_SQUARES, VOXELS, DISTRIBUTION = range(8, 14)
COUNTED_ROWS = slice(LEVEL_SQUARES, DISTRIBUTION + 1)  # those that grow with the counts


class SizeTally(NamedTuple):
    """Scratch space."""

    tally: Tally
    by_level: np.ndarray
    by_size: np.ndarray
    tables: CountTables


def new_size_tally(
    levels: int, largest: int, entries: int, q: float | None, most_cells: int = MOST_CELLS
) -> SizeTally:
    """Room for so many entries, with sizes up to the `largest`."""
    return SizeTally(
        new_tally(levels, largest, entries, most_cells),
        np.zeros(levels, np.int64),
        np.zeros(largest, np.int64),
        new_count_tables(q),
    )


@helper
def _add_emphases(sums: Any, count: Any, per_j: Any, times_j: Any, i: int) -> Any:
    """Add to a sum for each of POWERS, from the count at level i and its Σ 1 / j² and Σ j²."""
    squared = float(i) * i
    inverse = 1 / squared
    return (
        sums[0] + per_j,
        sums[1] + times_j,
        sums[2] + count * inverse,
        sums[3] + count * squared,
        sums[4] + per_j * inverse,
        sums[5] + per_j * squared,
        sums[6] + times_j * inverse,
        sums[7] + times_j * squared,
    )


@helper
def _variance(total: Any, values: Any, squares: Any) -> Any:
    """From the sums of whole numbers and of their squares. It is exactly 0 if all are equal."""
    return (squares * total - values * values) / (total * total)


@helper
def sum_sizes(
    work: SizeTally, shape: Shape, found: int, part: Part, voxels: int, out: np.ndarray
) -> None:
    """Write the sums of the matrix that was just counted, whose cells count from 0."""
    cells, counts = work.tally.cells, work.tally.counts
    emphases = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    total = rows = sizes = 0
    row_squares = by_level = by_size = 0.0
    for entry in range(uint64(found)):
        count, (row, column) = counts[entry], place_of(cells[entry], shape)
        weight, j_squared = float(count), float(column + 1) ** 2
        per_j, times_j = weight / j_squared, weight * j_squared
        emphases = _add_emphases(emphases, weight, per_j, times_j, part.lowest + row)
        total += count
        rows += count * row
        row_squares += weight * (row * row)
        sizes += count * (column + 1)
        # (n + count)² − n² keeps up the sum of the squares of a marginal.
        by_level += weight * (2 * work.by_level[uint64(row)] + count)
        by_size += weight * (2 * work.by_size[uint64(column)] + count)
        work.by_level[uint64(row)] += count
        work.by_size[uint64(column)] += count
    for entry in range(uint64(found)):
        row, column = place_of(cells[entry], shape)
        work.by_level[uint64(row)] = work.by_size[uint64(column)] = 0

    for power in range(len(POWERS)):
        out[power] = emphases[power] / total
    out[LEVEL_VARIANCE] = _variance(float(total), float(rows), row_squares)
    out[SIZE_VARIANCE] = _variance(float(total), float(sizes), emphases[_SQUARED_SIZE])
    out[LEVEL_SQUARES] = by_level / total
    out[SIZE_SQUARES] = by_size / total
    out[VOXELS] = voxels
    describe(counts[:found], work.tables, out[DISTRIBUTION:])
