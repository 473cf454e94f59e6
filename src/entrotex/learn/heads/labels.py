"""Class labels as the heads want them."""

import numpy as np

from entrotex.errors import InputError

SCARCE_PER_CLASS = 3


def encode(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels in order, and each label's index among them."""
    from sklearn.utils.multiclass import type_of_target

    classes, y = np.unique(labels, return_inverse=True)
    # Repeated, since scikit-learn warns that one sample per class may be a regression problem.
    kind = type_of_target(np.tile(classes, 3), raise_unknown=True)
    if kind not in ("binary", "multiclass"):
        raise InputError(f"Unknown label type: {kind}; a label names a class")
    return classes, y


def kinds(values: np.ndarray, within: np.ndarray) -> np.ndarray:
    """How many different values each number in `within` goes with."""
    return np.bincount(np.unique(np.stack([within, values]), axis=1)[0])


def has_classmates(y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Which rows' classes also occur in another group, and so can be predicted when left out."""
    return kinds(groups, within=y)[y] > 1


def can_be_judged(y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Which rows may be held out to make choices by.

    None, while images are scarce and only some classes have a second. Those are usually the
    doubtful images that were labelled next, and by them alone labels look like noise.
    """
    judged = has_classmates(y, groups)
    return judged & (judged.all() or len(y) >= SCARCE_PER_CLASS * len(np.unique(y)))


def rank_within(keys: np.ndarray) -> np.ndarray:
    """For each key, how many equal ones come before it."""
    order = np.argsort(keys, kind="stable")
    ranks = np.empty(len(keys), int)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return ranks


def evenly(y: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` random rows, in order, with the classes as equal in number as they allow."""
    order = np.random.default_rng(0).permutation(len(y))
    return np.sort(order[np.argsort(rank_within(y[order]), kind="stable")[:count]])
