"""Zones are connected voxels of one level. Count them by size, and by distance from the outline."""

import math
from typing import NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.matrices import tally as tallies
from entrotex.kernels.matrices.lanes import LANES, count_set, highest, lane_numbers, packed, where
from entrotex.kernels.matrices.layout import Extents, Layout, Part, flat_step, part_at
from entrotex.kernels.matrices.sizes import SizeTally, sum_sizes
from entrotex.kernels.vectors import load, store


class Zones(NamedTuple):
    """Scratch space for one part, from the start of the margin before it."""

    roots: np.ndarray  # an earlier voxel of the same zone; in the end, its first
    sizes: np.ndarray  # at each zone's first voxel
    distances: np.ndarray  # zeros between uses
    joints: np.ndarray  # the voxels at which zones meet
    joined: np.ndarray  # a bit for each neighbour that they meet
    steps: np.ndarray


def new_zones(extents: Extents, neighbours: int) -> Zones:
    return Zones(
        np.empty(extents.entries, np.int32),
        np.empty(extents.entries, np.int32),
        np.zeros(extents.entries, np.int32),
        np.empty(extents.voxels + LANES, np.int32),
        np.empty(extents.voxels + LANES, np.int32),
        np.empty(neighbours, np.int64),
    )


@kernel
def sum_zones(
    layout: Layout,
    earlier: np.ndarray,
    touching: np.ndarray,
    in_plane: bool,
    zones: Zones,
    work: SizeTally,
    by_size: np.ndarray,
    by_distance: np.ndarray,
) -> None:
    """Each result is (row, 1, part), or has no rows if it is not wanted.

    `earlier` lists the offsets of the neighbours that come before a voxel, and `touching` has, for
    each, a bit for those that are next to it. Distances stay within slices if `in_plane`.
    """
    for index in range(len(layout.parts)):
        part = part_at(layout, index)
        blocks, origin = layout.blocks[part.first_block : part.end_block], part.start - part.margin
        levels = layout.levels[origin:]
        for neighbour in range(len(earlier)):
            zones.steps[neighbour] = flat_step(part, earlier[neighbour])
        _join(zones, _link(levels, blocks, origin, touching, zones), blocks, origin)
        if len(by_distance):
            _measure_distances(levels, blocks, origin, part, in_plane, zones.distances)
        for start in blocks:
            for at in range(uint64(start - origin), uint64(start - origin + LANES)):
                root = zones.roots[at] = zones.roots[uint64(zones.roots[at])]
                zones.sizes[uint64(root)] += 1
                if len(by_distance):
                    nearest = min(zones.distances[uint64(root)], zones.distances[at])
                    zones.distances[uint64(root)] = nearest
        # The different sizes at one level add up to at most its voxels, so there are few.
        few = int(math.sqrt(2.0 * part.voxels * (part.highest - part.lowest + 1))) + 1
        for out, sizes, most in (
            (by_size, zones.sizes, few),
            (by_distance, zones.distances, part.voxels),
        ):
            if len(out):
                _count(
                    levels, blocks, origin, part, zones.roots, sizes, most, work, out[:, 0, index]
                )
        if len(by_distance):
            for start in blocks:
                store(zones.distances, start - origin, load(levels, 0, LANES) * 0)


@helper
def _link(
    levels: np.ndarray, blocks: np.ndarray, origin: int, touching: np.ndarray, zones: Zones
) -> int:
    """Link each voxel to its first equal neighbour. List those with further ones that may belong
    to another zone, as they touch none of the others, and return their number."""
    joints = 0
    for start in blocks:
        at = start - origin
        level = load(levels, at, LANES)
        place = root = lane_numbers(level) + at
        seen = joined = level * 0
        for neighbour in range(len(touching)):
            step, bit = zones.steps[neighbour], level * 0 + (1 << neighbour)
            equal = (level > 0) & (load(levels, at + step, LANES) == level)
            root = where(equal & (seen == 0), place + step, root)
            apart = equal & (seen != 0) & ((seen & touching[neighbour]) == 0)
            joined = where(apart, joined | bit, joined)
            seen = where(equal, seen | bit, seen)
        store(zones.roots, at, root)
        store(zones.sizes, at, level * 0)
        store(zones.joints, joints, packed(place, joined != 0))
        store(zones.joined, joints, packed(joined, joined != 0))
        joints += count_set(joined != 0)
    return joints


@helper
def _join(zones: Zones, joints: int, blocks: np.ndarray, origin: int) -> None:
    """Union and find. Links always point backwards, so one pass in order leads each to its root."""
    roots = zones.roots
    for start in blocks:
        for at in range(uint64(start - origin), uint64(start - origin + LANES)):
            roots[at] = roots[uint64(roots[at])]
    for joint in range(joints):
        at, bits = zones.joints[joint], np.int64(zones.joined[joint])
        while bits:
            one, other = _root(roots, at), _root(roots, at + zones.steps[_lowest_bit(bits)])
            roots[uint64(max(one, other))] = min(one, other)
            bits &= bits - 1


@helper
def _root(roots: np.ndarray, at: int) -> int:
    root = roots[uint64(roots[uint64(roots[uint64(at)])])]
    while roots[uint64(root)] != root:
        above = roots[uint64(root)] = roots[uint64(roots[uint64(root)])]
        root = above
    roots[uint64(roots[uint64(at)])] = root
    return root


@helper
def _lowest_bit(bits: int) -> int:
    return int(np.float64(bits & -bits).view(np.int64) >> 52) - 1023  # its exponent as a float


@helper
def _measure_distances(
    levels: np.ndarray,
    blocks: np.ndarray,
    origin: int,
    part: Part,
    in_plane: bool,
    distances: np.ndarray,
) -> None:
    """The fewest steps through faces that lead out of the region: one pass forwards, one back."""
    slices = part.row_step if in_plane else part.slice_step
    for start in blocks:
        first = start - origin
        distance = distances[first - 1]
        for at in range(first, first + LANES):
            behind = min(distances[uint64(at - part.row_step)], distances[uint64(at - slices)])
            distance = min(min(distance, behind) + 1, (levels[uint64(at)] != 0) << 30)
            distances[uint64(at)] = distance
    for start in blocks[::-1]:
        first = start - origin
        distance = distances[first + LANES]
        for at in range(first + LANES - 1, first - 1, -1):
            ahead = min(distances[uint64(at + part.row_step)], distances[uint64(at + slices)])
            distance = min(distance + 1, min(ahead + 1, distances[uint64(at)]))
            distances[uint64(at)] = distance


@helper
def _count(
    levels: np.ndarray,
    blocks: np.ndarray,
    origin: int,
    part: Part,
    roots: np.ndarray,
    sizes: np.ndarray,
    most_occupied: int,
    work: SizeTally,
    out: np.ndarray,
) -> None:
    """Count the zones by what `sizes` holds at their first voxels."""
    largest = load(levels, 0, LANES) * 0 + 1
    for start in blocks:
        size = load(sizes, start - origin, LANES)
        largest = where(size > largest, size, largest)
    rows = part.highest - part.lowest + 1
    shape = tallies.shape_for(rows, highest(largest), part.voxels, most_occupied)
    state = tallies.begin(work.tally, shape)
    for start in blocks:
        at = start - origin
        level = load(levels, at, LANES)
        first = (level > 0) & (load(roots, at, LANES) == lane_numbers(level) + at)
        size = load(sizes, at, LANES)
        state = tallies.add(work.tally, shape, state, level - part.lowest, size - 1, first)
    found = tallies.finish(work.tally, shape, state)
    sum_sizes(work, shape, found, part, part.voxels, out)
