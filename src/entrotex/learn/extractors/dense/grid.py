"""Features on every so many pixels, which are interpolated between them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from entrotex.arrays.regions import Region
from entrotex.kernels.pyramid import blurred, expanded, reduced


def node_count(size: int, step: int) -> int:
    """How many nodes it takes for so many pixels to lie between the first and the last."""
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
        from scipy.sparse import csr_array

        nodes = np.moveaxis(self.planes, 0, -1)
        if self.step == 1:
            return nodes[rows, columns]
        height, width = nodes.shape[:2]
        (ys, y_weights), (xs, x_weights) = self._pairs(rows, height), self._pairs(columns, width)
        used, corners = np.unique((ys[:, :, None] * width + xs[:, None]), return_inverse=True)
        weights = (y_weights[:, :, None] * x_weights[:, None]).ravel()
        starts = np.arange(0, len(weights) + 1, 4)
        mixing = csr_array((weights, corners.ravel(), starts), (len(rows), len(used)))
        return mixing @ nodes[used // width, used % width]

    def crop(self, region: Region) -> "Grid":
        """The nodes around a region that starts on a node."""
        spans = [(s.start // self.step, node_count(s.stop - s.start, self.step)) for s in region]
        (top, rows), (left, columns) = spans
        planes = self.planes[:, top : top + rows, left : left + columns]
        lacking = (0, 0), (0, rows - planes.shape[1]), (0, columns - planes.shape[2])
        is_whole = planes.shape[1:] == (rows, columns)
        return Grid(self.step, planes if is_whole else np.pad(planes, lacking, "edge"))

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
        finer = expanded(self.planes, tuple(-(-size // step) for size in shape))
        return Grid(step, finer).dense(shape)

    def _pairs(self, pixels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Along one axis, the node on either side of each pixel, and their weights."""
        before, past = np.divmod(pixels, self.step)
        share = (past / self.step).astype(np.float32)
        nodes = np.minimum(before[:, None] + [0, 1], count - 1)
        return nodes, np.stack([1 - share, share], axis=1)


def rows_at(grids: Sequence[Grid], rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The features of several grids side by side, (pixel, feature)."""
    return np.hstack([grid.at(rows, columns) for grid in grids])
