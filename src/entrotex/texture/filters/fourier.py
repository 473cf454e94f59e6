"""The filters that are applied to an image's Fourier transform."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, reduce
from itertools import product
from typing import Any

import numpy as np

from entrotex.arrays.regions import Region, pieces, regions, relative_to, shape_of, whole
from entrotex.errors import InputError
from entrotex.parallel import map_threads
from entrotex.texture.filters.base import Filter, Margin, Spacing
from entrotex.texture.filters.separable import LaplacianOfGaussian
from entrotex.texture.filters.tiles import padded, threads

FOURIER_MARGIN = 16  # pixels of padding, beyond which the image wraps around
_GABOR_TILE, _GABOR_PLANES = 512, 16


@dataclass(frozen=True, kw_only=True)
class Gabor(Filter):
    """The modulus of a complex wave under a Gaussian, within planes."""

    kind = "gabor"
    sigma_mm: float
    lambda_mm: float
    gamma: float = 1.0
    theta_deg: float = 0.0
    theta_step_deg: float | None = None
    pooling: str | None = None
    orthogonal_planes: bool = False
    truncate_sigmas: float = 4.0
    dimensions: int = 2

    def __post_init__(self) -> None:
        if self.dimensions != 2:
            raise InputError("the gabor filter has 2 dimensions; use orthogonal_planes for volumes")
        if self.pooling and not self.theta_step_deg:
            raise InputError("the gabor filter has one angle to pool; give its theta_step_deg")

    @property
    def is_within_slices(self) -> bool:
        return not self.orthogonal_planes

    def reach(self, spacing: Spacing) -> tuple[int, ...]:
        radius = self.truncate_sigmas * self.sigma_mm * max(1, 1 / self.gamma)
        depth, height, width = (int(radius / step + 0.5) for step in spacing)
        return depth if self.orthogonal_planes else 0, height, width

    def apply(self, volume: np.ndarray, spacing: Spacing, box: Region) -> np.ndarray:
        planes = [(0, 1, 2), (1, 0, 2), (2, 0, 1)] if self.orthogonal_planes else [(0, 1, 2)]
        result, reach = np.zeros(shape_of(box), np.float32), self.reach(spacing)
        for across, *axes in planes:
            steps, radii = [spacing[axis] for axis in axes], [reach[axis] for axis in axes]
            turned = tuple(box[axis] for axis in (across, *axes))
            stack, sums = volume.transpose(across, *axes), result.transpose(across, *axes)
            self._add_planes(stack, turned, steps, radii, sums)
        return np.divide(result, len(planes), out=result)

    def _add_planes(
        self, stack: np.ndarray, box: Region, steps: Spacing, radii: list[int], sums: np.ndarray
    ) -> None:
        from scipy import fft

        tile = [  # All equal, since a sliver would cost as much as a whole one.
            math.ceil(side / max(round(side / max(_GABOR_TILE - 2 * radius, 4 * radius)), 1))
            for side, radius in zip(sums.shape[1:], radii, strict=True)
        ]
        size = [fft.next_fast_len(side + 2 * r) for side, r in zip(tile, radii, strict=True)]
        gains = [fft.fft2(wave, size).astype(np.complex64) for wave in self._waves(steps, radii)]

        def add(part: Region) -> None:
            work = np.empty(size, np.complex64)
            planes = padded(stack, part, (0, *radii), self.padding)
            rows, columns = (slice(2 * r, n) for r, n in zip(radii, planes.shape[1:], strict=True))
            pooled = np.zeros(shape_of(part), np.float32)
            for spectrum, plane in zip(fft.fft2(planes, size), pooled, strict=True):
                for gain in gains:
                    np.multiply(spectrum, gain, out=work)
                    lines = fft.ifft(work, axis=0, overwrite_x=True)[rows]
                    modulus = np.abs(fft.ifft(lines, overwrite_x=True)[:, columns])
                    (np.maximum if self.pooling == "max" else np.add)(plane, modulus, out=plane)
            sums[relative_to(part, box)] += pooled / (1 if self.pooling == "max" else len(gains))

        list(map_threads(add, list(regions(box, (_GABOR_PLANES, *tile))), threads()))

    def _waves(self, steps: Spacing, radii: list[int]) -> Iterator[np.ndarray]:
        y, x = np.ix_(*(np.arange(-r, r + 1) * step for r, step in zip(radii, steps, strict=True)))
        for angle in np.radians(self.theta_deg + np.arange(0, 180, self.theta_step_deg or 180)):
            along = x * np.cos(angle) + y * np.sin(angle)
            across = y * np.cos(angle) - x * np.sin(angle)
            envelope = (along**2 + (self.gamma * across) ** 2) / (2 * self.sigma_mm**2)
            yield np.exp(2j * np.pi * along / self.lambda_mm - envelope)


@dataclass(frozen=True, kw_only=True)
class _Spectral(Filter):
    """A gain for each frequency of the whole image."""

    @property
    def bandwidth(self) -> float:
        """The share of the frequencies along an axis that can pass."""
        return 1.0

    def gain(self, shape: tuple[int, ...], spacing: Spacing) -> Callable[[Region], np.ndarray]:
        """Gives its real gain on a part of the spectrum of a volume of this shape."""
        raise NotImplementedError

    def border(self, spacing: Spacing) -> int | tuple[int, ...]:
        """How much the volume is padded, unless it is periodic."""
        raise NotImplementedError

    def reach(self, spacing: Spacing) -> Margin:
        return self.along_axes(None)

    def apply(self, volume: np.ndarray, spacing: Spacing, box: Region) -> np.ndarray:
        spectrum, shape, box = self._filtered(volume, spacing, box)
        return self._restored(spectrum, shape, box)

    def _filtered(
        self, volume: np.ndarray, spacing: Spacing, box: Region
    ) -> tuple[np.ndarray, tuple[int, ...], Region]:
        """The response's spectrum, the padded volume's shape, and the box within that."""
        from scipy import fft

        margin = [0, 0, 0]
        if self.padding != "periodic":
            borders = np.broadcast_to(self.border(spacing), 3).tolist()
            for axis in self.axes:
                size = volume.shape[axis]
                margin[axis] = min(borders[axis], max(size, FOURIER_MARGIN))
                while fft.next_fast_len(size + 2 * margin[axis]) != size + 2 * margin[axis]:
                    margin[axis] += 1
            volume = padded(volume, whole(volume.shape), margin, self.padding)
        spectrum = fft.rfft(volume.astype(np.float32, copy=False), workers=threads())
        spectrum = spectrum[..., : math.ceil(self.bandwidth * spectrum.shape[2]) + 1]
        spectrum = fft.fftn(spectrum, axes=self.axes[1:], overwrite_x=True, workers=threads())
        gain = self.gain(volume.shape, spacing)
        for part in pieces(spectrum.shape):
            spectrum[part] *= gain(part)
        box = tuple(slice(s.start + m, s.stop + m) for s, m in zip(box, margin, strict=True))
        return spectrum, volume.shape, box

    def _restored(self, spectrum: np.ndarray, shape: tuple[int, ...], box: Region) -> np.ndarray:
        """The inverse transform, of only the lines that pass through the box. It overwrites."""
        from scipy import fft

        for axis in (0, 1):
            if axis in self.axes:
                spectrum = fft.ifft(spectrum, axis=axis, overwrite_x=True, workers=threads())
            spectrum = spectrum[(slice(None),) * axis + (box[axis],)]
        rows = fft.irfft(spectrum, shape[2], workers=threads())
        return np.ascontiguousarray(rows[..., box[2]])

    def _on_grid(self, lines: list[np.ndarray], part: Region) -> list[np.ndarray]:
        """Values along x, y and z, cut to a part of the spectrum and ready to broadcast."""
        return [
            line[part[axis]].astype(np.float32).reshape(-1, *[1] * (2 - axis))
            for axis, line in zip(self.axes, lines, strict=True)
        ]


@dataclass(frozen=True, kw_only=True)
class Simoncelli(_Spectral):
    """An isotropic band of two octaves. Each level halves its frequencies."""

    kind = "simoncelli"
    level: int = 1
    padding: str = "periodic"

    def border(self, spacing: Spacing) -> int:
        return FOURIER_MARGIN * 2 ** (self.level - 1)

    @property
    def bandwidth(self) -> float:
        return 2.0 ** (1 - self.level)

    def gain(self, shape: tuple[int, ...], spacing: Spacing) -> Callable[[Region], np.ndarray]:
        # IBSI's values need this grid rather than the true frequencies. On an even side it is
        # lopsided, and the real part of the response has the mean gain of opposite frequencies.
        grid = [np.fft.ifftshift(np.linspace(-1, 1, shape[axis])) for axis in self.axes]
        squares = [(line * (len(line) > 1) * 2**self.level) ** 2 for line in grid]
        opposite = [np.roll(line[::-1], 1) for line in squares]

        def band(lines: list[np.ndarray], part: Region) -> np.ndarray:
            radii = reduce(np.add, self._on_grid(lines, part))
            np.log(radii.clip(1 / 4, 4, out=radii), out=radii)
            radii *= math.pi / math.log(16)
            return np.cos(radii, out=radii)

        return lambda part: (band(squares, part) + band(opposite, part)) / 2


@dataclass(frozen=True, kw_only=True)
class _Riesz(_Spectral):
    """Derivatives that leave the strength of each frequency as it is.

    With `tensor_sigma_mm`, x, y and z turn at each pixel to the eigenvectors of the structure
    tensor, from the greatest eigenvalue down.
    """

    riesz_order: tuple[int, ...]
    tensor_sigma_mm: float | None = None

    def __post_init__(self) -> None:
        if len(self.riesz_order) != self.dimensions:
            raise InputError(
                f"the filter's riesz_order is {self.riesz_order}; it must have a number for each "
                f"of {self.dimensions} axes"
            )

    def apply(self, volume: np.ndarray, spacing: Spacing, box: Region) -> np.ndarray:
        spectrum, shape, box = self._filtered(volume, spacing, box)
        # An axis for each derivative, counted as x, y and z.
        wanted = tuple(np.repeat(range(self.dimensions), self.riesz_order).tolist())
        ways = math.factorial(len(wanted)) / math.prod(map(math.factorial, self.riesz_order))
        if not self.tensor_sigma_mm:
            self._differentiate(spectrum, wanted, shape, spacing, math.sqrt(ways))
            return self._restored(spectrum, shape, box)

        def derivative(along: tuple[int, ...], box: Region = box) -> np.ndarray:
            self._differentiate(changed := spectrum.copy(), along, shape, spacing)
            return self._restored(changed, shape, box)

        gradient = [derivative((axis,), whole(shape)) for axis in range(self.dimensions)]
        frames, fixed = self._eigenvectors(gradient, spacing, box), cache(derivative)
        result = np.zeros(shape_of(box), np.float32)
        for along in product(range(self.dimensions), repeat=len(wanted)):
            cosines = (frames[..., old, new] for old, new in zip(along, wanted, strict=True))
            result += math.prod(cosines) * fixed(tuple(sorted(along))) * math.sqrt(ways)
        # An eigenvector has no sign, and so nor has an odd derivative along it.
        return np.abs(result) if any(order % 2 for order in self.riesz_order) else result

    def _differentiate(
        self,
        spectrum: np.ndarray,
        along: tuple[int, ...],
        shape: tuple[int, ...],
        spacing: Spacing,
        scale: float = 1.0,
    ) -> None:
        phase = (1, -1j, -1, 1j)[len(along) % 4]
        lines = [np.fft.fftfreq(shape[axis], spacing[axis] / spacing[2]) for axis in self.axes]
        powers = [line ** along.count(at) for at, line in enumerate(lines)]
        for at, power in enumerate(powers):
            if along.count(at) % 2 and len(power) % 2 == 0:
                power[len(power) // 2] = 0  # The highest frequency has no sign.
        for part in pieces(spectrum.shape):
            squares = reduce(np.add, self._on_grid([line**2 for line in lines], part))
            squares.flat[0] = squares.flat[0] or 1  # The mean has no direction.
            gain = math.prod(self._on_grid(powers, part), start=scale) / squares ** (len(along) / 2)
            spectrum[part] *= gain * phase

    def _eigenvectors(self, gradient: list[np.ndarray], spacing: Spacing, box: Region) -> Any:
        from scipy.ndimage import gaussian_filter

        sigmas = np.divide(self.along_axes(self.tensor_sigma_mm), spacing)
        sigmas = np.minimum(sigmas, gradient[0].shape)
        tensor = np.zeros((*shape_of(box), self.dimensions, self.dimensions), np.float32)
        for row, column in zip(*np.tril_indices(self.dimensions), strict=True):
            products = gradient[row] * gradient[column]
            tensor[..., row, column] = gaussian_filter(products, sigmas, mode="wrap")[box]
        return np.linalg.eigh(tensor).eigenvectors[..., ::-1]


@dataclass(frozen=True, kw_only=True)
class RieszSimoncelli(_Riesz, Simoncelli):
    kind = "riesz_simoncelli"
    padding: str = "periodic"


@dataclass(frozen=True, kw_only=True)
class RieszLog(_Riesz):
    kind = "riesz_log"
    sigma_mm: float
    truncate_sigmas: float = 4.0

    @property
    def _log(self) -> LaplacianOfGaussian:
        return LaplacianOfGaussian(
            sigma_mm=self.sigma_mm, truncate_sigmas=self.truncate_sigmas, dimensions=self.dimensions
        )

    def border(self, spacing: Spacing) -> tuple[int, ...]:
        return tuple(max(reach or 0, FOURIER_MARGIN) for reach in self._log.margin(spacing))

    def gain(self, shape: tuple[int, ...], spacing: Spacing) -> Callable[[Region], np.ndarray]:
        terms = [
            [_cosine_transform(term[axis][0], shape[axis]) for axis in self.axes]
            for term in self._log.terms(spacing)
        ]
        return lambda part: reduce(
            np.add, (reduce(np.multiply, self._on_grid(t, part)) for t in terms)
        )


def _cosine_transform(taps: tuple[float, ...], size: int) -> np.ndarray:
    """The gains of a symmetric kernel on a periodic line."""
    places = (np.arange(len(taps)) - len(taps) // 2) % size
    return np.fft.fft(np.bincount(places, taps, size)).real
