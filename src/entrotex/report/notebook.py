"""How a notebook shows a fitted model or a result: a short summary beside a picture."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from entrotex.errors import InputError
from entrotex.io.stores.classes import Colour, class_colours
from entrotex.learn.class_maps.segmentation import Segmentation
from entrotex.learn.classify.classifier import TextureClassifier
from entrotex.learn.classify.prediction import Prediction
from entrotex.learn.classify.scores import Evaluation
from entrotex.learn.defects.detector import DefectDetector
from entrotex.learn.defects.finding import Finding
from entrotex.learn.inputs.planes import plane_of
from entrotex.learn.pipeline import Result
from entrotex.learn.segment.segmenter import TextureSegmenter
from entrotex.report.class_maps_page import overlaid
from entrotex.report.confusion import draw_confusion
from entrotex.report.defects_page import marked
from entrotex.report.overlay import preview
from entrotex.report.page import embed, render_page, thumbnail
from entrotex.wording import counted

SIDE = 440  # Of a picture, in pixels
MOST_ENTRIES, MOST_PROBABLE, MOST_DEFECTS = 12, 5, 5
BLUE, GREY = (0, 114, 178), (200, 200, 200)


class Entry(NamedTuple):
    """A class, with a bar for its `share`."""

    name: str
    colour: Colour = BLUE
    share: float | None = None


class Card(NamedTuple):
    """Facts that are None are left out. `picture` is a data address."""

    title: str
    facts: Mapping[str, Any]
    entries: Sequence[Entry] = ()
    picture: str | None = None
    caption: str = ""


def html(shown: Any) -> str:
    """A part of a page, in which users' text stays text."""
    if isinstance(shown, Result) and shown.status == "error":
        card = Card("No answer", _verdict(shown))
    else:
        card = _card(shown)
    return render_page("card.html", **card._asdict(), side=SIDE, most=MOST_ENTRIES)


@singledispatch
def _card(shown: Any) -> Card:
    """For the model or the result of a task that has no card of its own."""
    return Card(repr(shown), {})


@_card.register
def _classifier(classifier: TextureClassifier) -> Card:
    model = classifier.model_
    colours = class_colours(range(len(model.classes)))
    entries = [Entry(str(name), colours[at]) for at, name in enumerate(model.classes)]
    # The first view of each image that the model remembers. Older files lack their classes.
    known = model.novelty
    firsts = np.unique(known.origins, return_index=True)[1]
    labels = known.labels
    tints = [GREY] if labels is None else [colours[label] for label in labels[firsts]]
    rows = known.examples[firsts].astype(np.float32)
    rows -= rows.mean(axis=0)
    points = np.pad(rows @ np.linalg.svd(rows, full_matrices=False)[2][:2].T, [(0, 0), (0, 1)])
    figure, axes = _figure()
    axes.scatter(
        points[:, 0], points[:, 1], s=np.clip(2000 / len(rows), 6, 40), c=np.divide(tints, 255)
    )
    axes.set(xticks=[], yticks=[])
    caption = "The training images, on the first two principal axes of their features"
    title = f"Classifier of {counted(len(entries), 'class')}"
    return Card(title, _training(classifier), entries, embed(figure), caption)


@_card.register
def _segmenter(segmenter: TextureSegmenter) -> Card:
    legend, experts = segmenter.model_.legend, getattr(segmenter.model_, "experts", None)
    title = f"Segmenter of {counted(len(legend), 'class')}"
    card = Card(title, _training(segmenter), [*map(Entry, legend.names, legend.colours)])
    if not experts:
        return card
    figure, axes = _figure(height=0.7 + 0.35 * len(experts))
    shares = 100 * np.divide([*experts.values()], sum(experts.values()))
    axes.barh([*experts], shares, color=np.divide(BLUE, 255))
    axes.set(xlim=(0, 100), xlabel="Weight, in %")
    return card._replace(picture=embed(figure), caption="Which features decide the classes")


@_card.register
def _detector(detector: DefectDetector) -> Card:
    model = detector.model_.with_options(detector.get_params(deep=False))
    scores = np.sort(model.calibration.relative_scores(model.false_alarms))
    figure, axes = _figure(height=2.4)
    axes.plot(np.arange(1, len(scores) + 1), scores, "o", color=np.divide(BLUE, 255), markersize=4)
    axes.axhline(model.threshold, color="firebrick")
    axes.set(xticks=[], ylabel="Score", ylim=(0, None))
    facts = _training(detector) | {"Minimum size": model.min_size}
    if model.threshold == 1:
        facts["Stated false alarms"] = f"{100 * model.false_alarms:g}%"
    title = f"Detector of defects, from {counted(len(scores), 'good image')}"
    caption = "The good images, each scored as if it were new, and the threshold"
    return Card(title, facts, (), embed(figure), caption)


@_card.register
def _evaluation(evaluation: Evaluation) -> Card:
    facts = {
        "95% interval": "{:.1%} to {:.1%}".format(*evaluation.interval),
        "Balanced accuracy": f"{evaluation.balanced_accuracy:.1%}",
        "Tests": f"{len(evaluation.tests):,}, in {counted(len(evaluation.splits), 'split')}",
        "Untested classes": ", ".join(map(str, evaluation.untested)) or None,
        "Recall": "the lowest first",
    }
    tested = [(share, str(name)) for name, share in evaluation.recall.items() if share >= 0]
    entries = [Entry(name, share=share) for share, name in sorted(tested)]
    figure, axes = _figure(height=4)
    draw_confusion(axes, evaluation.confusion, evaluation.classes)
    title = f"Accuracy {evaluation.accuracy:.1%} ± {evaluation.std:.1%}"
    return Card(title, facts, entries, embed(figure), "The answers, in % of each true class")


@_card.register
def _prediction(prediction: Prediction) -> Card:
    origin, order = prediction.origin, np.argsort(-prediction.probabilities)[:MOST_PROBABLE]
    entries = [Entry(str(prediction.label), share=prediction.probability)]
    if origin:
        entries = [
            Entry(str(origin.classes[at]), BLUE, prediction.probabilities[at]) for at in order
        ]
    facts = _verdict(prediction) | {"Novelty": f"{prediction.novelty:.2f}"}
    pixels = _pixels(prediction)
    picture = None if pixels is None else thumbnail(_fitted(pixels), SIDE // 2)
    return Card(str(prediction.label), facts, entries, picture, _name(prediction))


@_card.register
def _segmentation(result: Segmentation) -> Card:
    legend, labels, unfamiliar = result.legend, result.labels, result.unfamiliar
    if legend is None or labels is None or unfamiliar is None:
        return Card("Class map", _verdict(result))
    shares = [result.shares[name] for name in legend.names]
    hatched = unfamiliar.sum() / np.count_nonzero(labels)
    facts = _verdict(result) | {"Unfamiliar (hatched)": f"{hatched:.1%}"}
    index = len(labels) // 2 if labels.ndim == 3 else None
    # In grey, so that the classes keep the colours of the legend.
    pixels = _underlay(result, labels.shape, index).mean(axis=2, keepdims=True)
    pixels = pixels.astype(np.uint8).repeat(3, axis=2)
    down, across = (
        ((np.arange(side) + 0.5) * size / side).astype(int)
        for side, size in zip(pixels.shape[:2], labels.shape[-2:], strict=True)
    )
    planes = (each if index is None else each[index] for each in (labels, unfamiliar))
    picture = overlaid(pixels, legend, *(plane[np.ix_(down, across)] for plane in planes))
    title = f"Class map of {' x '.join(map(str, labels.shape))}"
    entries = [*map(Entry, legend.names, legend.colours, shares)]
    return Card(title, facts, entries, thumbnail(picture, SIDE), _name(result, index))


@_card.register
def _finding(finding: Finding) -> Card:
    facts = _verdict(finding) | {"Score": f"{finding.score:.2f}"}
    rows = finding.objects[:MOST_DEFECTS].rows() if finding.objects else []
    facts |= {f"Defect {row['object']}": _described(row) for row in rows}
    card = Card(counted(len(finding.defects), "defect"), facts)
    if finding.heat is None:
        return card
    index = finding.worst_slice if len(finding.heat.shape) == 3 else None
    threshold = finding.origin.threshold if finding.origin else 1
    picture = marked(_underlay(finding, finding.heat.shape, index), finding, threshold)
    return card._replace(picture=thumbnail(picture, SIDE), caption=_name(finding, index))


def _described(row: dict[str, Any]) -> str:
    size, power = (row["area"], "²") if row["volume"] is None else (row["volume"], "³")
    unit = "px" if row["unit"] == "pixel" else row["unit"]
    kind = "" if row["class"] == "defect" else f"{row['class']}, "
    return f"{kind}{row['length']:.4g} {unit} long, {size:.6g} {unit}{power}"


def _training(estimator: Any) -> dict[str, Any]:
    recipe = estimator.recipe if isinstance(estimator.recipe, str) else "your own"
    return {"Recipe": recipe, "Input": estimator.model_.profile.describe()}


def _verdict(result: Result) -> dict[str, Any]:
    return {"Status": result.status, "Reason": result.reason}


def _name(result: Result, index: int | None = None) -> str:
    sample = result.origin and result.origin.sample
    parts: Iterable[Any] = sample and sample.name, index is not None and f"slice {index + 1}"
    return ", ".join(filter(None, parts))


def _pixels(result: Result, index: int | None = None) -> np.ndarray | None:
    """The image as the model saw it. None unless it is still there."""
    if origin := result.origin:
        with suppress(InputError):
            if origin.sample:
                image = origin.profile.open(origin.sample, not isinstance(result, Prediction))
                conversion = origin.profile.conversion(image.statistics)
                return preview(plane_of(image.original, index or 0), conversion, SIDE)
    return None


def _underlay(result: Result, shape: tuple[int, ...], index: int | None) -> np.ndarray:
    pixels = _pixels(result, index)
    return _fitted(np.uint8([[GREY]]) if pixels is None else pixels, shape[-2:])  # type: ignore[arg-type]


def _fitted(pixels: np.ndarray, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """Resized to a picture's `SIDE`, in the proportions of this shape or of their own."""
    shape = shape or pixels.shape[:2]
    height, width = (max(round(size * SIDE / max(shape)), 1) for size in shape)
    return np.asarray(PIL.Image.fromarray(pixels).resize((width, height)))


def _figure(height: float = 3) -> tuple[Figure, Axes]:
    figure = Figure((4.4, height), layout="constrained")
    return figure, figure.subplots()
