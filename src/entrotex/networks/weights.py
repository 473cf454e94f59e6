"""Where a backbone's weights are, and what they hash to."""

import hashlib
import os
import re
import time
from functools import cache
from pathlib import Path

from entrotex.errors import InputError
from entrotex.networks.kept import kept
from entrotex.networks.pytorch import import_timm
from entrotex.networks.settings import DEFAULT_SETTINGS, NetworkSettings

FILE_NAME = "model.safetensors"
# A model file names its weights by their hash, so a new upload must not take their place.
REVISIONS = {
    "vit_small_patch14_dinov2.lvd142m": "4610ca143709d58a633b6397a74412c2c3842454",
    "vit_base_patch14_dinov2.lvd142m": "4685c99dabffe5affac90bd99dbffd25801ae58d",
    "convnext_tiny.fb_in22k": "342f2588bb2ea79d793d0712c9be16ec6ae0149a",
    "resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
    "vgg16.tv_in1k": "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
}
CLOCK_TICK_SECONDS = 2  # The coarsest that file systems have. Two changes within it look as one.


def weights_file(name: str, settings: NetworkSettings = DEFAULT_SETTINGS) -> Path:
    """The weights of a timm model: from the folder in the settings, or else the model hub."""
    # The name may come from a model file, so it must not be able to point at a path or a URL.
    if not re.fullmatch(r"\w+(\.\w[\w-]*)?", name):
        raise InputError(f"backbone {name!r} is not a timm model name such as resnet50.a1_in1k")
    folder = settings.on_this_machine().weights
    return _from_folder(name, Path(folder)) if folder else _from_hub(name)


def weights_hash(name: str, settings: NetworkSettings = DEFAULT_SETTINGS) -> str:
    """The SHA-256 of the weights file. It is read only if it has changed since the last run."""
    path = weights_file(name, settings)
    status = path.stat()
    state = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    if 0 <= time.time() - max(status.st_mtime, status.st_ctime) < CLOCK_TICK_SECONDS:
        return _sha256(path)
    return _kept_sha256(name, path, state)


def damaged_weights(name: str, path: Path) -> InputError:
    return InputError(f"{path} is damaged, or is not the weights of {name}")


@cache
def _kept_sha256(name: str, path: Path, state: str) -> str:
    place = hashlib.sha256(os.fsencode(path.absolute())).hexdigest()
    return kept(f"{name}/sha256", f"{place} {state}", lambda: _sha256(path).encode()).decode()


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _from_folder(name: str, folder: Path) -> Path:
    for path in (folder / f"{name}.safetensors", folder / name / FILE_NAME):
        if path.is_file():
            return path
    raise InputError(f"{folder} has no {name}.safetensors; {_remedy(name)}")


@cache
def _from_hub(name: str) -> Path:
    """The hub is asked only for what its cache lacks."""
    from huggingface_hub.constants import HF_HUB_CACHE

    revision = REVISIONS.get(name)
    if revision is None:
        return _download(name, _repository(name), "main")
    # The cache's layout is documented, and the hub's client is slow to import.
    cached = Path(HF_HUB_CACHE, f"models--timm--{name}", "snapshots", revision, FILE_NAME)
    return cached if cached.is_file() else _download(name, f"timm/{name}", revision)


def _download(name: str, repository: str, revision: str) -> Path:
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(repository, FILE_NAME, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hub.hf_hub_download(repository, FILE_NAME, revision=revision))
    except Exception as error:  # The hub's client has no one base class for its failures.
        raise InputError(
            f"cannot download the weights of {name} ({type(error).__name__}); "
            f"{_remedy(name)}, or use the entropy recipe, which needs none"
        ) from error


def _repository(name: str) -> str:
    timm = import_timm(name)
    if not timm.list_pretrained(name if "." in name else f"{name}.*"):
        raise InputError(f"timm has no weights named {name}; see timm.list_pretrained()")
    return timm.get_pretrained_cfg(name).hf_hub_id or f"timm/{name}"


def _remedy(name: str) -> str:
    return (
        f"save huggingface.co/timm/{name}'s {FILE_NAME} as {name}.safetensors "
        "in a folder named by `weights` or ENTROTEX_WEIGHTS"
    )
