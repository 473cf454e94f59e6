"""What every family of texture features provides."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from entrotex.texture.counting.regions import Regions

# Takes what a family's `count` gives, and returns a number for each of its matrices.
Formula = Callable[[Any], Any]


class Feature(NamedTuple):
    """A formula, with its tag in IBSI's manual and its name in PyRadiomics, if it has them.

    One that PyRadiomics has `deprecated` is among its columns only if it is named.
    """

    formula: Formula
    ibsi: str | None = None
    pyradiomics: str | None = None
    deprecated: bool = False


@dataclass(frozen=True, eq=False)
class Family:
    """A way to count a region into matrices, and the features of such a matrix.

    Attributes
    ----------
    count
        Counts many regions at once. The result's `total` is 0 for an empty matrix.
    standard
        The features that the family stands for. Others are computed only if they are named.
    entropies
        The distributions to which any of the entropy measures applies, by the start of their
        names. Each gives the distributions and their number of outcomes.
    has_outcomes
        Whether that number is fixed, so that an entropy can be normalised.
    matrices
        What has a matrix of its own, before an aggregation merges or averages them.
    ibsi, pyradiomics
        What they call the family.
    uses_distance
        Whether the setting `distance` changes it.
    binned
        Whether it counts grey levels, rather than the values themselves.
    why_empty
        Why a region with valid pixels can have nothing to count.
    why_undefined
        Why some of its features can be NaN.
    needs_geometry
        Whether it measures lengths, so that no piece of a region may be moved. It has no maps.
    margin_mm
        How far it looks beyond a region.
    planar
        The family that takes its place in an image of two axes.
    """

    name: str
    count: Callable[[Regions], Any]
    features: Mapping[str, Feature]
    standard: tuple[str, ...]
    entropies: Mapping[str, Formula] = field(default_factory=dict)
    has_outcomes: bool = False
    matrices: Literal["region", "slice", "direction"] = "slice"
    ibsi: str | None = None
    pyradiomics: str | None = None
    uses_distance: bool = False
    binned: bool = True
    why_empty: str | None = None
    why_undefined: str | None = None
    needs_geometry: bool = False
    margin_mm: float = 0.0
    planar: "Family | None" = None


def in_ibsi(features: Mapping[str, Feature]) -> tuple[str, ...]:
    return tuple(name for name, feature in features.items() if feature.ibsi)


def ratio(numerator: Any, denominator: Any, otherwise: float = np.nan) -> np.ndarray:
    """The quotient, or `otherwise` where the denominator is 0."""
    return np.where(denominator == 0, otherwise, numerator / denominator)
