"""Split a file of CSV, Excel, Parquet or lines of JSON into cells of text."""

import codecs
import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path

from entrotex.errors import InputError
from entrotex.io.formats import check_bytes, first_bytes
from entrotex.io.text import from_cell, readable

MAX_BYTES = 500_000_000
MAX_ROWS, MAX_CELLS = 2**20, 50_000_000  # The rows are as many as Excel has.
PARQUET_BATCH = 256
SEPARATORS = ",;\t|"

Cells = list[str]
# Stands for a row whose quote is left open.
MISQUOTED = ["\0misquoted"]


def readings(table: Path) -> Iterator[Iterator[Cells]]:
    """Each way to see the file as rows: by each sheet or separator. Only one shows a header."""
    if table.exists() and not table.is_file():
        raise InputError(f"{table} is not a file")
    start = first_bytes(table)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{table} is an old or locked Excel file; save it as .xlsx or CSV")
    if start.startswith(b"PK\x03\x04"):
        return _sheets(table)
    check_bytes(table, MAX_BYTES, "a table")
    if start.startswith(b"PAR1"):
        return iter([_parquet_rows(table)])
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = table.read_bytes().decode("utf-16" if is_utf16 else "utf-8-sig", "surrogateescape")
    check_cells(table, text.count("\n"), 1)
    if re.match(r'\s*{\s*"', text):
        return iter([_json_rows(text)])
    if readable(text) != text:
        warnings.warn(
            f"{table} is not in UTF-8, so it is read as Windows-1252; if it is in another "
            "code page, save it as 'CSV UTF-8' or as .xlsx",
            stacklevel=1,
        )
    return (_split(text, separator) for separator in SEPARATORS)


def check_cells(table: Path, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{table} is over the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells; split it"
        )


def _split(text: str, separator: str) -> Iterator[Cells]:
    # Strictly, or a quote that is left open would swallow the rows below it.
    lines = io.StringIO(text, newline="")
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        try:
            yield from ([from_cell(readable(cell)) for cell in row] for row in rows)
            return
        except csv.Error:
            yield MISQUOTED


def _json_rows(text: str) -> Iterator[Cells]:
    """The keys of all the lines are the header, since a line may leave out an empty cell."""
    lines = list(filter(str.strip, io.StringIO(text, newline=None)))
    yield (header := list({name: None for line in lines for name in json.loads(line)}))
    for row in map(json.loads, lines):
        yield ["" if row.get(name) is None else str(row[name]) for name in header]


def _sheets(table: Path) -> Iterator[Iterator[Cells]]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(table) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
    if not any(name.startswith("xl/") and name.endswith("workbook.xml") for name in sizes):
        raise InputError(f"{table} is not an Excel workbook; save a table as .xlsx or CSV")
    check_bytes(table, MAX_BYTES, "a table", sum(sizes.values()))
    content = io.BytesIO(table.read_bytes())  # Given a name, openpyxl would go by its suffix.
    for sheet in load_workbook(content, read_only=True, data_only=True).worksheets:
        # Some programs store a wrong size, which would cut the table short.
        sheet.reset_dimensions()
        yield ([_shown(cell.value, cell.number_format) for cell in row] for row in sheet.rows)


def _shown(value: object, number_format: str | None) -> str:
    """A cell as Excel shows it: the number 7 in the format 000 reads 007."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and re.fullmatch(r"0+(\.0+)?", number_format or ""):
        pattern = str(number_format)
        return f"{value:0{len(pattern)}.{len(pattern.partition('.')[2])}f}"
    return "" if value is None else from_cell(str(value).removesuffix(" 00:00:00"))


def _parquet_rows(table: Path) -> Iterator[Cells]:
    import pyarrow.parquet

    file, unpacked = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(table.read_bytes())), 0
    check_cells(table, file.metadata.num_rows, len(file.schema_arrow))
    yield file.schema_arrow.names
    # A few rows at a time: a value that recurs is stored once, so the file's size says little.
    for batch in file.iter_batches(PARQUET_BATCH):
        check_bytes(table, MAX_BYTES, "a table", unpacked := unpacked + batch.nbytes)
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            yield ["" if value is None else str(value) for value in row]
