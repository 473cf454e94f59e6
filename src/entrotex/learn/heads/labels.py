"""Class labels as the heads want them."""

import numpy as np

from entrotex.errors import InputError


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
