from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from entrotex.cli import learning, options
from entrotex.cli.cluster import Scheduler, connected
from entrotex.cli.sections import Section
from entrotex.cli.terminal import exit_with, progress_bar
from entrotex.errors import InputError

# All that a recipe's features take.
_FOR_RECIPES = {"paths", "output", "recipe", "mask", "band", "value_range", "weights", "scheduler"}


def command(
    context: typer.Context,
    paths: options.Paths,
    output: Annotated[
        Path | None,
        Section.OUTPUTS.option(
            "--output",
            "-o",
            metavar="TABLE",
            help="A .csv or .parquet table. [default: CSV on stdout]",
        ),
    ] = None,
    labels: Annotated[
        Path | None,
        Section.INPUTS.option(
            metavar="PATH",
            help="Give a row for each label, structure or polygon in this file; or a folder of "
            "such files, named like the images.",
        ),
    ] = None,
    feature: Annotated[
        options.Names,
        Section.FEATURES.option(
            metavar="NAME",
            help="Such as contrast or glrlm_tsallis. Repeats. [default: all of co-occurrence]",
        ),
    ] = None,
    recipe: Annotated[
        str | None,
        Section.FEATURES.option(
            metavar="NAME", help="Instead, what a classifier sees: deep or entropy."
        ),
    ] = None,
    family: options.Families = None,
    names: options.Naming = "entrotex",
    distance: options.Distances = None,
    offsets: options.Offsets = None,
    aggregation: options.Aggregations = None,
    q: options.Order = 2.0,
    mask: options.Mask = None,
    region: options.Region = None,
    band: options.Bands = None,
    pages: options.Pages = None,
    levels: options.Levels = None,
    bin_width: options.BinWidth = None,
    value_range: options.ValueRange = None,
    percentiles: options.Percentiles = None,
    range_from: options.RangeFrom = None,
    like: options.Like = None,
    resample: options.Resample = None,
    interpolation: options.Interpolation = "linear",
    resegment: options.Resegment = None,
    outliers: options.Outliers = None,
    workers: options.Workers = None,
    scheduler: Scheduler = None,
    weights: learning.Weights = None,
) -> None:
    """Tabulate texture features, by image or by region.

    \b
      entrotex features cells.tif --labels outlines.tif -o cells.csv
      entrotex features scans/ --mask masks/ --family all --bin-width 25
    """
    from entrotex.io.tables import check_table_target, write_table
    from entrotex.workflows.cases import find_cases
    from entrotex.workflows.feature_tables.run import measure_cases
    from entrotex.workflows.feature_tables.settings import TableSettings
    from entrotex.workflows.ranges import recorded_bins

    if recipe:
        _refuse_unused(context)
        _write_recipe_table(paths, recipe, output, mask, weights, context.params)
        return
    features = options.names_in(feature) or ([] if family or names != "entrotex" else ["all"])
    textures = options.texture_settings(context.params, features)
    settings = TableSettings(textures, options.band_list(band), recorded_bins(like))
    with connected(scheduler), progress_bar() as monitor:
        cases = find_cases(paths, mask, labels, region, pages)
        if output:
            check_table_target(output, [*paths, *(file for case in cases for file in case.files)])
        rows, faults = measure_cases(cases, settings, workers=workers, monitor=monitor)
    if rows:
        write_table(rows, output)
    exit_with(faults)


def _refuse_unused(context: typer.Context) -> None:
    for option in context.command.params:
        value = context.params[str(option.name)]
        if option.name not in _FOR_RECIPES and value and value != option.default:
            raise InputError(f"{option.opts[0]} does not apply to the features of a --recipe")


def _write_recipe_table(
    paths: list[Path],
    recipe: str,
    output: Path | None,
    mask: Path | None,
    weights: Path | None,
    given: Mapping[str, Any],
) -> None:
    from entrotex.io.tables import check_table_target, table_writer
    from entrotex.workflows.feature_tables.recipes import recipe_table

    check_table_target(output, paths)
    bands = options.band_list(given["band"])
    faults: list[InputError] = []
    with learning.machine(weights, given["scheduler"]) as machine:
        columns, rows = recipe_table(
            paths,
            recipe,
            masks=mask,
            band=None if isinstance(bands, str) or not bands else bands,
            value_range=given["value_range"],
            **machine,
        )
        with table_writer(columns, output) as write:
            for row in rows:
                if isinstance(row, InputError):
                    faults.append(row)
                else:
                    write(row)
    exit_with(faults)
