from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from entrotex.cli import measuring
from entrotex.cli.cluster import connected
from entrotex.cli.command import Command
from entrotex.cli.reading import reading_of
from entrotex.cli.sections import Section
from entrotex.cli.terminal import announce, exit_with, progress_bar
from entrotex.errors import InputError

if TYPE_CHECKING:
    from entrotex.workflows.texture_maps.operators import Maps


@click.command("map", cls=Command)
@Section.OUTPUTS.option(
    "-o",
    "--output",
    required=True,
    type=Path,
    metavar="PATH",
    help="A .tif, .nii, .nii.gz or .zarr file for the values, or a .png for a picture. For several "
    "images, name a folder, or FOLDER/*.zarr to choose the format. Required.",
)
@Section.OUTPUTS.option(
    "--float32/--float64",
    default=None,
    help="The precision of the values. [default: float32 in a TIFF for ImageJ, otherwise float64]",
)
@Section.WINDOW.option(
    "--radius",
    multiple=True,
    metavar="N",
    help="The window is 2N+1 pixels wide. Give 0,3,3 for a radius per axis. Repeatable. "
    "[default: 2, or 3 for features]",
)
@Section.WINDOW.option(
    "--border",
    default="shrink",
    metavar="NAME",
    help="What windows do at the image's edge: shrink, symmetric, reflect, edge or wrap.",
)
@Section.FEATURES.option(
    "--measure",
    multiple=True,
    metavar="NAME",
    help="Which entropy to map: shannon, renyi, tsallis, pal_pal, gaussian or "
    "gaussian_log. Repeatable. [default: shannon]",
)
@Section.FEATURES.option(
    "--feature",
    multiple=True,
    metavar="NAME",
    help="Map a feature instead, such as contrast, glrlm_entropy or all. Repeatable.",
)
@measuring.options
def command(paths: tuple[Path, ...], output: Path, **given: Any) -> None:
    """Map texture features in a sliding window.

    Each PATH is an image, a volume, a folder of them, or a table of image, mask and id. With
    --filter and no --measure, --feature, --family or --radius, the map is the filter's response.

    \b
      entrotex map photograph.jpg -o entropy.png --radius 4
      entrotex map scene.tif -o texture.tif --band 4 --feature contrast
      entrotex map ct.nii.gz -o edges.nii.gz --filter log:sigma_mm=2
    """
    import numpy as np

    from entrotex.io.output import no_empty_folders
    from entrotex.workflows.cases import find_cases
    from entrotex.workflows.ranges import recorded_bins
    from entrotex.workflows.targets import map_targets
    from entrotex.workflows.texture_maps.run import MapSettings, write_maps

    given = dict(measuring.with_recorded(given))
    maps, bands = _window_maps(given), measuring.band_list(given["band"])
    float32 = given["float32"]
    dtype = None if float32 is None else np.float32 if float32 else np.float64
    record = measuring.record(given, maps[0][1].texture)
    settings = MapSettings(maps, bands, recorded_bins(given["like"]), dtype, record)
    with connected(given["scheduler"]), progress_bar() as monitor, no_empty_folders(output):
        cases = find_cases(paths, given["mask"], None, given["region"], reading_of(given), output)
        targets = map_targets(output, [case.name for case in cases])
        faults = write_maps(cases, targets, settings, monitor=monitor)
    exit_with(faults)
    announce(f"Wrote {output}.")


def _window_maps(given: Mapping[str, Any]) -> list[tuple[str, "Maps"]]:
    """For each combination of the options that repeat, the suffix of its layers, and its maps."""
    from entrotex.workflows.texture_maps.operators import EntropyMap, FeatureMaps, Response

    is_named = given["names"] != "entrotex" or given["params"]
    has_features = given["feature"] or given["family"] or is_named
    needs_pairs = given["offset"] or given["distance"] or set(given["aggregation"]) - {"averaged"}
    if has_features and given["measure"]:
        raise InputError("--measure and --feature make different maps; run one at a time")
    if needs_pairs and not has_features:
        raise InputError("--offset, --distance and --aggregation need pairs; add a --feature")

    textures = measuring.texture_settings(given, measuring.names_in(given["feature"]))
    if given["filter"] and not (has_features or given["measure"] or given["radius"]):
        return [("", Response(textures[0][1]))]
    if has_features and not given["radius"]:
        return [(suffix, FeatureMaps(each, None, given["border"])) for suffix, each in textures]
    radii = dict.fromkeys(given["radius"] or ["2"])
    measures, border = measuring.names_in(given["measure"]) or ["shannon"], given["border"]
    maps: list[tuple[str, Maps]] = []
    for text in radii:
        sides = measuring.numbers(text, "--radius")
        reach = sides if sides[1:] else sides[0]
        suffix = f"_r{'x'.join(map(str, sides))}" if len(radii) > 1 else ""
        if has_features:
            maps += [(suffix + more, FeatureMaps(each, reach, border)) for more, each in textures]
        else:
            maps += [(suffix, EntropyMap(reach, each, border, textures[0][1])) for each in measures]
    return maps
