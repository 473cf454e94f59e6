"""Neighbouring grey level dependence (Sun and Wee 1983), as IBSI defines it.

A voxel's dependence is 1 more than the number of its neighbours that have its level.
"""

import numpy as np

from entrotex.kernels.matrices.neighbours import sum_dependences
from entrotex.kernels.matrices.sizes import new_size_tally
from entrotex.texture.counting import sizes
from entrotex.texture.counting.regions import Regions
from entrotex.texture.counting.sizes import SizeMatrices, room_for_sums
from entrotex.texture.family import Family, Feature


def count_dependences(regions: Regions) -> SizeMatrices:
    counting, (layout, extents) = regions.counting, regions.laid_out
    neighbours, q = len(counting.neighbours), counting.order_for("ngldm")
    work = new_size_tally(extents.levels, neighbours + 1, extents.voxels, q)
    sums = room_for_sums(regions, q)
    steps = np.empty(neighbours, np.int64)
    sum_dependences(layout, counting.neighbours, counting.dependence_tolerance, steps, work, sums)
    return SizeMatrices(sums)


FEATURES = {
    "low_dependence_emphasis": Feature(sizes.emphasis(j=-2), "lde", "SmallDependenceEmphasis"),
    "high_dependence_emphasis": Feature(sizes.emphasis(j=2), "hde", "LargeDependenceEmphasis"),
    "low_level_emphasis": Feature(sizes.emphasis(i=-2), "lgce", "LowGrayLevelEmphasis"),
    "high_level_emphasis": Feature(sizes.emphasis(i=2), "hgce", "HighGrayLevelEmphasis"),
    "low_dependence_low_level_emphasis": Feature(
        sizes.emphasis(i=-2, j=-2), "ldlge", "SmallDependenceLowGrayLevelEmphasis"
    ),
    "low_dependence_high_level_emphasis": Feature(
        sizes.emphasis(i=2, j=-2), "ldhge", "SmallDependenceHighGrayLevelEmphasis"
    ),
    "high_dependence_low_level_emphasis": Feature(
        sizes.emphasis(i=-2, j=2), "hdlge", "LargeDependenceLowGrayLevelEmphasis"
    ),
    "high_dependence_high_level_emphasis": Feature(
        sizes.emphasis(i=2, j=2), "hdhge", "LargeDependenceHighGrayLevelEmphasis"
    ),
    "level_non_uniformity": Feature(sizes.level_non_uniformity, "glnu", "GrayLevelNonUniformity"),
    "normalised_level_non_uniformity": Feature(
        sizes.normalised(sizes.level_non_uniformity), "glnu_norm"
    ),
    "dependence_non_uniformity": Feature(
        sizes.size_non_uniformity, "dcnu", "DependenceNonUniformity"
    ),
    "normalised_dependence_non_uniformity": Feature(
        sizes.normalised(sizes.size_non_uniformity),
        "dcnu_norm",
        "DependenceNonUniformityNormalized",
    ),
    "dependence_percentage": Feature(sizes.percentage, "dc_perc"),
    "level_variance": Feature(sizes.level_variance, "gl_var", "GrayLevelVariance"),
    "dependence_variance": Feature(sizes.size_variance, "dc_var", "DependenceVariance"),
    "entropy": Feature(sizes.entropy, "dc_entr", "DependenceEntropy"),
    "energy": Feature(sizes.energy, "dc_energy"),
}

NGLDM = Family(
    "ngldm",
    count_dependences,
    FEATURES,
    tuple(FEATURES),
    sizes.ENTROPIES,
    ibsi="ngl",
    pyradiomics="gldm",
    uses_distance=True,
)
