"""Maps as the bands of a TIFF, which is a GeoTIFF if the image was one."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import tifffile

from entrotex.io.formats.tiff import GDAL_METADATA, GDAL_NODATA, GEO_TAGS
from entrotex.io.stores import Layout, Store
from entrotex.io.stores.raw import RawStore

STRIP_BYTES = 2**16


@contextmanager
def create(path: Path, layout: Layout) -> Iterator[Store]:
    several = len(layout.names) > 1
    tags = [
        (GDAL_METADATA, "s", 0, _gdal_metadata(layout), True),
        (GDAL_NODATA, "s", 0, "nan", True),
    ]
    is_volume = len(layout.image.shape) == 3
    placed = tifffile.imwrite(
        path,
        shape=layout.shape if several else layout.image.shape,
        dtype=layout.dtype,
        photometric="minisblack",
        planarconfig="separate" if several and not is_volume else None,
        rowsperstrip=max(STRIP_BYTES // (layout.shape[-1] * layout.dtype.itemsize), 1),
        metadata=layout.metadata,
        # Nodata would mark a stack as a GeoTIFF, of which only the first page is read.
        extratags=[] if is_volume else tags + _geo_tags(layout.image.place.geo),
        returnoffset=True,
    )
    assert placed is not None
    yield RawStore(path, placed[0], layout.shape, layout.dtype)


def _gdal_metadata(layout: Layout) -> bytes:
    root = ElementTree.Element("GDALMetadata")
    for name, value in layout.settings.items():
        ElementTree.SubElement(root, "Item", name=name).text = str(value)
    for band, name in enumerate(layout.names):
        role = {"name": "DESCRIPTION", "sample": str(band), "role": "description"}
        ElementTree.SubElement(root, "Item", role).text = name
    return ElementTree.tostring(root)


def _geo_tags(geo: dict[str, Any] | None) -> list[Any]:
    """GDAL spells the placement out for one pixel. It does not write the map itself, because it
    may report a full disk only in its log."""
    if geo is None:
        return []
    import rasterio

    with rasterio.MemoryFile() as memory:
        memory.open(driver="GTiff", width=1, height=1, count=1, dtype="uint8", **geo).close()
        with tifffile.TiffFile(io.BytesIO(memory.read())) as file:
            return [tag.astuple() for tag in file.pages.first.tags if tag.code in GEO_TAGS]
