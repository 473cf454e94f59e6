"""How unlike every labelled texture a place is. 1 is the limit of what the classes show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from entrotex.errors import InputError
from entrotex.learn.extractors.dense.detail import Response
from entrotex.learn.extractors.dense.grid import Grid, node_count, rows_at
from entrotex.learn.segment.examples import UNLABELLED, Examples
from entrotex.learn.segment.scaling import COMPONENT, LEAST_SPREAD, class_spread

STEP = 16  # Only features on this grid or a coarser one count: single pixels vary too much.
TINT = 4.0  # Grey levels
LEAST_COMPONENT = 0.6  # One that hardly varies along a few strokes may vary elsewhere.
EXEMPLARS, LEAST_PER_CLASS = 256, 8
APART = 128  # Pixels. Nearer exemplars see much the same, and say nothing of a class's variety.
# Of the exemplars' own distances: the limit lies so many times as far above their median as this
# quantile does.
TAIL, TAIL_QUANTILE = 1.4, 0.9
# In a context's many dimensions all distances are alike, so their tail understates the variety.
CONTEXT_SLACK = 1.15
SCALE_ROWS = 1000  # So many examples give the spread of a context's features.

UNFIT = "the model does not fit its own features; train it again"


@dataclass(frozen=True)
class Nearest:
    """The distance of a row, once multiplied by `scale`, to the nearest of the `exemplars`."""

    exemplars: np.ndarray
    scale: np.ndarray

    def __post_init__(self) -> None:
        if self.scale.ndim != 1 or self.exemplars.shape[1:] != self.scale.shape:
            raise ValueError("the exemplars do not fit their scale")

    @classmethod
    def fit(
        cls, rows: np.ndarray, scale: np.ndarray, peers: np.ndarray, slack: float = 1
    ) -> "Nearest":
        """In units of how far each row is from the nearest of its `peers`, (row, row)."""
        exemplars = rows * scale
        nearest = np.where(peers, _squared_distances(exemplars, exemplars), np.inf).min(axis=1)
        median, high = np.quantile(np.sqrt(nearest), [0.5, TAIL_QUANTILE]).tolist()
        limit = slack * max(median + TAIL * (high - median), 1)
        return cls(exemplars / limit, scale / limit)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if rows.shape[1] != len(self.scale):
            raise InputError(UNFIT)
        return np.sqrt(_squared_distances(rows * self.scale, self.exemplars).min(axis=1))


@dataclass(frozen=True)
class Novelty:
    """The greater of two distances: in the `broad` features that the perceptron sees, and in the
    whole of the last `context`, for a foreign texture lies off the known ones' principal axes."""

    broad: Nearest
    context: Nearest

    @classmethod
    def fit(cls, examples: Examples, X: np.ndarray, kinds: np.ndarray) -> "Novelty":
        """`X` has the perceptron's features of each example, and `kinds` the `KIND` of each."""
        labelled = np.flatnonzero(examples.classes != UNLABELLED)
        classes = np.unique(examples.classes[labelled], return_inverse=True)[1]
        chosen = labelled[_spread_over(classes)]
        peers = _peers(examples.classes[chosen], examples.places[chosen])

        is_broad, context = kinds["step"] >= STEP, examples.contexts[-1]
        broad, responses = X[:, is_broad], kinds["response"][is_broad]
        # An image that is brighter, or has a slight tint, is still familiar.
        spread = class_spread(broad[labelled], classes) + TINT * (
            responses == Response.PROPORTIONAL
        )
        spread = np.maximum(spread, LEAST_COMPONENT * (kinds[is_broad] == COMPONENT))
        scale = ((responses != Response.BRIGHTNESS) / spread).astype(np.float32)
        typical = context[:: len(context) // SCALE_ROWS + 1]
        return cls(
            Nearest.fit(broad[chosen], scale, peers),
            Nearest.fit(
                context[chosen], 1 / (typical.std(axis=0) + LEAST_SPREAD), peers, CONTEXT_SLACK
            ),
        )

    def of_context(self, grid: Grid) -> Grid:
        """From the middles between its nodes, for the exemplars too are blends of nodes."""
        nodes = np.moveaxis(grid.planes, 0, -1)
        middles = _between(nodes)
        distances = self.context(middles.reshape(-1, len(grid.planes))).reshape(middles.shape[:2])
        return Grid(grid.step, _between(np.pad(distances, 1, "edge"))[None])

    def at_pixels(self, grids: Sequence[Grid], context: Grid, shape: tuple[int, ...]) -> np.ndarray:
        """From all the perceptron's features, and from what `of_context` gave."""
        nodes = np.indices([node_count(size, STEP) for size in shape])
        places = STEP * nodes.reshape(2, -1)
        broad = self.broad(rows_at([grid for grid in grids if grid.step >= STEP], *places))
        greater = np.maximum(broad, context.at(*places)[:, 0])
        return Grid(STEP, greater.reshape(1, *nodes.shape[1:])).dense(shape)[0]


def _spread_over(classes: np.ndarray) -> np.ndarray:
    """The indices of the exemplars: as many of each class, from all its strokes."""
    members = [np.flatnonzero(classes == each) for each in range(classes.max() + 1)]
    share = max(EXEMPLARS // len(members), LEAST_PER_CLASS)
    return np.concatenate(
        [rows[np.linspace(0, len(rows) - 1, share).astype(int)] for rows in members]
    )


def _peers(classes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """For each pair, whether they are of one class and lie apart."""
    patches, rows, columns = np.moveaxis(places[:, None] - places[None], -1, 0)
    gaps = np.where(patches == 0, np.hypot(rows, columns), np.inf)
    gaps[classes[:, None] != classes] = -1
    # A class that is one short stroke has nothing so far away, and uses its farthest part.
    return gaps >= np.minimum(gaps.max(axis=1, keepdims=True), APART)


def _between(values: np.ndarray) -> np.ndarray:
    """The means of neighbours along the first two axes."""
    for _ in range(2):
        values = ((values[1:] + values[:-1]) / 2 if len(values) > 1 else values).swapaxes(0, 1)
    return values


def _squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    centre = second.mean(axis=0)  # Far from zero, the squares would cancel.
    first, second = first - centre, second - centre
    lengths = np.vecdot(first, first)[:, None] + np.vecdot(second, second)
    return np.maximum(lengths - 2 * first @ second.T, 0)
