"""Turn ridge scores into probabilities that match how often they are right."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

# Ridge scores run from about 0 to 1, so one gain is roughly right before any evidence.
USUAL_GAIN = 10.0


def calibrate(
    scores: np.ndarray, y: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Gains and offsets by class, for which softmax(scores * gains + offsets) best predicts `y`.

    Ridge shrinks the scores of small classes most, so the gain may follow the classes' `sizes`.
    """
    rarity = np.log(sizes).mean() - np.log(sizes)
    scores = scores + 1 / len(sizes)

    def gains(settings: np.ndarray) -> np.ndarray:
        return USUAL_GAIN * np.exp(settings[0] + settings[1] * rarity)

    def cost(settings: np.ndarray) -> tuple[float, np.ndarray]:
        logits = scores * gains(settings)
        logs = log_softmax(logits, axis=1)
        pull = np.exp(logs)
        pull[np.arange(len(y)), y] -= 1
        by_class = weights @ (pull * logits)
        slope = np.array([by_class.sum(), by_class @ rarity]) + firmness * settings
        return firmness @ settings**2 / 2 - weights @ logs[np.arange(len(y)), y], slope

    settings = np.zeros(2)
    if len(y):
        weights = 1 / sizes[y] / np.mean(1 / sizes[y])
        firmness = np.array([2.0, 4.0])  # A few successes must not promise certainty.
        settings = minimize(cost, settings, jac=True, bounds=[(-6, 3), (0, 1)]).x
    return gains(settings), gains(settings) / len(sizes)


def held_out_loss(scores: np.ndarray, y: np.ndarray, sizes: np.ndarray) -> float:
    """The mean log loss of `scores` once they are calibrated."""
    gains, offsets = calibrate(scores, y, sizes)
    return -log_softmax(scores * gains + offsets, axis=1)[np.arange(len(y)), y].mean()
