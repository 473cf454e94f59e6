from pathlib import Path
from typing import Annotated

from entrotex.cli import learning
from entrotex.cli.cluster import Scheduler
from entrotex.cli.sections import Section
from entrotex.cli.terminal import say


def command(
    sources: learning.Sources,
    unlabelled: learning.Unlabelled = None,
    labels: learning.Labels = None,
    classes: learning.Classes = None,
    class_column: learning.ClassColumn = None,
    ignore: learning.Ignore = None,
    recipe: learning.Recipe = None,
    protocol: Annotated[
        str | None,
        Section.SPLITS.option(
            metavar="NAME",
            help="halves, kfold, shots, leave-group-out or train-one-group. "
            "[default: halves, or shots with --shots]",
        ),
    ] = None,
    shots: Annotated[
        int | None,
        Section.SPLITS.option(
            min=1, metavar="N", help="Training images, not groups, per class. [default: 5]"
        ),
    ] = None,
    groups: learning.Groups = None,
    as_json: Annotated[
        bool, Section.OUTPUTS.option("--json", help="Print one JSON object.")
    ] = False,
    predictions: Annotated[
        Path | None,
        Section.OUTPUTS.option(
            "--predictions", "-o", metavar="TABLE", help="Write each test of each image as a row."
        ),
    ] = None,
    report: Annotated[
        Path | None,
        Section.OUTPUTS.option(
            metavar="FILE.html", help="Write a page of scores, curves and mistakes."
        ),
    ] = None,
    figures: Annotated[
        Path | None,
        Section.OUTPUTS.option(metavar="FOLDER", help="Write that page's figures as SVG."),
    ] = None,
    backbone: learning.Backbone = None,
    masks: learning.Masks = None,
    band: learning.Band = None,
    value_range: learning.ValueRange = None,
    min_probability: learning.MinProbability = None,
    max_novelty: learning.MaxNovelty = None,
    good: learning.Good = False,
    false_alarms: learning.FalseAlarms = None,
    seed: Annotated[
        int | None,
        Section.SPLITS.option(min=0, metavar="N", help="For the random splits. [default: 0]"),
    ] = None,
    repeats: Annotated[
        int | None,
        Section.SPLITS.option(
            min=1, metavar="N", help="Random splits, for halves and shots. [default: 10]"
        ),
    ] = None,
    weights: learning.Weights = None,
    scheduler: Scheduler = None,
) -> None:
    """Measure how well a model would do on new images.

    It takes what train takes, and holds parts of that out in turn.

    \b
      entrotex evaluate leaves/ --groups 'tree(\\d+)' --report scores.html
      entrotex evaluate images/ --labels strokes/
      entrotex evaluate parts/ --good
    """
    import json

    from entrotex.io.output import check_page_target

    check_page_target(report)
    with learning.machine(weights, scheduler) as machine:
        summary = learning.run_task(
            learning.task_of(good, labels),
            "evaluate",
            sources,
            unlabelled=unlabelled,
            labels=labels,
            classes=classes,
            class_column=class_column,
            ignore=ignore,
            recipe=recipe,
            protocol=protocol,
            shots=shots,
            groups=groups,
            predictions=predictions,
            report=report,
            figures=figures,
            backbone=backbone,
            masks=masks,
            band=band,
            value_range=value_range,
            min_probability=min_probability,
            max_novelty=max_novelty,
            false_alarms=false_alarms,
            seed=seed,
            repeats=repeats,
            **machine,
        )
    if as_json:
        print(json.dumps(summary.scores, allow_nan=False))
    else:
        for line in summary.lines:
            say(line)
