"""Choose the noise, and the altered views to learn from, by the held-out scores."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from entrotex.learn.heads.mix.calibration import HeldOut
from entrotex.learn.heads.mix.handicap import handicaps
from entrotex.learn.heads.mix.ridge import Labels, Solution, solve_by_rows

NOISE_STEP = 8
MOST_NOISE = 1.0  # As much as the features' whole variance. It is not raised past this.
IMPOSTOR_SCORE = 0.5  # A view that scores this for another class has become that class.


class Choice(NamedTuple):
    """`believed` is a mask of (view, class), and `rows` are the kernel's rows that it keeps."""

    noise_factor: float
    believed: np.ndarray
    rows: np.ndarray
    labels: Labels
    solution: Solution
    loss: float


def tune(kernel: np.ndarray, plain: Labels) -> Choice:
    """The kernel's rows are the plain samples, and then the same samples in each view.

    A view is dropped for a class that it turns into another class, as turning does to vertical
    stripes beside horizontal ones. It is dropped for all if it makes held-out scores worse.
    """
    count, sizes, handicap = len(plain), np.bincount(plain.y), handicaps(plain.specimens)

    def attempt(noise_factor: float, believed: np.ndarray) -> Choice:
        rows, labels = believed_rows(plain, noise_factor, believed)
        solution = solve_by_rows(kernel[np.ix_(rows, rows)], labels)
        loss = HeldOut(solution.held_out, plain, handicap).loss
        return Choice(noise_factor, believed, rows, labels, solution, loss)

    believed = np.zeros((len(kernel) // count, len(sizes)), bool)
    believed[0] = True
    best = attempt(1, believed)
    # The likelihood understates the noise where there are more features than samples.
    while best.labels.noise.mean() < MOST_NOISE:
        if (trial := attempt(NOISE_STEP * best.noise_factor, believed)).loss >= best.loss:
            break
        best = trial

    scores = kernel[:, :count] @ best.solution.coefficients + plain.chance - handicap
    class_means = np.eye(len(sizes))[plain.y].T / sizes[:, None]
    for view, altered in enumerate(scores.reshape(len(believed), count, -1)[1:], 1):
        resemblance = class_means @ altered
        np.fill_diagonal(resemblance, 0)
        believed = best.believed.copy()
        believed[view] = resemblance.max(axis=1) < IMPOSTOR_SCORE
        if (trial := attempt(best.noise_factor, believed)).loss <= best.loss:
            best = trial
    return best


def believed_rows(
    plain: Labels, noise_factor: float, believed: np.ndarray
) -> tuple[np.ndarray, Labels]:
    """The rows to learn from, counted view by view, and their labels."""
    rows = np.flatnonzero(believed[:, plain.y])
    return rows, replace(plain, noise=noise_factor * plain.noise)[rows % len(plain)]
