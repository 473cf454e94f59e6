"""A picture seen at one scale, at a cost that does not grow with its size."""

import math

import numpy as np

from entrotex.kernels.planes import bin_values, moments, shrink
from entrotex.learn.inputs.picture import Picture

Features = dict[str, np.ndarray]  # By name, with one value for each of several scales.

COLOURS = ("grey", "red-green", "blue-yellow")
MARGIN = 2  # No window, ring or pair reaches further, so none joins two tiles.
TILE = 72
MOST_TILES = 9
_GOLDEN = (math.sqrt(5) - 1) / 2


class Scale:
    """A picture shrunk by a whole `factor`; or, if that is still large, tiles from all over it.

    `planes` holds the COLOURS, with NaN wherever there is no valid pixel.
    """

    def __init__(self, picture: Picture, factor: int) -> None:
        corners, shape = _tiles(picture, factor)
        self.planes = shrink(picture.pixels, picture.valid, factor, corners, shape, MARGIN)
        self.valid = ~np.isnan(self.planes[0])
        self.mean, variance, _ = moments(self.planes[0], self.valid)
        self.spread = math.sqrt(variance)

    def levels(self, count: int, width: float) -> np.ndarray:
        """Grey as a volume of `count` levels, with the mean in the middle of one; −1 for NaN."""
        levels = np.empty((1, *self.valid.shape), np.int32)
        low = self.mean - (count // 2 + 0.5) * width
        bin_values(self.planes[0].ravel(), low, float(width), count, levels.ravel())
        return levels


def _tiles(picture: Picture, factor: int) -> tuple[np.ndarray, tuple[int, int]]:
    """The corners and the shape of the tiles, in shrunken pixels."""
    height, width = (math.ceil(side / factor) for side in picture.pixels.shape[:2])
    if height * width <= MOST_TILES * TILE**2:
        return np.zeros((1, 2), np.int64), (height, width)
    rows = min(height, max(TILE, TILE**2 // width))
    columns = min(width, TILE**2 // rows)
    tops = np.linspace(0, height - rows, math.ceil(height / rows), dtype=np.int64)
    lefts = np.linspace(0, width - columns, math.ceil(width / columns), dtype=np.int64)
    corners = np.dstack(np.meshgrid(tops, lefts, indexing="ij")).reshape(-1, 2)
    if picture.valid is not None:
        boxes = np.hstack([corners, corners + (rows, columns)]) * factor
        cover = np.array([np.count_nonzero(picture.valid[a:c, b:d]) for a, b, c, d in boxes])
        corners = corners[2 * cover >= cover.max()]
    if len(corners) > MOST_TILES:
        # One from each ninth. Even steps could put them all in one column.
        turn = np.arange(MOST_TILES)
        places = (turn + (0.5 + turn * _GOLDEN) % 1) * len(corners) / MOST_TILES
        corners = corners[np.unique(places.astype(int))]
    return corners, (rows, columns)
