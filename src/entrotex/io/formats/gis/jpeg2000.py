"""JPEG 2000, in which satellite scenes come, and its fast variant HTJ2K."""

import re
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np

from entrotex.arrays.bands import RGB
from entrotex.arrays.image import Image
from entrotex.arrays.validity import without_alpha
from entrotex.io.formats import Request, check_size
from entrotex.io.formats.decoding import from_cmyk
from entrotex.io.formats.gis.rasters import read_raster

_HEADER_BYTES = 1 << 16
# The box that names the colour space, if that is sYCC or CMYK.
_NOT_RGB = re.compile(rb"jp2h.*?\0\0\0\x0fcolr\x01..\0\0\0([\x12\x0c])", re.DOTALL)
_CMYK = b"\x0c"


def read(path: Path, request: Request) -> Image:
    image = read_raster(path, "JP2OpenJPEG", request)
    with path.open("rb") as file:
        space = _NOT_RGB.search(file.read(_HEADER_BYTES))
    if not space or image.band_count < len(RGB):
        return image
    # GDAL would give the components as they are stored. imagecodecs converts sYCC.
    check_size(path, image.shape, len(RGB))
    pixels = imagecodecs.jpeg2k_decode(path.read_bytes())
    if space[1] == _CMYK:
        pixels = from_cmyk(pixels, np.iinfo(pixels.dtype).max)
    pixels = without_alpha(pixels) if pixels.shape[-1] > len(RGB) else pixels
    return replace(image, values=pixels, bands=RGB)
