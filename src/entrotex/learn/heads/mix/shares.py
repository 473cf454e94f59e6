"""How common each class is in a pool, as far as ridge scores tell."""

import numpy as np
from scipy.special import softmax

from entrotex.learn.heads.mix.priors import USUAL

LEVELLING_STEPS, ESTIMATION_STEPS = 10, 30
LEVELLING_POWER = 0.8  # At 1, the shares would be made equal however clear the scores.
LEAST_SHARE = 1e-7


def levelling(scores: np.ndarray) -> np.ndarray:
    """Offsets to the scores that bring the classes' shares nearer to equal (Sinkhorn's scaling)."""
    odds, factors = softmax(USUAL.gain * scores, axis=1), np.ones(scores.shape[1])
    for _ in range(LEVELLING_STEPS):
        shares = np.mean(odds / (odds @ factors)[:, None], axis=0) * len(factors)
        factors = shares.clip(LEAST_SHARE) ** -LEVELLING_POWER
    return np.log(factors) / USUAL.gain


def purities(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The share of each class's claims that are right, given how common the classes seem to be.

    Their shares are estimated by expectation maximisation, from rows that have these `weights`.
    """
    count, claims = scores.shape[1], scores.argmax(axis=1)
    odds = posterior = softmax(USUAL.gain * scores, axis=1)
    for _ in range(ESTIMATION_STEPS):
        shares = np.average(posterior, axis=0, weights=weights).clip(LEAST_SHARE)
        posterior = odds * shares / (odds @ shares)[:, None]
    right = np.bincount(claims, posterior[np.arange(len(claims)), claims], count)
    return right / np.bincount(claims, minlength=count).clip(1)
