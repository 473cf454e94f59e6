"""Write rows of results as CSV, Parquet or lines of JSON."""

import csv
import io
import json
import math
import os
import shutil
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import count, filterfalse
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from entrotex.errors import InputError
from entrotex.io.output import check_target, whole_file
from entrotex.io.tables.reading import read_records
from entrotex.io.text import as_cell

Row = dict[str, Any]
WriteRow = Callable[[Row], None]

_ROWS_AT_ONCE = 500


def check_table_target(target: str | Path | None, inputs: Iterable[str | Path] = ()) -> None:
    """Raise InputError now if `write_table` would refuse `target` after the work is done."""
    if target is None:
        return
    check_target(target, inputs, "table")
    if Path(target).suffix.lower() not in (".csv", ".parquet", ".jsonl", ".txt", ""):
        raise InputError(f"cannot write {target}: a table's name ends in .csv, .parquet or .jsonl")


def write_table(rows: list[Row], target: str | Path | None) -> None:
    """Write `rows` to a .csv, .parquet or .jsonl file, or as CSV to stdout if `target` is None.

    The columns are the rows' keys, in order of appearance. A missing value or None stays empty.

    >>> write_table([{"path": "=1+1.png", "contrast": 0.5}, {"path": "b.png"}], None)
    path,contrast
    '=1+1.png,0.5
    b.png,
    """
    columns = list(dict.fromkeys(name for row in rows for name in row))
    with table_writer(columns, target) as write:
        for row in rows:
            write(row)


@contextmanager
def table_writer(
    columns: Sequence[str], target: str | Path | None, as_json: bool = False
) -> Iterator[WriteRow]:
    """Yield a function that takes one row. On stdout it shows at once; a file appears whole.

    A file's suffix decides its format, and `as_json` that of stdout.
    """
    check_table_target(target)
    if target is None:
        yield (_json_writer if as_json else _csv_writer)(columns, _Stdout())
        return
    with whole_file(target) as draft:
        if draft.suffix.lower() == ".parquet":
            with _parquet_writer(columns, draft) as write:
                yield write
        else:
            with row_writer(columns, draft) as write:
                yield write
        if "predicted" in columns:
            _keep_corrections(Path(target), ("label", "predicted"), _is_relabelled)
        elif "defects" in columns:
            _keep_corrections(Path(target), ("status", "defects", "reason"), _is_overruled)


def _keep_corrections(
    table: Path, columns: tuple[str, ...], is_corrected: Callable[..., bool]
) -> None:
    """Copy a table of answers that is about to be replaced, if a person has changed any."""
    answers = []
    with suppress(InputError), warnings.catch_warnings(action="ignore"):
        answers = read_records(table, dict.fromkeys(columns, ()), columns)
    if any(is_corrected(*(row.cells[name] for name in columns)) for row in answers):
        names = (table.with_stem(f"{table.stem}-corrected-{number}") for number in count(1))
        copy = shutil.copy2(table, next(filterfalse(os.path.lexists, names)))
        warnings.warn(f"{table} had corrected labels, which are kept in {copy}", stacklevel=1)


def _is_relabelled(label: str, predicted: str) -> bool:
    return label not in ("", predicted)


def _is_overruled(status: str, defects: str, reason: str) -> bool:
    """Whether a detector's status no longer follows from the rest of its row."""
    if reason:
        return status not in ("unfamiliar", "error")
    return status != ("defect" if defects.strip("0.") else "ok")


@contextmanager
def row_writer(columns: Sequence[str], path: Path) -> Iterator[WriteRow]:
    """Straight into a file of CSV, or of lines of JSON."""
    with path.open("w", encoding="utf-8", newline="") as file:
        yield (_json_writer if path.suffix.lower() == ".jsonl" else _csv_writer)(columns, file)


class _Stdout:
    """Flushed, and in UTF-8, where Windows would use its local code page for a pipe or a file."""

    def write(self, line: str) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.flush()
            sys.stdout.buffer.write(line.encode())
        else:
            sys.stdout.write(line)
        sys.stdout.flush()


def _csv_writer(columns: Sequence[str], file: TextIO | _Stdout) -> WriteRow:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_csv_cell, columns))
    return lambda row: writer.writerow([_csv_cell(row.get(name)) for name in columns])


def _json_writer(columns: Sequence[str], file: TextIO | _Stdout) -> WriteRow:
    def write(row: Row) -> None:
        file.write(json_line({name: row.get(name) for name in columns}) + "\n")

    return write


def json_line(row: Row) -> str:
    """A row as one line. JSON has no NaN or infinity, so those are null.

    >>> json_line({"path": Path("a.png"), "score": math.nan, "boxes": [[1, 2, 3, 4]]})
    '{"path": "a.png", "score": null, "boxes": [[1, 2, 3, 4]]}'
    """

    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [*map(plain, value)]
        value = value.item() if isinstance(value, np.generic) else value
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return json.dumps({name: plain(value) for name, value in row.items()}, default=str)


def _flat(value: Any) -> Any:
    """A list as one cell: with semicolons between its items, and spaces within those."""
    if not isinstance(value, list):
        return value
    return "; ".join(" ".join(map(str, e)) if isinstance(e, list) else str(e) for e in value)


_TEXTS = str, list, Path
_text_cell = lru_cache(maxsize=256)(as_cell)  # The settings' cells recur in every row.


def _csv_cell(value: Any) -> Any:
    if isinstance(value, float):
        return "NaN" if math.isnan(value) else value
    return _text_cell(_flat(value)) if isinstance(value, _TEXTS) else value


@contextmanager
def _parquet_writer(columns: Sequence[str], path: Path) -> Iterator[WriteRow]:
    """Rows wait as Arrow's columns, which are compact, until all are there to settle the types."""
    import pyarrow
    import pyarrow.parquet

    rows: list[Row] = []
    chunks: dict[str, list[Any]] = {name: [] for name in columns}

    def convert() -> None:
        for name, own in chunks.items():
            own.append(pyarrow.array(_of_one_type([_flat(row.get(name)) for row in rows])))
        rows.clear()

    def write(row: Row) -> None:
        rows.append(row)
        if len(rows) == _ROWS_AT_ONCE:
            convert()

    yield write
    if rows or not any(chunks.values()):
        convert()
    for name, own in chunks.items():
        if len({chunk.type for chunk in own}) > 1:
            values = [value for chunk in own for value in chunk.to_pylist()]
            chunks[name] = [pyarrow.array(_of_one_type(values))]
    table = pyarrow.table({unicode(n): pyarrow.chunked_array(own) for n, own in chunks.items()})
    with path.open("wb") as file:
        pyarrow.parquet.write_table(table, file, row_group_size=16 * _ROWS_AT_ONCE)


def _of_one_type(values: list[Any]) -> list[Any]:
    """A column with any text in it, such as a colour's name, is all text."""
    if any(isinstance(value, str | Path) for value in values):
        return [None if value is None else unicode(value) for value in values]
    return values


def unicode(name: object) -> str:
    """A file's name need not be valid Unicode."""
    return str(name).encode(errors="backslashreplace").decode()
