"""Find a lattice in one image of modest size, and reject what chance could explain."""

from dataclasses import dataclass, replace

import numpy as np

from entrotex.texture.regularity.alignment import aligned
from entrotex.texture.regularity.autocorrelation import Autocorrelation, periodic_autocorrelation
from entrotex.texture.regularity.lattice import find_lattice, find_stripes, finest_period

LEAST_STRENGTH = 0.1
LEAST_PROMINENCE = 0.05  # of a peak over the line through it
LINE_POINTS = 33
# In standard errors. It is high because the best of thousands of offsets is tested.
LEAST_SCORE = 4.5
LEAST_SIMILARITY = 0.8  # of the shifted central peak to itself
# A fainter share of the image's variance may be only the rounding of a smooth gradient.
FAINTEST = 5e-4
# In strength: what a second vector is worth, and by how much a later answer must beat an earlier.
SECOND_VECTOR_BONUS = 0.2
LEAST_IMPROVEMENT = 0.1


@dataclass(frozen=True)
class Repeat:
    """A basis, the share and the amount of variance that repeats with it, and the finest period."""

    basis: np.ndarray
    strength: float
    variance: float
    finest: float

    @property
    def period(self) -> float:
        return float(np.hypot(*self.basis[0]))


def find_repeat(image: np.ndarray) -> Repeat | None:
    """The lattice of a float image in which NaN is excluded, or None."""
    plain = periodic_autocorrelation(image, denoise=False)
    if plain is None:
        return None
    # With only a few repeats the spectrum's peaks crowd out its background, so try without it too.
    correlations = [found for found in (periodic_autocorrelation(image), plain) if found]
    repeats = [
        repeat
        for find in (find_lattice, find_stripes)
        for correlation in correlations
        if (basis := find(correlation)) is not None and (repeat := _checked(basis, plain, image))
    ]
    if not repeats:
        return None
    # Prefer two vectors to one, and the denoised answer, unless the other is clearly stronger.
    scores = [repeat.strength + SECOND_VECTOR_BONUS * len(repeat.basis) for repeat in repeats]
    best = repeats[np.argmax(np.array(scores) > max(scores) - LEAST_IMPROVEMENT)]
    return replace(best, basis=aligned(image, best.basis))


def _checked(basis: np.ndarray, correlation: Autocorrelation, image: np.ndarray) -> Repeat | None:
    """Weigh a proposed basis against the correlation of the whole image, noise and all."""
    offsets = np.moveaxis(np.indices(correlation.values.shape), 0, -1) - correlation.reach
    cell = offsets[(np.abs(offsets @ np.linalg.pinv(basis)) <= 0.5).all(axis=-1)]
    cell = cell[(np.abs(cell[:, None] + basis) <= correlation.reach).all(axis=(1, 2))]
    if len(cell) < 2:
        return None
    central = correlation.at(cell)
    shifted = np.mean([correlation.at(cell + vector) for vector in basis], axis=0)
    level = shifted.mean()
    rise = np.mean([correlation.height_near(vector) for vector in basis]) - level
    # A ridge that runs through the cell also rises above its level, but is no peak.
    lines = np.array([correlation.at(np.linspace(0.5 * v, 1.5 * v, LINE_POINTS)) for v in basis])
    prominence = (correlation.at(basis) - lines.mean(axis=1)).min()
    variance = rise * correlation.variance
    if prominence < LEAST_PROMINENCE or rise < LEAST_STRENGTH * (1 - level):
        return None
    if variance < FAINTEST * np.nanvar(image):
        return None

    # Bartlett's formula gives the standard error of an autocorrelation where nothing repeats.
    pairs = np.isfinite(image).mean() * np.prod(image.shape - np.abs(basis), axis=1).mean()
    error = np.sqrt(np.sum((central - level) ** 2) / pairs)
    significant = min(rise, 2 * prominence) > LEAST_SCORE * error
    # A few repeats prove little that way, but then the whole central peak comes back.
    central -= central.mean()
    if not (significant or central @ shifted > LEAST_SIMILARITY * (central @ central)):
        return None
    finest = min(finest_period(correlation), np.hypot(*basis[0]))
    return Repeat(basis, float(min(rise / (1 - level), 1)), variance, finest)
