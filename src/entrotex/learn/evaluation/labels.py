"""Check the labels and groups that users give, and number them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from entrotex.errors import InputError
from entrotex.io.collection import check_are_classes
from entrotex.learn.heads.labels import encode


def encode_labels(labels: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels of so many images, and each image's index among them."""
    given = _one_each(labels, "label", count)
    check_are_classes(given.tolist(), "y")
    classes, y = encode(given)
    if len(classes) < 2:
        raise InputError(f"the only class is '{classes[0]}'; a classifier needs two or more")
    return classes, y


def encode_groups(groups: Any, count: int) -> tuple[Any, Any]:
    """The same for groups. Both are None if there are none."""
    if groups is None:
        return None, None
    return np.unique(_one_each(groups, "group", count), return_inverse=True)


def _one_each(values: Any, noun: str, count: int) -> np.ndarray:
    array = np.asarray(list(values) if isinstance(values, Iterator) else values, object)
    if array.shape not in ((count,), (count, 1)):
        raise InputError(f"there are {count} images, but {noun}s has shape {array.shape}")
    for index, value in enumerate(array.flat):
        if not isinstance(value, str | int | float | np.generic) or value != value:
            raise InputError(f"the {noun} of image {index} is missing, or is no text or number")
    return np.array(list(array.flat))
