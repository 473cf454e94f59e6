"""Learn which values stand for black and white in images of more than 8 bits."""

from collections.abc import Sequence

import numpy as np

from entrotex.arrays.value_range import Range
from entrotex.errors import InputError
from entrotex.learn.inputs.bands import COLOUR, GREY
from entrotex.learn.inputs.conversion import LEVELS

LEAST_FILL = 0.25  # Three bands are colours if each fills this share of the range of all.
MOST_FLATTENED = 0.25  # The share of images that one range may leave with a single level.
GRID_STEPS = 4


def learn_ranges(spans: np.ndarray, names: Sequence[str]) -> tuple[Range, ...]:
    """A range for each band, from the named images' `spans`, as (image, band, end).

    Colours share one range. Other bands, which may be in any units, get one each.
    """
    lows, highs = spans[..., 0], spans[..., 1]
    low, high = float(lows.min()), float(highs.max())
    _check_alike(highs.max(axis=1) - lows.min(axis=1), (low, high), names)
    own = list(zip(lows.min(axis=0).tolist(), highs.max(axis=0).tolist(), strict=True))
    narrowest = min(top - bottom for bottom, top in own)
    if len(own) in (GREY, COLOUR) and narrowest >= LEAST_FILL * (high - low):
        return ((low, high),) * len(own)
    return tuple(map(_rounded_outward, own))


def _rounded_outward(span: Range) -> Range:
    """So that a few more or fewer images seldom move it, and their features can be used again."""
    low, high = span
    if not 0 < high - low < np.inf:
        return span
    step = 2 ** np.floor(np.log2((high - low) / GRID_STEPS))
    return float(np.floor(low / step) * step), float(np.ceil(high / step) * step)


def _check_alike(widths: np.ndarray, span: Range, names: Sequence[str]) -> None:
    low, high = span
    flattened = (widths > 0) & (widths < (high - low) / LEVELS)
    if flattened.mean() > MOST_FLATTENED:
        raise InputError(
            f"{names[int(flattened.argmax())]} and {names[int(widths.argmax())]} are on "
            f"different scales: one range, {low:g} to {high:g}, would flatten the first; "
            "save all the images alike, or give `value_range`"
        )
