import os
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import click

from entrotex.cli import learning
from entrotex.cli.command import Command
from entrotex.cli.sections import Section
from entrotex.cli.terminal import warn
from entrotex.errors import InputError

STDIN = Path("-")
MAP_SUFFIXES = (".tif", ".tiff", ".zarr", ".nii", ".gz", ".png")


@click.command("predict", cls=Command)
@click.argument("model", type=Path)
@click.argument("paths", nargs=-1, required=True, type=Path, metavar="PATH...")
@Section.OUTPUTS.option(
    "-o",
    "--output",
    type=Path,
    metavar="FILE",
    help="A .csv or .parquet table; or for one image a map, such as classes.tif. "
    "[default: CSV on stdout]",
)
@Section.OUTPUTS.option(
    "--maps", type=Path, metavar="FOLDER", help="Write a map of each image here."
)
@Section.OUTPUTS.option(
    "--report", type=Path, metavar="FILE.html", help="Write a page of the images and their answers."
)
@Section.CLASSIFIER.option(
    "--explain",
    type=Path,
    metavar="FILE.html",
    help="Draw which parts of each image carried the answer.",
)
@Section.CLASSIFIER.option(
    "--top",
    type=click.IntRange(1),
    metavar="N",
    help="Give the N most probable labels. [default: 1]",
)
@Section.CLASSIFIER.option(
    "--groups",
    metavar="REGEX",
    help="Give one verdict for each leaf or patient, which the first capture in a path, or else "
    "the match, names.",
)
@Section.CLASSIFIER.option(
    "--sort", type=Path, metavar="FOLDER", help="Copy the images into a subfolder for each label."
)
@Section.SEGMENTER.option(
    "--probabilities", is_flag=True, help="Write each class's probability beside a class map."
)
@Section.SEGMENTER.option(
    "--unfamiliar", is_flag=True, help="In a class map, give what is like no class its own."
)
@learning.answering
def command(
    model: Path,
    paths: tuple[Path, ...],
    output: Path | None,
    masks: Path | None,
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
    from entrotex.io.output import check_page_target
    from entrotex.io.tables.writing import check_table_target
    from entrotex.learn.tasks import read_known_model
    from entrotex.workflows.class_maps.series import with_series_joined
    from entrotex.workflows.learning import batches_as_named, samples_at

    saved = read_known_model(model)
    map_file = output if output and output.suffix.lower() in MAP_SUFFIXES else None
    table = None if map_file else output
    check_table_target(table, [model])
    check_page_target(options["report"])
    check_page_target(options["explain"])
    if STDIN in paths and (len(paths) > 1 or map_file):
        raise InputError("with - the paths come from stdin; name no other, and write a table")

    with learning.machine(weights, scheduler) as machine:
        if STDIN in paths:
            batches = batches_as_named(_paths_from_stdin(), masks)
        else:
            samples = samples_at(paths, masks)
            if map_file and len(samples := with_series_joined(samples)) > 1:
                raise InputError(f"{map_file} holds one map, not {len(samples)}; use `maps`")
            batches = iter([samples])
        rows = learning.run_task(
            saved.task, "predict", saved, batches, map_file=map_file, **options, **machine
        )
        failures = _write(rows, table)
    if failures:
        raise click.exceptions.Exit(1)


def _paths_from_stdin() -> Iterator[Path]:
    for line in sys.stdin.buffer:
        # PowerShell starts with a byte order mark.
        if name := os.fsdecode(line.rstrip(b"\r\n")).removeprefix("\ufeff"):
            yield Path(name)


def _write(rows: Iterator[dict[str, Any]], table: Path | None) -> int:
    """Write each row as it comes, and count those of images that failed."""
    from entrotex.io.tables import table_writer

    failures = 0
    if first := next(rows, None):
        with table_writer(list(first), table) as write:
            for row in chain([first], rows):
                write(row)
                if row.get("status") == "error":
                    warn(row["reason"])
                    failures += 1
    return failures
