from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from entrotex.cli import learning
from entrotex.cli.cluster import Scheduler, connected
from entrotex.cli.terminal import plain

if TYPE_CHECKING:
    from entrotex.learn.classify.scores import Evaluation


def command(
    folder: learning.Collection,
    recipe: learning.Recipe = "deep",
    protocol: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="halves, kfold, shots, leave-group-out or train-one-group. "
            "[default: halves, or shots with --shots]",
        ),
    ] = None,
    shots: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Training images per class. [default: 5]")
    ] = None,
    groups: learning.Groups = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Write a page of scores, curves and mistakes."),
    ] = None,
    backbone: learning.Backbone = None,
    masks: learning.Masks = None,
    value_range: learning.ValueRange = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="For the random splits.")] = 0,
    repeats: Annotated[
        int, typer.Option(min=1, metavar="N", help="Random splits, for halves and shots.")
    ] = 10,
    weights: learning.Weights = None,
    scheduler: Scheduler = None,
) -> None:
    """Measure a recipe's accuracy on labelled images, without leaks."""
    import json

    from entrotex.io.output import whole_file
    from entrotex.learn.classify.evaluation import evaluate

    if report:
        learning.check_page_target(report, [])
    learning.use_weights(weights)
    with connected(scheduler):
        result = evaluate(
            folder,
            recipe,
            protocol,
            shots=shots,
            groups=groups,
            backbone=backbone,
            masks=masks,
            value_range=value_range,
            seed=seed,
            repeats=repeats,
        )
        print(json.dumps(result.as_dict(), allow_nan=False) if as_json else _summary(result))
        if report:
            from entrotex.report.evaluation_page import evaluation_page

            page = evaluation_page(result, f"{folder.absolute().name}, {recipe} recipe")
            with whole_file(report) as draft:
                draft.write_text(page, encoding="utf-8")


def _summary(result: "Evaluation") -> str:
    def percent(share: float) -> str:
        return f"{share:6.1%}" if share == share else "     -"

    lines = [
        f"{len(result.study.y)} images, {len(result.classes)} classes, {len(result.splits)} splits",
        f"Accuracy           {percent(result.accuracy)} ± {result.std:.1%}",
        f"Balanced accuracy  {percent(result.balanced_accuracy)} ± {result.balanced_std:.1%}",
        f"Calibration error  {result.calibration_error:6.3f}",
        *learning.untested_note(result.untested),
        "",
        " Share   Right  Status",
    ]
    for status, scores in result.statuses.items():
        lines.append(f"{percent(scores['share'])}  {percent(scores['accuracy'])}  {status}")
    lines += ["", "Recall  Class"]
    lines += [f"{percent(recall)}  {plain(label)}" for label, recall in result.recall.items()]
    return "\n".join(lines)
