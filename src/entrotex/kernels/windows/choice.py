"""Choose the kernel that will sum a tile's windows soonest. All give the same bits."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from entrotex.kernels.jit import kernel
from entrotex.kernels.windows import comparing, sweeping
from entrotex.kernels.windows.exchanging import sum_by_exchanging
from entrotex.kernels.windows.layout import LANES, Box, Windows
from entrotex.kernels.windows.sums import Sum

_LARGEST_COMPARED = 49  # pixels in a window
# Measured costs for each window, in units of one column's exchange.
_BLOCK_COST = 8.0  # of sweeping a block of levels
_PANE_COST = 2.0  # of sweeping's column histograms, beyond the strips', for each layer and slice
_FEWEST_BLOCKS = 1.5  # that windows hold on average, in all but blank images
_LEVELS_PER_ROW = 32  # with more, clearing the column histograms would outweigh their use
_SAMPLED_WINDOWS, _SAMPLED_PIXELS = 24, 48
_FEWEST_PLAIN = 8  # of the sampled rows of strips, for a pass with one table to pay


def fastest_kernel(windows: Windows) -> Callable[[Windows, Sum], np.ndarray]:
    panes = sum(depth for depth, _, _ in windows.boxes)
    exchanges = sum(depth * width for depth, _, width in windows.boxes)
    if panes == 1 and windows.size <= _LARGEST_COMPARED and windows.levels <= comparing.MAX_LEVELS:
        return comparing.sum_by_comparing
    affordable_blocks = (exchanges - _PANE_COST * panes) / _BLOCK_COST
    is_tall = windows.levels <= _LEVELS_PER_ROW * windows.shape[1]
    may_sweep = is_tall and affordable_blocks > _FEWEST_BLOCKS
    if may_sweep and _typical_blocks(windows) < affordable_blocks:
        return sweeping.sum_by_sweeping
    return sum_by_exchanging


def is_mostly_blended(windows: Windows) -> bool:
    """Whether few rows of strips are all valid or all excluded, which one table would finish."""
    depth, height, width = windows.boxes[0]
    corners = _sampled_corners(windows.shape)
    return not _has_enough_plain(windows.codes[0], corners, (depth, height, width + LANES - 1))


@kernel
def _has_enough_plain(codes: np.ndarray, corners: np.ndarray, box: Box) -> bool:
    plain = 0
    for index in range(corners.shape[1]):
        z, y, x = corners[0, index], corners[1, index], corners[2, index]
        block = codes[z : z + box[0], y : y + box[1], x : x + box[2]]
        excluded = 0
        for plane in block:
            for row in plane:
                for code in row:
                    excluded += code < 0
        plain += excluded == 0 or excluded == block.size
        if plain == _FEWEST_PLAIN:
            return True
    return False


def _typical_blocks(windows: Windows) -> float:
    """The blocks of levels in a window, as some pixels of some windows show them."""
    sample = _sample(windows.shape, windows.boxes[0], windows.codes.shape[1:])
    blocks = np.sort((windows.codes.take(sample) + 1) // sweeping.BLOCK)
    return 1 + np.count_nonzero(blocks[:, 1:] != blocks[:, :-1]) / _SAMPLED_WINDOWS


@lru_cache(maxsize=64)
def _sample(shape: Box, box: Box, tile: Box) -> np.ndarray:
    """Flat indices into a tile, as (window, pixel)."""
    pixels = _sampled_corners(shape)[:, :, None] + _quasi_random(_SAMPLED_PIXELS, box)[:, None]
    return np.asarray(np.ravel_multi_index(tuple(pixels), tile))


@lru_cache(maxsize=64)
def _sampled_corners(shape: Box) -> np.ndarray:
    return _quasi_random(_SAMPLED_WINDOWS, shape)


def _quasi_random(count: int, shape: Box) -> np.ndarray:
    """Indices all over a 3-D array, by Kronecker's sequence: multiples of irrational steps."""
    fractions = np.outer(np.sqrt([2, 3, 5]), np.arange(1, count + 1)) % 1
    return (fractions * np.reshape(shape, (3, 1))).astype(int)
