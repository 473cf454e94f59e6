"""The cells that a scale learns from: those of a few tiles, as they are and spoiled."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, cycle, islice
from typing import NamedTuple

import numpy as np

from entrotex.arrays.regions import Region, regions, whole
from entrotex.learn.defects.descriptions import Recipe, by_cell
from entrotex.learn.defects.synthesis import holed, spoiled
from entrotex.learn.defects.tiles import CellGrid, Tile
from entrotex.learn.extractors.dense.scene import Scene

MOST_TILES = 64
LEAST_GOOD_TILES = 16  # Fewer are repeated, a little shifted.
SPOILED_TILES, HOLED_TILES = 32, 6
MOST_INSET = 0.45  # Cells
LEAST_COVER = 0.1  # A cell is a defect if this much of it is, and good only if none is.
GOOD_SHARE_KEPT = 0.4  # Of a spoiled tile's good cells

QUARTERS = -1  # As an owner: each quarter of the image is one.


def owners_of(grid: CellGrid, cells: Region, owner: int) -> np.ndarray:
    quarters = grid.quarters(cells)
    return quarters if owner == QUARTERS else np.full_like(quarters, owner)


class Cells(NamedTuple):
    """For each cell: its features at each depth, its owner, its `Tile.seams`, and its label."""

    features: list[np.ndarray]
    owners: np.ndarray
    seams: np.ndarray
    is_defect: np.ndarray

    @classmethod
    def of(cls, recipe: Recipe, grid: CellGrid, tile: Tile, owner: int) -> "Cells":
        """A good tile's valid cells."""
        features = [depth[tile.valid].astype(np.float16) for depth in recipe(tile.bands)]
        owners = owners_of(grid, tile.cells, owner)[tile.valid]
        return cls(features, owners, tile.seams, np.zeros(len(owners), bool))

    @classmethod
    def joined(cls, parts: Sequence["Cells"]) -> "Cells":
        features, *others = zip(*parts, strict=True)
        depths = [np.concatenate(depth) for depth in zip(*features, strict=True)]
        return cls(depths, *map(np.concatenate, others))

    def pick(self, rows: np.ndarray) -> "Cells":
        return Cells([depth[rows] for depth in self.features], *(each[rows] for each in self[1:]))


class Examples(NamedTuple):
    """The cells of each tile: as it is, with made-up defects, and with made-up excluded pixels."""

    good: list[Cells]
    spoiled: list[Cells]
    holed: list[Cells]


@dataclass(frozen=True)
class Sampler:
    """Takes one image's share of the examples, if there are so many `images`."""

    recipe: Recipe
    cell: float
    images: int

    def __call__(self, scene: Scene, owner: int, turn: int, rng: np.random.Generator) -> Examples:
        """`turn` counts the images from 0."""
        grid, patch = CellGrid(scene.shape, self.cell), self.recipe.patch
        described = partial(Cells.of, self.recipe, grid, owner=owner)

        def share(tiles: int) -> int:
            return len(range(turn, tiles, self.images))

        blocks = list(regions(whole(scene.shape), grid.block))
        shuffled = (blocks[index] for index in rng.permutation(len(blocks)))
        usable = ((block, tile) for block in shuffled if (tile := grid.tile(scene, block, patch)))
        chosen = list(islice(usable, share(MOST_TILES)))

        def shifted(count: int) -> Iterator[Tile]:
            for block, tile in islice(cycle(chosen), max(count, 0)):
                yield grid.tile(scene, block, patch, rng.uniform(0, MOST_INSET, (2, 2))) or tile

        good = chain((tile for _, tile in chosen), shifted(share(LEAST_GOOD_TILES) - len(chosen)))
        return Examples(
            [described(tile) for tile in good],
            [self._spoiled(tile, described, rng) for tile in shifted(share(SPOILED_TILES))],
            [described(self._holed(tile, rng)) for tile in shifted(share(HOLED_TILES))],
        )

    def _spoiled(self, tile: Tile, described: Callable, rng: np.random.Generator) -> Cells:
        bands, covered = spoiled(tile.bands, rng)
        cover = self._share_of_cells(covered)[tile.valid]
        cells = described(tile._replace(bands=bands))._replace(is_defect=cover > LEAST_COVER)
        is_kept = (cover == 0) & (rng.random(len(cover)) < GOOD_SHARE_KEPT)
        return cells.pick(cells.is_defect | is_kept)

    def _holed(self, tile: Tile, rng: np.random.Generator) -> Tile:
        bands, valid = holed(tile.bands, rng)
        return Tile(tile.cells, bands, tile.share * self._share_of_cells(valid))

    def _share_of_cells(self, pixels: np.ndarray) -> np.ndarray:
        return by_cell(pixels[None], self.recipe.patch).mean(axis=0)[0]
