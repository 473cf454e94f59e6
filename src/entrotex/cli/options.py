"""Options that `map` and `features` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from entrotex.errors import InputError

if TYPE_CHECKING:
    from entrotex.workflows import bands
    from entrotex.workflows.ranges import BinRules

Bands = Annotated[
    list[str] | None,
    typer.Option(
        "--band",
        metavar="N",
        help="Use this band, counted from 1, or all. May be repeated. [default: grey]",
    ),
]
Mask = Annotated[
    Path | None,
    typer.Option(
        help="Count only where this is not zero: one file, or a folder of masks named like the "
        "images."
    ),
]
Order = Annotated[float, typer.Option("--q", "-q", help="The order of Tsallis and Renyi entropy.")]
Offsets = Annotated[
    list[str] | None,
    typer.Option(
        "--offset",
        metavar="ROW,COLUMN",
        help="From a pixel to its partner; SLICE,ROW,COLUMN in a volume. May be repeated. "
        "[default: every direction, at distance 1]",
    ),
]
Aggregation = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="How offsets and slices are combined: averaged, merged, 2d_averaged, "
        "2d_slice_merged, 2.5d_direction_merged or 2.5d_merged.",
    ),
]
Levels = Annotated[
    int | None,
    typer.Option(
        metavar="N", help="Grey levels. [default: 32 for co-occurrence, 256 for an entropy map]"
    ),
]
BinWidth = Annotated[
    float | None, typer.Option(metavar="WIDTH", help="A fixed width of bins, in place of --levels.")
]
ValueRange = Annotated[
    tuple[float, float] | None,
    typer.Option(
        "--value-range",
        metavar="LOW HIGH",
        help="The values that the levels span. "
        "[default: 0 to 255 for 8 bits, else those of all the images, less a few outliers]",
    ),
]
Percentiles = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="LOW HIGH", help="Take that range from percentiles, such as 1 99."),
]
RangeFrom = Annotated[
    str,
    typer.Option(
        metavar="SCOPE",
        help="What one range spans: the run, each image, or each region as in IBSI's fixed bin "
        "number.",
    ),
]
Like = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Use the bins of this earlier map or table.")
]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Threads to use. [default: one per core]")
]


def whole_numbers(text: str, option: str) -> tuple[int, ...]:
    """The numbers in an option such as "0,1"."""
    try:
        return tuple(map(int, text.split(",")))
    except ValueError:
        raise InputError(
            f"{option} is {text!r}; it takes whole numbers, parted by commas"
        ) from None


def offset_list(offsets: list[str] | None) -> list[tuple[int, ...]] | None:
    return [whole_numbers(offset, "--offset") for offset in offsets] if offsets else None


def names_in(given: list[str] | None) -> list[str]:
    """The names in an option that is repeated, or holds several parted by commas."""
    return list(dict.fromkeys(name.strip() for text in given or [] for name in text.split(",")))


def band_list(given: list[str] | None) -> "bands.Bands":
    names = names_in(given)
    return "all" if "all" in names else [whole_numbers(name, "--band")[0] for name in names]


def bin_rules(range_from: Any, like: Path | None, **binning: Any) -> "BinRules":
    from entrotex.arrays.binning import Binning
    from entrotex.workflows.ranges import BinRules, recorded_bins

    return BinRules(Binning(**binning), range_from, recorded_bins(like) if like else {})
