from pathlib import Path
from typing import Annotated

import typer

from entrotex.cli import options
from entrotex.cli.cluster import Scheduler, connected
from entrotex.cli.terminal import progress_bar, warn


def command(
    paths: Annotated[list[Path], typer.Argument(help="Images, volumes, or folders of them.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv or .parquet table. [default: CSV on stdout]"),
    ] = None,
    mask: options.Mask = None,
    labels: Annotated[
        Path | None,
        typer.Option(help="A row for each non-zero value in this: a file or a folder, as --mask."),
    ] = None,
    feature: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Such as contrast. May be repeated. [default: all]"),
    ] = None,
    band: options.Bands = None,
    q: options.Order = 2.0,
    offsets: options.Offsets = None,
    aggregation: options.Aggregation = "averaged",
    levels: options.Levels = None,
    bin_width: options.BinWidth = None,
    value_range: options.ValueRange = None,
    percentiles: options.Percentiles = None,
    range_from: options.RangeFrom = "run",
    like: options.Like = None,
    workers: options.Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Tabulate co-occurrence features, by image or by region."""
    from entrotex.io.tables import check_table_target, write_table
    from entrotex.workflows.cases import find_cases
    from entrotex.workflows.tables import TableSettings, measure_cases

    bins = options.bin_rules(
        range_from,
        like,
        levels=levels,
        bin_width=bin_width,
        value_range=value_range,
        percentiles=percentiles,
    )
    settings = TableSettings(
        options.names_in(feature) or ["all"],
        options.offset_list(offsets),
        aggregation,
        q,
        options.band_list(band),
        bins,
    )
    with connected(scheduler), progress_bar() as monitor:
        cases = find_cases(paths, mask, labels)
        check_table_target(output, (path for case in cases for path in case.files))
        rows, faults = measure_cases(cases, settings, workers=workers, monitor=monitor)
    for fault in faults:
        warn(fault)
    if rows:
        write_table(rows, output)
    if faults:
        raise typer.Exit(1)
