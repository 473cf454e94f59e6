"""Copy images into a folder for each label, once each, and replace nothing."""

import re
import shutil
from itertools import count
from pathlib import Path

from entrotex.io.folders import content_digest
from entrotex.io.output import make_folder
from entrotex.io.sources import Source
from entrotex.learn.classify.prediction import Prediction

MOST_NAME_LENGTH = 60
# What some file system forbids in a name, or takes for another folder.
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^[. ]|[. ]$|^$')

# The number under which the files with these digests lie.
Numbers = dict[tuple[bytes, ...], int]


def folder_name(label: object) -> str:
    return _UNSAFE.sub("_", str(label)[:MOST_NAME_LENGTH])


def folder_for(answer: Prediction) -> str:
    label = folder_name(answer.label)
    return {"ok": label, "unsure": f"_unsure/{label}", "unfamiliar": "_unfamiliar"}[answer.status]


def copy_once(image: Source, folder: Path, numbers: Numbers) -> None:
    """Under its own name, or else with a number. Nothing is replaced.

    `numbers` keeps what each number of this name holds, for thousands of images may share one.
    """
    home = image.name.parent.resolve()
    found = (part.parent.resolve() / part.name for part in image.parts())
    names = [*dict.fromkeys(part.relative_to(home) for part in found if part.is_relative_to(home))]
    wanted = tuple(content_digest(home / name) for name in names)
    for number in count(numbers.get(wanted, len(numbers) + 1)):
        targets = [folder / each for each in _numbered(names, image.name.name, number)]
        held = tuple(
            content_digest(target) if target.exists() else digest
            for target, digest in zip(targets, wanted, strict=True)
        )
        numbers[held] = number
        if held == wanted:
            break
    for name, target in zip(names, targets, strict=True):
        if not target.exists():
            _copy(home / name, target)


def _numbered(parts: list[Path], name: str, number: int) -> list[Path]:
    """Several files refer to each other by name, so their number is that of a subfolder."""
    if number == 1:
        return parts
    stem, dot, suffixes = name.partition(".")
    if len(parts) == 1:
        return [Path(f"{stem}-{number}{dot}{suffixes}")]
    return [f"{stem}-{number}" / part for part in parts]


def _copy(source: Path, target: Path) -> None:
    make_folder(target.parent)
    draft = target.with_name(f".{target.name}.partial")
    if source.is_dir():
        shutil.copytree(source, draft, dirs_exist_ok=True)
    else:
        shutil.copyfile(source, draft)
    draft.replace(target)
