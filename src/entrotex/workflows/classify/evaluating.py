"""Evaluate a recipe, and write its predictions, its page and its figures."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from entrotex.io.output import make_folder, whole_file, write_page
from entrotex.io.tables import write_table
from entrotex.io.tables.writing import check_table_target
from entrotex.learn.classify import evaluation
from entrotex.learn.classify.classifier import TextureClassifier
from entrotex.learn.classify.design import Design
from entrotex.learn.classify.protocols import REPEATS
from entrotex.learn.classify.scores import Evaluation
from entrotex.learn.classify.sources import open_study
from entrotex.learn.inputs.samples import SampleFinder
from entrotex.progress import SILENT, Monitor
from entrotex.wording import counted
from entrotex.workflows.classify.training import own_answers_note, untested_note
from entrotex.workflows.learning import Summary

WORST_GROUPS = 5


def evaluate(
    classifier: TextureClassifier,
    sources: Sequence[Path],
    finder: SampleFinder,
    *,
    protocol: str | None = None,
    shots: int | None = None,
    seed: int = 0,
    repeats: int = REPEATS,
    groups: str | None = None,
    unlabelled: Sequence[Path] | None = None,
    predictions: Path | None = None,
    report: Path | None = None,
    figures: Path | None = None,
    monitor: Monitor = SILENT,
) -> Summary:
    """`predictions` is a table to write, `report` a page, and `figures` a folder for SVG files."""
    check_table_target(predictions, sources)
    if figures:
        make_folder(figures)
    design = Design.of(protocol, shots, seed, repeats, groups)
    study = open_study(classifier, sources, finder, groups, unlabelled, monitor)
    result = evaluation.evaluate_study(study, design)
    scores, alone = result.as_dict(), None
    if unlabelled:
        alone = scores["accuracy_without_unlabelled"] = evaluation.without_unlabelled(
            result
        ).accuracy
    if predictions:
        write_table(result.predictions, predictions)
    if report or figures:
        from entrotex.report.evaluation_page import evaluation_figures, evaluation_page

        drawn = evaluation_figures(result)
        if report:
            names = ", ".join(source.absolute().name for source in sources)
            title = f"{names}, {classifier.recipe} recipe"
            write_page(evaluation_page(result, title, drawn, alone), report)
        if figures:
            _save_figures(drawn, figures)
    return Summary([*_lines(result, alone), *own_answers_note(result)], scores)


def _save_figures(figures: dict[str, Any], folder: Path) -> None:
    for name, figure in figures.items():
        with whole_file(folder / f"{name}.svg") as draft:
            figure.savefig(draft, metadata={"Creator": "entrotex", "Date": None})


def _lines(result: Evaluation, without_unlabelled: float | None) -> Iterator[str]:
    images = len(result.study.y)
    yield f"{images} images, {len(result.classes)} classes, {counted(len(result.splits), 'split')}"
    yield from (f"{heading}: {words}" for heading, words in result.method.items())
    yield ""
    yield f"Accuracy           {_percent(result.accuracy)} ± {result.std:.1%}"
    if without_unlabelled is not None:
        yield f"Without unlabelled {_percent(without_unlabelled)}"
    yield f"Balanced accuracy  {_percent(result.balanced_accuracy)} ± {result.balanced_std:.1%}"
    if (by_verdict := result.group_accuracy) is not None:
        yield f"Accuracy by group  {_percent(by_verdict)}, with one answer for each"
    yield f"Calibration error  {result.calibration_error:6.3f}"
    yield from untested_note(result.untested)
    yield from ("", " Share   Right  Status")
    for status, scores in result.statuses.items():
        yield f"{_percent(scores['share'])}  {_percent(scores['accuracy'])}  {status}"
    by_group = (result.accuracy_by_group or {}).items()
    if worst := sorted((share, name) for name, share in by_group if share < 1)[:WORST_GROUPS]:
        yield from ("", " Right  Worst groups")
        yield from (f"{_percent(share)}  {name}" for share, name in worst)
    yield from ("", "Recall  Class")
    yield from (f"{_percent(recall)}  {label}" for label, recall in result.recall.items())


def _percent(share: float) -> str:
    return f"{share:6.1%}" if share == share else "     -"
