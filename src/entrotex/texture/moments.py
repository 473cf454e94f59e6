"""The size, centre and principal axes of regions, from the sums of their moments."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_ROUNDING = 1e-12  # A variance that is this much less than the greatest is zero.


@dataclass(frozen=True)
class Moments:
    """For each region, the sum over its pixels of v vᵀ, where v is a pixel's index and then 1.

    Examples
    --------
    >>> pixels = np.array([[0, 0, 1], [0, 1, 1], [0, 2, 1]])
    >>> row = Moments((pixels.T @ pixels)[None].astype(float))
    >>> row.centres.tolist(), row.axis_lengths(spacing=(2, 2)).round(2).tolist()
    ([[0.0, 1.0]], [[6.53, 0.0]])
    """

    sums: np.ndarray

    def _moved(self, steps: Any) -> "Moments":
        """By the same steps, or by a row of them for each region."""
        shift = np.broadcast_to(np.eye(self.sums.shape[1]), self.sums.shape).copy()
        shift[:, :-1, -1] = steps
        return Moments(shift @ self.sums @ shift.mT)

    @property
    def pixels(self) -> np.ndarray:
        return self.sums[:, -1, -1].astype(np.int64)

    @property
    def centres(self) -> np.ndarray:
        """The mean index of each region's pixels, or zeros if it has none."""
        return self.sums[:, -1, :-1] / self.pixels.clip(1)[:, None]

    def axis_lengths(self, spacing: Any = 1.0, solid: bool = False) -> np.ndarray:
        """Four standard deviations along each principal axis, as (region, axis), longest first.

        `spacing` is a length for each axis, or the matrix that turns an index into a place, or
        one such for each region. A pixel is a point, unless it is `solid`; then no length is zero.
        """
        near = self._moved(-np.rint(self.centres))  # Whole numbers, so that nothing is rounded.
        centres, identity = near.centres, np.eye(self.sums.shape[1] - 1)
        covariance = near.sums[:, :-1, :-1] / self.pixels.clip(1)[:, None, None]
        covariance += solid * identity / 12 - centres[:, :, None] * centres[:, None]
        scale = np.asarray(spacing) if np.ndim(spacing) >= 2 else identity * spacing
        variances = np.linalg.eigvalsh(scale @ covariance @ scale.mT)[:, ::-1][:, : len(identity)]
        return 4 * np.sqrt(np.where(variances > _ROUNDING * variances[:, :1], variances, 0))
