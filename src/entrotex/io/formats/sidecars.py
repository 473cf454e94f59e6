"""The small files that a GIS keeps beside a raster."""

import os
import re
from pathlib import Path

# What matters in an .aux.xml file. Most hold only statistics.
_MEANINGFUL = re.compile(rb"<(SRS|GeoTransform|GCPList|NoDataValue|Scale|Offset|GeodataXform)\b")


def sidecars(path: Path) -> list[Path]:
    """Those that exist: the world file, the CRS, the mask and GDAL's notes."""
    kind = path.suffix.lstrip(".")
    endings = (f"{kind[:1]}{kind[-1:]}w", f"{kind}w", "wld", "prj")
    names = [f"{path.stem}.{case(end)}" for end in endings for case in (str.lower, str.upper)]
    names += [f"{path.name}.aux.xml", f"{path.name}.msk"]
    return [path.parent / name for name in names if os.path.isfile(path.parent / name)]  # noqa: PTH113


def is_placed_beside(path: Path) -> bool:
    """Whether a sidecar says where the pixels lie, which are missing or what they measure."""
    return any(
        _MEANINGFUL.search(each.read_bytes()) if each.suffix == ".xml" else True
        for each in sidecars(path)
    )
