"""Training under other light than the images', as far as the classes can bear it."""

from dataclasses import dataclass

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
        is_bright = self.responses == Response.BRIGHTNESS
        grows = is_bright | (self.responses == Response.PROPORTIONAL)
        shifts = [self.responses == Response.LOGARITHMIC, is_bright, is_bright * self.mean]
        amounts = np.column_stack([log_gain, OFFSET * offset, -growth])
        return X * (1 + growth[:, None] * grows) + amounts @ np.array(shifts, np.float32)
