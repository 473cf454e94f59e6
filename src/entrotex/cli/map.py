from pathlib import Path
from typing import Annotated

import typer

from entrotex.cli import options
from entrotex.cli.cluster import Scheduler, connected
from entrotex.cli.terminal import progress_bar, warn
from entrotex.errors import InputError


def command(
    paths: Annotated[list[Path], typer.Argument(help="Images, volumes, or folders of them.")],
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            help="Values in .tif, .nii, .nii.gz or .zarr, or a picture in .png. For several "
            "images, a folder; FOLDER/*.zarr names their format too.",
        ),
    ],
    measure: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The entropy of each window's grey levels: shannon, renyi, tsallis, pal_pal, "
            "gaussian or gaussian_log. [default: shannon]",
        ),
    ] = None,
    feature: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A co-occurrence feature instead, such as contrast, or all. May be repeated.",
        ),
    ] = None,
    radius: Annotated[
        list[str] | None,
        typer.Option(
            metavar="N",
            help="The window is 2N+1 wide; 0,3,3 gives one per axis. May be repeated. "
            "[default: 2, or 3 for features]",
        ),
    ] = None,
    mask: options.Mask = None,
    band: options.Bands = None,
    q: options.Order = 2.0,
    border: Annotated[
        str, typer.Option(metavar="NAME", help="At the edge, windows shrink or are symmetric.")
    ] = "shrink",
    offsets: options.Offsets = None,
    aggregation: options.Aggregation = "averaged",
    levels: options.Levels = None,
    bin_width: options.BinWidth = None,
    value_range: options.ValueRange = None,
    percentiles: options.Percentiles = None,
    range_from: options.RangeFrom = "run",
    like: options.Like = None,
    float32: Annotated[
        bool, typer.Option("--float32", help="Halve the file, keeping 7 digits.")
    ] = False,
    workers: options.Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Map entropy or co-occurrence features in a sliding window."""
    import numpy as np

    from entrotex.workflows.cases import find_cases
    from entrotex.workflows.map_operators import EntropyMap, FeatureMaps, WindowMaps
    from entrotex.workflows.maps import MapSettings, write_maps
    from entrotex.workflows.targets import map_targets

    features = options.names_in(feature)
    if features and measure:
        raise InputError("--measure and --feature make different maps; run one at a time")
    if not features and (offsets or aggregation != "averaged"):
        raise InputError("--offset and --aggregation are for co-occurrence; add a --feature")
    given = radius or ["3" if features else "2"]
    radii = dict.fromkeys(options.whole_numbers(text, "--radius") for text in given)
    maps: dict[str, WindowMaps] = {}
    for sides in radii:
        suffix = f"_r{'x'.join(map(str, sides))}" if len(radii) > 1 else ""
        reach = sides if sides[1:] else sides[0]
        maps[suffix] = (
            FeatureMaps(features, reach, options.offset_list(offsets), aggregation, q, border)
            if features
            else EntropyMap(reach, measure or "shannon", q, border)
        )
    bins = options.bin_rules(
        range_from,
        like,
        levels=levels,
        bin_width=bin_width,
        value_range=value_range,
        percentiles=percentiles,
    )
    dtype = np.float32 if float32 else np.float64
    settings = MapSettings(maps, options.band_list(band), bins, dtype)

    with connected(scheduler), progress_bar() as monitor:
        cases = find_cases(paths, mask)
        targets = map_targets(output, [case.name for case in cases])
        faults = write_maps(cases, targets, settings, workers=workers, monitor=monitor)
    for fault in faults:
        warn(fault)
    if faults:
        raise typer.Exit(1)
