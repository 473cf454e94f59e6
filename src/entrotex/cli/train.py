from pathlib import Path
from typing import Annotated

from entrotex.cli import learning
from entrotex.cli.cluster import Scheduler
from entrotex.cli.sections import Section
from entrotex.cli.terminal import say


def command(
    sources: learning.Sources,
    output: Annotated[
        Path,
        Section.OUTPUTS.option("--output", "-o", metavar="MODEL", help="The model file to write."),
    ],
    unlabelled: learning.Unlabelled = None,
    labels: learning.Labels = None,
    classes: learning.Classes = None,
    class_column: learning.ClassColumn = None,
    ignore: learning.Ignore = None,
    recipe: learning.Recipe = None,
    backbone: learning.Backbone = None,
    groups: learning.Groups = None,
    masks: learning.Masks = None,
    band: learning.Band = None,
    value_range: learning.ValueRange = None,
    min_probability: learning.MinProbability = None,
    max_novelty: learning.MaxNovelty = None,
    good: learning.Good = False,
    false_alarms: learning.FalseAlarms = None,
    weights: learning.Weights = None,
    scheduler: Scheduler = None,
) -> None:
    """Learn to name images or pixels, or to find defects.

    What it is given decides the task, and the model remembers that.

    \b
      entrotex train leaves/ -o leaves.model
      entrotex train images/ --labels strokes/ -o phases.model
      entrotex train good/ --good -o parts.model
    """
    from entrotex.io.output import check_target

    check_target(output, [each for each in sources if each.is_file()], "model")
    with learning.machine(weights, scheduler) as machine:
        lines = learning.run_task(
            learning.task_of(good, labels),
            "train",
            sources,
            output,
            unlabelled=unlabelled,
            labels=labels,
            classes=classes,
            class_column=class_column,
            ignore=ignore,
            recipe=recipe,
            backbone=backbone,
            groups=groups,
            masks=masks,
            band=band,
            value_range=value_range,
            min_probability=min_probability,
            max_novelty=max_novelty,
            false_alarms=false_alarms,
            **machine,
        )
        for line in lines:
            say(line)
