"""The cells that a scale learns from: those of a few tiles, as they are and spoiled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from entrotex.arrays.regions import regions, whole
from entrotex.learn.defects.cells import Cells
from entrotex.learn.defects.features import by_cell
from entrotex.learn.defects.recipes import Recipe
from entrotex.learn.defects.synthesis import holed, spoiled
from entrotex.learn.defects.tiles import CellGrid, Tile
from entrotex.learn.extractors.dense.scene import Scene

MOST_TILES = 64
LEAST_GOOD_TILES = 16  # Fewer are repeated, a little shifted.
SPOILED_TILES, HOLED_TILES = 32, 6
MOST_INSET = 0.45  # Cells
LEAST_COVER = 0.1  # A cell is a defect if this much of it is.


class Examples(NamedTuple):
    good: Cells
    defects: Cells  # Made up
    holed: Cells  # Around made-up excluded pixels

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*map(Cells.joined, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Sampler:
    """Takes one image's share of the examples, if there are so many `images`."""

    recipe: Recipe
    cell: float
    images: int

    def __call__(
        self, scene: Scene, owner: int | None, turn: int, rng: np.random.Generator
    ) -> Examples | None:
        """`turn` counts the images from 0. None if this one has no valid cell."""
        grid, patch = CellGrid(scene.shape, self.cell), self.recipe.patch

        def share(tiles: int) -> int:
            return len(range(turn, tiles, self.images))

        blocks = list(regions(whole(scene.shape), grid.block))
        shuffled = (blocks[index] for index in rng.permutation(len(blocks)))
        usable = ((block, tile) for block in shuffled if (tile := grid.tile(scene, block, patch)))
        if not (chosen := list(islice(usable, share(MOST_TILES)))):
            return None

        def shifted(count: int) -> Iterator[Tile]:
            for block, tile in islice(cycle(chosen), max(count, 0)):
                yield grid.tile(scene, block, patch, rng.uniform(0, MOST_INSET, (2, 2))) or tile

        def described(tile: Tile) -> Cells:
            return Cells.of(self.recipe, tile, owner).compact()

        tiles = [*(tile for _, tile in chosen), *shifted(share(LEAST_GOOD_TILES) - len(chosen))]
        good = Cells.joined([*map(described, tiles)])
        none = good.pick(np.arange(0))
        defects, with_holes = [none], [none]
        for tile in shifted(share(SPOILED_TILES)):
            bands, covered = spoiled(tile.bands, rng)
            cells = described(tile._replace(bands=bands))
            defects.append(cells.pick(self._share_of_cells(covered)[tile.valid] > LEAST_COVER))
        for tile in shifted(share(HOLED_TILES)):
            bands, valid = holed(tile.bands, rng)
            remains = tile._replace(bands=bands, share=tile.share * self._share_of_cells(valid))
            with_holes.append(described(remains))
        return Examples(good, Cells.joined(defects), Cells.joined(with_holes))

    def _share_of_cells(self, pixels: np.ndarray) -> np.ndarray:
        return by_cell(pixels[None], self.recipe.patch).mean(axis=0)[0]
