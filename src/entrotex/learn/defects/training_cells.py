"""Describe the cells of the training images in parallel, and in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

import numpy as np

from entrotex.arrays.regions import regions, whole
from entrotex.errors import concerning
from entrotex.learn.defects.anomaly import Cells
from entrotex.learn.defects.features import Recipe
from entrotex.learn.defects.tiles import CellGrid
from entrotex.learn.defects.training_images import Plane
from entrotex.learn.inputs.planes import Scene
from entrotex.parallel import map_anywhere
from entrotex.progress import Monitor

MOST_BYTES_KEPT = 2**28  # Of features. Any further images are described again when needed.
LARGE_TILES = 8  # Images of more tiles are described one at a time.


@dataclass
class Describer:
    """Gives the cells of each plane's tiles at one size of cell, and remembers as many as fit."""

    recipe: Recipe
    cell: float
    monitor: Monitor
    _kept: dict[int, list[Cells]] = field(default_factory=dict)
    _bytes_kept: int = 0

    def grid(self, plane: Plane) -> CellGrid:
        return self.recipe.grid(plane.shape, self.cell)

    def some_tiles(self, planes: Sequence[Plane], most: int) -> Iterator[list[Cells]]:
        """At most this many of each plane's tiles, at random."""
        results = self.monitor.track("Learning", self._side_by_side(planes, most), len(planes))
        for plane, tiles in zip(planes, results, strict=True):
            yield self._keep(plane, tiles) if self.grid(plane).tile_count <= most else tiles

    def all_tiles(self, planes: Sequence[Plane]) -> Iterator[Iterable[Cells]]:
        """Small planes are described side by side. A large one's tiles come as they are needed."""
        kept = dict(self._kept)
        small = {id(each) for each in planes if self.grid(each).tile_count <= LARGE_TILES}
        missing = [each for each in planes if id(each) in small and id(each) not in kept]
        described = self._side_by_side(missing, LARGE_TILES)
        for plane in self.monitor.track("Checking", planes, len(planes)):
            if id(plane) in kept:
                yield kept[id(plane)]
            elif id(plane) in small:
                yield self._keep(plane, next(described))
            else:
                with concerning(plane.name):
                    image, describe = plane.open(), partial(Cells.of, self.recipe)
                yield self.grid(plane).map_tiles(describe, image, plane.conversion)

    def _side_by_side(self, planes: Sequence[Plane], most: int) -> Iterator[list[Cells]]:
        return map_anywhere(partial(_random_tiles, self.recipe, self.cell, most), planes)

    def _keep(self, plane: Plane, tiles: list[Cells]) -> list[Cells]:
        size = sum(each.features.nbytes for each in tiles)
        if self._bytes_kept + size <= MOST_BYTES_KEPT:
            self._kept[id(plane)], self._bytes_kept = tiles, self._bytes_kept + size
        return tiles


def _random_tiles(recipe: Recipe, cell: float, most: int, plane: Plane) -> list[Cells]:
    with concerning(plane.name):
        scene, grid = Scene.of(plane.open(), plane.conversion), recipe.grid(plane.shape, cell)
        blocks = list(regions(whole(plane.shape), grid.block))
        order = np.random.default_rng(list(plane.content)).permutation(len(blocks))
        tiles = islice(filter(None, (grid.tile(scene, blocks[index]) for index in order)), most)
        return [Cells.of(recipe, tile) for tile in tiles]
