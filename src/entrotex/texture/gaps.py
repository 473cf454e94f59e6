"""Fill missing pixels before a filter or an interpolation, so that they spoil no neighbour."""

from collections.abc import Sequence

import numpy as np


def filled(values: np.ndarray, missing: np.ndarray, avoided: Sequence[int] = ()) -> np.ndarray:
    """Each takes the nearest valid pixel's value. Along `avoided` axes, all pixels are far."""
    from scipy.ndimage import distance_transform_edt

    if missing.all():
        return np.zeros_like(values)
    steps = [sum(values.shape) if axis in avoided else 1 for axis in range(values.ndim)]
    nearest = distance_transform_edt(missing, steps, return_distances=False, return_indices=True)
    return values[*nearest]
