"""Label the unlabelled rows that can be trusted, a growing share in each round.

Nothing is assumed about the pool: it may be lopsided, hold strangers, or repeat itself. A short
survey measures how even it is. In an even pool, every class is given an equal share. In a lopsided
one, a rare class's claims are mostly mistakes about the common ones, so it keeps only a few.
"""

from typing import NamedTuple

import numpy as np

from entrotex.learn.heads.labels import rank_within
from entrotex.learn.heads.mix import shares
from entrotex.learn.heads.mix.handicap import handicaps_with
from entrotex.learn.heads.mix.neighbours import smoothed
from entrotex.learn.heads.mix.ridge import Labels, solve_by_rows

SURVEY_ROUNDS, ROUNDS = 3, 6
EVEN_QUOTA = 1.1  # Times the median number of rows that a class claims.
LEAST_LEAD = 0.05  # Of a row's best score over its second best.
GUESS_NOISE = 0.2  # That of a guessed label. A true one's is usually 0.01.
# How much the classes' claims vary in an even and in a lopsided pool: their standard deviation over
# their mean, among many classes. Among few, less is possible.
EVEN, LOPSIDED = 0.33, 0.66
LEAST_SAY = 0.6  # Of the self-trained model, beside that of the labels alone.


class Guesses(NamedTuple):
    """The `rows` of the pool that were admitted, their classes `y`, and every row's `scores`."""

    rows: np.ndarray
    y: np.ndarray
    scores: np.ndarray


class SelfTraining:
    """The kernel's rows are those with `labels`, and then a sample of the pool.

    Each row of that sample is said to `stand_for` so many of the whole pool.
    """

    def __init__(self, kernel: np.ndarray, labels: Labels, stand_for: np.ndarray) -> None:
        self.kernel, self.labels, self.stand_for = smoothed(kernel, labels), labels, stand_for

    def survey(self) -> tuple[Guesses, float]:
        """First guesses, and how even the pool is, from 0 to 1."""
        guesses = self._grow(SURVEY_ROUNDS, evenness=1, levelled=False)
        claimed = _claimed(guesses.scores, self.stand_for)
        variation = claimed.std() / claimed.mean() / (1 - self.labels.chance)
        return guesses, float(np.interp(variation, (EVEN, LOPSIDED), (1, 0)))

    def guess(self, evenness: float) -> Guesses:
        return self._grow(ROUNDS, evenness, levelled=True)

    def _grow(self, rounds: int, evenness: float, levelled: bool) -> Guesses:
        guesses = self._scored(np.arange(0), np.arange(0))
        purities = shares.purities(guesses.scores, self.stand_for)
        first_claimed = _claimed(guesses.scores)
        for turn in range(1, rounds + 1):
            scores = guesses.scores
            if levelled:
                scores = scores + evenness * shares.levelling(scores)
            claimed = _claimed(scores)
            if_even = EVEN_QUOTA * np.median(claimed)
            if_lopsided = purities * np.minimum(claimed, first_claimed)
            quotas = evenness * if_even + (1 - evenness) * if_lopsided
            admitted = _surest(scores, quotas * turn / rounds)
            guesses = self._scored(admitted, scores[admitted].argmax(axis=1))
        return guesses

    def _scored(self, admitted: np.ndarray, y: np.ndarray) -> Guesses:
        count, labels = len(self.labels), with_guesses(self.labels, y)
        rows = np.append(np.arange(count), count + admitted)
        coefficients, held_out = solve_by_rows(self.kernel[np.ix_(rows, rows)], labels)
        scores = self.kernel[count:, rows] @ coefficients + labels.chance
        scores[admitted] = held_out[count:]  # A guess must not vouch for itself.
        handicap = handicaps_with(self.labels.specimens, y, held_out[count:])
        return Guesses(admitted, y, scores - handicap)


def say(evenness: float) -> float:
    """The weight of the self-trained model."""
    return LEAST_SAY + (1 - LEAST_SAY) * evenness


def with_guesses(labels: Labels, y: np.ndarray) -> Labels:
    noise = np.full(len(y), max(GUESS_NOISE, labels.noise.mean()))
    return labels.extended(y, labels.groups.max() + 1 + np.arange(len(y)), noise)


def _claimed(scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """How many rows score best for each class."""
    return np.bincount(scores.argmax(axis=1), weights, scores.shape[1])


def _surest(scores: np.ndarray, quotas: np.ndarray) -> np.ndarray:
    """Each class's rows of the clearest lead."""
    second, best = np.sort(scores, axis=1)[:, -2:].T
    order = np.argsort(second - best, kind="stable")
    claims, leads = scores.argmax(axis=1)[order], (best - second)[order]
    return np.sort(order[(rank_within(claims) < quotas.round()[claims]) & (leads > LEAST_LEAD)])
