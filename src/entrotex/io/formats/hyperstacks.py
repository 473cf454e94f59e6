"""What the pages of a TIFF file are, and what OME and ImageJ say of their channels and size."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from entrotex.arrays.image import Image
from entrotex.arrays.regions import whole
from entrotex.arrays.unwrapping import LEAST_SIDES_PER_BAND, MOST_BANDS
from entrotex.arrays.validity import excluding
from entrotex.errors import InputError
from entrotex.io.formats import Request, check_size

# tifffile's letters. Any other says only that there are pages.
_AXES = {
    **{"Z": "depth", "C": "channel", "E": "channel", "T": "time", "R": "position", "M": "tile"},
    **{"A": "angle", "P": "phase", "H": "lifetime", "L": "exposure", "V": "event"},
}
# The photographs of a whole slide that scanners keep with its image.
_SNAPSHOT = re.compile("(label|macro|overview|thumbnail)( image)?", re.IGNORECASE)
MICROMETRES = {
    **dict.fromkeys(("µm", "μm", "um", "micron", "microns", "\\u00B5m"), 1.0),
    **{"Å": 1e-4, "nm": 1e-3, "mm": 1e3, "cm": 1e4, "centimeter": 1e4, "m": 1e6, "inch": 25400.0},
}
# Coarser than about 400 to the inch, a plain resolution is a printer's default and no measurement.
COARSEST_MEASURED_MICROMETRES = 60


def images_in(file: tifffile.TiffFile) -> list[Any]:
    """The file's image at each position. Of a document in several sizes, viewers show the first."""
    parts = (
        [
            part
            for part in file.series
            if not (part.keyframe.is_reduced or part.keyframe.is_mask)
            and part.keyframe.parent is file  # OME also describes the positions in other files.
        ]
        or file.series[:1]
    )
    parts = [each for each in parts if not _SNAPSHOT.fullmatch(each.name)] or parts
    if len(parts) == 1 or file.is_ome:
        return parts
    if len({(part.shape, part.dtype) for part in parts}) > 1:
        return [file.pages.first if parts[0].kind == "generic" else parts[0]]
    if len(parts[0].pages) > 1:
        return parts
    # A stack that was saved page by page.
    pages, first = [part.keyframe for part in parts], parts[0].keyframe
    shape = (len(pages), *first.shape)
    return [tifffile.TiffPageSeries(pages, shape, first.dtype, f"I{first.axes}")]


def read_pages(
    path: Path, file: tifffile.TiffFile, request: Request, plain_pages: str
) -> tuple[np.ndarray, list[str]]:
    """The pixels as (..., row, column, sample), and the names of the axes in front.

    An axis that neither the file nor the request names is `plain_pages`.
    """
    pixels, letters = _read_positions(path, file)
    if letters == "RQYX" and not request.pages and request.values == "measured":
        # Given (row, column, band), tifffile writes a narrow page for each row.
        _, *sides, width = pixels.shape
        if 1 < width <= MOST_BANDS and min(sides) >= LEAST_SIDES_PER_BAND * width:
            letters = "RYXS"
    if "S" not in letters:
        pixels, letters = pixels[..., None], letters + "S"
    pixels = np.moveaxis(pixels, [letters.index(letter) for letter in "YXS"], [-3, -2, -1])
    leading = [letter for letter in letters if letter not in "YXS"]
    kept = [(each, size) for each, size in zip(leading, pixels.shape, strict=False) if size > 1]
    pixels = pixels.reshape(*(size for _, size in kept), *pixels.shape[-3:])
    if request.pages and not kept and file.pages.first.planarconfig == 2:
        # Given three or four pages, tifffile writes the planes of a colour image.
        pixels, kept = np.moveaxis(pixels, -1, 0)[..., None], [("Q", pixels.shape[-1])]
    return pixels, _page_axes(path, [letter for letter, _ in kept], request.pages, plain_pages)


def _read_positions(path: Path, file: tifffile.TiffFile) -> tuple[np.ndarray, str]:
    """All the images along a first axis, and tifffile's letter for each axis."""
    parts = images_in(file)
    if len({(part.axes, part.dtype) for part in parts}) > 1:
        raise InputError(f"{path} holds {len(parts)} images of different kinds; save each alone")
    letters, shape = "R" + parts[0].axes, np.max([part.shape for part in parts], axis=0).tolist()
    plane = [shape[letters.index(letter) - 1] for letter in "YX"]
    check_size(path, plane, len(parts) * int(np.prod(shape, dtype=float) / max(np.prod(plane), 1)))
    if any(page is None for part in parts for page in getattr(part, "pages", None) or ()):
        raise InputError(f"{path} is incomplete: some of its planes are in files that are missing")
    return _stacked([part.asarray().reshape(part.shape) for part in parts], shape), letters


def _stacked(images: list[np.ndarray], shape: list[int]) -> np.ndarray:
    """A position that is smaller than the others is filled up with excluded pixels."""
    if all(list(image.shape) == shape for image in images):
        return images[0][None] if len(images) == 1 else np.stack(images)
    stack = np.zeros((len(images), *shape), images[0].dtype)
    filling = np.ones(stack.shape, bool)
    for position, image in enumerate(images):
        stack[position][whole(image.shape)] = image
        filling[position][whole(image.shape)] = False
    return excluding(stack, filling)


def _page_axes(path: Path, letters: list[str], declared: tuple[str, ...], plain: str) -> list[str]:
    if letters and len(declared) == len(letters):
        return list(declared)
    unnamed = [letter for letter in letters if letter not in _AXES]
    filling = list(declared or [plain])
    if len(filling) == len(unnamed) or not (unnamed or (declared and letters)):
        axes = [_AXES.get(letter) or filling.pop(0) for letter in letters]
        if len(set(axes)) == len(axes):
            return axes
    raise InputError(
        f"the pages of {path} run along {len(letters)} axes; "
        "say what each is with `pages`, as in time,depth, or save it as OME-TIFF"
    )


def channel_names(file: tifffile.TiffFile, count: int) -> list[str | None]:
    names = (file.imagej_metadata or {}).get("Labels") if len(file.pages) == count else None
    if file.is_ome:
        names = [channel.get("Name") for channel in _ome_pixels(file).iterfind("{*}Channel")]
    return list(names) if isinstance(names, list) and len(names) == count else [None] * count


def calibration(file: tifffile.TiffFile) -> tuple[float, float]:
    """The slope and intercept of ImageJ's straight line, by which it keeps signed values."""
    imagej = file.imagej_metadata or {}
    is_line = imagej.get("cf") == 0 and file.pages.first.sampleformat == 1
    return (float(imagej.get("c1", 1)), float(imagej.get("c0", 0))) if is_line else (1.0, 0.0)


def with_pixel_size(image: Image, file: tifffile.TiffFile) -> Image:
    """With its spacing in micrometres, if the file gives that for every axis of the grid."""
    ours = (file.shaped_metadata or [{}])[0]
    if "entrotex" in ours and len(ours.get("pixel_size", ())) == len(image.shape):
        return replace(image, spacing=tuple(ours["pixel_size"]), unit=ours.get("pixel_unit"))
    sizes = _micrometres(file)[-len(image.shape) :]
    return replace(image, spacing=tuple(sizes), unit="µm") if all(sizes) else image


def _micrometres(file: tifffile.TiffFile) -> list[float]:
    """The size of a pixel along (slice, row, column); 0 where it is not known."""
    if file.is_ome:
        pixels = _ome_pixels(file)
        return [
            float(pixels.get(f"PhysicalSize{axis}", 0))
            * MICROMETRES.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
            for axis in "ZYX"
        ]
    page, imagej = file.pages.first, file.imagej_metadata or {}
    if "XResolution" not in page.tags or not all(page.resolution):
        return [0, 0, 0]
    width, height = (1 / per_unit for per_unit in page.resolution)
    if unit := MICROMETRES.get(imagej.get("unit", "")):
        depth = imagej.get("spacing", 1) * MICROMETRES.get(imagej.get("zunit", ""), unit)
        return [abs(depth), height * unit, width * unit]
    unit = MICROMETRES.get(tifffile.RESUNIT(page.resolutionunit).name.lower(), 0)
    unit *= width * unit < COARSEST_MEASURED_MICROMETRES
    return [0, height * unit, width * unit]


def _ome_pixels(file: tifffile.TiffFile) -> ElementTree.Element:
    pixels = ElementTree.fromstring(file.ome_metadata or "").find(".//{*}Pixels")
    return ElementTree.Element("Pixels") if pixels is None else pixels
