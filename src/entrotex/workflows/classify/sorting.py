"""Copy images into a folder for each label."""

import filecmp
import re
import shutil
from itertools import count
from pathlib import Path

from entrotex.io.output import make_folder
from entrotex.learn.classify.prediction import Prediction
from entrotex.learn.inputs.samples import Sample

MOST_NAME_LENGTH = 60
# What some file system forbids in a name, or takes for another folder.
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^[. ]|[. ]$|^$')


def sorted_copy(sample: Sample, answer: Prediction, folder: Path) -> None:
    """To LABEL/ if it is "ok", else to _unsure/LABEL/ or _unfamiliar/. Nothing is replaced."""
    label = _UNSAFE.sub("_", str(answer.label)[:MOST_NAME_LENGTH])
    below = {"ok": label, "unsure": f"_unsure/{label}", "unfamiliar": "_unfamiliar"}[answer.status]
    make_folder(folder / below)
    source = Path(sample.name)
    stem, dot, suffixes = source.name.partition(".")
    for number in count(1):
        target = (
            folder / below / (source.name if number == 1 else f"{stem}-{number}{dot}{suffixes}")
        )
        if not target.exists():
            draft = target.with_name(f".{target.name}.partial")
            shutil.copyfile(source, draft)
            draft.replace(target)
            return
        if filecmp.cmp(source, target, shallow=False):
            return
