"""The meshes, convex hulls and principal axes of regions. Each is measured when it is first used.

In a plane, a `boundary` is a perimeter and a `content` an area. In a volume, they are a surface
area and a volume.
"""

import math
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from entrotex.arrays.tiling import keep_freed_memory
from entrotex.kernels.shapes import hulls, meshes
from entrotex.kernels.shapes.intensities import sum_weighted_places
from entrotex.texture.counting.regions import SHAPE, Regions
from entrotex.texture.families.morphology.autocorrelation import autocorrelation
from entrotex.texture.family import ratio
from entrotex.texture.moments import Moments

_PYRADIOMICS_CORNER = 1 << 6  # It turns a cube inside out if this corner is inside.


class Hull(NamedTuple):
    boundary: np.ndarray
    content: np.ndarray
    diameter: np.ndarray


class Shapes:
    """Of volumes; or, with `flat_axis`, of regions that are one pixel thick along it."""

    def __init__(self, regions: Regions, flat_axis: int | None = None) -> None:
        keep_freed_memory()
        self.regions, self.is_flat = regions, flat_axis is not None
        self.order = _first(flat_axis or 0)
        self.spacing = np.array(regions.voxel.spacing, float)[self.order]
        self.masks = self._cut_out(self.order)
        self.moments = Moments(np.zeros((len(regions.boxes), 4, 4)))
        extents = np.empty((len(regions.boxes), 3), np.int64)
        meshes.sum_moments(self.masks, self.moments.sums, extents)
        self.sides = (extents * self.spacing).T[self.is_flat :]  # of the box around the mesh
        self.total = self.moments.pixels
        if self.is_flat:
            self.total *= extents[:, 0] == 1
        self.pixel_content = self.total * self.spacing[self.is_flat :].prod()

    def _cut_out(self, order: list[int]) -> meshes.Masks:
        regions = self.regions
        boxes = np.ascontiguousarray(regions.boxes[:, [*order, *np.add(order, 3), 6]])
        shapes = boxes[:, SHAPE] + 2
        starts = np.append(0, shapes.prod(axis=1).cumsum())
        masks = meshes.Masks(np.zeros(starts[-1] + meshes.LANES, np.uint8), starts, shapes)
        meshes.cut_out(
            regions.outline.transpose(order), regions.owners.transpose(order), boxes, masks
        )
        return masks

    @cached_property
    def _mesh(self) -> np.ndarray:
        if self.is_flat:
            table = _squares(*self.spacing[1:])
        else:
            table = _cubes(*self.spacing, self.regions.counting.like_pyradiomics)
        codes = np.empty(self.masks.shapes[:, 1:].prod(axis=1).max() + meshes.LANES, np.uint8)
        sums = np.empty((len(self.total), 2))
        meshes.sum_cubes(self.masks, table, codes, sums)
        return sums.T

    @property
    def boundary(self) -> np.ndarray:
        return self._mesh[0]

    @property
    def content(self) -> np.ndarray:
        return self._mesh[1]

    @cached_property
    def hull(self) -> Hull:
        if self.is_flat:
            return _hull_of_slices(self.masks, self.spacing)
        # A slice's polygon has at most two corners in each row, and each has six vertices.
        most = 12 * self.masks.shapes[:, :2].prod(axis=1).max()
        points, faces = np.empty((most, 3), np.int64), np.empty((3 * most, 3), np.int32)
        room = points, faces, np.empty((4, 3 * most)), np.empty(3 * most, np.int64)
        found = np.zeros((len(self.total), 3))
        hulls.measure_polyhedra(self.masks, self.spacing / 2, *_rows(self.masks), *room, found)
        return Hull(*found.T)

    def diameter_across(self, axis: int) -> np.ndarray:
        """The greatest within any plane across this axis: in a slice, or between two."""
        masks, spacing = self._cut_out(_first(axis)), self.spacing[_first(axis)]
        within = _hull_of_slices(masks, spacing).diameter
        meshes.keep_changes(masks)
        return np.maximum(within, _hull_of_slices(masks, spacing, of_centres=True).diameter)

    @cached_property
    def axes(self) -> np.ndarray:
        """The lengths of the principal axes as (axis, region), the longest first."""
        lengths = self.moments.axis_lengths(self.spacing).T
        if self.is_flat or self.regions.counting.like_pyradiomics:
            return lengths
        return lengths * np.sqrt(self.total / (self.total - 1).clip(1))  # IBSI's sample covariance

    @cached_property
    def _weights(self) -> np.ndarray:
        sums = np.zeros((len(self.total), 5))
        sum_weighted_places(self.regions.values, self.regions.owners, self.regions.boxes, sums)
        return sums

    @property
    def mean(self) -> np.ndarray:
        return ratio(self._weights[:, 3], self._weights[:, 4])

    @property
    def centre_of_mass_shift(self) -> np.ndarray:
        weighted = ratio(self._weights[:, self.order], self._weights[:, 3:4])
        return np.linalg.norm((weighted - self.moments.centres) * self.spacing, axis=1)

    @cached_property
    def autocorrelation(self) -> np.ndarray:
        """Moran's I and Geary's C."""
        each = (values for _, _, values in self.regions.each())
        return np.transpose(
            [autocorrelation(values, self.regions.voxel.spacing) for values in each]
        )


def _first(axis: int) -> list[int]:
    return [axis, *(other for other in range(3) if other != axis)]


def _rows(masks: meshes.Masks) -> tuple[np.ndarray, np.ndarray]:
    """Room for the ends of a slice's rows, and for the corners of their polygon."""
    rows = masks.shapes[:, 1].max()
    return np.empty((rows, 3), np.int64), np.empty((6 * rows, 2), np.int64)


def _hull_of_slices(masks: meshes.Masks, spacing: np.ndarray, of_centres: bool = False) -> Hull:
    found = np.zeros((len(masks.shapes), 3))
    hulls.measure_polygons(masks, int(not of_centres), spacing[1:] / 2, *_rows(masks), found)
    return Hull(*found.T)


def _squares(height: float, width: float) -> np.ndarray:
    """The table of marching squares, for `sum_cubes`. Pixels that touch at a corner stay apart."""
    table, cut = np.zeros((256, 5)), math.hypot(height, width) / 2
    straight = {0b0011: width, 0b1100: width, 0b0101: height, 0b1010: height}
    for code in range(1, 16):
        corners = code.bit_count()
        if code in straight:
            table[code, :2] = straight[code], 1 / 2
        else:
            table[code, :2] = [(cut, 1 / 8), (2 * cut, 2 / 8), (cut, 7 / 8), (0, 1)][corners - 1]
    table[:, 1] *= height * width
    return table


@lru_cache(maxsize=16)
def _cubes(depth: float, height: float, width: float, like_pyradiomics: bool) -> np.ndarray:
    """The table of marching cubes, for `sum_cubes`."""
    codes, triangles = _triangles()
    first, second, third = triangles.transpose(1, 0, 2) * [depth, height, width]
    normals = np.cross(second - first, third - first)
    columns = [np.linalg.norm(normals, axis=1) / 2, (first * normals).sum(axis=1) / 6]
    columns += list((normals * [depth, height, width]).T / 6)
    table = np.transpose([np.bincount(codes, column, 256) for column in columns])
    if like_pyradiomics:
        turned = np.flatnonzero(np.arange(256) & _PYRADIOMICS_CORNER)
        table[turned] = table[255 - turned] * [1, -1, -1, -1, -1]
    return np.ascontiguousarray(table)


@cache
def _triangles() -> tuple[np.ndarray, np.ndarray]:
    """Those of Lorensen and Cline, each with the code of its cube."""
    from skimage.measure import marching_cubes

    codes, triangles = [], []
    for code in range(1, 255):
        cube = (code >> np.arange(8) & 1).reshape(2, 2, 2)
        vertices, faces, _, _ = marching_cubes(cube, 0.5, method="lorensen")
        codes += [code] * len(faces)
        triangles.append(vertices[faces])
    return np.array(codes), np.concatenate(triangles, dtype=float)
