"""Options that `train`, `predict` and `evaluate` share, and the way to a task's workflow."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

from entrotex.cli.cluster import connected
from entrotex.cli.options import machine_option, pixel_option
from entrotex.cli.terminal import progress_bar
from entrotex.errors import InputError

classifier_option = partial(typer.Option, rich_help_panel="Naming whole images")
segmenter_option = partial(typer.Option, rich_help_panel="Naming every pixel")
defect_option = partial(typer.Option, rich_help_panel="Finding defects")
split_option = partial(typer.Option, rich_help_panel="Splits")
output_option = partial(typer.Option, rich_help_panel="Outputs")

Sources = Annotated[
    list[Path],
    typer.Argument(
        help="Folders with one subfolder per class, or tables of path, label and optionally "
        "group, such as one that predict wrote. Where they differ, the last one holds. "
        "For the other tasks, images or folders of them."
    ),
]
Labels = Annotated[
    Path | None,
    segmenter_option(
        metavar="STROKES",
        help="Learn to name every pixel of the images, from strokes, full masks or polygons: one "
        "file, or a folder of files named like the images.",
    ),
]
Classes = Annotated[
    str | None,
    segmenter_option(
        metavar="NAMES",
        help="With --labels: names for the classes 1, 2, ..., as in water,town; or as in "
        "'#0000ff=water,#ff0000=town'; or a file with one on each line.",
    ),
]
ClassColumn = Annotated[
    str | None,
    segmenter_option(
        metavar="NAME", help="With --labels: the polygons' attribute for their class."
    ),
]
Ignore = Annotated[
    str | None,
    segmenter_option(
        metavar="LABEL",
        help="With --labels: the number or #rrggbb that is unlabelled, or none. "
        "[default: 0, or the canvas]",
    ),
]
Recipe = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="deep, best (slower), entropy (needs no weights), tsallis-cnn, "
        "tsallis-cnn-power-sum, gaussian-glcm or mr4. [default: deep]",
    ),
]
Backbone = Annotated[
    str | None,
    typer.Option(metavar="TIMM_NAME", help="Another network, such as resnet50.a1_in1k."),
]
Groups = Annotated[
    str | None,
    typer.Option(
        metavar="REGEX",
        help="Searched in each path below the folder. Its first capture, or else the match, names "
        "the leaf, patient or specimen, whose images are never split between training and test.",
    ),
]
Masks = Annotated[
    Path | None,
    pixel_option(
        "--mask",
        help="Look only where this is not zero: one file, or a folder of masks named like the "
        "images.",
    ),
]
ValueRange = Annotated[
    tuple[float, float] | None,
    pixel_option(
        metavar="LOW HIGH",
        help="Black and white in images of more than 8 bits. "
        "[default: the least and greatest in the training images]",
    ),
]
Weights = Annotated[
    Path | None,
    machine_option(
        metavar="FOLDER", help="Read TIMM_NAME.safetensors from here; download nothing."
    ),
]
Band = Annotated[
    list[int] | None,
    pixel_option(
        metavar="N", help="Use this band, counted from 1. May be repeated. [default: all]"
    ),
]
Good = Annotated[
    bool, defect_option("--good", help="The images are all good: learn to find defects in others.")
]
FalseAlarms = Annotated[
    float | None,
    defect_option(
        metavar="P",
        help="The share of good images that may be called defective. "
        "[default: 0.05, or the model's]",
    ),
]
Unlabelled = Annotated[
    list[Path] | None,
    classifier_option(metavar="FOLDER", help="Also learn from these images. May be repeated."),
]
MinProbability = Annotated[
    float | None,
    classifier_option(
        metavar="P", help="A less probable answer is unsure. [default: 0.8, or the model's]"
    ),
]
MaxNovelty = Annotated[
    float | None,
    classifier_option(
        metavar="X", help="A more novel image is unfamiliar. [default: 1, or the model's]"
    ),
]


def run_task(task: str, verb: str, *arguments: Any, **options: Any) -> Any:
    """Call a task's workflow with the options that were given. Refuse those that it lacks."""
    workflow = resolve_name(f"entrotex.workflows.{task}:{verb}")
    given = {name: value for name, value in options.items() if value is not None}
    if unused := sorted(given.keys() - signature(workflow).parameters):
        raise InputError(f"`{unused[0]}` does not apply where the task is '{task}'")
    return workflow(*arguments, **given)


@contextmanager
def machine(weights: Path | None, scheduler: str | None) -> Iterator[dict[str, Any]]:
    """The arguments that say where a workflow runs, and who watches it."""
    from entrotex.networks.settings import NetworkSettings

    with connected(scheduler), progress_bar() as monitor:
        yield {"network": NetworkSettings(weights and weights.absolute()), "monitor": monitor}
