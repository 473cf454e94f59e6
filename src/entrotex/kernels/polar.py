"""Pairs at many offsets, in a 2-D image of at most 256 levels. Negative levels are skipped.

A polar map has over a hundred matrices, of which it needs little. For a tile, these kernels are
five to fifteen times as fast as the general ones.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.vectors import aligned_zeros, count_set, load, mask_bits, store

_RUN = 32  # pairs coded at once
_CELLS = 64  # counters read at once
_WRAP = 256  # counters are bytes, so that most of a matrix stays in the fastest cache
_EXCLUDED = -(2**16)  # makes the cell of any pair that it is in negative


class _Matrix(NamedTuple):
    """Scratch for one offset at a time. The counters are 0 before and after it."""

    codes: np.ndarray  # each pair's cell
    tally: np.ndarray  # each cell's count, modulo `_WRAP`
    wrapped: np.ndarray  # how often that has wrapped round
    remaining: np.ndarray  # the runs of `tally` that still hold counts to be found


def counts_of_counts(grey: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each offset, the counts that occur in its matrix, then how many cells have each."""
    least, most = int(grey.min()), int(grey.max())
    whole, levels = least >= 0, max(most, 0) - max(least, 0) + 1
    image = np.zeros((len(grey), grey.shape[1] + _RUN), np.uint16 if whole else np.int32)
    image[:, :-_RUN] = grey - least if whole else np.where(grey < 0, _EXCLUDED, grey)
    codes = np.empty(image.size, image.dtype)
    cells = -(-(levels**2) // _CELLS) * _CELLS
    tally, remaining = aligned_zeros(2 * cells, np.uint8).reshape(2, -1)
    wrapped, most_wrapped = np.zeros(cells, np.uint16), min(grey.size // _WRAP, cells)
    out = np.zeros((2, len(offsets), _WRAP + most_wrapped), np.int32)
    matrix = _Matrix(codes, tally, wrapped, remaining)
    longest = _counts_of_counts(image, offsets, levels, matrix, out)
    return out[..., : max(longest, 1)]


@kernel
def _counts_of_counts(
    image: np.ndarray,
    offsets: np.ndarray,
    levels: int,
    matrix: _Matrix,
    out: np.ndarray,
) -> int:
    """Write to `out`, and return its longest row's length. `image` has `_RUN` spare columns."""
    codes, tally, wrapped, remaining = matrix
    longest = 0
    for index in range(len(offsets)):
        pairs = _code_pairs(image, offsets[index, 0], offsets[index, 1], levels, codes)
        counts, repeats, found = out[0, index], out[1, index], 0
        for pair in range(uint64(pairs)):
            if codes[pair] >= 0:
                cell = uint64(codes[pair])
                tally[cell] += 1
                if tally[cell] == 0:  # rare, and such a cell gets an entry of its own
                    counts[found] = cell
                    found += wrapped[cell] == 0
                    wrapped[cell] += 1
        for at in range(found):
            cell = uint64(counts[at])
            counts[at], repeats[at] = wrapped[cell] * _WRAP + tally[cell], 1
            wrapped[cell] = tally[cell] = 0

        end, at_least = _keep_above(tally, len(tally), 0, remaining)
        count = 0
        while at_least:
            count += 1
            end, more = _keep_above(remaining, end, count, remaining)
            counts[found], repeats[found] = count, at_least - more
            found += at_least > more
            at_least = more
        longest = max(longest, found)
    return longest


@helper
def _code_pairs(image: np.ndarray, dy: int, dx: int, levels: int, codes: np.ndarray) -> int:
    """Write each pair's cell, negative if a pixel is excluded, and return the number of pairs."""
    height, run = image.shape[0], image.shape[1] - _RUN - abs(dx)
    left, right, pairs = max(-dx, 0), max(dx, 0), 0
    for y in range(max(-dy, 0), min(height - dy, height)):
        first, second = image[y], image[y + dy]
        for x in range(0, run, _RUN):  # the next row overwrites what is past this one's end
            cells = load(first, x + left, _RUN) * levels + load(second, x + right, _RUN)
            store(codes, pairs + x, cells)
        pairs += run
    return pairs


@helper
def _keep_above(cells: np.ndarray, end: int, count: int, kept: np.ndarray) -> tuple[int, int]:
    """Empty `cells`, keeping the runs in which some exceed `count`.

    Returns the end of what is kept, and the number of such cells.
    """
    kept_end = above = 0
    for at in range(0, end, _CELLS):
        run = load(cells, at, _CELLS)
        store(cells, at, run * 0)
        store(kept, kept_end, run)
        kept_end += _CELLS * (mask_bits(run > count) != 0)
        above += count_set(run > count)
    return kept_end, above


@kernel
def sum_products(image: np.ndarray, offsets: np.ndarray, sums: np.ndarray) -> None:
    """Write the sums of 1, i, j, i², j² and ij, with a column for each (row, column) offset."""
    height, width = image.shape
    for index in range(len(offsets)):
        dy, dx = offsets[index, 0], offsets[index, 1]
        left, right, run = uint64(max(-dx, 0)), uint64(max(dx, 0)), uint64(width - abs(dx))
        n = si = sj = sii = sjj = sij = np.int64(0)
        for y in range(max(-dy, 0), min(height - dy, height)):
            first, second = image[y], image[y + dy]
            for x in range(run):
                i, j = np.int64(first[x + left]), np.int64(second[x + right])
                valid = (i | j) >= 0
                n, i, j = n + valid, i * valid, j * valid
                si, sj, sii, sjj, sij = si + i, sj + j, sii + i * i, sjj + j * j, sij + i * j
        for column, total in enumerate((n, si, sj, sii, sjj, sij)):
            sums[column, index] = total
