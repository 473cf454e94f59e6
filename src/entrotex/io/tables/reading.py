"""Read the named columns of a table, as people and spreadsheets save it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from entrotex.errors import InputError
from entrotex.io.formats import read_errors
from entrotex.io.tables.cells import MISQUOTED, Cells, check_cells, readings

TITLE_ROWS = 50

# For each column that is sought, the other headings that it may have.
Headings = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Record:
    """One row: the `cells` of the columns that were sought and found, and the `others`."""

    table: Path
    row: int
    cells: dict[str, str]
    others: dict[str, str]

    def __str__(self) -> str:
        return f"{self.table}, row {self.row}"

    def filled(self, column: str) -> str:
        """A cell that must hold one line."""
        cell = self.cells[column]
        if not cell:
            raise InputError(f"{self} has no {column}; fill it in or drop the row")
        if "\n" in cell or "\r" in cell:
            raise InputError(f"{self}: the {column} spans several lines; close its quotes")
        return cell


def read_records(table: Path, headings: Headings, required: Sequence[str]) -> list[Record]:
    """The rows below the header, which is the first row that names the `required` columns."""
    with read_errors(table):
        candidates = (_records(rows, table, headings, required) for rows in readings(table))
        found = [records for records in candidates if records is not None]
    columns = " and ".join(map(repr, required))
    if not found:
        raise InputError(f"{table} has no header row with the columns {columns}")
    if len(found) > 1:
        raise InputError(f"{table} holds {len(found)} tables with {columns}; keep only one")
    if not found[0]:
        raise InputError(f"{table} has no rows below its header")
    return found[0]


def _records(
    rows: Iterator[Cells], table: Path, headings: Headings, required: Sequence[str]
) -> list[Record] | None:
    """None if no header turns up among the first rows."""
    numbered = enumerate(([cell.strip().rstrip("\0") for cell in row] for row in rows), start=1)
    for number, header in numbered:
        places = _places(header, headings)
        if places.keys() >= {*required}:
            break
        if number > TITLE_ROWS:
            return None
    else:
        return None
    for name, matches in places.items():
        if len(matches) > 1:
            rivals = " and ".join(repr(header[index]) for index in matches)
            raise InputError(f"{table}: {rivals} could both be the {name}; name only one '{name}'")
    sought = {name: matches[0] for name, matches in places.items()}
    others: dict[str, int] = {}
    for at, name in enumerate(header):
        if name and at not in sought.values():  # A heading that recurs gets its column's number.
            others[f"{name}_{at + 1}" if name in others else name] = at

    # An unnamed column at the end would hide the second half of a name that was split.
    width = max(index for index, name in enumerate(header) if name) + 1
    records = []
    for number, cells in numbered:
        check_cells(table, number, max(width, len(cells)))
        if not any(cells) or cells == header:
            continue
        if cells == MISQUOTED:
            raise InputError(
                f"{table}, row {number} has a quote that does not close at a cell's end"
            )
        if any(cells[width:]):
            raise InputError(
                f"{table}, row {number} has more cells than the header; "
                "name every column, and put quotes around a name that holds the separator"
            )
        cells += [""] * width
        parts = ({name: cells[at] for name, at in part.items()} for part in (sought, others))
        records.append(Record(table, number, *parts))
    return records


def _places(cells: Cells, headings: Headings) -> dict[str, list[int]]:
    """The cells that could head each column. Its own name goes before its other headings."""
    words = list(map(_word, cells))
    places = {}
    for name, spellings in headings.items():
        wanted = [_word(name)] if _word(name) in words else list(map(_word, spellings))
        if matches := [index for index, word in enumerate(words) if word in wanted]:
            places[name] = matches
    return places


def _word(heading: str) -> str:
    return "".join(filter(str.isalnum, heading.casefold())).removesuffix("s")
