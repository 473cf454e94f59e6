"""Search an image of any size, tile by tile, on threads or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from entrotex.arrays.blocks import Block, map_blocks
from entrotex.arrays.image import Image
from entrotex.arrays.regions import relative_to
from entrotex.errors import InputError
from entrotex.learn.defects.descriptions import Recipe
from entrotex.learn.defects.examples import owners_of
from entrotex.learn.defects.heat import joined
from entrotex.learn.defects.scale import Scale
from entrotex.learn.defects.tiles import CellGrid
from entrotex.learn.extractors.dense.scene import Scene
from entrotex.learn.heads.threads import serial_if_small
from entrotex.learn.inputs.conversion import Conversion
from entrotex.learn.inputs.samples import Sample
from entrotex.parallel import map_anywhere, worker_count
from entrotex.progress import SILENT, Monitor

Result = TypeVar("Result")

MOST_CELLS = 10**8  # Their heat is held in memory.


def open_plane(sample: Sample) -> Image:
    """To search one slice of a stack would be to pass the defects in all others."""
    image = sample.open_whole()
    if image.frame_axes or len(image.shape) != 2:
        raise InputError(f"{sample.name} is a stack; give each of its slices as an image")
    return image


def for_each_image(
    task: Callable[..., Result], items: Sequence[Any], monitor: Monitor, description: str
) -> Iterator[Result]:
    """`task(item, workers, monitor)`: many images side by side, or else a few images' tiles."""
    if len(items) < worker_count():
        return (task(item, None, monitor) for item in items)
    results = map_anywhere(partial(task, workers=1, monitor=SILENT), items)
    return monitor.track(description, results, len(items))


@dataclass(frozen=True)
class Search:
    recipe: Recipe
    scales: list[Scale]

    def __call__(
        self,
        image: Image,
        conversion: Conversion,
        owner: int | None = None,
        workers: int | None = None,
        monitor: Monitor = SILENT,
    ) -> np.ndarray:
        """The heat of the finest cells; if it has an `owner`, as if that had never been learned."""
        heats = []
        for scale in self.scales:
            grid = CellGrid(image.shape, scale.cell)
            if np.prod(grid.shape) > MOST_CELLS:
                raise InputError(f"it has over {MOST_CELLS * scale.cell**2:.3g} pixels; cut it up")
            heats.append(heat := np.empty(grid.shape, np.float32))
            task = partial(_block_heat, self.recipe, scale, grid, conversion, owner)
            blocks = map_blocks(
                task,
                image,
                grid.block,
                grid.halo,
                workers=workers,
                monitor=monitor,
                description="Searching",
            )
            for region, part in blocks:
                heat[grid.cells_in(region)] = part
        if np.isnan(heats[0]).all():
            raise InputError("it has too few pixels that are not masked, transparent or NaN")
        return joined(heats)


def _block_heat(
    recipe: Recipe,
    scale: Scale,
    grid: CellGrid,
    conversion: Conversion,
    owner: int | None,
    block: Block,
) -> np.ndarray | float:
    scene = Scene(block.image, conversion, grid.pixels, block.extent)
    if (tile := grid.tile(scene, block.region, recipe.patch)) is None:
        return np.nan
    features = [depth[tile.valid] for depth in recipe(tile.bands)]
    owners = None if owner is None else owners_of(grid, tile.cells, owner)[tile.valid]
    heat = np.full(tile.valid.shape, np.nan, np.float32)
    with serial_if_small(len(features[0])):
        heat[tile.valid] = scale.heat(features, tile.seams, owners)
    return heat[relative_to(grid.cells_in(block.region), tile.cells)]
