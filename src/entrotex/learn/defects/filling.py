"""Fill a tile's excluded pixels so that its pattern runs on through them.

A network compares each cell with all the others of its tile. A filling that is no part of the
pattern, such as the mirror image of a weave, would heat cells that lie far from it.
"""

from functools import partial

import numpy as np
from scipy import fft, ndimage

MOST_COPIES = 6
RIM = 5  # The pixels around the holes, on which a copy should match
LEAST_OVERLAP = 0.7  # Of the most that any shift has


def continued(bands: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """With shifted copies of the `valid` pixels in place of the others, as far as they reach."""
    bands, known = bands.copy(), valid.copy()
    for _ in range(MOST_COPIES):
        if known.all() or not known.any():
            break
        shift = best_shift(bands.mean(axis=2), known)
        holes = np.argwhere(~known & ndimage.shift(known, -shift, order=0))
        bands[*holes.T], known[*holes.T] = bands[*(holes + shift).T], True
    return bands


def best_shift(grey: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Of the shifts that take much of the holes and of their rim onto known pixels, the one with
    the least mean squared difference on the rim."""
    padded = [fft.next_fast_len(2 * side, real=True) for side in known.shape]
    at_each_shift = partial(fft.irfft2, s=padded)

    def spectrum(plane: np.ndarray) -> np.ndarray:
        return fft.rfft2(plane.astype(np.float32), padded)

    grey = grey - grey[known].mean()
    rim = known & ndimage.maximum_filter(~known, 2 * RIM + 1)
    rims = [spectrum(rim * grey**power).conj() for power in range(3)]
    sources = [spectrum(known * grey**power) for power in range(3)]
    squares = at_each_shift(rims[2] * sources[0] - 2 * rims[1] * sources[1] + rims[0] * sources[2])
    compared = at_each_shift(rims[0] * sources[0])
    overlap = compared * at_each_shift(spectrum(~known).conj() * sources[0])
    costs = np.where(overlap >= LEAST_OVERLAP * overlap.max(), squares / compared.clip(1), np.inf)
    shift = np.array(np.unravel_index(costs.argmin(), padded))
    return np.where(shift < known.shape, shift, shift - padded)
