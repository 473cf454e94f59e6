"""Grey level size zones (Thibault et al. 2014), as IBSI defines them.

A zone is a patch of one level, whose voxels are connected through faces, edges or corners.
"""

import numpy as np

from entrotex.errors import InputError
from entrotex.kernels.matrices.components import new_components
from entrotex.kernels.matrices.sizes import new_size_tally
from entrotex.kernels.matrices.zones import sum_zones
from entrotex.texture.counting import sizes
from entrotex.texture.counting.regions import Regions
from entrotex.texture.counting.sizes import SizeMatrices, room_for_sums
from entrotex.texture.family import Family, Feature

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
    q = counting.order_for("glszm", "gldzm")
    sums = {
        family: room_for_sums(regions, q) if family in counting.families else _UNWANTED
        for family in ("glszm", "gldzm")
    }
    steps = np.empty(len(counting.earlier), np.int64)
    distances = np.zeros(extents.entries if "gldzm" in counting.families else 0, np.int16)
    largest = max(extents.voxels, extents.side)
    work = new_size_tally(extents.levels, largest, extents.voxels, q, _MOST_CELLS)
    neighbours = counting.earlier, counting.touching, counting.in_plane
    sum_zones(layout, *neighbours, steps, distances, new_components(extents), work, *sums.values())
    return sums


FEATURES = {
    "small_zone_emphasis": Feature(sizes.emphasis(j=-2), "sze", "SmallAreaEmphasis"),
    "large_zone_emphasis": Feature(sizes.emphasis(j=2), "lze", "LargeAreaEmphasis"),
    "low_level_emphasis": Feature(sizes.emphasis(i=-2), "lgze", "LowGrayLevelZoneEmphasis"),
    "high_level_emphasis": Feature(sizes.emphasis(i=2), "hgze", "HighGrayLevelZoneEmphasis"),
    "small_zone_low_level_emphasis": Feature(
        sizes.emphasis(i=-2, j=-2), "szlge", "SmallAreaLowGrayLevelEmphasis"
    ),
    "small_zone_high_level_emphasis": Feature(
        sizes.emphasis(i=2, j=-2), "szhge", "SmallAreaHighGrayLevelEmphasis"
    ),
    "large_zone_low_level_emphasis": Feature(
        sizes.emphasis(i=-2, j=2), "lzlge", "LargeAreaLowGrayLevelEmphasis"
    ),
    "large_zone_high_level_emphasis": Feature(
        sizes.emphasis(i=2, j=2), "lzhge", "LargeAreaHighGrayLevelEmphasis"
    ),
    "level_non_uniformity": Feature(sizes.level_non_uniformity, "glnu", "GrayLevelNonUniformity"),
    "normalised_level_non_uniformity": Feature(
        sizes.normalised(sizes.level_non_uniformity),
        "glnu_norm",
        "GrayLevelNonUniformityNormalized",
    ),
    "size_non_uniformity": Feature(sizes.size_non_uniformity, "zsnu", "SizeZoneNonUniformity"),
    "normalised_size_non_uniformity": Feature(
        sizes.normalised(sizes.size_non_uniformity), "zsnu_norm", "SizeZoneNonUniformityNormalized"
    ),
    "zone_percentage": Feature(sizes.percentage, "z_perc", "ZonePercentage"),
    "level_variance": Feature(sizes.level_variance, "gl_var", "GrayLevelVariance"),
    "size_variance": Feature(sizes.size_variance, "zs_var", "ZoneVariance"),
    "entropy": Feature(sizes.entropy, "zs_entr", "ZoneEntropy"),
}

GLSZM = Family(
    "glszm",
    count_zone_sizes,
    FEATURES,
    tuple(FEATURES),
    sizes.ENTROPIES,
    ibsi="szm",
    pyradiomics="glszm",
)
