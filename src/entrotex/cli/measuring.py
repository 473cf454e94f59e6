"""Options that `map` and `features` share, and the settings that they make."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from entrotex.cli import cluster
from entrotex.cli.reading import LOW_HIGH, reading, region
from entrotex.cli.sections import Section, together
from entrotex.errors import InputError

if TYPE_CHECKING:
    from entrotex.texture.settings import TextureSettings
    from entrotex.workflows.bands import Bands

_features = together(
    Section.FEATURES.option(
        "--family",
        multiple=True,
        metavar="NAME",
        help="A whole family of features: intensity, histogram, glcm, glrlm, glszm, gldzm, ngtdm, "
        "ngldm, lbp, or all of those. Also morphology, local_intensity or ivh. Repeatable.",
    ),
    Section.FEATURES.option(
        "--filter",
        multiple=True,
        metavar="NAME:KEY=VALUE,...",
        help="Filter the image first, as in log:sigma_mm=1.5. The filters are mean, log, laws, "
        "gabor, wavelet, simoncelli, riesz_log, riesz_simoncelli and none. Repeatable.",
    ),
    Section.FEATURES.option(
        "--params",
        type=Path,
        metavar="FILE",
        help="Take the settings from a parameter file of PyRadiomics, or from an earlier table or "
        "map.",
    ),
    Section.FEATURES.option(
        "--names",
        default="entrotex",
        metavar="STYLE",
        help="Name the features as ibsi does, or follow the names and rules of pyradiomics.",
    ),
    Section.FEATURES.option(
        "--distance",
        multiple=True,
        metavar="N",
        help="Compare pixels that are this far apart. Repeatable. [default: 1]",
    ),
    Section.FEATURES.option(
        "--offset",
        multiple=True,
        metavar="ROW,COLUMN",
        help="Compare pixels at this offset, which is SLICE,ROW,COLUMN in a volume. Repeatable. "
        "[default: every direction]",
    ),
    Section.FEATURES.option(
        "--aggregation",
        multiple=True,
        metavar="NAME",
        help="How offsets and slices are combined: averaged, merged, 2d_averaged, "
        "2d_slice_merged, 2.5d_direction_merged or 2.5d_merged. Repeatable. [default: averaged]",
    ),
    Section.FEATURES.option(
        "-q", "--q", default=2.0, metavar="Q", help="The order of Tsallis and Renyi entropy."
    ),
)
_pixels = together(
    Section.PIXELS.option(
        "--mask",
        type=Path,
        metavar="PATH",
        help="Measure only inside this mask: an image, a structure set or polygons. Give one file, "
        "or a folder of masks named like the images.",
    ),
    region,
    Section.PIXELS.option(
        "--band",
        multiple=True,
        metavar="N",
        help="A band, counted from 1, or all. Repeatable. [default: grey]",
    ),
    reading,
)
_levels = together(
    Section.LEVELS.option(
        "--levels",
        type=int,
        metavar="N",
        help="The number of grey levels. [default: 32, or 256 for an entropy map]",
    ),
    Section.LEVELS.option(
        "--bin-width",
        type=float,
        metavar="WIDTH",
        help="The width of each grey level, instead of their number.",
    ),
    Section.LEVELS.option(
        "--value-range",
        **LOW_HIGH,
        help="The values that the levels span. "
        "[default: 0 to 255 for 8 bits; otherwise the range of all the images, without outliers]",
    ),
    Section.LEVELS.option(
        "--percentiles", **LOW_HIGH, help="Take that range from percentiles, such as 1 99."
    ),
    Section.LEVELS.option(
        "--range-from",
        metavar="SCOPE",
        help="Find one range for the whole run, for each image, or for each region. "
        "[default: run, or region with --names ibsi or pyradiomics]",
    ),
    Section.LEVELS.option(
        "--like", type=Path, metavar="FILE", help="Use the grey levels of an earlier map or table."
    ),
    Section.LEVELS.option(
        "--ivh-levels", type=int, metavar="N", help="The bins of the intensity-volume histogram."
    ),
    Section.LEVELS.option(
        "--ivh-bin-width",
        type=float,
        metavar="WIDTH",
        help="The width of those bins, instead of their number.",
    ),
)
_preparation = together(
    Section.PREPARATION.option(
        "--z-score",
        metavar="SCOPE",
        help="Scale the values to mean 0 and standard deviation 1, over the image or the region.",
    ),
    Section.PREPARATION.option(
        "--resample",
        metavar="LENGTH",
        help="Resample to this pixel size, such as 0.5um, or 2 in the file's unit. For a volume, "
        "you can give SLICE,ROW,COLUMN.",
    ),
    Section.PREPARATION.option(
        "--interpolation",
        metavar="NAME",
        help="linear, cubic or nearest. [default: linear, or cubic under PyRadiomics' names]",
    ),
    Section.PREPARATION.option(
        "--rounding/--no-rounding",
        default=None,
        help="Round the resampled values. [default: for integers and Hounsfield units]",
    ),
    Section.PREPARATION.option(
        "--resegment",
        **LOW_HIGH,
        help="Exclude values outside this range. Bins of --bin-width start at LOW.",
    ),
    Section.PREPARATION.option(
        "--outliers",
        type=float,
        metavar="SIGMAS",
        help="Exclude values that are more standard deviations from the mean.",
    ),
)
options = together(
    click.argument("paths", nargs=-1, required=True, type=Path, metavar="PATH..."),
    _features,
    _pixels,
    _levels,
    _preparation,
    cluster.scheduler,
)

# The options that are keywords of `texture_features` as they stand.
_KEYWORDS = (
    *("names", "q", "levels", "bin_width", "value_range", "percentiles", "range_from"),
    *("z_score", "resample", "interpolation", "rounding", "resegment", "outliers"),
    *("filter", "ivh_levels", "ivh_bin_width", "params"),
)
# They name the inputs or the machine, and so are no part of an output's record.
_UNRECORDED = ("mask", "labels", "scheduler", "weights")
# Options that say one thing in different ways, so that each replaces the others in a record.
_RIVALS = (
    {"levels", "bin_width"},
    {"value_range", "percentiles", "like"},
    {"distance", "offset"},
    {"ivh_levels", "ivh_bin_width"},
    {"measure", "feature"},
    {"measure", "family"},
)


def texture_settings(
    given: Mapping[str, Any], features: list[str]
) -> list[tuple[str, "TextureSettings"]]:
    """From a command's parameters: settings for each distance and aggregation, each with the
    suffix that tells its names from the others'."""
    from entrotex.texture.combinations import distinct_columns
    from entrotex.texture.settings import TextureSettings

    settings = {name: given[name] for name in _KEYWORDS}
    settings |= {"families": names_in(given["family"]) or None, "features": features or None}
    if given["offset"]:
        settings["offsets"] = [numbers(offset, "--offset") for offset in given["offset"]]
    distances = [numbers(text, "--distance")[0] for text in names_in(given["distance"])] or [1]
    aggregations = names_in(given["aggregation"]) or ["averaged"]
    return distinct_columns(
        [
            TextureSettings(distance=distance, aggregation=how, **settings)
            for distance, how in product(distances, aggregations)
        ]
    )


def record(given: Mapping[str, Any], texture: "TextureSettings") -> str:
    """The options that were given, as JSON, with the contents of a parameter file for its name."""
    import json

    recorded = {name: given[name] for name in given.get("recorded", _on_command_line(given))}
    if "params" in recorded:
        recorded["params"] = json.loads(texture.params)
    if "like" in recorded:
        recorded["like"] = True
    return json.dumps(recorded)


def with_recorded(given: Mapping[str, Any]) -> Mapping[str, Any]:
    """If `params` names an earlier output, with its options where none is given now."""
    from entrotex.io.recorded import recorded_options

    path = given["params"]
    if path is None or (earlier := recorded_options(path)) is None:
        return given
    context = click.get_current_context()
    known = {str(each.name): each for each in context.command.params if each.name in given}
    if unknown := [name for name in earlier if name not in known or name in _UNRECORDED]:
        raise InputError(f"{path} was made with `{unknown[0]}`, which this command does not take")
    typed = [name for name in _on_command_line(given) if name != "params"]
    replaced = {name for rivals in _RIVALS if rivals & {*typed} for name in rivals}
    options = {
        name: value if name == "params" else known[name].type_cast_value(context, value)
        for name, value in (earlier | ({"like": path} if "like" in earlier else {})).items()
        if name not in replaced
    }
    options |= {name: given[name] for name in typed}
    return {**given, "params": None, **options, "recorded": list(options)}


def _on_command_line(given: Mapping[str, Any]) -> list[str]:
    source_of = click.get_current_context().get_parameter_source
    typed = (name for name in given if source_of(name) == click.core.ParameterSource.COMMANDLINE)
    return [name for name in typed if name not in _UNRECORDED]


def numbers(text: str, option: str, kind: type = int) -> tuple[Any, ...]:
    """The numbers in an option such as "0,1"."""
    try:
        return tuple(map(kind, text.split(",")))
    except ValueError:
        wanted = "whole numbers" if kind is int else "numbers"
        raise InputError(f"{option} is {text!r}; it takes {wanted}, separated by commas") from None


def names_in(given: Sequence[str]) -> list[str]:
    """The names in an option that is repeated, or holds several separated by commas."""
    return list(dict.fromkeys(name.strip() for text in given for name in text.split(",")))


def band_list(given: Sequence[str]) -> "Bands":
    names = names_in(given)
    return "all" if "all" in names else [numbers(name, "--band")[0] for name in names]
