"""Zone matrices: how many zones of level i have a size, or a distance from the outline."""

import math

import numpy as np

from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.matrices import tally as tallies
from entrotex.kernels.matrices.blocks import LANES, load_block, store_block
from entrotex.kernels.matrices.components import Components, find_zones
from entrotex.kernels.matrices.distances import measure_distances
from entrotex.kernels.matrices.layout import Layout, Part, flat_step, part_at
from entrotex.kernels.matrices.sizes import SizeTally, sum_sizes
from entrotex.kernels.vectors import highest, lane_numbers, where


@kernel
def sum_zones(
    layout: Layout,
    earlier: np.ndarray,
    touching: np.ndarray,
    in_plane: bool,
    steps: np.ndarray,
    distances: np.ndarray,
    components: Components,
    work: SizeTally,
    by_size: np.ndarray,
    by_distance: np.ndarray,
) -> None:
    """Each result is (row, part, 1), or has no rows if it is not wanted.

    `earlier` and `touching` are the neighbours, as in `find_zones`, and `steps` is room for them.
    `distances` is zeros for a part's entries, or empty. They stay within slices if `in_plane`.
    """
    for index in range(len(layout.parts)):
        part = part_at(layout, index)
        blocks, origin = layout.blocks[part.first_block : part.end_block], part.start - part.margin
        levels = layout.levels[origin:]
        for neighbour in range(len(earlier)):
            steps[neighbour] = flat_step(part, earlier[neighbour])
        if len(distances):
            measure_distances(levels, blocks, origin, part, in_plane, distances)
        count = find_zones(levels, distances, blocks, origin, steps, touching, components)
        if len(distances) and index + 1 < len(layout.parts):
            for start in blocks:
                store_block(distances, start - origin, load_block(levels, 0) * 0)

        # The different sizes at one level add up to at most its voxels, so there are few.
        few = int(math.sqrt(2.0 * part.voxels * (part.highest - part.lowest + 1))) + 1
        kinds = (by_size, components.sizes, few), (by_distance, components.nearest, count)
        for out, sizes, most_cells in kinds:
            if len(out):
                _count(part, components, count, sizes, most_cells, work, out[:, index, 0])


@helper
def _count(
    part: Part,
    components: Components,
    count: int,
    sizes: np.ndarray,
    most_cells: int,
    work: SizeTally,
    out: np.ndarray,
) -> None:
    """Count the zones by what `sizes` holds for their roots."""
    lanes = lane_numbers(load_block(sizes, 0))
    largest = lanes * 0 + 1
    for at in range(0, count, LANES):
        size = load_block(sizes, at)
        largest = where((size > largest) & (lanes * -1 + count > at), size, largest)
    rows = part.highest - part.lowest + 1
    shape = tallies.shape_for(work.tally, rows, highest(largest), count, most_cells)
    state = tallies.begin(work.tally, shape)
    for at in range(0, count, LANES):
        is_root = (load_block(components.sizes, at) > 0) & (lanes * -1 + count > at)
        level, size = load_block(components.levels, at), load_block(sizes, at)
        state = tallies.add(work.tally, shape, state, level - part.lowest, size - 1, is_root)
    sum_sizes(work, shape, tallies.finish(work.tally, shape, state), part, part.voxels, out)
