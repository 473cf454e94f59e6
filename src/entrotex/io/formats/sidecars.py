"""The small files that a GIS keeps beside a raster."""

import os
import re
from pathlib import Path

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


def is_placed_beside(path: Path) -> bool:
    """Whether a sidecar says where the pixels lie, which are missing or what they measure."""
    return any(
        each.suffix.lower() != ".xml" or _MEANINGFUL.search(each.read_bytes())
        for each in sidecars(path)
    )


def _existing(path: Path, stem: str, endings: tuple[str, ...]) -> list[Path]:
    start = os.path.join(path.parent, stem)  # noqa: PTH118  (this runs for every small file)
    spellings = ((f"{start}.{end}", f"{start}.{end.upper()}") for end in endings)
    names = (next(filter(os.path.isfile, each), None) for each in spellings)
    return [Path(name) for name in names if name]
