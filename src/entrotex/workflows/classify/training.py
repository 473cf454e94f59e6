"""Train a classifier, save it, and say what it used and how good it is."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.learn.classify.classifier import TextureClassifier
from entrotex.learn.classify.evaluation import cross_check, suspects
from entrotex.learn.classify.scores import Evaluation
from entrotex.learn.classify.sources import open_study
from entrotex.learn.classify.study import Study
from entrotex.learn.heads.kernel_mix import LEFT_OUT
from entrotex.learn.inputs.picture import shown_bands
from entrotex.learn.inputs.samples import SampleFinder
from entrotex.progress import SILENT, Monitor
from entrotex.wording import counted

MOST_SUSPECTS = 20


def train(
    classifier: TextureClassifier,
    sources: Sequence[Path],
    finder: SampleFinder,
    *,
    output: Path,
    groups: str | None = None,
    unlabelled: Sequence[Path] | None = None,
    monitor: Monitor = SILENT,
) -> Iterator[str]:
    """The model is saved before the first line, so the estimate that follows may be cut short."""
    study = open_study(classifier, sources, finder, groups, unlabelled, monitor)
    classifier.fit_study(study).save(output)
    yield f"Saved {output}: {len(study.y)} images in {len(study.classes)} classes."
    yield from _what_was_used(study)
    if study.pool:
        yield _pool_use(classifier.model_.head, len(study.pool.images))
    if (check := cross_check(study)) is None:
        yield "Accuracy cannot be estimated: it takes two classes with two images or groups each."
    else:
        yield from _estimate(check)
        yield from own_answers_note(check)
        yield from _mislabelled(check)
    if study.pool and len(classifier.to_label_):
        yield "Label these next:"
        yield from (f"  {study.pool.given.samples[index].name}" for index in classifier.to_label_)


def untested_note(labels: Sequence[object]) -> list[str]:
    names = ", ".join(map(str, labels))
    return [f"Not tested, because they have too few images or groups:  {names}"] if labels else []


def own_answers_note(check: Evaluation) -> list[str]:
    is_answered = check.study.is_answered
    if is_answered[check.tests["sample"]].any():
        return ["A model gave these labels. Unless you checked them, the accuracy is too high."]
    note = (
        f"The accuracy is without the {counted(int(is_answered.sum()), 'image')} that a model "
        "answered. If you checked them all, delete the table's column 'status' to count them."
    )
    return [note] if is_answered.any() else []


def _what_was_used(study: Study) -> Iterator[str]:
    profile = study.profile
    yield f"Input: {profile.describe()}."
    if profile.is_multispectral and study.recipe.takes_bands:
        shown = dict.fromkeys(profile.bands.used[i] + 1 for i in shown_bands(profile.band_count))
        yield (
            "The level and the texture of each band were weighed, beside the recipe's features of "
            f"bands {', '.join(map(str, shown))}."
        )


def _pool_use(head: Any, offered: int) -> str:
    learned = np.count_nonzero(head.pool_classes_ != LEFT_OUT)
    return f"Unlabelled: learned from {learned} of {offered} images."


def _estimate(check: Evaluation) -> Iterator[str]:
    low, high = check.interval
    yield (
        f"Estimated accuracy: {check.accuracy:.1%} (95% interval {low:.1%} to {high:.1%}; "
        f"balanced {check.balanced_accuracy:.1%}), cross-validated on {len(check.tests)} images."
    )
    yield from untested_note(check.untested)
    if check.study.groups is None:
        yield "If several images show one specimen, that estimate is too high; give `groups`."


def _mislabelled(check: Evaluation) -> Iterator[str]:
    doubted, study = suspects(check), check.study
    if len(doubted):
        yield "These look mislabelled:"
    for test in doubted[:MOST_SUSPECTS]:
        name, guess = study.images[test["sample"]].name, study.classes[test["guess"]]
        yield f"  {name} looks like {guess} ({test['probability']:.0%})"
    if len(doubted) > MOST_SUSPECTS:
        yield f"  and {len(doubted) - MOST_SUSPECTS} more"
