"""Run length matrices: how often so many voxels in a row have level i."""

from typing import Any

import numpy as np

from entrotex.kernels.instructions import bit_length
from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.matrices import tally as tallies
from entrotex.kernels.matrices.blocks import LANES, load_block
from entrotex.kernels.matrices.layout import (
    LOOK_AHEAD,
    Extents,
    Layout,
    Part,
    fetch_ahead,
    flat_step,
    part_at,
)
from entrotex.kernels.matrices.sizes import SizeTally, sum_sizes
from entrotex.kernels.matrices.tally import Shape, Tally
from entrotex.kernels.vectors import count_set, load, store, where

# Below this step, a block would wait for the lengths that the blocks just before it have stored.
_LONG_STEP = 4 * LANES


def new_lengths(extents: Extents) -> np.ndarray:
    """Scratch space: a ring that is longer than any step, and a copy of its first block."""
    return np.empty((2 << extents.margin.bit_length()) + 3 * LANES, np.int32)


@kernel
def sum_runs(
    layout: Layout,
    offsets: np.ndarray,
    skip_thin: bool | None,
    lengths: np.ndarray,
    work: SizeTally,
    out: np.ndarray,
) -> None:
    """`offsets` is (direction, offset, axis), of unit steps, and `out` is (row, part, direction).

    With `skip_thin`, an offset along which a region is only one voxel thick is not counted.
    Otherwise it is None, so that the test is not even compiled.
    """
    for index in range(len(layout.parts)):
        part = part_at(layout, index)
        levels, longest = part.highest - part.lowest + 1, max(part.depth, part.height, part.width)
        entries = part.voxels * offsets.shape[1]
        shape = tallies.shape_for(work.tally, levels, longest, entries, entries)
        for direction in range(len(offsets)):
            state, voxels = tallies.begin(work.tally, shape), 0
            for offset in offsets[direction]:
                if skip_thin is None or not _is_thin(layout, part, offset):
                    step = abs(flat_step(part, offset))
                    voxels += part.voxels * tallies.weigh(work.tally, offset)
                    state = _add_runs(layout, part, step, lengths, work.tally, shape, state)
            found = tallies.finish(work.tally, shape, state)
            sum_sizes(work, shape, found, part, voxels, out[:, index, direction])


@helper
def _add_runs(
    layout: Layout,
    part: Part,
    step: int,
    lengths: np.ndarray,
    tally: Tally,
    shape: Shape,
    state: int,
) -> int:
    """Count each run at one of its ends, as the number of `further` voxels that it has."""
    ring = 1 << bit_length(step + LANES)
    for at in layout.blocks[part.first_block : part.end_block]:
        level = load_block(layout.levels, at)
        behind = load_block(layout.levels, at - step)
        fetch_ahead(layout.levels, at + step)
        if step < _LONG_STEP:
            ends = (level > 0) & (behind != level)
            further = _follow(layout.levels, at, step, level, ends)
        else:
            ends = (level > 0) & (load_block(layout.levels, at + step) != level)
            further = where(behind == level, load(lengths, at - step & ring - 1, LANES) + 1, 0)
            store(lengths, at & ring - 1, further)
            if not at & ring - 1:
                store(lengths, ring, further)
        state = tallies.add(tally, shape, state, level - part.lowest, further, ends)
    return state


@helper
def _follow(levels: np.ndarray, at: int, step: int, level: Any, going: Any) -> Any:
    """How many further voxels have the level of each lane that is `going`."""
    further = level * 0
    while True:
        for _ in range(LOOK_AHEAD):  # several steps between tests, which are hard to predict
            at += step
            going = going & (load_block(levels, at) == level)
            further = where(going, further + 1, further)
        if not count_set(going):
            return further


@helper
def _is_thin(layout: Layout, part: Part, offset: np.ndarray) -> bool:
    """Whether no line in this direction holds two of the region's voxels."""
    step = flat_step(part, offset)
    for start in layout.blocks[part.first_block : part.end_block]:
        here, there = load_block(layout.levels, start), load_block(layout.levels, start + step)
        if count_set((here > 0) & (there > 0)):
            return False
    for z in range(part.depth):  # None are adjacent, but there may be two with a gap between.
        for y in range(part.height):
            for x in range(part.width):
                at = part.start + z * part.slice_step + y * part.row_step + x
                if layout.levels[at] > 0 and _meets_another(layout, part, offset, at, z, y, x):
                    return False
    return True


@helper
def _meets_another(
    layout: Layout, part: Part, offset: np.ndarray, at: int, z: int, y: int, x: int
) -> bool:
    while True:
        z, y, x, at = z + offset[0], y + offset[1], x + offset[2], at + flat_step(part, offset)
        if not (0 <= z < part.depth and 0 <= y < part.height and 0 <= x < part.width):
            return False
        if layout.levels[at] > 0:
            return True
