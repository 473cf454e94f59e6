"""The images that users hand over, as paths or arrays, and how they become pictures."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from entrotex.arrays.validity import included
from entrotex.errors import InputError
from entrotex.io.formats import reading
from entrotex.io.images import read_image
from entrotex.io.masks import open_mask
from entrotex.io.pairing import Companions
from entrotex.io.sources import Source
from entrotex.learn.inputs.eight_bit import ValueRange, to_rgb
from entrotex.learn.inputs.picture import Picture


@dataclass(frozen=True)
class Sample:
    """An image and its mask, each a path or an array, and what to call it in a message."""

    image: Any
    mask: Any
    name: str

    @property
    def files(self) -> list[Path]:
        return [part for part in (self.image, self.mask) if isinstance(part, Path)]

    def digest(self) -> str:
        """A hash of the content, whatever the file's name or place."""
        if isinstance(self.mask, InputError):  # No mask was found for it.
            raise self.mask
        return " ".join(_digest(part) for part in (self.image, self.mask) if part is not None)

    def read(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The pixels as (row, column, channel), cropped to those that count, and which do."""
        pixels = read_image(self.image) if isinstance(self.image, Path) else self._checked_array()
        excluded = np.ma.getmask(pixels)
        pixels = np.atleast_3d(np.ma.getdata(pixels))
        flaws = [] if excluded is np.ma.nomask else [np.atleast_3d(excluded).any(axis=2)]
        if pixels.dtype.kind == "f":
            flaws.append(~np.isfinite(pixels).all(axis=2))
        if self.mask is not None:
            flaws.append(~self._included(pixels.shape[:2]))
        if not any(flaw.any() for flaw in flaws):
            return pixels, None
        valid = ~np.logical_or.reduce(flaws)
        if not valid.any():
            raise InputError(f"{self.name} has no pixel that is not masked, transparent or NaN")
        rows, columns = np.flatnonzero(valid.any(axis=1)), np.flatnonzero(valid.any(axis=0))
        box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return pixels[box], None if valid[box].all() else valid[box]

    def picture(self, value_range: ValueRange | None = None) -> Picture:
        """The image in 8-bit RGB. `value_range` spans the pixel types that are not 8-bit."""
        pixels, valid = self.read()
        return Picture(to_rgb(pixels, valid, value_range), valid)

    def _checked_array(self) -> np.ndarray:
        pixels = self.image
        if pixels.dtype.kind not in "buif" or pixels.ndim not in (2, 3) or not pixels.size:
            raise InputError(
                f"{self.name} is {pixels.dtype} of shape {pixels.shape}; an image is a path, "
                "or numbers of shape (rows, columns) or (rows, columns, channels)"
            )
        if pixels.ndim == 2:
            return pixels
        if pixels.shape[0] <= 4 < pixels.shape[2]:
            raise InputError(
                f"{self.name} has shape {pixels.shape}; move its channels to the last axis"
            )
        if pixels.shape[2] in (2, 4) and _ends_in_alpha(pixels):
            colour, alpha = pixels[..., :-1], pixels[..., -1:]
            return np.ma.masked_where(np.broadcast_to(alpha == 0, colour.shape), colour)
        return pixels

    def _included(self, shape: tuple[int, ...]) -> np.ndarray:
        mask = self.mask
        if isinstance(mask, Path):
            image = Source.file(self.image if isinstance(self.image, Path) else mask)
            raster = image.open()
            mask = (
                replace(raster, values=open_mask(Source.file(mask), raster, image), bands=())
                .picture()
                .values
            )
        mask = np.atleast_3d(included(mask)).max(axis=2)
        if mask.shape != shape:
            raise InputError(f"{self.name} has shape {shape}, but its mask has {mask.shape}")
        return mask


def as_samples(images: Iterable[Any], masks: Iterable[Any] | None = None) -> list[Sample]:
    shape: Any = getattr(images, "shape", ())
    if isinstance(images, str | os.PathLike | Image.Image) or (len(shape) == 3 and shape[2] <= 4):
        raise InputError("give a list of images; put a single image in a list of one")
    if hasattr(images, "columns"):  # Iterating over a data frame would give its header.
        if shape[1] != 1:
            raise InputError(f"the table of images has {shape[1]} columns; give only the paths")
        images = np.asarray(images).ravel()
    images = list(images)
    masks = [None] * len(images) if masks is None else list(masks)
    if not images:
        raise InputError("the list of images is empty")
    if len(masks) != len(images):
        raise InputError(f"there are {len(images)} images but {len(masks)} masks")
    return [
        image
        if isinstance(image, Sample)
        else Sample(
            _path_or_array(image),
            mask if mask is None else _path_or_array(mask),
            _name(image, index),
        )
        for index, (image, mask) in enumerate(zip(images, masks, strict=True))
    ]


def paired_samples(paths: list[Path], masks: str | Path | None) -> list[Sample]:
    """Files with their masks: one for all, or a folder in which they are found by name."""
    if masks is None:
        return as_samples(paths)
    sources = [Source.file(path) for path in paths]
    partners = Companions(Path(masks), sources).pair(sources)
    return as_samples(
        paths, [each if isinstance(each, InputError) else each.name for each in partners]
    )


def _name(image: Any, index: int) -> str:
    return os.fspath(image) if isinstance(image, str | os.PathLike) else f"image {index}"


def _path_or_array(source: Any) -> Any:
    if isinstance(source, InputError):
        return source
    if isinstance(source, str | os.PathLike):
        return Path(source).absolute()  # A cluster's workers have another working folder.
    if isinstance(source, Image.Image) and source.mode in ("P", "PA", "CMYK", "YCbCr", "HSV"):
        source = source.convert("RGBA")
    return np.asanyarray(source)


def _digest(source: Path | np.ndarray) -> str:
    if isinstance(source, Path):
        with reading(source):
            if source.exists() and not source.is_file():
                raise InputError(f"{source} is not a file")
            # GDAL may keep a raster's nodata and mask beside it.
            beside = (Path(f"{source}{suffix}") for suffix in (".aux.xml", ".msk"))
            return "+".join(map(_file_digest, [source, *filter(os.path.isfile, beside)]))
    content = hashlib.sha256(f"{source.dtype.str} {source.shape}".encode())
    content.update(np.ma.getdata(source).tobytes())
    content.update(np.ma.getmask(source).tobytes())
    return content.hexdigest()


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _ends_in_alpha(pixels: np.ndarray) -> bool:
    """Deeper pixels may be bands of light, which are never mostly at the top of their scale."""
    last = np.ma.getdata(pixels[..., -1])
    full = 1 if pixels.dtype.kind in "bf" else np.iinfo(pixels.dtype).max
    return pixels.dtype == np.uint8 or (
        last.max() == full and np.isin(last, (0, full)).mean() > 0.9
    )
