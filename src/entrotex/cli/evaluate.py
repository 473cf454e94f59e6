from pathlib import Path
from typing import Any

import click

from entrotex.cli import learning
from entrotex.cli.command import Command
from entrotex.cli.sections import Section
from entrotex.cli.terminal import say


@click.command("evaluate", cls=Command)
@Section.OUTPUTS.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@Section.OUTPUTS.option(
    "-o",
    "--predictions",
    type=Path,
    metavar="TABLE",
    help="Write a row for each test of each image.",
)
@Section.OUTPUTS.option(
    "--report", type=Path, metavar="FILE.html", help="Write a page of scores, curves and mistakes."
)
@Section.OUTPUTS.option(
    "--figures", type=Path, metavar="FOLDER", help="Write that page's figures as SVG."
)
@Section.SPLITS.option(
    "--protocol",
    metavar="NAME",
    help="How to split: halves, kfold, shots, leave-group-out or train-one-group. "
    "[default: halves, or shots with --shots]",
)
@Section.SPLITS.option(
    "--shots",
    type=click.IntRange(1),
    metavar="N",
    help="Train on this many images of each class. [default: 5]",
)
@Section.SPLITS.option(
    "--repeats",
    type=click.IntRange(1),
    metavar="N",
    help="The number of random splits. [default: 10]",
)
@Section.SPLITS.option(
    "--seed",
    type=click.IntRange(0),
    metavar="N",
    help="The seed of the random splits. [default: 0]",
)
@learning.training
def command(
    sources: tuple[Path, ...],
    as_json: bool,
    good: bool,
    weights: Path | None,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Measure how well a model would do on new images.

    Give it the same images and options as train. It trains on part of them and tests on the rest,
    several times over.

    \b
      entrotex evaluate leaves/ --groups 'tree(\\d+)' --report scores.html
      entrotex evaluate images/ --labels strokes/
      entrotex evaluate parts/ --good
    """
    import json

    from entrotex.io.output import check_page_target, no_empty_folders

    task = learning.task_of(good, options)
    check_page_target(options["report"])
    with learning.machine(weights, scheduler) as machine, no_empty_folders(options["figures"]):
        summary = learning.run_training(task, "evaluating:evaluate", sources, options | machine)
    if as_json:
        print(json.dumps(summary.scores, allow_nan=False))
    else:
        for line in summary.lines:
            say(line)
