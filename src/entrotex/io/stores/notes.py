"""The sidecar in which a GIS finds what a map's own format cannot hold."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

from entrotex.arrays.place import Place
from entrotex.io.text import plain


def write_gis_notes(path: Path, classes: Mapping[int, str], place: Place | None = None) -> None:
    """GDAL's .aux.xml file: the names of any classes, and a `place` that the format cannot hold."""
    notes = ElementTree.Element("PAMDataset")
    geo = (place and place.geo) or {}
    if geo.get("transform"):
        ElementTree.SubElement(notes, "SRS").text = geo["crs"].to_wkt() if geo["crs"] else ""
        numbers = map(repr, geo["transform"].to_gdal())
        ElementTree.SubElement(notes, "GeoTransform").text = ", ".join(numbers)
    elif geo.get("gcps"):
        crs = geo["crs"].to_wkt() if geo["crs"] else ""
        points = ElementTree.SubElement(notes, "GCPList", Projection=crs)
        for point in geo["gcps"]:
            where = {"Pixel": point.col, "Line": point.row, "X": point.x, "Y": point.y}
            ElementTree.SubElement(points, "GCP", {key: repr(at) for key, at in where.items()})
    band = ElementTree.SubElement(notes, "PAMRasterBand", band="1")
    names = ElementTree.SubElement(band, "CategoryNames")
    for value in range(max(classes, default=-1) + 1):
        ElementTree.SubElement(names, "Category").text = plain(classes.get(value, ""))
    Path(f"{path}.aux.xml").write_bytes(ElementTree.tostring(notes, "utf-8"))
