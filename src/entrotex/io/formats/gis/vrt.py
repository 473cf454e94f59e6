"""GDAL's virtual rasters: mosaics and stacks of other files, which must be on this machine."""

import re
from pathlib import Path
from xml.etree import ElementTree

from entrotex.arrays.image import Image
from entrotex.errors import InputError
from entrotex.io.formats import Request, check_part, identify

MAX_PARTS = 100_000
_SOURCE_TAGS = ("sourcefilename", "sourcedataset")
_REMOTE = re.compile(r"\s*(\S*/vsi\w+[/?]|\S*\w://)")
_VARIABLE = re.compile(r'(?:NETCDF|HDF5):"(.+)":.+', re.IGNORECASE)


def read(path: Path, request: Request) -> Image:
    from entrotex.io.formats.gis.rasters import read_raster

    parts(path)
    return read_raster(path, "VRT", request)


def parts(path: Path) -> list[Path]:
    """The files that the raster is made of, at any depth. An address among them is refused."""
    found: dict[Path, None] = {}
    waiting = [path]
    while waiting:
        for part in _sources(holder := waiting.pop()):
            if part not in found:
                found[part] = None
                if identify(part) == "gis.vrt":
                    waiting.append(part)
                elif _describes_a_service(part):
                    raise InputError(f"{holder} needs {part}, which holds no pixels of its own")
        if len(found) > MAX_PARTS:
            raise InputError(f"{path} is made of more files than the limit of {MAX_PARTS:,}")
    return list(found)


def _sources(path: Path) -> list[Path]:
    sources = []
    for element in ElementTree.parse(path).iter():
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
