"""Size zone matrices. Voxels of one level join a zone through faces, edges and corners."""

import numpy as np

from entrotex.errors import InputError
from entrotex.kernels.matrices.pieces import new_pieces
from entrotex.kernels.matrices.sizes import new_size_tally
from entrotex.kernels.matrices.zones import sum_zones
from entrotex.texture.counting.regions import Regions
from entrotex.texture.counting.sizes import SizeMatrices, room_for_sums

MAX_BOX = 2**31 - 1  # with its margins; places are int32
_MOST_CELLS = 1 << 14  # Only a few zones are large, so a wider matrix is nearly empty.
_UNWANTED = np.empty((0, 0, 0))


def count_zone_sizes(regions: Regions) -> SizeMatrices:
    return SizeMatrices(regions.once(zone_sums)["glszm"])


def zone_sums(regions: Regions) -> dict[str, np.ndarray]:
    """The sums of both families of zones. Finding the zones is most of the work of either."""
    counting, (layout, extents) = regions.counting, regions.laid_out
    if extents.entries > MAX_BOX:
        raise InputError(f"zones are found in boxes of at most {MAX_BOX:,} pixels; use a mask")
    sums = {
        family: room_for_sums(regions) if family in counting.families else _UNWANTED
        for family in ("glszm", "gldzm")
    }
    steps = np.empty(len(counting.earlier), np.int64)
    distances = np.zeros(extents.entries if "gldzm" in counting.families else 0, np.int16)
    largest = max(extents.voxels, extents.side)
    work = new_size_tally(extents.levels, largest, extents.voxels, counting.q, _MOST_CELLS)
    neighbours = counting.earlier, counting.touching, counting.in_plane
    sum_zones(layout, *neighbours, steps, distances, new_pieces(extents), work, *sums.values())
    return sums
