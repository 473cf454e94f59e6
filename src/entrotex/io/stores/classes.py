"""The colours of classes."""

import colorsys
from collections.abc import Iterable, Mapping

import numpy as np

Colour = tuple[int, int, int]

# Okabe and Ito's, which most colour-blind people can tell apart.
_FIRST_COLOURS = ("E69F00", "56B4E9", "009E73", "F0E442", "0072B2", "D55E00", "CC79A7")
_GOLDEN_TURN = 0.381966


def class_colours(values: Iterable[int]) -> dict[int, Colour]:
    """A colour for each class, by its order.

    >>> class_colours([1, 5])
    {1: (230, 159, 0), 5: (86, 180, 233)}
    """
    return {value: _colour(index) for index, value in enumerate(sorted(values))}


def _colour(index: int) -> Colour:
    if index < len(_FIRST_COLOURS):
        red, green, blue = bytes.fromhex(_FIRST_COLOURS[index])
    else:
        shades = colorsys.hls_to_rgb(index * _GOLDEN_TURN % 1, (0.3, 0.5, 0.75)[index % 3], 0.65)
        red, green, blue = (round(255 * shade) for shade in shades)
    return red, green, blue


def palette(colours: Mapping[int, Colour], size: int) -> np.ndarray:
    """(value, colour), in 8 bits. Values of no class are black."""
    table = np.zeros((size, 3), np.uint8)
    table[list(colours)] = list(colours.values())
    return table
