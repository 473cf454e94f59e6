from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from entrotex.cli import learning
from entrotex.cli.cluster import Scheduler, connected
from entrotex.cli.terminal import plain

if TYPE_CHECKING:
    from entrotex.learn.classify.scores import Evaluation

MOST_SUSPECTS = 20


def command(
    folder: learning.Collection,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    recipe: learning.Recipe = "deep",
    backbone: learning.Backbone = None,
    groups: learning.Groups = None,
    masks: learning.Masks = None,
    value_range: learning.ValueRange = None,
    weights: learning.Weights = None,
    scheduler: Scheduler = None,
) -> None:
    """Train a classifier on labelled images, and estimate its accuracy."""
    from entrotex.io.output import check_target
    from entrotex.learn.classify.classifier import TextureClassifier
    from entrotex.learn.classify.evaluation import cross_check, open_study
    from entrotex.learn.recipes import find_recipe

    check_target(output, [folder] if folder.is_file() else [])
    learning.use_weights(weights)
    with connected(scheduler):
        study = open_study(folder, find_recipe(recipe, backbone), groups, masks, value_range)
        check_target(output, [file for sample in study.samples for file in sample.files])
        TextureClassifier(recipe, backbone, value_range).fit_study(study).save(output)
        print(f"Saved {plain(output)}: {len(study.y)} images in {len(study.classes)} classes.")
        check = cross_check(study)
    if check is None:
        print(
            "Accuracy cannot be estimated: that takes two classes with two images, or groups, each."
        )
    else:
        _print_check(check)


def _print_check(check: "Evaluation") -> None:
    from entrotex.learn.classify.evaluation import suspects

    low, high = check.interval
    study = check.study
    print(
        f"Estimated accuracy: {check.accuracy:.1%} (95% interval {low:.1%} to {high:.1%}; "
        f"balanced {check.balanced_accuracy:.1%}), cross-validated on {len(check.tests)} images."
    )
    for line in learning.untested_note(check.untested):
        print(line)
    if study.groups is None:
        print(
            "If several images show one specimen, that is too high: name specimens with --groups."
        )
    doubted = suspects(check)
    if len(doubted):
        print("These look mislabelled:")
    for test in doubted[:MOST_SUSPECTS]:
        name, guess = study.samples[test["sample"]].name, study.classes[test["guess"]]
        print(f"  {plain(name)} looks like {plain(guess)} ({test['probability']:.0%})")
    if len(doubted) > MOST_SUSPECTS:
        print(f"  and {len(doubted) - MOST_SUSPECTS} more")
