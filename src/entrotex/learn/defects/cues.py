"""The ways to tell from a cell's features that it is a defect.

Each kind of judge learns from (cell, feature) of good cells and of made-up defects, and then gives
each new cell a number that is higher for a defect.
"""

from typing import NamedTuple

import numpy as np

COMPONENTS = 64
LEAST_SPREAD = 1e-3  # Of a feature. Drawn and saturated images have none.
ROWS_AT_ONCE = 128  # Their products with the bank stay in the processor's cache.
SHRINKAGE = 1.0  # Of a covariance, in mean variances


class Novelty(NamedTuple):
    """The distance to the nearest good cell. The `bank` holds those on their principal `axes`."""

    axes: np.ndarray
    bank: np.ndarray

    @classmethod
    def learn(cls, good: np.ndarray, defects: np.ndarray) -> "Novelty":
        axes = np.ascontiguousarray(np.linalg.eigh(good.T @ good)[1][:, ::-1][:, :COMPONENTS])
        return cls(axes, (good @ axes).astype(np.float16))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        components = features @ self.axes
        off_axes = (_squares(features) - _squares(components)).clip(0)
        return np.sqrt(squared_distances(components, self.bank) + off_axes)


class Likeness(NamedTuple):
    """How far a cell lies in the `direction` of the made-up defects: Fisher's discriminant."""

    direction: np.ndarray

    @classmethod
    def learn(cls, good: np.ndarray, defects: np.ndarray) -> "Likeness":
        count, width = good.shape
        covariance = good.T @ good / count + np.eye(width) * SHRINKAGE / width
        direction = np.linalg.solve(covariance, defects.sum(axis=0))
        return cls((direction / (np.sqrt(direction @ covariance @ direction) or 1)).astype("f4"))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return features @ self.direction


class Magnitude(NamedTuple):
    """A single feature, which speaks for itself."""

    @classmethod
    def learn(cls, good: np.ndarray, defects: np.ndarray) -> "Magnitude":
        return cls()

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return features[:, 0]


Judge = Novelty | Likeness | Magnitude


class Cue(NamedTuple):
    """One `kind` of judge on the `features` of this name, and how much it counts."""

    kind: type[Judge]
    features: str
    weight: float


class Standard(NamedTuple):
    """Judges see features less their `mean` and over their `spread`: a total variance of 1."""

    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, has_one_unit: bool) -> "Standard":
        features = features.astype(np.float32)
        spread = features.std(axis=0).clip(LEAST_SPREAD)
        if has_one_unit:
            spread[:] = np.sqrt(np.square(spread).mean())
        return cls(features.mean(axis=0), spread * len(spread) ** 0.5)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return (features - self.mean) / self.spread


def squared_distances(points: np.ndarray, bank: np.ndarray) -> np.ndarray:
    """From each point to the nearest in the bank."""
    bank = bank.astype(np.float32)
    # With one more column, a product gives x·b - |b|²/2, which is greatest at the nearest b.
    targets = np.column_stack([bank, _squares(bank) / -2])
    sources = np.pad(points, ((0, 0), (0, 1)), constant_values=1)
    nearest = np.empty(len(points), np.intp)
    for start in range(0, len(points), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        nearest[rows] = (sources[rows] @ targets.T).argmax(axis=1)
    return _squares(points - bank[nearest])


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)
