"""Decide which altered copies of the training samples to learn from."""

import numpy as np

from entrotex.learn.heads.calibration import held_out_loss
from entrotex.learn.heads.labels import has_classmates
from entrotex.learn.heads.ridge import solve_by_rows

# A score of 1 is a typical member of a class, and 0 a typical stranger.
IMPOSTOR_SCORE = 0.5


def choose_views(
    kernel: np.ndarray, targets: np.ndarray, noise: np.ndarray, y: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which rows to keep, their ridge coefficients, and the plain samples' held-out scores.

    The kernel's rows are the plain samples, and then the same samples in each view. A view is
    dropped for a class that it turns into another class, as turning does to vertical stripes
    beside horizontal ones. It is dropped for all if it makes held-out predictions worse.
    """
    count, sizes = len(y), np.bincount(y)
    sample = np.arange(len(kernel)) % count
    judged = has_classmates(y, groups)

    def attempt(kept: np.ndarray, noise: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        of = sample[kept]
        coefficients = np.zeros((len(kernel), len(sizes)))
        coefficients[kept], held_out = solve_by_rows(
            kernel[np.ix_(kept, kept)], targets[of], noise[of], groups[of]
        )
        scores = held_out[:count]
        loss = held_out_loss(scores[judged], y[judged], sizes) if judged.any() else 0.0
        return loss, coefficients, scores

    kept = np.arange(len(kernel)) < count
    best = attempt(kept, noise)
    # The likelihood understates the noise where there are more features than samples.
    while judged.any() and noise.mean() < 1 and (result := attempt(kept, 8 * noise))[0] < best[0]:
        noise, best = 8 * noise, result
    plain_scores = kernel @ best[1] + 1 / len(sizes)
    class_means = np.eye(len(sizes))[y].T / sizes[:, None]
    for start in range(count, len(kernel), count):
        view = np.s_[start : start + count]
        resemblance = class_means @ plain_scores[view]
        np.fill_diagonal(resemblance, 0)
        trial = kept.copy()
        trial[view] = (resemblance.max(axis=1) < IMPOSTOR_SCORE)[y]
        if (result := attempt(trial, noise))[0] <= best[0]:
            kept, best = trial, result
    return kept, best[1], best[2]
