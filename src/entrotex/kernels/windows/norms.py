"""The greatest probability in each window, and powers too high for a table of counts."""

from typing import Any

import numpy as np

from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.vectors import load, maximum, store
from entrotex.kernels.windows.layout import GROUP, LANES, Windows
from entrotex.kernels.windows.strips import Strips, lay_strips, move_down, restart

_AT_ONCE = 4 * LANES  # tallies


def norms(windows: Windows, order: float) -> np.ndarray:
    """(Σ p^order)^(1 / order) for each window, which is max p if the order is infinite."""
    out, peaks = windows.new_results(), np.empty(_AT_ONCE, np.uint16)
    first_split = (1 + windows.whole_levels) * LANES
    _slide(lay_strips(windows, out), first_split, order, peaks, out)
    return out


@kernel
def _slide(
    strips: Strips, first_split: int, order: float, peaks: np.ndarray, out: np.ndarray
) -> None:
    """The split levels begin at `first_split` in the strip's tallies. `peaks` is scratch."""
    _, rows, columns = out.shape
    tallies, full = strips.tallies[: strips.spare + LANES], strips.first_tallies[0]
    for strip in range(len(strips.corners)):
        restart(strips)
        for y in range(1 - strips.tallest, rows):
            move_down(strips, strips.corners[strip, 0], y, 0, None, 0, None)
            if y < 0:
                continue
            whole = _highest(tallies[LANES:first_split], peaks)
            store(peaks, LANES, _highest(tallies[first_split:], peaks))
            store(peaks, 0, whole)
            for lane in range(LANES):
                peak = max(peaks[lane], peaks[LANES + lane] // 2)
                norm = peak / (full - tallies[lane])
                if order < np.inf:
                    norm *= _relative_norm(tallies, lane, first_split, peak, order)
                at = strips.corners[strip, 1 + lane // GROUP] + y * columns + lane % GROUP
                store(out, at, norm)


@helper
def _highest(tallies: np.ndarray, scratch: np.ndarray) -> Any:
    """The highest of some vectors of tallies, lane by lane."""
    bulk, wide = len(tallies) // _AT_ONCE * _AT_ONCE, load(scratch, 0, _AT_ONCE) * 0
    for at in range(0, bulk, _AT_ONCE):
        wide = maximum(wide, load(tallies, at, _AT_ONCE))
    store(scratch, 0, wide)
    highest = load(scratch, 0, LANES)
    for at in range(LANES, _AT_ONCE, LANES):
        highest = maximum(highest, load(scratch, at, LANES))
    for at in range(bulk, len(tallies), LANES):
        highest = maximum(highest, load(tallies, at, LANES))
    return highest


@helper
def _relative_norm(
    tallies: np.ndarray, lane: int, first_split: int, peak: int, order: float
) -> float:
    """The norm of one window's tallies over their `peak`: that of p itself would underflow."""
    total = 0.0
    for at in range(LANES + lane, len(tallies), LANES):
        outcomes = 1 if at < first_split else 2
        tally = tallies[at] // outcomes
        if tally:
            total += outcomes * (tally / peak) ** order
    return total ** (1 / order)
