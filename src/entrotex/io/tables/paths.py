"""Find the files that a table names."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from entrotex.errors import InputError
from entrotex.io.names import folded, stem
from entrotex.io.tables.reading import Record
from entrotex.io.text import from_plain, readable


def locate(
    records: Sequence[Record], column: str, written_here: bool = False
) -> list[Path | InputError]:
    """For each record, the file or folder that its cell names, or why there is none.

    Paths start from the table's folder or, if more are found so, from the working folder.
    `written_here` means that `predict` may have written them, relative to the working folder.
    """
    table, finder = records[0].table, _Finder()
    beside = [finder.find(record, column, table.parent) for record in records]
    if not (written_here or _missing(beside)):
        return beside
    here = [finder.find(record, column, Path()) for record in records]
    if _missing(here) != _missing(beside):
        return min(beside, here, key=_missing)
    for record, one, other in zip(records, beside, here, strict=True):
        if isinstance(one, Path) and isinstance(other, Path) and not one.samefile(other):
            raise InputError(f"{record} could mean {one} or {other}; give whole paths")
    return beside


def _missing(found: list[Path | InputError]) -> int:
    return sum(isinstance(each, InputError) for each in found)


class _Finder:
    """Matches names as people type them: in any letter case, and with or without their suffix."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def find(self, record: Record, column: str, start: Path) -> Path | InputError:
        try:
            cell = record.filled(column)
            for name in (cell, from_plain(cell), cell.replace("\\", "/")):
                if os.path.exists(start / name):  # noqa: PTH110  (false for any bad name)
                    return start / name
            matches = self._matches(start / cell.replace("\\", "/"))
        except InputError as error:
            return error
        if len(matches) > 1:
            return InputError(f"{record} could mean {matches[0]} or {matches[1]}; give its suffix")
        if not matches:
            return InputError(
                f"{record}: there is no file {cell}; give paths relative to the table's folder"
            )
        return matches[0]

    def _matches(self, path: Path) -> list[Path]:
        if path == path.parent:
            return []
        parent = path.parent
        folders = [parent] if os.path.isdir(parent) else self._matches(parent)  # noqa: PTH112
        return [match for each in folders for match in self._listing(each)[folded(path.name)]]

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._listings:
            listing = self._listings[folder] = defaultdict(list)
            for path in sorted(folder.glob("*")):
                shown = Path(readable(path.name))
                for name in {folded(shown.name), stem(shown)} if path.exists() else ():
                    listing[name].append(path)
        return self._listings[folder]
