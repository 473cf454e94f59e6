"""JPEG 2000, in which satellite scenes come, and its fast variant HTJ2K."""

from pathlib import Path

from entrotex.arrays.image import Image
from entrotex.io.formats import Request
from entrotex.io.formats.gis.rasters import read_raster


def read(path: Path, request: Request) -> Image:
    return read_raster(path, "JP2OpenJPEG", request)
