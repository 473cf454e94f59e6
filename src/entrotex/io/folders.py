"""Find the images in folders."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from entrotex.errors import InputError
from entrotex.io.formats import FOREIGN_SUFFIXES, IMAGE_SUFFIXES, identify

# Made by operating systems and tools. They hold thumbnails and copies, not the user's images.
_JUNK = {"__macosx", "@eadir", "$recycle.bin", "system volume information", "thumbs.db", "dicomdir"}
_SIDECARS = (".ovr", ".msk", ".thm", ".partial")


def find_images(paths: Iterable[str | Path]) -> list[Path]:
    """The files as given, and the images at any depth in the folders, sorted by name.

    A file in a folder counts if its suffix or its first bytes are an image's. So a damaged image
    is listed, and reading it says what is wrong. The same goes for a path that does not exist, a
    folder that cannot be read, and a given folder without images, unless there is nothing else.
    """
    found = [image for path in map(Path, paths) for image in images_at(path) or [path]]
    if found and all(map(os.path.isdir, found)):
        raise folder_fault(found[0])
    return found


def images_at(path: Path, suffixes: tuple[str, ...] = ()) -> list[Path]:
    """A file itself, or what a folder holds: its images, its files with other `suffixes`, and its
    folders that cannot be read."""
    if not os.path.isdir(path):  # noqa: PTH112  (never raises)
        return [path]
    return list(_walk(path, IMAGE_SUFFIXES + FOREIGN_SUFFIXES + suffixes))


def folder_fault(folder: Path) -> InputError:
    """Why a folder gave no images."""
    try:
        os.scandir(folder).close()
    except OSError as error:
        return InputError(f"cannot read {folder}: {error.strerror}")
    return InputError(f"{folder} is a folder that holds no images")


def is_junk(name: str) -> bool:
    return name.lower() in _JUNK or name.startswith("._") or name.lower().endswith(_SIDECARS)


def _walk(folder: Path, suffixes: tuple[str, ...], above: tuple[Path, ...] = ()) -> Iterator[Path]:
    real = folder.resolve()
    # A link to a folder that holds this one would list everything again, without end.
    if any(visited.is_relative_to(real) for visited in above):
        return
    try:
        names = sorted(path.name for path in folder.iterdir() if not is_junk(path.name))
    except OSError:
        yield folder
        return
    for name in names:
        path = folder / name
        if os.path.isdir(path):  # noqa: PTH112
            if not name.startswith("."):
                yield from _walk(path, suffixes, (*above, real))
        elif name.lower().endswith(suffixes) or _may_be_image(path):
            yield path


def _may_be_image(path: Path) -> bool:
    """True also for what cannot be opened, such as a link to a disk that is not mounted."""
    try:
        return identify(path) is not None if path.is_file() else not path.exists()
    except OSError:
        return True
