"""Co-occurrence matrices: how often a voxel of level i has a partner of level j."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.instructions import keep_rolled
from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.matrices import tally as tallies
from entrotex.kernels.matrices.blocks import load_block
from entrotex.kernels.matrices.distributions import CountTables, describe
from entrotex.kernels.matrices.layout import (
    Extents,
    Layout,
    Part,
    fetch_ahead,
    fits,
    flat_step,
    part_at,
)
from entrotex.kernels.matrices.maximal_correlation import LanczosScratch, maximal_correlation
from entrotex.kernels.matrices.tally import SPARSE, WORDS, Shape, Tally, list_and_clear
from entrotex.kernels.vectors import load, maximum, minimum, store

# The quantities of a pair: i, j, i + j and |i − j|. Levels count from 0.
FIRST, SECOND, SUM, DIFFERENCE = range(4)
MEAN, MEAN_SQUARE, VARIANCE, THIRD_MOMENT, FOURTH_MOMENT = range(5)
MARGINALS, MOMENTS = 4, 5
WEIGHTS = 8  # There is room for so many functions of |i − j|.


class PairSums(NamedTuple):
    """The results. The last two axes of the first three are (part, direction)."""

    joint: np.ndarray  # the rows of `describe`
    marginals: np.ndarray  # by quantity, likewise; empty if they are not wanted
    moments: np.ndarray  # by quantity
    weighted: np.ndarray  # (part, direction, weight): the mean of each weight of |i − j|


class Scratch(NamedTuple):
    marginals: np.ndarray
    outcomes: np.ndarray
    counts: np.ndarray


def new_pair_tally(extents: Extents, offsets: np.ndarray) -> Tally:
    entries, most_cells = extents.voxels * offsets.shape[1], tallies.most_cells_for(offsets)
    return tallies.new_tally(extents.levels, extents.levels, entries, most_cells)


def new_scratch(extents: Extents, tally: Tally) -> Scratch:
    outcomes = 2 * extents.levels + WORDS
    return Scratch(
        np.zeros((MARGINALS, outcomes), np.int64),
        np.empty(outcomes, np.int64),
        np.empty(max(outcomes, 2 * len(tally.counts)), np.int64),
    )


@helper
def _count(
    layout: Layout, part: Part, offsets: np.ndarray, symmetric: bool, tally: Tally
) -> tuple[Shape, int]:
    """Count the pairs at all the offsets into one matrix; if `symmetric`, with i ≤ j."""
    levels, pairs = part.highest - part.lowest + 1, part.voxels * len(offsets)
    shape = tallies.shape_for(tally, levels, levels, pairs, pairs)
    state = tallies.begin(tally, shape)
    for offset in offsets:
        if not fits(part, offset):
            continue
        step = flat_step(part, offset)
        tallies.weigh(tally, offset)
        for at in layout.blocks[part.first_block : part.end_block]:
            i, j = load_block(layout.levels, at), load_block(layout.levels, at + step)
            fetch_ahead(layout.levels, at + max(step, 0))
            if symmetric:
                i, j = minimum(i, j), maximum(i, j)
            both = (i > 0) & (j > 0)
            state = tallies.add(tally, shape, state, i - part.lowest, j - part.lowest, both)
    return shape, tallies.finish(tally, shape, state)


@kernel
def write_matrices(
    layout: Layout,
    offsets: np.ndarray,
    symmetric: bool,
    tally: Tally,
    out: np.ndarray,
) -> None:
    """Add the counts to `out`, which is (direction, part, i, j)."""
    for index in range(len(layout.parts)):
        part = part_at(layout, index)
        first = part.lowest - 1
        for direction in range(len(offsets)):
            shape, found = _count(layout, part, offsets[direction], symmetric, tally)
            matrix = out[direction, index, first:, first:]
            for entry in range(uint64(found)):
                i, j = tallies.place_of(tally.cells[entry], shape)
                matrix[uint64(i), uint64(j)] += tally.counts[entry]
                if symmetric:
                    matrix[uint64(j), uint64(i)] += tally.counts[entry]


@kernel
def sum_pairs(
    layout: Layout,
    offsets: np.ndarray,
    symmetric: bool,
    weights: np.ndarray,
    tally: Tally,
    scratch: Scratch,
    tables: CountTables,
    lanczos: LanczosScratch | None,
    out: PairSums,
) -> None:
    """`offsets` is (direction, offset, axis), and `weights` is (|i − j|, weight).

    `tally` and `scratch` are room for one matrix at a time, and `tables` are for `describe`.
    `lanczos`, if it is given, gets the maximal correlations.
    """
    for index in range(len(layout.parts)):
        part = part_at(layout, index)
        levels, lowest = part.highest - part.lowest + 1, part.lowest - 1
        for direction in range(len(offsets)):
            shape, found = _count(layout, part, offsets[direction], symmetric, tally)
            joint = tally.counts[:found]
            if symmetric:
                joint = scratch.counts[: _mirror(tally, shape, found, scratch.counts)]
            describe(joint, tables, out.joint[:, index, direction])
            if lanczos is not None:
                # A region of one level correlates perfectly, as it does in `correlation`.
                lanczos.found[index, direction] = (
                    maximal_correlation(tally, shape, found, symmetric, lanczos)
                    if levels > 1
                    else 1.0
                )
            if not len(out.marginals):
                continue
            _add_marginals(tally, shape, found, symmetric, scratch.marginals)
            for quantity in range(MARGINALS):
                if quantity == SECOND and symmetric:
                    continue
                size = 2 * levels if quantity == SUM else levels
                marginal = scratch.marginals[quantity]
                if size > SPARSE * found:
                    listed = _list_by_cell(tally, shape, found, quantity, marginal, scratch)
                else:
                    listed = list_and_clear(marginal, size, scratch.outcomes, scratch.counts)
                outcomes, counts = scratch.outcomes[:listed], scratch.counts[:listed]
                describe(counts, tables, out.marginals[quantity, :, index, direction])
                origin = 0 if quantity == DIFFERENCE else 2 * lowest if quantity == SUM else lowest
                _moments(outcomes, counts, origin, out.moments[quantity, :, index, direction])
                if quantity == DIFFERENCE:
                    _weigh(outcomes, counts, weights, out.weighted[index, direction])


@helper
def _mirror(tally: Tally, shape: Shape, found: int, counts: np.ndarray) -> int:
    """Write the counts of the matrix plus its transpose, and return how many there are."""
    written = 0
    for entry in range(uint64(found)):
        i, j = tallies.place_of(tally.cells[entry], shape)
        count, on_diagonal = tally.counts[entry], i == j
        counts[uint64(written)] = counts[uint64(written + 1)] = count << on_diagonal
        written += 2 - on_diagonal
    return written


@helper
def _add_marginals(
    tally: Tally, shape: Shape, found: int, symmetric: bool, marginals: np.ndarray
) -> None:
    for entry in range(uint64(found)):
        i, j = tallies.place_of(tally.cells[entry], shape)
        count = tally.counts[entry]
        marginals[FIRST, uint64(i)] += count
        marginals[FIRST if symmetric else SECOND, uint64(j)] += count
        marginals[SUM, uint64(i + j)] += count
        marginals[DIFFERENCE, uint64(abs(i - j))] += count


@helper
def _list_by_cell(
    tally: Tally, shape: Shape, found: int, quantity: int, marginal: np.ndarray, out: Scratch
) -> int:
    """As `list_and_clear`, looking only where the occupied cells can have added to the marginal."""
    listed = 0
    for entry in range(uint64(found)):
        i, j = tallies.place_of(tally.cells[entry], shape)
        for outcome in (i, j) if quantity < SUM else (i + j, abs(i - j)):
            out.outcomes[listed], out.counts[listed] = outcome, marginal[outcome]
            listed += marginal[outcome] > 0
            marginal[outcome] = 0
    return listed


@helper
def _moments(outcomes: np.ndarray, counts: np.ndarray, origin: int, out: np.ndarray) -> None:
    total = weighted = 0
    for entry in range(uint64(len(counts))):
        total += counts[entry]
        weighted += counts[entry] * outcomes[entry]
    mean = weighted / total
    second = third = fourth = 0.0
    for entry in range(uint64(len(counts))):
        deviation = outcomes[entry] - mean
        term = counts[entry] * deviation * deviation
        second += term
        third += term * deviation
        fourth += term * deviation * deviation
    out[MEAN] = origin + mean
    out[MEAN_SQUARE] = (origin + mean) ** 2 + second / total
    out[VARIANCE] = second / total
    out[THIRD_MOMENT] = third / total
    out[FOURTH_MOMENT] = fourth / total


@helper
def _weigh(outcomes: np.ndarray, counts: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """All the weights of a difference are one vector."""
    total, weighted = 0, load(weights, 0, WEIGHTS) * 0
    for entry in range(uint64(len(counts))):
        keep_rolled()
        total += counts[entry]
        weighted = weighted + load(weights, outcomes[entry] * WEIGHTS, WEIGHTS) * counts[entry]
    store(out, 0, weighted / total)
