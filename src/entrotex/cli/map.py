from pathlib import Path
from typing import Annotated, Any

import typer

from entrotex.cli import options
from entrotex.cli.cluster import Scheduler, connected
from entrotex.errors import InputError


def command(
    image: Annotated[
        Path, typer.Argument(help="An image, GeoTIFF, NIfTI or DICOM file, or a series' folder.")
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", help="Values in .tif, .nii, .nii.gz or .zarr, or a picture in .png."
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
        str | None,
        typer.Option(
            metavar="N",
            help="The window is 2N+1 wide; 0,3,3 gives one per axis. "
            "[default: 2, or 3 for features]",
        ),
    ] = None,
    mask: Annotated[Path | None, typer.Option(help="Count only where this is not zero.")] = None,
    band: options.Band = None,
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
    float32: Annotated[
        bool, typer.Option("--float32", help="Halve the file, keeping 7 digits.")
    ] = False,
    workers: options.Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Map entropy or co-occurrence features in a sliding window."""
    import numpy as np

    from entrotex.io.output import whole_file
    from entrotex.io.sources import one_source
    from entrotex.workflows.maps import MapJob, preview_maps, write_maps

    features = options.feature_names(feature)
    if features and measure:
        raise InputError("--measure and --feature make different maps; run one at a time")
    if not features and (offsets or aggregation != "averaged"):
        raise InputError("--offset and --aggregation are for co-occurrence; add a --feature")
    radii = options.whole_numbers(radius or ("3" if features else "2"), "--radius")
    window: dict[str, Any] = {"radius": radii if radii[1:] else radii[0], "border": border, "q": q}
    if features:
        window |= {"offsets": options.offset_list(offsets), "aggregation": aggregation}
    binning = {
        "levels": levels,
        "bin_width": bin_width,
        "value_range": value_range,
        "percentiles": percentiles,
    }

    with connected(scheduler):
        source, mask_source = one_source(image), one_source(mask) if mask else None
        job = MapJob(
            source, band, mask_source, measure or "shannon", features, window, binning, workers
        )
        if output.suffix.lower() != ".png":
            write_maps(job, output, np.float32 if float32 else np.float64)
            return
        from entrotex.report.map_picture import save_map_picture

        with whole_file(output, job.inputs) as draft:
            preview = preview_maps(job, draft.parent)
            save_map_picture(preview.maps, draft, preview.settings, preview.aspect)
