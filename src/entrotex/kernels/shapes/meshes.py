"""Cut out each region's mask, and measure its marching cubes without building their mesh."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from entrotex.kernels.instructions import lowest_bit
from entrotex.kernels.jit import helper, kernel
from entrotex.kernels.shapes.moments import add_run
from entrotex.kernels.vectors import load, mask_bits

LANES = 32


class Masks(NamedTuple):
    """Boxes of 0 and 1 with a border of zeros, one after the other, and then LANES more bytes."""

    flat: np.ndarray
    starts: np.ndarray
    shapes: np.ndarray


@helper
def next_change(flat: np.ndarray, at: int, stop: int, value: int) -> int:
    """The first place before `stop` that does not hold this 0 or 1, or else `stop` or more."""
    while at < stop:
        others = mask_bits(load(flat, at, LANES) != value)
        if others:
            return at + lowest_bit(others)
        at += LANES
    return at


@kernel
def cut_out(outline: np.ndarray, owners: np.ndarray, boxes: np.ndarray, masks: Masks) -> None:
    """The masks must be zero. A row of `boxes` is a corner, a shape and an owner, if any."""
    for region in range(len(boxes)):
        top, front, left, depth, height, width, owner = boxes[region]
        for z in range(depth):
            for y in range(height):
                first = masks.starts[region] + ((z + 1) * (height + 2) + y + 1) * (width + 2) + 1
                row, inside = masks.flat[first:], outline[top + z, front + y, left:]
                for x in range(width):
                    row[x] = inside[x]
                if len(owners):
                    owned = owners[top + z, front + y, left:]
                    for x in range(width):
                        row[x] &= owned[x] == owner


@kernel
def keep_changes(masks: Masks) -> None:
    """Replace each slice with where it differs from the next: the vertices between the two."""
    for region in range(len(masks.shapes)):
        own = masks.flat[masks.starts[region] : masks.starts[region + 1]]
        following = own[masks.shapes[region, 1] * masks.shapes[region, 2] :]
        for at in range(len(following)):
            own[at] ^= following[at]


@kernel
def sum_moments(masks: Masks, sums: np.ndarray, extents: np.ndarray) -> None:
    """Indices count from the corner of the region's box, which may exceed its `extents`."""
    for region in range(len(sums)):
        first, stop = masks.starts[region], masks.starts[region + 1]
        depth, height, width = masks.shapes[region]
        top, front, left, bottom, back, right = depth, height, width, 0, 0, 0
        start = next_change(masks.flat, first, stop, 0)
        while start < stop:
            end = next_change(masks.flat, start, stop, 1)
            line, x = divmod(start - first, width)
            z, y = divmod(line, height)
            add_run(sums[region], z - 1, y - 1, x - 1, x - 1 + end - start)
            top, front, left = min(top, z), min(front, y), min(left, x)
            bottom, back, right = z + 1, max(back, y + 1), max(right, x + end - start)
            start = next_change(masks.flat, end, stop, 0)
        for axis, extent in enumerate((bottom - top, back - front, right - left)):
            extents[region, axis] = extent


@kernel
def sum_cubes(masks: Masks, table: np.ndarray, codes: np.ndarray, sums: np.ndarray) -> None:
    """Each region's area and volume. `codes` has room for a slice, and LANES more.

    A cube's code has bit 4z + 2y + x set if that corner is inside. Its row of `table` is its
    area, its share of the volume at the origin, and what each step along z, y and x adds to that.
    """
    for region in range(len(sums)):
        depth, height, width = masks.shapes[region]
        area, volume, count = 0.0, 0.0, (height - 1) * width - 1
        for z in range(depth - 1):
            a = masks.flat[masks.starts[region] + z * height * width :]
            b, c, d = a[width:], a[height * width :], a[(height + 1) * width :]
            for at in range(count):
                left = a[at] + 4 * b[at] + 16 * c[at] + 64 * d[at]
                right = a[at + 1] + 4 * b[at + 1] + 16 * c[at + 1] + 64 * d[at + 1]
                codes[at] = left + 2 * right
            codes[count : count + LANES] = 0
            for first in range(0, count, LANES):
                # Adding 1 turns the codes of empty and of full cubes into 1 and 0.
                cut = mask_bits(load(codes, first, LANES) + 1 > 1)
                while cut:
                    at = first + lowest_bit(cut)
                    cut &= cut - 1
                    row, y = table[codes[at]], np.int64(uint64(at) // uint64(width))
                    area += row[0]
                    volume += row[1] + z * row[2] + y * row[3] + (at - y * width) * row[4]
        sums[region, 0], sums[region, 1] = area, abs(volume)
