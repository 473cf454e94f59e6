"""How unlike every labelled texture a place is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from entrotex.errors import InputError
from entrotex.learn.extractors.dense.detail import Response
from entrotex.learn.extractors.dense.grid import Grid, node_count, rows_at
from entrotex.learn.segment.scaling import COMPONENT, class_spread

STEP = 16  # Only features on this grid or a coarser one count: single pixels vary too much.
TINT = 4.0  # Grey levels
LEAST_COMPONENT = 0.6  # One that hardly varies along a few strokes may vary elsewhere.
EXEMPLARS = 256
APART = 48  # Pixels. Nearer exemplars see much the same, and say nothing of a class's variety.
# Of the exemplars' own distances: the limit lies so many times as far above their median as this
# quantile does.
TAIL, TAIL_QUANTILE = 1.4, 0.9

UNFIT = "the model does not fit its own features; train it again"


@dataclass(frozen=True)
class Novelty:
    """The distance to the nearest of the `exemplars`, once multiplied by `scale`.

    The scale makes 1 the limit of what the labelled classes show.
    """

    exemplars: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(
        cls, X: np.ndarray, classes: np.ndarray, places: np.ndarray, kinds: np.ndarray
    ) -> "Novelty":
        """From the labelled rows, and the `KIND` of each of their features."""
        is_broad = kinds["step"] >= STEP
        broad, responses = X[:, is_broad], kinds["response"][is_broad]
        # An image that is brighter, or has a slight tint, is still familiar.
        spread = class_spread(broad, classes) + TINT * (responses == Response.PROPORTIONAL)
        spread = np.maximum(spread, LEAST_COMPONENT * (kinds[is_broad] == COMPONENT))
        scale = ((responses != Response.BRIGHTNESS) / spread).astype(np.float32)
        members = [np.flatnonzero(classes == each) for each in np.unique(classes)]
        share = max(EXEMPLARS // len(members), 8)
        chosen = [rows[np.linspace(0, len(rows) - 1, share).astype(int)] for rows in members]
        rows = np.concatenate(chosen)
        exemplars, places = broad[rows] * scale, places[rows]

        offsets = places[:, None] - places[None]
        gaps = np.where(offsets[..., 0] == 0, np.hypot(offsets[..., 1], offsets[..., 2]), np.inf)
        gaps[classes[rows, None] != classes[rows]] = -1
        # A class that is one short stroke has nothing so far away, and uses its farthest part.
        counted = gaps >= np.minimum(gaps.max(axis=1, keepdims=True), APART)
        nearest = np.where(counted, _squared_distances(exemplars, exemplars), np.inf).min(axis=1)
        median, high = np.quantile(np.sqrt(nearest), [0.5, TAIL_QUANTILE]).tolist()
        limit = max(median + TAIL * (high - median), 1)
        return cls(exemplars / limit, scale / limit)

    def of_rows(self, broad: np.ndarray) -> np.ndarray:
        if broad.shape[1] != len(self.scale):
            raise InputError(UNFIT)
        return np.sqrt(_squared_distances(broad * self.scale, self.exemplars).min(axis=1))

    def of_grids(self, grids: Sequence[Grid], shape: tuple[int, ...]) -> np.ndarray:
        """At each pixel, from all its features."""
        nodes = np.indices([node_count(size, STEP) for size in shape])
        broad = rows_at([grid for grid in grids if grid.step >= STEP], *STEP * nodes.reshape(2, -1))
        return Grid(STEP, self.of_rows(broad).reshape(1, *nodes.shape[1:])).dense(shape)[0]


def _squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    centre = second.mean(axis=0)  # Far from zero, the squares would cancel.
    first, second = first - centre, second - centre
    lengths = np.vecdot(first, first)[:, None] + np.vecdot(second, second)
    return np.maximum(lengths - 2 * first @ second.T, 0)
