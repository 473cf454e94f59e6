"""Σ f(count) over a histogram, by look-ups in tables.

The sums are integers, so they never drift, and any kernel and any tiling give the same bits.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from entrotex.kernels.instructions import load_one
from entrotex.kernels.jit import helper
from entrotex.kernels.vectors import load, mask_bits, store
from entrotex.kernels.windows.layout import GROUP
from entrotex.kernels.windows.lookups import gather, sums_as_floats

# Two tallies below this make one 16-bit index, and share a look-up. With 255 or 256, the table's
# rows would all compete for a few sets of the CPU's cache.
SMALL = 232


class Scaling(NamedTuple):
    """A window's result is (offset + its sum) / divisor, both by its tally of excluded pixels."""

    offset: np.ndarray
    divisor: np.ndarray


class Changes(NamedTuple):
    """For a sum that follows the pixels as they enter and leave."""

    start: int  # the sum of a window that is full of excluded pixels
    gains: np.ndarray  # what one more pixel adds, by its level's tally
    exchanges: np.ndarray  # gains[a] − gains[b] at a · stride + b, for small tallies
    stride: int


class Terms(NamedTuple):
    """For a sum that is taken afresh."""

    singles: np.ndarray  # what a level adds, by its tally
    pairs: np.ndarray  # singles[a] + singles[b] at a · stride + b, for small tallies
    stride: int


class Sum:
    """The tables for (offset[n] + Σ terms[count]) / divisor[n] in a window of n valid pixels.

    `terms` and `offset` are int64. A second row of `terms` serves the split levels.
    """

    def __init__(self, terms: np.ndarray, offset: np.ndarray, divisor: np.ndarray) -> None:
        self._terms = terms
        # The kernels add a term for the excluded pixels as for any level; this takes it back.
        by_excluded = offset[::-1] - terms[0], divisor[::-1]
        self.scaling = Scaling(*(each.repeat(len(terms)) for each in by_excluded))

    @cached_property
    def changes(self) -> Changes:
        gains = np.diff(self._terms, append=0).T.ravel()
        exchanges = np.subtract.outer(gains[:SMALL], gains[:SMALL])
        return Changes(int(self._terms[0, -1]), gains, exchanges.ravel(), len(exchanges))

    @cached_property
    def terms(self) -> Terms:
        singles = self._terms.T.ravel()
        pairs = np.add.outer(singles[:SMALL], singles[:SMALL])
        return Terms(singles, pairs.ravel(), len(pairs))


@helper
def write_group(
    sums: Any, excluded: np.ndarray, first: int, scaling: Scaling, out: np.ndarray, at: int
) -> None:
    """Scale a vector of sums into `out`. Their excluded tallies are in `excluded` from `first`."""
    offset, divisor = scaling
    if mask_bits(load(excluded, first, GROUP) > 0):
        total = sums + gather(offset, excluded, first)
        store(out, at, sums_as_floats(total) / gather(divisor, excluded, first))
    else:
        store(out, at, sums_as_floats(sums + load_one(offset, 0)) / load_one(divisor, 0))
