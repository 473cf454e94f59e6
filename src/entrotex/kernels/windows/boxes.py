"""Sums of values over sliding boxes, at a cost that does not depend on their height or width.

`codes`, `boxes` and `shape` are as in `layout.Windows`. A table gives each code's value at
code + 1, and 0 for an excluded pixel at 0.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.jit import helper, kernel

COUNT, MEAN, SECOND_MEAN, VARIANCE = range(4)
WORD_BITS = 63


class Packed(NamedTuple):
    """Tables of 1, a and b, side by side in as few words as their sums allow."""

    words: np.ndarray
    fields: np.ndarray  # for each of the three: its word, its shift and its mask
    unit: float  # of a and b


class _Row(NamedTuple):
    """The state of one row of windows."""

    sums: np.ndarray  # (table, window)
    running: np.ndarray  # scratch, for the sums of a row of codes up to each column
    # (table, layer, slice of the box, row modulo its height, window): what each row adds to `sums`
    by_row: np.ndarray


def pack(a: np.ndarray, b: np.ndarray, unit: float, size: int) -> Packed:
    """Pack two tables of whole numbers from 0, by code, for sums of up to `size` entries."""
    words, fields, used = [], [], WORD_BITS
    for table in (np.ones_like(a), a, b):
        bits = (size * int(table.max())).bit_length()
        if used + bits > WORD_BITS:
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
    row = _new_row(boxes, shape[2], tables.words)
    _statistics(codes, boxes, tables, np.array(wanted), row, out)
    return out


def box_sums(
    codes: np.ndarray, boxes: np.ndarray, shape: tuple[int, ...], tables: np.ndarray
) -> np.ndarray:
    """Each window's sum, modulo 2^64, for each row of `tables`."""
    out = np.empty((len(tables), *shape), np.int64)
    _sums(codes, boxes, tables, _new_row(boxes, shape[2], tables), out)
    return out


def _new_row(boxes: np.ndarray, count: int, tables: np.ndarray) -> _Row:
    depth, height, width = map(max, zip(*boxes.tolist(), strict=True))
    return _Row(
        sums=np.empty((len(tables), count), np.int64),
        running=np.zeros(count + width, np.int64),
        by_row=np.empty((len(tables), len(boxes), depth, height, count), np.int64),
    )


@kernel
def _statistics(
    codes: np.ndarray,
    boxes: np.ndarray,
    tables: Packed,
    wanted: np.ndarray,
    row: _Row,
    out: np.ndarray,
) -> None:
    """`wanted` lists the statistics, one for each layer of `out`."""
    _, slices, rows, _ = out.shape
    for z in range(slices):
        for y in range(_restart(row), rows):
            _move_down(codes, boxes, tables.words, z, y, row)
            if y >= 0:
                for index in range(len(wanted)):
                    _unpack(row.sums, tables, wanted[index], out[index, z, y])


@kernel
def _sums(
    codes: np.ndarray, boxes: np.ndarray, tables: np.ndarray, row: _Row, out: np.ndarray
) -> None:
    _, slices, rows, columns = out.shape
    for z in range(slices):
        for y in range(_restart(row), rows):
            _move_down(codes, boxes, tables, z, y, row)
            if y >= 0:
                for table in range(len(tables)):
                    for x in range(columns):
                        out[table, z, y, x] = row.sums[table, x]


@helper
def _restart(row: _Row) -> int:
    """Empty the windows, and return the row above the tile in which they begin to fill."""
    for table in range(len(row.sums)):
        for x in range(row.sums.shape[1]):
            row.sums[table, x] = 0
    return 1 - row.by_row.shape[3]


@helper
def _move_down(
    codes: np.ndarray, boxes: np.ndarray, tables: np.ndarray, z: int, y: int, row: _Row
) -> None:
    """Move the windows of slice `z` down to row `y`."""
    running, count = row.running, row.sums.shape[1]
    for layer in range(len(boxes)):
        depth, height, width = boxes[layer, 0], boxes[layer, 1], boxes[layer, 2]
        bottom = y + height - 1
        if bottom < 0:
            continue
        for plane in range(depth):
            entering = codes[layer, z + plane, bottom]
            for index in range(len(tables)):
                table, total = tables[index], 0
                for x in range(count + width - 1):
                    total += table[uint64(entering[x] + 1)]
                    running[uint64(x + 1)] = total
                sums, kept = row.sums[index], row.by_row[index, layer, plane, bottom % height]
                for x in range(count):
                    entered = running[uint64(x + width)] - running[x]
                    sums[x] += entered - (kept[x] if y > 0 else 0)
                    kept[x] = entered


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
    return float(uint64(words[x] >> shift & mask))  # AVX2 converts only unsigned ones as vectors
