"""Sum f(count) afresh in each window, over the levels that are present there.

The histograms come from column histograms (Perreault and Hébert, 2007), at a cost that does not
grow with height or width. What is kept for each column is the change that a window's histogram
undergoes when it steps there. Levels come in blocks of one vector, and absent blocks are skipped.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.instructions import count_bits, keep_rolled, load_one, lowest_bit
from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.vectors import aligned_zeros, load, mask_bits, maximum, store
from entrotex.kernels.windows.layout import GROUP, LANES, Windows, round_up
from entrotex.kernels.windows.lookups import look_up, pair_up
from entrotex.kernels.windows.sums import Scaling, Sum, Terms, write_group

BLOCK = LANES  # levels
_CELL = 16  # columns that share a record of the blocks present
_PAIRS = BLOCK // 2
_PER_BLOCK = LANES * BLOCK  # 16-bit numbers in a run
# For each set of a block's pairs, as bits: their first levels in order, then padding.
_IS_ABSENT = ~np.arange(2**_PAIRS)[:, None] >> np.arange(_PAIRS) & 1
_LISTS = 2 * np.argsort(_IS_ABSENT, kind="stable").astype(np.int32)


class _Columns(NamedTuple):
    """The state of one row of windows. Level 0 here stands for the excluded pixels."""

    length: int  # in windows
    tallest: int  # of their boxes
    widest: int
    changes: np.ndarray  # (block, window, level): a window's tallies less those of the one before
    place: np.ndarray  # of each level's change for window 0, in the flat `changes`
    step: int  # of the tallies
    needed_until: np.ndarray  # (cell, block): a row of windows from which none holds it
    empty: np.ndarray  # the tallies left of window 0
    tallies: np.ndarray  # those of the window that the sweep has reached


class _Run(NamedTuple):
    """`LANES` windows side by side, while their sums are taken."""

    # Both are (block, window, level). In `pairs`, an even level has one index for its own tally
    # and the next level's. Only blocks with tallies too large for that are written to `singles`.
    pairs: np.ndarray
    singles: np.ndarray
    pair_places: np.ndarray  # where window 0 has the pairs that are present and small
    single_places: np.ndarray  # and the other levels that are present
    excluded: np.ndarray  # the tally of each window


def sum_by_sweeping(windows: Windows, total: Sum) -> np.ndarray:
    """The `total` of each window."""
    out, blocks = windows.new_results(), windows.levels // BLOCK + 1
    _, tallest, widest = map(max, zip(*windows.boxes, strict=True))
    span = (out.shape[2] + widest) | 1  # odd, to spread over the cache
    block, level = np.divmod(np.arange(blocks * BLOCK), BLOCK)
    columns = _Columns(
        length=windows.shape[2],
        tallest=tallest,
        widest=widest,
        changes=aligned_zeros(blocks * span * BLOCK, np.uint16).reshape(blocks, span, BLOCK),
        place=block * span * BLOCK + level,
        step=windows.step,
        needed_until=np.zeros((span // _CELL + 1, round_up(blocks, LANES)), np.uint32),
        empty=windows.empty_tallies(blocks * BLOCK),
        tallies=aligned_zeros(blocks * BLOCK, np.uint16),
    )
    run = _Run(
        pairs=aligned_zeros(blocks * _PER_BLOCK, np.uint16),
        singles=aligned_zeros(blocks * _PER_BLOCK, np.uint16),
        pair_places=np.empty(blocks * _PAIRS, np.int32),
        single_places=np.empty(blocks * BLOCK, np.int32),
        excluded=np.empty(LANES, np.uint16),
    )
    codes, boxes = np.ascontiguousarray(windows.codes), np.array(windows.boxes)
    out[windows.shape[0] :] = np.nan
    for z, results in enumerate(out[: windows.shape[0]]):
        if z:
            columns.changes.fill(0)
            columns.needed_until.fill(0)
        _sweep(codes, boxes, columns, run, total.terms, total.scaling, z, results)
    return out


@kernel
def _sweep(
    codes: np.ndarray,
    boxes: np.ndarray,
    columns: _Columns,
    run: _Run,
    terms: Terms,
    scaling: Scaling,
    z: int,
    out: np.ndarray,
) -> None:
    """Write the results of slice `z`. `codes` and `boxes` are those of `Windows`."""
    for y in range(1 - columns.tallest, len(out)):
        for layer in range(len(boxes)):
            depth, height, width = boxes[layer, 0], boxes[layer, 1], boxes[layer, 2]
            if y + height > 0:
                for plane in range(z, z + depth):
                    _move_down(columns, codes[layer, plane], height, width, y)
        if y >= 0:
            _sweep_row(columns, y, run, terms, scaling, out[y])


@helper
def _move_down(columns: _Columns, codes: np.ndarray, height: int, width: int, y: int) -> None:
    """Move the windows down to row `y` of a slice of `codes`, from which they take such a box."""
    leaving, entering = codes[max(y - 1, 0)], codes[y + height - 1]
    changes, gain, loss = columns.changes, columns.step, columns.step if y > 0 else 0
    for x in range(columns.length + width - 1):
        keep_rolled()
        # A pixel counts from the first window that holds it until the one beyond the last.
        first, beyond = max(x - width + 1, 0) * BLOCK, (x + 1) * BLOCK
        level, cell = uint64(entering[uint64(x)] + 1), uint64(x) // uint64(_CELL)
        columns.needed_until[cell, level // uint64(BLOCK)] = y + columns.tallest
        new, old = columns.place[level], columns.place[uint64(leaving[uint64(x)] + 1)]
        _add(changes, new + first, gain)
        _add(changes, new + beyond, -gain)
        _add(changes, old + first, -loss)
        _add(changes, old + beyond, loss)


@helper
def _add(changes: np.ndarray, at: int, amount: int) -> None:
    """Add to the flat array, modulo 2^16."""
    store(changes, at, load(changes, at, 1) + amount)


@helper
def _sweep_row(
    columns: _Columns, y: int, run: _Run, terms: Terms, scaling: Scaling, out: np.ndarray
) -> None:
    """Write the results of row `y`, a run at a time, from the left."""
    needed_until, blocks = columns.needed_until, columns.needed_until.shape[1]
    for at in range(0, len(columns.empty), BLOCK):
        keep_rolled()
        store(columns.tallies, at, load(columns.empty, at, BLOCK))
    for left in range(0, len(out), LANES):
        excluded, pairs, singles = columns.tallies[0], 0, 0
        for window in range(LANES):
            excluded += load_one(columns.changes, (left + window) * BLOCK)
            run.excluded[window] = excluded
        # The run's first step drops the column on its left, so that column's blocks count too.
        first_cell = max(left - 1, 0) // _CELL
        last_cell = (left + LANES + columns.widest - 2) // _CELL
        for first_block in range(0, blocks, LANES):
            latest = load(needed_until, first_cell * blocks + first_block, LANES)
            for cell in range(first_cell + 1, last_cell + 1):
                keep_rolled()
                latest = maximum(latest, load(needed_until, cell * blocks + first_block, LANES))
            present = mask_bits(latest > y)
            while present:
                block = first_block + lowest_bit(present)
                pairs, singles = _take_block(
                    columns, block, left, terms.stride, run, pairs, singles
                )
                present &= present - 1
        for lane in range(0, LANES, GROUP):
            places = run.pair_places[:pairs]
            sums = look_up(terms.pairs, run.pairs, lane * BLOCK, BLOCK, places, 1)
            if singles:
                places = run.single_places[:singles]
                sums = sums + look_up(terms.singles, run.singles, lane * BLOCK, BLOCK, places, 1)
            write_group(sums, run.excluded, lane, scaling, out, left + lane)


@helper
def _take_block(
    columns: _Columns, block: int, left: int, stride: int, run: _Run, pairs: int, singles: int
) -> tuple[int, int]:
    """Sweep a block of levels through the run that begins at `left`, and list those present.

    `pairs` and `singles` are the lengths of the run's two lists; the new ones are returned.
    """
    first = tallies = load(columns.tallies, block * BLOCK, BLOCK)
    highest, start = first * 0, block * _PER_BLOCK
    changes = (block * columns.changes.shape[1] + left) * BLOCK
    for window in range(LANES):
        tallies = tallies + load(columns.changes, changes + window * BLOCK, BLOCK)
        highest = maximum(highest, tallies)
        store(run.pairs, start + window * BLOCK, pair_up(tallies, stride))
    store(columns.tallies, block * BLOCK, tallies)

    present = mask_bits(pair_up(highest - load(columns.empty, block * BLOCK, BLOCK), 1) > 0)
    large = mask_bits(highest > stride - 1)
    if large:
        for window in range(LANES):
            first = first + load(columns.changes, changes + window * BLOCK, BLOCK)
            store(run.singles, start + window * BLOCK, first)
        for pair in range(_PAIRS):
            keep_rolled()
            if large >> 2 * pair & 0b11:
                run.single_places[singles] = start + 2 * pair
                run.single_places[singles + 1] = start + 2 * pair + 1
                singles, present = singles + 2, present & ~(1 << pair)
    store(run.pair_places, pairs, load(_LISTS, present * _PAIRS, _PAIRS) + start)
    return pairs + count_bits(present), singles
