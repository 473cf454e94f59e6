"""From the features of labelled images to a model."""

from typing import Any

import numpy as np
from sklearn.base import clone

from entrotex.learn.classify.familiarity import Familiarity
from entrotex.learn.classify.model import Model
from entrotex.learn.extraction.pipeline import Extraction
from entrotex.learn.heads.contract import TrainingSet
from entrotex.learn.heads.trainable import as_head
from entrotex.learn.inputs.profile import Profile


def train_model(
    head: Any, training: TrainingSet, classes: list[Any], profile: Profile, extraction: Extraction
) -> tuple[Model, np.ndarray]:
    """The model, without the extractors that its head has no use for, and the blocks it keeps."""
    fitted = as_head(clone(head)).learn(training)
    counts = [len(blocks) for blocks in extraction.blocks]
    used = [any(each) for each in np.split(fitted.blocks_used_, np.cumsum(counts)[:-1])]
    kept = np.repeat(used, counts)
    fitted = fitted.narrowed(kept)
    familiarity = Familiarity().learn(training.narrowed(kept), fitted)
    return Model(classes, profile, extraction.keeping(used), fitted, familiarity), kept
