"""TIFF images and stacks, through tifffile. Georeferenced ones are handed on."""

import math
import operator
import struct
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from entrotex.arrays.bands import RGB
from entrotex.arrays.image import Image
from entrotex.arrays.validity import excluding, without_alpha
from entrotex.errors import InputError
from entrotex.io.formats import MAX_PIXELS, Request, cut_short
from entrotex.io.formats.axes import arranged, band_names
from entrotex.io.formats.decoding import (
    confirms_alpha,
    counts_as_alpha,
    from_cmyk,
    grey_if_colourless,
    is_display_table,
    rescaled,
    upright,
)
from entrotex.io.formats.sidecars import is_placed_beside
from entrotex.io.formats.tiff import descriptions
from entrotex.io.formats.tiff.pages import images_in, read_pages, warn_of_unread_images

# Pixel scale, tie points, transformation, the three of GeoTIFF's keys, and rational polynomials.
GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
GDAL_METADATA, GDAL_NODATA, ORIENTATION = 42112, 42113, 274
# A plain image of more pixels is read window by window too.
STREAMED_PIXELS = MAX_PIXELS // 10
MOST_COMPARED = 8  # Of a plate's many images, the first few show whether their pixels are alike.
_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_FAX = (COMPRESSION.CCITTRLE, COMPRESSION.CCITT_T4, COMPRESSION.CCITT_T6)
_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)


def read(path: Path, request: Request) -> Image:
    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        if not _is_complete(file):
            raise cut_short(path)
        descriptions.check_planes(path, file)
        parts = images_in(file, request.series)
        if request.series is None:
            warn_of_unread_images(path, file)
        if (request.series is None or parts[0].keyframe is page) and _is_for_gdal(path, page):
            image = _read_through_gdal(path, file, request)
        else:
            image = _read_whole(path, file, request)
        if image.place.affine is not None:
            return image
        sized = [descriptions.with_pixel_size(image, file, part) for part in parts[:MOST_COMPARED]]
    if len({each.pixel_size or each.plane_pixel_size for each in sized}) == 1:
        return sized[0]
    warnings.warn(
        f"the images in {path} have different pixel sizes, so none is used; "
        "choose one with `series`",
        stacklevel=1,
    )
    return image


def _is_complete(file: tifffile.TiffFile) -> bool:
    """tifffile only logs that pages are missing, and fills missing strips with zeros."""
    handle = file.filehandle
    for page in (file.pages.first, file.pages[-1].aspage()):
        ends = list(map(operator.add, page.dataoffsets, page.databytecounts))
        if len(ends) < max(math.prod(page.chunked), 1) or max(ends) > handle.size:
            return False
    if (link := file.pages.next_page_offset) is None:
        return False
    handle.seek(link)
    return struct.unpack(file.tiff.offsetformat, handle.read(file.tiff.offsetsize))[0] < handle.size


def _is_for_gdal(path: Path, page: tifffile.TiffPage) -> bool:
    """Georeferenced or scaled by GDAL's tags, or large and stored just as it is shown."""
    if any(tag in page.tags for tag in (*GEO_TAGS, GDAL_NODATA)) or is_placed_beside(path):
        return True
    if any(
        f'role="{role}"' in page.tags.valueof(GDAL_METADATA, "") for role in ("scale", "offset")
    ):
        return True
    plain = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    plain &= page.tags.valueof(ORIENTATION, 1) == 1 and page.bitspersample >= 8
    if not plain or page.imagelength * page.imagewidth <= STREAMED_PIXELS:
        return False
    return _is_one_page(page.parent) and descriptions.calibration(page.parent) == (1, 0)


def _is_one_page(file: tifffile.TiffFile) -> bool:
    return [part.size for part in images_in(file)] == [file.pages.first.size]


def _read_through_gdal(path: Path, file: tifffile.TiffFile, request: Request) -> Image:
    """GDAL reads only the first page. Any others share its place and its nodata."""
    from entrotex.io.formats.gis.rasters import read_raster

    first = read_raster(path, "GTiff", request)
    if request.values == "shown" or _is_one_page(file):
        return first
    # A map is flat, so its plain pages are bands.
    image = _read_whole(path, file, request, "channel" if first.place.geo else "depth")
    # Not tifffile's `nodata`, which is 0 where it cannot cast the text to the pixels' type.
    if nodata := file.pages.first.tags.valueof(GDAL_NODATA):
        missing = np.asarray(image.values) == float(nodata)
        image = replace(image, values=excluding(image.values, missing))
    return replace(image, place=first.place, unit=first.unit) if len(image.shape) == 2 else image


def _read_whole(
    path: Path, file: tifffile.TiffFile, request: Request, plain_pages: str = "depth"
) -> Image:
    series = images_in(file, request.series)[0]
    # A slide's label may come first. Older models were shown all as if it were like that page.
    page = file.pages.first if request.values == "shown" else series.keyframe
    pixels, axes = read_pages(path, file, request, plain_pages)
    pixels = upright(pixels, page.tags.valueof(ORIENTATION), row=-3)
    indexed = False
    if page.photometric != PHOTOMETRIC.PALETTE:
        pixels = _decoded(path, pixels, page, request)
    elif request.values == "shown" or not _is_tinted(file, request):
        indexed = request.values == "stored"
        pixels = pixels if indexed else _in_colours(pixels, page)
    if request.values == "measured":
        pixels = rescaled(pixels, *descriptions.calibration(file))

    samples = pixels.shape[-1]
    if samples == 1:
        pixels, axes = pixels[..., 0], [*axes, "row", "column"]
        count = pixels.shape[axes.index("channel")] if "channel" in axes else 1
        bands = band_names(descriptions.channel_names(file, series, count))
    else:
        # A pixel's samples are its bands, so channels of several samples can only be frames.
        axes = ["dye" if axis == "channel" else axis for axis in axes]
        axes += ["row", "column", "channel"]
        bands = band_names([None] * samples, () if page.photometric in _GREY else RGB[:samples])
    return replace(arranged(pixels, axes, bands), lossy=page.compression in _JPEG, indexed=indexed)


def _palette(page: tifffile.TiffPage) -> np.ndarray:
    assert page.colormap is not None
    # The standard asks for 16-bit colours, which some programs fill with 8-bit ones.
    return (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)


def _is_tinted(file: tifffile.TiffFile, request: Request) -> bool:
    """Whether the palette is only a display table. From a microscope's software it always is."""
    page = file.pages.first
    is_microscopes = file.is_imagej or file.is_ome or file.is_lsm
    return is_microscopes or page.bitspersample > 8 or is_display_table(_palette(page), request)


def _in_colours(indices: np.ndarray, page: tifffile.TiffPage) -> np.ndarray:
    colours = grey_if_colourless(_palette(page)[indices[..., 0].astype(np.uint16)])
    return colours.reshape(*indices.shape[:-1], -1)


def _ends_in_alpha(
    path: Path, pixels: np.ndarray, page: tifffile.TiffPage, request: Request
) -> bool:
    is_tagged = page.extrasamples and page.extrasamples[-1] in _ALPHA
    if not (is_tagged and counts_as_alpha(pixels[..., -1], request)):
        return False
    # tifffile tags the last of any four channels so, unasked.
    by_default = pixels.shape[-1] == 4 and page.software.startswith("tifffile")
    return not by_default or confirms_alpha(pixels, path, request)


def _decoded(
    path: Path, pixels: np.ndarray, page: tifffile.TiffPage, request: Request
) -> np.ndarray:
    """Grey or RGB, from samples along the last axis."""
    kind = page.photometric
    bits = page.bitspersample if isinstance(page.bitspersample, int) else 8
    if bits < 8:
        pixels = (pixels.astype(np.uint16) * 255 // (2**bits - 1)).astype(np.uint8)
    white = {"u": 2 ** max(bits, 8) - 1, "i": -1}.get(pixels.dtype.kind, 1)
    has_samples = pixels.shape[-1] > 1  # Not if its planes were declared to be pages.
    if has_samples and _ends_in_alpha(path, pixels, page, request):
        pixels = without_alpha(pixels).reshape(*pixels.shape[:-1], -1)

    is_document = request.values == "measured" and page.compression in _FAX
    if kind == PHOTOMETRIC.MINISWHITE and (request.values == "shown" or is_document):
        return (white - pixels).astype(pixels.dtype)
    if kind == PHOTOMETRIC.SEPARATED and pixels.shape[-1] == 4:
        return from_cmyk(pixels, white)
    # The JPEG decoder has turned YCbCr into RGB already.
    decoded = kind == PHOTOMETRIC.YCBCR and page.compression in _JPEG
    if decoded or kind in (*_GREY, PHOTOMETRIC.RGB):
        return pixels
    raise InputError(f"{path} stores colour as {PHOTOMETRIC(kind).name}; save it as RGB or grey")
