"""What the pages of a TIFF file are: slices, channels, times or positions."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from entrotex.arrays.regions import whole
from entrotex.arrays.unwrapping import LEAST_SIDES_PER_BAND, MOST_BANDS
from entrotex.arrays.validity import excluding
from entrotex.errors import InputError
from entrotex.io.formats import Request, check_size

# tifffile's letters. Any other says only that there are pages.
_AXES = {
    **{"Z": "depth", "C": "channel", "E": "channel", "T": "time", "R": "position", "M": "tile"},
    **{"A": "angle", "P": "phase", "H": "lifetime", "L": "exposure", "V": "event"},
}
# The photographs of a whole slide that scanners keep with its image.
_SNAPSHOT = re.compile("(label|macro|overview|thumbnail)( image)?", re.IGNORECASE)


def images_in(file: tifffile.TiffFile, series: str | None = None) -> list[Any]:
    """The file's image at each position, or only the one that has the name or number `series`.

    Of a document in several sizes, viewers show the first.
    """
    if series is not None:
        return [_chosen(file, series)]
    parts = _main_series(file)
    if len(parts) == 1 or file.is_ome:
        return parts
    if _differ(parts):
        return [file.pages.first if parts[0].kind == "generic" else parts[0]]
    if len(parts[0].pages) > 1:
        return parts
    # A stack that was saved page by page.
    pages, first = [part.keyframe for part in parts], parts[0].keyframe
    shape = (len(pages), *first.shape)
    return [tifffile.TiffPageSeries(pages, shape, first.dtype, f"I{first.axes}")]


def _main_series(file: tifffile.TiffFile) -> list[Any]:
    """Without those that the file marks as previews, masks or a slide's label."""
    parts = [
        part
        for part in file.series
        if not (part.keyframe.is_reduced or part.keyframe.is_mask)
        and part.keyframe.parent is file  # OME also describes the positions in other files.
    ]
    named = [each for each in parts if not _SNAPSHOT.fullmatch(each.name)]
    return named or parts or file.series[:1]


def _differ(parts: list[Any]) -> bool:
    return len({(part.shape, part.dtype) for part in parts}) > 1


def warn_of_unread_images(path: Path, file: tifffile.TiffFile) -> None:
    """Of pages that differ in size or type, only the first is read."""
    parts = _main_series(file)
    if file.is_ome or not _differ(parts):
        return
    largest = max(parts[1:], key=lambda each: each.keyframe.size)
    rows, columns = largest.keyframe.imagelength, largest.keyframe.imagewidth
    warnings.warn(
        f"the pages of {path} differ in size or type, so only the first is read; for another, "
        f"such as that of {rows} x {columns}, give `series` {file.series.index(largest) + 1}",
        stacklevel=1,
    )


def _chosen(file: tifffile.TiffFile, series: str) -> Any:
    numbered = {str(number): each for number, each in enumerate(file.series, 1)}
    choices = numbered | {each.name: each for each in reversed(file.series)}
    if series in choices:
        return choices[series]
    names = ", ".join(each.name or number for number, each in numbered.items())
    raise InputError(f"{file.filename} has no `series` {series}; it has {names}")


def read_pages(
    path: Path, file: tifffile.TiffFile, request: Request, plain_pages: str
) -> tuple[np.ndarray, list[str]]:
    """The pixels as (..., row, column, sample), and the names of the axes in front.

    An axis that neither the file nor the request names is `plain_pages`.
    """
    if not request.pages and request.values != "shown" and _contradicts_description(file):
        raise InputError(
            f"the pages of {path} are not as its description says; "
            "say what they are with `pages`, or save it again"
        )
    pixels, letters = _read_positions(path, images_in(file, request.series))
    if letters == "RQYX" and not request.pages and request.values == "measured":
        # Given (row, column, band), tifffile writes a narrow page for each row.
        _, *sides, width = pixels.shape
        if 1 < width <= MOST_BANDS and min(sides) >= LEAST_SIDES_PER_BAND * width:
            letters = "RYXS"
    if "S" not in letters:
        pixels, letters = pixels[..., None], letters + "S"
    pixels = np.moveaxis(pixels, [letters.index(letter) for letter in "YXS"], [-3, -2, -1])
    leading = [letter for letter in letters if letter not in "YXS"]
    kept = [(each, size) for each, size in zip(leading, pixels.shape, strict=False) if size > 1]
    pixels = pixels.reshape(*(size for _, size in kept), *pixels.shape[-3:])
    if (
        len(request.pages) > len(kept)
        and pixels.shape[-1] > 1
        and file.pages.first.planarconfig == 2
    ):
        # Given three or four pages, tifffile writes the planes of a colour image.
        kept.append(("Q", pixels.shape[-1]))
        pixels = np.moveaxis(pixels, -1, -3)[..., None]
    return pixels, _page_axes(path, [letter for letter, _ in kept], request.pages, plain_pages)


def _contradicts_description(file: tifffile.TiffFile) -> bool:
    """tifffile then gives plain pages, and times or channels would pass for depth."""
    is_hyperstack = file.is_ome or {"channels", "frames"} & {*(file.imagej_metadata or ())}
    is_plain = file.series[0].kind in ("generic", "uniform")
    return bool(is_hyperstack and is_plain and len(file.pages) > 1)


def _read_positions(path: Path, parts: list[Any]) -> tuple[np.ndarray, str]:
    """All the images along a first axis, and tifffile's letter for each axis."""
    if len({(part.axes, part.dtype) for part in parts}) > 1:
        raise InputError(
            f"{path} holds {len(parts)} images of different kinds; choose one with `series`"
        )
    letters, shape = "R" + parts[0].axes, np.max([part.shape for part in parts], axis=0).tolist()
    plane = [shape[letters.index(letter) - 1] for letter in "YX"]
    check_size(path, plane, len(parts) * int(np.prod(shape, dtype=float) / max(np.prod(plane), 1)))
    if any(page is None for part in parts for page in getattr(part, "pages", None) or ()):
        raise InputError(f"{path} is incomplete: some of its planes are in files that are missing")
    return _stacked([part.asarray().reshape(part.shape) for part in parts], shape), letters


def _stacked(images: list[np.ndarray], shape: list[int]) -> np.ndarray:
    """A position that is smaller than the others is filled up with excluded pixels."""
    if all(list(image.shape) == shape for image in images):
        return images[0][None] if len(images) == 1 else np.stack(images)
    stack = np.zeros((len(images), *shape), images[0].dtype)
    filling = np.ones(stack.shape, bool)
    for position, image in enumerate(images):
        stack[position][whole(image.shape)] = image
        filling[position][whole(image.shape)] = False
    return excluding(stack, filling)


def _page_axes(path: Path, letters: list[str], declared: tuple[str, ...], plain: str) -> list[str]:
    if letters and len(declared) == len(letters):
        return list(declared)
    unnamed = [letter for letter in letters if letter not in _AXES]
    if not unnamed and {*declared} <= {*map(_AXES.get, letters)}:
        declared = ()  # The file says the same, and more.
    filling = list(declared or [plain])
    if len(filling) == len(unnamed) or not (unnamed or (declared and letters)):
        axes = [_AXES.get(letter) or filling.pop(0) for letter in letters]
        if len(set(axes)) == len(axes):
            return axes
    raise InputError(
        f"the pages of {path} run along {len(letters)} axes; "
        "say what each is with `pages`, as in time,depth, or save it as OME-TIFF"
    )
