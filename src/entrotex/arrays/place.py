"""Where an image's pixels lie in the world."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

GEOCENTRIC = "EPSG:4978"  # Metres from the centre of the Earth


@dataclass(frozen=True)
class Place:
    """The placement that an output takes over from its image.

    `affine` takes (column, row, slice, 1) to map coordinates for a raster, and to millimetres
    right, anterior and superior for a scan. `geo` (rasterio's keywords) and `nifti` (the header)
    carry the rest. `alternatives` are the affines that other programs read from the same header.
    `is_film` says that the grid's slices are times.
    """

    affine: np.ndarray | None = None
    geo: dict[str, Any] | None = None
    nifti: Any = None
    alternatives: tuple[np.ndarray, ...] = ()
    is_film: bool = False

    @property
    def crs(self) -> Any:
        return self.geo["crs"] if self.geo else None

    @property
    def is_scan(self) -> bool:
        return self.geo is None and (self.affine is not None or self.nifti is not None)

    @property
    def is_distorted(self) -> bool:
        """Whether the raster's coordinates are far from lengths on the ground."""
        if self.affine is None or not self.crs:
            return False
        import rasterio

        with rasterio.Env():  # Or GDAL would print its complaint about an unknown projection.
            return self.crs.is_geographic or self.crs.to_dict().get("proj") in ("merc", "webmerc")

    def ground_steps(self, shape: Sequence[int]) -> tuple[float, ...] | None:
        """The height and width in metres of a raster's central pixel. None off the Earth."""
        from rasterio.warp import transform

        assert self.affine is not None
        row, column = shape[-2] / 2, shape[-1] / 2
        corners = [[column, column, column + 1], [row, row - 1, row], [1, 1, 1]]
        xs, ys = self.affine[:2, [0, 1, 3]] @ corners
        try:
            points = np.array(transform(self.crs, GEOCENTRIC, xs, ys, np.zeros(3))).T
        except Exception:  # GDAL's errors have no public base class.
            return None
        steps = np.linalg.norm(points[1:] - points[0], axis=1)
        return tuple(steps.tolist()) if np.isfinite(steps).all() and steps.all() else None

    def pairings(self, other: "Place") -> list[tuple[np.ndarray, np.ndarray]]:
        """Each affine of this place with each of the other's, the likeliest pair first.

        Two that are equal come first: one header was then copied from the other.
        """
        ours, theirs = (
            [] if e.affine is None else [e.affine, *e.alternatives] for e in (self, other)
        )
        return sorted(product(ours, theirs), key=lambda e: not np.allclose(e[0], e[1], atol=1e-4))

    def steps(self, axes: int) -> tuple[float, ...] | None:
        """The length of a pixel along each axis of the grid, in the affine's units."""
        if self.affine is None:
            return None
        return tuple(np.linalg.norm(self.affine[:3, :axes], axis=0)[::-1].tolist())

    def regridded(self, origins: Sequence[float], steps: Sequence[float]) -> "Place":
        """For pixels whose centres start at `origins`, `steps` apart, among the old ones."""
        if self.affine is None:
            return Place()
        change, axes = np.eye(4), len(steps)
        change[range(axes), range(axes)] = steps[::-1]
        change[:axes, 3] = origins[::-1]
        if self.geo is None:
            return Place(self.affine @ change)
        # A raster's affine points at a pixel's corner, and a scan's at its centre.
        change[:axes, 3] += (1 - np.array(steps[::-1])) / 2
        affine = self.affine @ change
        transform = type(self.geo["transform"])(*affine[:2, [0, 1, 3]].ravel().tolist())
        return Place(affine, {"crs": self.crs, "transform": transform})

    @property
    def as_viewed(self) -> tuple[slice, slice]:
        """Mirrors a slice as radiologists look at it: NIfTI's axes may point either way."""
        if self.nifti is None or self.affine is None:
            return np.s_[:, :]
        column, row = (-1 if max(axis, key=abs) > 0 else 1 for axis in self.affine[:3, :2].T)
        return np.s_[::row, ::column]
