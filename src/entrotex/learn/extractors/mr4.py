"""The MR4 filter bank of Varma and Zisserman, which is paper B's baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from entrotex.learn.extractors.base import Extractor
from entrotex.learn.inputs.picture import Picture

SIZE = 49
ORIENTATIONS = 6
RESPONSES = ("edge", "bar", "Gaussian", "Laplacian")


@dataclass(frozen=True)
class FilterResponses(Extractor):
    """The four responses at a fixed number of `points`, from which a head learns textons.

    The edge and the bar respond at their best orientation; `scale` is their short σ in pixels.
    """

    scale: float = 4.0
    points: int = 2048

    def columns(self) -> dict[str, list[str]]:
        return {name: [f"{name} at point {i}" for i in range(self.points)] for name in RESPONSES}

    def __call__(self, pictures: Sequence[Picture]) -> np.ndarray:
        return np.array([self._row(picture) for picture in pictures], np.float32)

    def _row(self, picture: Picture) -> np.ndarray:
        grey = picture.grey.astype(np.float32)
        valid = np.ones(grey.shape, bool) if picture.valid is None else picture.valid
        counted = grey[valid]
        standard = np.where(valid, (grey - counted.mean()) / (counted.std() or 1), 0)
        windows = sliding_window_view(np.pad(standard, SIZE // 2, "symmetric"), (SIZE, SIZE))

        chosen = np.random.default_rng(0).choice(
            np.flatnonzero(valid), self.points, replace=counted.size < self.points
        )
        patches = windows[np.unravel_index(chosen, grey.shape)].reshape(self.points, -1)
        filtered = filter_bank(self.scale).reshape(-1, SIZE**2) @ patches.T
        oriented = np.abs(filtered[:-2]).reshape(2, ORIENTATIONS, -1).max(axis=1)
        responses = np.vstack([oriented, filtered[-2:]])

        # Weber's law, as in Varma and Zisserman: strong responses count for less than their size.
        length = np.maximum(np.linalg.norm(responses, axis=0), 1e-12)
        return (responses * np.log1p(length / 0.03) / length).ravel()


@cache
def filter_bank(scale: float) -> np.ndarray:
    """Six edges, six bars, a Gaussian and its Laplacian, each of zero mean and unit L1 norm."""
    y, x = np.indices((SIZE, SIZE)) - SIZE // 2
    angles = np.arange(ORIENTATIONS)[:, None, None] * np.pi / ORIENTATIONS
    along = (x * np.cos(angles) - y * np.sin(angles)) / (3 * scale)
    across = (x * np.sin(angles) + y * np.cos(angles)) / scale
    oblong = np.exp(-(along**2 + across**2) / 2)
    squared = (x**2 + y**2) / 10**2
    disc = np.exp(-squared / 2)
    bank = np.array([*(-across * oblong), *((across**2 - 1) * oblong), disc, (squared - 2) * disc])
    bank -= bank.mean(axis=(1, 2), keepdims=True)
    return (bank / np.abs(bank).sum(axis=(1, 2), keepdims=True)).astype(np.float32)
