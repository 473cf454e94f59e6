"""A bank of good cells at one depth, and how far a new cell is from the nearest of them."""

from typing import NamedTuple

import numpy as np

COMPONENTS = 64
LEAST_SPREAD = 1e-3  # Of a feature. Drawn and saturated images have none.
ROWS_AT_ONCE = 256  # Their products with the bank stay in the processor's cache.


class Memory(NamedTuple):
    """Features, less their `mean` and over their `spread`, have a total variance of 1.

    The `bank` holds good cells on the principal `axes` of those. Each has one of the `owners`,
    which rise: the group of images that it came from.
    """

    mean: np.ndarray
    spread: np.ndarray
    axes: np.ndarray
    bank: np.ndarray
    owners: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, owners: np.ndarray, has_mixed_units: bool) -> "Memory":
        order = np.argsort(owners, kind="stable")
        features = features[order].astype(np.float32)
        mean, spread = features.mean(axis=0), features.std(axis=0).clip(LEAST_SPREAD)
        if has_mixed_units:
            spread *= np.sqrt(len(spread))
        else:
            spread[:] = np.linalg.norm(spread)
        scaled = (features - mean) / spread
        axes = np.ascontiguousarray(np.linalg.eigh(scaled.T @ scaled)[1][:, ::-1][:, :COMPONENTS])
        # Rounded as in the file, so that a saved model gives the same answers.
        bank = (scaled @ axes).astype(np.float16).astype(np.float32)
        return cls(mean, spread, axes, bank, owners[order])

    def distances(
        self, features: np.ndarray, owners: np.ndarray | None = None, rank: int = 0
    ) -> np.ndarray:
        """If the cells have `owners`, each is compared only with other owners' cells.

        So many owners as `rank`, the nearest, are passed over as well.
        """
        scaled = (features - self.mean) / self.spread
        components = scaled @ self.axes
        residuals = components - self.bank[self._nearest(components, owners, rank)]
        off_axes = (_squares(scaled) - _squares(components)).clip(0)
        return np.sqrt(_squares(residuals) + off_axes)

    def _nearest(self, components: np.ndarray, owners: np.ndarray | None, rank: int) -> np.ndarray:
        # With one more column, a product gives x·b - |b|²/2, which is greatest at the nearest b.
        bank = np.column_stack([self.bank, _squares(self.bank) / -2])
        cells = np.pad(components, ((0, 0), (0, 1)), constant_values=1)
        nearest = np.empty(len(cells), np.intp)
        for start in range(0, len(cells), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            closeness = cells[rows] @ bank.T
            if owners is not None:
                closeness[owners[rows, None] == self.owners] = -np.inf
            for _ in range(rank):
                closeness[self.owners[closeness.argmax(axis=1), None] == self.owners] = -np.inf
            nearest[rows] = closeness.argmax(axis=1)
        return nearest


def distances(
    memories: list[Memory], features: list[np.ndarray], owners: np.ndarray | None, rank: int = 0
) -> np.ndarray:
    """`Memory.distances` at each depth, as (cell, depth)."""
    pairs = zip(memories, features, strict=True)
    return np.column_stack([memory.distances(depth, owners, rank) for memory, depth in pairs])


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)
