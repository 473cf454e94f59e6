"""Run length matrices, one for each direction unless the aggregation merges them."""

from entrotex.kernels.matrices import short_runs
from entrotex.kernels.matrices.runs import new_lengths, sum_runs
from entrotex.kernels.matrices.sizes import new_size_tally
from entrotex.texture.counting.regions import Regions
from entrotex.texture.counting.sizes import SizeMatrices, room_for_sums


def count_runs(regions: Regions) -> SizeMatrices:
    counting, (layout, extents) = regions.counting, regions.laid_out
    directions, merged = counting.runs.shape[:2]
    sums = room_for_sums(regions, directions)
    # PyRadiomics drops a direction in which no line meets the region twice.
    runs = layout, counting.runs, counting.like_pyradiomics
    if regions.can_interleave(counting.runs, short_runs.MOST_LEVELS):
        short_runs.sum_short_runs(*runs, short_runs.new_scratch(extents), sums)
    else:
        work = new_size_tally(extents.levels, extents.side, extents.voxels * merged, counting.q)
        sum_runs(*runs, new_lengths(extents), work, sums)
    return SizeMatrices(sums)
