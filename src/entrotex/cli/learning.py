"""Options that `train`, `predict` and `evaluate` share, and the way to a task's workflow."""

from collections.abc import Iterator
from contextlib import contextmanager
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

from entrotex.cli.cluster import connected
from entrotex.cli.sections import Section
from entrotex.cli.terminal import progress_bar
from entrotex.errors import InputError

_MODELS = {
    "classify": "a model that names whole images",
    "segment": "a model that names every pixel",
    "defects": "a model that finds defects",
}

Sources = Annotated[
    list[Path],
    typer.Argument(
        metavar="SOURCE...",
        help="Folders with one subfolder per class, or tables of path, label and optionally "
        "group, such as one that predict wrote. Where they differ, the last one holds. "
        "For the other tasks, images or folders of them.",
    ),
]
Labels = Annotated[
    Path | None,
    Section.SEGMENTER.option(
        metavar="STROKES",
        help="Learn to name every pixel of the images, from strokes, full masks or polygons: one "
        "file, or a folder of files named like the images.",
    ),
]
Classes = Annotated[
    str | None,
    Section.SEGMENTER.option(
        metavar="NAMES",
        help="With --labels: names for the classes 1, 2, ..., as in water,town; or as in "
        "'#0000ff=water,#ff0000=town'; or a file with one on each line.",
    ),
]
ClassColumn = Annotated[
    str | None,
    Section.SEGMENTER.option(
        metavar="NAME", help="With --labels: the polygons' attribute for their class."
    ),
]
Ignore = Annotated[
    str | None,
    Section.SEGMENTER.option(
        metavar="LABEL",
        help="With --labels: the number or #rrggbb that is unlabelled, or none. "
        "[default: 0, or the canvas]",
    ),
]
Recipe = Annotated[
    str | None,
    Section.MODEL.option(
        metavar="NAME",
        help="deep, or entropy, which needs no weights. To name whole images also best (slower), "
        "tsallis-cnn, tsallis-cnn-power-sum, gaussian-glcm or mr4. [default: deep]",
    ),
]
Backbone = Annotated[
    str | None,
    Section.MODEL.option(metavar="TIMM_NAME", help="Another network, such as resnet50.a1_in1k."),
]
Groups = Annotated[
    str | None,
    Section.SPLITS.option(
        metavar="REGEX",
        help="Searched in each path below the folder. Its first capture, or else the match, names "
        "the leaf, patient or specimen, whose images are never split between training and test.",
    ),
]
Masks = Annotated[
    Path | None,
    Section.PIXELS.option(
        "--mask",
        metavar="PATH",
        help="Look only where this is not zero: one file, or a folder of masks named like the "
        "images.",
    ),
]
ValueRange = Annotated[
    tuple[float, float] | None,
    Section.PIXELS.option(
        metavar="LOW HIGH",
        help="Black and white in images of more than 8 bits. "
        "[default: the least and greatest in the training images]",
    ),
]
Weights = Annotated[
    Path | None,
    Section.MACHINE.option(
        metavar="FOLDER", help="Read TIMM_NAME.safetensors from here; download nothing."
    ),
]
Band = Annotated[
    list[int] | None,
    Section.PIXELS.option(
        metavar="N", help="Use this band, counted from 1. Repeats. [default: all]"
    ),
]
Good = Annotated[
    bool,
    Section.DETECTOR.option(
        "--good", help="The images are all good: learn to find defects in others."
    ),
]
FalseAlarms = Annotated[
    float | None,
    Section.DETECTOR.option(
        metavar="P",
        help="The share of good images that may be called defective. "
        "[default: 0.05, or the model's]",
    ),
]
Unlabelled = Annotated[
    list[Path] | None,
    Section.CLASSIFIER.option(metavar="FOLDER", help="Also learn from these images. Repeats."),
]
MinProbability = Annotated[
    float | None,
    Section.CLASSIFIER.option(
        metavar="P", help="A less probable answer is unsure. [default: 0.8, or the model's]"
    ),
]
MaxNovelty = Annotated[
    float | None,
    Section.CLASSIFIER.option(
        metavar="X", help="A more novel image is unfamiliar. [default: 1, or the model's]"
    ),
]


def task_of(good: bool, labels: Path | None) -> str:
    return "defects" if good else "segment" if labels else "classify"


def run_task(task: str, verb: str, *arguments: Any, **options: Any) -> Any:
    """Call a task's workflow with the options that were given. Refuse those that it lacks."""
    workflow = resolve_name(f"entrotex.workflows.{task}:{verb}")
    given = {name: value for name, value in options.items() if value is not None}
    if unused := sorted(given.keys() - signature(workflow).parameters):
        raise InputError(f"`{unused[0]}` does not apply to {_MODELS[task]}")
    return workflow(*arguments, **given)


@contextmanager
def machine(weights: Path | None, scheduler: str | None) -> Iterator[dict[str, Any]]:
    """The arguments that say where a workflow runs, and who watches it."""
    from entrotex.networks.settings import NetworkSettings

    with connected(scheduler), progress_bar() as monitor:
        yield {"network": NetworkSettings(weights and weights.absolute()), "monitor": monitor}
