"""Where the maps of a run go."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from entrotex.errors import InputError
from entrotex.io.formats import IMAGE_SUFFIXES
from entrotex.io.names import short_name
from entrotex.io.output import make_folder
from entrotex.io.recorded import map_settings


def map_targets(output: Path, images: Sequence[Path]) -> list[Path]:
    """One file for each image: `output` itself, or a name in it if it is a folder.

    In a folder the maps are TIFFs, unless `output` is FOLDER/*.SUFFIX.
    """
    endings = list(_numbers(images))
    if output.name.startswith("*."):
        return targets_in(output.parent, images, output.name[1:], endings)
    names_a_map = output.name.lower().endswith((*IMAGE_SUFFIXES, ".zarr"))
    if len(images) == 1 and (names_a_map or (output.suffix and not output.is_dir())):
        return [output]
    if names_a_map:
        raise InputError(
            f"{len(images)} separate images cannot share the map {output}; name a folder"
        )
    return targets_in(output, images, ".tif", endings)


def _numbers(images: Sequence[Path]) -> Iterator[str]:
    """A cohort lists an image once for each of its masks."""
    counts, seen = Counter(images), Counter[Path]()
    for image in images:
        seen[image] += 1
        yield f"_{seen[image]}" if counts[image] > 1 else ""


def is_earlier_map(path: Path, output: Path) -> bool:
    """Whether `path` is one of our maps, where `map_targets` puts those for this `output`."""
    place = (output.parent if output.name.startswith("*.") else output).resolve()
    is_there = place in (path.resolve(), path.parent.resolve())
    with suppress(InputError):  # Reading it as an image will say what is wrong.
        return is_there and map_settings(path) is not None
    return False


def targets_in(
    folder: Path, images: Sequence[Path], suffix: str, endings: Sequence[str] = ()
) -> list[Path]:
    """A file in `folder`, which is made, for each image. Names that clash get their folders'."""
    paths = [image.absolute() for image in images]
    for starts in _candidate_names(paths):
        names = [start + ending for start, ending in zip_longest(starts, endings, fillvalue="")]
        # A number tells one image's maps apart, but not two images.
        of_images = dict(zip(paths, starts, strict=True)).values()
        counts = Counter(map(str.casefold, names)) | Counter(map(str.casefold, of_images))
        ((commonest, count),) = counts.most_common(1)
        if count == 1:
            make_folder(folder)
            return [folder / f"{name}{suffix}" for name in names]
    raise InputError(f"{count} images would share the map {commonest}{suffix}; rename them")


def _candidate_names(paths: list[Path]) -> Iterator[list[str]]:
    """Ever longer names: the stems, and then with one more folder, less and with their suffix."""
    stems = list(map(short_name, paths))
    yield stems
    for count in range(1, max(len(path.parts) for path in paths)):
        folders = ["_".join(path.parts[1:-1][-count:]) for path in paths]
        for names in (stems, [path.name for path in paths]):
            yield [f"{folder}_{name}" for folder, name in zip(folders, names, strict=True)]
