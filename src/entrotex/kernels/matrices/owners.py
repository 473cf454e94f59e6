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


def sort_by_owner(
    owners: np.ndarray, excluded: np.ndarray, in_order: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The flat places that are not excluded, by owner; and the bounds of each owner's among them.

    `in_order` lists, rising, every owner that has such a place.
    """
    places = np.flatnonzero(~excluded)
    owned_by = owners.ravel()[places]
    starts = np.append(0, np.cumsum(np.bincount(owned_by, minlength=in_order[-1] + 1)))
    bounds, ordered = np.append(starts[in_order], len(places)), np.empty_like(places)
    _deal(places, owned_by, starts, ordered)
    return ordered, bounds


@kernel
def _deal(places: np.ndarray, owned_by: np.ndarray, next_free: np.ndarray, out: np.ndarray) -> None:
    for entry in range(uint64(len(places))):
        owner = uint64(owned_by[entry])
        out[uint64(next_free[owner])] = places[entry]
        next_free[owner] += 1
