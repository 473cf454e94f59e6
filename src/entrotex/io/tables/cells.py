"""Split a CSV, Excel or Parquet file into cells of text."""

import codecs
import csv
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from entrotex.errors import InputError
from entrotex.io.text import from_cell

MAX_BYTES = 500_000_000
PARQUET_BATCH = 256
SEPARATORS = ",;\t|"

Cells = list[str]
# Stands for a row whose quote is left open.
MISQUOTED = ["\0misquoted"]


def readings(table: Path) -> Iterator[Iterator[Cells]]:
    """Each way to see the file as rows: by each sheet or separator. Only one shows a header."""
    if table.exists() and not table.is_file():
        raise InputError(f"{table} is not a file")
    _check_bytes(table, table.stat().st_size)
    data = table.read_bytes()
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{table} is an old or locked Excel file; save it as .xlsx or CSV")
    if data.startswith(b"PK\x03\x04"):
        return _sheets(table, data)
    if data.startswith(b"PAR1"):
        return iter([_parquet_rows(table, data)])
    # Bytes that are not UTF-8 are kept as they are: they matter only in a cell that is used.
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf16 else "utf-8-sig", "surrogateescape")
    return (_split(text, separator) for separator in SEPARATORS)


def _check_bytes(table: Path, unpacked: int) -> None:
    if unpacked > MAX_BYTES:
        raise InputError(f"{table} is over the limit of {MAX_BYTES // 10**6} MB for a table")


def _split(text: str, separator: str) -> Iterator[Cells]:
    # Strictly, or a quote that is left open would swallow the rows below it.
    lines = io.StringIO(text, newline="")
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        try:
            yield from (list(map(from_cell, row)) for row in rows)
            return
        except csv.Error:
            yield MISQUOTED


def _sheets(table: Path, data: bytes) -> Iterator[Iterator[Cells]]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_bytes(table, sum(member.file_size for member in archive.infolist()))
    for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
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


def _parquet_rows(table: Path, data: bytes) -> Iterator[Cells]:
    import pyarrow.parquet

    file, unpacked = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data)), 0
    yield file.schema_arrow.names
    # A few rows at a time: a value that recurs is stored once, so the file's size says little.
    for batch in file.iter_batches(PARQUET_BATCH):
        _check_bytes(table, unpacked := unpacked + batch.nbytes)
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            yield ["" if value is None else str(value) for value in row]
