"""Read back the settings that our maps and tables record."""

import re
from pathlib import Path

from entrotex.errors import InputError
from entrotex.io.formats import identify, reading
from entrotex.io.recorded import Settings, map_settings, parsed
from entrotex.io.tables.reading import Record, read_records

_NUMERIC = ("levels", "bin_width", "range_low", "range_high")


def read_settings(path: Path) -> list[Settings]:
    """A map's settings, or each row of a table with its numbers parsed and no empty cells."""
    if settings := map_settings(path):
        return [settings]
    with reading(path):
        if path.is_dir() or identify(path):
            raise InputError(f"{path} records no settings: it is not a map that entrotex wrote")
    records = read_records(path, {"path": (), "levels": ()}, required=("path", "levels"))
    return list(map(_row_settings, records))


def _row_settings(record: Record) -> Settings:
    cells = (record.others | record.cells).items()
    row = {re.sub(r"[ -]", "_", name.lower()): parsed(cell) for name, cell in cells if cell}
    for name, value in row.items():
        # A spreadsheet may have saved them in its own language, and 1,200 could mean two things.
        if name.startswith(_NUMERIC) and isinstance(value, str):
            raise InputError(f"{record}: its {name}, {value!r}, is no plain number such as 1200.5")
    return row
