"""What a GeoPackage holds, without the time that GDAL takes to start."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal


def contents(path: Path, fact: Literal["data_type", "description"]) -> dict[str, str]:
    """That fact of each layer, by its name. Empty for any other file."""
    address = f"{path.absolute().as_uri()}?immutable=1"
    unreadable = sqlite3.Error, UnicodeDecodeError  # An error's message quotes damaged bytes.
    with suppress(*unreadable), closing(sqlite3.connect(address, uri=True)) as package:
        return dict(package.execute(f"SELECT table_name, {fact} FROM gpkg_contents"))
    return {}
