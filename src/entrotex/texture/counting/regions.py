"""Many regions of one volume, which every family counts in one go.

A region is a box, less the voxels that are excluded or belong to another. So a masked image, the
cells of a label image and the windows of a map are all counted by the same code.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from entrotex.arrays.regions import Region, as_volume
from entrotex.arrays.tiling import keep_freed_memory
from entrotex.kernels.matrices.distributions import average
from entrotex.kernels.matrices.layout import Extents, Layout, lay_out
from entrotex.texture.counting.rules import Counting

# The columns of `Regions.boxes`. Corners and shapes are (slice, row, column).
CORNER, SHAPE, OWNER = slice(0, 3), slice(3, 6), 6
NO_OWNERS = np.empty((0, 0, 0), np.int32)
_DEPTH = SHAPE.start


class VoxelSize(NamedTuple):
    """A voxel's size along (slice, row, column), its unit in millimetres, and the image's axes."""

    spacing: tuple[float, ...] = (1.0, 1.0, 1.0)
    millimetres: float = 1.0
    axes: int = 3

    @property
    def spacing_mm(self) -> tuple[float, ...]:
        """Along each of the image's own axes."""
        return tuple(size * self.millimetres for size in self.spacing[-self.axes :])


def whole_box(shape: tuple[int, ...]) -> np.ndarray:
    """The `boxes` of one region that fills a volume."""
    return np.array([(0, 0, 0, *shape, 1)])


@dataclass(eq=False)
class Regions:
    """All volumes have the same shape, and are contiguous.

    Attributes
    ----------
    levels : int16 or int32
        From 0 up to `level_count`. Negative where a voxel does not count.
    values : float64
        NaN where a voxel does not count. Only the families that are not binned need them.
    owners : int32
        Whose each voxel is. `NO_OWNERS` if a region has all of its box.
    outline : bool
        The voxels that give their owner its shape, even if re-segmentation has dropped them.
    surroundings : float64
        The values outside the regions too, as far as the families' `margin_mm`; NaN where the
        image has none. This and `outline` are there only for a family that `needs_geometry`.
    sample
        Of a lone region, the values that count in their own type, which sorts faster; or None.
    """

    counting: Counting
    boxes: np.ndarray
    levels: Any = None
    level_count: int = 0
    values: Any = None
    owners: np.ndarray = field(default_factory=lambda: NO_OWNERS)
    voxel: VoxelSize = VoxelSize()
    outline: Any = None
    surroundings: Any = None
    sample: Any = None
    of_volumes: dict[Any, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._results: dict[Any, Any] = {}

    @classmethod
    def whole(cls, levels: np.ndarray, level_count: int, counting: Counting) -> "Regions":
        """One region, which is all of an image or a volume of levels."""
        volume = as_volume(levels)
        return cls(counting, whole_box(volume.shape), volume, level_count)

    def once(self, function: Callable[["Regions"], Any]) -> Any:
        """function(self), kept for the next family that asks."""
        return self._kept(self._results, function)

    def once_for_volumes(self, function: Callable[["Regions"], Any]) -> Any:
        """Likewise, for a function that ignores the boxes. It also serves their next batch."""
        return self._kept(self.of_volumes, function)

    def _kept(self, results: dict[Any, Any], function: Callable[["Regions"], Any]) -> Any:
        if function not in results:
            results[function] = function(self)
        return results[function]

    @property
    def parts(self) -> np.ndarray:
        """The boxes that have matrices of their own: the regions, or each of their slices."""
        return self.once(_slices) if self.counting.aggregation.by_slice else self.boxes

    @property
    def laid_out(self) -> tuple[Layout, Extents]:
        return self.once(_laid_out)

    def each(self) -> Iterator[tuple[Region, np.ndarray | None, np.ndarray]]:
        """For a family that takes one region at a time: its box, `outline` and `values` there."""
        for *sides, owner in self.boxes.tolist():
            box = tuple(slice(sides[axis], sides[axis] + sides[axis + 3]) for axis in range(3))
            outline = None if self.outline is None else self.outline[box]
            if not len(self.owners):
                yield box, outline, self.values[box]
            else:
                own = self.owners[box] == owner
                values = np.where(own, self.values[box], np.nan)
                yield box, None if outline is None else outline & own, values

    def averaged(self, values: np.ndarray, totals: np.ndarray, by_part: bool) -> np.ndarray:
        """From (feature, matrix) to (feature, region): the mean over the matrices with entries."""
        if values.size == len(values):  # one matrix
            return values.reshape(-1, 1) if totals > 0 else np.full((len(values), 1), np.nan)
        if by_part and self.counting.aggregation.by_slice:
            parts = np.cumsum(self.boxes[:, _DEPTH])
        else:
            parts = np.arange(1, len(self.boxes) + 1)
        if len(totals) == len(parts):  # one matrix each
            values[:, totals == 0] = np.nan
            return values
        means = np.empty((len(values), len(parts)))
        average(values, totals.astype(float), parts * (len(totals) // parts[-1]), means)
        return means


def _slices(regions: Regions) -> np.ndarray:
    """A box for each slice of each region."""
    depths = regions.boxes[:, _DEPTH]
    slices = regions.boxes.repeat(depths, axis=0)
    slices[:, 0] += np.arange(len(slices)) - (np.cumsum(depths) - depths).repeat(depths)
    slices[:, _DEPTH] = 1
    return slices


def _laid_out(regions: Regions) -> tuple[Layout, Extents]:
    keep_freed_memory()
    return lay_out(
        regions.levels, regions.level_count, regions.owners, regions.parts, regions.counting.reach
    )
