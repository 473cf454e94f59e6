"""A trained classifier: from images to answers. It needs neither scikit-learn nor SciPy."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.errors import InputError, concerning
from entrotex.learn.classify.bumps import Bumps
from entrotex.learn.classify.familiarity import Familiarity
from entrotex.learn.classify.parts import parts_of, verdict_of_parts
from entrotex.learn.classify.prediction import CutOffs, Prediction
from entrotex.learn.extraction.batch import Measured
from entrotex.learn.extraction.pipeline import BATCH_PICTURES, Extraction
from entrotex.learn.heads.contract import Head
from entrotex.learn.inputs.conversion import Conversion
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.inputs.samples import Sample
from entrotex.learn.inputs.snapshot import Snapshot
from entrotex.learn.inputs.traits import Traits
from entrotex.parallel import map_anywhere
from entrotex.progress import SILENT, Monitor

CHUNK_IMAGES = 256  # Judged at once, so that memory does not grow with the number of images.


@dataclass(frozen=True)
class Model:
    """`extraction` has only the extractors that the head uses. Its classes index `classes`."""

    classes: list[Any]
    profile: Profile
    extraction: Extraction
    head: Head
    familiarity: Familiarity
    bumps: Bumps | None = None

    def assess(
        self, samples: Sequence[Sample], cut_offs: CutOffs, monitor: Monitor = SILENT
    ) -> Iterator[Prediction]:
        """An answer for each sample, in order. A bad image costs only its own."""
        outcomes = self.extraction.each(samples, self.profile, monitor=monitor, pass_oversized=True)
        return self.answers(outcomes, cut_offs, monitor)

    def answers(
        self,
        outcomes: Iterable[Measured | InputError],
        cut_offs: CutOffs,
        monitor: Monitor = SILENT,
    ) -> Iterator[Prediction]:
        """The same, for images that have been through the extraction."""
        waiting: list[Measured] = []
        for outcome in outcomes:
            if isinstance(outcome, InputError):
                yield from self._drain(waiting, cut_offs)
                yield Prediction.failed(outcome)
            elif outcome.oversized:
                yield from self._drain(waiting, cut_offs)
                yield self._in_parts(outcome.oversized, cut_offs, monitor)
            else:
                waiting.append(outcome)
                if len(waiting) == CHUNK_IMAGES:
                    yield from self._drain(waiting, cut_offs)
        yield from self._drain(waiting, cut_offs)

    def judge(self, X: np.ndarray, cut_offs: CutOffs) -> list[Prediction]:
        """An answer for each row of features, on their evidence alone."""
        X = self.bumps(X) if self.bumps else X
        probabilities = np.zeros((len(X), len(self.classes)))
        probabilities[:, self.head.classes_] = self.head.predict_proba(X)
        nearest, novelty = self.familiarity.measure(X, self.head)
        answer = partial(cut_offs.answer, self.classes)
        return list(map(answer, probabilities, novelty.tolist(), nearest.tolist()))

    def _drain(self, waiting: list[Measured], cut_offs: CutOffs) -> Iterator[Prediction]:
        if waiting:
            answers = self.judge(np.concatenate([each.features for each in waiting]), cut_offs)
            yield from map(self._explained, answers, [each.traits for each in waiting])
            waiting.clear()

    def _explained(self, answer: Prediction, traits: Traits, by_look: bool = True) -> Prediction:
        """With what is known of the image besides its features: its kind, and its look."""
        if mismatch := self.profile.conversion(traits).mismatch:
            return replace(answer, status="unfamiliar", reason=mismatch)
        if by_look and answer.status != "ok" and (difference := self.profile.difference(traits)):
            return replace(answer, reason=f"{answer.reason}; {difference}")
        return answer

    def _in_parts(self, snapshot: Snapshot, cut_offs: CutOffs, monitor: Monitor) -> Prediction:
        try:
            with concerning(snapshot.name):
                image, conversion = snapshot.image, self.profile.conversion(snapshot.traits)
                regions = parts_of(image, self.profile.shape)
                starts = range(0, len(regions), BATCH_PICTURES)
                batches = ([*map(image.crop, regions[at : at + BATCH_PICTURES])] for at in starts)
                rows = map_anywhere(partial(part_features, self.extraction, conversion), batches)
                judged = chain.from_iterable(self.judge(X, cut_offs) for X in rows)
                answers = list(monitor.track("Judging parts", judged, len(regions)))
        except InputError as error:
            return Prediction.failed(error)
        whole = verdict_of_parts(self.classes, answers, regions, snapshot.corner, cut_offs)
        # The look of the whole cannot explain why its parts differ from each other.
        traits = replace(snapshot.traits, shape=list(self.profile.shape))
        return self._explained(whole, traits, by_look=whole.novelty > cut_offs.max_novelty)


def part_features(
    extraction: Extraction, conversion: Conversion, parts: Sequence[Image]
) -> np.ndarray:
    """A row for each part, which is cropped to its valid pixels as a whole image would be."""
    return extraction.rows([conversion.picture(part.trimmed() or part) for part in parts])
