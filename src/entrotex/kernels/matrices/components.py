"""Find the zones of a part: its connected voxels of one level.

This is connected-component labelling by union-find. A voxel with no equal neighbour before it
starts a component, and any other joins such a neighbour's. Components that meet are then united
under the first of them, their root.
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
_PLACES, _STEPS, _MERGES, _APART = range(4)


class Components(NamedTuple):
    """Scratch space. Arrays by voxel begin with the margin before the part."""

    of_voxels: np.ndarray
    roots: np.ndarray  # by component: an earlier component of its zone, or itself
    levels: np.ndarray
    sizes: np.ndarray  # in the end, a root has its whole zone's and the others have 0
    nearest: np.ndarray  # the least distance, likewise
    queues: np.ndarray  # voxels with the steps to their neighbours; merges with their `apart`


def new_components(extents: Extents) -> Components:
    roots, levels, sizes, nearest = np.empty((4, extents.voxels + LANES), np.int32)
    queues = np.empty((4, (_BLOCKS_AT_ONCE + 1) * LANES), np.int32)
    return Components(np.empty(extents.entries, np.int32), roots, levels, sizes, nearest, queues)


@helper
def find_zones(
    levels: np.ndarray,
    distances: np.ndarray,
    blocks: np.ndarray,
    origin: int,
    steps: np.ndarray,
    touching: np.ndarray,
    components: Components,
) -> int:
    """Count the components. `distances` may be empty; like `levels`, it starts at `origin`.

    `steps` lead to the neighbours that come before a voxel, and `touching` has, for each, a bit
    for those that are next to it.
    """
    count = 0
    for first in range(0, len(blocks), _BLOCKS_AT_ONCE):
        some = blocks[first : first + _BLOCKS_AT_ONCE]
        voxels, merges = _compare(levels, some, origin, steps, touching, components, count)
        count = _assign(components, voxels, distances, count)
        _unite(components, merges, steps)
    roots, sizes, nearest = components.roots, components.sizes, components.nearest
    for component in range(uint64(count)):  # Links point backwards, so those before it are settled.
        root = roots[component] = roots[uint64(roots[component])]
        size, sizes[component] = sizes[component], 0
        sizes[uint64(root)] += size
        nearest[uint64(root)] = min(nearest[uint64(root)], nearest[component])
    return count


@helper
def _compare(
    levels: np.ndarray,
    blocks: np.ndarray,
    origin: int,
    steps: np.ndarray,
    touching: np.ndarray,
    components: Components,
    count: int,
) -> tuple[int, int]:
    """Set up the new components, fill the queues, and return their lengths.

    A voxel is queued for a merge if it has equal neighbours that do not touch each other, since
    their components may not be united yet. `apart` has a bit for each such neighbour.
    """
    voxels = merges = 0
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
        store_block(components.queues[_PLACES], voxels, packed(lanes + at, valid))
        store_block(components.queues[_STEPS], voxels, packed(first_step, valid))
        voxels += count_set(valid)
        store_block(components.queues[_MERGES], merges, packed(lanes + at, apart != 0))
        store_block(components.queues[_APART], merges, packed(apart, apart != 0))
        merges += count_set(apart != 0)
        store_block(components.roots, count, lanes + count)
        store_block(components.levels, count, packed(level, valid & (seen == 0)))
        store_block(components.sizes, count, zeros)
        store_block(components.nearest, count, zeros + _FAR)
        count += count_set(valid & (seen == 0))
    return voxels, merges


@helper
def _assign(components: Components, voxels: int, distances: np.ndarray, count: int) -> int:
    for entry in range(uint64(voxels)):
        at, step = components.queues[_PLACES, entry], components.queues[_STEPS, entry]
        # A mask rather than a choice, which the compiler would turn into a branch.
        is_new = int(step == 0)
        component = uint64(components.of_voxels[uint64(at + step)] & is_new - 1 | count & -is_new)
        count += is_new
        components.of_voxels[uint64(at)] = component
        components.sizes[component] += 1
        if len(distances):
            components.nearest[component] = min(
                components.nearest[component], distances[uint64(at)]
            )
    return count


@helper
def _unite(components: Components, merges: int, steps: np.ndarray) -> None:
    for merge in range(uint64(merges)):
        at, apart = components.queues[_MERGES, merge], np.int64(components.queues[_APART, merge])
        while apart:
            neighbour = bit_length(apart) - 1
            one = _root(components.roots, components.of_voxels[uint64(at)])
            other = _root(
                components.roots, components.of_voxels[uint64(at + steps[uint64(neighbour)])]
            )
            components.roots[uint64(max(one, other))] = min(one, other)
            apart ^= 1 << neighbour


@helper
def _root(roots: np.ndarray, component: int) -> int:
    """The path is shortened on the way."""
    root = roots[uint64(roots[uint64(component)])]
    while roots[uint64(root)] != root:
        above = roots[uint64(root)] = roots[uint64(roots[uint64(root)])]
        root = above
    roots[uint64(component)] = root
    return root
