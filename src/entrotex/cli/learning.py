"""Options that `train`, `predict` and `evaluate` share, and how they reach a task's workflow."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import click

from entrotex.cli import cluster
from entrotex.cli.reading import LOW_HIGH, reading, reading_of, region
from entrotex.cli.sections import Section, together
from entrotex.cli.terminal import progress_bar
from entrotex.errors import InputError

if TYPE_CHECKING:
    from entrotex.learn.inputs.samples import SampleFinder
    from entrotex.learn.model_file import SavedModel
    from entrotex.workflows.learning import Predictor

_MODELS = {
    "classify": "a classifier",
    "segment": "a segmenter",
    "defects": "a defect detector",
}

recipe = Section.MODEL.option(
    "--recipe",
    metavar="NAME",
    help="The features to use. deep uses pretrained networks, and entropy needs none. A classifier "
    "also takes best (slower), tsallis-cnn, tsallis-cnn-power-sum, gaussian-glcm or mr4. "
    "[default: deep]",
)
weights = Section.MACHINE.option(
    "--weights",
    type=Path,
    metavar="FOLDER",
    help="Read TIMM_NAME.safetensors from here; download nothing.",
)
runners_up = Section.CLASSIFIER.option(
    "--top",
    type=click.IntRange(1),
    metavar="N",
    help="Give the N most probable labels. [default: 1]",
)
min_size = Section.MODEL.option(
    "--min-size",
    metavar="SIZE",
    help="Leave out smaller objects and defects. Give pixels, or a size such as 0.5mm2 or 2mm.",
)
answering = together(
    Section.CLASSIFIER.option(
        "--min-probability",
        type=float,
        metavar="P",
        help="An answer with a lower probability is unsure. [default: the model's, or 0.8]",
    ),
    Section.MODEL.option(
        "--max-novelty",
        type=float,
        metavar="X",
        help="How unlike the training images an image or pixel may be before it is unfamiliar. "
        "[default: the model's, or 1]",
    ),
    Section.DETECTOR.option(
        "--false-alarms",
        type=float,
        metavar="P",
        help="The share of good images that may be called defective. "
        "[default: the model's, or 0.05]",
    ),
    Section.DETECTOR.option(
        "--threshold",
        type=float,
        metavar="SCORE",
        help="An image with a higher score has a defect. A threshold of 1 gives the rate of "
        "--false-alarms. [default: the model's, or 1]",
    ),
    Section.PIXELS.option(
        "--mask",
        "masks",
        type=Path,
        metavar="PATH",
        help="Use only the pixels where this mask is not zero. Give one file, or a folder of masks "
        "named like the images. If all training images share a mask, the model keeps it.",
    ),
    region,
    reading,
    weights,
    cluster.scheduler,
)
_segmenting = together(
    Section.SEGMENTER.option(
        "--labels",
        type=Path,
        metavar="STROKES",
        help="Learn to give every pixel a class, from strokes, full masks or polygons. Give one "
        "file, or a folder of files named like the images.",
    ),
    Section.SEGMENTER.option(
        "--classes",
        metavar="NAMES",
        help="Names for the classes 1, 2, ..., as in water,town; or as in "
        "'#0000ff=water,#ff0000=town'; or a file with one on each line.",
    ),
    Section.SEGMENTER.option(
        "--class-column", metavar="NAME", help="The attribute that holds a polygon's class."
    ),
    Section.SEGMENTER.option(
        "--ignore",
        metavar="LABEL",
        help="The number or #rrggbb that marks unlabelled pixels, or none if all are labelled. "
        "[default: 0, or the background]",
    ),
)
training = together(
    click.argument("sources", nargs=-1, required=True, type=Path, metavar="SOURCE..."),
    recipe,
    Section.MODEL.option(
        "--backbone", metavar="TIMM_NAME", help="Another network, such as resnet50.a1_in1k."
    ),
    Section.CLASSIFIER.option(
        "--unlabelled",
        multiple=True,
        type=Path,
        metavar="FOLDER",
        help="Also learn from these images, which have no labels. Repeatable.",
    ),
    _segmenting,
    Section.DETECTOR.option(
        "--good", is_flag=True, help="The images show good parts. Learn to find defects."
    ),
    Section.DETECTOR.option(
        "--defective",
        multiple=True,
        type=Path,
        metavar="FOLDER",
        help="Also learn from these defective images. Subfolders name the kinds. Repeatable.",
    ),
    Section.DETECTOR.option(
        "--defect-masks",
        type=Path,
        metavar="FOLDER",
        help="Where the defects are: masks named like the defective images.",
    ),
    min_size,
    Section.SPLITS.option(
        "--groups",
        metavar="REGEX",
        help="A pattern that finds the specimen in each path, such as 'tree(\\d+)'. The images of "
        "one specimen are never split between training and test.",
    ),
    Section.PIXELS.option(
        "--band",
        multiple=True,
        type=int,
        metavar="N",
        help="Use this band, counted from 1. Repeatable. [default: all]",
    ),
    Section.PIXELS.option(
        "--value-range",
        **LOW_HIGH,
        help="The values of black and white, for images of more than 8 bits. "
        "[default: the lowest and highest in training]",
    ),
    answering,
)


def task_of(good: bool, options: Mapping[str, Any]) -> str:
    return "defects" if good else "segment" if options["labels"] else "classify"


def run_training(task: str, workflow: str, sources: Sequence[Path], options: dict[str, Any]) -> Any:
    """Call a task's `training:train` or `evaluating:evaluate` with its estimator.

    Each option that was given goes to whichever of the two has a parameter of its name.
    """
    from entrotex.learn.tasks import TASKS

    if sources[0].suffix == ".model":
        raise InputError(f"{sources[0]} is a model; give labelled images, or apply it with predict")
    estimator, function = map(resolve_name, (TASKS[task], f"entrotex.workflows.{task}.{workflow}"))
    parameters, keywords = _distribute(
        task, options, *(signature(e).parameters for e in (estimator, function))
    )
    return function(estimator(**parameters), sources, finder_of(options), **keywords)


def predictor_of(saved: "SavedModel", options: Mapping[str, Any]) -> "Predictor":
    """Each option that was given changes the model, or goes to its task's predictor."""
    from entrotex.learn.tasks import restore_model
    from entrotex.workflows.learning import PREDICTORS

    model, kind = restore_model(saved, options["network"]), resolve_name(PREDICTORS[saved.task])
    changes, outputs = _distribute(saved.task, options, model.options, signature(kind).parameters)
    return kind(model.with_options(changes), **outputs)


def _distribute(
    task: str, options: Mapping[str, Any], *recipients: Container[str]
) -> list[dict[str, Any]]:
    """For each recipient, the given options that it takes. An option that none takes is refused."""
    from entrotex.io.reading import AS_SAVED

    given = {name: value for name, value in options.items() if _is_given(value)}
    shares = [
        {name: given[name] for name in given if name in recipient} for recipient in recipients
    ]
    if unused := sorted(
        given.keys() - {"masks", "region", "network"}.union(vars(AS_SAVED), *shares)
    ):
        raise InputError(f"`{unused[0]}` does not apply to {_MODELS[task]}")
    return shares


def finder_of(options: Mapping[str, Any]) -> "SampleFinder":
    from entrotex.learn.inputs.samples import SampleFinder

    region = None if options.get("labels") else options["region"]  # It then selects a label.
    return SampleFinder(options["masks"], region, reading_of(options))


def _is_given(value: object) -> bool:
    return value is not None and value is not False and value != ()


@contextmanager
def machine(weights: Path | None, scheduler: str | None) -> Iterator[dict[str, Any]]:
    """A workflow's `network` and `monitor` arguments, with any cluster connected."""
    from entrotex.networks.settings import NetworkSettings

    with cluster.connected(scheduler), progress_bar() as monitor:
        yield {"network": NetworkSettings(weights and weights.absolute()), "monitor": monitor}
