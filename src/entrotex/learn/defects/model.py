"""A trained detector, and how it assesses images. Nothing here needs scikit-learn."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from entrotex.errors import InputError, concerning
from entrotex.learn.defects.descriptions import Recipe
from entrotex.learn.defects.finding import Finding
from entrotex.learn.defects.scale import Scale
from entrotex.learn.defects.search import Search, for_each_image, open_plane
from entrotex.learn.defects.threshold import FALSE_ALARMS, Calibration, check_rate
from entrotex.learn.defects.tiles import NARROWEST_CELL, WIDEST_OVERVIEW_CELL
from entrotex.learn.extraction.pipeline import Extraction
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.inputs.samples import Sample
from entrotex.networks.weights import weights_hash
from entrotex.progress import SILENT, Monitor


@dataclass(frozen=True)
class Model:
    profile: Profile
    search: Search
    calibration: Calibration

    def assess(
        self,
        samples: Sequence[Sample],
        false_alarms: float,
        monitor: Monitor = SILENT,
        streaming: bool = False,
    ) -> Iterator[Finding]:
        """A bad image costs only its own finding.

        When `streaming`, no image is read whole, so the findings lack their excluded pixels.
        """
        check_rate(false_alarms)
        task = partial(self._finding, false_alarms, streaming)
        return for_each_image(task, samples, monitor, "Searching")

    def _finding(
        self,
        false_alarms: float,
        streaming: bool,
        sample: Sample,
        workers: int | None,
        monitor: Monitor,
    ) -> Finding:
        try:
            with concerning(sample.name):
                image = open_plane(sample)
                conversion = self.profile.conversion_for(image)
                if conversion.mismatch:
                    raise InputError(conversion.mismatch)
                heat = self.search(image, conversion, None, workers, monitor)
                excluded = None if streaming else image.read()[1]
        except InputError as error:
            return Finding.failed(error)
        heat /= self.calibration.threshold_for(heat, false_alarms)
        return Finding.of(heat, image.shape, excluded)

    def state(self) -> dict[str, Any]:
        return {
            "profile": self.profile.state(),
            "weights": _weights(self.search.recipe),
            "scales": [scale.state() for scale in self.search.scales],
            "calibration": asdict(self.calibration),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], recipe: Recipe) -> "Model":
        """Parts that do not fit together fail here, and not in the middle of a user's run."""
        Extraction((), _weights(recipe), recipe.network).check_weights(state["weights"])
        scales = [Scale.from_state(each) for each in state["scales"]]
        calibration = Calibration(**state["calibration"])
        trials = [
            each.heat([depth.mean[None] for depth in each.memories], np.ones(1)) for each in scales
        ]
        fits = all(
            NARROWEST_CELL <= each.cell <= WIDEST_OVERVIEW_CELL
            and len(each.memories) == len(recipe.depths)
            for each in scales
        )
        if not (
            fits and np.isfinite(np.hstack(trials) / calibration.threshold(FALSE_ALARMS)).all()
        ):
            raise ValueError("the scales do not fit the recipe")
        return cls(Profile.from_state(state["profile"]), Search(recipe, scales), calibration)


def _weights(recipe: Recipe) -> dict[str, str]:
    return {name: weights_hash(name, recipe.network) for name in recipe.backbones}
