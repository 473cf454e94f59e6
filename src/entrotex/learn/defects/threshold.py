"""The threshold, from good images that were each scored as if they had never been learned.

Heat is measured against the good cells' own spread, so good images score much alike on all
surfaces. The `USUAL` figures say how, and stand in where the images are too few to say it.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from entrotex.errors import InputError

FALSE_ALARMS = 0.05
USUAL_SCORE, USUAL_DEVIATION = 1.8, 0.6
USUAL_WIDTH = 0.4  # The rise in score that makes an alarm e times as rare
LONE_WIDTH = 1.0  # Added to that, over the number of groups: few do not show how parts differ.
UNSEEN_WIDTH = 0.5  # The rise for e times the area of the largest good image
GUMBEL_WIDTH_PER_DEVIATION = math.sqrt(6) / math.pi
MOST_WARMTH = 1.5
LEAST_THRESHOLD = 0.5  # Where good images are all alike, rounding noise must not be a defect.
ROUNDING = 1e-9

# A suspect lies this many robust deviations above the median, and this many times as high.
SUSPECT_DEVIATIONS, SUSPECT_RATIO = 3.0, 1.8
DEVIATION_PER_MAD = 1.4826
# Among e times as many groups as a few, the worst good one lies this many deviations higher.
FEW_GROUPS, DEVIATIONS_PER_RARITY = 16, 1.0
LEAST_FOR_SUSPECTS = 4


def check_rate(false_alarms: float) -> None:
    if not (isinstance(false_alarms, Real) and 0 < false_alarms <= 0.5):
        raise InputError(
            f"`false_alarms` is {false_alarms!r}; it is a share above 0 and up to 0.5, such as 0.05"
        )


def fence(scores: np.ndarray, deviations: float) -> float:
    """The score above which one is far above these."""
    if len(scores) < LEAST_FOR_SUSPECTS:
        return math.inf
    median = np.median(scores)
    deviation = max(DEVIATION_PER_MAD * np.median(np.abs(scores - median)), USUAL_DEVIATION)
    return float(max(median + deviations * deviation, SUSPECT_RATIO * median))


@dataclass(frozen=True)
class Calibration:
    """The good images' held-out `scores`, their `groups`, counted from 0, and their valid `cells`.

    `tail` is their heat's typical `tail_width`.
    """

    scores: np.ndarray
    groups: np.ndarray
    cells: np.ndarray
    tail: float

    @cached_property
    def group_count(self) -> int:
        return len(np.unique(self.groups))

    @property
    def least_rate(self) -> float:
        """The chance that a new good image scores above all of so many groups."""
        return 1 / (self.group_count + 1)

    @cached_property
    def suspects(self) -> np.ndarray:
        """Which of the images look defective."""
        return self._levels > self._fence(SUSPECT_DEVIATIONS)

    def threshold(self, false_alarms: float, cells: Any = None) -> Any:
        """The score that so large a share of new good images exceed, if they have so many `cells`.

        Where the groups are enough it is a conformal quantile, which assumes no distribution.
        Beyond them, the tail is taken to be exponential. No image counts as worse than a ceiling.
        """
        level = min(self._quantile(false_alarms), self._ceiling)
        level += self._width * math.log(max(self.least_rate / false_alarms, 1))
        if false_alarms + ROUNDING < 2 * self.least_rate:  # It rests on one image, and so on luck.
            level = max(level, USUAL_SCORE - USUAL_WIDTH * math.log(false_alarms))
        return np.maximum(level + (0 if cells is None else self._allowance(cells)), LEAST_THRESHOLD)

    def threshold_for(self, heat: np.ndarray, false_alarms: float) -> float:
        """For one image's cells.

        An image that is far larger than any good one shows more of the surface's variety than
        they did, which warms it all over. That is forgiven, up to a point.
        """
        cells = int(np.isfinite(heat).sum())
        excess = np.clip(math.log(cells / self.cells.max()), 0, 1)
        warmth = excess and excess * np.clip(np.nanmedian(heat), 0, MOST_WARMTH)
        return float(self.threshold(false_alarms, cells) + warmth)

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
        """More surface has a worse worst spot. This gives each size the same false alarms.

        Past the good images' sizes come rare spots, of which their own tails show nothing.
        """
        seen = np.clip(cells, self.cells.min(), self.cells.max())
        unseen = np.maximum(cells / seen, 1)
        return self.tail * np.log(seen / np.median(self.cells)) + UNSEEN_WIDTH * np.log(unseen)

    def _fence(self, deviations: float) -> float:
        """Each group has one say in where the fence is, if the groups are enough."""
        has_groups = self.group_count >= LEAST_FOR_SUSPECTS
        voices = self._levels[self._firsts] if has_groups else self._levels
        return fence(voices, deviations)

    @cached_property
    def _ceiling(self) -> float:
        """Worse than even the worst of so many good images should be.

        An image above it may be good all the same, so it counts as this, and is not dropped.
        """
        rarity = math.log(max(self.group_count / FEW_GROUPS, 1))
        return self._fence(SUSPECT_DEVIATIONS + DEVIATIONS_PER_RARITY * rarity)

    @cached_property
    def _levels(self) -> np.ndarray:
        """The scores, as if every image had the typical size."""
        return self.scores - self._allowance(self.cells)

    @cached_property
    def _width(self) -> float:
        levels = self._levels[self._firsts]
        trusted = levels[levels <= self._ceiling]
        own = GUMBEL_WIDTH_PER_DEVIATION * trusted.std() if len(trusted) else 0
        return max(own, USUAL_WIDTH + LONE_WIDTH / self.group_count)

    @cached_property
    def _firsts(self) -> np.ndarray:
        """One image of each group."""
        return np.unique(self.groups, return_index=True)[1]

    @cached_property
    def _weights(self) -> np.ndarray:
        """A group counts once, however many images it has."""
        _, groups, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        return 1 / sizes[groups]
