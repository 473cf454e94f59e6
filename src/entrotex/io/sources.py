"""A source is one image or volume on disk: a file, or the files of a DICOM series."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.storage import OnDisk, Read
from entrotex.errors import InputError
from entrotex.io.folders import files_in, folder_fault, images_at
from entrotex.io.formats import (
    FORMATS,
    POLYGON_SUFFIXES,
    Request,
    Values,
    check_size,
    identify,
    is_folder,
    is_zarr,
    read_errors,
)
from entrotex.io.formats.geometry import with_checked_geometry
from entrotex.io.formats.sidecars import may_hold_sidecars, sidecars
from entrotex.io.output_kinds import mistaken_file
from entrotex.io.reading import AS_SAVED, Reading
from entrotex.parallel import active_client

_UNKNOWN = "is not an image in a known format; save it as TIFF, PNG or NIfTI"

Stamp = tuple[int, ...] | None


@dataclass(frozen=True)
class Source:
    """`name` is what the user calls it; `files` are valid on a cluster's workers too.

    It stands for the files as they were when it was made: no read ever mixes two versions.
    """

    name: Path
    files: tuple[Path, ...]
    reading: Reading = AS_SAVED
    stamps: tuple[Stamp, ...] = field(default=(), compare=False, repr=False)
    may_have_sidecars: bool = field(default=True, compare=False, repr=False)

    @classmethod
    def of(
        cls, name: Path, files: Iterable[Path], reading: Reading = AS_SAVED, sidecars: bool = True
    ) -> "Source":
        files = tuple(path.absolute() if active_client() else path for path in files)
        return cls(name, files, reading, tuple(map(_stamp, files)), sidecars)

    @classmethod
    def file(cls, path: Path, reading: Reading = AS_SAVED) -> "Source":
        return cls.of(path, [path], reading)

    @cached_property
    def format(self) -> str | None:
        """Its name in `FORMATS`, or None."""
        if len(self.files) > 1:
            return "dicom"
        with suppress(OSError):
            return identify(self.files[0])
        return None

    @property
    def stored_bytes(self) -> int:
        stamps = map(_stamp, files_in(self.files[0])) if self.format == "zarr" else self.stamps
        return sum(stamp[0] for stamp in stamps if stamp)

    def parts(self) -> list[Path]:
        """Every file that the image depends on: its own, those that they name, and sidecars."""
        beside = sidecars(self.files[0]) if len(self.files) == 1 and self.may_have_sidecars else []
        return [*self.files, *self._named, *beside]

    def open(self, values: Values = "measured") -> Image:
        """A raster's pixels stay on disk. See `formats.Request` for the kinds of `values`."""
        with self.unchanged(), read_errors(self.name), np.errstate(all="ignore"):
            image = self._read(self.reading.request(values, self.may_have_sidecars))
        if self.reading.suv and self.format != "dicom":
            raise InputError(
                f"{self.name} is not DICOM, so it has no tags for SUV; leave out `suv`"
            )
        if image.dtype.kind not in "biuf":
            raise InputError(
                f"{self.name} holds {image.dtype} pixels; save real ones, such as their magnitude"
            )
        if isinstance(stored := image.values, OnDisk):
            image = replace(image, values=replace(stored, open=partial(self._watch, stored.open)))
        return self.reading.sized(with_checked_geometry(image, self.name), self.name)

    def load(self, values: Values = "measured") -> Image:
        """Like `open`, with all the pixels in memory."""
        return self.loaded(self.open(values))

    def loaded(self, image: Image) -> Image:
        """An image that `open` gave, or a part of it, in memory. Too large a one is refused."""
        frames = math.prod(image.values.shape[: len(image.frame_axes)])
        check_size(self.name, image.shape, image.band_count * frames)
        return image.loaded()

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Raise at the end, whatever else went wrong, if a file is no longer what it was."""
        stamps = dict(zip(self.files, self.stamps, strict=False)) | self._named
        try:
            yield
        except InputError:
            self._check(stamps)
            raise
        self._check(stamps)

    def _check(self, stamps: dict[Path, Stamp]) -> None:
        if any(_stamp(path) != stamp for path, stamp in stamps.items()):
            raise InputError(f"{self.name} changed while it was being read; run again")

    @contextmanager
    def _watch(self, opener: Callable[[], AbstractContextManager[Read]]) -> Iterator[Read]:
        with self.unchanged(), opener() as read:
            yield read

    @cached_property
    def _named(self) -> dict[Path, Stamp]:
        """The files that a header names. If it is at fault, reading it will say how."""
        if self.format and (parts := FORMATS[self.format].parts):
            with suppress(InputError), read_errors(self.name):
                return {part.absolute(): _stamp(part) for part in parts(self.files[0])}
        return {}

    def _read(self, request: Request) -> Image:
        if len(self.files) > 1:
            from entrotex.io.formats.dicom import read_series

            return read_series(self.name, self.files, request)
        path = self.files[0]
        if self.format:
            return FORMATS[self.format].read(path, request)
        if path.is_dir() and images_at(path) in ([], [path]):
            raise folder_fault(self.name)
        if path.exists() and not path.is_file():
            raise InputError(f"{self.name} is not a file")
        if path.suffix.lower() in POLYGON_SUFFIXES:
            raise InputError(f"{self.name} is read as polygons, which can only be a mask or labels")
        if not path.stat().st_size:
            raise InputError(f"{self.name} is empty")
        if path.suffix.lower() in (".csv", ".xlsx", ".parquet"):
            raise InputError(f"{self.name} is a table, where an image belongs")
        raise mistaken_file(path) or InputError(f"{self.name} {_UNKNOWN}")


def _stamp(path: Path) -> Stamp:
    """What differs once a file has been written to or replaced."""
    with suppress(OSError, ValueError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


def find_sources(
    paths: Iterable[Path], reading: Reading = AS_SAVED, masks: bool = False
) -> list[Source]:
    """Like `find_images`, but the slices of a DICOM series in a folder make one source.

    With `masks`, structures and polygons are found too.
    """
    sources = []
    for path in paths:
        found = _in_folder(path, reading, masks) if is_folder(path) else []
        sources += found or [Source.file(_labels_in(path) if masks else path, reading)]
    if sources and all(is_folder(source.files[0]) for source in sources):
        raise folder_fault(sources[0].name)
    return sources


def one_source(path: Path, reading: Reading = AS_SAVED, masks: bool = False) -> Source:
    """A file, or a folder that holds one DICOM series."""
    sources = find_sources([path], reading, masks)
    if len(sources) > 1:
        raise InputError(
            f"{path} holds {len(sources)} separate images or series, such as {sources[0].name} "
            f"and {sources[1].name}; name one file, or a folder with one DICOM series"
        )
    return sources[0]


def _labels_in(path: Path) -> Path:
    """An OME-Zarr image holds its own labels."""
    return path / "labels" if is_zarr(path / "labels") else path


def _in_folder(folder: Path, reading: Reading, masks: bool) -> list[Source]:
    files = images_at(folder, POLYGON_SUFFIXES if masks else ())
    files = list(map(_labels_in, files)) if masks else files
    has_sidecars = cache(may_hold_sidecars)
    sources = {path: Source.of(path, [path], reading, has_sidecars(path.parent)) for path in files}
    slices = [path for path, source in sources.items() if source.format == "dicom"]
    if not slices:
        return list(sources.values())
    from entrotex.io.formats.dicom.series import series_among

    groups = series_among(slices, structures=masks)
    claimed = {path for group in (slices, *groups) for path in group}
    # A series goes by its folder's name, or by its first file's where it shares the folder.
    series = Counter(group[0].parent for group in groups if len(group) > 1)
    return [
        Source.of(first.parent if series[first.parent] == 1 else first, [first, *others], reading)
        if others
        else sources[first]
        for first, *others in sorted(groups + [[path] for path in files if path not in claimed])
    ]
