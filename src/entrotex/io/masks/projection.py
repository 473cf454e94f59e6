"""Take shapes from their own CRS to an image's pixels."""

from pathlib import Path

import numpy as np
import shapely
from rasterio import warp
from rasterio.crs import CRS

from entrotex.arrays.image import Image
from entrotex.errors import InputError


def in_pixels(
    name: Path, shapes: np.ndarray, crs: CRS | None, image: Image, image_name: Path
) -> np.ndarray:
    """With (column, row) as coordinates. A shape that is far from the image may become None."""
    affine, target = image.place.affine, image.place.crs
    if affine is None or not image.place.geo:
        if crs or image.place.geo:
            raise InputError(
                f"the polygons of {name} cannot be laid on {image_name}, which has no map grid"
            )
        return shapes  # Outlines that were drawn on a picture are in its pixels.

    to_map = affine[np.ix_((0, 1, 3), (0, 1, 3))]
    rows, columns = image.shape
    x, y, _ = to_map @ [[0, columns, 0, columns], [0, 0, rows, rows], [1, 1, 1, 1]]
    if crs is None and name.suffix.lower() in (".geojson", ".json"):
        # GeoJSON is in degrees by definition, but programs save other numbers without saying so.
        in_degrees = (np.abs(shapely.total_bounds(shapes)) <= (360, 90, 360, 90)).all()
        crs = CRS.from_epsg(4326) if in_degrees else None
    if crs and target and crs != target:
        # A projection may fail far from its centre.
        near = _near(shapes, warp.transform_bounds(target, crs, x.min(), y.min(), x.max(), y.max()))
        shapes = shapely.transform(
            np.where(near, shapes, None),  # type: ignore[call-overload]
            lambda points: np.transpose(warp.transform(crs, target, *points.T)).reshape(-1, 2),
        )
    if target and target.is_geographic and x.max() > 180:  # Longitudes from 0 to 360.
        is_west = shapely.bounds(shapes)[:, 2] <= min(x.min(), 0)
        shapes = np.where(is_west, shapely.transform(shapes, lambda xy: xy + (360, 0)), shapes)
    to_pixels = np.linalg.inv(to_map[:2, :2])
    return shapely.transform(shapes, lambda points: (points - to_map[:2, 2]) @ to_pixels.T)


def _near(shapes: np.ndarray, bounds: tuple[float, float, float, float]) -> np.ndarray:
    """False for the shapes that lie wholly outside `bounds`, where those say enough."""
    left, bottom, right, top = bounds
    if not np.isfinite(bounds).all():
        return np.ones(len(shapes), bool)
    west, south, east, north = shapely.bounds(shapes).T
    # Bounds across the date line have their left beyond their right.
    across = (np.logical_and if left < right else np.logical_or)(east >= left, west <= right)
    return across & (north >= bottom) & (south <= top)
