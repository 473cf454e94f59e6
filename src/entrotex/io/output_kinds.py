"""Tell our own outputs from users' files, so that each writer replaces only its own kind."""

import json
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

import entrotex
from entrotex.errors import InputError
from entrotex.io.formats import FOREIGN_SUFFIXES, identify
from entrotex.io.formats.gis.geopackage import contents
from entrotex.io.recorded import map_settings

# A "map" is any image of ours, a figure too.
OutputKind = Literal["map", "model", "page", "table"]
OUTPUT_KINDS = get_args(OutputKind)

# How our files of objects begin, and how they describe their layers.
GEOJSON_START, LAYER_DESCRIPTION = '{"type": "FeatureCollection", "entrotex": ', "entrotex objects"
# Each of our tables starts with `path` or `group`, and has the columns of one of these kinds.
_RESULT_COLUMNS = (
    {"status", "probability"},
    {"status", "reason"},
    {"pixels", "levels"},
    {"pixels", "entrotex"},
    {"object", "pixels"},
)
_MOST_TYPED_COLUMNS = 500  # The features of a recipe have no fixed names, but are more than this.
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".7z", ".rar")
_SAMPLE_BYTES, _PAGE_END_BYTES = 1 << 18, 256
_PNG_SIGNATURE, _PNG_HEADER_BYTES = b"\x89PNG", 33


def kind_of(path: Path) -> str:
    """One of the `OUTPUT_KINDS`, or else a few words for what the file is."""
    if path.is_dir() or identify(path) or path.suffix.lower() in FOREIGN_SUFFIXES:
        with suppress(InputError):
            if map_settings(path):
                return "map"
        return "folder" if path.is_dir() else "image that entrotex did not make"
    if zipfile.is_zipfile(path):
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            return "model" if "model.npy" in archive.namelist() else "archive or workbook"
    with path.open("rb") as file:
        start = file.read(_SAMPLE_BYTES)
        file.seek(max(path.stat().st_size - _PAGE_END_BYTES, 0))
        end = file.read()
    if path.suffix.lower() == ".svg" and b"<dc:title>entrotex<" in start:
        return "map"
    if start.startswith(b"<!DOCTYPE html>") and b"<footer>Made by entrotex" in end:
        return "page"
    if path.suffix.lower() in (".tif", ".tiff", ".nii", ".png"):  # With no image, it is a stub.
        return "map"
    return "table" if _holds_results(path, start) else "file that entrotex did not make"


def mistaken_file(path: Path) -> InputError | None:
    """The refusal of a model or an archive that was given in place of images."""
    if kind_of(path) == "model":
        return InputError(f"{path} is a model, where images belong; check the order of the names")
    if path.name.lower().endswith(_ARCHIVE_SUFFIXES):
        return InputError(f"{path} is an archive; unpack it, and name the folder")
    return None


def _holds_results(path: Path, start: bytes) -> bool:
    if start.startswith(b"SQLite format 3"):  # Not if somebody has added a layer or a style.
        return set(contents(path, "description").values()) == {LAYER_DESCRIPTION}
    if path.name == "results.md":  # The tables of `reproduce`
        return bool(re.match(rb"## .*\s+\| ", start))
    if start.startswith(GEOJSON_START.encode()):
        return True
    first, *others = _columns(path, start)
    of_any_band = {re.sub(r"_band\d+$", "", name) for name in others}
    return first in ("path", "group") and (
        any(map(of_any_band.issuperset, _RESULT_COLUMNS))
        or len(others) > _MOST_TYPED_COLUMNS
        or "".join(others[:1]).startswith("gaussian_log at ")  # Paper B's recipe has one feature.
    )


def _columns(path: Path, start: bytes) -> list[str]:
    """Of Parquet, of lines of JSON, or of CSV, which a spreadsheet may have saved again."""
    if start.startswith(b"PAR1"):
        import pyarrow.parquet

        with path.open("rb") as file:
            return pyarrow.parquet.read_schema(file).names or [""]
    line = start.partition(b"\n")[0].decode("utf-8-sig", "replace")
    return re.findall(r'"([^"]*)": ', line) or [e.strip('"\r') for e in re.split("[,;\t]", line)]


def sign_picture(path: Path) -> None:
    """Mark a PNG file as ours, whichever library drew it. Other formats record their settings."""
    if path.suffix.lower() != ".png" or not path.read_bytes().startswith(_PNG_SIGNATURE):
        return
    if map_settings(path):
        return
    from PIL import PngImagePlugin

    data, mark = path.read_bytes(), json.dumps({"entrotex": entrotex.__version__})
    with path.open("wb") as file:
        file.write(data[:_PNG_HEADER_BYTES])
        PngImagePlugin.putchunk(file, b"tEXt", b"entrotex\0" + mark.encode())
        file.write(data[_PNG_HEADER_BYTES:])
