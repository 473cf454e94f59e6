"""Regions laid end to end in one flat array, so that a neighbour is always one addition away.

Each region's box is a part of the array, with enough zeros around each row and slice that no
offset leads from one of its voxels to a wrong one. No kernel then has to test for an edge.
"""

from typing import NamedTuple

import numpy as np

from entrotex.kernels.instructions import prefetch
from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.matrices.blocks import LANES, load_block, load_where, store_block
from entrotex.kernels.vectors import count_set, highest, lane_numbers, maximum, minimum, where

# In place of a level: the voxel belongs to the region's shape, but does not count.
OUTLINE_ONLY = -2
LOOK_AHEAD = 3  # How many steps a run is followed between tests, even past its part's end.
_PREFETCHED = 2048  # entries ahead
_NO_LEVEL = 1 << 30


class Part(NamedTuple):
    """A row of `Layout.parts`."""

    depth: int
    height: int
    width: int
    slice_step: int
    row_step: int
    margin: int  # the zeros before and after it
    start: int
    first_block: int
    end_block: int
    lowest: int  # level
    highest: int
    voxels: int  # with a level


_COLUMNS = len(Part._fields)
_FIRST_BLOCK = Part._fields.index("first_block")


class Layout(NamedTuple):
    levels: np.ndarray  # 1 more than those given, so that 0 is outside the region
    blocks: np.ndarray  # where each vector of LANES voxels starts, unless it is all zeros
    parts: np.ndarray


class Extents(NamedTuple):
    """The most that any part has of each, which sets the size of the kernels' scratch space."""

    entries: int  # in the flat array, with both margins
    margin: int
    side: int
    levels: int  # from its lowest to its highest
    voxels: int


def level_type(count: int) -> type:
    """The type that holds so many levels."""
    return np.int16 if count < 2**15 else np.int32


def lay_out(
    levels: np.ndarray, count: int, owners: np.ndarray, boxes: np.ndarray, reach: tuple[int, ...]
) -> tuple[Layout, Extents]:
    """Copy boxes out of a volume of `count` levels, which start at 0 and are −1 where excluded.

    A row of `boxes` is a corner, a shape and an owner. Unless the volume `owners` is empty, only
    that owner's voxels are copied. `reach` is the longest step along each axis that will be taken.
    """
    parts = np.empty((len(boxes), _COLUMNS), np.int64)
    size = _plan(boxes, *reach, parts)
    layout = Layout(np.zeros(size, level_type(count)), np.empty(size // LANES, np.int64), parts)
    return layout, Extents(*_copy(levels.ravel(), owners.ravel(), *levels.shape[1:], boxes, layout))


@helper
def part_at(layout: Layout, index: int) -> Part:
    p = layout.parts[index]
    return Part(p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7], p[8], p[9], p[10], p[11])


@helper
def fetch_ahead(levels: np.ndarray, at: int) -> None:
    """Blocks skip the zeros around a region, which hides from the processor what comes next."""
    prefetch(levels, at + _PREFETCHED)


@helper
def flat_step(part: Part, offset: np.ndarray) -> int:
    return offset[0] * part.slice_step + offset[1] * part.row_step + offset[2]


@helper
def fits(part: Part, offset: np.ndarray) -> bool:
    """Whether the part's box can hold two voxels this far apart."""
    within_slice = abs(offset[1]) < part.height and abs(offset[2]) < part.width
    return within_slice and abs(offset[0]) < part.depth


@helper
def flat_steps(part: Part, offsets: np.ndarray, steps: np.ndarray) -> int:
    """Write the steps of those offsets that fit, and return how many there are."""
    count = 0
    for index in range(len(offsets)):
        steps[count] = flat_step(part, offsets[index])
        count += fits(part, offsets[index])
    return count


@helper
def _whole_blocks(entries: int) -> int:
    return (entries + LANES - 1) // LANES * LANES


@kernel
def _plan(boxes: np.ndarray, reach_z: int, reach_y: int, reach_x: int, parts: np.ndarray) -> int:
    """Give each part its place, and return the length of the flat array."""
    end = last_margin = widest_margin = 0
    for index in range(len(boxes)):
        depth, height, width = boxes[index, 3], boxes[index, 4], boxes[index, 5]
        pad_z, pad_y, pad_x = min(reach_z, depth), min(reach_y, height), min(reach_x, width)
        row_step = width + pad_x
        slice_step = (height + pad_y) * row_step
        margin = pad_z * slice_step + pad_y * row_step + pad_x
        start = _whole_blocks(end + max(margin, last_margin))
        for column, value in enumerate((depth, height, width, slice_step, row_step, margin, start)):
            parts[index, column] = value
        end = start + (depth - 1) * slice_step + height * row_step
        last_margin, widest_margin = margin, max(margin, widest_margin)
    return _whole_blocks(end) + (LOOK_AHEAD + 1) * widest_margin + 2 * LANES


@kernel
def _copy(
    levels: np.ndarray, owners: np.ndarray, rows: int, columns: int, boxes: np.ndarray, out: Layout
) -> tuple[int, ...]:
    """Fill in the layout from a flattened volume, and return its `Extents`."""
    lanes = lane_numbers(load_block(out.levels, 0))
    blocks = entries = margin = side = span = most_voxels = 0
    for index in range(len(boxes)):
        part, box = part_at(out, index), boxes[index]
        for z in range(part.depth):
            for y in range(part.height):
                source = ((box[0] + z) * rows + box[1] + y) * columns + box[2]
                target = part.start + z * part.slice_step + y * part.row_step
                for x in range(0, part.width, LANES):
                    wanted = lanes * 0 + (part.width - x) > lanes
                    if len(owners):
                        wanted = wanted & (load_where(owners, source + x, wanted) == box[6])
                    found = where(wanted, load_where(levels, source + x, wanted) + 1, 0)
                    store_block(out.levels, target + x, found)

        size = (part.depth - 1) * part.slice_step + part.height * part.row_step
        first_block, voxels = blocks, 0
        top, bottom = lanes * 0, lanes * 0 + _NO_LEVEL
        for at in range(part.start, part.start + size, LANES):
            found = load_block(out.levels, at)
            out.blocks[blocks] = at
            blocks += count_set(found != 0) > 0
            voxels += count_set(found > 0)
            top, bottom = maximum(top, found), minimum(bottom, where(found > 0, found, _NO_LEVEL))
        high = max(highest(top), 1)
        low = min(-highest(bottom * -1), high)
        for column, value in enumerate((first_block, blocks, low, high, voxels)):
            out.parts[index, _FIRST_BLOCK + column] = value

        entries = max(entries, size + 2 * (part.margin + LANES))
        margin, side = max(margin, part.margin), max(side, part.depth, part.height, part.width)
        span, most_voxels = max(span, high - low + 1), max(most_voxels, voxels)
    return entries, margin, side, span, most_voxels
