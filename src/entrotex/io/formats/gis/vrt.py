"""GDAL's virtual rasters: mosaics and stacks of other files, which must be on this machine."""

import re
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from entrotex.arrays.image import Image
from entrotex.errors import InputError
from entrotex.io.formats import Request, check_bytes, check_part, identify

MAX_PARTS, MAX_DEPTH, MAX_BYTES = 100_000, 16, 200_000_000
_SOURCE_TAGS = ("sourcefilename", "sourcedataset")
_REMOTE = re.compile(r"\s*(\S*/vsi\w+[/?]|\S*\w://)")
_VARIABLE = re.compile(r'(?:NETCDF|HDF5):"(.+)":.+', re.IGNORECASE)


def read(path: Path, request: Request) -> Image:
    from entrotex.io.formats.gis.rasters import read_raster

    parts(path)
    return read_raster(path, "VRT", request)


def parts(path: Path) -> list[Path]:
    """The files that the raster is made of, at any depth. An address among them is refused."""
    reads: dict[Path, int] = {}

    def count(file: Path, holders: tuple[Path, ...]) -> int:
        """How often GDAL opens a file of pixels for this one. Nested mosaics multiply that."""
        if file in holders or len(holders) > MAX_DEPTH:
            raise InputError(f"{path} holds itself, or mosaics more than {MAX_DEPTH} deep")
        if file not in reads:
            if identify(file) == "gis.vrt":
                within = partial(count, holders=(*holders, file))
                reads[file] = max([1, *(sum(map(within, band)) for band in _sources(file))])
            elif _describes_a_service(file):
                raise InputError(f"{holders[-1]} needs {file}, which holds no pixels of its own")
            else:
                reads[file] = 1
        if reads[file] > MAX_PARTS:
            raise InputError(f"{path} is made of more files than the limit of {MAX_PARTS:,}")
        return reads[file]

    count(path, ())
    return [file for file in reads if file != path]


def _sources(path: Path) -> list[list[Path]]:
    """The files that each band names, and those that each other part of the raster does."""
    check_bytes(path, MAX_BYTES, "a VRT")
    return [_named_in(section, path) for section in ElementTree.parse(path).getroot()]


def _named_in(section: ElementTree.Element, path: Path) -> list[Path]:
    sources = []
    for element in section.iter():
        text, tag = (element.text or "").strip(), element.tag.lower()
        attributes = {name.lower(): value for name, value in element.items()}
        # Metadata may cite a page, but that of geolocation names datasets.
        is_note = tag == "mdi" and not attributes.get("key", "").endswith("_DATASET")
        if _REMOTE.match(text) and not is_note and tag != "description":
            raise InputError(
                f"{path} names {text[:200]}, and entrotex reads only plain files on this machine; "
                "make a GeoTIFF of it with gdal_translate"
            )
        if tag in _SOURCE_TAGS:
            name = variable[1] if (variable := _VARIABLE.fullmatch(text)) else text
            folder = path.parent if attributes.get("relativetovrt", "0") != "0" else Path()
            sources.append(check_part(path, folder / name).resolve())
    return sources


def _describes_a_service(path: Path) -> bool:
    """GDAL takes XML and JSON for the addresses of tile servers and catalogues."""
    with path.open("rb") as file:
        return bool(re.match(rb'\W*(<[?A-Za-z]{3}|\{\s*")', file.read(64)))
