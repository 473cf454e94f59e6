"""Sums over the pairs in sliding windows, at a cost that does not depend on their height or width.

The pairs of one offset fill a box, which is that much smaller than the window. `words` says what
is summed.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.windows.layout import Box
from entrotex.kernels.windows.words import Packed, Table, unpack


class _Row(NamedTuple):
    """The state of one row of windows."""

    sums: np.ndarray  # (word, window)
    codes: np.ndarray  # scratch, for a row of pairs
    running: np.ndarray  # scratch, for their sums up to each column
    # (word, offset, slice of the box, row modulo its height, window): what each row adds to `sums`
    by_row: np.ndarray


def box_statistics(
    tile: np.ndarray,
    window: Box,
    offsets: np.ndarray,
    tables: Packed,
    wanted: np.ndarray,
    out: np.ndarray,
    adding: bool = False,
) -> None:
    """Write or add to `out` the statistics of each window.

    `tile` holds levels, and `offsets` is (offset, axis). `out` is (layer, slice, row, column).
    `wanted` has a row for each layer of `out`: the statistic, and three numbers of tables.
    """
    row = _new_row(window, offsets, tables.words, out)
    _statistics(tile, window, offsets, tables, wanted, adding, row, out)


def box_sums(
    tile: np.ndarray, window: Box, offsets: np.ndarray, tables: list[Table], out: np.ndarray
) -> None:
    """Write each window's sum, modulo 2^64, of each of the `tables`."""
    words = np.pad([table.entries for table in tables], ((0, 0), (1, 0)))
    forms = np.array([table.form for table in tables], np.int32)
    _sums(tile, window, offsets, words, forms, _new_row(window, offsets, words, out), out)


def _new_row(window: Box, offsets: np.ndarray, words: np.ndarray, out: np.ndarray) -> _Row:
    (depth, height, width), count = window, out.shape[-1]
    return _Row(
        sums=np.empty((len(words), count), np.int64),
        codes=np.empty(count + width, np.uint32),
        running=np.zeros(count + width, np.int64),
        by_row=np.empty((len(words), len(offsets), depth, height, count), np.int64),
    )


@kernel
def _statistics(
    tile: np.ndarray,
    window: Box,
    offsets: np.ndarray,
    tables: Packed,
    wanted: np.ndarray,
    adding: bool,
    row: _Row,
    out: np.ndarray,
) -> None:
    """The arguments are those of `box_statistics`, and `row` is scratch."""
    _, slices, rows, _ = out.shape
    for z in range(slices):
        for y in range(_restart(row), rows):
            _move_down(tile, window, offsets, tables.words, tables.forms, z, y, row)
            if y >= 0:
                for index in range(len(wanted)):
                    unpack(row.sums, tables, wanted[index], adding, out[index, z, y])


@kernel
def _sums(
    tile: np.ndarray,
    window: Box,
    offsets: np.ndarray,
    words: np.ndarray,
    forms: np.ndarray,
    row: _Row,
    out: np.ndarray,
) -> None:
    """As `box_sums`, with the `words` and `forms` of `Packed`. `row` is scratch."""
    _, slices, rows, columns = out.shape
    for z in range(slices):
        for y in range(_restart(row), rows):
            _move_down(tile, window, offsets, words, forms, z, y, row)
            if y >= 0:
                for word in range(len(words)):
                    for x in range(columns):
                        out[word, z, y, x] = row.sums[word, x]


@helper
def _restart(row: _Row) -> int:
    """Empty the windows, and return the row above the tile in which they begin to fill."""
    for word in range(len(row.sums)):
        for x in range(row.sums.shape[1]):
            row.sums[word, x] = 0
    return 1 - row.by_row.shape[3]


@helper
def _move_down(
    tile: np.ndarray,
    window: Box,
    offsets: np.ndarray,
    words: np.ndarray,
    forms: np.ndarray,
    z: int,
    y: int,
    row: _Row,
) -> None:
    """Move the windows of slice `z` down to row `y`."""
    for index in range(len(offsets)):
        dz, dy, dx = offsets[index, 0], offsets[index, 1], offsets[index, 2]
        height, width = window[1] - abs(dy), window[2] - abs(dx)
        bottom, codes = y + height - 1, row.codes[: row.sums.shape[1] + width - 1]
        for plane in range(window[0] - abs(dz) if bottom >= 0 else 0):
            first = tile[z + plane + max(-dz, 0), bottom + max(-dy, 0), max(-dx, 0) :]
            second = tile[z + plane + max(dz, 0), bottom + max(dy, 0), max(dx, 0) :]
            for word in range(len(words)):
                a, b = forms[word, 0], forms[word, 1]
                if not word or a != forms[word - 1, 0] or b != forms[word - 1, 1]:
                    _code(first, second, a, b, codes)
                kept = row.by_row[word, index, plane, bottom % height]
                _exchange(words[word], codes, row.running, y > 0, kept, row.sums[word])


@helper
def _code(first: np.ndarray, second: np.ndarray, a: int, b: int, out: np.ndarray) -> None:
    for x in range(uint64(len(out))):
        i, j = first[x], second[x]
        out[x] = np.int32(abs(np.int32(a * i + b * j)) + 1) if np.int32(i | j) >= 0 else 0


@helper
def _exchange(
    table: np.ndarray,
    codes: np.ndarray,
    running: np.ndarray,
    is_full: bool,
    kept: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add a row of codes to the `sums`, in place of the one that was `kept` if the box is full."""
    total, width = 0, len(codes) - len(sums) + 1
    for x in range(uint64(len(codes))):
        total += table[codes[x]]
        running[x + uint64(1)] = total
    for x in range(uint64(len(sums))):
        entered = running[x + uint64(width)] - running[x]
        sums[x] += entered - (kept[x] if is_full else 0)
        kept[x] = entered
