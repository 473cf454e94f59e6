"""Options that `map` and `features` share, and the settings that they make."""

from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from entrotex.cli.sections import Section
from entrotex.errors import InputError

if TYPE_CHECKING:
    from entrotex.texture.settings import TextureSettings
    from entrotex.workflows import bands


Names = list[str] | None
Pair = tuple[float, float] | None

Paths = Annotated[
    list[Path],
    typer.Argument(
        metavar="PATH...",
        help="Images, volumes, folders of them, or a table of image, mask and id.",
    ),
]

Families = Annotated[
    Names,
    Section.FEATURES.option(
        "--family",
        metavar="NAME",
        help="intensity, histogram, glcm, glrlm, glszm, gldzm, ngtdm, ngldm, lbp or all. Repeats.",
    ),
]
Naming = Annotated[
    str,
    Section.FEATURES.option(
        metavar="STYLE", help="ibsi for its tags, or pyradiomics for its names and conventions."
    ),
]
Distances = Annotated[
    Names,
    Section.FEATURES.option(
        "--distance", metavar="N", help="To a pixel's neighbours. Repeats. [default: 1]"
    ),
]
Offsets = Annotated[
    Names,
    Section.FEATURES.option(
        "--offset",
        metavar="ROW,COLUMN",
        help="From a pixel to its partner; SLICE,ROW,COLUMN in a volume. Repeats. "
        "[default: every direction]",
    ),
]
Aggregations = Annotated[
    Names,
    Section.FEATURES.option(
        "--aggregation",
        metavar="NAME",
        help="How offsets and slices are combined: averaged, merged, 2d_averaged, "
        "2d_slice_merged, 2.5d_direction_merged or 2.5d_merged. Repeats. [default: averaged]",
    ),
]
Order = Annotated[
    float,
    Section.FEATURES.option(
        "--q", "-q", metavar="Q", help="The order of Tsallis and Renyi entropy."
    ),
]

Mask = Annotated[
    Path | None,
    Section.PIXELS.option(
        metavar="PATH",
        help="Count only inside this image, structure set or file of polygons; or a folder of "
        "them, named like the images.",
    ),
]
Region = Annotated[
    str | None,
    Section.PIXELS.option(
        metavar="NAME", help="The one label, structure or polygon that is wanted."
    ),
]
Bands = Annotated[
    Names,
    Section.PIXELS.option(
        "--band", metavar="N", help="A band, counted from 1, or all. Repeats. [default: grey]"
    ),
]
Pages = Annotated[
    str | None,
    Section.PIXELS.option(
        metavar="AXIS", help="A stack's pages are depth, channel, time or position."
    ),
]

Levels = Annotated[
    int | None,
    Section.LEVELS.option(
        metavar="N", help="How many bins. [default: 32, or 256 for an entropy map]"
    ),
]
BinWidth = Annotated[
    float | None,
    Section.LEVELS.option(metavar="WIDTH", help="A fixed width of bins, in place of --levels."),
]
ValueRange = Annotated[
    Pair,
    Section.LEVELS.option(
        metavar="LOW HIGH",
        help="The values that the levels span. "
        "[default: 0 to 255 for 8 bits, else those of all the images, less a few outliers]",
    ),
]
Percentiles = Annotated[
    Pair,
    Section.LEVELS.option(
        metavar="LOW HIGH", help="Take that range from percentiles, such as 1 99."
    ),
]
RangeFrom = Annotated[
    str | None,
    Section.LEVELS.option(
        metavar="SCOPE",
        help="What one range spans: the run, each image, or each region as in IBSI's fixed bin "
        "number. [default: run]",
    ),
]
Like = Annotated[
    Path | None,
    Section.LEVELS.option(metavar="FILE", help="Use the bins of this earlier map or table."),
]

Resample = Annotated[
    str | None,
    Section.PREPARATION.option(
        metavar="MM",
        help="Interpolate to this pixel size, in the file's unit; or SLICE,ROW,COLUMN.",
    ),
]
Interpolation = Annotated[str, Section.PREPARATION.option(metavar="NAME", help="linear or cubic.")]
Resegment = Annotated[
    Pair,
    Section.PREPARATION.option(
        metavar="LOW HIGH", help="Exclude the values outside. Bins of --bin-width start at LOW."
    ),
]
Outliers = Annotated[
    float | None,
    Section.PREPARATION.option(metavar="SIGMAS", help="Exclude the values this far from the mean."),
]

Workers = Annotated[
    int | None,
    Section.MACHINE.option(min=1, metavar="N", help="Threads to use. [default: one per core]"),
]

# The options that are keywords of `texture_features` as they stand.
_KEYWORDS = (
    *("names", "q", "levels", "bin_width", "value_range", "percentiles", "range_from"),
    *("interpolation", "resegment", "outliers"),
)


def texture_settings(
    given: Mapping[str, Any], features: list[str]
) -> list[tuple[str, "TextureSettings"]]:
    """From a command's parameters: settings for each distance and aggregation, each with the
    suffix that tells its names from the others'."""
    from entrotex.texture.settings import TextureSettings

    settings = {name: given[name] for name in _KEYWORDS}
    settings |= {"families": names_in(given["family"]) or None, "features": features or None}
    if given["offsets"]:
        settings["offsets"] = [numbers(offset, "--offset") for offset in given["offsets"]]
    if given["resample"]:
        settings["resample"] = numbers(given["resample"], "--resample", float)
    distances = [numbers(text, "--distance")[0] for text in names_in(given["distance"])] or [1]
    aggregations = names_in(given["aggregation"]) or ["averaged"]
    # IBSI's tags already end in their aggregation.
    names_aggregation = len(aggregations) > 1 and given["names"] != "ibsi"
    return [
        (
            (f"_d{distance}" if distances[1:] else "") + (f"_{how}" if names_aggregation else ""),
            TextureSettings(distance=distance, aggregation=how, **settings),
        )
        for distance, how in product(distances, aggregations)
    ]


def numbers(text: str, option: str, kind: type = int) -> tuple[Any, ...]:
    """The numbers in an option such as "0,1"."""
    try:
        return tuple(map(kind, text.split(",")))
    except ValueError:
        wanted = "whole numbers" if kind is int else "numbers"
        raise InputError(f"{option} is {text!r}; it takes {wanted}, parted by commas") from None


def names_in(given: Names) -> list[str]:
    """The names in an option that is repeated, or holds several parted by commas."""
    return list(dict.fromkeys(name.strip() for text in given or [] for name in text.split(",")))


def band_list(given: Names) -> "bands.Bands":
    names = names_in(given)
    return "all" if "all" in names else [numbers(name, "--band")[0] for name in names]
