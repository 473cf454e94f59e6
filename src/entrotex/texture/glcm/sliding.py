"""Co-occurrence maps from matrices that slide over a tile, which costs little for any radius."""

import math
from functools import partial
from typing import Any

import numpy as np

from entrotex.arrays.tiling import Statistics, Window, windows_in
from entrotex.texture.counting.rules import Counting
from entrotex.texture.glcm.features import Feature
from entrotex.texture.glcm.window_pairs import WindowPairs
from entrotex.texture.offsets import Offset, fits

MAX_PAIRS = 32_767  # in one matrix; the kernel counts each twice, in 16 bits


def can_slide(counting: Counting, window: Window) -> bool:
    box, groups = _matrices(counting, window)
    return all(len(group) * math.prod(box) <= MAX_PAIRS for group in groups)


def sliding_statistics(
    features: list[Feature], counting: Counting, window: Window, levels: int
) -> Statistics:
    box, groups = _matrices(counting, window)
    return partial(_write_averages, features, groups, box, window, levels, counting.symmetric)


def _matrices(counting: Counting, window: Window) -> tuple[tuple[int, ...], list[list[Offset]]]:
    """The box that one matrix covers, and the offsets of each."""
    box = (1, *window.shape[1:]) if counting.aggregation.by_slice else window.shape
    offsets = map(tuple, counting.pairs.reshape(-1, 3).tolist())
    return box, counting.aggregation.groups([offset for offset in offsets if fits(offset, box)])


def _write_averages(
    features: list[Feature],
    groups: list[list[Offset]],
    box: tuple[int, ...],
    window: Window,
    levels: int,
    symmetric: bool,
    tile: np.ndarray,
    results: list[np.ndarray],
) -> None:
    """Write the mean of each feature over a window's matrices that have pairs."""
    totals: list[Any] = [0.0] * len(features)
    matrices: Any = 0.0
    for done, group in enumerate(groups):
        pairs = WindowPairs(tile, box, group, levels, symmetric)
        empty = pairs.empty()
        matrices += 1.0 if empty is None else ~empty
        for index, feature in enumerate(features):
            values = feature(pairs) if empty is None else np.where(empty, 0, feature(pairs))
            if done < 2:  # two features may have one array, so the first is not added to in place
                totals[index] = totals[index] + values if done else values
            else:
                totals[index] += values

    def over_slices(values: Any) -> Any:
        """Where each slice has its own matrices, add up those of a window."""
        if box == window.shape:
            return values
        values, count = np.broadcast_to(values, windows_in(tile, box)), len(results[0])
        return sum(values[z : z + count] for z in range(window.shape[0]))

    share = np.divide(1, over_slices(matrices))  # inf without a matrix, which makes 0 into NaN
    for total, result in zip(totals, results, strict=True):
        np.multiply(over_slices(total), share, out=result)
