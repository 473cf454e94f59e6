"""The fewest steps through faces that lead from each voxel out of its region."""

from typing import Any

import numpy as np

from entrotex.kernels.jit import helper
from entrotex.kernels.matrices.blocks import LANES, load_block, store_block
from entrotex.kernels.matrices.layout import Part, fetch_ahead
from entrotex.kernels.vectors import lane_numbers, minimum, shifted, where

_FAR = 2**15 - 1  # Distances are int16. A region would need over 2³² voxels to be that deep.


@helper
def measure_distances(
    levels: np.ndarray,
    blocks: np.ndarray,
    origin: int,
    part: Part,
    in_plane: bool,
    distances: np.ndarray,
) -> None:
    """One pass forwards and one back. Both arrays start at `origin`; `distances` are zeros."""
    rows, slices = part.row_step, part.row_step if in_plane else part.slice_step
    rows_in_block = (LANES - 1) // rows + 1  # Each of them has to pass its result to the next.
    lanes = lane_numbers(load_block(levels, 0))
    for start in blocks:
        at = start - origin
        fetch_ahead(distances, at)
        found = where(load_block(levels, at) != 0, lanes * 0 + _FAR, 0)
        if rows_in_block > 1:
            store_block(distances, at, found)
        for _ in range(rows_in_block):
            found = minimum(found, _beside(distances, at, -rows, -slices) + 1)
            found = minimum(_spread_up(found), lanes + (distances[at - 1] + 1))
            store_block(distances, at, found)
    for start in blocks[::-1]:
        at = start - origin
        found = load_block(distances, at)
        for _ in range(rows_in_block):
            found = minimum(found, _beside(distances, at, rows, slices) + 1)
            found = minimum(_spread_down(found), lanes * -1 + (distances[at + LANES] + LANES))
            store_block(distances, at, found)


@helper
def _beside(distances: np.ndarray, at: int, rows: int, slices: int) -> Any:
    return minimum(load_block(distances, at + rows), load_block(distances, at + slices))


@helper
def _spread_up(found: Any) -> Any:
    """No lane is further out than one below it, plus the steps between them."""
    found = minimum(found, shifted(found, 1, _FAR) + 1)
    found = minimum(found, shifted(found, 2, _FAR) + 2)
    found = minimum(found, shifted(found, 4, _FAR) + 4)
    return minimum(found, shifted(found, 8, _FAR) + 8)


@helper
def _spread_down(found: Any) -> Any:
    found = minimum(found, shifted(found, -1, _FAR) + 1)
    found = minimum(found, shifted(found, -2, _FAR) + 2)
    found = minimum(found, shifted(found, -4, _FAR) + 4)
    return minimum(found, shifted(found, -8, _FAR) + 8)
