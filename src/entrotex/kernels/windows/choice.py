"""Choose the kernel that will sum a tile's windows soonest. All give the same bits."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from entrotex.kernels.windows import comparing, sweeping
from entrotex.kernels.windows.exchanging import sum_by_exchanging
from entrotex.kernels.windows.layout import Box, Windows
from entrotex.kernels.windows.sums import Sum

_LARGEST_COMPARED = 49  # pixels in a window
# Measured costs for each window, in units of one column's exchange.
_BLOCK_COST = 9.0  # of sweeping a block of levels
_PANE_COST = 2.0  # of sweeping's column histograms, beyond the strips', for each layer and slice
_FEWEST_BLOCKS = 1.5  # that windows hold on average, in all but blank images
_LEVELS_PER_ROW = 32  # with more, clearing the column histograms would outweigh their use
_SAMPLED_WINDOWS, _SAMPLED_PIXELS = 24, 48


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


def _typical_blocks(windows: Windows) -> float:
    """The blocks of levels in a window, as some pixels of some windows show them."""
    sample = _sample(windows.shape, windows.boxes[0], windows.codes.shape[1:])
    blocks = np.sort((windows.codes.take(sample) + 1) // sweeping.BLOCK)
    return 1 + np.count_nonzero(blocks[:, 1:] != blocks[:, :-1]) / _SAMPLED_WINDOWS


@lru_cache(maxsize=64)
def _sample(shape: Box, box: Box, tile: Box) -> np.ndarray:
    """Flat indices into a tile, as (window, pixel)."""
    pixels = _spread(_SAMPLED_WINDOWS, shape)[:, :, None] + _spread(_SAMPLED_PIXELS, box)[:, None]
    return np.asarray(np.ravel_multi_index(tuple(pixels), tile))


def _spread(count: int, shape: Box) -> np.ndarray:
    """Indices all over a 3-D array, by Kronecker's sequence: multiples of irrational steps."""
    fractions = np.outer(np.sqrt([2, 3, 5]), np.arange(1, count + 1)) % 1
    return (fractions * np.reshape(shape, (3, 1))).astype(int)
