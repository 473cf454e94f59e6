"""Paper B's feature: the entropy of the pairs of grey levels that lie a fixed distance apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from entrotex.errors import InputError
from entrotex.learn.extractors.base import Extractor
from entrotex.learn.inputs.picture import Picture
from entrotex.measures.family import Measure


@dataclass(frozen=True)
class PairEntropy(Extractor):
    """The entropy of non-symmetric co-occurrence matrices, averaged over four angles.

    The paper's number is `measure="gaussian"`. It lies so near 1 that a classifier does better
    with the default, −½ ln(1 − H) of that same average. More `distances`, and `by_angle` instead
    of the average, turn the one number into a vector.
    """

    measure: str = "gaussian_log"
    q: float = 2.0
    distances: Sequence[int] = (31,)
    by_angle: bool = False
    levels: int = 256

    def __post_init__(self) -> None:
        Measure(self.measure, self.q)
        object.__setattr__(self, "distances", tuple(self.distances))

    def columns(self) -> dict[str, list[str]]:
        from entrotex.texture.polar_map import ANGLES

        angles = [f", {angle}°" for angle in ANGLES] if self.by_angle else [""]
        names = [f"{self.measure} at {d} px{angle}" for d in self.distances for angle in angles]
        return {"pair entropy": names}

    def __call__(self, pictures: Sequence[Picture]) -> np.ndarray:
        return np.array([self._row(picture) for picture in pictures])

    def _row(self, picture: Picture) -> np.ndarray:
        # Numba is slow to import, and every recipe is imported whenever one is used.
        from entrotex.texture.glcm.regions import features_by_offset
        from entrotex.texture.polar_map import ANGLES, polar_offsets

        values = features_by_offset(
            picture.grey,
            self.measure,
            polar_offsets(self.distances),
            self.levels,
            symmetric=False,
            q=self.q,
            mask=picture.valid,
        )[self.measure].reshape(-1, len(ANGLES))
        if np.isnan(values).any():
            raise InputError(
                f"its {picture.grey.shape[0]} x {picture.grey.shape[1]} pixels hold no valid pairs "
                f"{max(self.distances)} px apart in every direction; use a larger image"
            )
        if self.by_angle:
            return values.ravel()
        if self.measure == "gaussian_log":
            return -0.5 * np.log(np.exp(-2 * values).mean(axis=1))
        return values.mean(axis=1)
