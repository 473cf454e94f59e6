"""Fit ridge regression to the labelled rows, and again with guesses beside them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from entrotex.learn.heads.fitted_mix import misfit
from entrotex.learn.heads.labels import evenly
from entrotex.learn.heads.mix import ridge
from entrotex.learn.heads.mix.ridge import Labels, Solution
from entrotex.learn.heads.mix.self_training import with_guesses
from entrotex.learn.heads.mix.tuning import believed_rows, tune

# Choices are made on a kernel of bounded size. Only the last solution takes every labelled row.
# The best noise depends on the number of samples until they outnumber the features, so as many are
# taken as there are features, within these bounds.
TUNING_SAMPLES = (1200, 5000)
STRANGER_SAMPLES = 1200


class Lesson:
    """What labelled `rows` teach. They go view by view, and the first view's labels are `plain`.

    `embed` turns rows into vectors whose inner products are the kernel.

    Attributes
    ----------
    choice : Choice
        The noise and the views, which were chosen on some of the samples.
    solution : Solution
    stranger_misfit : ndarray
        Each sample's misfit for a model that never saw its class. NaN where it was not measured.
    """

    def __init__(
        self, embed: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, plain: Labels
    ) -> None:
        self._embed, self._rows = embed, rows
        enough = int(np.clip(rows.shape[1], *TUNING_SAMPLES))
        samples = evenly(plain.y, max(enough, 2 * plain.class_count))
        view_starts = np.arange(0, len(rows), len(plain))
        embedded = embed(rows[np.add.outer(view_starts, samples).ravel()])
        kernel = embedded @ embedded.T
        self.choice = choice = tune(kernel, plain[samples].balanced())
        self._tuned = embedded[choice.rows]

        some = evenly(plain.y[samples], STRANGER_SAMPLES)
        self.stranger_misfit = np.full(len(plain), np.nan, np.float32)
        strangers = _as_strangers(kernel[np.ix_(some, some)], choice.labels[some])
        self.stranger_misfit[samples[some]] = strangers

        believed = believed_rows(plain.balanced(), choice.noise_factor, choice.believed)
        self._taught, self._labels = believed
        if len(samples) == len(plain):
            by_row, held_out = choice.solution
            self.solution = Solution(self._tuned.T @ by_row.astype(np.float32), held_out)
        else:
            self.solution = self._solve(rows, self._taught, self._labels)

    def kernel_with(self, pool: np.ndarray) -> np.ndarray:
        """That of the rows that have `choice.labels`, followed by these."""
        embedded = np.concatenate([self._tuned, self._embed(pool)])
        return embedded @ embedded.T

    def solution_with(self, guessed: np.ndarray, y: np.ndarray) -> Solution:
        """With further rows, whose classes are guessed to be `y`."""
        taught = np.append(self._taught, len(self._rows) + np.arange(len(y)))
        rows = np.concatenate([self._rows, guessed])
        return self._solve(rows, taught, with_guesses(self._labels, y))

    def _solve(self, rows: np.ndarray, taught: np.ndarray, labels: Labels) -> Solution:
        return ridge.solve(lambda some: self._embed(rows[taught[some]]), labels)


def _as_strangers(kernel: np.ndarray, labels: Labels) -> np.ndarray:
    return misfit(ridge.solve_by_rows(kernel, replace(labels, groups=labels.y)).held_out)
