"""Read the names that a user gives to the classes of label images, as text or as a table."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from entrotex.errors import InputError
from entrotex.io.formats import read_errors
from entrotex.io.tables.cells import MISQUOTED, Cells, readings
from entrotex.io.tables.reading import Record

MAX_ROWS = 100_000
# A label is a whole number or a colour.
LABEL = r"-?\d+(?:[.,]0+|(?:\.\d+)?[eE]\+?0\d)?|#[0-9a-fA-F]{6}"
# Headings in lower case, without spaces or a plural's s. The earlier ones are preferred.
NAME_HEADINGS = ("name", "classname", "labelname", "class", "classe", "category", "label")
LABEL_HEADINGS = ("value", "pixelvalue", "label", "classid", "class", "code", "id")

# The filled rows of a table, by their numbers.
Rows = dict[int, Cells]


def read_class_names(given: str) -> list[str] | dict[str, str]:
    """The names of the classes 1, 2, 3 and so on, or else a name for each label.

    `given` is a table's path, or entries between commas, each NAME or each LABEL=NAME.

    >>> read_class_names("water, town"), read_class_names("5=water,#ff0000=town")
    (['water', 'town'], {'5': 'water', '#ff0000': 'town'})
    """
    if os.path.isfile(given):  # noqa: PTH113  (false for any bad name)
        return _from_table(Path(given))
    if "," not in given and "=" not in given:
        raise InputError(f"`classes` is {given}; give names with commas between, or their file")
    return _from_entries([entry.strip() for entry in given.split(",") if entry.strip()])


def _from_entries(entries: list[str]) -> list[str] | dict[str, str]:
    # "1 water" is a label and a name in a list that counts from 0 or 1, but "10 mm" is a name.
    is_counted = bool(entries) and re.match(r"[01]\.?\s", entries[0])
    numbered = rf"({LABEL})\s*{'[:. ]' if is_counted else ':'}(.+)"
    for pattern in (r"([^=]+)=(.+)", numbered):
        pairs = [match for entry in entries if (match := re.fullmatch(pattern, entry))]
        if pairs and len(pairs) == len(entries):
            return _by_label([(pair[1].strip(), pair[2].strip()) for pair in pairs])
    return entries


def _by_label(pairs: list[tuple[str, str]]) -> dict[str, str]:
    names: dict[str, str] = {}
    for label, name in pairs:
        if re.fullmatch(LABEL, label) and not label.startswith("#"):
            label = str(round(float(label.replace(",", "."))))
        if names.setdefault(label, name) != name:
            raise InputError(f"`classes` calls {label} both {names[label]} and {name}")
    return names


def _from_table(table: Path) -> list[str] | dict[str, str]:
    with read_errors(table):
        candidates = [rows for each in readings(table) if (rows := _filled(table, each))]
    if not candidates:
        raise InputError(f"{table} holds no names of classes")
    # Of the sheets or separators, the one that shows labels, or else a header, or else whole lines.
    rows = max(
        candidates,
        key=lambda rows: (
            sum(map(_has_label, rows.values())),
            _header_row(rows) is not None,
            -max(sum(map(bool, cells)) for cells in rows.values()),
            max(map(len, rows.values())),
        ),
    )
    start = _header_row(rows) or 0
    header = rows.get(start, [])
    if sum(map(bool, header)) == 1 and _word("".join(header)) not in NAME_HEADINGS:
        header = []  # It is a title.
    body = {number: cells for number, cells in rows.items() if number > start and cells != header}
    if not body:
        raise InputError(f"{table} has no rows below its header")
    if MISQUOTED in body.values():
        raise InputError(f"{table} has a quote that does not close at a cell's end")
    return _from_columns(table, header, body)


def _from_columns(table: Path, header: Cells, body: Rows) -> list[str] | dict[str, str]:
    first = next(iter(body.values()))
    # A column without a heading is the index that pandas and R write.
    columns = [at for at, cell in enumerate(header or first) if cell]
    counts = Counter(
        at for cells in body.values() for at, cell in enumerate(cells) if re.fullmatch(LABEL, cell)
    )
    of_labels = [at for at in columns if 2 * counts[at] >= len(body)]
    of_names = [at for at in columns if at not in of_labels] or columns[-1:]
    name_at = _preferred(of_names, header, NAME_HEADINGS)
    of_labels = [at for at in of_labels if at != name_at]
    label_at = _preferred(of_labels, header, LABEL_HEADINGS) if of_labels else None

    pairs = []
    for number, cells in body.items():
        padded = dict(enumerate(cells))
        record = Record(table, number, {"name": padded.get(name_at, "")}, {})
        label = "" if label_at is None else padded.get(label_at, "")
        if label_at is not None and not re.fullmatch(LABEL, label):
            raise InputError(
                f"{record} has no number or #rrggbb colour; fill it in or drop the row"
            )
        if any(cells[len(header or first) :]):
            raise InputError(f"{record} has too many cells; put quotes around its name")
        pairs.append((label, record.filled("name")))
    return _from_entries([name for _, name in pairs]) if label_at is None else _by_label(pairs)


def _filled(table: Path, rows: Iterator[Cells]) -> Rows:
    stripped = ([cell.strip().rstrip("\0") for cell in row] for row in islice(rows, MAX_ROWS))
    filled = {
        number: cells
        for number, cells in enumerate(stripped, 1)
        if any(cells) and not cells[0].startswith("# ")  # A comment
    }
    if next(rows, None) is not None:
        raise InputError(f"{table} is over the limit of {MAX_ROWS:,} rows for names of classes")
    return filled


def _has_label(cells: Cells) -> bool:
    """Whether a row holds a label, and something else that may be its name."""
    return sum(map(bool, cells)) > 1 and any(re.fullmatch(LABEL, cell) for cell in cells)


def _header_row(rows: Rows) -> int | None:
    """The number of the row that heads the columns, if any. Titles may stand above it."""
    above = None
    for number, cells in rows.items():
        if _has_label(cells):
            return above
        # Below the first row, a lone "label" is more likely a class than a heading.
        headings = NAME_HEADINGS if above is None or cells[1:] else NAME_HEADINGS[:-1]
        if any(_word(cell) in headings for cell in cells):
            return number
        above = number
    return None


def _preferred(columns: list[int], header: Cells, headings: tuple[str, ...]) -> int:
    words = {_word(header[at]): at for at in columns if header}
    return next((words[heading] for heading in headings if heading in words), columns[0])


def _word(heading: str) -> str:
    return re.sub(r"[\W_]|(?<!s)s$", "", heading.casefold())
