"""PNG, JPEG, WebP, BMP, GIF, HEIC, AVIF and PNM, through Pillow."""

import io
import struct
import warnings
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags
from PIL.ImageFile import ImageFile

from entrotex.arrays.bands import RGB
from entrotex.arrays.image import Image
from entrotex.arrays.validity import excluding, without_alpha
from entrotex.errors import InputError
from entrotex.io.formats import Request, check_size, first_bytes
from entrotex.io.formats.axes import band_names
from entrotex.io.formats.decoding import (
    counts_as_alpha,
    grey_if_colourless,
    is_display_table,
    upright,
)
from entrotex.io.formats.sidecars import is_placed_beside
from entrotex.parallel import worker_count

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_CHUNK_FRAME = 12  # bytes of length, kind and checksum
_UNUSED_PNG_CHUNKS = (b"iCCP", b"iTXt", b"zTXt")
_GIS_FORMATS = ("PNG", "JPEG", "BMP", "GIF")
_PLUGINS = {b"\x89P": "Png", b"\xff\xd8": "Jpeg", b"GI": "Gif", b"BM": "Bmp", b"RI": "WebP"}


def read(path: Path, request: Request) -> Image:
    with open_picture(path) as file, _open(path, file) as picture:
        check_size(path, (picture.height, picture.width))
        kind, image = str(picture.format), _decoded(picture, file, request)
        orientation = _orientation(path, picture)
    image = replace(image, lossy=_is_lossy(picture, path))
    # A GIS shows the rows as they are stored, and its files speak of those.
    may_be_placed = request.sidecars and request.values != "shown" and kind in _GIS_FORMATS
    if may_be_placed and is_placed_beside(path):
        from entrotex.io.formats.gis.rasters import placed_by_sidecars

        return placed_by_sidecars(image, path, kind, request)
    return replace(image, values=upright(image.values, orientation)) if orientation else image


def open_picture(path: Path) -> BinaryIO:
    """The file; of a PNG, a copy without the notes and the colour profile, which we do not use.

    Pillow refuses a PNG in which one of them unpacks to over 1 MB, as Photoshop's often do.
    """
    if not first_bytes(path).startswith(PNG_SIGNATURE):
        return path.open("rb")
    data, start = memoryview(path.read_bytes()), len(PNG_SIGNATURE)
    kept = [data[:start]]
    while start < len(data):
        size, kind = int.from_bytes(data[start : start + 4]), bytes(data[start + 4 : start + 8])
        end = start + size + _PNG_CHUNK_FRAME if kind.isalpha() else len(data)
        if kind not in _UNUSED_PNG_CHUNKS:
            kept.append(data[start:end])
        start = end
    return io.BytesIO(b"".join(kept))


def _open(path: Path, file: BinaryIO) -> ImageFile:
    """By the format's own class. `Image.open` has a limit below what phones take, which can only
    be raised for the whole process."""
    start = file.read(32)
    file.seek(0)
    plugin = _PLUGINS.get(start[:2], "Ppm")
    try:
        if start[4:8] == b"ftyp":
            if b"avif" not in start and b"avis" not in start:
                return _open_heic(path)
            plugin = "Avif"
            vars(import_module("PIL.AvifImagePlugin"))["DEFAULT_MAX_THREADS"] = worker_count()
        return getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")(file)
    except SyntaxError as error:
        raise InputError(f"{path} is damaged or cut short: its header makes no sense") from error


def _orientation(path: Path, picture: ImageFile) -> object:
    # Asked for EXIF that is not there, Pillow would decode a PNG again in search of it.
    if picture.format == "PNG" and "exif" not in picture.info:
        return None
    try:
        return picture.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, struct.error):
        warnings.warn(f"{path} has damaged EXIF data, so it is not turned upright", stacklevel=1)
        return None


def _open_heic(path: Path) -> ImageFile:
    try:
        from pillow_heif import HeifImageFile, options
    except ImportError as error:
        raise InputError(f"{path} is HEIC, which needs: pip install 'entrotex[heic]'") from error
    options.DECODE_THREADS = worker_count()
    return HeifImageFile(path)


def _decoded(picture: ImageFile, file: BinaryIO, request: Request) -> Image:
    if picture.mode == "P" and request.values != "shown":
        is_table = is_display_table(np.reshape(picture.getpalette() or [], (-1, 3)), request)
        if is_table or request.values == "stored":
            clear = np.asarray(picture.convert("RGBA"))[..., 3] == 0
            return Image(excluding(np.array(picture), clear), indexed=not is_table)

    pixels = _decode_png(file) if picture.format == "PNG" else _decode(picture)
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
        if picture.mode in ("LA", "RGBA") and not counts_as_alpha(pixels[..., -1], request):
            return Image(pixels, bands=band_names([None] * pixels.shape[2], RGB[: pixels.shape[2]]))
        pixels = without_alpha(pixels)
    if pixels.ndim == 3 and (picture.mode == "P" or picture.format == "WEBP"):
        pixels = grey_if_colourless(pixels)
    return Image(pixels, bands=RGB if pixels.ndim == 3 else ())


def _decode_png(file: BinaryIO) -> np.ndarray:
    """Through libpng, because Pillow drops the low byte of 16-bit colour."""
    import imagecodecs

    file.seek(0)
    return imagecodecs.png_decode(file.read())


def _decode(picture: ImageFile) -> np.ndarray:
    if picture.mode.startswith("I"):
        return np.asarray(picture).astype(np.uint16)
    mode = "L" if picture.mode in ("1", "L", "LA") else "RGB"
    if picture.has_transparency_data:
        mode += "A"
    return np.array(picture if picture.mode == mode else picture.convert(mode))


def _is_lossy(picture: ImageFile, path: Path) -> bool:
    if picture.format == "WEBP":
        return b"VP8L" not in path.read_bytes()
    return picture.format in ("JPEG", "HEIF", "AVIF")
