"""Several sums over a window's pairs in one 64-bit word, and the statistics that follow from them.

A pair of levels (i, j) has the *code* |a·i + b·j|, for a *form* (a, b), and a table gives what it
adds to a sum.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.jit import helper

# Of one, two or three tables: the mean of x; the variance, from x and x²; and the
# correlation, from i + j, (i + j)² and (i − j)².
MEAN, VARIANCE, CORRELATION = range(3)
WORD_BITS = 63

_TINY = 1e-300  # which makes the correlation of one flat level 1


def symmetric_correlation(sum_variance: Any, mean_square_difference: Any) -> Any:
    """Pearson's, of pairs counted in both orders, from i + j and i − j. Both may share a factor."""
    along = sum_variance + _TINY
    return (along - mean_square_difference) / (along + mean_square_difference)


_correlation = helper(symmetric_correlation)


class Table(NamedTuple):
    """Whole numbers from 0, by code. Each stands for so many of the `unit`."""

    form: tuple[int, int]
    entries: np.ndarray
    unit: float = 1.0


class Packed(NamedTuple):
    """Tables side by side, in as few words as their sums allow. The first counts the pairs."""

    words: np.ndarray  # by code + 1, and 0 for a pair with an excluded pixel
    forms: np.ndarray  # of each word
    fields: np.ndarray  # for each table: its word, its shift and its mask
    units: np.ndarray


def pack(tables: Sequence[Table], size: int) -> Packed:
    """For sums over up to `size` pairs. Neighbours of the same form share a word."""
    tables = [Table(tables[0].form, np.ones_like(tables[0].entries)), *tables]
    forms: list[tuple[int, int]] = []
    words, fields, used = [], [], WORD_BITS
    for form, entries, _ in tables:
        bits = (size * int(entries.max())).bit_length()
        if used + bits > WORD_BITS or form != forms[-1]:
            words.append(np.zeros(len(entries) + 1, np.int64))
            forms.append(form)
            used = 0
        words[-1][1:] |= entries << used
        fields.append((len(words) - 1, used, (1 << bits) - 1))
        used += bits
    units = [table.unit for table in tables]
    return Packed(np.array(words), np.array(forms, np.int32), np.array(fields), np.array(units))


@helper
def unpack(
    sums: np.ndarray, tables: Packed, wanted: np.ndarray, adding: bool, out: np.ndarray
) -> None:
    """Write or add a row of one statistic, from `sums` by (word, window). Without pairs it is 0."""
    statistic, unit = wanted[0], tables.units[wanted[1]]
    ones, first = _field(sums, tables, 0), _field(sums, tables, wanted[1])
    second, third = _field(sums, tables, wanted[2]), _field(sums, tables, wanted[3])
    # A loop for each: without AVX-512, LLVM would compute them all and then choose.
    if statistic == MEAN:
        for x in range(uint64(len(out))):
            n = _read(ones, x)
            _put(_read(first, x) * unit / n, n, adding, out, x)
    elif statistic == VARIANCE:
        for x in range(uint64(len(out))):
            n = _read(ones, x)
            _put(
                _scaled_variance(n, _read(first, x), _read(second, x)) / (n * n), n, adding, out, x
            )
    else:
        for x in range(uint64(len(out))):
            n = _read(ones, x)
            along = _scaled_variance(n, _read(first, x), _read(second, x))
            _put(_correlation(along, n * _read(third, x)), n, adding, out, x)


@helper
def _scaled_variance(n: float, total: float, squares: float) -> float:
    """n² times the variance. These are whole numbers, so nothing cancels."""
    return n * squares - total * total


@helper
def _put(value: float, n: float, adding: bool, out: np.ndarray, x: int) -> None:
    before = out[x]
    out[x] = (before if adding else 0.0) + (value if n else 0.0)


@helper
def _field(sums: np.ndarray, tables: Packed, index: int) -> tuple[np.ndarray, int, int]:
    return sums[tables.fields[index, 0]], tables.fields[index, 1], tables.fields[index, 2]


@helper
def _read(field: tuple[np.ndarray, int, int], x: int) -> float:
    """Unsigned, as AVX2 shifts and converts only those as vectors."""
    words, shift, mask = field
    return float(uint64(words[x]) >> uint64(shift) & uint64(mask))
