from pathlib import Path
from typing import Annotated

import typer

from entrotex.cli import learning
from entrotex.cli.cluster import Scheduler, connected
from entrotex.cli.terminal import warn
from entrotex.errors import InputError

MOST_EXPLAINED = 200


def command(
    model: Annotated[Path, typer.Argument(help="A file that `entrotex train` wrote.")],
    paths: Annotated[list[Path], typer.Argument(help="Images, or folders of them.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv or .parquet table. [default: CSV on stdout]"),
    ] = None,
    explain: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.html", help="Draw which parts of each image carried the answer."
        ),
    ] = None,
    masks: learning.Masks = None,
    weights: learning.Weights = None,
    scheduler: Scheduler = None,
) -> None:
    """Name images with a trained classifier, and say how far to trust each answer."""
    from entrotex.io.collection import find_images
    from entrotex.io.output import whole_file
    from entrotex.io.tables import check_table_target, write_table
    from entrotex.learn.classify.classifier import TextureClassifier
    from entrotex.learn.inputs.samples import paired_samples

    learning.use_weights(weights)
    classifier = TextureClassifier.load(model)
    samples = paired_samples(find_images(paths), masks)
    inputs = [model, *(file for sample in samples for file in sample.files)]
    check_table_target(output, inputs)
    if explain:
        learning.check_page_target(explain, inputs)
        if len(samples) > MOST_EXPLAINED:
            raise InputError(f"--explain takes up to {MOST_EXPLAINED} images, not {len(samples)}")

    with connected(scheduler):
        predictions = classifier.assess(samples)
    failures = [each.reason for each in predictions if each.reason]
    for reason in failures:
        warn(reason)
    rows = [
        {
            "path": sample.name,
            "label": each.label,
            "probability": None if each.reason else round(each.probability, 4),
            "status": each.status,
        }
        for sample, each in zip(samples, predictions, strict=True)
    ]
    write_table(rows, output)
    if explain:
        from entrotex.report.explanation_page import explanation_page

        page = explanation_page(classifier.model_, samples, predictions)
        with whole_file(explain) as draft:
            draft.write_text(page, encoding="utf-8")
    if failures:
        raise typer.Exit(1)
