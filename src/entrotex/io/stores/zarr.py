"""Maps as the arrays of a Zarr group, which xarray opens and many machines can write at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import zarr

from entrotex.errors import InputError
from entrotex.io.stores import Layout


@dataclass(frozen=True)
class ZarrStore:
    path: Path
    names: list[str]
    is_shared = True

    def write(self, layer: int, corner: tuple[int, ...], block: np.ndarray) -> None:
        box = tuple(map(slice, corner, np.add(corner, block.shape).tolist()))
        self._array(layer)[box] = block

    def _array(self, layer: int) -> zarr.Array:
        if not self.path.is_dir():
            raise InputError(f"a worker cannot see {self.path}; write to a disk that all share")
        return zarr.open_array(self.path / self.names[layer], mode="r+")


@contextmanager
def create(path: Path, layout: Layout) -> Iterator[ZarrStore]:
    image = layout.image
    group = zarr.create_group(path, zarr_format=3, attributes=layout.metadata)
    for name in layout.names:
        group.create_array(
            name,
            shape=image.shape,
            chunks=layout.block,
            dtype=layout.dtype,
            fill_value=np.nan,
            dimension_names=("z", "y", "x")[-len(image.shape) :],
            attributes={"grid_mapping": "spatial_ref"} if image.place.crs else {},
        )
    if image.place.geo and image.place.affine is not None:
        _add_coordinates(group, layout)
    yield ZarrStore(path.absolute(), layout.names)


def _add_coordinates(group: zarr.Group, layout: Layout) -> None:
    """By the CF conventions, as rioxarray and GDAL write them."""
    image = layout.image
    assert image.place.geo is not None
    transform = image.place.geo["transform"]
    attributes = {"GeoTransform": " ".join(map(repr, transform.to_gdal()))}
    if image.place.crs:
        attributes["crs_wkt"] = image.place.crs.to_wkt()
    group.create_array("spatial_ref", shape=(), dtype="int8", attributes={**attributes})
    if transform.b == transform.d == 0:
        rows, columns = image.shape
        x = transform.c + transform.a * (np.arange(columns) + 0.5)
        y = transform.f + transform.e * (np.arange(rows) + 0.5)
        for name, centres in (("x", x), ("y", y)):
            group.create_array(name, data=centres, dimension_names=[name], fill_value=np.nan)
