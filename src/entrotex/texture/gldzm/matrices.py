"""Distance zone matrices. The zones are those of `glszm`.

A zone's distance is the fewest steps through faces that lead from it out of the region. Voxels
that re-segmentation has dropped still belong to the region here: it is IBSI's morphological mask.
"""

from entrotex.texture.counting.regions import Regions
from entrotex.texture.counting.sizes import SizeMatrices
from entrotex.texture.glszm.matrices import zone_sums


def count_zone_distances(regions: Regions) -> SizeMatrices:
    return SizeMatrices(regions.once(zone_sums)["gldzm"])
