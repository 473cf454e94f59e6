"""Co-occurrence maps from matrices that slide over a tile, which costs little for any radius."""

import math
from functools import partial
from typing import Any

import numpy as np

from entrotex.arrays.regions import bounding_box
from entrotex.arrays.tiling import Statistics, Window, windows_in
from entrotex.texture.counting.rules import Counting
from entrotex.texture.glcm.features import PairFormula
from entrotex.texture.glcm.window_pairs import WindowPairs, is_one_statistic
from entrotex.texture.offsets import Offset, fits

MAX_PAIRS = 32_767  # in one matrix; the kernel counts each twice, in 16 bits


def can_slide(counting: Counting, window: Window) -> bool:
    box, groups = _matrices(counting, window)
    return not counting.weighting and all(
        len(group) * math.prod(box) <= MAX_PAIRS for group in groups
    )


def sliding_statistics(
    features: list[PairFormula], counting: Counting, window: Window, levels: int
) -> Statistics:
    box, groups = _matrices(counting, window)
    return partial(_write_averages, features, groups, box, window, levels, counting.symmetric)


def _matrices(counting: Counting, window: Window) -> tuple[tuple[int, ...], list[list[Offset]]]:
    """The box that one matrix covers, and the offsets of each."""
    box = (1, *window.shape[1:]) if counting.aggregation.by_slice else window.shape
    offsets = map(tuple, counting.pairs.reshape(-1, 3).tolist())
    return box, counting.aggregation.groups([offset for offset in offsets if fits(offset, box)])


def _write_averages(
    features: list[PairFormula],
    groups: list[list[Offset]],
    box: tuple[int, ...],
    window: Window,
    levels: int,
    symmetric: bool,
    tile: np.ndarray,
    results: list[np.ndarray],
) -> None:
    """Write the mean of each feature over a window's matrices that have pairs."""
    # The box kernel adds some features to their totals itself, in one pass.
    one_pass = {i: each for i, each in enumerate(features) if is_one_statistic(each, symmetric)}
    others = {i: each for i, each in enumerate(features) if i not in one_pass}
    one_pass_totals = (np.empty if groups else np.zeros)((len(one_pass), *windows_in(tile, box)))
    totals: dict[int, Any] = dict.fromkeys(others, 0.0)
    totals.update(zip(one_pass, one_pass_totals, strict=True))
    matrices: Any = 0.0
    always_valid = _valid_in_every_window(tile, box)
    for done, group in enumerate(groups):
        pairs = WindowPairs(tile, box, group, levels, symmetric)
        empty = None if any(fits(offset, always_valid) for offset in group) else pairs.empty()
        matrices += 1.0 if empty is None else ~empty
        if one_pass:
            pairs.add_features(tuple(one_pass.values()), one_pass_totals, first=not done)
        for index, feature in others.items():
            values = feature(pairs) if empty is None else np.where(empty, 0, feature(pairs))
            # Two features may have one array, so the first is not added to in place.
            room = results[index] if box == window.shape else None
            totals[index] = np.add(totals[index], values, out=room) if done else values

    def over_slices(values: Any) -> Any:
        """Where each slice has its own matrices, add up those of a window."""
        if box == window.shape:
            return values
        values, count = np.broadcast_to(values, windows_in(tile, box)), len(results[0])
        return sum(values[z : z + count] for z in range(window.shape[0]))

    share = np.divide(1, over_slices(matrices))  # inf without a matrix, which makes 0 into NaN
    for index, total in totals.items():
        np.multiply(over_slices(total), share, out=results[index])


def _valid_in_every_window(tile: np.ndarray, box: tuple[int, ...]) -> tuple[int, ...]:
    """The shape of a block of valid pixels that each window holds. Under a mask, it is empty."""
    valid = tile >= 0
    spans = bounding_box(valid)
    if spans is None or not valid[spans].all():
        return (0, 0, 0)
    return tuple(
        min(side - span.start, side - (size - span.stop), span.stop - span.start)
        for span, side, size in zip(spans, box, tile.shape, strict=True)
    )
