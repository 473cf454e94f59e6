from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import click

from entrotex.cli import learning, measuring
from entrotex.cli.cluster import connected
from entrotex.cli.command import Command
from entrotex.cli.reading import reading_of
from entrotex.cli.sections import Section
from entrotex.cli.terminal import announce, exit_with, progress_bar
from entrotex.errors import InputError

# The only options that apply with `--recipe`.
_FOR_RECIPES = {
    *("paths", "output", "recipe", "mask", "region", "band", "value_range"),
    *("pages", "pixel_size", "series", "alpha", "suv", "resample_mask", "mask_tolerance"),
    *("weights", "scheduler", "workers"),
}


@click.command("features", cls=Command)
@Section.INPUTS.option(
    "--labels",
    type=Path,
    metavar="PATH",
    help="Write a row for each label, structure or polygon. Give one file, or a folder of files "
    "named like the images.",
)
@Section.OUTPUTS.option(
    "-o",
    "--output",
    type=Path,
    metavar="TABLE",
    help="A .csv, .parquet or .jsonl table. [default: CSV on stdout]",
)
@Section.FEATURES.option(
    "--feature",
    multiple=True,
    metavar="NAME",
    help="A feature, such as contrast or glrlm_entropy. Repeatable. [default: the family glcm]",
)
@Section.FEATURES.option(
    "--recipe", metavar="NAME", help="Write a classifier's features instead: deep or entropy."
)
@measuring.options
@learning.weights
@click.pass_context
def command(
    context: click.Context, paths: tuple[Path, ...], output: Path | None, **given: Any
) -> None:
    """Tabulate texture features, by image or by region.

    Each PATH is an image, a volume, a folder of them, or a table of image, mask and id.

    \b
      entrotex features cells.tif --labels outlines.tif -o cells.csv
      entrotex features scans/ --mask masks/ --family all --bin-width 25
      entrotex features ct.nrrd --mask tumour.nrrd --params Params.yaml
    """
    if given["recipe"]:
        _refuse_unused(context)
    write = _write_recipe_table if given["recipe"] else _write_texture_table
    exit_with(write(paths, output, given))
    if output:
        announce(f"Wrote {output}.")


def _write_texture_table(
    paths: Sequence[Path], output: Path | None, given: Mapping[str, Any]
) -> list[InputError]:
    from entrotex.io.tables import check_table_target, table_writer
    from entrotex.workflows.cases import find_cases
    from entrotex.workflows.feature_tables.crops import TableSettings
    from entrotex.workflows.feature_tables.run import measure_cases
    from entrotex.workflows.ranges import recorded_bins

    given = measuring.with_recorded(given)
    has_families = given["family"] or given["names"] != "entrotex" or given["params"]
    features = measuring.names_in(given["feature"]) or ([] if has_families else ["all"])
    textures, bands = (
        measuring.texture_settings(given, features),
        measuring.band_list(given["band"]),
    )
    settings = TableSettings(
        textures, bands, recorded_bins(given["like"]), measuring.record(given, textures[0][1])
    )
    with connected(given["scheduler"]), progress_bar() as monitor:
        cases = find_cases(
            paths, given["mask"], given["labels"], given["region"], reading_of(given)
        )
        check_table_target(output, chain(paths, (file for case in cases for file in case.files)))
        rows, faults = measure_cases(cases, settings, monitor=monitor)
    if rows.columns:
        with table_writer(rows.columns, output) as write:
            for row in rows:
                write(row)
    return faults


def _refuse_unused(context: click.Context) -> None:
    for option in context.command.params:
        source = context.get_parameter_source(str(option.name))
        if option.name not in _FOR_RECIPES and source == click.core.ParameterSource.COMMANDLINE:
            raise InputError(f"{option.opts[-1]} does not apply to the features of a --recipe")


def _write_recipe_table(
    paths: Sequence[Path], output: Path | None, given: Mapping[str, Any]
) -> list[InputError]:
    from entrotex.io.tables import check_table_target, table_writer
    from entrotex.learn.inputs.samples import SampleFinder
    from entrotex.workflows.feature_tables.recipes import recipe_table

    check_table_target(output, paths)
    bands = measuring.band_list(given["band"])
    faults: list[InputError] = []
    with learning.machine(given["weights"], given["scheduler"]) as machine:
        columns, rows = recipe_table(
            paths,
            given["recipe"],
            SampleFinder(given["mask"], given["region"], reading_of(given)),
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
    return faults
