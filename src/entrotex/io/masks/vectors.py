"""Read the shapes of GeoJSON, a GeoPackage or a shapefile, and take them to an image's pixels."""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from rasterio import warp
from rasterio.crs import CRS

from entrotex.arrays.image import Image
from entrotex.errors import InputError
from entrotex.io.formats import check_bytes
from entrotex.io.masks.cutting import MAX_REGIONS
from entrotex.io.masks.grids import same_crs

MAX_GEOJSON_BYTES = 500_000_000
# GDAL goes by the content, and some of its other formats name addresses.
_SIGNATURES = {".gpkg": b"SQLite format 3\0", ".shp": b"\0\0\x27\x0a"}


class Layer(NamedTuple):
    """Shapes with their attributes.

    `crs` is None if the file names none. `planes` has each shape's slice and time, counted from 0,
    if the file gives any, as QuPath does. `is_chosen` says that the layer was asked for by name.
    """

    shapes: np.ndarray
    attributes: list[dict[str, Any]]
    crs: CRS | None
    planes: np.ndarray | None = None
    is_chosen: bool = False


def read_layers(path: Path, wanted: str | None, strokes: bool) -> list[Layer]:
    """The layer that is `wanted`, or else the only one with polygons.

    With `strokes`, a layer of lines and one of points are read too: a GIS keeps them apart.
    """
    signature = _SIGNATURES.get(path.suffix.lower())
    if signature is None:
        return [_read_geojson(path)]
    with path.open("rb") as file:
        if file.read(len(signature)) != signature:
            raise InputError(f"{path} is damaged, or is not a {path.suffix} file")
    import pyogrio

    path = path.absolute()
    kinds = {name: kind for name, kind in pyogrio.list_layers(path) if kind}
    if wanted and wanted in kinds:
        return [_read_layer(path, wanted)._replace(is_chosen=True)]
    patterns = ["Polygon|Unknown|Collection", *(["Line", "Point"] if strokes else [])]
    groups = [[name for name in kinds if re.search(each, kinds[name])] for each in patterns]
    if not any(groups):
        raise InputError(f"{path} holds no polygons; points and lines have no area")
    if rivals := next((names for names in groups if len(names) > 1), None):
        raise InputError(
            f"{path} has the layers {', '.join(rivals)}; "
            "choose one with `region`, or save one alone"
        )
    return [_read_layer(path, names[0]) for names in groups if names]


def _read_layer(path: Path, name: str) -> Layer:
    import pyogrio.raw

    about, _, shapes, columns = pyogrio.raw.read(
        path,
        layer=name,
        force_2d=True,
        datetime_as_string=True,
        max_features=MAX_REGIONS + 1,
    )
    cells = [[None if cell != cell else cell for cell in column.tolist()] for column in columns]
    attributes = [
        {name: _as_cell(column[row]) for name, column in zip(about["fields"], cells, strict=True)}
        for row in range(len(shapes))
    ]
    crs = CRS.from_user_input(about["crs"]) if about["crs"] else None
    return Layer(shapely.from_wkb(shapes), attributes, crs)


def _read_geojson(path: Path) -> Layer:
    """Not through GDAL, which would fetch a CRS that is given as a link."""
    check_bytes(path, MAX_GEOJSON_BYTES, "GeoJSON; save it as GeoPackage")
    content = json.loads(path.read_bytes())
    content = {"features": content} if isinstance(content, list) else content  # As QuPath saves.
    if not (isinstance(content, dict) and {"features", "geometry", "coordinates"} & content.keys()):
        raise InputError(f"{path} is JSON, but not GeoJSON; export that, or an image of the labels")
    features = content.get("features", [content])
    geometries = [feature.get("geometry", feature) for feature in features]
    shapes = [geometry and shapely.geometry.shape(geometry) for geometry in geometries]
    attributes = [
        {name: _as_cell(value) for name, value in (feature.get("properties") or {}).items()}
        for feature in features
    ]
    crs = None
    if named := content.get("crs"):
        name = str(named.get("properties", {}).get("name"))
        if not (code := re.search(r"EPSG\b.*?(\d+)$|CRS84$", name)):
            raise InputError(f"{path} has a CRS without an EPSG code; save it as GeoPackage")
        crs = CRS.from_epsg(code[1] or 4326)
    # QuPath leaves out the plane of a shape that lies on the first slice at the first time.
    given = [(geometry or {}).get("plane") or {} for geometry in geometries]
    planes = np.array([[each.get(axis, 0) for axis in "zt"] for each in given], int)
    flat = shapely.force_2d(np.array(shapes, object))
    return Layer(flat, attributes, crs, planes if any(given) else None)


def _as_cell(value: Any) -> Any:
    if isinstance(value, dict) and isinstance(value.get("name"), str):  # A class of QuPath's.
        return value["name"]
    if isinstance(value, dict) and isinstance(value.get("names"), list):  # A derived class.
        return ": ".join(map(str, value["names"]))
    return value if isinstance(value, str | int | float | None) else json.dumps(value, default=str)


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
    if crs and target and not same_crs(crs, target):
        # A projection may fail far from its centre.
        near = _near(shapes, warp.transform_bounds(target, crs, x.min(), y.min(), x.max(), y.max()))
        shapes = shapely.transform(
            np.where(near, shapes, None),  # type: ignore[call-overload]
            lambda points: np.transpose(warp.transform(crs, target, *points.T)).reshape(-1, 2),
        )
    if target and target.is_geographic:
        shapes = _around_the_globe(shapes, x.min(), x.max())
    to_pixels = np.linalg.inv(to_map[:2, :2])
    return shapely.transform(shapes, lambda points: (points - to_map[:2, 2]) @ to_pixels.T)


def _around_the_globe(shapes: np.ndarray, left: float, right: float) -> np.ndarray:
    """Each shape wherever it lies on a grid, whose longitudes may run from 0 to 360 or from −180.

    One that crosses the grid's seam lies at both of its ends.
    """
    west, _, east, _ = shapely.bounds(shapes).T
    laid, is_on_grid = shapes.copy(), (east > left) & (west < right)
    for turn in (360, -360):
        found = np.flatnonzero((east + turn > left) & (west + turn < right))
        moved = shapely.transform(shapes[found], partial(np.add, (turn, 0)))
        for at, shape in zip(found, moved, strict=True):
            laid[at] = shapely.GeometryCollection([laid[at], shape]) if is_on_grid[at] else shape
        is_on_grid[found] = True
    return laid


def _near(shapes: np.ndarray, bounds: tuple[float, float, float, float]) -> np.ndarray:
    """False for the shapes that lie wholly outside `bounds`, where those say enough."""
    left, bottom, right, top = bounds
    if not np.isfinite(bounds).all():
        return np.ones(len(shapes), bool)
    west, south, east, north = shapely.bounds(shapes).T
    # Bounds across the date line have their left beyond their right.
    across = (np.logical_and if left < right else np.logical_or)(east >= left, west <= right)
    return across & (north >= bottom) & (south <= top)
