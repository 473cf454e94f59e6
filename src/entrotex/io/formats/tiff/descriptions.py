"""What OME and ImageJ say of a TIFF file's channels, values and pixel size."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import tifffile

from entrotex.arrays import units
from entrotex.arrays.image import Image
from entrotex.errors import InputError

MAX_PLANES = 1_000_000
# Printers', screens' and cameras' dots per inch, beside the multiples of 50 up to the finest.
USUAL_DOTS, FINEST_DOTS = (72, 75, 96, 120, 144, 180, 220, 240, 360, 720, 1440, 2880), 9600
COARSEST_SCAN_DOTS = 420
# Bio-Formats labels a plane with its number and its file, as in "c:1/3 - a.nd2".
_COUNTER = re.compile(r"c:\d+/\d+")

Size = tuple[float, str | None]  # of a pixel along one axis, with its unit


def check_planes(path: Path, file: tifffile.TiffFile) -> None:
    """Before tifffile makes a list of all the planes that an OME file claims to have."""
    if not file.is_ome:
        return
    planes = 0
    for pixels in ElementTree.fromstring(file.ome_metadata or "").iterfind(".//{*}Pixels"):
        columns, rows, *more = (int(pixels.get(f"Size{axis}", 1)) for axis in "XYZCT")
        pages_per_plane = max(columns * rows // file.pages.first.size, 1)
        runs = (each.get("PlaneCount", each.get("NumPlanes", 0)) for each in pixels)
        planes += max(abs(math.prod(more)) * pages_per_plane, sum(abs(int(run)) for run in runs))
    if planes > MAX_PLANES:
        raise InputError(f"{path} claims more planes than the limit of {MAX_PLANES:,}")


def channel_names(file: tifffile.TiffFile, series: Any, count: int) -> list[str | None]:
    # ImageJ labels each plane, and its channels run fastest.
    names = (file.imagej_metadata or {}).get("Labels")
    if isinstance(names, list) and names == names[:count] * (len(names) // count):
        names = [None if _COUNTER.match(name) else name for name in names[:count]]
    if file.is_ome:
        names = [each.get("Name") for each in _ome_pixels(file, series).iterfind("{*}Channel")]
    return list(names) if isinstance(names, list) and len(names) == count else [None] * count


def calibration(file: tifffile.TiffFile) -> tuple[float, float]:
    """The slope and intercept of ImageJ's straight line, by which it keeps signed values."""
    imagej = file.imagej_metadata or {}
    is_line = imagej.get("cf") == 0 and file.pages.first.sampleformat == 1
    return (float(imagej.get("c1", 1)), float(imagej.get("c0", 0))) if is_line else (1.0, 0.0)


def with_pixel_size(image: Image, file: tifffile.TiffFile, series: Any) -> Image:
    """With the spacing of this `series`, as far as the file gives it."""
    ours, nominal = (file.shaped_metadata or [{}])[0], False
    imagej, page = file.imagej_metadata or {}, file.pages.first
    if "entrotex" in ours and len(ours.get("pixel_size", ())) == len(image.shape):
        return replace(image, spacing=tuple(ours["pixel_size"]), unit=ours.get("pixel_unit"))
    sizes: list[Size]
    if file.is_ome:
        pixels = _ome_pixels(file, series)
        names = ("PhysicalSizeZ", "PhysicalSizeY", "PhysicalSizeX")
        sizes = [(float(pixels.get(name, 0)), pixels.get(f"{name}Unit", "µm")) for name in names]
    elif "XResolution" not in page.tags or not all(page.resolution):
        return image
    # ImageJ takes a photograph's dots per inch for a calibration, and saves them as one.
    elif (unit := units.symbol(str(imagej.get("unit")))) and not (
        unit == "inch" and _is_usual(page.resolution[0])
    ):
        steps = (abs(imagej.get("spacing", 1)), 1 / page.resolution[1], 1 / page.resolution[0])
        own = (units.symbol(str(imagej.get(f"{axis}unit"))) or unit for axis in "zyx")
        sizes = list(zip(steps, own, strict=True))
    else:
        sizes, nominal = _by_resolution(page)
    if not (sizes and (unit := units.symbol(sizes[-1][1]))):
        return image
    spacing = [units.metres(own) and units.convert(size, own, unit) for size, own in sizes]
    return replace(image, nominal=nominal).with_steps(spacing, unit)


def _by_resolution(page: tifffile.TiffPage) -> tuple[list[Size], bool]:
    """The height and width by TIFF's own tags, and whether they are only dots per inch.

    Those may be a flatbed scanner's if they are fine enough, but a photograph has them too.
    """
    unit = units.symbol(tifffile.RESUNIT(page.resolutionunit).name)
    if unit is None or page.resolution[0] == 1 and unit in ("inch", "cm"):
        return [], False
    dots = page.resolution[0] * units.convert(1, "inch", unit)
    nominal = dots < FINEST_DOTS + 2 and (unit == "inch" or _is_usual(dots))
    if nominal and dots < COARSEST_SCAN_DOTS:
        return [], False
    return [(units.convert(1 / each, unit, "µm"), "µm") for each in page.resolution[::-1]], nominal


def _is_usual(dots: float) -> bool:
    """Converted to whole dots per centimetre, a usual number is off by up to 1.3."""
    return any(abs(dots - usual) < 1.3 for usual in (*USUAL_DOTS, 50 * round(dots / 50) or 50))


def _ome_pixels(file: tifffile.TiffFile, series: Any) -> ElementTree.Element:
    """tifffile keeps the order of the images, but passes over those that have no pixels."""
    images = ElementTree.fromstring(file.ome_metadata or "").findall(".//{*}Image")
    if len(images) == len(file.series):
        images = [
            image for image, own in zip(images, file.series, strict=True) if own is series
        ] or images
    else:
        images = [
            image for image in images if image.get("Name") == getattr(series, "name", None)
        ] or images
    pixels = images[0].find("{*}Pixels") if images else None
    return ElementTree.Element("Pixels") if pixels is None else pixels
