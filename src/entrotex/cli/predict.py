import os
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from entrotex.cli import learning
from entrotex.cli.command import Command
from entrotex.cli.process import lines_until_stopped
from entrotex.cli.sections import Section
from entrotex.cli.terminal import announce, warn
from entrotex.errors import InputError

if TYPE_CHECKING:
    from entrotex.learn.inputs.samples import Sample, SampleFinder

STDIN = Path("-")
EXIT_STATUSES = {"error": 1, "defect": 3, "unfamiliar": 4, "unsure": 4}  # The first that occurs
MAP_SUFFIXES = (".tif", ".tiff", ".zarr", ".nii", ".gz", ".png")


@click.command("predict", cls=Command)
@click.argument("model", type=Path)
@click.argument("paths", nargs=-1, required=True, type=Path, metavar="PATH...")
@Section.OUTPUTS.option(
    "-o",
    "--output",
    type=Path,
    metavar="FILE",
    help="A .csv, .parquet or .jsonl table; or for one image a map, such as classes.tif. "
    "[default: CSV on stdout]",
)
@Section.OUTPUTS.option(
    "--json", "as_json", is_flag=True, help="Print a line of JSON for each row, in place of CSV."
)
@Section.OUTPUTS.option(
    "--exit-status",
    is_flag=True,
    help="Exit with 3 if any image has a defect, or else with 4 if any is unsure or unfamiliar.",
)
@Section.OUTPUTS.option(
    "--maps", type=Path, metavar="FOLDER", help="Write a map of each image here."
)
@Section.OUTPUTS.option(
    "--report", type=Path, metavar="FILE.html", help="Write a page of the images and their answers."
)
@Section.OUTPUTS.option(
    "--objects",
    type=Path,
    metavar="FILE",
    help="Write a row for each connected region of a class, or each defect, with its size and "
    "outline: .csv, .parquet, .jsonl, .gpkg or .geojson.",
)
@Section.OUTPUTS.option(
    "--instances",
    type=Path,
    metavar="PATH",
    help="Write a label image of the objects. For several images, name a folder.",
)
@learning.min_size
@Section.CLASSIFIER.option(
    "--explain",
    type=Path,
    metavar="FILE.html",
    help="Write a page that shows which parts of each image led to its answer.",
)
@learning.runners_up
@Section.CLASSIFIER.option(
    "--groups",
    metavar="REGEX",
    help="Give one answer for each specimen that this pattern finds in the paths, such as "
    "'tree(\\d+)'.",
)
@Section.CLASSIFIER.option(
    "--sort", type=Path, metavar="FOLDER", help="Copy the images into a subfolder for each label."
)
@Section.SEGMENTER.option(
    "--probabilities", is_flag=True, help="Write each class's probability beside a class map."
)
@Section.SEGMENTER.option(
    "--unfamiliar", is_flag=True, help="In a class map, mark the pixels that resemble no class."
)
@learning.answering
def command(
    model: Path,
    paths: tuple[Path, ...],
    output: Path | None,
    as_json: bool,
    exit_status: bool,
    weights: Path | None,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Apply a model, and say how far to trust each answer.

    MODEL is a file that train wrote. Each PATH is an image or a folder of images; or give - to
    read paths from stdin.

    \b
      entrotex predict leaves.model new/ -o answers.csv --report answers.html
      entrotex predict phases.model scene.tif -o classes.tif
    """
    from entrotex.io.output import check_target, no_empty_folders
    from entrotex.io.tables.writing import check_table_target
    from entrotex.learn.tasks import read_known_model

    if model.suffix != ".model" and (later := [p for p in paths if p.suffix == ".model"]):
        raise InputError(f"{later[0]} is a model; name it first, and then the images")
    saved, finder = read_known_model(model), learning.finder_of(options)
    map_file = output if output and output.suffix.lower() in MAP_SUFFIXES else None
    table = None if map_file else output
    check_table_target(table, [model])
    if options["objects"]:
        check_target(options["objects"], [model, *paths])
    if table and options["objects"] and table.resolve() == options["objects"].resolve():
        raise InputError(f"{table} cannot hold both the images' rows and the objects'; name two")
    if as_json and table:
        raise InputError(f"--json prints the rows; to keep them, write {table.stem}.jsonl instead")
    if STDIN in paths and (len(paths) > 1 or map_file):
        raise InputError("with - the paths come from stdin; name no other, and write a table")

    with learning.machine(weights, scheduler) as machine, ExitStack() as stack:
        stack.enter_context(no_empty_folders(options["maps"], options["sort"]))
        places = {"map_file": map_file, "paths": frozenset(paths)}
        predictor = learning.predictor_of(saved, options | machine | places)
        batches: Iterator[list[Sample]]
        if STDIN in paths:
            lines = stack.enter_context(lines_until_stopped())
            batches = (_samples_named(line, finder, predictor.joins_series) for line in lines)
        else:
            batches = iter([finder(paths, predictor.joins_series)])
        statuses = _write(predictor.rows(filter(None, batches)), table, as_json)
    if output and statuses:
        counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        announce(f"Wrote {output}: {counts}.")
    for line in predictor.remarks():
        announce(line)
    codes = EXIT_STATUSES if exit_status else {"error": 1}
    for status in (status for status in codes if status in statuses):
        raise click.exceptions.Exit(codes[status])


def _samples_named(line: bytes, finder: "SampleFinder", joins_series: bool) -> list["Sample"]:
    """A bad path gives a row with an error."""
    from entrotex.learn.inputs.samples import Sample

    # PowerShell starts with a byte order mark.
    name = os.fsdecode(line.rstrip(b"\r\n")).removeprefix("\ufeff")
    try:
        return finder([Path(name)], joins_series) if name else []
    except InputError as error:
        return [Sample(name, None, problem=str(error))]


def _write(rows: Iterator[dict[str, Any]], table: Path | None, as_json: bool) -> Counter[str]:
    """Write each row as it comes, and count the statuses."""
    from entrotex.io.tables import table_writer

    statuses: Counter[str] = Counter()
    if first := next(rows, None):
        with table_writer(list(first), table, as_json) as write:
            for row in chain([first], rows):
                write(row)
                statuses[row["status"]] += 1
                if row["status"] == "error":
                    warn(row["reason"])
    return statuses
