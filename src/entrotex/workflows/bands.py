"""Which bands of an image are measured."""

from collections.abc import Sequence
from typing import Literal

from entrotex.arrays.image import Image

# Counted from 1. None stands for the only band, or for the grey of a colour image.
Band = int | None
Bands = Sequence[int] | Literal["all"]


def chosen_bands(image: Image, bands: Bands) -> list[Band]:
    """The bands that are asked for, checked against those that the image has."""
    if not bands:
        image.check_grey("choose one with `band`")
        return [None]
    numbers = range(1, image.band_count + 1) if bands == "all" else list(dict.fromkeys(bands))
    image.check_bands(numbers)
    return list(numbers)


def one_band(image: Image, band: Band) -> Image:
    return image.grey() if band is None else image.band(band)


def band_suffix(band: Band, bands: Bands) -> str:
    """Tells a band's columns or layers from the others', if there can be others."""
    return f"_band{band}" if bands == "all" or len(set(bands)) > 1 else ""
