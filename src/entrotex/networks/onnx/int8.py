"""Round a linear layer's weights to 8 bits, so that little is lost. No images are needed for it."""

from functools import reduce

import numpy as np

LARGEST_WEIGHT = 127

# A few of a layer's inputs are tens of times larger than the rest, and would take up the whole
# range of a byte. Rotating inputs and weights alike leaves their product as it is, and spreads
# such outliers over their neighbours, which halves the error. This is Hadamard's matrix of
# order 16: a larger one costs more time and gains little.
ROTATION: np.ndarray = reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32)] * 4) / 4


def rotated(weight: np.ndarray) -> np.ndarray:
    """The (output, input) weights for inputs that have been through ROTATION, group by group."""
    return (weight.reshape(-1, len(ROTATION)) @ ROTATION).reshape(weight.shape)


def int8_weights(weight: np.ndarray, narrow: bool) -> tuple[np.ndarray, np.ndarray]:
    """From (output, input) to integers as (input, output), and each output's scale.

    `narrow` is for CPUs that add each two neighbouring products in 16 bits. Inputs reach 255,
    so those sums cannot saturate if the two weights add up to 128 at most, after rounding.
    """
    largest = np.abs(weight).max(axis=1)
    if narrow:
        largest = np.maximum(largest, np.abs(weight[:, ::2] + weight[:, 1::2]).max(axis=1))
    scales = np.where(largest > 0, largest / LARGEST_WEIGHT, 1)
    return np.round(weight.T / scales).astype(np.int8), scales
