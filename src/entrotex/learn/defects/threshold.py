"""The threshold, from good images that were each scored as if they had never been learned.

Among many good images it is a conformal quantile of their scores, which assumes no distribution.
Among few, that quantile would be the worst image, and a matter of luck. The threshold then starts
at the score that a third exceed, and an exponential tail carries it to the wanted rate. The tail
is as wide as the scores are spread: narrow for moulded parts, and wide for wood or stone.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np

from entrotex.errors import InputError

FALSE_ALARMS = 0.05
TAIL_SHARE = 1 / 3  # Of few good images, this share lie above the start of the tail.
LEAST = 0.75  # Where good images are all alike, noise must not be a defect.


def check_rate(false_alarms: float) -> None:
    if not (isinstance(false_alarms, Real) and 0 < false_alarms <= 0.5):
        raise InputError(
            f"`false_alarms` is {false_alarms!r}; it is a share above 0 and up to 0.5, such as 0.05"
        )


@dataclass(frozen=True)
class Calibration:
    """What the good images say of the scores of new ones.

    Attributes
    ----------
    scores, groups : ndarray
        Each good image's held-out score, and its group. A group counts once.
    most_cells : int
        In the largest good image.
    tail_width, width_per_spread, few_groups_margin : float
        A rise of the threshold by the tail's width makes false alarms e times as rare. That width
        is ``tail_width * (1 + few_groups_margin / groups) + width_per_spread * IQR``, where IQR is
        the scores' interquartile range. The margin is for few groups, which hide how parts differ.
    steady_rank : int
        A quantile with this many images above it is steady, so the tail starts no lower.
    """

    scores: np.ndarray
    groups: np.ndarray
    most_cells: int
    tail_width: float
    width_per_spread: float
    few_groups_margin: float
    steady_rank: int = 10

    @cached_property
    def group_count(self) -> int:
        return len(np.unique(self.groups))

    @property
    def suspects(self) -> np.ndarray:
        """The good images that score higher than the worst of them should, nine times in ten."""
        return self.scores > self.threshold(0.1 / len(self.scores))

    def threshold(self, false_alarms: float, cells: int = 0) -> float:
        """The score that this share of new good images exceed, if they have this many `cells`.

        An image that is larger than any good one is several, which share its false alarms.
        """
        return self._threshold(false_alarms / max(cells / self.most_cells, 1), self._outliers)

    def relative_scores(self, false_alarms: float) -> np.ndarray:
        """On the scale on which the threshold is 1."""
        return self.scores / self.threshold(false_alarms)

    def promise(self, false_alarms: float) -> float:
        """The expected rate is at most this, whatever the scores' distribution."""
        above = self._shares[self.relative_scores(false_alarms) > 1].sum()
        return max(round(float(above + 1) / (self.group_count + 1), 12), false_alarms)

    def _threshold(self, rate: float, outliers: float) -> float:
        count = self.group_count
        share = max(rate, min(TAIL_SHARE, self.steady_rank / (count + 1)))
        # Ranks count from the worst image, and quantiles are taken without the outliers.
        ranks = outliers + 1 + (count - outliers - 1) * np.array([share, 0.25, 0.75])
        ranks[0] = min(ranks[0], max(self.steady_rank, share * (count + 1)))
        start, upper, lower = self._at_ranks(ranks)
        width = self.tail_width * (1 + self.few_groups_margin / count)
        width += self.width_per_spread * (upper - lower)
        return max(float(start + width * math.log(share / rate)), LEAST)

    def _at_ranks(self, ranks: np.ndarray) -> np.ndarray:
        worst_first = np.argsort(-self.scores)
        shares = self._shares[worst_first]
        return np.interp(ranks, shares.cumsum() + (1 - shares) / 2, self.scores[worst_first])

    @cached_property
    def _outliers(self) -> float:
        """This many groups would alarm, and do not count towards the quantiles. Otherwise false
        alarms that are added to the good images would raise the threshold."""
        return float(self._shares[self.scores > self._threshold(FALSE_ALARMS, 0)].sum())

    @cached_property
    def _shares(self) -> np.ndarray:
        """Of each image in its group."""
        _, groups, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        return 1 / sizes[groups]
