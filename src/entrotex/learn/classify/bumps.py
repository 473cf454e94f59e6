"""Let a linear head pick out a class that lies between two others in one band.

Least squares on one measurement can favour only its lowest and its highest class. Among thousands
of a network's features that never matters, but a band's level may be all that there is.
"""

from dataclasses import dataclass, replace

import numpy as np

from entrotex.learn.heads import scaling
from entrotex.learn.heads.contract import TrainingSet


@dataclass(frozen=True)
class Bumps:
    """Puts exp(−z²/2) after each of a row's last features, where z is its standard score."""

    mean: np.ndarray
    inverse_spread: np.ndarray

    @classmethod
    def added_to(cls, training: TrainingSet, blocks: int) -> tuple["Bumps", TrainingSet]:
        """Those of the last so many `blocks`, and the training set with them."""
        plain, bumped = training.blocks[:-blocks], training.blocks[-blocks:]
        bumps = cls(*scaling.moments(training.X[..., sum(plain) :].reshape(-1, sum(bumped))))
        return bumps, replace(
            training,
            X=bumps(training.X),
            blocks=(*plain, *(2 * width for width in bumped)),
            unlabelled=None if training.unlabelled is None else bumps(training.unlabelled),
        )

    def __call__(self, X: np.ndarray) -> np.ndarray:
        first, last = np.split(X, [X.shape[-1] - len(self.mean)], axis=-1)
        scores = scaling.standardised(last, self.mean, self.inverse_spread)
        pairs = np.stack([last, np.exp(-scores * scores / 2)], axis=-1)
        return np.concatenate([first, pairs.reshape(*X.shape[:-1], -1)], axis=-1)
