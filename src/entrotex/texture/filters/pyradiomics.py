"""PyRadiomics' image types, with its names and its values.

Its features are taken after binning, where the last bit of a value can change its bin. So these
keep its number types, and the order of its steps.
"""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from entrotex.arrays.regions import Region, regions, relative_to, shape_of
from entrotex.errors import InputError
from entrotex.kernels.filters import LINES_AT_ONCE, recurse
from entrotex.texture.filters.base import Filter, Margin, Spacing
from entrotex.texture.filters.separable import Unfiltered, wavelet_taps
from entrotex.texture.filters.tiles import Tile, convolved, map_tiles

# ITK writes a Gaussian, and its second derivative, as two damped waves: the real part of the sum
# of amplitude · exp(exponent · |x| / sigma).
_EXPONENTS = np.array([-1.3932 + 0.6681j, -1.3732 + 2.0787j])
_GAUSSIAN = np.array([1.3530 - 1.8151j, -0.3531 - 0.0902j])
_SECOND_DERIVATIVE = np.array([-1.3563 - 5.2318j, 0.3446 + 2.2355j])
_LEAST_SIGMA, _MOST_SIGMA = 0.01, 10_000  # pixels. Beyond them, the coefficients round to nothing.
_REACH_IN_SIGMAS = 18  # Beyond this many, the waves are far below the last bit of a float32.
_SPLINE_REACH = 20  # voxels, likewise for a cubic spline
_SAMPLED_AT_ONCE = (16, 32, 64)


@dataclass(frozen=True, kw_only=True)
class _ImageType(Filter):
    prefix: str

    @property
    def name(self) -> str:
        return self.prefix

    def __str__(self) -> str:
        return self.prefix


@dataclass(frozen=True, kw_only=True)
class RecursiveLog(_ImageType):
    """ITK's Laplacian of a recursive Gaussian, times sigma squared."""

    sigma: float

    def margin(self, spacing: Spacing, gaps: bool = False) -> Margin:
        if not all(_LEAST_SIGMA <= self.sigma / step <= _MOST_SIGMA for step in spacing):
            raise InputError(
                f"LoG's sigma of {self.sigma:g} mm is not from {_LEAST_SIGMA} to {_MOST_SIGMA:,} "
                "pixels; choose another, or check the pixel size"
            )
        # A recursion has no kernel that could be too large.
        reaches = (math.ceil(_REACH_IN_SIGMAS * self.sigma / step) for step in spacing)
        return tuple(None if gaps else reach for reach in reaches)

    def apply(self, volume: np.ndarray, spacing: Spacing, box: Region) -> np.ndarray:
        source = np.ascontiguousarray(volume, np.result_type(volume.dtype, np.float32))
        total = np.zeros(shape_of(box), np.float32)
        for derived in self.axes:
            values = source
            for axis in (derived, *(other for other in self.axes if other != derived)):
                sections = _sections(self.sigma / spacing[axis], self.sigma, axis == derived)
                values = _recursed(values, sections, axis, box[axis])
            total += values / np.float64(spacing[derived] ** 2)
        return total


def _sections(sigma: float, sigma_mm: float, is_derivative: bool) -> np.ndarray:
    """The coefficients for `recurse`."""
    poles = np.exp(_EXPONENTS / sigma)
    sums, curvatures = (1 + poles) / (1 - poles), poles * (1 + poles) / (1 - poles) ** 3
    waves = _GAUSSIAN / (_GAUSSIAN @ sums).real
    if is_derivative:  # 0 on a constant, and 2 sigma² on a parabola
        waves = _SECOND_DERIVATIVE - (_SECOND_DERIVATIVE @ sums).real * waves
        waves *= sigma_mm**2 / (waves @ curvatures).real
    a1, a2 = 2 * poles.real, -(np.abs(poles) ** 2)
    b0, b1, none = waves.real, -(waves * poles.conj()).real, np.zeros(2)
    # The way back leaves out the pixel itself.
    both = [[a1, a2, b0, b1, none], [a1, a2, none, b1 + b0 * a1, b0 * a2]]
    return np.array(both).transpose(0, 2, 1).copy()


def _recursed(values: np.ndarray, sections: np.ndarray, axis: int, kept: slice) -> np.ndarray:
    """The kernel runs many lines side by side, so it cannot run along the last axis."""
    order = [(1, 0, 2), (0, 1, 2), (0, 2, 1)][axis]
    if axis == 0:
        lines = np.ascontiguousarray(values).reshape(1, len(values), -1)
    else:
        lines = np.ascontiguousarray(values.transpose(order))
    count = kept.stop - kept.start
    result = np.empty((len(lines), count, lines.shape[2]), np.float32)
    recurse(lines, sections, kept.start, np.zeros((count + 5, LINES_AT_ONCE)), result)
    return result.reshape(count, *values.shape[1:]) if axis == 0 else result.transpose(order)


@dataclass(frozen=True, kw_only=True)
class WaveletBand(_ImageType):
    """Each level applies the same kernels, not spread ones. An odd side wraps a pixel late."""

    wavelet: str
    bands: tuple[str, ...]  # one for each level
    along: tuple[int, ...]
    padding: str = "periodic"

    def reach(self, spacing: Spacing) -> tuple[int, ...]:
        reach = len(self.bands) * len(wavelet_taps(self.wavelet)["L"]) // 2
        return tuple(reach * (axis in self.along) for axis in range(3))

    def apply(self, volume: np.ndarray, spacing: Spacing, box: Region) -> np.ndarray:
        dtype = np.float32 if volume.dtype.char in "ef" else np.float64
        taps, margin = wavelet_taps(self.wavelet, dtype), self.reach(spacing)
        for axis, (side, size) in enumerate(zip(box, volume.shape, strict=True)):
            if size % 2 and not margin[axis] <= side.start <= side.stop <= size - margin[axis]:
                volume = np.concatenate([volume, volume.take([0], axis)], axis)

        def band(tile: Tile) -> np.ndarray:
            values = tile.values
            for letters in self.bands:
                for letter, axis in zip(letters, self.along, strict=True):
                    values = convolved(values, [*taps[letter], 0], axis)
            return values

        return map_tiles(band, volume, box, margin, self.padding, dtype)


@dataclass(frozen=True, kw_only=True)
class Pointwise(_ImageType):
    """A function of each value, scaled so that the image's greatest magnitude stays as it is."""

    def reach(self, spacing: Spacing) -> Margin:
        return None, None, None

    def apply(self, volume: np.ndarray, spacing: Spacing, box: Region) -> np.ndarray:
        values = volume[box].astype(float)
        top = max(-float(volume.min()), float(volume.max())) or 1.0
        if self.prefix == "square":
            return (1 / np.sqrt(top) * values) ** 2
        if self.prefix == "squareroot":
            return np.sign(values) * np.sqrt(np.abs(values) * top)
        if self.prefix == "logarithm":
            return np.sign(values) * np.log(np.abs(values) + 1) * (top / np.log(top + 1))
        return np.exp(np.log(top) / top * values)


@dataclass(frozen=True, kw_only=True)
class Gradient(_ImageType):
    """The magnitude of the central differences."""

    uses_spacing: bool

    def reach(self, spacing: Spacing) -> tuple[int, ...]:
        return 1, 1, 1

    def apply(self, volume: np.ndarray, spacing: Spacing, box: Region) -> np.ndarray:
        def magnitude(tile: Tile) -> np.ndarray:
            squares: Any = 0
            for axis in self.axes:
                half = 0.5 / (spacing[axis] if self.uses_spacing else 1)
                lines = tuple(slice(None) if each == axis else slice(1, -1) for each in range(3))
                squares += convolved(tile.values[lines], [half, 0, -half], axis) ** 2
            return np.sqrt(squares)

        return map_tiles(magnitude, volume, box, (1, 1, 1), "nearest", float).astype(np.float32)


@dataclass(frozen=True, kw_only=True)
class LocalBinaryPattern(_ImageType):
    """scikit-image's, of each whole plane, since its ties depend on a pixel's place."""

    across: int
    samples: int
    radius: float
    method: str

    def reach(self, spacing: Spacing) -> Margin:
        return tuple(0 if axis == self.across else None for axis in range(3))

    def apply(self, volume: np.ndarray, spacing: Spacing, box: Region) -> np.ndarray:
        from skimage.feature import local_binary_pattern

        # PyRadiomics writes a volume's patterns over its values, and so into their type.
        result = np.empty(volume.shape, volume.dtype if self.dimensions == 3 else float)
        planes = zip(volume.swapaxes(0, self.across), result.swapaxes(0, self.across), strict=True)
        for plane, codes in planes:
            with warnings.catch_warnings(action="ignore"):  # of ties between floats, and of NaN
                codes[...] = local_binary_pattern(plane, self.samples, self.radius, self.method)
        return result[box].astype(float)


@dataclass(frozen=True, kw_only=True)
class SphericalPattern(_ImageType):
    """Of the values on a sphere around each voxel: the strength of one `degree` of the spherical
    harmonics of those that reach the voxel's, or else their kurtosis."""

    degree: int | None
    radius: float
    subdivisions: int

    def reach(self, spacing: Spacing) -> Margin:
        return self.along_axes(math.ceil(self.radius) + _SPLINE_REACH)

    def apply(self, volume: np.ndarray, spacing: Spacing, box: Region) -> np.ndarray:
        from scipy import ndimage, stats

        directions, margin = _icosphere(self.subdivisions), math.ceil(self.radius) + 1
        spline = np.pad(ndimage.spline_filter(volume, mode="mirror"), margin, "reflect")
        result = np.empty(shape_of(box))
        for part in regions(box, _SAMPLED_AT_ONCE):
            around = spline[tuple(slice(side.start, side.stop + 2 * margin) for side in part)]
            shifts = directions * self.radius
            samples = np.array([_shifted(around, each, part, volume.shape) for each in shifts])
            if volume.dtype.kind != "f":  # SciPy gives PyRadiomics the image's own type.
                limits = np.iinfo(volume.dtype)
                samples = np.rint(samples).clip(limits.min, limits.max)
            samples = samples.astype(volume.dtype)
            if self.degree is None:
                with warnings.catch_warnings(action="ignore"):  # It is NaN where they are equal.
                    result[relative_to(part, box)] = stats.kurtosis(samples)
            else:
                harmonics = _harmonics(self.degree, directions)
                weights = np.tensordot(harmonics, samples >= volume[part], 1)
                squares = (weights * np.tensordot(harmonics @ harmonics.T, weights, 1)).sum(axis=0)
                result[relative_to(part, box)] = np.sqrt(squares).real
        return result


def _icosphere(subdivisions: int) -> np.ndarray:
    """Unit vectors to the corners of an icosahedron whose edges are halved this many times."""
    from scipy.spatial import ConvexHull

    golden = (1 + math.sqrt(5)) / 2
    flat = [(short, long, 0) for short, long in product((-1, 1), (-golden, golden))]
    points = np.vstack([np.roll(flat, turn, axis=1) for turn in range(3)]) / math.hypot(1, golden)
    for _ in range(subdivisions):
        edges = np.sort(ConvexHull(points).simplices[:, [[0, 1], [1, 2], [0, 2]]].reshape(-1, 2))
        middles = points[np.unique(edges, axis=0)].sum(axis=1)
        points = np.vstack([points, middles / np.linalg.norm(middles, axis=1, keepdims=True)])
    return points


def _harmonics(degree: int, directions: np.ndarray) -> np.ndarray:
    """A row for each order. PyRadiomics gives the two angles to each other's places."""
    from scipy.special import factorial, lpmv

    orders = np.arange(-degree, degree + 1)[:, None]
    polar, azimuth = np.arccos(directions[:, 2]), np.arctan2(directions[:, 1], directions[:, 0])
    norms = (2 * degree + 1) / (4 * np.pi) * factorial(degree - orders) / factorial(degree + orders)
    return np.sqrt(norms) * lpmv(orders, degree, np.cos(azimuth)) * np.exp(1j * orders * polar)


def _shifted(spline: np.ndarray, shift: np.ndarray, box: Region, shape: Sequence[int]) -> Any:
    """A cubic spline's values so far from each voxel of a box, and 0 beyond the image."""
    for axis, (step, side) in enumerate(zip(shift, box, strict=True)):
        margin = (spline.shape[axis] - side.stop + side.start) // 2
        away = np.abs(np.arange(-margin, margin + 1) + step)
        taps = ((2 - away).clip(0) ** 3 - 4 * (1 - away).clip(0) ** 3) / 6
        spline, places = convolved(spline, taps, axis), np.arange(side.start, side.stop) + step
        spline.swapaxes(0, axis)[(places < 0) | (places > shape[axis] - 1)] = 0
    return spline


def image_type(name: str, settings: Mapping[str, Any], axes: int = 3) -> list[Filter]:
    """The filters of a key of `imageType`, in PyRadiomics' order, for an image with this many axes.

    >>> [each.name for each in image_type("Wavelet", {"force2D": True})]
    ['wavelet-LH', 'wavelet-HL', 'wavelet-HH', 'wavelet-LL']
    """
    across = settings.get("force2Ddimension", 0)
    if name == "Original":
        return [Unfiltered(dimensions=axes)]
    if name == "LoG":
        prefixes = {
            sigma: f"log-sigma-{str(sigma).replace('.', '-')}-mm-3D"
            for sigma in settings.get("sigma", ())
        }
        return [RecursiveLog(prefix=prefixes[s], sigma=s, dimensions=axes) for s in prefixes]
    if name == "Wavelet":
        left_out = across + 3 - axes if settings.get("force2D") else None
        return _wavelets(settings, tuple(axis for axis in (2, 1, 0)[:axes] if axis != left_out))
    if name in ("Square", "SquareRoot", "Logarithm", "Exponential"):
        return [Pointwise(prefix=name.lower())]
    if name == "Gradient":
        uses_spacing = settings.get("gradientUseSpacing", True)
        return [Gradient(prefix="gradient", uses_spacing=uses_spacing, dimensions=axes)]
    if name == "LBP2D":
        pattern = LocalBinaryPattern(
            prefix="lbp-2D",
            dimensions=axes,
            across=across if axes == 3 else 0,
            samples=settings.get("lbp2DSamples", 8),
            radius=settings.get("lbp2DRadius", 1),
            method=settings.get("lbp2DMethod", "uniform"),
        )
        return [pattern]
    if name == "LBP3D":
        degrees = {f"m{level + 1}": level for level in range(settings.get("lbp3DLevels", 2))}
        return [
            SphericalPattern(
                prefix=f"lbp-3D-{suffix}",
                degree=degree,
                radius=settings.get("lbp3DIcosphereRadius", 1),
                subdivisions=settings.get("lbp3DIcosphereSubdivision", 1),
            )
            for suffix, degree in [*degrees.items(), ("k", None)]
            if axes == 3
        ]
    raise InputError(f"the image type {name} is not supported; remove it from imageType")


def _wavelets(settings: Mapping[str, Any], along: tuple[int, ...]) -> list[Filter]:
    wavelet, levels = settings.get("wavelet", "coif1"), settings.get("level", 1)
    wavelet_taps(wavelet)
    low, *details = map("".join, product("LH", repeat=len(along)))
    return [
        WaveletBand(
            prefix=f"wavelet{level if level > 1 else ''}-{band}",
            wavelet=wavelet,
            bands=(*[low] * (settings.get("start_level", 0) + level - 1), band),
            along=along,
        )
        for level, band in [*product(range(1, levels + 1), details), (levels, low)]
    ]
