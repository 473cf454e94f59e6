"""What a detector says of one image."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from entrotex.arrays.regions import whole
from entrotex.learn.defects.heat import Box, Defect, HeatMap, defects_in, score_of

DIGITS = 4


@dataclass(frozen=True, eq=False)
class Finding:
    """One image's score, status, heat map and defects.

    Attributes
    ----------
    score : float
        Higher is worse, and above 1 is a defect. NaN if the status is "error".
    status : str
        "ok", "defect" or "error".
    reason : str or None
        What the error is.
    defects : list of Defect
        The `box`, the `area` in pixels and the `peak` heat of each, the worst first.
    """

    score: float
    status: str
    reason: str | None = None
    defects: list[Defect] = field(default_factory=list)
    heat: HeatMap | None = field(default=None, repr=False)
    excluded: np.ndarray | None = field(default=None, repr=False)

    @classmethod
    def of(cls, heat: np.ndarray, shape: tuple[int, ...], excluded: np.ndarray | None) -> "Finding":
        """From the heat of an image's cells, on which the threshold is 1."""
        score, heat_map = score_of(heat), HeatMap.of(heat, shape)
        if score <= 1:
            return cls(score, "ok", None, [], heat_map, excluded)
        return cls(score, "defect", None, defects_in(heat, shape), heat_map, excluded)

    @classmethod
    def failed(cls, error: object) -> "Finding":
        return cls(np.nan, "error", str(error))

    @property
    def boxes(self) -> list[Box]:
        """Each defect's (top, left, bottom, right), in pixels."""
        return [defect.box for defect in self.defects]

    @cached_property
    def heat_map(self) -> np.ndarray | None:
        """On the image's pixels and the score's scale. Excluded pixels are NaN."""
        if self.heat is None:
            return None
        return self.heat.pixels(whole(self.heat.shape), self.excluded)

    def as_row(self) -> dict[str, Any]:
        """`boxes` holds "top left bottom right area" for each defect, with semicolons between."""
        is_known = self.status != "error"
        boxes = (" ".join(map(str, (*defect.box, defect.area))) for defect in self.defects)
        return {
            "score": round(self.score, DIGITS) if is_known else None,
            "status": self.status,
            "defects": len(self.defects) if is_known else None,
            "area": sum(defect.area for defect in self.defects) if is_known else None,
            "boxes": "; ".join(boxes),
            "reason": self.reason,
        }
