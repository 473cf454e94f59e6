from pathlib import Path
from typing import Annotated

import typer

from entrotex.cli import options
from entrotex.cli.cluster import Scheduler, connected
from entrotex.cli.terminal import warn


def command(
    paths: Annotated[list[Path], typer.Argument(help="Images, volumes, or folders of them.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv or .parquet table. [default: CSV on stdout]"),
    ] = None,
    mask: Annotated[
        Path | None,
        typer.Option(
            help="Count only where this is not zero: one file, or a folder of masks named like "
            "the images."
        ),
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(help="A row for each non-zero value in this: a file or a folder, as --mask."),
    ] = None,
    feature: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Such as contrast. May be repeated. [default: all]"),
    ] = None,
    band: options.Band = None,
    q: options.Order = 2.0,
    offsets: options.Offsets = None,
    aggregation: options.Aggregation = "averaged",
    levels: options.Levels = None,
    bin_width: options.BinWidth = None,
    value_range: options.ValueRange = None,
    percentiles: options.Percentiles = None,
    workers: options.Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Tabulate co-occurrence features, by image or by region."""
    from entrotex.io.tables import check_table_target, write_table
    from entrotex.workflows.tables import find_cases, measure_cases

    keywords = {
        "features": options.feature_names(feature) or None,
        "q": q,
        "offsets": options.offset_list(offsets),
        "aggregation": aggregation,
        "levels": levels,
        "bin_width": bin_width,
        "value_range": value_range,
        "percentiles": percentiles,
    }
    with connected(scheduler):
        cases = find_cases(paths, mask, labels)
        check_table_target(output, (path for case in cases for path in case.files))
        rows, faults = measure_cases(cases, band, keywords, workers)
    for fault in faults:
        warn(fault)
    if rows:
        write_table(rows, output)
    if faults:
        raise typer.Exit(1)
