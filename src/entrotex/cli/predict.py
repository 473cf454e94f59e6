import os
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from entrotex.cli import learning
from entrotex.cli.cluster import Scheduler
from entrotex.cli.sections import Section
from entrotex.cli.terminal import warn
from entrotex.errors import InputError

STDIN = Path("-")
MAP_SUFFIXES = (".tif", ".tiff", ".zarr", ".nii", ".gz", ".png")


def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that train wrote.")],
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...", help="Images, or folders of them; or - to read paths from stdin."
        ),
    ],
    output: Annotated[
        Path | None,
        Section.OUTPUTS.option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .csv or .parquet table; or for one image a map, such as classes.tif. "
            "[default: CSV on stdout]",
        ),
    ] = None,
    maps: Annotated[
        Path | None,
        Section.OUTPUTS.option(metavar="FOLDER", help="Write a map of each image here."),
    ] = None,
    probabilities: Annotated[
        bool,
        Section.SEGMENTER.option(
            "--probabilities", help="Write each class's probability beside a class map."
        ),
    ] = False,
    unfamiliar: Annotated[
        bool,
        Section.SEGMENTER.option(
            "--unfamiliar", help="In a class map, give what is like no class its own."
        ),
    ] = False,
    report: Annotated[
        Path | None,
        Section.OUTPUTS.option(
            metavar="FILE.html", help="Write a page of the images and their answers."
        ),
    ] = None,
    explain: Annotated[
        Path | None,
        Section.CLASSIFIER.option(
            metavar="FILE.html", help="Draw which parts of each image carried the answer."
        ),
    ] = None,
    top: Annotated[
        int | None,
        Section.CLASSIFIER.option(
            min=1, metavar="N", help="Give the N most probable labels. [default: 1]"
        ),
    ] = None,
    groups: Annotated[
        str | None,
        Section.CLASSIFIER.option(
            metavar="REGEX",
            help="Give one verdict for each leaf or patient, which the first capture in a path, or "
            "else the match, names.",
        ),
    ] = None,
    sort: Annotated[
        Path | None,
        Section.CLASSIFIER.option(
            metavar="FOLDER", help="Copy the images into a subfolder for each label."
        ),
    ] = None,
    min_probability: learning.MinProbability = None,
    max_novelty: learning.MaxNovelty = None,
    false_alarms: learning.FalseAlarms = None,
    masks: learning.Masks = None,
    weights: learning.Weights = None,
    scheduler: Scheduler = None,
) -> None:
    """Apply a model, and say how far to trust each answer.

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
    check_page_target(report)
    check_page_target(explain)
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
            saved.task,
            "predict",
            saved,
            batches,
            map_file=map_file,
            maps=maps,
            probabilities=probabilities or None,
            unfamiliar=unfamiliar or None,
            report=report,
            explain=explain,
            top=top,
            groups=groups,
            sort=sort,
            min_probability=min_probability,
            max_novelty=max_novelty,
            false_alarms=false_alarms,
            **machine,
        )
        failures = _write(rows, table)
    if failures:
        raise typer.Exit(1)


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
