"""Reduce a list of counts to the sums behind every entropy, and average features over matrices."""

import math
from typing import NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.jit import helper, kernel

# What `describe` writes. The last four cost far more than the others, so they are optional.
TOTAL, BITS, PEAK, SQUARES, TSALLIS, RELATIVE_POWERS, COMPLEMENT_1, COMPLEMENT_2 = range(8)
BASIC_ROWS, ALL_ROWS = 4, 8

_COMMON = 256  # Counts below this are so common that each is evaluated once, for all its cells.
COUNT_LOGS = np.arange(4096) * np.log2(np.arange(4096).clip(1))


class _Further(NamedTuple):
    repeats: np.ndarray  # scratch space: how many cells have each count
    q: float


class CountTables(NamedTuple):
    count_logs: np.ndarray  # c log₂ c
    further: _Further | None  # for the optional sums. With None, they are not even compiled.


def new_count_tables(q: float | None) -> CountTables:
    """Without an order `q`, they serve only the basic sums."""
    return CountTables(COUNT_LOGS, None if q is None else _Further(np.zeros(_COMMON, np.int64), q))


def rows_for(q: float | None) -> int:
    return BASIC_ROWS if q is None else ALL_ROWS


@helper
def _count_log(tables: CountTables, count: int) -> float:
    if count < len(tables.count_logs):
        return tables.count_logs[uint64(count)]
    return count * math.log2(count)


@helper
def describe(counts: np.ndarray, tables: CountTables, out: np.ndarray) -> None:
    """Write as many of the sums as `out` has room for. No count is 0."""
    total = peak = 0
    squares = logs = 0.0
    for count in counts:
        total += count
        peak = max(peak, count)
        squares += float(count) * count
        logs += _count_log(tables, count)
    out[TOTAL] = total
    out[PEAK] = peak / total
    out[SQUARES] = squares / (float(total) * total)
    out[BITS] = (_count_log(tables, total) - logs) / total  # exactly 0 for a certain outcome
    if len(out) > BASIC_ROWS:
        _describe_further(counts, total, peak, tables.further, out)


@helper
def _describe_further(
    counts: np.ndarray, total: int, peak: int, work: _Further | None, out: np.ndarray
) -> None:
    if work is None:
        return
    q, tsallis, powers, complement_1, complement_2 = work.q, 0.0, 0.0, 0.0, 0.0
    for count in counts:
        if count < _COMMON:
            work.repeats[uint64(count)] += 1
    for count in counts:
        repeats = 1
        if count < _COMMON:
            repeats, work.repeats[uint64(count)] = work.repeats[uint64(count)], 0
        if not repeats:
            continue
        p = count / total
        share = repeats * p
        if q == 2:  # the default, which needs no logarithm
            tsallis += share * (total - count) / total
            powers += repeats * (count / peak) ** 2
        else:
            log = math.log1p((count - total) / total) if p > 0.5 else math.log(p)
            if count < total:
                tsallis -= share * (log if q == 1 else math.expm1((q - 1) * log) / (q - 1))
            powers += repeats * (count / peak) ** q
        complement_1 -= share * math.expm1(-p)
        complement_2 -= share * math.expm1(-p * p)
    out[TSALLIS], out[RELATIVE_POWERS] = tsallis, powers
    out[COMPLEMENT_1], out[COMPLEMENT_2] = complement_1, complement_2


@kernel
def average(values: np.ndarray, totals: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
    """The mean of each feature over a region's matrices that are not empty; NaN if all are.

    `values` is (feature, matrix). A region's matrices run up to its entry in `ends`, and `out` is
    (feature, region).
    """
    for feature in range(len(values)):
        found, means, start = values[feature], out[feature], uint64(0)
        for region in range(uint64(len(ends))):
            total, filled = 0.0, 0
            for matrix in range(start, uint64(ends[region])):
                if totals[matrix] > 0:
                    total += found[matrix]
                    filled += 1
            means[region], start = total / filled, uint64(ends[region])
