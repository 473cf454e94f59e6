"""Interpolation onto a new grid.

Only the part of a grid that is asked for is computed, one axis at a time.
"""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, bounding_box, overlap, relative_to, shape_of
from entrotex.errors import InputError
from entrotex.texture.gaps import filled

MAX_VOXELS = 1 << 28
INSIDE = 0.5 - 1e-6  # A voxel is in the new mask if half of it is, however that was rounded.
_ROUNDING = 0.01  # of a pixel, over the whole length of an axis
_SIMPLE_DENOMINATOR = 50
_POLE = math.sqrt(3) - 2  # A cubic spline's memory of a pixel fades by this factor at each step.
_SPLINE_REACH = 24  # steps, after which it is below 1e-13
# ITK's windows for a sinc, from −1 to 1, and the steps that they reach.
_SINC_REACH = 5
_SINC_WINDOWS = {
    "hamming": lambda x: 0.54 + 0.46 * np.cos(np.pi * x),
    "cosine": lambda x: np.cos(np.pi * x / 2),
    "welch": lambda x: 1 - x**2,
    "lanczos": np.sinc,
    "blackman": lambda x: 0.42 + 0.5 * np.cos(np.pi * x) + 0.08 * np.cos(2 * np.pi * x),
}
_PLACES_AT_ONCE = 40
_AIR = -900  # Hounsfield units, with room for noise. No MR magnitude or PET is so far below 0.


class Axis(NamedTuple):
    """Where the new pixels lie among the `old_size` old ones, and how many of those apart."""

    places: np.ndarray
    step: float
    old_size: int

    @classmethod
    def centred(cls, old_size: int, step: float) -> "Axis":
        """IBSI's grid has the same centre as the whole image's."""
        # Files round their spacing, which must neither add a pixel nor decide a tie in a mask.
        simple = float(Fraction(step).limit_denominator(_SIMPLE_DENOMINATOR))
        is_simple = math.isclose(simple, step, rel_tol=_ROUNDING / max(old_size, 100))
        apart = simple if is_simple else step
        size = max(math.ceil(old_size / apart - _ROUNDING), 1)
        origin = (old_size - 1 - apart * (size - 1)) / 2
        return cls(origin + apart * np.arange(checked_size(size)), step, old_size)

    def near(self, side: slice) -> slice:
        """The new pixels that lie less than one old pixel from these; at least one."""
        first = min(int(self.places.searchsorted(side.start - 1, "right")), len(self.places) - 1)
        return slice(first, max(int(self.places.searchsorted(side.stop)), first + 1))


class _Taps(NamedTuple):
    """For each new pixel along an axis, the old ones that it is made of, and their weights."""

    indices: np.ndarray
    weights: np.ndarray

    @property
    def side(self) -> slice:
        return slice(int(self.indices.min()), int(self.indices.max()) + 1)


@dataclass(frozen=True, eq=False)
class Grid:
    """New pixels for an image. One that is `like_itk` follows ITK in its edges and its masks."""

    axes: tuple[Axis, ...]
    interpolation: str
    like_itk: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.places) for axis in self.axes)

    def mask(self, box: Region, inside: np.ndarray | None) -> tuple[Region, np.ndarray]:
        """What lies `inside` an old box, as a new box and its mask. If nothing does, one pixel."""
        part = tuple(axis.near(side) for axis, side in zip(self.axes, box, strict=True))
        taps = self._taps(part, "nearest" if self.like_itk else "linear")
        old = tuple(each.side for each in taps)
        marks = np.zeros(shape_of(old), bool if self.like_itk else np.float32)
        if shared := overlap(old, box):
            marks[relative_to(shared, old)] = inside is None or inside[relative_to(shared, box)]
        inside = self._within_image(self._interpolated(marks, taps) >= INSIDE, part)
        tight = bounding_box(inside) or (slice(0, 1),) * len(part)
        sides = zip(part, tight, strict=True)
        return tuple(slice(p.start + t.start, p.start + t.stop) for p, t in sides), inside[tight]

    def source(self, part: Region) -> Region:
        """The old pixels that some new ones are made of."""
        return tuple(each.side for each in self._taps(part, self.interpolation))

    def values(
        self, part: Region, values: np.ndarray, missing: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Some new pixels and which of them are missing, from those of their `source`."""
        taps = self._taps(part, self.interpolation)
        if missing is not None:
            values = filled(values, missing)
            near = self._taps(part, "nearest" if self.interpolation == "nearest" else "linear")
            own = relative_to(tuple(each.side for each in near), tuple(each.side for each in taps))
            missing = self._interpolated(missing[own].astype(np.float32), near) > 1 - INSIDE
        if all(each.indices.shape[1] == 1 for each in taps):
            return self._within_image(self._interpolated(values, taps), part), missing
        # A spline's weights do not add up to exactly 1, which would roughen a flat image.
        level = float(values.flat[0]) if self.interpolation == "cubic" else 0.0
        new = self._interpolated(np.subtract(values, level, dtype=float), taps)
        new += level
        return self._within_image(new, part), missing

    def _taps(self, part: Region, interpolation: str) -> list[_Taps]:
        checked_size(math.prod(shape_of(part)))
        return [
            _taps(axis.places[side], axis, interpolation, self.like_itk)
            for axis, side in zip(self.axes, part, strict=True)
        ]

    def _interpolated(self, values: np.ndarray, taps: Sequence[_Taps]) -> np.ndarray:
        # The axes that shrink most go first, which leaves the least to do.
        order = np.argsort([-abs(axis.step) for axis in self.axes], kind="stable").tolist()
        if self.like_itk and self.interpolation == "linear":  # Its own order gives its very bits.
            order.sort(reverse=True)
        for at in order:
            indices, weights = taps[at]
            values = _weighted_sums(values, at, indices - taps[at].side.start, weights)
        return values

    def _within_image(self, values: np.ndarray, part: Region) -> np.ndarray:
        """ITK gives 0 to a pixel whose centre lies beyond the image."""
        for at, axis in enumerate(self.axes if self.like_itk else ()):
            places = axis.places[part[at]]
            values.swapaxes(0, at)[(places < -0.5) | (places >= axis.old_size - 0.5)] = 0
        return values


class Located(NamedTuple):
    """A region on a `grid`, which is None for the image's own: its box, and what lies inside."""

    grid: Grid | None
    box: Region
    inside: np.ndarray | None


def checked_size(pixels: int) -> int:
    if pixels > MAX_VOXELS:
        raise InputError(
            f"`resample` would make {pixels:,} pixels of a region, and the most is "
            f"{MAX_VOXELS:,}; is it in the unit of the image's spacing?"
        )
    return pixels


def _taps(places: np.ndarray, axis: Axis, interpolation: str, like_itk: bool) -> _Taps:
    """Past its ends an image goes on as it ends; or for ITK's spline, as its mirror image."""
    places, last = places[:, None], axis.old_size - 1
    below = np.floor(places).astype(int)
    is_kept = axis.step == 1 and abs(axis.places[0] - round(axis.places[0])) < 1e-9
    if interpolation == "nearest" or (is_kept and not (like_itk and interpolation == "linear")):
        return _Taps(np.floor(places + 0.5).astype(int).clip(0, last), np.ones_like(places))
    t, u = places - below, 1 - (places - below)
    if interpolation == "linear":
        return _Taps((below + [0, 1]).clip(0, last), np.hstack([u, t]))
    if window := _SINC_WINDOWS.get(interpolation):
        steps = np.arange(1 - _SINC_REACH, _SINC_REACH + 1)
        weights = np.sinc(t - steps) * window((t - steps) / _SINC_REACH)
        return _Taps((below + steps).clip(0, last), weights)
    # Four B-splines reach each place, and each one's coefficient is a sum over all the pixels.
    splines = np.hstack([u**3, 4 - 6 * t**2 + 3 * t**3, 4 - 6 * u**2 + 3 * u**3, t**3]) / 6
    steps = np.arange(-_SPLINE_REACH, _SPLINE_REACH + 2)
    coefficients = math.sqrt(3) * _POLE ** np.abs(steps - np.arange(-1, 3)[:, None])
    indices = below + steps
    if like_itk and last:
        indices = last - np.abs(indices % (2 * last) - last)
    return _Taps(indices.clip(0, last), splines @ coefficients)


def _weighted_sums(
    values: np.ndarray, axis: int, indices: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    if indices.shape[1] == 1:
        return values.take(indices[:, 0], axis)
    if indices.shape[1] == 2:
        low, high = (values.take(indices[:, tap], axis) for tap in (0, 1))
        high -= low
        high *= weights[:, 1].astype(values.dtype).reshape(-1, *[1] * (values.ndim - axis - 1))
        return np.add(low, high, out=low)
    # Many taps are fastest as a product of matrices, in pieces that leave out most of the zeros.
    lines = values.reshape(math.prod(values.shape[:axis]), values.shape[axis], -1)
    sums = np.empty((len(lines), len(indices), lines.shape[2]))
    for start in range(0, len(indices), _PLACES_AT_ONCE):
        some = slice(start, start + _PLACES_AT_ONCE)
        first, end = indices[some].min(), indices[some].max() + 1
        matrix = np.zeros((len(indices[some]), end - first))
        np.add.at(matrix, (np.arange(len(matrix))[:, None], indices[some] - first), weights[some])
        if lines.shape[2] == 1:
            np.matmul(lines[:, first:end, 0], matrix.T, out=sums[:, some, 0])
        else:
            np.matmul(matrix, lines[:, first:end], out=sums[:, some])
    return sums.reshape(*values.shape[:axis], len(indices), *values.shape[axis + 1 :])


def rounded(new: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """To whole numbers. Only bits and bytes need their type, which sets their range."""
    if new.dtype.kind != "f":
        return new
    if dtype.kind == "b":
        return new >= 0.5
    new = np.rint(new, out=new)
    return new.clip(0, 255).astype(np.uint8) if dtype == np.uint8 else new


def holds_hounsfield_units(image: Image) -> bool:
    """Whether all of an image's values are whole, and reach down to those of air."""

    def summary(values: np.ndarray, missing: np.ndarray | None) -> np.ndarray:
        values = values if missing is None else values[~missing]
        has_air = values.min(initial=0) <= _AIR
        return np.array([has_air, (values != np.rint(values)).any()])

    has_air, has_fractions = image.fold(summary, operator.or_)
    return bool(has_air and not has_fractions)
