"""Measure how well a recipe does on a labelled collection."""

from pathlib import Path

import numpy as np

from entrotex.errors import InputError
from entrotex.io.collection import read_collection
from entrotex.learn.classify.scores import Evaluation
from entrotex.learn.evaluation.protocols import (
    REPEATS,
    SHOTS,
    Split,
    check_protocol,
    first_of_each_class,
    groups_from_names,
    make_splits,
)
from entrotex.learn.evaluation.study import Study
from entrotex.learn.inputs.eight_bit import ValueRange
from entrotex.learn.inputs.samples import paired_samples
from entrotex.learn.recipes import Recipe, find_recipe

CURVE_SPLITS = 3


def evaluate(
    folder: str | Path,
    recipe: str | Recipe = "deep",
    protocol: str | None = None,
    *,
    shots: int | None = None,
    groups: str | None = None,
    backbone: str | None = None,
    masks: str | Path | None = None,
    value_range: ValueRange | None = None,
    seed: int = 0,
    repeats: int = REPEATS,
) -> Evaluation:
    """Train and test on splits of a collection, and score the answers.

    Everything is learned inside each split. Groups, and copies of one image, stay on one side.

    Parameters
    ----------
    folder : str or Path
        A folder with one subfolder per class, or a CSV or Excel table of path, label and
        optionally group.
    recipe, backbone, value_range
        As for `TextureClassifier`.
    protocol : {"halves", "kfold", "shots", "leave-group-out", "train-one-group"}, optional
        By default "halves", or "shots" if `shots` is given.
    shots : int, optional
        Training images per class, for the "shots" protocol; 5 by default.
    groups : str, optional
        A regular expression, searched in each path below the folder. Its first capture, or else
        the match, names the image's group: its leaf, patient or specimen.
    masks : str or Path, optional
        One mask for all the images, or a folder of masks that are named after them.
    seed, repeats : int
        The seed and the number of the random splits.

    Returns
    -------
    Evaluation
    """
    protocol = protocol or ("halves" if shots is None else "shots")
    check_protocol(protocol, shots)
    if seed < 0 or repeats < 1:
        raise InputError(f"seed is {seed} and repeats {repeats}; they start from 0 and from 1")
    study = open_study(folder, find_recipe(recipe, backbone), groups, masks, value_range)
    if "group" in protocol and study.groups is None:
        raise InputError(f"the protocol {protocol} needs groups; give --groups REGEX")
    shots, sizes = shots or SHOTS, np.bincount(study.y)
    if protocol == "shots" and sizes.min() <= shots:
        raise InputError(
            f"class '{study.classes[sizes.argmin()]}' has {sizes.min()} images, "
            f"so {shots} shots leave none to test on"
        )
    splits = make_splits(protocol, study.y, study.groups, study.copies, shots, seed, repeats)
    if not _tests_two_classes(splits, study):
        raise InputError(
            f"{folder} has too few different images or groups for the protocol {protocol}: "
            "at least two classes must each have one to train on and one to test on"
        )
    return Evaluation.of(study, study.trials(splits))


def open_study(
    folder: str | Path,
    recipe: Recipe,
    groups: str | None = None,
    masks: str | Path | None = None,
    value_range: ValueRange | None = None,
) -> Study:
    collection = read_collection(folder)
    if len(set(collection.labels)) < 2:
        raise InputError(f"{folder} has one class, '{collection.labels[0]}'; it needs two or more")
    named = collection.groups if groups is None else groups_from_names(groups, collection.names)
    return Study(
        recipe, paired_samples(collection.paths, masks), collection.labels, named, value_range
    )


def cross_check(study: Study) -> Evaluation | None:
    """Five-fold cross-validation, with the views that a model of all the images would use.

    None unless at least two classes have a specimen to spare.
    """
    splits = make_splits("kfold", study.y, study.groups, study.copies)
    if not _tests_two_classes(splits, study):
        return None
    return Evaluation.of(study, study.trials(splits, study.views_for(len(study.y))))


def _tests_two_classes(splits: list[Split], study: Study) -> bool:
    return len({label for _, test in splits for label in study.y[test].tolist()}) > 1


def suspects(check: Evaluation) -> np.ndarray:
    """The tests of images that look mislabelled, the clearest first."""
    tests = check.tests
    doubted = tests[(tests["probability"] > 0.6) & (tests["own_probability"] < 0.1)]
    return doubted[np.argsort(doubted["own_probability"])]


def learning_curve(evaluation: Evaluation) -> dict[float, Evaluation]:
    """Evaluations with fewer training images, by the mean number of them per class."""
    study, rng = evaluation.study, np.random.default_rng(0)
    shuffled = [(rng.permutation(train), test) for train, test in evaluation.splits[:CURVE_SPLITS]]
    most = min(np.bincount(study.y[train]).max() for train, _ in shuffled)
    results = []
    for count in (int(step * 10**power) for power in range(4) for step in (1, 2, 5)):
        if count < most:
            splits = [Split(first_of_each_class(rows, study.y, count), t) for rows, t in shuffled]
            results.append(Evaluation.of(study, study.trials(splits)))
    return {
        float(np.mean([len(split.train) for split in each.splits])) / len(study.classes): each
        for each in [*results, evaluation]
    }
