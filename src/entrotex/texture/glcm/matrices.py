"""The co-occurrence matrices of whole regions, held as their occupied cells."""

import math
from collections.abc import Iterator
from typing import Any, Literal, get_args

import numpy as np

from entrotex.kernels.pairs import BLOCK, add_marginals, count_cells, count_counts
from entrotex.measures.histograms import Histograms
from entrotex.texture.glcm.features import Quantity, Weight, shared, value
from entrotex.texture.offsets import Offset, pair_ends

# A 3-D array of levels, and the offsets whose pairs go into one matrix.
Source = tuple[np.ndarray, list[Offset]]
Cells = tuple[np.ndarray, np.ndarray]


def level_bits(levels: int) -> int:
    """The code of cell (i, j) is i << level_bits | j."""
    return (levels - 1).bit_length()


def occupied_cells(sources: list[Source], levels: int, symmetric: bool) -> Iterator[Cells]:
    """Yield the codes and counts of each matrix, which are valid until the next is yielded.

    A symmetric matrix has each pair once, with i ≤ j.
    """
    bits = level_bits(levels)
    pairs = max(volume.size * len(offsets) for volume, offsets in sources)
    codes = levels << bits
    if codes > max(4 * pairs, 1 << 16):  # a tally for every cell would outweigh the pairs
        yield from (_sorted_cells(*source, bits, symmetric) for source in sources)
        return
    tally = np.zeros(codes + -codes % BLOCK, np.uint32 if pairs < 2**32 else np.uint64)
    cells, counts = np.empty((2, min(codes, pairs) + 1), np.int64)
    for volume, offsets in sources:
        found = count_cells(volume, np.array(offsets), bits, symmetric, tally, cells, counts)
        yield cells[:found], counts[:found]


def _sorted_cells(volume: np.ndarray, offsets: list[Offset], bits: int, symmetric: bool) -> Cells:
    codes = []
    for offset in offsets:
        i, j = pair_ends(volume, offset)
        if symmetric:
            i, j = np.minimum(i, j), np.maximum(i, j)
        code = i.astype(np.int64) << bits | j
        codes.append(code[code >= 0])
    return np.unique(np.concatenate(codes), return_counts=True)


class Matrices:
    """The `features.Pairs` of some regions. Only what the features ask for is counted."""

    def __init__(
        self, sources: list[Source], levels: int, symmetric: bool, needs_marginals: bool
    ) -> None:
        self.levels, self.symmetric = levels, symmetric
        self.results: dict[Any, Any] = {}
        bits = level_bits(levels)
        most = 2 * max(volume.size * len(offsets) for volume, offsets in sources)
        tally = np.zeros(most + 1, np.uint32)
        # Different counts add up to at most `most`, so there are few of them.
        spectra = np.zeros((len(sources), 2, math.isqrt(2 * most) + 1))
        marginals = np.zeros((len(sources), 4, 2 * levels if needs_marginals else 0), np.int64)
        longest = 1
        for index, cells in enumerate(occupied_cells(sources, levels, symmetric)):
            longest = max(longest, count_counts(*cells, bits, symmetric, tally, spectra[index]))
            if needs_marginals:
                add_marginals(*cells, bits, marginals[index])
        if symmetric:
            marginals[:, :2] = marginals[:, :2].sum(axis=1, keepdims=True)
        self.has_pairs = spectra[:, 0, 0] > 0
        self._counts = dict(zip(get_args(Quantity), marginals.swapaxes(0, 1), strict=True))
        self._spectra = spectra[..., :longest].swapaxes(0, 1)

    @shared
    def mean(self, quantity: Quantity, weight: Weight) -> np.ndarray:
        p = self.distribution(quantity).p
        return (p * weight(np.arange(p.shape[1], dtype=float), self.levels)).sum(axis=1)

    @shared
    def moment(self, quantity: Quantity, order: int) -> np.ndarray:
        terms = self.distribution(quantity).p
        deviation = np.arange(terms.shape[1]) - self.mean(quantity, value)[:, None]
        for _ in range(order):  # much faster than a power of negative numbers
            terms = terms * deviation
        return terms.sum(axis=1)

    @shared
    def distribution(self, quantity: Quantity | Literal["joint"]) -> Histograms:
        if quantity == "joint":
            return Histograms(*self._spectra)
        size = 2 * self.levels if quantity == "sum" else self.levels
        return Histograms(self._counts[quantity][:, :size])
