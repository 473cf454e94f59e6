"""Run a transformer's layers on only some of its patches, and interpolate the others."""

from typing import Any, NamedTuple

import numpy as np


class Patches(NamedTuple):
    """Those that each layer runs on.

    Attributes
    ----------
    thin_from : int or None
        From this layer on it is every other one, as of a chessboard's white squares.
    shown : ndarray of bool, (row, column), or None
        After the first layer it is only these, so that the others draw no attention.
    """

    thin_from: int | None = None
    shown: np.ndarray | None = None

    def at(self, layer: int, grid: tuple[int, int]) -> np.ndarray:
        """True for each patch of the grid that this layer runs on."""
        kept = np.ones(grid, bool) if self.shown is None or layer < 1 else self.shown
        if self.thin_from is None or layer < self.thin_from:
            return kept
        white = kept & (np.indices(grid).sum(axis=0) % 2 == 0)
        return white if white.any() else kept

    def entering(self, layer: int, tokens: Any, grid: tuple[int, int]) -> Any:
        """Of the (image, token, channel) that reach a layer, any leading ones and its own."""
        if layer != self.thin_from and (layer != 1 or self.shown is None):
            return tokens
        stay = self.at(layer, grid)[self.at(layer - 1, grid)]
        leading = tokens.shape[1] - len(stay)
        return tokens[:, np.r_[:leading, leading + np.flatnonzero(stay)]]


ALL_PATCHES = Patches()


def on_grid(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """From the `kept` patches' (image, patch, channel) to (image, row, column, channel).

    A gap has the mean of those of its four neighbours that were kept, or else the nearest value.
    """
    if kept.all():
        return values.reshape(len(values), *kept.shape, -1)
    maps = np.zeros((len(values), *kept.shape, values.shape[2]), np.float32)
    maps[:, kept] = values
    sums, counts = _neighbours(maps), _neighbours(kept[None, ..., None].astype(np.float32))
    sums /= counts.clip(1)
    maps = np.where(kept[..., None], maps, sums)
    if not (gaps := ~kept & (counts[0, ..., 0] == 0)).any():
        return maps
    from scipy.ndimage import distance_transform_edt

    return maps[:, *distance_transform_edt(gaps, return_distances=False, return_indices=True)]


def _neighbours(maps: np.ndarray) -> np.ndarray:
    around = np.pad(maps, [(0, 0), (1, 1), (1, 1), (0, 0)], "reflect")
    return around[:, :-2, 1:-1] + around[:, 2:, 1:-1] + around[:, 1:-1, :-2] + around[:, 1:-1, 2:]
