"""IBSI's interpolation. The new grid has the same centre as the whole image's.

Only the part of the grid that a region needs is computed, one axis at a time.
"""

import math
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, relative_to, whole
from entrotex.arrays.storage import in_memory
from entrotex.arrays.validity import included
from entrotex.errors import InputError
from entrotex.texture.preparation.cutting import box_of_mask

MAX_VOXELS = 1 << 28
MAX_STRETCH = 1_000_000  # of a pixel's side, either way
INSIDE = 0.5 - 1e-6  # A voxel is in the new mask if half of it is, however that was rounded.
# The pixels around a box that are read too. A spline's memory of a pixel fades by 0.27 a step.
MARGINS = {"linear": 1, "cubic": 24}


@dataclass(frozen=True)
class Axis:
    """`size` new pixels, `step` old ones apart; the first lies at `origin` among the old."""

    size: int
    step: float
    origin: float

    @classmethod
    def of(cls, old_size: int, step: float) -> "Axis":
        size = max(math.ceil(round(old_size / step, 4)), 1)  # Files round their spacing.
        return cls(size, step, (old_size - 1 - step * (size - 1)) / 2)

    def near(self, side: slice) -> range:
        """The new pixels that lie less than one old pixel from these."""
        first = math.floor((side.start - 1 - self.origin) / self.step) + 1
        end = math.ceil((side.stop - self.origin) / self.step)
        first = min(max(first, 0), self.size - 1)
        return range(first, max(min(end, self.size), first + 1))


@dataclass(frozen=True)
class Resampling:
    """From an image's grid to one with this `spacing`."""

    axes: tuple[Axis, ...]
    spacing: tuple[float, ...]
    interpolation: str

    @classmethod
    def of(
        cls,
        shape: tuple[int, ...],
        spacing: tuple[float, ...] | None,
        wanted: tuple[float, ...],
        interpolation: str,
        in_plane: bool,
    ) -> "Resampling":
        """`wanted` has one length, one for each axis, or two for the axes of a slice."""
        if spacing is None:
            raise InputError(
                "`resample` needs the size of a pixel, which is unknown; give `spacing`"
            )
        new = (wanted * 3)[-len(shape) :] if len(wanted) != 2 else (*spacing[:-2], *wanted)
        if in_plane:
            new = (*spacing[:-2], *new[-2:])
        steps = [to / old for old, to in zip(spacing, new, strict=True)]
        if not all(1 / MAX_STRETCH <= step <= MAX_STRETCH for step in steps):
            raise InputError(
                f"`resample` differs from the image's spacing of {max(spacing):g} by more than "
                f"{MAX_STRETCH:,} times; is it in the same unit?"
            )
        return cls(tuple(map(Axis.of, shape, steps)), new, interpolation)

    def region(self, image: Image, box: Region, inside: np.ndarray | None) -> Image:
        """The new pixels around an old box, masked to what lies `inside` it."""
        ranges = [axis.near(side) for axis, side in zip(self.axes, box, strict=True)]
        if (voxels := math.prod(map(len, ranges))) > MAX_VOXELS:
            raise InputError(
                f"`resample` would make {voxels:,} pixels of a region, and the most is "
                f"{MAX_VOXELS:,}; is it in the unit of the image's spacing?"
            )
        margin = MARGINS[self.interpolation] + 1
        read = tuple(
            side
            if axis.step == 1
            else slice(max(side.start - margin, 0), min(side.stop + margin, n))
            for axis, side, n in zip(self.axes, box, image.shape, strict=True)
        )
        values, missing = replace(image, mask=None).read(read)
        mask = np.zeros(values.shape)
        mask[relative_to(box, read)] = 1 if inside is None else inside
        if missing is not None:
            mask[missing] = 0
            values = _filled(values, missing)

        new_values = values.astype(float)
        # The axes that shrink most go first, which leaves the least to do.
        for at in np.argsort([-axis.step for axis in self.axes], kind="stable").tolist():
            axis = self.axes[at]
            if axis.step != 1:
                places = axis.origin + axis.step * np.array(ranges[at]) - read[at].start
                mask = _linear(mask, at, places)
                new_values = _INTERPOLATE[self.interpolation](new_values, at, places)
        return Image(
            _like(new_values, values), mask >= INSIDE, spacing=self.spacing, unit=image.unit
        )

    def masked(self, image: Image) -> Image:
        """The new pixels around the image's mask."""
        mask = in_memory(image.mask)
        box = box_of_mask(mask, image.shape)
        return self.region(image, box, None if mask is None else included(mask[box]))

    def whole(self, image: Image) -> Image:
        """All of the new grid, with the image's mask."""
        inside = None if image.mask is None else included(in_memory(image.mask))
        return self.region(image, whole(image.shape), inside)


def _linear(values: np.ndarray, axis: int, places: np.ndarray) -> np.ndarray:
    below = np.floor(places).astype(int)
    low, high = (values.take(at, axis, mode="clip") for at in (below, below + 1))
    return low + (high - low) * _along(places - below, axis, values.ndim)


def _cubic(values: np.ndarray, axis: int, places: np.ndarray) -> np.ndarray:
    """A cubic B-spline through the values, which go on past their ends as they end."""
    from scipy.ndimage import spline_filter1d

    margin = MARGINS["cubic"]
    extended = values.take(np.arange(-margin, values.shape[axis] + margin), axis, mode="clip")
    coefficients = spline_filter1d(extended, 3, axis)
    below = np.floor(places).astype(int)
    t, u = places - below, 1 - (places - below)
    weights = u**3, 4 - 6 * t**2 + 3 * t**3, 4 - 6 * u**2 + 3 * u**3, t**3
    terms = (
        coefficients.take(below + margin + tap, axis, mode="clip")
        * _along(weight / 6, axis, values.ndim)
        for tap, weight in enumerate(weights, -1)
    )
    return reduce(np.add, terms)


_INTERPOLATE = {"linear": _linear, "cubic": _cubic}


def _along(weights: np.ndarray, axis: int, axes: int) -> np.ndarray:
    return weights.reshape(-1, *[1] * (axes - axis - 1))


def _filled(values: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """A missing pixel takes the nearest valid one's value, so that it spoils no neighbour."""
    from scipy.ndimage import distance_transform_edt

    if missing.all():
        return np.zeros_like(values)
    return values[
        tuple(distance_transform_edt(missing, return_distances=False, return_indices=True))
    ]


def _like(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """Whole numbers stay whole, as IBSI asks of Hounsfield units, however they are stored."""
    if old.dtype.kind == "f":
        return np.rint(new) if (old == np.rint(old)).all() else new
    if old.dtype.kind == "b":
        return new >= 0.5
    # Only 8-bit pixels need their type, for their range. Others may overshoot theirs.
    return np.rint(new).clip(0, 255).astype(np.uint8) if old.dtype == np.uint8 else np.rint(new)
