"""Draw polygons, given in pixels, on a window of a grid. A pixel is inside if its centre is."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from rasterio import Affine
from rasterio.features import rasterize

from entrotex.arrays.regions import Region, shape_of


def burn(shapes: Iterable[tuple[Any, int]], box: Region, dtype: Any = np.uint8) -> np.ndarray:
    """Each shape's value, or 0. The first pixel reaches from (0, 0) to (1, 1), as (column, row)."""
    rows, columns = box
    to_grid = Affine.translation(columns.start, rows.start)
    return rasterize(shapes, shape_of(box), transform=to_grid, dtype=dtype)


def box_around(
    low: Iterable[float], high: Iterable[float], shape: tuple[int, ...]
) -> Region | None:
    """The pixels of a grid between two corners, given as (column, row); None if there are none."""
    starts = np.clip(np.floor([*low][::-1]), 0, shape).astype(int).tolist()
    stops = np.clip(np.ceil([*high][::-1]), 0, shape).astype(int).tolist()
    box = tuple(map(slice, starts, stops))
    return box if min(shape_of(box)) > 0 else None
