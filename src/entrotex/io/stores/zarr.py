"""Maps as the arrays of a Zarr group, which xarray opens and many machines can write at once."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from entrotex.arrays.image import Image
from entrotex.errors import InputError
from entrotex.io.stores import Layout

_DIMENSIONS = ("z", "y", "x")


@dataclass(frozen=True)
class ZarrStore:
    path: Path
    names: list[str]
    is_shared = True

    def write(self, layer: int, corner: tuple[int, ...], block: np.ndarray) -> None:
        if not self.path.is_dir():
            raise InputError(f"a worker cannot see {self.path}; write to a disk that all share")
        box = tuple(map(slice, corner, np.add(corner, block.shape).tolist()))
        zarr.open_array(self.path / self.names[layer], mode="r+")[box] = block


@contextmanager
def create(path: Path, layout: Layout) -> Iterator[ZarrStore]:
    """By the CF conventions, as rioxarray writes them."""
    image = layout.image
    group = zarr.create_group(path, zarr_format=3, attributes=layout.metadata)
    attributes: dict[str, Any] = {}
    if image.place.geo and image.place.affine is not None:
        attributes |= {"grid_mapping": "spatial_ref", "coordinates": "spatial_ref"}
        _add_map_coordinates(group, image)
    elif steps := image.spacing or image.plane_spacing:
        for axis, size, step in zip(
            _DIMENSIONS[::-1], image.shape[::-1], steps[::-1], strict=False
        ):
            _add_axis(group, axis, step * np.arange(size, dtype=float), {"units": image.unit or ""})
    if layout.classes:
        meanings = ("_".join(name.split()) for name in layout.classes.values())
        attributes |= {"flag_values": list(layout.classes), "flag_meanings": " ".join(meanings)}
    # Each is a folder's name, and may come from a user's class or band.
    names = [re.sub(r'[\\/:*?"<>|\x00-\x1f]|^\.+', "_", name) for name in layout.names]
    for name in names:
        group.create_array(
            name,
            shape=image.shape,
            chunks=layout.block,
            dtype=layout.dtype,
            fill_value=layout.nodata,
            dimension_names=_DIMENSIONS[-len(image.shape) :],
            attributes=attributes,
        )
    # xarray looks for this summary first. Zarr warns that version 3 has yet to specify it.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        zarr.consolidate_metadata(path)
    yield ZarrStore(path.absolute(), names)


def _add_map_coordinates(group: zarr.Group, image: Image) -> None:
    assert image.place.geo is not None
    transform, crs = image.place.geo["transform"], image.place.crs
    attributes: dict[str, Any] = {"GeoTransform": " ".join(map(repr, transform.to_gdal()))}
    attributes |= dict.fromkeys(("crs_wkt", "spatial_ref"), crs.to_wkt()) if crs else {}
    group.create_array("spatial_ref", shape=(), dtype="int8", attributes=attributes)
    if transform.b == transform.d == 0:
        rows, columns = image.shape
        _add_axis(group, "x", transform.c + transform.a * (np.arange(columns) + 0.5), {"axis": "X"})
        _add_axis(group, "y", transform.f + transform.e * (np.arange(rows) + 0.5), {"axis": "Y"})


def _add_axis(group: zarr.Group, name: str, centres: np.ndarray, attributes: Any) -> None:
    group.create_array(
        name, data=centres, dimension_names=[name], fill_value=np.nan, attributes=attributes
    )
