"""Find the zones of a part: its connected voxels of one level.

A voxel with no equal neighbour before it starts a piece, and any other joins such a neighbour's.
Pieces that meet are then united under the first of them, their root.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.instructions import bit_length
from entrotex.kernels.jit import helper
from entrotex.kernels.matrices.blocks import LANES, load_block, packed, store_block
from entrotex.kernels.matrices.layout import Extents, fetch_ahead
from entrotex.kernels.vectors import count_set, lane_numbers, where

_BLOCKS_AT_ONCE = 128
_FAR = 1 << 30
_PLACES, _STEPS, _JOINTS, _APART = range(4)


class Pieces(NamedTuple):
    """Scratch space. Arrays by voxel begin with the margin before the part."""

    of_voxels: np.ndarray
    roots: np.ndarray  # by piece: an earlier piece of its zone, or itself
    levels: np.ndarray
    sizes: np.ndarray  # in the end, a root has its whole zone's and the others have 0
    nearest: np.ndarray  # the least distance, likewise
    queues: np.ndarray  # voxels and the step to the one that each joins; joints and their `apart`


def new_pieces(extents: Extents) -> Pieces:
    roots, levels, sizes, nearest = np.empty((4, extents.voxels + LANES), np.int32)
    queues = np.empty((4, (_BLOCKS_AT_ONCE + 1) * LANES), np.int32)
    return Pieces(np.empty(extents.entries, np.int32), roots, levels, sizes, nearest, queues)


@helper
def find_zones(
    levels: np.ndarray,
    distances: np.ndarray,
    blocks: np.ndarray,
    origin: int,
    steps: np.ndarray,
    touching: np.ndarray,
    pieces: Pieces,
) -> int:
    """Return the number of pieces. `distances` may be empty; like `levels`, it starts at `origin`.

    `steps` lead to the neighbours that come before a voxel, and `touching` has, for each, a bit
    for those that are next to it.
    """
    count = 0
    for first in range(0, len(blocks), _BLOCKS_AT_ONCE):
        some = blocks[first : first + _BLOCKS_AT_ONCE]
        voxels, joints = _compare(levels, some, origin, steps, touching, pieces, count)
        count = _join(pieces, voxels, distances, count)
        _unite(pieces, joints, steps)
    roots, sizes, nearest = pieces.roots, pieces.sizes, pieces.nearest
    for piece in range(uint64(count)):  # Links point backwards, so those before it are settled.
        root = roots[piece] = roots[uint64(roots[piece])]
        size, sizes[piece] = sizes[piece], 0
        sizes[uint64(root)] += size
        nearest[uint64(root)] = min(nearest[uint64(root)], nearest[piece])
    return count


@helper
def _compare(
    levels: np.ndarray,
    blocks: np.ndarray,
    origin: int,
    steps: np.ndarray,
    touching: np.ndarray,
    pieces: Pieces,
    count: int,
) -> tuple[int, int]:
    """Set up the new pieces, fill the queues, and return their lengths.

    A joint has a further equal neighbour that touches none of its others, and may lie in a piece
    that is not yet united with theirs. `apart` has a bit for each such neighbour.
    """
    voxels = joints = 0
    for start in blocks:
        at = start - origin
        fetch_ahead(levels, at)
        level = load_block(levels, at)
        valid, zeros, lanes = level > 0, level * 0, lane_numbers(level)
        seen = apart = first_step = zeros
        for neighbour in range(len(steps)):
            step, bit = steps[neighbour], 1 << neighbour
            equal = valid & (load_block(levels, at + step) == level)
            first_step = where(equal & (seen == 0), zeros + step, first_step)
            apart = where(equal & ((seen & touching[neighbour]) == 0), apart | bit, apart)
            seen = where(equal, seen | bit, seen)
        apart = apart & (apart - 1)  # less the first
        store_block(pieces.queues[_PLACES], voxels, packed(lanes + at, valid))
        store_block(pieces.queues[_STEPS], voxels, packed(first_step, valid))
        voxels += count_set(valid)
        store_block(pieces.queues[_JOINTS], joints, packed(lanes + at, apart != 0))
        store_block(pieces.queues[_APART], joints, packed(apart, apart != 0))
        joints += count_set(apart != 0)
        store_block(pieces.roots, count, lanes + count)
        store_block(pieces.levels, count, packed(level, valid & (seen == 0)))
        store_block(pieces.sizes, count, zeros)
        store_block(pieces.nearest, count, zeros + _FAR)
        count += count_set(valid & (seen == 0))
    return voxels, joints


@helper
def _join(pieces: Pieces, voxels: int, distances: np.ndarray, count: int) -> int:
    for entry in range(uint64(voxels)):
        at, step = pieces.queues[_PLACES, entry], pieces.queues[_STEPS, entry]
        # A mask rather than a choice, which the compiler would turn into a branch.
        is_new = int(step == 0)
        piece = uint64(pieces.of_voxels[uint64(at + step)] & is_new - 1 | count & -is_new)
        count += is_new
        pieces.of_voxels[uint64(at)] = piece
        pieces.sizes[piece] += 1
        if len(distances):
            pieces.nearest[piece] = min(pieces.nearest[piece], distances[uint64(at)])
    return count


@helper
def _unite(pieces: Pieces, joints: int, steps: np.ndarray) -> None:
    for joint in range(uint64(joints)):
        at, apart = pieces.queues[_JOINTS, joint], np.int64(pieces.queues[_APART, joint])
        while apart:
            neighbour = bit_length(apart) - 1
            one = _root(pieces.roots, pieces.of_voxels[uint64(at)])
            other = _root(pieces.roots, pieces.of_voxels[uint64(at + steps[uint64(neighbour)])])
            pieces.roots[uint64(max(one, other))] = min(one, other)
            apart ^= 1 << neighbour


@helper
def _root(roots: np.ndarray, piece: int) -> int:
    """The path is shortened on the way."""
    root = roots[uint64(roots[uint64(piece)])]
    while roots[uint64(root)] != root:
        above = roots[uint64(root)] = roots[uint64(roots[uint64(root)])]
        root = above
    roots[uint64(piece)] = root
    return root
