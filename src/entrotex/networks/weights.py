"""Where a backbone's weights are and what they hash to, without importing PyTorch."""

import hashlib
import os
import re
from functools import cache
from pathlib import Path

from entrotex.errors import InputError

FILE_NAME = "model.safetensors"


def weights_file(name: str) -> Path:
    """The weights of a timm model: from the folder in ENTROTEX_WEIGHTS, or else the model hub."""
    # The name may come from a model file, so it must not be able to point at a path or a URL.
    if not re.fullmatch(r"\w+(\.\w[\w-]*)?", name):
        raise InputError(f"backbone {name!r} is not a timm model name such as resnet50.a1_in1k")
    folder = os.environ.get("ENTROTEX_WEIGHTS")
    return _from_folder(name, Path(folder)) if folder else _from_hub(name)


def weights_hash(name: str) -> str:
    path = weights_file(name)
    return _sha256(path, path.stat().st_mtime_ns)


def check_known(name: str) -> None:
    import timm

    if not timm.is_model(name):
        raise InputError(f"timm has no model named {name}; see timm.list_pretrained()")


def _from_folder(name: str, folder: Path) -> Path:
    for path in (folder / f"{name}.safetensors", folder / name / FILE_NAME):
        if path.is_file():
            return path
    raise InputError(f"{folder} has no {name}.safetensors; {_remedy(name)}")


@cache
def _from_hub(name: str) -> Path:
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(f"timm/{name}", FILE_NAME)
    if isinstance(cached, str):
        return Path(cached)

    import timm

    check_known(name)
    if not timm.list_pretrained(name if "." in name else f"{name}.*"):
        raise InputError(f"timm has no weights named {name}; see timm.list_pretrained()")
    config = timm.get_pretrained_cfg(name)
    try:
        return Path(hub.hf_hub_download(config.hf_hub_id or f"timm/{name}", FILE_NAME))
    except Exception as error:  # The hub's client has no one base class for its failures.
        raise InputError(
            f"cannot download the weights of {name} ({type(error).__name__}); "
            f"{_remedy(name)}, or use the entropy recipe, which needs none"
        ) from error


def _remedy(name: str) -> str:
    return (
        f"save huggingface.co/timm/{name}'s {FILE_NAME} as {name}.safetensors "
        "in a folder named by --weights or ENTROTEX_WEIGHTS"
    )


@cache
def _sha256(path: Path, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
