"""A wide description of texture that needs no weights: the stand-in for a network's tokens."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from entrotex.kernels.pyramid import derivatives
from entrotex.learn.extractors.dense.context import Context
from entrotex.learn.extractors.dense.detail import grey_pyramid, log_energy, texture_maps
from entrotex.learn.extractors.dense.grid import Grid
from entrotex.learn.inputs.picture import Picture

LEVELS, PATTERN_LEVELS, MAP_LEVELS = 4, 3, 2  # Of the pyramid
RING = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))
IRREGULAR = len(RING) + 1  # The pattern of a ring that crosses its centre's value more than twice


@dataclass(frozen=True)
class LocalStatistics(Context):
    """Directional energies, local binary patterns (Ojala et al., IEEE TPAMI 24:971, 2002), and
    entropy and co-occurrence maps, each at several scales and averaged around the node."""

    stride: int = 32
    overlap: int = 4

    def describe(self, tile: Picture) -> np.ndarray:
        middle = self.step // 2
        bands = np.ascontiguousarray(np.moveaxis(tile.bands[middle:, middle:], -1, 0))
        energies: list[np.ndarray] = []
        patterns: list[np.ndarray] = []
        maps: list[np.ndarray] = []
        for level, (sharp, smooth) in enumerate(grey_pyramid(bands, LEVELS)):
            energies += self._means(level, _strengths(sharp[0], smooth[0]))
            if level < PATTERN_LEVELS:
                patterns += self._means(level, _patterns(sharp[0]))
            if level < MAP_LEVELS:
                maps += self._means(level, texture_maps(sharp[0]))
        # Without their mean, the logarithms do not change with the contrast.
        logs = log_energy(Grid(self.step, np.concatenate(energies))).planes
        planes = np.concatenate([logs - logs.mean(axis=0), *map(np.sqrt, patterns), *maps])
        return np.moveaxis(planes, 0, -1)

    def _means(self, level: int, planes: np.ndarray) -> Iterator[np.ndarray]:
        """Over a Gaussian as wide as the step, and over one twice as wide."""
        nodes = Grid(2**level, planes).reduced(self.step)
        yield nodes.pooled(self.step).planes
        yield Grid(2, nodes.pooled(2 * self.step).planes).dense(nodes.planes.shape[1:])


def _neighbours(plane: np.ndarray) -> list[np.ndarray]:
    padded, (rows, columns) = np.pad(plane, 1, "edge"), plane.shape
    return [padded[1 + y : 1 + y + rows, 1 + x : 1 + x + columns] for y, x in RING]


def _strengths(sharp: np.ndarray, smooth: np.ndarray) -> np.ndarray:
    """Of the grain, of dark and of bright lines, and of slope and curvature in four directions."""
    _, greater, lesser = derivatives(smooth)
    ring = _neighbours(sharp)
    opposites = list(zip(ring[:4], ring[4:], strict=True))
    slopes = [one - other for one, other in opposites]
    curvatures = [one + other - 2 * sharp for one, other in opposites]
    lines = [np.maximum(greater, 0), np.minimum(lesser, 0), greater - lesser]
    return np.abs([sharp - smooth, *lines, *slopes, *curvatures])


def _patterns(plane: np.ndarray) -> np.ndarray:
    """A plane for each rotation-invariant uniform pattern, which is 1 where that occurs."""
    above = [(each > plane).view(np.uint8) for each in _neighbours(plane)]
    crossings = sum(above[index] ^ above[index - 1] for index in range(len(RING)))
    codes = np.where(crossings <= 2, sum(above), IRREGULAR)
    return (codes == np.arange(IRREGULAR + 1, dtype=np.uint8)[:, None, None]).astype(np.float32)
