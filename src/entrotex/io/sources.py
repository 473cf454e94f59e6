"""A source is one image or volume on disk: a file, or the files of a DICOM series."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

from entrotex.arrays.image import Image
from entrotex.errors import InputError
from entrotex.io.collection import find_images
from entrotex.io.formats import check_size, identify, reading
from entrotex.parallel import active_client


@dataclass(frozen=True)
class Source:
    """`name` is what the user calls it; `files` are valid on a cluster's workers too."""

    name: Path
    files: tuple[Path, ...]

    @classmethod
    def of(cls, name: Path, files: Iterable[Path]) -> "Source":
        return cls(name, tuple(path.absolute() if active_client() else path for path in files))

    @classmethod
    def file(cls, path: Path) -> "Source":
        return cls.of(path, [path])

    def open(self, indices: bool = False) -> Image:
        """A raster's pixels stay on disk. With `indices`, a palette is not applied."""
        with reading(self.name):
            image = self._read(indices)
        if image.dtype.kind not in "biuf":
            raise InputError(
                f"{self.name} holds {image.dtype} pixels; save real ones, such as their magnitude"
            )
        return replace(image, spacing=image.spacing or image.place.steps(len(image.shape)))

    def load(self, indices: bool = False) -> Image:
        """Like `open`, with all the pixels in memory."""
        return self.loaded(self.open(indices))

    def loaded(self, image: Image) -> Image:
        """An image that `open` gave, or a part of it, in memory. Too large a one is refused."""
        check_size(self.name, image.shape, image.band_count)
        return image.loaded()

    def _read(self, indices: bool) -> Image:
        if len(self.files) > 1:
            from entrotex.io.formats.dicom import read_series

            return read_series(self.name, self.files, indices)
        path = self.files[0]
        if path.exists() and not path.is_file():
            raise InputError(f"{self.name} is not a file")
        module = identify(path)
        if module is None:
            cause = "is not an image in a known format" if path.stat().st_size else "is empty"
            raise InputError(f"{self.name} {cause}")
        return import_module(f"entrotex.io.formats.{module}").read(path, indices)


def find_sources(paths: Iterable[Path]) -> list[Source]:
    """Like `find_images`, but the slices of a DICOM series in a folder make one source."""
    sources = []
    for path in paths:
        sources += _in_folder(path) if path.is_dir() else [Source.file(path)]
    return sources


def one_source(path: Path) -> Source:
    """A file, or a folder that holds one DICOM series."""
    sources = find_sources([path])
    if len(sources) > 1:
        raise InputError(
            f"{path} holds {len(sources)} separate images or series; "
            "name one file, or a folder with one DICOM series"
        )
    return sources[0]


def _in_folder(folder: Path) -> list[Source]:
    files = find_images([folder])
    slices = dict.fromkeys(filter(_is_dicom, files))
    groups = [[path] for path in files if path not in slices]
    if slices:
        from entrotex.io.formats.dicom import series_among

        groups = sorted(groups + series_among(list(slices)))
    if not groups:
        raise InputError(f"{folder} holds no images")
    # A series goes by its folder's name, or by its first file's where it shares the folder.
    series = Counter(group[0].parent for group in groups if len(group) > 1)
    return [
        Source.of(first.parent if others and series[first.parent] == 1 else first, [first, *others])
        for first, *others in groups
    ]


def _is_dicom(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and identify(path) == "dicom"
    return False
