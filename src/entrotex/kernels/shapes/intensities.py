"""Sums of values by where they lie. A value that is NaN does not count."""

import math

import numpy as np

from entrotex.kernels.jit import kernel


@kernel
def sum_weighted_places(
    values: np.ndarray, owners: np.ndarray, boxes: np.ndarray, sums: np.ndarray
) -> None:
    """For each region: value times slice, row and column within its box; value; and 1."""
    for region in range(len(boxes)):
        top, front, left, depth, height, width, owner = boxes[region]
        for z in range(depth):
            for y in range(height):
                row, total, moment, count = values[top + z, front + y, left:], 0.0, 0.0, 0
                for x in range(width):
                    value = row[x]
                    if value == value and (
                        not len(owners) or owners[top + z, front + y, left + x] == owner
                    ):
                        total, moment, count = total + value, moment + value * x, count + 1
                for column, amount in enumerate((total * z, total * y, moment, total, count * 1.0)):
                    sums[region, column] += amount


@kernel
def sum_by_distance(places: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    """For each voxel, over those after it: w, w·a·b and w·(a − b)², where w is 1 / distance."""
    z, y, x = places[0], places[1], places[2]
    weights, products, squares = sums[0], sums[1], sums[2]
    for one in range(len(values)):
        z0, y0, x0, value = z[one], y[one], x[one], values[one]
        for at in range(one):
            weight = 1 / math.sqrt((z[at] - z0) ** 2 + (y[at] - y0) ** 2 + (x[at] - x0) ** 2)
            weights[at] += weight
            products[at] += weight * value * values[at]
            squares[at] += weight * (values[at] - value) ** 2


@kernel
def sum_balls(
    running: np.ndarray, chords: np.ndarray, wanted: np.ndarray, sums: np.ndarray
) -> None:
    """Add the sum of a ball to `sums`, at least where `wanted`.

    `running` has the running sums of the rows, which are padded alike on both sides. A chord of
    the ball is a step across slices, one across rows, and its reach along the row.
    """
    depth, height, width = wanted.shape
    pad = (running.shape[2] - width) // 2
    for z in range(depth):
        for y in range(height):
            start, stop = 0, width
            while start < stop and not wanted[z, y, start]:
                start += 1
            while start < stop and not wanted[z, y, stop - 1]:
                stop -= 1
            row = sums[z, y, start:stop]
            for chord in range(len(chords) if len(row) else 0):
                dz, dy, reach = chords[chord]
                if 0 <= z + dz < depth and 0 <= y + dy < height:
                    line = running[z + dz, y + dy]
                    before, after = line[pad + start - reach - 1 :], line[pad + start + reach :]
                    for x in range(len(row)):
                        row[x] += after[x] - before[x]
