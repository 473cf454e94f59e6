"""Read back the settings that our maps and tables record."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from entrotex.errors import InputError
from entrotex.io.formats import first_bytes, identify, read_errors

if TYPE_CHECKING:
    from entrotex.io.tables.reading import Record

Settings = dict[str, Any]

_NUMERIC = ("levels", "bin_width", "range_low", "range_high")


def map_settings(path: Path) -> Settings | None:
    """The settings in a map or picture that entrotex wrote, or None for any other file."""
    with read_errors(path):
        texts = _descriptions(path)
    for text in texts:
        settings = parsed(text)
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
                return [file.pages.first.description, (file.imagej_metadata or {}).get("Info", "")]
        case "nifti":
            from entrotex.io.formats import nifti

            with nifti.open_nifti(path) as stream:
                header = nifti.read_header(stream)
            return [each.content.decode(errors="replace") for each in header.extensions]
        case "picture":
            from PIL import PngImagePlugin

            from entrotex.io.formats.picture import PNG_SIGNATURE, open_picture

            if first_bytes(path).startswith(PNG_SIGNATURE):
                with open_picture(path) as png, PngImagePlugin.PngImageFile(png) as picture:
                    return [picture.info.get("entrotex", "")]
    return []


def parsed(text: str) -> Any:
    """What `text` is in JSON, or else the text."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def read_settings(path: Path) -> list[Settings]:
    """A map's settings, or each row of a table with its numbers parsed and no empty cells."""
    from entrotex.io.tables.reading import read_records  # Tables, as outputs, import this module.

    if settings := map_settings(path):
        return [settings]
    with read_errors(path):
        if path.is_dir() or identify(path):
            raise InputError(f"{path} records no settings: it is not a map that entrotex wrote")
    records = read_records(path, {"path": ()}, required=("path",))
    return list(map(_row_settings, records))


def recorded_options(path: Path) -> Settings | None:
    """The options that made one of our maps or tables; None if it is neither by its name."""
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        return None
    if path.suffix and (settings := map_settings(path)):
        found = {settings.get("settings", "")}
    elif path.suffix.lower() in (".csv", ".parquet", ".jsonl", ".xlsx"):
        from entrotex.io.tables.reading import read_records

        records = read_records(path, {"settings": ()}, required=("settings",))
        found = {record.cells["settings"] for record in records}
    else:
        return None
    if len(found) > 1:
        raise InputError(f"the rows of {path} have different settings; keep those of one run")
    if not isinstance(options := parsed(str(found.pop())), dict):
        raise InputError(f"{path} records no options that can be used again")
    return options


def _row_settings(record: "Record") -> Settings:
    cells = (record.others | record.cells).items()
    row = {re.sub(r"[ -]", "_", name.lower()): parsed(cell) for name, cell in cells if cell}
    for name, value in row.items():
        # A spreadsheet may have saved them in its own language, and 1,200 could mean two things.
        if name.startswith(_NUMERIC) and isinstance(value, str):
            raise InputError(
                f"{record}: its {name}, {value!r}, is not a plain number such as 1200.5"
            )
    return row
