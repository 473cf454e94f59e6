"""The size of a pixel, from the coordinates of the pixels' centres."""

from contextlib import suppress
from typing import Any

import numpy as np

from entrotex.arrays import units
from entrotex.arrays.place import Place
from entrotex.arrays.spaced import Spacing

EVEN_WITHIN = 0.25  # Pixels, by which coordinates may stray. A Gaussian grid's stray less.
_MAP_DIMENSIONS = {"x", "y", "easting", "northing"}
_SPACE_DIMENSIONS = _MAP_DIMENSIONS | {"z"}


def even_step(centres: np.ndarray | None) -> float:
    """The distance between coordinates, or 0 if it varies."""
    if centres is None or len(centres) < 2:
        return 0
    even, step = np.linspace(float(centres[0]), float(centres[-1]), len(centres), retstep=True)
    within = max(EVEN_WITHIN * abs(step), np.spacing(np.abs(centres).max()))
    return float(step) if np.abs(centres - even).max() <= within else 0


def spacing_of_labelled(array: Any) -> Spacing | None:
    """Of a DataArray whose coordinates are lengths, by their `units` or by its CRS."""
    crs, lengths = _crs(array), {}
    if crs and Place(np.eye(4), {"crs": crs}).is_distorted:
        return None
    for name in array.dims:
        word = str(name).lower()
        if word in _SPACE_DIMENSIONS and name in array.coords and array[name].dtype.kind in "iuf":
            usual = crs.linear_units if crs and word in _MAP_DIMENSIONS else None
            unit = units.symbol(str(array[name].attrs.get("units") or usual))
            if unit and (step := abs(even_step(array[name].values))):
                lengths[name] = units.Quantity(float(f"{step:.12g}"), unit)
    if not lengths:
        return None
    unit = [*lengths.values()][-1].unit
    steps = (lengths[name].to(unit) if name in lengths else None for name in array.dims)
    return Spacing(tuple(steps), unit, False)


def _crs(array: Any) -> Any:
    """rioxarray keeps it in a coordinate of its own, and others in an attribute."""
    said = (each.attrs.get("crs_wkt") for each in array.coords.values())
    if not (text := next(filter(None, said), array.attrs.get("crs"))):
        return None
    import rasterio

    with suppress(ValueError), rasterio.Env():  # Outside Env, GDAL would print its complaint.
        if isinstance(text, str) and not text.upper().startswith("EPSG:"):
            return rasterio.CRS.from_wkt(text)  # Other text could name a file or an address.
        return rasterio.CRS.from_user_input(text)
    return None
