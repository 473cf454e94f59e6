"""From images on disk to rows of co-occurrence features, one per image or region."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.errors import InputError
from entrotex.io.masks import included, open_mask, read_regions
from entrotex.io.pairing import Companions
from entrotex.io.raster import as_grey
from entrotex.io.sources import Source, find_sources
from entrotex.io.tables import Row
from entrotex.parallel import map_anywhere
from entrotex.progress import progress
from entrotex.texture.glcm.regions import NoPairsWarning, glcm_features

# Smaller files are mostly Python's own work, over which threads only get in each other's way.
THREADED_BYTES = 30_000


@dataclass(frozen=True)
class Case:
    """An image with its mask and its labels, or with the reason why it lacks them."""

    image: Source
    mask: Source | InputError | None
    labels: Source | InputError | None

    @property
    def files(self) -> list[Path]:
        parts = (self.image, self.mask, self.labels)
        return [path for part in parts if isinstance(part, Source) for path in part.files]


def find_cases(paths: list[Path], mask: Path | None, labels: Path | None) -> list[Case]:
    """The images at `paths`, less the masks and labels that lie among them, each with its own."""
    images = find_sources(paths)
    kinds = [Companions(path, images) if path else None for path in (mask, labels)]
    theirs = {source.files[0].resolve() for kind in kinds if kind for source in kind.sources}
    if theirs:
        # A lone image that is its own mask is meant so: that leaves out its zeros.
        images = [image for image in images if image.files[0].resolve() not in theirs] or images
    masks, regions = (kind.pair(images) if kind else [None] * len(images) for kind in kinds)
    return list(map(Case, images, masks, regions))


def measure_cases(
    cases: list[Case], band: int | None, options: dict[str, Any], workers: int | None
) -> tuple[list[Row], list[InputError]]:
    """The rows of the cases that can be measured, and what is wrong with the others.

    `options` are keywords of `glcm_features`.
    """
    # A bad option gets one line, not one for each file.
    any_offsets: dict[str, Any] = options | {"offsets": None}
    glcm_features(np.zeros((2, 2, 2)), **any_offsets)

    def attempt(case: Case) -> list[Row] | InputError:
        try:
            return list(_rows(case, band, options))
        except InputError as error:
            return error
        except MemoryError:
            return InputError(f"{case.image.name} does not fit in the memory that is free")

    files = (path for case in cases for path in case.image.files if path.is_file())
    if workers is None and all(path.stat().st_size < THREADED_BYTES for path in files):
        workers = 1
    rows: list[Row] = []
    faults = []
    with progress("Measuring", len(cases)) as advance, warnings.catch_warnings():
        # The row's note says it.
        warnings.simplefilter("ignore", NoPairsWarning)
        for outcome in map_anywhere(attempt, cases, workers):
            if isinstance(outcome, InputError):
                faults.append(outcome)
            else:
                rows += outcome
            advance(1)
    return rows, faults


def _rows(case: Case, band: int | None, options: dict[str, Any]) -> Iterator[Row]:
    for part in (case.mask, case.labels):
        if isinstance(part, InputError):
            raise part
    raster = case.image.loaded(case.image.open_measurable(band))
    pixels = as_grey(raster.pixels) if raster.channels else raster.pixels
    grey = np.asarray(pixels)
    valid = ~(np.ma.getmaskarray(pixels) | np.isnan(grey))
    if isinstance(case.mask, Source):
        valid &= included(open_mask(case.mask, raster, case.image)[:, :])

    path = {"path": str(case.image.name)}
    if not isinstance(case.labels, Source):
        yield path | _measure(case, grey, valid, options)
        return
    for region in read_regions(case.labels, raster, case.image):
        inside = region.inside & valid[region.box]
        crop = _with_room(grey[region.box], inside, options["offsets"], raster.shape)
        yield path | {"label": region.label} | _measure(case, *crop, options)


def _with_room(
    grey: np.ndarray, inside: np.ndarray, offsets: Any, limit: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Pad a region's box, so that an offset is too long only if it is for the whole image."""
    if not offsets:
        return grey, inside
    reach = max(abs(step) for offset in offsets for step in offset)
    room = [
        (0, max(min(reach + 1, most) - size, 0))
        for size, most in zip(grey.shape, limit, strict=True)
    ]
    return np.pad(grey, room), np.pad(inside, room)


def _measure(case: Case, grey: np.ndarray, valid: np.ndarray, options: dict[str, Any]) -> Row:
    count = int(np.count_nonzero(valid))
    try:
        values = glcm_features(grey, mask=None if count == valid.size else valid, **options)
    except InputError as error:
        raise InputError(f"{case.image.name}: {error}") from None
    bins = values.quantization
    return {
        **values,
        "pixels": count,
        "levels": bins.levels,
        **({} if bins.bin_width is None else {"bin_width": bins.bin_width}),
        "range_low": bins.low,
        "range_high": bins.high,
        "note": values.reason or "",
    }
