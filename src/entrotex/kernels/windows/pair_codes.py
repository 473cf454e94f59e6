"""Turn a tile of levels into a layer of codes for its pairs at one offset."""

import numpy as np
from numba import uint64

from entrotex.kernels.jit import kernel


@kernel
def code_pairs(
    tile: np.ndarray, offset: tuple[int, ...], a: int, b: int, ordered: bool, out: np.ndarray
) -> None:
    """Write a·i + b·j, or −1 if i or j is, at the corner of the box that each pair (i, j) spans.

    If `ordered`, i is the lesser of the two. Where a box would leave the tile, `out` gets the
    code of some other pair, or −1.
    """
    first = second = 0
    for axis in range(3):
        first = first * tile.shape[axis] + max(-offset[axis], 0)
        second = second * tile.shape[axis] + max(offset[axis], 0)
    flat, results = tile.reshape(-1), out.reshape(-1)
    end = len(flat) - max(first, second)
    per_i, per_j = np.int32(a), np.int32(b)  # or the products would take 64-bit lanes
    for at in range(end):
        i, j = flat[uint64(at + first)], flat[uint64(at + second)]
        if ordered:
            i, j = min(i, j), max(i, j)
        excluded = np.int32(i | j) >> 31  # all ones if one is negative
        results[at] = np.int32(per_i * i + per_j * j) | excluded
    for at in range(end, len(flat)):
        results[at] = -1
