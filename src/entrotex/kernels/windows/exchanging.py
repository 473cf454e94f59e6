"""Keep Σ f(count) up to date while histograms slide down (after Huang, Yang and Tang, 1979).

A pixel that enters a window where its level has some count adds f(count + 1) − f(count), and one
that leaves takes as much away. Each column of a window makes one such exchange a row.
"""

import numpy as np

from entrotex.kernels.instructions import keep_rolled
from entrotex.kernels.jit import kernel
from entrotex.kernels.vectors import aligned_zeros, load, mask_bits, store
from entrotex.kernels.windows.layout import GROUP, LANES, Windows
from entrotex.kernels.windows.lookups import look_up
from entrotex.kernels.windows.strips import NEXT_WINDOW, Strips, lay_strips, move_down, restart
from entrotex.kernels.windows.sums import SMALL, Changes, Scaling, Sum, write_group


def sum_by_exchanging(windows: Windows, total: Sum) -> np.ndarray:
    """The `total` of each window."""
    out, sums = windows.new_results(), aligned_zeros(LANES, np.int64)
    strips = lay_strips(windows, out)
    log, entered = aligned_zeros(2 * len(strips.holders), np.uint16).reshape(2, -1)
    can_be_large = len(total.changes.gains) > SMALL
    _slide(strips, total.changes, total.scaling, log, entered if can_be_large else None, sums, out)
    return out


@kernel
def _slide(
    strips: Strips,
    changes: Changes,
    scaling: Scaling,
    log: np.ndarray,
    entered: np.ndarray | None,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """`log` and `entered` are scratch for `move_down`, and `sums` for a strip's sums."""
    _, rows, columns = out.shape
    for strip in range(len(strips.corners)):
        corner = strips.corners[strip, 0]
        restart(strips)
        store(sums, 0, load(sums, 0, LANES) * 0 + changes.start)
        for y in range(1 - strips.tallest, rows):
            highest = move_down(strips, corner, y, 0, log, changes.stride, entered)
            is_large = mask_bits(highest > SMALL - 1) > 0
            if entered is not None and is_large:  # the indices have wrapped round: take them apart
                for at in range(0, len(log), LANES):
                    keep_rolled()
                    store(log, at, load(log, at, LANES) - load(entered, at, LANES) * SMALL)
            for group in range(2):
                lane, places, run = group * GROUP, strips.places[group], strips.run
                total = load(sums, lane, GROUP)
                if entered is not None and is_large:
                    total = total + look_up(changes.gains, entered, 0, NEXT_WINDOW, places, run)
                    total = total - look_up(changes.gains, log, 0, NEXT_WINDOW, places, run)
                else:
                    total = total + look_up(changes.exchanges, log, 0, NEXT_WINDOW, places, run)
                store(sums, lane, total)
                if y >= 0:
                    at = strips.corners[strip, 1 + group] + y * columns
                    write_group(total, strips.tallies, lane, scaling, out, at)
