"""Learn which values stand for black and white in images of more than 8 bits."""

from collections.abc import Sequence

import numpy as np

from entrotex.errors import InputError
from entrotex.learn.inputs.conversion import LEVELS, Range

# The bulk of the values must fill one part in so many of a range, and so must each of three bands.
MOST_WASTE = 4
MOST_FLATTENED = 0.25  # The share of images that one range may leave with a single level.
GRID_STEPS = 4


def learn_ranges(bounds: np.ndarray, names: Sequence[str]) -> tuple[Range, ...]:
    """A range for each band, from the (image, band, 4) `bounds` of the named images' traits.

    Colours share one range. Other bands, which may be in any units, get one each.
    """
    lows, highs = bounds[..., :2].min(axis=1), bounds[..., 2:].max(axis=1)
    overall = np.hstack([lows, highs])
    shared = _span(overall)
    _check_alike(overall, shared, names)
    own = [_span(band) for band in bounds.swapaxes(0, 1)]
    narrowest = min(high - low for low, high in own)
    if len(own) in (1, 3) and MOST_WASTE * narrowest >= shared[1] - shared[0]:
        return (shared,) * len(own)
    return tuple(map(_rounded_outward, own))


def _span(bounds: np.ndarray) -> Range:
    """The least to the greatest value; or the bulk, if a few extreme pixels would take most."""
    least, bulk_low = bounds[:, :2].min(axis=0).tolist()
    bulk_high, greatest = bounds[:, 2:].max(axis=0).tolist()
    if 0 < MOST_WASTE * (bulk_high - bulk_low) < greatest - least:
        return bulk_low, bulk_high
    return least, greatest


def _rounded_outward(span: Range) -> Range:
    """So that a few more or fewer images seldom move it, and their features can be used again."""
    low, high = span
    if not 0 < high - low < np.inf:
        return span
    step = 2 ** np.floor(np.log2((high - low) / GRID_STEPS))
    return float(np.floor(low / step) * step), float(np.ceil(high / step) * step)


def _check_alike(bounds: np.ndarray, span: Range, names: Sequence[str]) -> None:
    low, high = span
    widths = bounds[:, -1] - bounds[:, 0]
    flattened = (widths > 0) & (widths < (high - low) / LEVELS)
    if flattened.mean() > MOST_FLATTENED:
        raise InputError(
            f"{names[flattened.argmax()]} and {names[widths.argmax()]} are on different scales: "
            f"one range, {low:g} to {high:g}, would flatten the first; "
            "save all the images alike, or give `value_range`"
        )
