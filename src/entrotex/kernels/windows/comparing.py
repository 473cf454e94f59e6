"""Keep Σ f(count) up to date in small windows, without histograms.

The sums change as in `exchanging`. But to know how often a level occurs in a small window, it is
fastest to compare it with every pixel there, in many columns at once.
"""

from typing import NamedTuple

import numpy as np

from entrotex.kernels.instructions import keep_rolled
from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.vectors import load, store, where
from entrotex.kernels.windows.layout import GROUP, Windows, round_up
from entrotex.kernels.windows.lookups import look_up
from entrotex.kernels.windows.sums import Changes, Scaling, Sum, write_group

MAX_LEVELS = _EXCLUDED = 0xFFFF  # codes are compared in 16 bits
_WIDE = 32  # columns compared at once


class _Slice(NamedTuple):
    """One slice of a tile, and its windows' shape."""

    codes: np.ndarray  # flat uint16, below a window's height of excluded rows
    per_row: int
    height: int
    width: int
    whole_levels: int  # as in `Windows`
    step: int


class _Row(NamedTuple):
    """The state of one row of windows."""

    log: np.ndarray  # (k, column): the index of an exchange, for the window where it is column k
    places: np.ndarray  # of window 0's exchanges in the flat `log`
    matches: np.ndarray  # scratch for running totals: a vector for each column, then zeros
    excluded: np.ndarray  # each window's tally
    sums: np.ndarray


def sum_by_comparing(windows: Windows, total: Sum) -> np.ndarray:
    """The `total` of each window. They have one layer, are one slice deep and are small."""
    ((_, height, width),) = windows.boxes
    rows, columns = windows.shape[1] + height - 1, windows.shape[2] + width - 1
    out = windows.new_results()
    per_row = out.shape[2] + width - 1
    room = round_up(per_row, _WIDE)
    # Vectors reach past both ends of a row. What they read there is never used.
    codes = np.full(width + (height + rows) * per_row + width + _WIDE, _EXCLUDED, np.uint16)
    inside = codes[width + height * per_row :][: rows * per_row].reshape(rows, -1)[:, :columns]
    plane = _Slice(codes, per_row, height, width, windows.whole_levels, windows.step)
    for source, results in zip(windows.codes[0, : len(out)], out, strict=True):
        inside[:] = source[:rows, :columns]
        row = _Row(
            log=np.zeros((width, room), np.uint16),
            places=np.arange(width) * (room + 1),
            matches=np.zeros((width + 1) * _WIDE, np.uint16),
            excluded=np.full(room, windows.size * windows.step, np.uint16),
            sums=np.full(room, total.changes.start),
        )
        _slide(plane, row, total.changes, total.scaling, results)
    return out


@kernel
def _slide(plane: _Slice, row: _Row, changes: Changes, scaling: Scaling, out: np.ndarray) -> None:
    """Write the results of one slice to `out`."""
    rows, columns = out.shape
    for y in range(1 - plane.height, rows):
        top = plane.width + (y + plane.height - 1) * plane.per_row  # the row that leaves
        for x in range(0, plane.per_row, _WIDE):
            _log_exchanges(plane, top + x, changes.stride, row, x)
        for x in range(0, columns, GROUP):
            keep_rolled()
            change = look_up(changes.exchanges, row.log, x, 1, row.places, 1)
            sums = load(row.sums, x, GROUP) + change
            store(row.sums, x, sums)
            if y >= 0:
                write_group(sums, row.excluded, x, scaling, out, y * columns + x)


@helper
def _log_exchanges(plane: _Slice, top: int, stride: int, row: _Row, x: int) -> None:
    """Log the exchanges of `_WIDE` columns from `x`, whose leaving pixels are at `top`.

    A pixel's count is of its equals in the rows that stay, and on its left in its own row.
    """
    codes, per_row, height, width, whole_levels, step = plane
    bottom = top + height * per_row
    leaving, entering = load(codes, top, _WIDE), load(codes, bottom, _WIDE)
    zeros, excluded = leaving * 0, load(row.excluded, x, _WIDE)
    # A split level adds 1 to its tally. With 1 added, the excluded code wraps round to the lowest.
    split = where(leaving + 1 > whole_levels, zeros + 1, 0)
    split = where(entering + 1 > whole_levels, split + stride, split)
    # Equals add up from the right, so a window's are the difference between two running totals.
    after = before = zeros
    for shift in range(width - 1, -width, -1):
        keep_rolled()
        for line in range(1, height):
            keep_rolled()
            staying = load(codes, top + line * per_row + shift, _WIDE)
            after = where(leaving == staying, after + 1, after)
            before = where(entering == staying, before + 1, before)
        above, below = load(codes, top + shift, _WIDE), load(codes, bottom + shift, _WIDE)
        if shift >= 0:
            store(row.matches, shift * _WIDE, (before * stride + after) * step)
            excluded = where(above == _EXCLUDED, excluded - step, excluded)
            excluded = where(below == _EXCLUDED, excluded + step, excluded)
        else:
            after = where(leaving == above, after + 1, after)
            before = where(entering == below, before + 1, before)
        if shift <= 0:
            beyond = load(row.matches, (width + shift) * _WIDE, _WIDE)
            index = (before * stride + after) * step - beyond + split
            store(row.log, x - shift * row.log.shape[1], index)
    store(row.excluded, x, excluded)
