"""Sums of values over sliding boxes, at a cost that does not depend on their height or width.

`codes`, `boxes` and `shape` are as in `layout.Windows`. A table gives each code's value at
code + 1, and 0 for an excluded pixel at 0.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.jit import helper, kernel

COUNT, MEAN, SECOND_MEAN, VARIANCE = range(4)
_WORD_BITS = 63


class Packed(NamedTuple):
    """Tables of 1, a and b, side by side in as few words as their sums allow."""

    words: np.ndarray
    fields: np.ndarray  # for each of the three: its word, its shift and its mask
    unit: float  # of a and b


class _Row(NamedTuple):
    """The state of one row of windows."""

    sums: np.ndarray  # (table, window)
    running: np.ndarray  # scratch, for the change in the columns up to each one
    blank: np.ndarray  # a row of excluded pixels


def pack(a: np.ndarray, b: np.ndarray, unit: float, size: int) -> Packed:
    """Pack two tables of whole numbers from 0, by code, for sums of up to `size` entries."""
    words, fields, used = [], [], _WORD_BITS
    for table in (np.ones_like(a), a, b):
        bits = (size * int(table.max())).bit_length()
        if used + bits > _WORD_BITS:
            words.append(np.zeros(len(table) + 1, np.int64))
            used = 0
        words[-1][1:] |= table << used
        fields.append((len(words) - 1, used, (1 << bits) - 1))
        used += bits
    return Packed(np.array(words), np.array(fields), unit)


def box_statistics(
    codes: np.ndarray, boxes: np.ndarray, shape: tuple[int, ...], tables: Packed, *wanted: int
) -> np.ndarray:
    """For each window: the COUNT of valid codes, the MEAN of a, the SECOND_MEAN (of b), or the
    VARIANCE of a if b is its square.
    """
    out = np.empty((len(wanted), *shape))
    _statistics(codes, boxes, tables, np.array(wanted), _new_row(codes, tables.words), out)
    return out


def box_sums(
    codes: np.ndarray, boxes: np.ndarray, shape: tuple[int, ...], tables: np.ndarray
) -> np.ndarray:
    """Each window's sum, modulo 2^64, for each row of `tables`."""
    out = np.empty((len(tables), *shape), np.int64)
    _sums(codes, boxes, tables, _new_row(codes, tables), out)
    return out


def _new_row(codes: np.ndarray, tables: np.ndarray) -> _Row:
    columns = codes.shape[3]
    sums, running = np.empty((len(tables), columns), np.int64), np.zeros(columns + 1, np.int64)
    return _Row(sums, running, np.full(columns, -1, np.int32))


@kernel
def _statistics(
    codes: np.ndarray,
    boxes: np.ndarray,
    tables: Packed,
    wanted: np.ndarray,
    row: _Row,
    out: np.ndarray,
) -> None:
    _, slices, rows, columns = out.shape
    for z in range(slices):
        for y in range(_restart(row, boxes), rows):
            _move_down(codes, boxes, tables.words, z, y, columns, row)
            if y >= 0:
                for index in range(len(wanted)):
                    _unpack(row.sums, tables, wanted[index], out[index, z, y])


@kernel
def _sums(
    codes: np.ndarray, boxes: np.ndarray, tables: np.ndarray, row: _Row, out: np.ndarray
) -> None:
    _, slices, rows, columns = out.shape
    for z in range(slices):
        for y in range(_restart(row, boxes), rows):
            _move_down(codes, boxes, tables, z, y, columns, row)
            if y >= 0:
                for table in range(len(tables)):
                    for x in range(columns):
                        out[table, z, y, x] = row.sums[table, x]


@helper
def _restart(row: _Row, boxes: np.ndarray) -> int:
    """Empty the windows, and return the row above the tile in which they begin to fill."""
    for table in range(len(row.sums)):
        for x in range(row.sums.shape[1]):
            row.sums[table, x] = 0
    tallest = 0
    for layer in range(len(boxes)):
        tallest = max(tallest, boxes[layer, 1])
    return 1 - tallest


@helper
def _move_down(
    codes: np.ndarray, boxes: np.ndarray, tables: np.ndarray, z: int, y: int, count: int, row: _Row
) -> None:
    """Move `count` windows of slice `z` down to row `y`."""
    running = row.running
    for layer in range(len(boxes)):
        depth, height, width = boxes[layer, 0], boxes[layer, 1], boxes[layer, 2]
        if y + height <= 0:
            continue
        for plane in range(z, z + depth):
            leaving = codes[layer, plane, y - 1] if y > 0 else row.blank
            entering = codes[layer, plane, y + height - 1]
            for index in range(len(tables)):
                table, sums, entered, left = tables[index], row.sums[index], 0, 0
                for x in range(count + width - 1):
                    entered += table[uint64(entering[x] + 1)]
                    left += table[uint64(leaving[x] + 1)]
                    running[uint64(x + 1)] = entered - left
                for x in range(count):
                    sums[x] += running[uint64(x + width)] - running[x]


@helper
def _unpack(sums: np.ndarray, tables: Packed, statistic: int, out: np.ndarray) -> None:
    ones, second = _field(sums, tables, 0), _field(sums, tables, 2)
    first = _field(sums, tables, 2 if statistic == SECOND_MEAN else 1)
    for x in range(len(out)):
        n, total = _read(ones, x), _read(first, x)
        if statistic == COUNT:
            out[x] = n
        elif statistic == VARIANCE:  # whole numbers until the division, so that nothing cancels
            out[x] = (n * _read(second, x) - total * total) / (n * n)
        else:
            out[x] = total * tables.unit / n


@helper
def _field(sums: np.ndarray, tables: Packed, index: int) -> tuple[np.ndarray, int, int]:
    return sums[tables.fields[index, 0]], tables.fields[index, 1], tables.fields[index, 2]


@helper
def _read(field: tuple[np.ndarray, int, int], x: int) -> float:
    words, shift, mask = field
    return float(words[x] >> shift & mask)
