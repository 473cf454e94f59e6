"""TIFF images and stacks, through tifffile. Georeferenced ones are handed on."""

import math
import struct
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from entrotex.arrays.bands import RGB, numbered
from entrotex.arrays.image import Image
from entrotex.arrays.validity import without_alpha
from entrotex.errors import InputError
from entrotex.io.decoding import grey_if_colourless, upright
from entrotex.io.formats import MAX_PIXELS, check_size

# Pixel scale, tie points, transformation, the three of GeoTIFF's keys, and rational polynomials.
GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
GDAL_METADATA, GDAL_NODATA = 42112, 42113
_WORLD_FILES = (".tfw", ".TFW", ".tifw", ".wld")
_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)


def read(path: Path, indices: bool) -> Image:
    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        if not _is_complete(file):
            raise InputError(f"{path} is cut short: it holds fewer pixels than its header says")
        if _is_for_gdal(path, page):
            from entrotex.io.formats import geotiff

            return geotiff.read(path, indices)
        source = _image_in(file)
        check_size(path, (page.imagelength, page.imagewidth), source.size // _area(page))
        pixels = _in_order(path, source.asarray(), source.axes)
        if not (indexed := indices and page.photometric == PHOTOMETRIC.PALETTE):
            pixels = _as_shown(path, pixels, page)
        pixels = np.moveaxis(upright(np.moveaxis(pixels, 0, 2), page.tags.valueof(274)), 2, 0)
    count = pixels.shape[-1]
    colour = count == 3 and page.photometric != PHOTOMETRIC.MINISBLACK
    pixels = pixels[0] if len(pixels) == 1 else pixels
    lossy = page.compression in _JPEG
    if count == 1:
        return Image(pixels[..., 0], lossy=lossy, indexed=indexed)
    return Image(pixels, bands=RGB if colour else numbered(count), lossy=lossy)


def _image_in(file: tifffile.TiffFile) -> Any:
    """Pages of one size are a stack. Of a document with several sizes, viewers show the first."""
    parts = [
        part for part in file.series if not (part.keyframe.is_reduced or part.keyframe.is_mask)
    ]
    if len(parts) < 2:
        return (parts or file.series)[0]
    if len({(part.shape, part.dtype) for part in parts}) == 1 and len(parts[0].pages) == 1:
        pages, first = [part.keyframe for part in parts], parts[0].keyframe
        shape = (len(pages), *first.shape)
        return tifffile.TiffPageSeries(pages, shape, first.dtype, f"I{first.axes}")
    return file.pages.first if parts[0].kind == "generic" else parts[0]


def _area(page: tifffile.TiffPage) -> int:
    return max(page.imagelength * page.imagewidth, 1)


def _is_complete(file: tifffile.TiffFile) -> bool:
    """tifffile only logs that pages are missing, and fills missing strips with zeros."""
    handle = file.filehandle
    for page in (file.pages.first, file.pages[-1].aspage()):
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) > handle.size or len(page.dataoffsets) < math.prod(page.chunked):
            return False
    if (link := file.pages.next_page_offset) is None:
        return False
    handle.seek(link)
    return struct.unpack(file.tiff.offsetformat, handle.read(file.tiff.offsetsize))[0] < handle.size


def _is_for_gdal(path: Path, page: tifffile.TiffPage) -> bool:
    """Georeferenced, or too large to read whole and stored just as it is shown."""
    if any(tag in page.tags for tag in (*GEO_TAGS, GDAL_NODATA)):
        return True
    if any(path.with_suffix(suffix).exists() for suffix in (*_WORLD_FILES, f"{path.suffix}.msk")):
        return True
    plain = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    plain &= page.tags.valueof(274, 1) == 1 and page.bitspersample >= 8
    return plain and _area(page) > MAX_PIXELS // 10 and page.parent.series[0].size == page.size


def _in_order(path: Path, pixels: np.ndarray, axes: str) -> np.ndarray:
    """Always (slice, row, column, channel)."""
    sizes = dict(enumerate(pixels.shape))
    channels = [place for place, axis in enumerate(axes) if axis in "CS" and sizes[place] > 1]
    slices = [place for place, axis in enumerate(axes) if axis not in "YXCS" and sizes[place] > 1]
    if len(channels) > 1 or len(slices) > 1:
        raise InputError(f"{path} has the axes {axes}; save one image or one stack to a file")
    plane = [axes.index("Y"), axes.index("X")]
    pixels = np.moveaxis(pixels, plane + channels, range(-2 - len(channels), 0))
    return pixels.reshape(
        -1, *(sizes[place] for place in plane), *[sizes[c] for c in channels] or [1]
    )


def _as_shown(path: Path, pixels: np.ndarray, page: tifffile.TiffPage) -> np.ndarray:
    kind = page.photometric
    if kind == PHOTOMETRIC.PALETTE:
        assert page.colormap is not None
        # The standard asks for 16-bit colours, which some programs fill with 8-bit ones.
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        colours = palette.astype(np.uint8)[pixels[..., 0].astype(np.uint16)]
        return _with_channel(grey_if_colourless(colours))

    bits = page.bitspersample if isinstance(page.bitspersample, int) else 8
    if bits < 8:
        pixels = (pixels.astype(np.uint16) * 255 // (2**bits - 1)).astype(np.uint8)
    white = {"u": 2 ** max(bits, 8) - 1, "i": -1}.get(pixels.dtype.kind, 1)
    if page.extrasamples and page.extrasamples[-1] in _ALPHA:
        pixels = _with_channel(without_alpha(pixels))

    if kind == PHOTOMETRIC.MINISWHITE:
        return (white - pixels).astype(pixels.dtype)
    if kind == PHOTOMETRIC.SEPARATED and pixels.shape[-1] == 4:
        light = white - pixels.astype(np.float32)
        return (light[..., :3] * light[..., 3:] / white).round().astype(pixels.dtype)
    # The JPEG decoder has turned YCbCr into RGB already.
    decoded = kind == PHOTOMETRIC.YCBCR and page.compression in _JPEG
    if decoded or kind in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB):
        return pixels
    raise InputError(f"{path} stores colour as {PHOTOMETRIC(kind).name}; save it as RGB or grey")


def _with_channel(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 4 else pixels[..., None]
