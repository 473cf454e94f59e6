"""Slide the histograms of `LANES` neighbouring windows down a tile together.

The histograms are interleaved, so that a level's tallies form one vector, and a pixel that enters
or leaves updates every window that holds it by one addition. The windows are two groups: side by
side in an image, and in a volume one behind the other, where they share more of their pixels.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.instructions import keep_rolled
from entrotex.kernels.jit import helper
from entrotex.kernels.vectors import aligned_zeros, load, maximum, store
from entrotex.kernels.windows.layout import GROUP, LANES, Box, Windows

NEXT_WINDOW = LANES + 1  # in `holders` or a log: it has the next lane, and starts a column later


class Strips(NamedTuple):
    """The windows of a tile, in strips from its top to its bottom.

    A strip's pixels lie in *panes*, one for each layer and slice. The *columns* of all its panes
    are numbered through.
    """

    codes: np.ndarray  # flat, and times LANES, so that code + LANES finds a level's tallies
    per_row: int  # of `codes`
    blank: int  # where `codes` has a row of excluded pixels
    corners: np.ndarray  # for each strip, where it starts in `codes` and each group in the results
    panes: np.ndarray  # for each, its start from the corner, its height and its number of columns
    tallest: int  # of the panes
    holders: np.ndarray  # for each column, a vector with the tallies' step where a window holds it
    places: np.ndarray  # for each group, where in `holders` its first window's columns begin
    run: int  # the columns that follow each other from each of the `places`
    tallies: np.ndarray  # vectors: the excluded pixels', each level's, and spare ones
    first_tallies: np.ndarray  # before the spare ones, in a window that is full of excluded pixels
    spare: int  # the code of the first spare vector; there is one for each column


def lay_strips(windows: Windows, out: np.ndarray) -> Strips:
    """The strips whose results go to `out`, which comes from `windows.new_results`."""
    tile = windows.codes.shape[1:]
    panes, holders, places, run = _panes(windows.boxes, tile, windows.strip, windows.step)
    _, tallest, widest = panes.max(axis=0).tolist()

    # Strips may reach past the tile. What they read there goes into results that are cropped.
    size, beyond = windows.codes.size, (windows.strip[0] - 1) * tile[1] * tile[2] + LANES + widest
    codes = np.empty(size + beyond, np.int32)
    np.multiply(windows.codes.ravel(), LANES, out=codes[:size])
    codes[size:] = -LANES

    first_tallies = windows.empty_tallies(1 + windows.levels)
    first_tallies[0] = windows.size * windows.step
    tallies = aligned_zeros(len(first_tallies) * LANES + len(holders), np.uint16)
    tallies[-len(holders) :] = windows.step
    return Strips(
        codes=codes,
        per_row=tile[2],
        blank=size,
        corners=_corners(tile, out.shape, windows.strip),
        panes=panes,
        tallest=tallest,
        holders=holders,
        places=places,
        run=run,
        tallies=tallies,
        first_tallies=first_tallies,
        spare=windows.levels * LANES,
    )


@lru_cache(maxsize=64)
def _corners(tile: Box, results: Box, strip: tuple[int, int]) -> np.ndarray:
    (slices, rows, columns), (depth, width) = results, strip
    z, x = np.arange(0, slices, depth)[:, None], np.arange(0, columns, width)
    first_group = z * rows * columns + x
    second_group = first_group + (rows * columns if depth > 1 else GROUP)
    return np.dstack([z * tile[1] * tile[2] + x, first_group, second_group]).reshape(-1, 3)


@lru_cache(maxsize=64)
def _panes(
    boxes: tuple[Box, ...], tile: Box, strip: tuple[int, int], step: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The `panes`, `holders`, `places` and `run` of a strip."""
    slices, rows, columns = tile
    window_z, window_x = np.divmod(np.arange(LANES), strip[1])
    panes, held = [], []
    for layer, (depth, height, width) in enumerate(boxes):
        x = np.arange(window_x.max() + width)[:, None] - window_x
        for plane in range(window_z.max() + depth):
            z = plane - window_z
            panes.append(((layer * slices + plane) * rows * columns, height, len(x)))
            held.append((z >= 0) & (z < depth) & (x >= 0) & (x < width))
    holds = np.vstack(held)
    holders = aligned_zeros(holds.size, np.uint16)
    holders[holds.ravel()] = step
    run = math.gcd(*(width for _, _, width in boxes))
    places = [np.flatnonzero(holds[:, lane])[::run] * LANES + lane for lane in (0, GROUP)]
    return np.array(panes), holders, np.array(places, np.int32), run


@helper
def restart(strips: Strips) -> None:
    """Fill the windows with excluded pixels, as if they lay above the tile."""
    zeros = load(strips.tallies, 0, LANES) * 0
    for vector, tally in enumerate(strips.first_tallies):
        keep_rolled()
        store(strips.tallies, vector * LANES, zeros + tally)


@helper
def move_down(
    strips: Strips,
    corner: int,
    y: int,
    top: int,
    log: np.ndarray | None,
    stride: int,
    entered: np.ndarray | None,
) -> Any:
    """Move the windows of the strip at `corner` down to row `y`. Rows above `top` are excluded.

    In each column one pixel leaves, with `after` of its level left, and one enters and finds
    `before` of its own. The `log` gets before · `stride` + after. If `entered` is given, it gets
    `before`, and the highest of all these tallies is returned.
    """
    codes, tallies, column = strips.codes, strips.tallies, 0
    highest = load(tallies, 0, LANES) * 0
    for pane in range(len(strips.panes)):
        start, height = corner + strips.panes[pane, 0], strips.panes[pane, 1]
        above = start + (y - 1) * strips.per_row if y > top else strips.blank
        below = start + (y - 1 + height) * strips.per_row if y + height > top else strips.blank
        for x in range(strips.panes[pane, 2]):
            keep_rolled()
            leaving, entering = codes[uint64(above + x)], codes[uint64(below + x)]
            if leaving == entering:  # in flat areas, don't queue up for one vector
                leaving = entering = strips.spare + column
            holders = load(strips.holders, column, LANES)
            after = load(tallies, leaving + LANES, LANES) - holders
            store(tallies, leaving + LANES, after)
            before = load(tallies, entering + LANES, LANES)
            store(tallies, entering + LANES, before + holders)
            if log is not None:
                store(log, column, before * stride + after)
            if entered is not None:
                store(entered, column, before)
                highest = maximum(highest, maximum(after, before))
            column += LANES
    return highest
