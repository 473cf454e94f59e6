"""Options that `map` and `features` share."""

from typing import Annotated

import typer

from entrotex.errors import InputError

Band = Annotated[
    int | None,
    typer.Option(metavar="N", help="Use this band, counted from 1. Colour is otherwise made grey."),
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
        help="The values that the levels span. Fix it to compare images. "
        "[default: 0 to 255 for 8 bits, else the least to the greatest]",
    ),
]
Percentiles = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="LOW HIGH", help="Take that range from percentiles, such as 1 99."),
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


def feature_names(given: list[str] | None) -> list[str]:
    """The names in repeated or comma-separated --feature options, where "all" stands for all."""
    from entrotex.texture.glcm.features import FEATURES

    names = [name.strip() for text in given or [] for name in text.split(",")]
    if "all" in names:
        return list(FEATURES)
    for name in names:
        if name not in FEATURES:
            raise InputError(f"there is no feature {name!r}; choose from {', '.join(FEATURES)}")
    return list(dict.fromkeys(names))
