"""A trained detector, and how it assesses images. Nothing here needs scikit-learn."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from entrotex.arrays.image import Image
from entrotex.errors import InputError, concerning
from entrotex.learn.defects.finding import Finding
from entrotex.learn.defects.recipes import Recipe
from entrotex.learn.defects.scale import Scale
from entrotex.learn.defects.search import Search, for_each_image
from entrotex.learn.defects.threshold import FALSE_ALARMS, Calibration, check_rate
from entrotex.learn.extraction.pipeline import Extraction
from entrotex.learn.extractors.dense.stacks import open_stack, traits_of
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.inputs.samples import Sample
from entrotex.learn.model_file import check_magnitudes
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
        return for_each_image(task, samples, None, monitor)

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
                image = open_stack(sample, self.profile.band_count)
                conversion = self.profile.conversion(traits_of(image))
                if conversion.mismatch:
                    raise InputError(conversion.mismatch)
                heat = self.search(image, conversion, workers, monitor)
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
        check_magnitudes([state["scales"], state["calibration"]])
        scales = [Scale.from_state(each, recipe) for each in state["scales"]]
        calibration = Calibration(**state["calibration"])
        if not (scales and calibration.promise(FALSE_ALARMS) > 0):
            raise ValueError("it has no scale or no threshold")
        return cls(Profile.from_state(state["profile"]), Search(recipe, scales), calibration)


def reopened(profile: Profile, sample: Sample, finding: Finding) -> Image:
    """The image that a finding is about."""
    image = open_stack(sample, profile.band_count)
    if finding.heat is None or finding.heat.shape != image.shape:
        raise InputError(f"{sample.name} changed while it was being read; try again")
    return image


def _weights(recipe: Recipe) -> dict[str, str]:
    return {name: weights_hash(name, recipe.network) for name in recipe.backbones}
