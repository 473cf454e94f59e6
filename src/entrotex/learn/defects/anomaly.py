"""How far a cell lies from the nearest good cell, on a scale that is alike for all surfaces."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.ndimage import map_coordinates

from entrotex.learn.defects.features import Recipe
from entrotex.learn.defects.tiles import Tile
from entrotex.learn.heads.neighbours import nearest
from entrotex.learn.inputs.resampling import resized

SEARCH_AXES = 63
WARM_PERCENTILE = 99
# Drawn and saturated images have no spread in their features, and none in their distances.
LEAST_SPREAD, LEAST_SPAN = 1e-3, 0.02


class Cells(NamedTuple):
    """A table with a row for each cell.

    Attributes
    ----------
    features : ndarray of shape (cell, feature)
        A recipe's sets, side by side.
    positions, seams : ndarray
        As a `Tile` has them.
    groups : ndarray of int
        In training, cells of one group are too alike to be compared with each other.
    """

    features: np.ndarray
    positions: np.ndarray
    seams: np.ndarray
    groups: np.ndarray

    @classmethod
    def of(cls, recipe: Recipe, tile: Tile) -> "Cells":
        features = np.hstack([each[tile.counted] for each in recipe.describe(tile.bands)])
        return cls(features, tile.positions, tile.seams, np.full(len(features), -1))

    @classmethod
    def joined(cls, parts: Iterable["Cells"]) -> "Cells":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def pick(self, rows: np.ndarray | slice) -> "Cells":
        return Cells(*(column[rows] for column in self))


@dataclass(frozen=True)
class AnomalyScorer:
    """Gives a cell its heat: in a typical good image, 0 at the median and 1 at percentile 99.

    For each set of features, the nearest good cell is sought on the set's principal axes, and the
    distance to it is then measured in full. The heat is a weighted sum of those distances.

    Attributes
    ----------
    cell : float
        The pixels to a cell's side.
    mean, spread : ndarray
        Of each feature. They give each set a total variance of 1.
    axes : list of ndarray of shape (feature, axis)
        For each set.
    bank : ndarray of float16, of shape (cell, feature)
        The good cells, standardised.
    weights : ndarray
    relative_power : float
        As in the `Recipe`.
    offset : float
    seam_damping : float
        The share of its heat that a cell loses beside excluded pixels.
    learned_seams : ndarray of shape (row, column)
        The seams that the good images had, as under a fixed mask. Those are not damped.
    """

    cell: float
    mean: np.ndarray
    spread: np.ndarray
    axes: list[np.ndarray]
    bank: np.ndarray
    weights: np.ndarray
    relative_power: float
    offset: float = 0.0
    seam_damping: float = 0.0
    learned_seams: np.ndarray = field(default_factory=lambda: np.zeros((1, 1), np.float32))

    @classmethod
    def fit(
        cls, recipe: Recipe, cell: float, widths: Sequence[int], bank: Cells, good: Cells
    ) -> "AnomalyScorer":
        """The `good` cells set the scale, each by its distance to other groups in the `bank`."""
        mean, spreads, axes = bank.features.mean(axis=0), [], []
        for index, table in enumerate(np.split(bank.features - mean, np.cumsum(widths)[:-1], 1)):
            spread = table.std(axis=0).clip(LEAST_SPREAD)
            if index < len(recipe.blocks):  # The channels of a token have one unit.
                spread[:] = np.sqrt(np.square(spread).mean())
            spreads.append(spread * len(spread) ** 0.5)
            table /= spreads[-1]
            axes.append(np.linalg.eigh(table.T @ table)[1][:, -SEARCH_AXES:].copy())
        spread, weights = np.concatenate(spreads), np.divide(recipe.weights, sum(recipe.weights))
        rows = ((bank.features - mean) / spread).astype(np.float16)
        scorer = cls(cell, mean, spread, axes, rows, weights, recipe.relative_power)

        distances = scorer._distances(good, bank.groups)
        weights = weights / median_and_span(distances, good.groups)[1]
        median, span = median_and_span(distances @ weights, good.groups)
        return replace(scorer, weights=weights / span, offset=float(median / span))

    @property
    def feature_sets(self) -> np.ndarray:
        """The index of each feature's set."""
        return np.repeat(np.arange(len(self.axes)), [len(each) for each in self.axes])

    def heat(self, cells: Cells, bank_groups: np.ndarray | None = None) -> np.ndarray:
        """With `bank_groups`, each cell is scored as if its group had never been learned."""
        return self._distances(cells, bank_groups) @ self.weights - self.offset

    def damping(self, cells: Cells) -> np.ndarray:
        learned = map_coordinates(self.learned_seams, cells.positions.T, order=0)
        return 1 - self.seam_damping * (cells.seams - learned).clip(0)

    def standardised(self, features: np.ndarray) -> np.ndarray:
        return (features - self.mean) / self.spread

    def with_cells(self, cells: Cells) -> "AnomalyScorer":
        """With more good cells in its bank, and on the same scale."""
        rows = self.standardised(cells.features).clip(-1e4, 1e4).astype(np.float16)
        return replace(self, bank=np.concatenate([self.bank, rows]))

    def _distances(self, cells: Cells, bank_groups: np.ndarray | None) -> np.ndarray:
        """(cell, set)."""
        groups = None if bank_groups is None else cells.groups
        tables, distances = self._sets(self.standardised(cells.features)), []
        for table, axes, (bank, projected) in zip(tables, self.axes, self._banks, strict=True):
            offsets = table - bank[nearest(table @ axes, projected, groups, bank_groups)[0]]
            sizes = (1 + np.vecdot(table, table)) ** self.relative_power
            distances.append(np.sqrt(np.vecdot(offsets, offsets)) / sizes)
        return np.column_stack(distances)

    def _sets(self, features: np.ndarray) -> list[np.ndarray]:
        return np.split(features, np.cumsum([len(each) for each in self.axes])[:-1], axis=1)

    @cached_property
    def _banks(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each set's part of the bank, in full and on its axes."""
        banks = [each.astype(np.float32) for each in self._sets(self.bank)]
        return [(bank, bank @ axes) for bank, axes in zip(banks, self.axes, strict=True)]

    def __getstate__(self) -> dict:
        """A cluster is not sent what it can compute again."""
        return {name: value for name, value in vars(self).items() if name != "_banks"}


def median_and_span(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Along the first axis: the median, and how far a warm good cell lies above it.

    Both are those of the median group, so that a few odd good images do not cool all defects.
    """
    ends = (50, WARM_PERCENTILE)
    by_group = [np.percentile(values[groups == each], ends, axis=0) for each in np.unique(groups)]
    median, warm = np.median(by_group, axis=0)
    return median, np.maximum(warm - median, LEAST_SPAN)


def combined(scales: Sequence[np.ndarray]) -> np.ndarray:
    """A plane's heat on its finest cells: the greatest of any scale. Excluded cells are NaN."""
    finest, *coarser = scales
    for heat in coarser:
        finest = np.maximum(finest, resized(np.nan_to_num(heat), finest.shape))
    return finest


def score_of(heat: np.ndarray, cells: int) -> float:
    """The mean of this many hottest `cells`, so that a flaw weighs the same at any image size."""
    valid = heat[~np.isnan(heat)]
    return float(np.sort(valid)[-cells:].mean()) if len(valid) else -np.inf
