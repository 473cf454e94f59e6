"""Local binary patterns: which points of a ring around each pixel are at least as bright as it."""

import numpy as np
from numba import uint64

from entrotex.kernels.jit import kernel

POINTS = 8
BROKEN = 1 << POINTS  # This bit is set where a pixel of the ring is excluded or another's.
_PIXELS_AT_ONCE = 2048


@kernel
def ring_bits(
    values: np.ndarray, owners: np.ndarray, steps: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Set a bit of `out` for each point that is no darker than the centre. All arrays are flat.

    A point is the sum of four pixels, `steps` away, with these `weights`. Values are NaN where
    they are excluded, and `owners` may be empty. Near the edges the result means nothing.
    """
    reach = 0
    for step in steps.flat:
        reach = max(reach, abs(step))
    for start in range(reach, len(values) - reach, _PIXELS_AT_ONCE):
        pixels = uint64(min(_PIXELS_AT_ONCE, len(values) - reach - start))
        centre, bits = values[start:], out[start:]
        for point in range(POINTS):
            a, b = values[start + steps[point, 0] :], values[start + steps[point, 1] :]
            c, d = values[start + steps[point, 2] :], values[start + steps[point, 3] :]
            p, q, r, s = weights[point, 0], weights[point, 1], weights[point, 2], weights[point, 3]
            for x in range(pixels):
                here = centre[x]  # Differences first, so that a flat patch gives exactly 0.
                rise = (
                    (q * (b[x] - here) + r * (c[x] - here)) + p * (a[x] - here) + s * (d[x] - here)
                )
                bits[x] |= (rise >= 0) << point | (rise != rise) * BROKEN
            for step in steps[point, : 4 if len(owners) else 0]:
                own, other = owners[start:], owners[start + step :]
                for x in range(pixels):
                    bits[x] |= (own[x] != other[x]) * BROKEN
