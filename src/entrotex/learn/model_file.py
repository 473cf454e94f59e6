"""The model file: a NumPy .npz archive of arrays and one JSON text, with no pickle.

The JSON text, `model.npy`, holds the `format`, the `task`, the estimator's `parameters` and its
learned `state`. Where the state has an array, the text has {"$array": NAME}, and the archive has
NAME.npy. The archive's checksums find damage.
"""

import json
import math
import zipfile
from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.errors import InputError
from entrotex.io.formats import read_errors
from entrotex.io.output import check_target, whole_file

FORMAT_VERSION = 3
MAX_BYTES, MAX_TEXT_BYTES = 2**31, 2**27
MAX_MAGNITUDE = 1e9  # Far above any number that is learned. Larger ones would overflow.
ARRAY = "$array"


@dataclass(frozen=True)
class SavedModel:
    """What a file holds, in the terms of the current format."""

    path: Path
    task: str
    parameters: dict[str, Any]
    state: dict[str, Any]


def write_model(path: str | Path, task: str, parameters: dict, state: dict) -> None:
    """`state` is any nesting of dicts, lists, JSON values and arrays."""
    arrays: dict[str, np.ndarray] = {}

    def encoded(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, range | Set) or hasattr(value, "to_list"):  # As a Series has
            return list(value)
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            raise InputError(f"a model file holds arrays and JSON, not a {type(value).__name__}")
        arrays[name := f"array{len(arrays)}"] = value
        return {ARRAY: name}

    content = {"format": FORMAT_VERSION, "task": task, "parameters": parameters, "state": state}
    text = json.dumps(content, default=encoded)
    _check_size(len(text), sum(array.nbytes for array in arrays.values()))
    check_target(path, kind="model")
    with whole_file(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, array in ({"model": np.array(text.encode())} | arrays).items():
            with archive.open(f"{name}.npy", "w") as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_model(path: str | Path) -> SavedModel:
    path = Path(path)
    with read_errors(path):
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file; name a model that `entrotex train` wrote")
        file = path.open("rb")
    with file, loading(path), zipfile.ZipFile(file) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        _check_size(sizes.pop("model.npy"), sum(sizes.values()))
        arrays = {name.removesuffix(".npy"): _array(archive, name) for name in archive.namelist()}
        content = json.loads(
            arrays.pop("model").item(),
            object_hook=lambda node: arrays[node[ARRAY]] if node.keys() == {ARRAY} else node,
        )
        if content["format"] > FORMAT_VERSION:
            raise InputError(
                f"its format, {content['format']}, is newer than this entrotex's, "
                f"{FORMAT_VERSION}; upgrade entrotex"
            )
        if content["format"] < FORMAT_VERSION:
            from entrotex.learn.legacy.migration import migrated

            content = migrated(content, arrays)
        return SavedModel(path, str(content["task"]), {**content["parameters"]}, content["state"])


@contextmanager
def loading(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong in making a model of a file into one line that names the file."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError as error:
        raise InputError(f"cannot load the model {path}: {error}") from error
    except MemoryError:
        raise
    except Exception as error:  # Damage can surface as any error of zipfile, NumPy or a head.
        raise InputError(f"{path} is damaged, or is not an entrotex model") from error


def with_tuples(options: dict[str, Any]) -> dict[str, Any]:
    """With tuples in place of the lists that JSON made of them."""
    return {name: tuple(each) if isinstance(each, list) else each for name, each in options.items()}


def check_magnitudes(state: Any) -> None:
    """Raise ValueError unless all the numbers in a part of a model's state are moderate."""
    if isinstance(state, dict | list | tuple):
        for part in state.values() if isinstance(state, dict) else state:
            check_magnitudes(part)
    elif not np.all(np.abs(np.asarray(state, float)) < MAX_MAGNITUDE):
        raise ValueError("its numbers are out of range")


def _check_size(text: int, arrays: int) -> None:
    if text > MAX_TEXT_BYTES or text + arrays > MAX_BYTES:
        raise InputError(
            f"the model holds more than the limit of {MAX_BYTES // 2**30} GiB, "
            f"or of {MAX_TEXT_BYTES // 2**20} MiB of text"
        )


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        # NumPy would set aside whatever memory the header asks for.
        is_short = np.lib.format.read_magic(member) == (1, 0)
        read_header = (
            np.lib.format.read_array_header_1_0 if is_short else np.lib.format.read_array_header_2_0
        )
        shape, _, dtype = read_header(member)
        if member.tell() + math.prod(shape) * dtype.itemsize != archive.getinfo(name).file_size:
            raise ValueError("an array has another size than its header says")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)
