"""IBSI's intensity peaks: the mean of a ball of 1 cm³, which may reach beyond the region."""

import math

import numpy as np

from entrotex.kernels.shapes.intensities import sum_balls
from entrotex.texture.counting.regions import Regions
from entrotex.texture.family import Family, Feature

RADIUS_MM = 10 * (3 / (4 * math.pi)) ** (1 / 3)


class Peaks:
    """The greatest mean around any of a region's brightest voxels, and around any of its voxels."""

    def __init__(self, regions: Regions) -> None:
        means = regions.once_for_volumes(_ball_means)
        self.total, self.at_maximum, self.anywhere = np.zeros((3, len(regions.boxes)))
        for region, (box, _, values) in enumerate(regions.each()):
            inside = ~np.isnan(values)
            values, around = values[inside], means[box][inside]
            if len(values):
                self.total[region], self.anywhere[region] = len(values), around.max()
                self.at_maximum[region] = around[values == values.max()].max()


def _ball_means(regions: Regions) -> np.ndarray:
    """Around each voxel that counts, of the voxels that the image has."""
    wanted, missing = ~np.isnan(regions.values), np.isnan(regions.surroundings)
    chords = _chords(np.multiply(regions.voxel.spacing, regions.voxel.millimetres), wanted.shape)
    pad = chords[:, 2].max() + 1

    def sums(volume: np.ndarray) -> np.ndarray:
        running, result = np.pad(volume, [(0, 0), (0, 0), (pad, pad)]), np.zeros(volume.shape)
        sum_balls(np.cumsum(running, axis=2, out=running), chords, wanted, result)
        return result

    reach = np.abs(chords).max(axis=0)
    inner = wanted[tuple(slice(each, -each or None) for each in reach)]
    if not missing.any() and np.count_nonzero(inner) == np.count_nonzero(wanted):
        return sums(regions.surroundings) / (2 * chords[:, 2] + 1).sum()
    return sums(np.where(missing, 0, regions.surroundings)) / sums(1.0 - missing)


def _chords(spacing: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The ball's rows as (slice, row, reach), no further than a volume of this shape goes."""
    depth, height, width = np.minimum(RADIUS_MM // spacing, np.subtract(shape, 1)).astype(int)
    z, y = np.mgrid[-depth : depth + 1, -height : height + 1]
    left = RADIUS_MM**2 - (z * spacing[0]) ** 2 - (y * spacing[1]) ** 2
    reach = np.minimum(np.sqrt(left[left >= 0]) // spacing[2], width)
    return np.column_stack([z[left >= 0], y[left >= 0], reach.astype(int)])


FEATURES = {
    "local_peak": Feature(lambda m: m.at_maximum, "peak_loc"),
    "global_peak": Feature(lambda m: m.anywhere, "peak_glob"),
}

LOCAL_INTENSITY = Family(
    "local_intensity",
    Peaks,
    FEATURES,
    tuple(FEATURES),
    matrices="region",
    ibsi="loc",
    binned=False,
    needs_geometry=True,
    margin_mm=RADIUS_MM,
)
