"""Training under other light than the images', as far as the classes can bear it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from entrotex.learn.extractors.dense.detail import Response
from entrotex.learn.segment.separation import recalls

GAIN, OFFSET = 0.3, 50.0  # Standard deviations: of the gain's logarithm, and in grey levels
STRENGTHS = (1.0, 0.3, 0.1)
BEARABLE_LOSS = 0.15  # Of any one class's recall


@dataclass(frozen=True)
class Lighting:
    """Changes rows of features as a random gain and offset of the image would.

    `responses` has each column's `Response`, and `mean` its mean.
    """

    responses: np.ndarray
    mean: np.ndarray
    strength: float

    @classmethod
    def bearable(
        cls, X: np.ndarray, y: np.ndarray, responses: np.ndarray, rng: np.random.Generator
    ) -> "Lighting":
        """The strongest under which the classes stay apart: some differ only in brightness."""
        mean, plain = X.mean(axis=0), recalls(X, y)
        for strength in STRENGTHS:
            lighting = cls(responses, mean, strength)
            if (plain - recalls(lighting(X, rng), y)).max() <= BEARABLE_LOSS:
                return lighting
        return cls(responses, mean, 0.0)

    def __call__(self, X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        log_gain, offset = self.strength * rng.standard_normal((2, len(X)), np.float32)
        log_gain *= GAIN
        growth = np.expm1(log_gain)
        amounts = np.array([growth, log_gain, OFFSET * offset, np.ones_like(growth)]).T
        factors, shifts = self._effects
        return X * (amounts @ factors) + amounts @ shifts

    @cached_property
    def _effects(self) -> np.ndarray:
        """What the growth, its logarithm, the offset and 1 multiply and add, for each column."""
        is_bright, none = self.responses == Response.BRIGHTNESS, np.zeros(len(self.mean))
        grows = is_bright | (self.responses == Response.PROPORTIONAL)
        # Brightness grows about its mean.
        shifts = [-self.mean * is_bright, self.responses == Response.LOGARITHMIC, is_bright, none]
        return np.array([[grows, none, none, none + 1], shifts], np.float32)
