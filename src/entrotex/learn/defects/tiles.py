"""An image's grid of cells, and the tiles in which those are described."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from PIL.Image import Resampling
from scipy.ndimage import gaussian_filter

from entrotex.arrays.blocks import Block, map_blocks
from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, corner_of, relative_to, shape_of
from entrotex.learn.defects.filling import continued
from entrotex.learn.inputs.picture import Conversion
from entrotex.learn.inputs.planes import Scene
from entrotex.learn.inputs.resampling import resized
from entrotex.progress import SILENT, Monitor

Result = TypeVar("Result")

MARGIN = 1  # Cells around a tile, which give context to those at its edge
LONGEST_SINGLE_TILE = 48  # Cells
LEAST_VALID_SHARE = 0.25
SEAM_REACH, FULL_SEAM = 1.2, 0.25  # In cells; and the excluded share beside a straight edge


class Tile(NamedTuple):
    """Some cells of a grid, resized to a whole number of pixels each.

    Attributes
    ----------
    corner : (row, column)
        Its first cell in the grid.
    bands : ndarray of shape (row, column, band)
        Excluded pixels are filled from valid ones.
    share : ndarray
        The valid share of each cell.
    counted : ndarray of bool
        The cells to score: those that are valid, and not in the margin.
    mirrored : ndarray or None
        If `bands` continue the pattern through excluded pixels, the bands that mirror it there.
    """

    corner: tuple[int, ...]
    bands: np.ndarray
    share: np.ndarray
    counted: np.ndarray
    mirrored: np.ndarray | None = None

    @property
    def positions(self) -> np.ndarray:
        """The row and the column of each counted cell in the grid."""
        return np.argwhere(self.counted) + self.corner

    @property
    def seams(self) -> np.ndarray:
        """From 0 to 1, how near each counted cell is to the filling, which breaks any pattern."""
        nearby = gaussian_filter(1 - self.share, SEAM_REACH)[self.counted]
        return (nearby / FULL_SEAM).clip(0, 1)


@dataclass(frozen=True)
class CellGrid:
    """Equal cells that exactly cover a plane.

    Attributes
    ----------
    pixels : (rows, columns)
        The plane's shape.
    cell : float
        About this many of its pixels make a cell's side.
    patch : int
        This many pixels make a cell's side in a tile.
    tile_side, most_in_single_tile : int
        In cells. A plane that has more than the second is cut into tiles of about the first.
    continues_pattern : bool
        Whether excluded pixels continue the pattern around them, or else mirror it.
    """

    pixels: tuple[int, ...]
    cell: float
    patch: int
    tile_side: int
    most_in_single_tile: int
    continues_pattern: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(max(round(size / self.cell), 1) for size in self.pixels)

    @property
    def block(self) -> tuple[int, ...]:
        """The pixels of one tile, without its margin."""
        shape = self.shape
        if math.prod(shape) <= self.most_in_single_tile and max(shape) <= LONGEST_SINGLE_TILE:
            return self.pixels
        counts = (math.ceil(cells / self.tile_side) for cells in shape)
        return tuple(math.ceil(size / n) for size, n in zip(self.pixels, counts, strict=True))

    @property
    def tile_count(self) -> int:
        return int(np.ceil(np.divide(self.pixels, self.block)).prod())

    def map_tiles(
        self,
        function: Callable[[Tile], Result],
        plane: Image,
        conversion: Conversion,
        workers: int | None = None,
        monitor: Monitor = SILENT,
    ) -> Iterator[Result]:
        """The function's result for each tile that has a valid cell, on threads or a cluster."""
        halo = tuple(math.ceil((MARGIN + 1) * side) for side in self._sides)
        task = partial(self._applied, function, conversion)
        results = map_blocks(
            task, plane, self.block, halo, workers=workers, monitor=monitor, description="Searching"
        )
        return (result for _, result in results if result is not None)

    def tile(self, scene: Scene, block: Region) -> Tile | None:
        """The cells whose centres lie in a block of pixels. None if none of them is valid."""
        core = tuple(
            slice(round(span.start / side), round(span.stop / side))
            for span, side in zip(block, self._sides, strict=True)
        )
        cells = tuple(
            slice(max(span.start - MARGIN, 0), min(span.stop + MARGIN, count))
            for span, count in zip(core, self.shape, strict=True)
        )
        edges = np.array([(span.start, span.stop) for span in cells]) * self._sides[:, None]
        edges = np.minimum(edges, np.array(self.pixels)[:, None])
        window = tuple(slice(math.floor(start), math.ceil(stop)) for start, stop in edges)
        edges -= np.floor(edges[:, :1])

        share, counted = np.ones(shape_of(cells), np.float32), np.zeros(shape_of(cells), bool)
        if (valid := scene.valid(window)) is not None:
            share = resized(valid, share.shape, Resampling.BOX, edges)
        inner = relative_to(core, cells)
        counted[inner] = share[inner] >= LEAST_VALID_SHARE
        if not counted.any():
            return None
        shape = [self.patch * count for count in share.shape]
        planes = np.moveaxis(scene.window(window).bands, -1, 0)
        mirrored = np.dstack([resized(plane, shape, Resampling.BICUBIC, edges) for plane in planes])
        if valid is None or not self.continues_pattern:
            return Tile(corner_of(cells), mirrored, share, counted)
        bands = continued(mirrored, resized(valid, shape, edges=edges) > 0.5)
        return Tile(corner_of(cells), bands, share, counted, mirrored)

    def _applied(
        self, function: Callable[[Tile], Result], conversion: Conversion, block: Block
    ) -> Result | None:
        tile = self.tile(Scene(block.image, conversion, self.pixels, block.extent), block.region)
        return None if tile is None else function(tile)

    @property
    def _sides(self) -> np.ndarray:
        return np.divide(self.pixels, self.shape)
