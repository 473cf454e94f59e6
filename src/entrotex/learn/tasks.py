"""The tasks that a model can be for, and loading a model of any of them."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from entrotex.errors import InputError
from entrotex.learn.model_file import SavedModel, read_model
from entrotex.networks.settings import NetworkSettings

# Each one's estimator. Its workflows are in the module `entrotex.workflows.TASK`.
TASKS = {
    "classify": "entrotex.learn.classify.classifier:TextureClassifier",
    "defects": "entrotex.learn.defects.detector:DefectDetector",
    "segment": "entrotex.learn.segment.segmenter:TextureSegmenter",
}


def load(path: str | Path, network: NetworkSettings | None = None) -> Any:
    """Read a saved model of any task. Doing so runs no code from the file.

    Parameters
    ----------
    path : str or Path
        A file that `entrotex train` or an estimator's `save` wrote, in any release.
    network : NetworkSettings, optional
        Where the weights are, and on which device they run.

    Returns
    -------
    The fitted estimator of the file's task.
    """
    saved = read_known_model(path)
    return resolve_name(TASKS[saved.task]).from_saved(saved, network)


def read_known_model(path: str | Path) -> SavedModel:
    saved = read_model(path)
    if saved.task not in TASKS:
        raise InputError(f"{path} is a model for the task {saved.task!r}; upgrade entrotex")
    return saved
