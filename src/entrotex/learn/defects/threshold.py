"""The threshold, from good images that were each scored as if they had never been learned."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from entrotex.errors import InputError

FALSE_ALARMS = 0.05
# An outlier lies this many robust deviations above the median, and this many times as high.
OUTLIER_DEVIATIONS, OUTLIER_RATIO = 4.0, 1.8
DEVIATION_PER_MAD = 1.4826
LEAST_FOR_OUTLIERS = 4
GUMBEL_WIDTH_PER_DEVIATION = math.sqrt(6) / math.pi
MUCH_LARGER, MOST_WARMING = 1.5, 0.5
EXTRAPOLATION_MARGIN = 0.4  # Real surfaces have rare spots that a small sample does not show.
ROUNDING = 1e-9
LEAST_LEVEL = 0.5  # Where good images are all alike, rounding noise must not be a defect.


def check_rate(false_alarms: float) -> None:
    if not (isinstance(false_alarms, Real) and 0 < false_alarms <= 0.5):
        raise InputError(
            f"`false_alarms` is {false_alarms!r}; it is a share above 0 and up to 0.5, such as 0.05"
        )


def outliers(scores: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Which scores are far above the others. Each group has one say in what is usual."""
    usual = scores if groups is None else _one_of_each(scores, groups)
    if len(usual) < LEAST_FOR_OUTLIERS:
        return np.zeros(len(scores), bool)
    median = np.median(usual)
    deviation = DEVIATION_PER_MAD * np.median(np.abs(usual - median))
    fence = max(median + OUTLIER_DEVIATIONS * deviation, OUTLIER_RATIO * median, LEAST_LEVEL)
    return scores > fence


@dataclass(frozen=True)
class Calibration:
    """The good images' held-out `scores`, their `groups`, counted from 0, and their valid `cells`.

    `tail` is their heat's typical `tail_width`.
    """

    scores: np.ndarray
    groups: np.ndarray
    cells: np.ndarray
    tail: float

    @property
    def group_count(self) -> int:
        return int(self.groups.max()) + 1

    @property
    def least_rate(self) -> float:
        """The chance that a new good image scores above all of so many groups."""
        return 1 / (self.group_count + 1)

    @cached_property
    def suspects(self) -> np.ndarray:
        """Which of the images look defective."""
        return outliers(self._levels, self.groups)

    def threshold(self, false_alarms: float, cells: Any = None) -> Any:
        """The score that so large a share of new good images exceed, if they have so many `cells`.

        Where the groups are enough it is a conformal quantile, which assumes no distribution.
        Beyond them, the tail is taken to be exponential. Suspects count as the worst other image.
        """
        level = min(self._quantile(false_alarms), self._levels[~self.suspects].max())
        level += self._width * math.log(max(self.least_rate / false_alarms, 1))
        return np.maximum(level + (0 if cells is None else self._allowance(cells)), LEAST_LEVEL)

    def threshold_for(self, heat: np.ndarray, false_alarms: float) -> float:
        """For one image's cells.

        An image that is much larger than any good one is also cut into other tiles than they
        were, which warms it evenly. That is forgiven, up to a point.
        """
        cells = int(np.isfinite(heat).sum())
        threshold = float(self.threshold(false_alarms, cells))
        if cells <= MUCH_LARGER * self.cells.max():
            return threshold
        margin = self._width * EXTRAPOLATION_MARGIN * math.log(cells / self.cells.max())
        return threshold + margin + float(np.clip(np.nanmedian(heat), 0, MOST_WARMING))

    def relative_scores(self, false_alarms: float) -> np.ndarray:
        """On the scale on which the threshold is 1."""
        return self.scores / self.threshold(false_alarms, self.cells)

    def promise(self, false_alarms: float) -> float:
        """The expected rate is at most this, if every one of the images was good."""
        above = self.relative_scores(false_alarms) > 1 + ROUNDING
        rate = float((self._weights[above].sum() + 1) * self.least_rate)
        return rate if rate > false_alarms + ROUNDING else false_alarms

    def _quantile(self, false_alarms: float) -> float:
        worst_first = np.argsort(-self._levels)
        weights = self._weights[worst_first]
        rates = (weights.cumsum() - weights + 1) * self.least_rate
        allowed = int(np.sum(rates <= false_alarms + ROUNDING))
        return self._levels[worst_first[max(allowed - 1, 0)]]

    def _allowance(self, cells: Any) -> Any:
        """More surface has a worse worst spot. This gives each size the same false alarms."""
        return self._width * np.log(np.maximum(cells, self.cells.min()) / np.median(self.cells))

    @cached_property
    def _levels(self) -> np.ndarray:
        """The scores, as if every image had the typical size."""
        return self.scores - self._allowance(self.cells)

    @cached_property
    def _width(self) -> float:
        """The rise in score that makes an alarm e times as rare."""
        scores = _one_of_each(self.scores, self.groups)
        return max(self.tail, GUMBEL_WIDTH_PER_DEVIATION * scores[~outliers(scores)].std())

    @cached_property
    def _weights(self) -> np.ndarray:
        """A group counts once, however many images it has."""
        return 1 / np.bincount(self.groups)[self.groups]


def _one_of_each(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return scores[np.unique(groups, return_index=True)[1]]
