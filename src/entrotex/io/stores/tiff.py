"""Maps as the bands of a TIFF. If the image has a place, that is a tiled, compressed GeoTIFF;
otherwise it is a stack of pages in plain strips, which ImageJ opens."""

import io
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from entrotex.arrays import units
from entrotex.io.formats.tiff import GDAL_METADATA, GDAL_NODATA, GEO_TAGS
from entrotex.io.stores import Layout, RawStore, Store
from entrotex.io.stores.classes import palette, write_gis_notes
from entrotex.io.stores.tiles import TILE, TileStore, factors, shrunk
from entrotex.io.text import plain

STRIP_BYTES = 2**16
# A classic TIFF ends at 4 GB. This leaves room for overviews and for tiles that do not compress.
CLASSIC_BYTES = 3 * 10**9
FINEST_RESOLUTION = 1e-11  # In metres. TIFF counts the pixels in a centimetre in 32 bits.
_IMAGEJ_UNITS = {"µm": "micron", "Å": "angstrom"}  # Its description is in ASCII.


@contextmanager
def create(path: Path, layout: Layout) -> Iterator[Store]:
    if not layout.image.place.geo:
        yield _in_strips(path, layout)
        return
    geo_tags, hold_crs = _geo_tags(layout.image.place.geo)
    _lay_out_tiles(path, layout, geo_tags)
    with path.open("ab") as file:
        store = TileStore(file, layout.shape, layout.dtype)
        yield store
    with tifffile.TiffFile(path, mode="r+") as tiff:
        kind = tifffile.DATATYPE.LONG8 if tiff.is_bigtiff else tifffile.DATATYPE.LONG
        for page, factor in zip(tiff.pages, store.offsets, strict=True):
            for name, numbers in (("TileOffsets", store.offsets), ("TileByteCounts", store.sizes)):
                page.aspage().tags[name].overwrite(numbers[factor].ravel().tolist(), dtype=kind)
    if layout.classes or not hold_crs:
        write_gis_notes(path, layout.classes, None if hold_crs else layout.image.place)


def _in_strips(path: Path, layout: Layout) -> RawStore:
    """A page for each layer of each slice, in ImageJ's order."""
    image, layers = layout.image, len(layout.names)
    *slices, rows, columns = image.shape
    options: dict[str, Any] = _pixel_format(layout, image.shape) | {"planarconfig": None}
    options["shape"] = (*slices, *[layers] * (layers > 1), rows, columns)
    metadata = layout.metadata
    if _suits_imagej(layout):
        metadata = {"Info": json.dumps(metadata), "Labels": layout.names * math.prod(slices)}
        options["imagej"] = True
        if image.spacing and (unit := units.symbol(image.unit)):
            options["resolution"] = [1 / step for step in image.spacing[:-3:-1]]
            metadata |= {"unit": _IMAGEJ_UNITS.get(unit, unit)}
            metadata |= {"spacing": image.spacing[0]} if slices else {}
    # ImageJ's own unit would also say that slices of unknown depth are 1 apart.
    size = image.plane_pixel_size
    if "resolution" not in options and size and min(size) > FINEST_RESOLUTION:
        per_centimetre = [0.01 / step for step in size[::-1]]
        options |= {"resolution": per_centimetre, "resolutionunit": "centimeter"}
    axes = "ZT"[image.place.is_film] * len(slices) + "C" * (layers > 1) + "YX"
    placed = tifffile.imwrite(
        path,
        **options,
        rowsperstrip=max(STRIP_BYTES // (columns * layout.dtype.itemsize), 1),
        metadata=metadata | {"axes": axes},
        # GDAL's tags are of one page.
        extratags=[] if slices or layers > 1 else _gdal_tags(layout),
        returnoffset=True,
    )
    assert placed is not None
    return RawStore(path, placed[0], layout.shape, layout.dtype, layer_axis=len(slices))


def _suits_imagej(layout: Layout) -> bool:
    """Whether there is anything to say in ImageJ's own description, and it can read the pixels."""
    is_needed = bool(layout.names[1:] or layout.image.spacing or layout.image.place.is_film)
    is_small = math.prod(layout.shape) * layout.dtype.itemsize < CLASSIC_BYTES
    return is_needed and is_small and layout.dtype in (np.uint8, np.float32)


def _lay_out_tiles(path: Path, layout: Layout, geo_tags: list[Any]) -> None:
    """The pages of the map and its overviews, with no tile in them yet."""
    grid = layout.image.shape
    padded = len(layout.names) * math.prod(shrunk(grid, TILE)) * TILE**2 * layout.dtype.itemsize
    with tifffile.TiffWriter(path, bigtiff=padded > CLASSIC_BYTES) as tiff:
        for factor in factors(grid):
            shape = shrunk(grid, factor)
            tiles = len(layout.names) * math.prod(shrunk(shape, TILE))
            tags = _gdal_tags(layout)
            tiff.write(
                repeat(b"", tiles),
                **_pixel_format(layout, shape),
                tile=(TILE, TILE),
                compression="zlib",
                subfiletype=int(factor > 1),
                description=json.dumps(layout.metadata) if factor == 1 else None,
                metadata=None,
                extratags=tags + geo_tags if factor == 1 else tags[:1],
            )


def _pixel_format(layout: Layout, grid: tuple[int, ...]) -> dict[str, Any]:
    options: dict[str, Any] = {"shape": grid, "dtype": layout.dtype, "photometric": "minisblack"}
    if len(layout.names) > 1:
        options["shape"] = (len(layout.names), *grid)
        options["planarconfig"] = "separate"
    elif layout.classes and layout.dtype in (np.uint8, np.uint16):
        colours = palette(layout.class_colours, 256**layout.dtype.itemsize)
        options |= {"photometric": "palette", "colormap": colours.T * np.uint16(257)}
    return options


def _gdal_tags(layout: Layout) -> list[Any]:
    """The nodata value; then the settings and the bands' names."""
    root = ElementTree.Element("GDALMetadata")
    classes = {f"class_{value}": name for value, name in layout.classes.items()}
    for name, value in (layout.settings | classes).items():
        ElementTree.SubElement(root, "Item", name=name).text = plain(value)
    for band, name in enumerate(layout.names):
        role = {"name": "DESCRIPTION", "sample": str(band), "role": "description"}
        ElementTree.SubElement(root, "Item", role).text = plain(name)
    texts = {GDAL_NODATA: str(layout.nodata).encode(), GDAL_METADATA: ElementTree.tostring(root)}
    return [(tag, "s", 0, text, True) for tag, text in texts.items()]


def _geo_tags(geo: Any) -> tuple[list[Any], bool]:
    """The tags in which GDAL places a file of one pixel, and whether they hold its CRS.

    GeoTIFF has no keys for some projections, such as Equal Earth or a rotated pole.
    """
    import rasterio

    with rasterio.MemoryFile() as memory:
        memory.open(driver="GTiff", width=1, height=1, count=1, dtype="uint8", **geo).close()
        data = memory.read()
    with rasterio.MemoryFile(data) as alone, alone.open() as raster:
        hold_crs = (raster.crs or raster.gcps[1]) == geo["crs"]
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        return [tag.astuple() for tag in file.pages.first.tags if tag.code in GEO_TAGS], hold_crs
