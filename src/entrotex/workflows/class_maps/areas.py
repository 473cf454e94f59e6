"""How large a pixel is, in physical units."""

from typing import NamedTuple

import numpy as np

from entrotex.arrays.image import Image

EQUAL_AREA = "EPSG:6933"  # A cylinder around the whole Earth, in metres
_METRES = ("metre", "meter", "m")


class PixelSize(NamedTuple):
    """A pixel's area, or a voxel's volume, at each of some places."""

    sizes: np.ndarray
    unit: str


def pixel_size(image: Image, rows: np.ndarray, columns: np.ndarray) -> PixelSize | None:
    """None if it is not known."""
    if not (image.spacing and image.unit):
        return None
    affine, crs = image.place.affine, image.place.crs
    # Degrees are no length, and Mercator's metres are true only on the equator.
    if crs and (crs.is_geographic or crs.to_dict().get("proj") in ("merc", "webmerc")):
        return PixelSize(_on_the_ground(image, rows, columns), "m²")
    axes = len(image.shape)
    size = np.prod(image.spacing[-axes:])
    if affine is not None and (crs or axes == 3):  # Its axes need not be at right angles.
        directions = affine[:3, :axes] / np.linalg.norm(affine[:3, :axes], axis=0)
        size *= np.sqrt(np.linalg.det(directions.T @ directions))
    unit = "m" if image.unit in _METRES else image.unit
    return PixelSize(np.full(len(rows), size), unit + "²³"[axes - 2])


def _on_the_ground(image: Image, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    from rasterio.warp import transform

    assert image.place.affine is not None
    to_map = image.place.affine[:2, [0, 1, 3]]

    def projected(down: float, across: float) -> np.ndarray:
        xs, ys = to_map @ [columns + across, rows + down, np.ones(len(rows))]
        return np.array(transform(image.place.crs, EQUAL_AREA, xs, ys)).T

    edges = [projected(0.5, 0) - projected(-0.5, 0), projected(0, 0.5) - projected(0, -0.5)]
    return np.abs(np.linalg.det(np.stack(edges, axis=1)))
