"""A class map as an answer, with its status."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from entrotex.arrays.geometry import Geometry
from entrotex.arrays.regions import corner_of, pieces
from entrotex.errors import InputError
from entrotex.learn.legend import UNFAMILIAR, Legend
from entrotex.learn.pipeline import Result
from entrotex.texture.objects import Objects

MOST_UNFAMILIAR = 0.5  # Of an image's area, for its status to be "ok"


@dataclass(frozen=True)
class Segmentation(Result):
    """The answer for one image. For an error, the arrays are None.

    Attributes
    ----------
    labels : ndarray
        Each pixel's most probable class; 0 where it is excluded.
    unfamiliar : ndarray of bool
        Which pixels are like no class.
    shares : dict
        For each class's name, its share of the pixels that are not excluded.
    status : str
        "ok"; "unfamiliar" if most pixels are, or if the image is not of the training images' kind;
        or "error" if it cannot be read or used.
    reason : str or None
        In plain words, why the status is not "ok".
    probabilities : ndarray or None
        With a last axis of classes, if they were asked for.
    legend : Legend or None
        The value, name and colour of each class.
    geometry : Geometry or None
        The size and place of the pixels.
    """

    labels: np.ndarray | None
    unfamiliar: np.ndarray | None
    shares: dict[str, float]
    status: str
    reason: str | None = None
    probabilities: np.ndarray | None = field(default=None, repr=False)
    legend: Legend | None = field(default=None, repr=False)
    geometry: Geometry | None = field(default=None, repr=False)

    @cached_property
    def objects(self) -> Objects | None:
        """The connected regions of each class, with their sizes and outlines."""
        if self.labels is None or self.legend is None or self.geometry is None:
            return None
        blocks = ((corner_of(piece), self.labels[piece]) for piece in pieces(self.labels.shape))
        return Objects.connected(self.geometry, blocks, self.legend.by_value()[0])

    @classmethod
    def failed(cls, error: InputError) -> "Segmentation":
        return cls(None, None, {}, "error", str(error))


def verdict(unfamiliar_share: float) -> tuple[str, str | None]:
    """The status of a map, and the reason if that is not "ok"."""
    if unfamiliar_share > MOST_UNFAMILIAR:
        return UNFAMILIAR, f"{unfamiliar_share:.0%} of it is like no class"
    return "ok", None
