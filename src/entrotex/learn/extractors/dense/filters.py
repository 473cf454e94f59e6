"""The dense filter bank. It needs no weights, and all its filters share one Gaussian pyramid.

`FilterBank` places an edge or a thin line to the pixel. `LocalStatistics` describes the wider
texture, in place of a network's tokens.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import reduce
from typing import NamedTuple

import numpy as np

from entrotex.arrays.regions import Region, relative_to, whole
from entrotex.kernels.pyramid import blurred, compressed, derivatives, expanded
from entrotex.learn.extractors.dense.context import Context
from entrotex.learn.extractors.dense.grid import Grid
from entrotex.learn.inputs.picture import Picture
from entrotex.learn.inputs.planes import Scene

COARSEST_STEP = 32
HALO = 128  # Pixels. The widest Gaussian has 0.1% of its weight beyond.
FILTERED_LEVELS = 4  # Of the pyramid. Coarser derivatives tell where a stroke is, not what on.
COLOUR_STEPS, POOLING_STEPS, RANGE_SIZES = (2, 8, 32), (4, 16), (3, 7)
# Grey levels. Contrasts are linear below the knee and logarithmic above; energies start at a floor.
KNEE, ENERGY_FLOOR = 2.5, 0.25
TEXTURE_RADIUS, TEXTURE_LEVELS = 2, 32
PATTERN_LEVELS, MAP_LEVELS = 3, 2
RING = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))
IRREGULAR = len(RING) + 1  # The pattern of a ring that crosses its centre's value more than twice


class Lighting(IntEnum):
    """What a change of gain and offset does to a feature."""

    NONE = 0
    PROPORTIONAL = 1  # It is multiplied by the gain.
    LOGARITHMIC = 2  # It gains the gain's logarithm.
    BRIGHTNESS = 3  # It is a grey level.


class Scale(IntEnum):
    """How far a feature looks."""

    SPECTRUM = 0  # The pixel's own bands
    LOCAL = 1  # A few pixels
    TEXTURE = 2  # Tens of pixels
    CONTEXT = 3  # A `Context`
    SURROUND = 4  # A context, averaged over its neighbours


class Response(NamedTuple):
    """Some features of one kind."""

    grid: Grid
    lighting: Lighting
    scale: Scale


@dataclass(frozen=True)
class FilterBank:
    """Brightness, colour, contrast, gradient, curvature and their local energies, at each level.

    Saved models depend on the numbers and the order of its features, so any new filter needs a
    field that switches it on.

    Attributes
    ----------
    entropy : bool
        Whether to add maps of entropy and of co-occurrence.
    raw_bands : bool
        Whether to add the bands as they are.
    local_contrast : bool
        Whether to add each pixel's brightness on the scale of its neighbours'.
    """

    entropy: bool
    raw_bands: bool = True
    local_contrast: bool = True

    def __call__(self, scene: Scene, region: Region) -> list[Response]:
        """Of a region that starts on a multiple of `COARSEST_STEP`, where the grids then start."""
        window = tuple(
            # A scene that is smaller than a window of the texture maps is mirrored.
            slice(max(side.start - HALO, 0), min(side.stop + HALO, max(size, COARSEST_STEP)))
            for side, size in zip(region, scene.shape, strict=True)
        )
        bands = np.ascontiguousarray(np.moveaxis(scene.window(window).bands, -1, 0))
        within = relative_to(region, window)
        return [each._replace(grid=each.grid.crop(within)) for each in self._responses(bands)]

    def _responses(self, bands: np.ndarray) -> Iterator[Response]:
        pyramid = _grey_pyramid(bands, COARSEST_STEP.bit_length())
        yield from _grey_responses(pyramid)
        if self.entropy:
            yield from _pooled_texture_maps(pyramid[1][0][0])
        colours = Grid(1, bands)
        for step in COLOUR_STEPS if len(bands) > 1 else ():
            colours = colours.reduced(step)
            tints = Grid(step, colours.planes - colours.planes.mean(axis=0))
            yield Response(tints, Lighting.PROPORTIONAL, _scale_of(step))
        if self.raw_bands:
            yield Response(Grid(1, bands), Lighting.BRIGHTNESS, Scale.SPECTRUM)
            yield Response(Grid(2, pyramid[1][1]), Lighting.BRIGHTNESS, Scale.LOCAL)
        if self.local_contrast:
            yield from _local_contrasts(*pyramid[1])


def texture_maps(plane: np.ndarray) -> np.ndarray:
    """Local entropy, and the co-occurrence homogeneity and correlation."""
    from entrotex.texture.entropy_map import entropy_map
    from entrotex.texture.glcm.maps import glcm_map

    grey = plane.clip(0, 255).astype(np.uint8)
    entropy = entropy_map(grey, TEXTURE_RADIUS, levels=TEXTURE_LEVELS, workers=1)
    names, offsets = ["homogeneity", "correlation"], [(0, 1), (1, 0)]
    pairs = glcm_map(grey, TEXTURE_RADIUS, names, offsets, TEXTURE_LEVELS, workers=1)
    return np.stack([entropy, *pairs.values()], dtype=np.float32)


def _grey_pyramid(bands: np.ndarray, levels: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each level of the bands' mean, before and after it is blurred."""
    sharp, pyramid = bands.mean(axis=0, keepdims=True), []
    for _ in range(levels):
        pyramid.append((sharp, smooth := blurred(sharp)))
        sharp = np.ascontiguousarray(smooth[:, ::2, ::2])
    return pyramid


def _scale_of(step: int) -> Scale:
    return Scale.LOCAL if step <= 2 else Scale.TEXTURE


def _grey_responses(pyramid: list[tuple[np.ndarray, np.ndarray]]) -> Iterator[Response]:
    background = pyramid[-1][1]
    yield Response(Grid(1, pyramid[0][1]), Lighting.BRIGHTNESS, Scale.SPECTRUM)
    yield Response(Grid(COARSEST_STEP, background), Lighting.BRIGHTNESS, Scale.TEXTURE)
    for level in reversed(range(len(pyramid) - 1)):
        (sharp, smooth), step = pyramid[level], 2**level
        background = expanded(background, smooth.shape[1:])
        contrast = _compressed(step, smooth - background)
        yield Response(contrast, Lighting.PROPORTIONAL, Scale.TEXTURE)
        if level < FILTERED_LEVELS:
            grain, shapes = sharp - smooth, derivatives(smooth[0])
            yield from _energies(step, grain, shapes)
            yield Response(_compressed(step, shapes), Lighting.PROPORTIONAL, _scale_of(step))
    yield Response(_compressed(1, grain), Lighting.PROPORTIONAL, Scale.LOCAL)


def _energies(step: int, grain: np.ndarray, shapes: np.ndarray) -> Iterator[Response]:
    """How much grain, how many dark lines and spots, and how many bright ones, lie around."""
    strengths = np.empty_like(shapes)
    np.abs(grain[0], out=strengths[0])
    np.maximum(shapes[1], 0, out=strengths[1])
    np.subtract(np.maximum(shapes[2], 0), shapes[2], out=strengths[2])
    energies = Grid(step, strengths)
    for pooling in POOLING_STEPS:
        if pooling > step:
            energies = energies.reduced(pooling)
            logarithms = np.log(blurred(energies.planes) + ENERGY_FLOOR)
            yield Response(Grid(pooling, logarithms), Lighting.LOGARITHMIC, Scale.TEXTURE)


def _pooled_texture_maps(half_size: np.ndarray) -> Iterator[Response]:
    maps = Grid(2, texture_maps(half_size))
    for step in POOLING_STEPS:
        maps = maps.reduced(step)
        entropy, pairs = np.split(blurred(maps.planes), [1])
        yield Response(Grid(step, entropy), Lighting.LOGARITHMIC, Scale.TEXTURE)
        yield Response(Grid(step, pairs), Lighting.NONE, Scale.TEXTURE)


def _local_contrasts(sharp: np.ndarray, smooth: np.ndarray) -> Iterator[Response]:
    """At half size: z-scores among the neighbours, and the place between their extremes.

    The latter crosses one half on an edge, however strong that is.
    """
    moments, shape = Grid(2, np.concatenate([sharp, sharp**2])), sharp.shape[1:]
    for step in (*POOLING_STEPS, COARSEST_STEP):
        moments = moments.reduced(step)
        mean, square = Grid(step // 2, blurred(moments.planes)).crop(whole(shape)).dense(shape)
        deviation = np.sqrt(np.maximum(square - mean**2, 0)) + 1
        z_scores = (np.concatenate([sharp, smooth]) - mean) / deviation
        yield Response(Grid(2, z_scores), Lighting.NONE, Scale.TEXTURE)
    for size in RANGE_SIZES:
        low, high = (_extreme(each, sharp, size) for each in (np.minimum, np.maximum))
        yield Response(Grid(2, (sharp - low + 1) / (high - low + 2)), Lighting.NONE, Scale.TEXTURE)
        yield Response(Grid(2, np.log1p(high - low)), Lighting.LOGARITHMIC, Scale.TEXTURE)


def _extreme(choose: np.ufunc, planes: np.ndarray, size: int) -> np.ndarray:
    """Within a square around each node. SciPy's filters take five times as long."""
    (_, rows, columns), reach = planes.shape, (size // 2,) * 2
    padded = np.pad(planes, [(0, 0), reach, reach], "edge")
    down = reduce(choose, (padded[:, at : at + rows] for at in range(size)))
    return reduce(choose, (down[..., at : at + columns] for at in range(size)))


def _compressed(step: int, contrasts: np.ndarray) -> Grid:
    """By the inverse hyperbolic sine. A few strong edges would otherwise drown all faint ones."""
    return Grid(step, compressed(contrasts, KNEE))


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
        for level, (sharp, smooth) in enumerate(_grey_pyramid(bands, FILTERED_LEVELS)):
            energies += self._means(level, _strengths(sharp[0], smooth[0]))
            if level < PATTERN_LEVELS:
                patterns += self._means(level, _patterns(sharp[0]))
            if level < MAP_LEVELS:
                maps += self._means(level, texture_maps(sharp[0]))
        # Without their mean, the logarithms do not change with the contrast.
        logs = np.log(np.concatenate(energies) + ENERGY_FLOOR)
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
