"""A source is one image or volume on disk: a file, or the files of a DICOM series."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from entrotex.arrays import units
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
from entrotex.io.formats.axes import declared_pages
from entrotex.io.formats.geometry import with_checked_geometry
from entrotex.io.formats.sidecars import may_hold_sidecars, sidecars
from entrotex.io.output_kinds import mistaken_file
from entrotex.parallel import active_client

_UNKNOWN = "is not an image in a known format; save it as TIFF, PNG or NIfTI"

Stamp = tuple[int, ...] | None


@dataclass(frozen=True)
class Reading:
    """The user's options for reading files. A model stores them as JSON.

    Attributes
    ----------
    pages : str, optional
        What the pages of a stack are: depth, channel, time or position, or several with commas.
    pixel_size : str, optional
        A length with its unit, such as "0.05mm", for every axis; or one for each axis, such as
        "2,0.5,0.5um". A file that has a physical pixel size keeps it, with a warning if it differs.
    series : str or int, optional
        Which of a file's images to read: its name, or its number from 1.
    alpha : bool, optional
        Whether a last band that could be transparency or a measurement is transparency.
    suv : bool
        Convert a DICOM PET scan to SUV by body weight.
    resample_mask : bool
        Resample a mask or labels on another grid to the image's, by the nearest pixel.
    mask_tolerance : float
        How far a mask's grid may be off the image's and count as the same, in the image's unit of
        length. A twentieth of a pixel always does.
    """

    pages: str | None = None
    pixel_size: str | None = None
    series: str | int | None = None
    alpha: bool | None = None
    suv: bool = False
    resample_mask: bool = False
    mask_tolerance: float = 0.0

    def __post_init__(self) -> None:
        declared_pages(self.pages)
        self._lengths()
        if not 0 <= self.mask_tolerance < np.inf:
            raise InputError(
                f"`mask_tolerance` is {self.mask_tolerance}; give a length of 0 or more"
            )

    def _lengths(self) -> tuple[units.Quantity, ...]:
        if self.pixel_size is None:
            return ()
        lengths = units.parse_lengths(str(self.pixel_size), "`pixel_size`")
        if not lengths[-1].unit or len(lengths) > 3:
            raise InputError(
                f"`pixel_size` is {self.pixel_size!r}; give a length with its unit, such as "
                "0.05mm, or one for each axis, such as 2,0.5,0.5um"
            )
        return lengths

    def request(self, values: Values, sidecars: bool = True) -> Request:
        """What a format's reader needs to know."""
        series = None if self.series is None else str(self.series)
        return Request(values, declared_pages(self.pages), series, self.alpha, self.suv, sidecars)

    def sized(self, image: Image, name: object = "the image") -> Image:
        """`image` with this pixel size, unless it has one of its own."""
        lengths, axes = self._lengths(), len(image.shape)
        if not lengths:
            return image
        lengths = lengths[-axes:] if lengths[1:] else lengths * axes
        if own := image.plane_pixel_size:
            given = [length.to("m") for length in lengths[-2:]]
            if not np.allclose(own, given, rtol=0.01, atol=0):
                warnings.warn(
                    f"{name} says that its pixels are {units.describe_size(own)}, so "
                    f"`pixel_size` {self.pixel_size} is not used for it",
                    stacklevel=1,
                )
            if image.plane_spacing and len(lengths) == axes:  # Only the depth was missing.
                return image.with_steps(
                    [lengths[0].to(image.unit), *image.plane_spacing], image.unit
                )
            return image
        if len(lengths) < axes:
            raise InputError(f"{name} is a volume; give `pixel_size` as SLICE,ROW,COLUMN")
        unit = lengths[-1].unit
        return replace(image, nominal=False).with_steps([each.to(unit) for each in lengths], unit)


AS_SAVED = Reading()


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
