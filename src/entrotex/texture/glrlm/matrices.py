"""Run length matrices, one for each direction unless the aggregation merges them."""

from entrotex.kernels.matrices.runs import sum_runs
from entrotex.kernels.matrices.sizes import new_size_tally
from entrotex.texture.regions import Regions
from entrotex.texture.sizes import SizeMatrices, room_for_sums


def count_runs(regions: Regions) -> SizeMatrices:
    counting, (layout, extents) = regions.counting, regions.laid_out
    directions, merged = counting.runs.shape[:2]
    work = new_size_tally(extents.levels, extents.side, extents.voxels * merged, counting.q)
    sums = room_for_sums(regions, directions)
    # PyRadiomics drops a direction in which no line meets the region twice.
    sum_runs(layout, counting.runs, counting.like_pyradiomics, work, sums)
    return SizeMatrices(sums)
