"""Read polygons and their attributes: GeoJSON through Shapely, the others through pyogrio."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from rasterio.crs import CRS

from entrotex.errors import InputError
from entrotex.io.masks.cutting import MAX_REGIONS

MAX_GEOJSON_BYTES = 500_000_000
# GDAL goes by the content, and some of its other formats name addresses.
_SIGNATURES = {".gpkg": b"SQLite format 3\0", ".shp": b"\0\0\x27\x0a"}


class Features(NamedTuple):
    """`crs` is None if the file names none. `layer` is the one that was asked for, if any."""

    shapes: np.ndarray
    attributes: list[dict[str, Any]]
    crs: CRS | None
    layer: str | None = None


def read_features(path: Path, layer: str | None) -> Features:
    signature = _SIGNATURES.get(path.suffix.lower())
    if signature is None:
        return _read_geojson(path)
    with path.open("rb") as file:
        if file.read(len(signature)) != signature:
            raise InputError(f"{path} is damaged, or is not a {path.suffix} file")
    import pyogrio
    import pyogrio.raw

    path = path.absolute()
    layers = [
        name for name, kind in pyogrio.list_layers(path) if re.search("Polygon|Unknown", kind or "")
    ]
    chosen = layer if layer in layers else None
    if not layers:
        raise InputError(f"{path} holds no polygons")
    if len(layers) > 1 and not chosen:
        raise InputError(
            f"{path} has the layers {', '.join(layers)}; "
            "choose one with `region`, or save one alone"
        )
    about, _, shapes, columns = pyogrio.raw.read(
        path,
        layer=chosen or layers[0],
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
    return Features(shapely.from_wkb(shapes), attributes, crs, chosen)


def _read_geojson(path: Path) -> Features:
    """Not through GDAL, which would fetch a CRS that is given as a link."""
    if path.stat().st_size > MAX_GEOJSON_BYTES:
        limit = f"{MAX_GEOJSON_BYTES // 10**6} MB"
        raise InputError(f"{path} is over the limit of {limit} for GeoJSON; save it as GeoPackage")
    content = json.loads(path.read_bytes())
    content = {"features": content} if isinstance(content, list) else content  # As QuPath saves.
    if not (isinstance(content, dict) and {"features", "geometry", "coordinates"} & content.keys()):
        raise InputError(f"{path} is JSON, but not GeoJSON; export that, or an image of the labels")
    features = content.get("features", [content])
    geometries = (feature.get("geometry", feature) for feature in features)
    shapes = [geometry and shapely.geometry.shape(geometry) for geometry in geometries]
    attributes = [
        {name: _as_cell(value) for name, value in (feature.get("properties") or {}).items()}
        for feature in features
    ]
    crs = None
    if named := content.get("crs"):
        name = str(named.get("properties", {}).get("name"))
        if not (code := re.search(r"EPSG\b.*?(\d+)$|CRS84$", name)):
            raise InputError(f"{path} gives its CRS by no EPSG code; save it as GeoPackage")
        crs = CRS.from_epsg(code[1] or 4326)
    return Features(shapely.force_2d(np.array(shapes, object)), attributes, crs)


def _as_cell(value: Any) -> Any:
    if isinstance(value, dict) and isinstance(value.get("name"), str):  # A class of QuPath's.
        return value["name"]
    return value if isinstance(value, str | int | float | None) else json.dumps(value, default=str)
