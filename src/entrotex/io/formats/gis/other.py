"""ENVI, ERDAS Imagine and GDAL's other rasters that are plain files on a disk.

Only the drivers that are named here open a file, and none of them speaks to a server. This module
also tells their files apart, for which it does not import GDAL.
"""

import math
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.errors import InputError
from entrotex.io.formats import (
    RAW_SUFFIXES,
    Request,
    check_bytes,
    check_part,
    cut_short,
    first_bytes,
)
from entrotex.io.formats.axes import band_names
from entrotex.io.formats.gis import geopackage
from entrotex.io.formats.payload import MAX_HEADER_BYTES
from entrotex.io.formats.sidecars import sidecars
from entrotex.io.formats.stacks import series_index, several_series

if TYPE_CHECKING:
    from entrotex.io.formats.gis.gdal import Dataset

_BY_SIGNATURE = {
    "HFA": rb"EHFA_HEADER_TAG",
    "AAIGrid": rb"(?i)\s*(ncols|nrows)\s+\d",
    "GRASSASCIIGrid": rb"north:\s*[-\d]",
    "NITF": rb"(NITF0|NSIF0)\d",
    # Not if it is laid out by FILE, in which a band may be any other dataset.
    "PCIDSK": rb"PCIDSK  .{352}(BAND|PIXEL)",
    "ERS": rb"\s*DatasetHeader\s+Begin",
    "GRIB": rb"GRIB...[\1\2]",
    "DTED": rb"UHL1\d",
    "GSAG": rb"DSAA\s",
    "GSBG": rb"DSBB",
    "GS7BG": rb"DSRB",
    "RRASTER": rb"\[general\].*\[georeference\]",
    "PCRaster": rb"RUU CROSS SYSTEM MAP FORMAT",
    "LAN": rb"HEAD74",
    "BT": rb"binterr1",
    "HF2": rb"HF2\0",
}
_BY_SUFFIX = {".hgt": "SRTMHGT", ".dem": "USGSDEM", ".xyz": "XYZ"}
# The suffix of bare pixels, with that of the header beside them and the driver.
_BY_HEADER = {".rst": (".rdc", "RST"), ".sdat": (".sgrd", "SAGA")}
# Files with a raster's stem that may hold its header, its CRS or its pixels.
_COMPANIONS = ("", ".prj", ".ige", ".rdc", ".ref", ".sgrd", ".gri")
_HEADERS = {
    "ENVI": rb"(\xef\xbb\xbf)?\s*ENVI\b",
    "EHdr": rb"(?im).*^\s*(ncols|nrows)\s+\d",
    "Analyze": rb"\x5c\x01\0\0|\0\0\x01\x5c",  # And NIfTI in two files, which has the same header.
}
# What programs call a band that has no name. GDAL adds any wavelength in brackets.
_PLACEHOLDER = re.compile(r"^(?:band|layer)[ _]?\d+(?: \((.*)\))?$", re.IGNORECASE)


def driver_of(path: Path, start: bytes) -> str | None:
    """The name of GDAL's driver for a file whose first bytes are `start`, if it is one of these."""
    suffix = path.suffix.lower()
    if start.startswith(b"SQLite format 3"):
        return "GPKG" if _raster_tables(path) else None
    if suffix == ".hdr":
        return _matching(_HEADERS, start)
    if driver := _matching(_BY_SIGNATURE, start):
        return driver
    if header := header_of(path):
        return _matching(_HEADERS, first_bytes(header))
    for data, (other, driver) in _BY_HEADER.items():
        if suffix in (data, other) and all(_beside(path.with_suffix(""), s) for s in (data, other)):
            return driver
    return _BY_SUFFIX.get(suffix)


def header_of(path: Path) -> Path | None:
    """The .hdr file that describes the bare pixels in `path`."""
    is_raw = path.suffix.lower() in ("", *RAW_SUFFIXES)
    return _beside(path, ".hdr") or (_beside(path.with_suffix(""), ".hdr") if is_raw else None)


def read(path: Path, request: Request) -> Image:
    from entrotex.io.formats.gis.gdal import offline
    from entrotex.io.formats.gis.rasters import read_dataset

    dataset = _dataset(path, request.series)
    image = read_dataset(dataset, request)
    with dataset.open() as file, offline():
        if dataset.driver == "ENVI":
            _check_complete(dataset.path, file)
        # Among a cube's many bands, the three that a viewer shows first keep their own names.
        if image.band_count == file.count > 1 and not image.is_colour:
            names = [_PLACEHOLDER.sub(r"\1", name or "") for name in file.descriptions]
            image = replace(image, bands=band_names(names))
    return image


def parts(path: Path) -> list[Path]:
    """The header, the pixels and their sidecars. To list them, GDAL would open any overviews."""
    named = _dataset(path).path
    beside = [_beside(named.with_suffix(""), suffix) for suffix in _COMPANIONS]
    found = {named, header_of(named), *beside, *sidecars(named)} - {path.absolute()}
    return sorted(filter(None, found))


def _dataset(path: Path, series: str | None = None) -> "Dataset":
    from entrotex.io.formats.gis.gdal import Dataset

    driver, suffix = str(driver_of(path, first_bytes(path))), path.suffix.lower()
    if driver == "Analyze":
        raise InputError(f"{path} is half of an Analyze or NIfTI pair; save it as one .nii file")
    if driver == "ERS":
        _check_ers(path)
    if driver == "GPKG":
        names = _raster_tables(path)
        if names[1:] and series is None:
            raise several_series(path, names)
        table = names[series_index(path, names, series or "1")]
        return Dataset(path.absolute(), driver, options=(("TABLE", table),))
    data = [each for each, (header, _) in _BY_HEADER.items() if header == suffix]
    if suffix == ".hdr" or data:
        path = _pixels_of(path, data or ["", *RAW_SUFFIXES])
    if header := header_of(path):
        check_bytes(header, MAX_HEADER_BYTES, "a header")
    return Dataset(path.absolute(), driver)


def _pixels_of(header: Path, suffixes: list[str]) -> Path:
    """GDAL opens a raster by its pixels, and users often name its header."""
    found = [path for suffix in suffixes if (path := _beside(header.with_suffix(""), suffix))]
    if not found:
        raise InputError(f"{header} is a header, and no file of pixels of that name lies beside it")
    if found[1:]:
        raise InputError(f"{header} may describe {found[0]} or {found[1]}; name the one to read")
    return found[0]


def _beside(path: Path, suffix: str) -> Path | None:
    names = (f"{path}{suffix}", f"{path}{suffix.upper()}")
    return next((Path(name) for name in names if os.path.isfile(name)), None)  # noqa: PTH113


def _matching(signatures: dict[str, bytes], start: bytes) -> str | None:
    matches = (name for name, magic in signatures.items() if re.match(magic, start, re.DOTALL))
    return next(matches, None)


def _raster_tables(path: Path) -> list[str]:
    """Those of a GeoPackage that holds no polygons. With polygons, it is a mask."""
    kinds = geopackage.contents(path, "data_type")
    rasters = [name for name, kind in kinds.items() if kind in ("tiles", "2d-gridded-coverage")]
    return [] if "features" in kinds.values() else rasters


def _check_ers(path: Path) -> None:
    """ER Mapper's header may stand for any other dataset. Only its own bare pixels are read."""
    check_bytes(path, MAX_HEADER_BYTES, "a header")
    text = path.read_text("latin-1")
    if re.search(r"(?i)DataFile|DataSetType\s*=(?!\s*ERStorage\s)", text):
        raise InputError(f"{path} stands for another dataset; name that, or make a GeoTIFF of it")
    check_part(path, path.with_suffix(""))


def _check_complete(path: Path, file: Any) -> None:
    """GDAL fills what is missing from ENVI's pixels with zeros."""
    header = file.tags(ns="ENVI")
    size = math.prod(file.shape) * file.count * np.dtype(file.dtypes[0]).itemsize
    is_packed = header.get("file_compression", "0") != "0"
    if not is_packed and path.stat().st_size < int(header.get("header_offset", 0)) + size:
        raise cut_short(path)
