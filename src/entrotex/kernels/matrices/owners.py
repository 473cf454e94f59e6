"""Where the regions of a label image lie. Its `owners` are small numbers, as int32."""

import numpy as np
from numba import uint64

from entrotex.kernels.jit import kernel


@kernel
def find_boxes(owners: np.ndarray, lows: np.ndarray, ends: np.ndarray) -> None:
    """Narrow each owner's row of `lows`, and widen that of `ends`, to its box."""
    for z in range(owners.shape[0]):
        for y in range(owners.shape[1]):
            row, start = owners[z, y], 0
            for x in range(1, len(row) + 1):
                if x == len(row) or row[uint64(x)] != row[uint64(start)]:
                    low, end = lows[row[start]], ends[row[start]]
                    low[0], low[1], low[2] = min(low[0], z), min(low[1], y), min(low[2], start)
                    end[0], end[1], end[2] = z + 1, max(end[1], y + 1), max(end[2], x)
                    start = x


def count_by_owner(owners: np.ndarray, excluded: np.ndarray, highest: int) -> np.ndarray:
    """How many places that are not excluded each owner has, up to the `highest` that has any."""
    counts = np.zeros(highest + 1, np.int64)
    _distribute(owners.ravel(), excluded.ravel(), counts, None)
    return counts


def sort_by_owner(owners: np.ndarray, excluded: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Those places, as flat indices, one owner's after another's."""
    places = np.empty(counts.sum(), np.int64)
    _distribute(owners.ravel(), excluded.ravel(), np.cumsum(counts) - counts, places)
    return places


@kernel
def _distribute(
    owners: np.ndarray, excluded: np.ndarray, next_free: np.ndarray, out: np.ndarray | None
) -> None:
    owner, free = uint64(0), next_free[0]  # A run of one owner's places stays in registers.
    for place in range(uint64(len(owners))):
        if excluded[place]:
            continue
        if uint64(owners[place]) != owner:
            next_free[owner] = free
            owner = uint64(owners[place])
            free = next_free[owner]
        if out is not None:
            out[uint64(free)] = place
        free += 1
    next_free[owner] = free
