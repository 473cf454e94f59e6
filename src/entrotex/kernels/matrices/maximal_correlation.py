"""The maximal correlation coefficient of a co-occurrence matrix, from its occupied cells.

It is the second singular value of B = p(i, j) / √(p(i) p(j)). The first is 1, with the vector
√p(j). So it is the root of the greatest eigenvalue of BᵀB across that vector, which Lanczos'
iteration finds in a few dozen passes over the cells.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.jit import helper
from entrotex.kernels.matrices.tally import Shape, Tally, place_of

_MOST_STEPS, _STEPS_PER_TEST = 1200, 6
_SETTLED, _EXHAUSTED = 1e-13, 1e-9


class LanczosScratch(NamedTuple):
    """Scratch space, and the result."""

    numbers: np.ndarray  # for each level, 1 + its number among those that occur; zeros between uses
    ends: np.ndarray  # the numbers of each cell's i and j
    weights: np.ndarray  # each cell's entry of B
    vectors: np.ndarray
    tridiagonal: np.ndarray  # its diagonal, and the entries beside that
    found: np.ndarray  # (part, direction)


def new_lanczos_scratch(levels: int, tally: Tally, matrices: tuple[int, int]) -> LanczosScratch:
    cells = 2 * len(tally.cells)
    return LanczosScratch(
        np.zeros(levels, np.uint32),
        np.empty((cells, 2), np.uint32),
        np.empty(cells),
        np.empty((5, min(levels, cells))),
        np.empty((2, _MOST_STEPS)),
        np.empty(matrices),
    )


@helper
def maximal_correlation(
    tally: Tally, shape: Shape, found: int, symmetric: bool, work: LanczosScratch
) -> float:
    """Of the matrix that was just counted, whose cells are also mirrored if it is `symmetric`."""
    cells, size = _scaled(tally, shape, found, symmetric, work)
    vectors, diagonal, beside = work.vectors, work.tridiagonal[0], work.tridiagonal[1]
    first, between = vectors[0, :size], vectors[1, :size]
    before, now, after = vectors[2, :size], vectors[3, :size], vectors[4, :size]
    for at in range(size):  # Any start will do that has no pattern.
        now[at], after[at] = 0, math.sin(1.0 + at * at)
    length, greatest = _length_across(after, first), 0.0
    for step in range(_MOST_STEPS if length > _EXHAUSTED else 0):
        for at in range(uint64(size)):
            before[at], now[at] = now[at], after[at] / length
            between[at], after[at] = 0, -length * before[at]
        for cell in range(uint64(cells)):
            between[work.ends[cell, 0]] += work.weights[cell] * now[work.ends[cell, 1]]
        for cell in range(uint64(cells)):
            after[work.ends[cell, 1]] += work.weights[cell] * between[work.ends[cell, 0]]
        diagonal[step], beside[step] = _remove(after, now), length
        length = _length_across(after, first)
        if length <= _EXHAUSTED or (step + 1) % _STEPS_PER_TEST == 0:
            earlier, greatest = greatest, _greatest(diagonal[: step + 1], beside, greatest)
            if length <= _EXHAUSTED or greatest - earlier <= _SETTLED:
                break
    return math.sqrt(greatest)


@helper
def _scaled(
    tally: Tally, shape: Shape, found: int, symmetric: bool, work: LanczosScratch
) -> tuple[int, int]:
    """Write B's cells and its first vector. Returns how many cells and levels there are."""
    by_column, by_row, cells, size, total = work.vectors[0], work.vectors[1], 0, 0, 0.0
    for entry in range(uint64(found)):
        i, j = place_of(tally.cells[entry], shape)
        for level in (i, j):
            if not work.numbers[level]:
                by_row[size] = by_column[size] = 0
                work.numbers[level] = size = size + 1
        row, column, count = work.numbers[i] - 1, work.numbers[j] - 1, tally.counts[entry]
        for _ in range(1 + symmetric):
            work.ends[cells, 0], work.ends[cells, 1], work.weights[cells] = row, column, count
            by_row[row] += count
            by_column[column] += count
            row, column, cells, total = column, row, cells + 1, total + count
    for entry in range(uint64(found)):
        i, j = place_of(tally.cells[entry], shape)
        work.numbers[i] = work.numbers[j] = 0
    for cell in range(uint64(cells)):
        work.weights[cell] /= math.sqrt(by_row[work.ends[cell, 0]] * by_column[work.ends[cell, 1]])
    for at in range(size):
        by_column[at] = math.sqrt(by_column[at] / total)
    return cells, size


@helper
def _remove(vector: np.ndarray, unit: np.ndarray) -> float:
    """Take away, and return, how much of a vector lies along a unit vector."""
    along = 0.0
    for at in range(uint64(len(vector))):
        along += vector[at] * unit[at]
    for at in range(uint64(len(vector))):
        vector[at] -= along * unit[at]
    return along


@helper
def _length_across(vector: np.ndarray, unit: np.ndarray) -> float:
    _remove(vector, unit)
    squares = 0.0
    for value in vector:
        squares += value * value
    return math.sqrt(squares)


@helper
def _greatest(diagonal: np.ndarray, beside: np.ndarray, low: float) -> float:
    """A tridiagonal matrix's greatest eigenvalue, from `low` to 1, by bisection.

    x lies above all the eigenvalues if all the pivots of x − T are positive.
    """
    high = 1.0
    while high - low > 1e-15:
        middle = (low + high) / 2
        pivot, at = middle - diagonal[0], 1
        while pivot > 0 and at < len(diagonal):
            pivot, at = middle - diagonal[at] - beside[at] ** 2 / pivot, at + 1
        low, high = (low, middle) if pivot > 0 else (middle, high)
    return low
