"""Grey level run lengths (Galloway 1975), as IBSI defines them.

A run is a straight line of voxels of one level. Each direction has a matrix, unless the
aggregation merges them.
"""

from entrotex.kernels.matrices.runs import new_lengths, sum_runs
from entrotex.kernels.matrices.sizes import COUNTED_ROWS, new_size_tally
from entrotex.kernels.matrices.tally import most_cells_for
from entrotex.texture.counting import sizes
from entrotex.texture.counting.regions import Regions
from entrotex.texture.counting.rules import weighted
from entrotex.texture.counting.sizes import SizeMatrices, room_for_sums
from entrotex.texture.family import Family, Feature


def count_runs(regions: Regions) -> SizeMatrices:
    counting, (layout, extents) = regions.counting, regions.laid_out
    directions, merged = counting.runs.shape[:2]
    offsets, q = counting.runs, counting.order_for("glrlm")
    sums = room_for_sums(regions, q, directions)
    if counting.weighting:
        offsets, unit = weighted(offsets, counting.lengths(offsets, regions.voxel.spacing))
    entries, most_cells = extents.voxels * merged, most_cells_for(offsets)
    work = new_size_tally(extents.levels, extents.side, entries, q, most_cells)
    # PyRadiomics drops a direction in which no line meets the region twice.
    sum_runs(layout, offsets, counting.like_pyradiomics or None, new_lengths(extents), work, sums)
    if counting.weighting:
        sums[COUNTED_ROWS] *= unit
    return SizeMatrices(sums)


FEATURES = {
    "short_run_emphasis": Feature(sizes.emphasis(j=-2), "sre", "ShortRunEmphasis"),
    "long_run_emphasis": Feature(sizes.emphasis(j=2), "lre", "LongRunEmphasis"),
    "low_level_emphasis": Feature(sizes.emphasis(i=-2), "lgre", "LowGrayLevelRunEmphasis"),
    "high_level_emphasis": Feature(sizes.emphasis(i=2), "hgre", "HighGrayLevelRunEmphasis"),
    "short_run_low_level_emphasis": Feature(
        sizes.emphasis(i=-2, j=-2), "srlge", "ShortRunLowGrayLevelEmphasis"
    ),
    "short_run_high_level_emphasis": Feature(
        sizes.emphasis(i=2, j=-2), "srhge", "ShortRunHighGrayLevelEmphasis"
    ),
    "long_run_low_level_emphasis": Feature(
        sizes.emphasis(i=-2, j=2), "lrlge", "LongRunLowGrayLevelEmphasis"
    ),
    "long_run_high_level_emphasis": Feature(
        sizes.emphasis(i=2, j=2), "lrhge", "LongRunHighGrayLevelEmphasis"
    ),
    "level_non_uniformity": Feature(sizes.level_non_uniformity, "glnu", "GrayLevelNonUniformity"),
    "normalised_level_non_uniformity": Feature(
        sizes.normalised(sizes.level_non_uniformity),
        "glnu_norm",
        "GrayLevelNonUniformityNormalized",
    ),
    "length_non_uniformity": Feature(sizes.size_non_uniformity, "rlnu", "RunLengthNonUniformity"),
    "normalised_length_non_uniformity": Feature(
        sizes.normalised(sizes.size_non_uniformity), "rlnu_norm", "RunLengthNonUniformityNormalized"
    ),
    "run_percentage": Feature(sizes.percentage, "r_perc", "RunPercentage"),
    "level_variance": Feature(sizes.level_variance, "gl_var", "GrayLevelVariance"),
    "length_variance": Feature(sizes.size_variance, "rl_var", "RunVariance"),
    "entropy": Feature(sizes.entropy, "rl_entr", "RunEntropy"),
}

GLRLM = Family(
    "glrlm",
    count_runs,
    FEATURES,
    tuple(FEATURES),
    sizes.ENTROPIES,
    matrices="direction",
    ibsi="rlm",
    pyradiomics="glrlm",
    why_empty="the region is one voxel thick in every direction",
)
