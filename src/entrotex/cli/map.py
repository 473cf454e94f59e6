from pathlib import Path
from typing import Annotated

import typer

from entrotex.cli import options
from entrotex.cli.cluster import Scheduler, connected
from entrotex.cli.sections import Section
from entrotex.cli.terminal import exit_with, progress_bar
from entrotex.errors import InputError


def command(
    context: typer.Context,
    paths: options.Paths,
    output: Annotated[
        Path,
        Section.OUTPUTS.option(
            "--output",
            "-o",
            metavar="PATH",
            help="Values in .tif, .nii, .nii.gz or .zarr, or a picture in .png. For several "
            "images, a folder; FOLDER/*.zarr names their format too.",
        ),
    ],
    radius: Annotated[
        options.Names,
        Section.WINDOW.option(
            metavar="N",
            help="The window is 2N+1 wide; 0,3,3 gives one per axis. Repeats. "
            "[default: 2, or 3 for features]",
        ),
    ] = None,
    border: Annotated[
        str, Section.WINDOW.option(metavar="NAME", help="At the edge: shrink, symmetric or wrap.")
    ] = "shrink",
    float32: Annotated[
        bool, Section.OUTPUTS.option("--float32", help="Halve the file, keeping 7 digits.")
    ] = False,
    measure: Annotated[
        options.Names,
        Section.FEATURES.option(
            metavar="NAME",
            help="The entropy of each window's grey levels: shannon, renyi, tsallis, pal_pal, "
            "gaussian or gaussian_log. Repeats. [default: shannon]",
        ),
    ] = None,
    feature: Annotated[
        options.Names,
        Section.FEATURES.option(
            metavar="NAME", help="Instead, such as contrast, glrlm_entropy or all. Repeats."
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
) -> None:
    """Map texture features in a sliding window.

    \b
      entrotex map photograph.jpg -o entropy.png --radius 4
      entrotex map scene.tif -o texture.tif --band 4 --feature contrast
    """
    import numpy as np

    from entrotex.workflows.cases import find_cases
    from entrotex.workflows.ranges import recorded_bins
    from entrotex.workflows.targets import map_targets
    from entrotex.workflows.texture_maps.operators import EntropyMap, FeatureMaps, WindowMaps
    from entrotex.workflows.texture_maps.run import MapSettings, write_maps

    has_features = feature or family or names != "entrotex"
    if has_features and measure:
        raise InputError("--measure and --feature make different maps; run one at a time")
    if not has_features and (offsets or distance or set(aggregation or ()) - {"averaged"}):
        raise InputError("--offset, --distance and --aggregation need pairs; add a --feature")
    textures = options.texture_settings(context.params, options.names_in(feature))
    radii = dict.fromkeys(radius or ["3" if has_features else "2"])
    maps: list[tuple[str, WindowMaps]] = []
    for text in radii:
        sides = options.numbers(text, "--radius")
        reach = sides if sides[1:] else sides[0]
        suffix = f"_r{'x'.join(map(str, sides))}" if len(radii) > 1 else ""
        if has_features:
            maps += [(suffix + more, FeatureMaps(each, reach, border)) for more, each in textures]
        else:
            measures = options.names_in(measure) or ["shannon"]
            maps += [(suffix, EntropyMap(reach, each, border, textures[0][1])) for each in measures]
    dtype = np.float32 if float32 else np.float64
    settings = MapSettings(maps, options.band_list(band), recorded_bins(like), dtype)

    with connected(scheduler), progress_bar() as monitor:
        cases = find_cases(paths, mask, None, region, pages)
        targets = map_targets(output, [case.name for case in cases])
        faults = write_maps(cases, targets, settings, workers=workers, monitor=monitor)
    exit_with(faults)
