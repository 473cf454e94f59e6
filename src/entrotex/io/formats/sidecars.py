"""The small files that a GIS keeps beside a raster."""

import os
import re
from pathlib import Path

from entrotex.io.formats import check_bytes

MAX_BYTES = 100_000_000
_ENDINGS = ("w", ".wld", ".aux.xml", ".msk", ".shp")  # A world file's ends in a w.
# What matters in an .aux.xml file. Most hold only statistics.
_MEANINGFUL = re.compile(rb"<(SRS|GeoTransform|GCPList|NoDataValue|Scale|Offset|GeodataXform)\b")


def sidecars(path: Path) -> list[Path]:
    """Those that exist: the world file, the CRS, the mask and GDAL's notes; a shapefile's rest."""
    kind = path.suffix.lstrip(".").lower()
    if kind == "shp":
        return _existing(path, path.stem, ("shx", "dbf", "prj", "cpg"))
    found = _existing(path, path.stem, (f"{kind[:1]}{kind[-1:]}w", f"{kind}w", "wld"))
    if found and not _existing(path, path.stem, ("shp",)):  # Else the CRS is the shapefile's.
        found += _existing(path, path.stem, ("prj",))
    return found + _existing(path, path.name, ("aux.xml", "msk"))


def may_hold_sidecars(folder: Path) -> bool:
    """One listing, where asking about each of many small pictures takes longer than decoding it."""
    names = os.listdir(folder)  # noqa: PTH208  (quicker)
    return any(name.lower().endswith(_ENDINGS) for name in names)


def sidecar_bytes(sidecar: Path) -> bytes:
    check_bytes(sidecar, MAX_BYTES, "a sidecar")
    return sidecar.read_bytes()


def is_placed_beside(path: Path) -> bool:
    """Whether a sidecar says where the pixels lie, which are missing or what they measure."""
    return any(
        each.suffix.lower() != ".xml" or _MEANINGFUL.search(sidecar_bytes(each))
        for each in sidecars(path)
    )


def _existing(path: Path, stem: str, endings: tuple[str, ...]) -> list[Path]:
    """This runs for every small file, so it makes no Path and no exception for a missing one."""
    start, found = str(path).removesuffix(path.name) + stem, []
    for ending in endings:
        for name in (f"{start}.{ending}", f"{start}.{ending.upper()}"):
            if os.access(name, os.F_OK) and Path(name).is_file():
                found.append(Path(name))
                break
    return found
