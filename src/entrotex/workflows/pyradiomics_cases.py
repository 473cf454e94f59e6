"""Open a case. Under PyRadiomics' names, its rules choose the mask's label and grid."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from entrotex.arrays.image import Image
from entrotex.errors import InputError
from entrotex.io.masks import open_labels
from entrotex.io.sources import Source
from entrotex.texture.settings import TextureSettings
from entrotex.workflows.bands import Band, one_band
from entrotex.workflows.cases import Case


class Opened(NamedTuple):
    """A `case` as it was read, and its `image` under its mask. `marks` are as in `Preparation`."""

    case: Case
    image: Image
    marks: Image | None = None


def open_case(case: Case, settings: TextureSettings) -> Opened:
    if settings.names != "pyradiomics":
        return Opened(case, case.open())
    theirs, reading, mask = settings.pyradiomics, case.image.reading, case.mask
    corrects = theirs.get("correctMask") or settings.resample
    reading = replace(
        reading,
        resample_mask=bool(reading.resample_mask or corrects),
        mask_tolerance=reading.mask_tolerance or theirs.get("geometryTolerance", 0),
    )
    case = replace(case, image=replace(case.image, reading=reading))
    if not isinstance(mask, Source) or mask.format in (None, "dicom") or case.labels:
        return Opened(case, case.open())
    label = theirs["label"]
    chosen = replace(case, region=case.region or str(label))
    try:
        image = chosen.open()
    except InputError:
        chosen, image = case, case.open()
        # A mask with one value, such as 255, serves as label 1.
        if label != 1 or _has_several_labels(mask, case.image, image):
            raise
    if not settings.resample or _share_a_grid(image, mask.open("stored")):
        return Opened(case, image)
    return Opened(case, image, replace(chosen, image=mask).open())


def surroundings_of(case: Case, image: Image) -> Image:
    """What filters may see. The masks of single frames are in the values, like missing pixels."""
    return replace(case, mask=None).open() if case.mask and image.mask is None else image


def frames_of(
    case: Case, image: Image, surroundings: Image
) -> Iterator[tuple[dict[str, int], Image, Image]]:
    """Each frame of the image, and that of its surroundings."""
    for (when, frame), (_, around) in zip(image.frames(), surroundings.frames(), strict=True):
        yield when, mask_apart(case, frame, around) if when else frame, around


def mask_apart(case: Case, image: Image, surroundings: Image, band: Band = None) -> Image:
    """With the mask of one frame or band separated from its values, so that filters see past it."""
    if not case.mask or image.mask is not None:
        return image
    outside = image.read()[1]
    around = surroundings if image.bands else one_band(surroundings, band)
    return replace(around.loaded(), mask=None if outside is None else ~outside)


def _share_a_grid(image: Image, mask: Image) -> bool:
    one, other = image.place.affine, mask.place.affine
    if (
        one is None
        or other is None
        or not image.place.is_scan
        or len(image.shape) != len(mask.shape)
    ):
        return True
    return image.shape == mask.shape and np.allclose(one, other, atol=1e-3)


def _has_several_labels(mask: Source, source: Source, image: Image) -> bool:
    when, frame = next(image.frames())
    try:
        regions = open_labels(mask, image, source).regions(frame, when, None)
        return len(list(islice(regions, 2))) > 1
    except InputError:  # It is a mask that could be no label image, such as one of fractions.
        return False
