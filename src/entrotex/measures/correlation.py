"""Pearson's correlation of pairs that are counted in both orders."""

from typing import Any

_TINY = 1e-300  # which makes the correlation of one flat level 1


def symmetric_correlation(sum_variance: Any, mean_square_difference: Any) -> Any:
    """From those of i + j and of i − j, as numbers or arrays. They may share any factor."""
    along = sum_variance + _TINY
    return (along - mean_square_difference) / (along + mean_square_difference)
