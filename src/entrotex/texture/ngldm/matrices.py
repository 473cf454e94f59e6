"""Dependence matrices. A voxel's dependence is 1 more than its neighbours of the same level."""

import numpy as np

from entrotex.kernels.matrices.neighbours import sum_dependences
from entrotex.kernels.matrices.sizes import new_size_tally
from entrotex.texture.counting.regions import Regions
from entrotex.texture.counting.sizes import SizeMatrices, room_for_sums


def count_dependences(regions: Regions) -> SizeMatrices:
    counting, (layout, extents) = regions.counting, regions.laid_out
    neighbours = len(counting.neighbours)
    work = new_size_tally(extents.levels, neighbours + 1, extents.voxels, counting.q)
    sums = room_for_sums(regions)
    sum_dependences(layout, counting.neighbours, np.empty(neighbours, np.int64), work, sums)
    return SizeMatrices(sums)
