"""Keep Σ f(count / n) in windows whose number n of valid pixels keeps changing.

A table holds for one n. But the sum is so smooth in n that its values at eight fixed ones, which
are one vector to look up, give it for any n within a factor of two. Those eight sums are kept up
to date as in `exchanging`. They are integers, so may start at any row, and give the same bits.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from entrotex.kernels.instructions import keep_rolled, load_one
from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.vectors import add_lanes, aligned_zeros, load, mask_bits, store
from entrotex.kernels.windows.layout import GROUP, LANES, Windows
from entrotex.kernels.windows.lookups import sums_as_floats
from entrotex.kernels.windows.strips import NEXT_WINDOW, Strips, lay_strips, move_down, restart

NODES = 8


class Blend(NamedTuple):
    """Tables like those of a `Sum`, with a vector for each tally."""

    terms: np.ndarray
    gains: np.ndarray
    weights: np.ndarray  # by the tally of excluded pixels

    @staticmethod
    def of(terms: np.ndarray, weights: np.ndarray) -> "Blend":
        """For Σ terms[whether split, count] · weights[valid pixels]. `terms` is int64."""
        by_tally = (each.swapaxes(0, 1) for each in (terms, np.diff(terms, axis=1, append=0)))
        tables = *by_tally, weights[::-1].repeat(len(terms), axis=0)
        blend = Blend(*(aligned_zeros(table.size, table.dtype) for table in tables))
        for aligned, table in zip(blend, tables, strict=True):
            aligned[:] = table.ravel()
        return blend


class _Scratch(NamedTuple):
    after: np.ndarray  # as `move_down` logs them
    before: np.ndarray
    sums: np.ndarray  # a vector for each window of a strip
    results: np.ndarray


def fill_by_blending(
    windows: Windows, blends: Iterator[list[Blend]], centres: np.ndarray | None, out: np.ndarray
) -> None:
    """Fill the windows where `out`, from `windows.new_results`, is 0.

    `blends` gives, for one range of n after another, the parts that add up to its sums.
    Windows whose `centres` are −1 are not needed, and may become NaN.
    """
    depth, rows, columns = windows.shape
    out[depth:] = out[:, :, columns:] = np.nan  # no windows
    strips = lay_strips(windows, out)
    after, before = aligned_zeros(2 * len(strips.holders), np.uint16).reshape(2, -1)
    scratch = _Scratch(after, before, aligned_zeros(LANES * NODES, np.int64), np.empty(LANES))
    is_wanted = np.zeros((len(strips.corners), rows), bool)
    lanes = np.zeros((len(strips.corners), LANES), bool)
    _mark_wanted(out, centres, windows.strip, is_wanted, lanes)
    wanted = np.flatnonzero(is_wanted)
    while len(wanted):
        unfinished = np.empty(len(wanted), bool)
        for part in next(blends):
            _slide(strips, part, wanted, lanes, scratch, unfinished, out)
        wanted = wanted[unfinished]


@kernel
def _mark_wanted(
    out: np.ndarray,
    centres: np.ndarray | None,
    strip: tuple[int, int],
    is_wanted: np.ndarray,
    lanes: np.ndarray,
) -> None:
    """Mark the rows and the lanes of each strip where a needed window has a result of 0."""
    (slices, rows, columns), (depth, width) = out.shape, strip
    for z in range(slices):
        first_strip = z // depth * (columns // width)
        for y in range(rows):
            row = out[z, y]
            for left in range(0, columns, GROUP):
                if not mask_bits(load(row, left, GROUP) == 0):
                    continue
                if centres is not None:
                    for x in range(left, min(left + GROUP, centres.shape[2])):
                        row[x] = row[x] if centres[z, y, x] >= 0 else np.nan
                own, first_lane = first_strip + left // width, z % depth * GROUP + left % width
                is_wanted[own, y] |= mask_bits(load(row, left, GROUP) == 0) > 0
                marks, results = lanes[own, first_lane:], row[left:]
                for x in range(GROUP):
                    marks[x] |= results[x] == 0


@kernel
def _slide(
    strips: Strips,
    blend: Blend,
    wanted: np.ndarray,
    lanes: np.ndarray,
    scratch: _Scratch,
    unfinished: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the `blend` to `out` in the `wanted` rows and `lanes` of strips, and skip long gaps.

    `unfinished` gets, for each row, whether a result is still 0.
    """
    _, rows, columns = out.shape
    # Whether to go through the levels costs less than to follow the pixels that fill the windows.
    few_levels = len(strips.first_tallies) < strips.tallest * len(strips.holders) // LANES
    last_strip = top = reached = -1
    for job in range(len(wanted)):
        strip, y = divmod(wanted[job], rows)
        first = strips.corners[strip, 1] + y * columns
        second = strips.corners[strip, 2] + y * columns
        earlier = load(out, first, GROUP), load(out, second, GROUP)  # early, as it may be far away
        restarts = strip != last_strip or y - reached > strips.tallest
        if restarts:
            last_strip, top, reached = strip, y, y - strips.tallest
            restart(strips)
            _sum_afresh(blend.terms, strips, 0, scratch.sums)
        afresh = restarts and few_levels
        for row in range(reached + 1, y + 1):
            move_down(strips, strips.corners[strip, 0], row, top, scratch.after, 0, scratch.before)
            if not afresh:
                _exchange(blend.gains, strips, lanes[strip], scratch)
        if afresh:
            _sum_afresh(blend.terms, strips, len(strips.first_tallies) - 1, scratch.sums)
        reached = y
        for lane in range(LANES):
            keep_rolled()
            if not lanes[strip, lane]:
                scratch.results[lane] = 0
                continue
            excluded = _entry(blend.terms, strips.tallies, lane)  # it was added like any level's
            sums = load(scratch.sums, lane * NODES, NODES) - excluded
            blended = sums_as_floats(sums) * _entry(blend.weights, strips.tallies, lane)
            store(scratch.results, lane, add_lanes(blended))
        one = earlier[0] + load(scratch.results, 0, GROUP)
        other = earlier[1] + load(scratch.results, GROUP, GROUP)
        store(out, first, one)
        store(out, second, other)
        unfinished[job] = mask_bits((one == 0) | (other == 0)) > 0


@helper
def _sum_afresh(terms: np.ndarray, strips: Strips, levels: int, sums: np.ndarray) -> None:
    """Take each window's sums from its tallies: the excluded pixels', and so many `levels`'."""
    for lane in range(LANES):
        store(sums, lane * NODES, _entry(terms, strips.tallies, lane))
    for vector in range(1, 1 + levels):
        if mask_bits(load(strips.tallies, vector * LANES, LANES) > strips.first_tallies[vector]):
            for lane in range(LANES):
                term = _entry(terms, strips.tallies, vector * LANES + lane)
                store(sums, lane * NODES, load(sums, lane * NODES, NODES) + term)


@helper
def _exchange(gains: np.ndarray, strips: Strips, lanes: np.ndarray, scratch: _Scratch) -> None:
    """Add to the wanted windows' sums what entering pixels bring, less what the others took."""
    after, before, sums, _ = scratch
    for lane in range(0, LANES, 2):  # two windows share a loop
        if not (lanes[lane] or lanes[lane + 1]):
            continue
        first, second = load(sums, lane * NODES, NODES), load(sums, (lane + 1) * NODES, NODES)
        for place in strips.places[lane // GROUP]:
            for column in range(strips.run):
                keep_rolled()
                at = place + lane % GROUP * NEXT_WINDOW + column * LANES
                first = first + (_entry(gains, before, at) - _entry(gains, after, at))
                at += NEXT_WINDOW
                second = second + (_entry(gains, before, at) - _entry(gains, after, at))
        store(sums, lane * NODES, first)
        store(sums, (lane + 1) * NODES, second)


@helper
def _entry(table: np.ndarray, tallies: np.ndarray, at: int) -> Any:
    return load(table, load_one(tallies, at) * NODES, NODES)
