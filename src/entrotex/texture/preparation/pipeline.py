"""The steps before binning, in IBSI's order: normalise, resample, re-segment and filter."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, as_volume, relative_to, shape_of, whole, widened
from entrotex.texture.counting.regions import CORNER, SHAPE, VoxelSize
from entrotex.texture.preparation import pyradiomics, resampling
from entrotex.texture.preparation.cutting import Cutout, enclosing
from entrotex.texture.preparation.resampling import Axis, Grid, Located
from entrotex.texture.preparation.resegmentation import mean_and_variance, resegmented
from entrotex.texture.preparation.spacing import Spacing, check_degrees, stretched
from entrotex.texture.settings import TextureSettings

if TYPE_CHECKING:
    from entrotex.texture.filters import Filter

Pixels = tuple[np.ndarray, np.ndarray | None]  # Values, and which of them are missing.
Scale = tuple[float, float]  # The mean and the standard deviation of a z-score.
Filters = Sequence["Filter | None"]  # None stands for no filter.
Sizes = Mapping["Filter", Sequence[float]]  # Of a pixel in millimetres, as each filter takes it.

_PIXELS_PER_CALL = 1 << 13  # A small region costs about as much as this many more pixels.
_MOST_KEPT = 1 << 27  # values


class Preparation:
    """One band of one frame, from which regions are cut as the settings ask.

    If there will be `many` regions, the whole image is prepared and kept once that saves work.
    `marks` is the mask on a grid of its own, along which PyRadiomics resamples.
    """

    def __init__(
        self,
        image: Image,
        settings: TextureSettings,
        spacing: Any = None,
        many: bool = False,
        marks: Image | None = None,
    ) -> None:
        self.image, self.settings, self._marks = image, settings, marks
        self.like_pyradiomics = settings.names == "pyradiomics"
        if self.like_pyradiomics and image.place.nifti is not None and image.unit != "mm":
            spacing = spacing or image.place.steps(len(image.shape))  # in mm, as ITK has it
        self.spacing = Spacing.of(image, spacing)
        self.voxel = self.spacing.voxel
        has_own_grids = self.like_pyradiomics and (
            settings.resample or settings.pyradiomics.get("preCrop")
        )
        is_shared = many and not has_own_grids and settings.z_score != "region"
        self._kept: dict[Any, Any] | None = {} if is_shared else None
        self._pixels_read = 0

    def cutouts(
        self,
        box: Region,
        inside: np.ndarray | None,
        filters: Filters,
        margin_mm: float = 0,
        label: int = 1,
    ) -> Iterator[Cutout]:
        """The region that lies `inside` a box, in the response to each filter; None is no filter.

        Each cutout reaches `margin_mm` beyond the region.
        """
        scale, (grid, box, inside) = self.scale(box, inside), self.locate(box, inside)
        voxel = self.voxel_on(grid)
        margins = [math.ceil(margin_mm / size) for size in voxel.spacing_mm]
        wide = widened(box, margins, grid.shape if grid else self.image.shape)
        images = self.read(grid, scale, wide, [None, *filters])
        values, missing = next(images)
        excluded = np.ones(values.shape, bool)
        excluded[relative_to(box, wide)] = inside is not None and ~inside
        excluded = excluded if missing is None else excluded | missing
        cutout = Cutout.single(values, excluded, voxel, label)
        if margin_mm:
            inner = (slice(0, 1), *relative_to(box, wide))[-3:]
            cutout.boxes[0, CORNER] = [side.start for side in inner]
            cutout.boxes[0, SHAPE] = shape_of(inner)
            cutout = replace(cutout, missing=None if missing is None else as_volume(missing))
        cutout = resegmented(cutout, self.settings)
        if self.settings.params:
            cutout = pyradiomics.checked_cutout(cutout, self.settings.pyradiomics)
        for response, _ in images:
            yield replace(cutout, values=np.ascontiguousarray(as_volume(response)))

    def locate(self, box: Region, inside: np.ndarray | None) -> Located:
        """The grid on which a region is measured, and the region on that grid."""
        if self.like_pyradiomics:
            spacing = self.spacing.declared or self.spacing.sizes
            wanted = self._new_spacing() if self.settings.resample else None
            return pyradiomics.locate(
                self.image, box, inside, spacing, wanted, self.settings, self._marks
            )
        if (grid := self._centred_grid) is None:
            return Located(None, box, inside)
        return Located(grid, *grid.mask(box, inside))

    def voxel_on(self, grid: Grid | None) -> VoxelSize:
        if grid is None:
            return self.voxel
        steps = (1, *(abs(axis.step) for axis in grid.axes))[-3:]
        sizes = map(stretched, self.voxel.spacing, steps)
        return self.voxel._replace(spacing=tuple(sizes))

    def sizes_on(self, grid: Grid | None, filters: Filters) -> Sizes:
        sizes, plane = self.voxel_on(grid).spacing_mm, self.spacing.plane
        if plane is None:
            return {each: sizes for each in filters if each}
        return {
            each: tuple(map(stretched, each.spacing_in_stack(plane.voxel.spacing_mm), sizes))
            for each in filters
            if each
        }

    def scale(self, box: Region, inside: np.ndarray | None) -> Scale | None:
        """For the z-score of a region, if that is asked for."""
        if self.settings.z_score == "region":
            part = self._unmasked.crop(box)
            return self._scale_of(part if inside is None else part.masked(inside))
        return self._image_scale if self.settings.z_score else None

    def read(
        self,
        grid: Grid | None,
        scale: Scale | None,
        box: Region,
        filters: Filters,
    ) -> Iterator[Pixels]:
        """A box of the grid, in the response to each filter. No mask applies."""
        shape, sizes = grid.shape if grid else self.image.shape, self.sizes_on(grid, filters)
        if self._kept is not None and self._is_worth_keeping(box, shape, sizes, filters):
            if None not in self._kept:
                self._kept[None] = self._pixels(grid, scale, whole(shape))
            values, missing = self._kept[None]
            for each in filters:
                if each not in self._kept and each:
                    self._kept[each] = each.respond(values, sizes[each], None, missing)
                response = self._kept[each] if each else values
                yield response[box], None if missing is None else missing[box]
            return
        for gaps in (False, True):  # Filling gaps takes a wider margin.
            part = _needed(box, shape, sizes, gaps)
            values, missing = self._pixels(grid, scale, part)
            if missing is None or not any(filters):
                break
        inner = relative_to(box, part)
        for each in filters:
            response = each.respond(values, sizes[each], inner, missing) if each else values[inner]
            yield response, None if missing is None else missing[inner]

    def _is_worth_keeping(
        self, box: Region, shape: tuple[int, ...], sizes: Sizes, filters: Filters
    ) -> bool:
        """Whether the regions so far have cost as much as the whole image would."""
        part = _needed(box, shape, sizes)
        self._pixels_read += math.prod(shape_of(part)) + _PIXELS_PER_CALL
        pixels = math.prod(shape)
        return part == whole(shape) or pixels <= min(self._pixels_read, _MOST_KEPT // len(filters))

    @cached_property
    def rounds(self) -> bool:
        """Whether resampled values are made whole again, as IBSI asks of Hounsfield units."""
        if self.settings.z_score or self.settings.rounding is not None:
            return bool(self.settings.rounding and not self.settings.z_score)
        if self.like_pyradiomics:
            return pyradiomics.itk_type(self.image).kind != "f"
        return self.image.dtype.kind != "f" or resampling.holds_hounsfield_units(self._unmasked)

    def _pixels(self, grid: Grid | None, scale: Scale | None, part: Region) -> Pixels:
        values, missing = self._unmasked.read(grid.source(part) if grid else part)
        if scale is not None:
            theirs = self.settings.pyradiomics
            values = np.subtract(values, scale[0], dtype=float) * (1 / scale[1])
            if limit := theirs.get("removeOutliers"):
                values = values.clip(-limit, limit)
            values *= theirs["normalizeScale"]
        if grid is not None:
            values, missing = grid.values(part, values, missing)
        if scale is not None:
            return values, missing
        if self.like_pyradiomics and self.settings.rounding is None:
            dtype = pyradiomics.itk_type(self.image)
            return pyradiomics.cast_like_itk(values, dtype, self.settings.interpolation), missing
        if grid is not None and self.rounds:
            return resampling.rounded(values, self.image.dtype), missing
        return values, missing

    @cached_property
    def _unmasked(self) -> Image:
        return replace(self.image, mask=None)

    @cached_property
    def _image_scale(self) -> Scale:
        return self._scale_of(self._unmasked)

    def _scale_of(self, image: Image) -> Scale:
        mean, variance = mean_and_variance(image.fold, ddof=int(self.like_pyradiomics))
        return mean, math.sqrt(variance) or 1.0

    def _new_spacing(self) -> list[float]:
        new = self.spacing.resampled(self.settings)
        if self.image.unit == "degree" and self.spacing.declared == self.image.spacing:
            check_degrees(self.image, self.settings)
        return new

    @cached_property
    def _centred_grid(self) -> Grid | None:
        if not self.settings.resample:
            return None
        sides = zip(self._new_spacing(), self.spacing.declared or (), strict=True)
        steps = [to / old if to else 1 for to, old in sides]
        axes = map(Axis.centred, self.image.shape, steps)
        return Grid(tuple(axes), str(self.settings.interpolation))


def _needed(box: Region, shape: Sequence[int], sizes: Sizes, gaps: bool = False) -> Region:
    """The box with all the margins that the filters need."""
    return enclosing([box, *(each.needs(box, shape, sizes[each], gaps) for each in sizes)])
