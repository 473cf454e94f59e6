"""Undo the advantage that ridge regression gives to the classes with more examples.

It follows from the likeness: the correlation between the features of two specimens of one class.
"""

import numpy as np

USUAL_LIKENESS = 0.3
LIKENESSES = np.geomspace(0.005, USUAL_LIKENESS, 20)
FEW_GUESSES = 3  # A class with fewer has little say in the likeness.


def reach(specimens: np.ndarray, likeness: float = USUAL_LIKENESS) -> np.ndarray:
    """How far a new member of a class scores above other rows: up to 1, with many `specimens`."""
    return specimens * likeness / (1 + (specimens - 1) * likeness)


def handicaps(specimens: np.ndarray, likeness: float = USUAL_LIKENESS) -> np.ndarray:
    """What to take from each class's score, to put its boundary halfway to its members' scores."""
    reaches = reach(specimens, likeness)
    advantages = reaches / 2 + (1 - reaches.mean()) * _intercepts(reaches)
    return advantages - advantages.mean()


def handicaps_with(specimens: np.ndarray, y: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """With guessed rows of the classes `y` too, whose `held_out` scores tell the likeness.

    Where it is low, the usual handicaps would let the largest class take the whole pool.
    """
    guessed = np.bincount(y, minlength=len(specimens))
    sizes, own = specimens + guessed, held_out[np.arange(len(y)), y]

    def misfit(likeness: float) -> float:
        reaches = reach(sizes, likeness)
        expected = reaches + (1 - reaches) * _intercepts(reaches)
        return np.nansum(np.square(expected[y] - own) / (guessed[y] + FEW_GUESSES))

    return handicaps(sizes, min(LIKENESSES, key=misfit) if len(y) > len(sizes) else USUAL_LIKENESS)


def _intercepts(reaches: np.ndarray) -> np.ndarray:
    """The scores of a row that is like no example."""
    return reaches / reaches.sum()
