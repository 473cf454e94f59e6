"""The filters that are sums of products of a kernel along each axis."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import permutations, product
from typing import Any

import numpy as np

from entrotex.arrays.regions import Region, relative_to, shape_of, widened
from entrotex.errors import InputError
from entrotex.texture.filters.base import Filter, Margin, Spacing
from entrotex.texture.filters.tiles import Cascade, Taps, Tile, map_tiles

# A cascade for the slices, the rows and the columns.
Term = tuple[Cascade, ...]

LAWS = {
    "L3": (1, 2, 1),
    "E3": (-1, 0, 1),
    "S3": (-1, 2, -1),
    "L5": (1, 4, 6, 4, 1),
    "E5": (-1, -2, 0, 2, 1),
    "S5": (-1, 0, 2, 0, -1),
    "W5": (-1, 2, 0, -2, 1),
    "R5": (1, -4, 6, -4, 1),
}
LEAST_SAMPLED_SIGMA = 0.75  # pixels. A narrower Gaussian's samples do not sum to its integral.


@dataclass(frozen=True, kw_only=True)
class Unfiltered(Filter):
    kind = "none"

    @property
    def name(self) -> str:
        return "original"

    def reach(self, spacing: Spacing) -> Margin:
        return 0, 0, 0

    def apply(self, volume: np.ndarray, spacing: Spacing, box: Region) -> np.ndarray:
        return volume[box].astype(np.result_type(volume.dtype, np.float32))


@dataclass(frozen=True, kw_only=True)
class Mean(Filter):
    """The mean of a square or a cube."""

    kind = "mean"
    support: int

    def reach(self, spacing: Spacing) -> Margin:
        return self.along_axes(self.support // 2)

    def apply(self, volume: np.ndarray, spacing: Spacing, box: Region) -> np.ndarray:
        term = self.along_axes(((1.0,) * self.support,), ())

        def mean(tile: Tile) -> np.ndarray:  # One division keeps the mean of whole numbers exact.
            return _sum(tile, tile.values, [term]) / self.support**self.dimensions

        return map_tiles(mean, volume, box, _margin([term]), self.padding)


@dataclass(frozen=True, kw_only=True)
class LaplacianOfGaussian(Filter):
    """The second derivatives are per column, whatever the spacing along the other axes."""

    kind = "log"
    sigma_mm: float
    truncate_sigmas: float = 4.0

    def reach(self, spacing: Spacing) -> tuple[int, ...]:
        radii = (max(int(self.truncate_sigmas * self.sigma_mm / step + 0.5), 1) for step in spacing)
        return tuple(radius * (axis in self.axes) for axis, radius in enumerate(radii))

    def terms(self, spacing: Spacing) -> list[Term]:
        smoothing: list[Cascade] = [(), (), ()]
        second_derivative = {}
        for axis in self.axes:
            gaussian, second = _gaussian(self.sigma_mm / spacing[axis], self.reach(spacing)[axis])
            smoothing[axis] = (_taps(gaussian),)
            second_derivative[axis] = (_taps(second * (spacing[2] / spacing[axis]) ** 2),)
        return [
            (*smoothing[:axis], second_derivative[axis], *smoothing[axis + 1 :])
            for axis in self.axes
        ]

    def apply(self, volume: np.ndarray, spacing: Spacing, box: Region) -> np.ndarray:
        return _summed(self.terms(spacing), volume, box, self.padding)


@dataclass(frozen=True, kw_only=True)
class Laws(Filter):
    """Laws' kernels, each of unit length. The energy is the mean absolute response nearby."""

    kind = "laws"
    kernel: str
    pooling: str | None = None
    energy_distance: int | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(f"({'|'.join(LAWS)}){{{self.dimensions}}}", self.kernel):
            raise InputError(
                f"the filter's kernel is {self.kernel!r}; it must be {self.dimensions} of "
                f"{', '.join(LAWS)}, such as {'E5L5S5'[: 2 * self.dimensions]}"
            )

    def _rotations(self) -> list[Term]:
        kernels = [np.array(LAWS[name]) for name in re.findall("..", self.kernel)]
        cascades = [(_taps(taps / np.linalg.norm(taps)),) for taps in kernels]
        return _rotations(cascades, self.pooling)

    def reach(self, spacing: Spacing) -> Margin:
        energy = self.along_axes(self.energy_distance or 0)
        return tuple(np.add(_margin(self._rotations()), energy).tolist())

    def apply(self, volume: np.ndarray, spacing: Spacing, box: Region) -> np.ndarray:
        if self.energy_distance is None:
            return _pooled(self._rotations(), self.pooling, volume, box, self.padding)
        support = 2 * self.energy_distance + 1
        mean = Mean(support=support, dimensions=self.dimensions, padding=self.padding)
        around = widened(box, mean.reach(spacing), volume.shape, self.padding == "periodic")
        response = _pooled(self._rotations(), self.pooling, volume, around, self.padding)
        return mean.apply(np.abs(response, out=response), spacing, relative_to(box, around))


@dataclass(frozen=True, kw_only=True)
class Wavelet(Filter):
    """One band of an undecimated wavelet transform."""

    kind = "wavelet"
    wavelet: str
    band: str
    level: int = 1
    pooling: str | None = None

    def __post_init__(self) -> None:
        wavelet_taps(self.wavelet)
        if not re.fullmatch(f"[LH]{{{self.dimensions}}}", self.band):
            raise InputError(
                f"the filter's band is {self.band!r}; it must be L or H for each of "
                f"{self.dimensions} axes, such as {'HLL'[: self.dimensions]}"
            )

    def _rotations(self) -> list[Term]:
        taps = wavelet_taps(self.wavelet)
        lows = [_dilated(taps["L"], 2**level) for level in range(self.level - 1)]
        last = (_dilated(taps[letter], 2 ** (self.level - 1)) for letter in self.band)
        return _rotations([(*lows, each) for each in last], self.pooling)

    def reach(self, spacing: Spacing) -> Margin:
        return self.along_axes(len(wavelet_taps(self.wavelet)["L"]) // 2 * (2**self.level - 1))

    def apply(self, volume: np.ndarray, spacing: Spacing, box: Region) -> np.ndarray:
        return _pooled(self._rotations(), self.pooling, volume, box, self.padding)


@cache
def wavelet_taps(name: str, dtype: Any = float) -> dict[str, list[float]]:
    """The low-pass and the high-pass kernel, as L and H, as PyWavelets rounds them to a type."""
    import pywt

    try:
        wavelet = pywt.Wavelet(name)
    except (TypeError, ValueError):
        raise InputError(
            f"the wavelet {name!r} is unknown; choose a discrete one of PyWavelets, such as haar, "
            "db2, sym4, coif1 or bior1.3"
        ) from None
    impulse = np.arange(wavelet.dec_len) == wavelet.dec_len // 2
    ((low, high),) = pywt.swt(impulse.astype(dtype), wavelet, level=1)
    return {"L": low.tolist(), "H": high.tolist()}


def _taps(kernel: np.ndarray) -> Taps:
    return tuple(kernel.tolist())


def _dilated(taps: list[float], step: int) -> Taps:
    """With its taps so far apart, and a zero at the end to make the length odd."""
    spread = np.zeros(len(taps) * step + 1)
    spread[:-1:step] = taps
    return _taps(spread)


def _gaussian(sigma: float, radius: int) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian and its second derivative."""
    sigma = max(sigma, 0.2)  # Any narrower, it is the same single pixel.
    squares = np.arange(-radius, radius + 1.0) ** 2
    gaussian = np.exp(-squares / (2 * sigma**2))
    if sigma >= LEAST_SAMPLED_SIGMA:
        gaussian /= sigma * math.sqrt(2 * math.pi)
        return gaussian, (squares - sigma**2) / sigma**4 * gaussian
    gaussian /= gaussian.sum()
    second = (squares - squares @ gaussian) * gaussian  # 0 on a constant
    return gaussian, second * 2 / (squares @ second)  # and 2 on a parabola


def _rotations(cascades: Sequence[Cascade], pooling: str | None) -> list[Term]:
    """The cascades along x, y and z; for `pooling`, in each distinct right-angle rotation."""
    count, terms = len(cascades), []
    for order, signs in product(permutations(range(count)), product((1, -1), repeat=count)):
        if np.linalg.det(np.eye(count)[list(order)] * signs) > 0:
            turned = zip((cascades[at] for at in order), signs, strict=True)
            term = [tuple(taps[::sign] for taps in cascade) for cascade, sign in turned]
            terms.append(((), *reversed(term))[-3:])
        if not pooling:
            break
    return list(dict.fromkeys(terms))


def _margin(terms: Iterable[Term]) -> tuple[int, ...]:
    reaches = [[sum(len(taps) // 2 for taps in cascade) for cascade in term] for term in terms]
    return tuple(np.max(reaches, axis=0).tolist())


def _pooled(
    terms: list[Term], pooling: str | None, volume: np.ndarray, box: Region, padding: str
) -> np.ndarray:
    if pooling != "max":
        response = _summed(terms, volume, box, padding)
        return np.divide(response, len(terms), out=response) if terms[1:] else response

    # Turning an odd kernel round only changes the sign, so that needs no convolution.
    signs = defaultdict(set)
    for term in terms:
        upright = tuple(min(cascade, _negated(cascade)) for cascade in term)
        signs[upright].add(
            math.prod(1 if a == b else -1 for a, b in zip(term, upright, strict=True))
        )

    def greatest(tile: Tile) -> np.ndarray:
        result = np.full(shape_of(tile.box), -np.inf, np.float32)
        for term, response in _each(tile, tile.values, list(signs)):
            signed: Any = np.abs if len(signs[term]) == 2 else np.positive
            signed = np.negative if signs[term] == {-1} else signed
            np.maximum(result, signed(response, out=response), out=result)
        return result

    return map_tiles(greatest, volume, box, _margin(terms), padding)


def _negated(cascade: Cascade) -> Cascade:
    return cascade and (*cascade[:-1], tuple(-tap for tap in cascade[-1]))


def _each(
    tile: Tile, values: np.ndarray, terms: list[Term], axis: int = 0
) -> Iterator[tuple[Term, np.ndarray]]:
    """Each term's response. Those that begin alike share that work."""
    if axis == 3:
        yield terms[0], values
        return
    for cascade in dict.fromkeys(term[axis] for term in terms):
        alike = [term for term in terms if term[axis] == cascade]
        yield from _each(tile, tile.convolved(values, cascade, axis), alike, axis + 1)


def _summed(terms: list[Term], volume: np.ndarray, box: Region, padding: str) -> np.ndarray:
    return map_tiles(
        lambda tile: _sum(tile, tile.values, terms), volume, box, _margin(terms), padding
    )


def _sum(tile: Tile, values: np.ndarray, terms: list[Term], axis: int = 0) -> np.ndarray:
    """The sum of the terms' responses. Cascades that the same terms follow are added first."""
    if axis == 3:
        return values
    rests, starts = defaultdict(list), defaultdict(list)
    for term in terms:
        rests[term[0]].append(term[1:])
    for cascade, following in rests.items():
        starts[tuple(sorted(following))].append(cascade)
    parts = []
    for rest, cascades in starts.items():
        begun = reduce(np.add, (tile.convolved(values, each, axis) for each in _added(cascades)))
        parts.append(_sum(tile, begun, list(rest), axis + 1))
    return reduce(np.add, parts)


def _added(cascades: list[Cascade]) -> list[Cascade]:
    """Single kernels of one length add up to one kernel."""
    if cascades[1:] and len({(len(each), len(each[0])) for each in cascades}) == 1 == len(
        cascades[0]
    ):
        return [(_taps(np.sum(cascades, axis=0)[0]),)]
    return cascades
