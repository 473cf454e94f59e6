"""A table of described cells, from one tile or from many."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from entrotex.learn.defects.recipes import Features, Recipe
from entrotex.learn.defects.tiles import Tile


class Cells(NamedTuple):
    """For each cell: its `features`, its `Tile.seams`, and its owner.

    Cells with one owner are too alike to vouch for each other. That is a group of images, or
    else a quarter of one image.
    """

    features: Features
    seams: np.ndarray
    owners: np.ndarray

    @classmethod
    def of(cls, recipe: Recipe, tile: Tile, owner: int | None = None) -> "Cells":
        """A tile's valid cells."""
        features = {name: grid[tile.valid] for name, grid in recipe(tile.bands).items()}
        owners = tile.quarters if owner is None else np.full_like(tile.quarters, owner)
        return cls(features, tile.seams, owners[tile.valid])

    @classmethod
    def joined(cls, parts: Sequence["Cells"]) -> "Cells":
        features, *others = zip(*parts, strict=True)
        tables = {name: np.concatenate([each[name] for each in features]) for name in features[0]}
        return cls(tables, *map(np.concatenate, others))

    def compact(self) -> "Cells":
        return self._replace(features={k: v.astype(np.float16) for k, v in self.features.items()})

    @property
    def size(self) -> int:
        return len(self.owners)

    def pick(self, rows: np.ndarray) -> "Cells":
        features = {name: table[rows] for name, table in self.features.items()}
        return Cells(features, self.seams[rows], self.owners[rows])

    def drawn(self, most: int, rng: np.random.Generator) -> "Cells":
        return self.pick(rng.permutation(self.size)[:most])
