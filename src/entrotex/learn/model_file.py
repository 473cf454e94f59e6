"""The model file: a NumPy .npz archive of arrays and one JSON text, with no pickle.

The JSON text, `model.npy`, holds the format version, the classes, the recipe with all its
settings, the value range, the hashes of the backbones' weights and the small learned values. The
learned arrays are named `head.NAME` and `familiarity.NAME`. The archive's checksums find damage.
"""

import json
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.errors import InputError
from entrotex.io.formats import reading
from entrotex.io.output import whole_file
from entrotex.learn.classify.familiarity import Familiarity
from entrotex.learn.classify.model import Model
from entrotex.learn.extraction.pipeline import Extraction
from entrotex.learn.inputs.augmentation import View
from entrotex.learn.inputs.eight_bit import checked_range
from entrotex.learn.recipes import RECIPES, Recipe

FORMAT_VERSION = 1
MAX_BYTES = 2**31


def write_model(path: str | Path, model: Model, classes: np.ndarray, parameters: dict) -> None:
    learned = {
        f"{owner}.{name}": value
        for owner in ("head", "familiarity")
        for name, value in vars(getattr(model, owner)).items()
        if _is_learned(name)
    }
    arrays = {name: value for name, value in learned.items() if isinstance(value, np.ndarray)}
    recipe = model.recipe
    description = {
        "format": FORMAT_VERSION,
        "classes": classes.tolist(),
        "parameters": {k: v for k, v in parameters.items() if not isinstance(v, Recipe)},
        "named_recipe": not isinstance(parameters["recipe"], Recipe),
        "extractors": [[_kind(each), each.parameters()] for each in recipe.extractors],
        "head": [_kind(model.head), model.head.get_params()],
        "views": [asdict(view) for view in recipe.views],
        "value_range": model.trained_with.value_range,
        "weights": model.trained_with.weights,
        "widths": model.widths,
        "used": model.used,
        "learned": {name: value for name, value in learned.items() if name not in arrays},
    }
    text = json.dumps(description, default=lambda number: number.tolist())
    with whole_file(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, array in ({"model": np.array(text.encode())} | arrays).items():
            with archive.open(f"{name}.npy", "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_model(path: str | Path) -> tuple[Model, np.ndarray, dict]:
    """The model, its classes, and the parameters of its classifier."""
    with reading(Path(path)):
        if Path(path).exists() and not Path(path).is_file():
            raise InputError(f"{path} is not a file; name a model that `entrotex train` wrote")
        file = Path(path).open("rb")  # noqa: SIM115
    try:
        with file, zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"it holds more than {MAX_BYTES // 2**30} GiB")
            arrays = {
                name.removesuffix(".npy"): _array(archive, name) for name in archive.namelist()
            }
        description = json.loads(arrays.pop("model").item())
        if description["format"] > FORMAT_VERSION:
            raise InputError(
                f"its format, {description['format']}, is newer than this entrotex's, "
                f"{FORMAT_VERSION}; upgrade entrotex"
            )
        model, classes, parameters = _assemble(description, arrays)
        extraction = model.extraction
    except InputError as error:
        raise InputError(f"cannot load the model {path}: {error}") from error
    except Exception as error:  # Damage can surface as any error of zipfile, NumPy or the head.
        raise InputError(f"{path} is damaged, or is not an entrotex model") from error
    extraction.check_weights()
    return model, classes, parameters


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # The checksum is tested only at the member's end.
            raise ValueError("an array is followed by other data")
    return array


def _assemble(description: dict, arrays: dict) -> tuple[Model, np.ndarray, dict]:
    extractors = tuple(_build(*each) for each in description["extractors"])
    owners = {"head": _build(*description["head"]), "familiarity": Familiarity()}
    for key, value in (description["learned"] | arrays).items():
        owner, name = key.split(".")
        if not _is_learned(name):
            raise ValueError(f"{name} is not learned")
        vars(owners[owner])[name] = value

    views = tuple(View(**view) for view in description["views"])
    recipe = Recipe(extractors, _build(*description["head"]), views)
    weights = {name: str(digest) for name, digest in description["weights"].items()}
    extraction = Extraction(extractors, checked_range(description["value_range"]), weights)
    if (
        sum(description["widths"]) != owners["head"].n_features_in_
        or min(description["widths"]) < 1
    ):
        raise ValueError("the widths do not fit the head")
    model = Model(recipe, extraction, description["widths"], description["used"], **owners)

    # Parts that do not fit together fail here, and not in the middle of a user's run.
    classes = np.array(description["classes"])
    (probabilities,) = model.judge(owners["familiarity"].mean_[None]).probabilities
    if probabilities.shape != classes.shape or not np.isfinite(probabilities).all():
        raise ValueError("the head does not fit the classes")
    given = description["parameters"]
    parameters = {
        "recipe": given["recipe"] if description["named_recipe"] else recipe,
        "backbone": given["backbone"],
        "value_range": checked_range(given["value_range"]),
    }
    return model, classes, parameters


def _is_learned(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _kinds() -> dict[str, type]:
    """The only classes that a file can name: the parts of the registered recipes."""
    parts = [part for recipe in RECIPES.values() for part in (*recipe.extractors, recipe.head)]
    return {type(part).__name__: type(part) for part in parts}


def _kind(part: Any) -> str:
    name = type(part).__name__
    if _kinds().get(name) is not type(part):
        raise InputError(f"a {name} cannot be saved until a recipe in RECIPES uses it")
    return name


def _build(kind: str, settings: dict) -> Any:
    if kind not in _kinds():
        raise InputError(f"it needs a {kind}, which this entrotex lacks; upgrade entrotex")
    return _kinds()[kind](
        **{k: tuple(v) if isinstance(v, list) else v for k, v in settings.items()}
    )
