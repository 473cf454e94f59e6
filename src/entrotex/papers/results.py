"""What an experiment gives: tables to print and figures to save."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from matplotlib.figure import Figure

from entrotex.io.output import whole_file


@dataclass(frozen=True)
class Table:
    """Rows of text under a title. It prints as Markdown, with its columns lined up."""

    title: str
    rows: list[dict[str, str]]
    note: str = ""

    def __str__(self) -> str:
        widths = {
            name: max(len(name), *(len(row[name]) for row in self.rows)) for name in self.rows[0]
        }
        header = {name: name for name in widths}
        rule = {name: "-" * width for name, width in widths.items()}
        lines = [
            "| " + " | ".join(row[name].ljust(width) for name, width in widths.items()) + " |"
            for row in (header, rule, *self.rows)
        ]
        return "\n\n".join(filter(None, [f"## {self.title}", "\n".join(lines), self.note]))


@dataclass(frozen=True)
class NamedFigure:
    """A figure, and the name of its file without the suffix."""

    name: str
    figure: Figure


def saved(results: Iterable[Table | NamedFigure], folder: Path) -> Iterator[Table]:
    """Yield the tables as they come, and write them and the figures into the folder."""
    tables = []
    for result in results:
        folder.mkdir(parents=True, exist_ok=True)
        if isinstance(result, Table):
            tables.append(f"{result}\n")
            yield result
        else:
            with whole_file(folder / f"{result.name}.png") as draft:
                result.figure.savefig(draft)
    with whole_file(folder / "results.md") as draft:
        draft.write_text("\n".join(tables), encoding="utf-8")


def published(table: str) -> list[dict[str, str]]:
    """A table of paper A or B as it was printed, misprints included."""
    text = files("entrotex.papers").joinpath(f"published/{table}.csv").read_text("utf-8")
    return list(csv.DictReader(text.splitlines()))
