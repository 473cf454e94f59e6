"""What a file's name says: its stem, and whether it calls itself a mask."""

import re
from collections.abc import Sequence
from pathlib import Path

from entrotex.io.formats import IMAGE_SUFFIXES, POLYGON_SUFFIXES, SHARED_SUFFIXES, is_folder
from entrotex.io.text import composed

_MASK_WORDS = (
    "masks?|labels?|seg|segmentations?|roi|rtstruct|gt|ground[-_ ]?truth"
    "|annotations?|scribbles?|strokes?"
)
_IMAGE_WORDS = "images?|imgs?"
_SUFFIXES = (*IMAGE_SUFFIXES, *SHARED_SUFFIXES, *POLYGON_SUFFIXES)
_SUFFIX = re.compile(f"(?:{'|'.join(map(re.escape, _SUFFIXES))})$")


def _affix(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|[-_. ])(?:{words})$|^(?:{words})[-_. ]")


_MASK_AFFIX = _affix(_MASK_WORDS)
_ANY_AFFIX = _affix(f"{_MASK_WORDS}|{_IMAGE_WORDS}")


def folded(name: str) -> str:
    return composed(name).casefold()


def short_name(path: Path) -> str:
    """What its outputs are called. Neither a series' folder nor a UID ends in a suffix.

    >>> short_name(Path("CT.nii.gz")), short_name(Path("1.2.840.1"))
    ('CT', '1.2.840.1')
    """
    if is_folder(path) or path.suffix[1:].isdigit():
        return path.name
    return Path(path.name.removesuffix(".gz")).stem


def stem(path: Path) -> str:
    return _SUFFIX.sub("", folded(path.name))


def bare_stem(path: Path) -> str:
    """What an image and its mask have in common.

    >>> [bare_stem(Path(name)) for name in ("A1.JPG", "a1.jpg.png", "a1_image_mask.nii.gz")]
    ['a1', 'a1', 'a1']
    """
    return _ANY_AFFIX.sub("", _SUFFIX.sub("", _ANY_AFFIX.sub("", stem(path))))


def is_named_as_mask(path: Path) -> bool:
    return bool(_MASK_AFFIX.search(stem(path)))


def is_mask_folder(name: str) -> bool:
    return bool(re.fullmatch(_MASK_WORDS, folded(name)))


def is_image_folder(name: str) -> bool:
    return bool(re.fullmatch(_IMAGE_WORDS, folded(name)))


def masks_among(paths: Sequence[Path]) -> set[Path]:
    """The files that are named as another's mask: `x_mask.png` or `masks/x.png` by `x.png`."""

    def subject(path: Path) -> tuple[Path, str]:
        sorted_apart = is_mask_folder(path.parent.name) or is_image_folder(path.parent.name)
        return path.parent.parent if sorted_apart else path.parent, bare_stem(path)

    named = {path for path in paths if is_named_as_mask(path) or is_mask_folder(path.parent.name)}
    images = {subject(path) for path in paths if path not in named} if named else set()
    return {path for path in named if subject(path) in images}
