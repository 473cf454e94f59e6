"""Compute a recipe's features for a block of one slice at a time, so that memory is bounded.

In a volume, a context is averaged over the neighbouring slices about as far as within a slice.
"""

import math
import weakref
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import starmap
from typing import Any, TypeVar

import numpy as np

from entrotex.arrays.regions import Region, regions, relative_to, shape_of, whole
from entrotex.kernels.pyramid import blurred, reduced
from entrotex.learn.class_maps.stack import Stack, plane_block
from entrotex.learn.extractors.dense.filters import COARSEST_STEP, Response
from entrotex.learn.extractors.dense.grid import Grid
from entrotex.learn.segment.recipe import TRUNCATION, Recipe
from entrotex.parallel import map_threads

Result = TypeVar("Result")

# On a cluster, neighbouring blocks both compute the tiles between them, so blocks are large.
BLOCK = (2048, 2048)
# The filters take far more memory for each pixel, and so are computed in pieces of a block.
PIECE, SMALL_PIECE, MANY_BANDS = (1024, 1024), (256, 256), 16
MOST_PIECES_AT_ONCE, PLANES_AT_ONCE = 4, 64
SURROUND_REACH = 96  # Pixels
EXCLUSION_REACH = 288  # Pixels. An excluded one that is farther away has no weight.
SLICES_AT_HAND = 20  # More than a surround is ever averaged over


class Features:
    """Computes a recipe's features of a stack when they are asked for, on this many `workers`.

    Those of about `kept_pixels` are kept, for an image that is mapped again and again.
    """

    def __init__(self, recipe: Recipe, stack: Stack, workers: int, kept_pixels: int = 0) -> None:
        self.recipe, self.stack, self.workers = recipe, stack, workers
        self.is_volume = recipe.depth >= stack.slice_distance
        self._piece = PIECE if len(stack.conversion.bands) <= MANY_BANDS else SMALL_PIECE
        pieces = _fitting(kept_pixels, self._piece, stack)
        blocks = _fitting(kept_pixels, plane_block(BLOCK, stack.shape), stack)
        # In a cycle of references, each block's features would wait for the garbage collector.
        this = weakref.proxy(self)
        self._filters = cached_by_region(pieces, partial(Features._own_filters, this))
        self._contexts = cached_by_region(
            max(2 * blocks, SLICES_AT_HAND * self.is_volume), partial(Features._own_contexts, this)
        )
        self._has_data = cached_by_region(2 * SLICES_AT_HAND, stack.has_data)

    def around(self, region: Region, reach: int | None = None) -> Region:
        """With the recipe's margin, or another, as far as the slice goes."""
        reach = self.recipe.margin if reach is None else reach
        sides = zip(region, self.stack.shape[-2:], strict=True)
        return tuple(slice(max(s.start - reach, 0), min(s.stop + reach, n)) for s, n in sides)

    def filters(self, index: int, piece: Region) -> list[Response]:
        """The responses `around` a piece."""
        return self._filters(index, piece)

    def contexts(self, index: int, block: Region, turned: bool = False) -> list[Grid]:
        """Each part of each context `around` a block, and last the surround.

        If `turned`, the tiles are described upside down.
        """
        if not self.is_volume:
            return self._contexts(index, block, turned)
        # Where slices are close, a context is as sparse across them as within them.
        step = self.recipe.contexts[-1].step
        every = max(int(step / 2 / self.stack.slice_distance), 1)
        sigmas = [step / 2] * self.recipe.parts + [step] * self.recipe.surround
        grids = []
        for part, sigma in enumerate(sigmas):
            weights = self.neighbours(index, block, sigma, every)
            near = [self._contexts(at, block, turned)[part] for at in weights]
            planes = weighted_sum([each.planes for each in near], [*weights.values()])
            grids.append(Grid(near[0].step, planes))
        return grids

    def excluded_share(self, index: int, piece: Region) -> np.ndarray | float:
        """Near each pixel `around` a piece, over a Gaussian of about 60 pixels."""
        around, wider = self.around(piece), self.around(piece, self.recipe.margin + EXCLUSION_REACH)
        if (valid := self.stack.scene(index).valid(wider)) is None:
            return 0.0
        shares = Grid(1, (~valid)[None].astype(np.float32)).pooled(COARSEST_STEP)
        shares = Grid(COARSEST_STEP, blurred(blurred(shares.planes)))
        return shares.crop(relative_to(around, wider)).dense(shape_of(around))[0]

    def neighbours(self, index: int, block: Region, sigma: float, every: int = 1) -> dict[int, Any]:
        """Gaussian weights for every this many slices around one; `sigma` is in pixels."""
        sigma /= self.stack.slice_distance
        reach = int(TRUNCATION * sigma) if self.is_volume else 0
        near = range(max(index - reach, 0), min(index + reach + 1, self.stack.slice_count))
        used = [at for at in near if reach and at % every == 0 and self._has_data(at, block)]
        if not used:
            return {index: 1}
        weights = np.exp(-(((np.array(used) - index) / sigma) ** 2) / 2, dtype=np.float32)
        return dict(zip(used, weights / weights.sum(), strict=True))

    def adjacent(self, index: int, block: Region) -> list[int]:
        """The slices of a volume on either side of one, if they have data."""
        near = (index - 1, index + 1) if self.is_volume else ()
        return [at for at in near if 0 <= at < self.stack.slice_count and self._has_data(at, block)]

    def pieces(self, block: Region) -> list[Region]:
        return list(regions(block, self._piece))

    def each_piece(self, function: Callable[[Region], Result], block: Region) -> list[Result]:
        pieces = self.pieces(block)
        threads = min(self.workers, len(pieces), MOST_PIECES_AT_ONCE)
        return list(map_threads(function, pieces, threads))

    def _own_filters(self, index: int, piece: Region) -> list[Response]:
        return self.recipe.filters(self.stack.scene(index), self.around(piece))

    def _own_contexts(self, index: int, block: Region, turned: bool) -> list[Grid]:
        recipe, scene = self.recipe, self.stack.scene(index)
        wider = self.around(block, recipe.margin + SURROUND_REACH * recipe.surround)
        described = (
            e(scene, wider, self.workers, turned, self.stack.kept) for e in recipe.contexts
        )
        grids = [Grid(e.step, part) for e in described for part in np.split(e.planes, recipe.parts)]
        if recipe.surround:
            grids.append(self._surround(grids[-1]))
        crops = [grid.crop(relative_to(self.around(block), wider)) for grid in grids]
        return [*map_threads(Grid.packed, crops, self.workers)]

    def _surround(self, grid: Grid) -> Grid:
        """A few planes at a time, which stay in the processor's cache."""
        parts = np.array_split(grid.planes, -(-len(grid.planes) // PLANES_AT_ONCE))
        means = map_threads(lambda planes: reduced(blurred(planes)), parts, self.workers)
        return Grid(2 * grid.step, np.concatenate([*means]))


def weighted_sum(arrays: Sequence[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    total = arrays[0] * weights[0]
    for array, weight in zip(arrays[1:], weights[1:], strict=True):
        total += array * weight
    return total


def _fitting(pixels: int, tile: tuple[int, ...], stack: Stack) -> int:
    """How many of a slice's tiles hold this many pixels."""
    plane = stack.shape[-2:]
    return pixels * len(list(regions(whole(plane), tile))) // math.prod(plane)


def cached_by_region(size: int, compute: Callable[..., Result]) -> Callable[..., Result]:
    """For a function of a slice's index, a region and more. A region cannot be a key as it is."""
    by_ends = lru_cache(size)(lambda at, ends, *more: compute(at, (*starmap(slice, ends),), *more))
    return lambda at, region, *more: by_ends(at, tuple((s.start, s.stop) for s in region), *more)
