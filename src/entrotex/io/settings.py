"""Read back the settings that our maps and tables record."""

import json
from pathlib import Path
from typing import Any

from entrotex.errors import InputError
from entrotex.io.formats import identify, reading

Settings = dict[str, Any]


def read_settings(path: Path) -> list[Settings]:
    """A map's settings, or each row of a table with its numbers parsed and no empty cells."""
    from entrotex.io.tables.reading import read_records

    if settings := map_settings(path):
        return [settings]
    with reading(path):
        if path.is_dir() or identify(path):
            raise InputError(f"{path} records no settings: it is not a map that entrotex wrote")
    records = read_records(path, {"path": (), "levels": ()}, required=("path", "levels"))
    return [
        {name: _parsed(cell) for name, cell in record.others.items() | record.cells.items() if cell}
        for record in records
    ]


def map_settings(path: Path) -> Settings | None:
    """The settings in a map or picture that entrotex wrote, or None for any other file."""
    with reading(path):
        texts = _descriptions(path)
    for text in texts:
        settings = _parsed(text)
        if isinstance(settings, dict):
            settings = settings.get("attributes", settings)  # Zarr's are one level down.
            if "entrotex" in settings:
                return settings
    return None


def _descriptions(path: Path) -> list[str]:
    """The places where each format keeps free text."""
    if path.is_dir():
        return [each.read_text(encoding="utf-8") for each in path.glob("zarr.json")]
    match identify(path):
        case "tiff":
            import tifffile

            with tifffile.TiffFile(path) as file:
                return [file.pages.first.description]
        case "nifti":
            from entrotex.io.formats import nifti

            with nifti.open_nifti(path) as stream:
                header = nifti.read_header(stream)
            return [each.content.decode(errors="replace") for each in header.extensions]
        case "picture":
            from PIL import PngImagePlugin

            if path.suffix.lower() == ".png":
                with PngImagePlugin.PngImageFile(path) as picture:
                    return [picture.info.get("entrotex", "")]
    return []


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
