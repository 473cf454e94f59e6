"""Features on every so many pixels, which are interpolated between them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from entrotex.arrays.regions import Region
from entrotex.kernels.pyramid import at_pixels, blurred, expanded, reduced


def node_count(size: int, step: int) -> int:
    """How many nodes it takes for this many pixels to lie between the first and the last."""
    return -(-(size - 1) // step) + 1


@dataclass(frozen=True)
class Grid:
    """`planes` are float32, (feature, row, column). Node (i, j) lies on pixel `step` · (i, j).

    `step` is a power of two. Past the last node, the values stay as they are.
    """

    step: int
    planes: np.ndarray

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The features of these pixels, (pixel, feature)."""
        return at_pixels(self.planes, self.step, np.column_stack([rows, columns]))

    def crop(self, region: Region) -> "Grid":
        """The nodes around a region that starts on a node."""
        spans = [(s.start // self.step, node_count(s.stop - s.start, self.step)) for s in region]
        (top, rows), (left, columns) = spans
        planes = self.planes[:, top : top + rows, left : left + columns]
        lacking = (0, 0), (0, rows - planes.shape[1]), (0, columns - planes.shape[2])
        is_whole = planes.shape[1:] == (rows, columns)
        return Grid(self.step, planes if is_whole else np.pad(planes, lacking, "edge"))

    def packed(self) -> "Grid":
        """With each node's features side by side in memory, which is faster if they are many."""
        nodes = np.ascontiguousarray(np.moveaxis(self.planes, 0, -1))
        return Grid(self.step, np.moveaxis(nodes, -1, 0))

    def pooled(self, step: int) -> "Grid":
        """Local means on a grid of this step, over a Gaussian about as wide as the step."""
        return Grid(step, blurred(self.reduced(step).planes))

    def reduced(self, step: int) -> "Grid":
        """The level of its pyramid that has this step."""
        return (
            self if self.step == step else Grid(2 * self.step, reduced(self.planes)).reduced(step)
        )

    def dense(self, shape: tuple[int, ...]) -> np.ndarray:
        """The features of each pixel of an image of this shape, (feature, row, column)."""
        if self.step == 1:
            return self.planes
        step = self.step // 2
        finer = expanded(self.planes, tuple(node_count(size, step) for size in shape))
        return Grid(step, finer).dense(shape)


def rows_at(grids: Sequence[Grid], rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The features of several grids side by side, (pixel, feature)."""
    return np.hstack([grid.at(rows, columns) for grid in grids])
