"""Where an image's pixels lie in the world."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Place:
    """The placement that an output takes over from its image.

    `affine` takes (column, row, slice, 1) to map coordinates for a raster, and to millimetres
    right, anterior and superior for a scan. `geo` (rasterio's keywords) and `nifti` (the header)
    carry the rest.
    """

    affine: np.ndarray | None = None
    geo: dict[str, Any] | None = None
    nifti: Any = None

    @property
    def crs(self) -> Any:
        return self.geo["crs"] if self.geo else None

    @property
    def is_scan(self) -> bool:
        return self.geo is None and (self.affine is not None or self.nifti is not None)

    def steps(self, axes: int) -> tuple[float, ...] | None:
        """The length of a pixel along each axis of the grid, in the affine's units."""
        if self.affine is None:
            return None
        return tuple(np.linalg.norm(self.affine[:3, :axes], axis=0)[::-1].tolist())

    @property
    def as_viewed(self) -> tuple[slice, slice]:
        """Mirrors a slice as radiologists look at it: NIfTI's axes may point either way."""
        if self.nifti is None or self.affine is None:
            return np.s_[:, :]
        column, row = (-1 if max(axis, key=abs) > 0 else 1 for axis in self.affine[:3, :2].T)
        return np.s_[::row, ::column]
