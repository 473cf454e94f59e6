"""The sums of the products of (slice, row, column, 1) over each region, as a 4 x 4 matrix."""

import numpy as np

from entrotex.kernels.jit import helper


@helper
def add_run(sums: np.ndarray, z: int, y: int, start: int, stop: int) -> None:
    """Add the pixels of a row from `start` up to `stop`."""
    count = stop - start
    first = count * start + count * (count - 1) // 2
    second = count * start * (stop - 1) + (count - 1) * count * (2 * count - 1) // 6
    place, total = (z, y, 0, 1), (count * z, count * y, first, count)
    for row in range(4):
        for column in range(4):
            sums[row, column] += (
                place[column] * total[2] if row == 2 else place[row] * total[column]
            )
    sums[2, 2] += second
