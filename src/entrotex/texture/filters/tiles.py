"""Filter a region of a volume in padded tiles that fit the processor's cache."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from entrotex.arrays.blocks import MOST_DEFAULT_THREADS
from entrotex.arrays.regions import Region, regions, relative_to, shape_of, widened
from entrotex.arrays.tiling import keep_freed_memory
from entrotex.kernels.filters import convolve
from entrotex.parallel import is_cluster_worker, map_threads, worker_count

# IBSI's names for NumPy's modes.
PADDINGS = {"mirror": "symmetric", "nearest": "edge", "periodic": "wrap", "zero": "constant"}
_TILE_PIXELS, _TILE_WIDTH, _MARGINS_PER_TILE = 1 << 19, 1024, 4

Taps = tuple[float, ...]
Cascade = tuple[Taps, ...]  # kernels of odd lengths, applied one after the other


def threads() -> int:
    """How many share a filter's work. A cluster already gives each core a task."""
    return 1 if is_cluster_worker() else worker_count(None, MOST_DEFAULT_THREADS)


def padded(
    values: np.ndarray, box: Region, margin: Sequence[int], padding: str, dtype: Any = np.float32
) -> np.ndarray:
    """A box with its margin, which goes on beyond the image's edges."""
    wanted = tuple(slice(s.start - m, s.stop + m) for s, m in zip(box, margin, strict=True))
    inside = widened(box, margin, values.shape)
    result, kept = np.empty(shape_of(wanted), dtype), relative_to(inside, wanted)
    if padding == "periodic":
        crossed = [axis for axis in range(values.ndim) if wanted[axis] != inside[axis]]
        values = values[widened(box, margin, values.shape, wraps=True)]
        for axis in crossed:
            values = values[(slice(None),) * axis + (np.r_[wanted[axis]] % values.shape[axis],)]
        result[...] = values
        return result
    result[kept] = values[inside]
    for axis in reversed(range(result.ndim)):
        lines, side = result[kept[:axis]].swapaxes(0, axis), kept[axis]
        size = side.stop - side.start
        outside = np.array([*range(side.start), *range(side.stop, len(lines))], int)
        if padding == "zero":
            lines[outside] = 0
        elif len(outside):
            places = (outside - side.start) % (2 * size)
            sources = np.minimum(places, 2 * size - 1 - places) + side.start
            nearest = outside.clip(side.start, side.stop - 1)
            lines[outside] = lines[sources if padding == "mirror" else nearest]
    return result


def convolved(values: np.ndarray, taps: Any, axis: int) -> np.ndarray:
    """The convolution along an axis, where the kernel fits."""
    shape = list(values.shape)
    shape[axis] -= len(taps) - 1
    result = np.empty(shape, values.dtype)
    step, lines = math.prod(shape[axis + 1 :]), math.prod(shape[:axis])
    spread = math.gcd(*(at for at, tap in enumerate(taps) if tap)) or 1  # Skip the zeros between.
    taps = np.array(taps[::spread], values.dtype)
    convolve(values.ravel(), taps, step * spread, lines, result.ravel())
    return result


@dataclass(frozen=True)
class Tile:
    """The `values` of a `box` and its margin, in an image of this `shape`."""

    values: np.ndarray
    box: Region
    shape: tuple[int, ...]
    padding: str

    def convolved(self, values: np.ndarray, cascade: Cascade, axis: int) -> np.ndarray:
        """`values` come from this tile, and lose the margin that they still have on this axis."""
        side, margin = self.box[axis], sum(len(taps) // 2 for taps in cascade)
        spare = (values.shape[axis] - (side.stop - side.start)) // 2 - margin
        if spare:
            values = values[(slice(None),) * axis + (slice(spare, -spare),)]
        for taps in cascade:
            values = convolved(values, taps, axis) if taps != (1,) else values
            margin -= len(taps) // 2
            if margin and self.padding != "periodic":
                values = self._padded_anew(values, axis, margin)
        return values

    def _padded_anew(self, values: np.ndarray, axis: int, margin: int) -> np.ndarray:
        """Each step of a cascade pads the step before it, rather than the image."""
        side = self.box[axis]
        before, after = min(side.start, margin), min(self.shape[axis] - side.stop, margin)
        if before == after == margin:
            return values
        inside = slice(margin - before, values.shape[axis] - margin + after)
        values = values[(slice(None),) * axis + (inside,)]
        box, margins = [slice(0, size) for size in values.shape], [0] * values.ndim
        box[axis], margins[axis] = slice(before, before + side.stop - side.start), margin
        return padded(values, tuple(box), margins, self.padding, values.dtype)


def map_tiles(
    function: Callable[[Tile], np.ndarray],
    values: np.ndarray,
    box: Region,
    margin: Sequence[int],
    padding: str,
    dtype: Any = np.float32,
) -> np.ndarray:
    """Put together what a function gives on each tile of a box in a volume."""
    keep_freed_memory()
    result = np.empty(shape_of(box), dtype)

    def fill(part: Region) -> None:
        tile = Tile(padded(values, part, margin, padding, dtype), part, values.shape, padding)
        result[relative_to(part, box)] = function(tile)

    list(map_threads(fill, list(regions(box, _tile_shape(result.shape, margin))), threads()))
    return result


def _tile_shape(shape: tuple[int, ...], margin: Sequence[int]) -> tuple[int, ...]:
    """Long rows, and mostly not margin. All tiles are about equal."""

    def side(axis: int, wanted: float) -> int:
        count = round(shape[axis] / max(wanted, _MARGINS_PER_TILE * margin[axis], 1))
        return math.ceil(shape[axis] / max(count, 1))

    width = side(2, _TILE_WIDTH)
    lines = _TILE_PIXELS / width
    height = side(1, max(math.sqrt(lines), lines / shape[0]) if margin[0] else lines)
    return side(0, lines / height), height, width
