"""The images that a detector learns from, as planes: one for each slice of a stack."""

import warnings
from collections.abc import Sequence
from copy import copy
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.storage import in_memory
from entrotex.arrays.validity import included
from entrotex.arrays.value_range import Range
from entrotex.errors import InputError, concerning
from entrotex.io.formats import is_folder
from entrotex.io.masks import open_mask
from entrotex.io.sources import Source, find_sources
from entrotex.learn.inputs.copies import fingerprint, joined, joined_by_copies
from entrotex.learn.inputs.opening import AS_GIVEN, Input
from entrotex.learn.inputs.picture import Conversion
from entrotex.learn.inputs.planes import plane_of, slices_of
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.inputs.samples import Sample, source_if_path, without_colours
from entrotex.learn.inputs.survey import survey, try_survey
from entrotex.parallel import map_threads
from entrotex.progress import Monitor


class Plane(NamedTuple):
    """A good image or slice, or a defective one.

    Attributes
    ----------
    group : int
        From 0. Good planes of one group are too alike to be compared with each other. For a
        defective plane, the index of its image.
    content : bytes
        Equal for exact copies.
    defect_mask : ndarray of bool, or None
        Where its defects are, on the grid of its file.
    """

    name: str
    source: Input | Image
    shape: tuple[int, ...]
    conversion: Conversion
    group: int
    content: bytes = b""
    defect_mask: np.ndarray | None = None

    def open(self) -> Image:
        """A copy reads it, so that no pixels stay in memory afterwards."""
        source = self.source
        return plane_of(source, 0) if isinstance(source, Image) else copy(source).image


def read_good_images(
    samples: Sequence[Sample], groups: Any, value_range: Range | None, band: Any, monitor: Monitor
) -> tuple[Profile, list[Plane]]:
    """Copies share a group, as do the slices of one scan, and samples with equal `groups`."""
    if groups is not None and len(groups) != len(samples):
        raise InputError(f"there are {len(samples)} images but {len(groups)} groups")
    inputs = survey([each.with_axes() for each in samples], monitor, is_stack=True)
    profile = Profile.learn(inputs, value_range, band)
    by_input = list(map_threads(_slices, inputs))
    files = np.repeat(np.arange(len(inputs)), [len(each) for each in by_input])
    slices = [piece for each in by_input for piece in each]

    fingerprints: np.ndarray = np.array([each.fingerprint for each in slices])
    scans = np.cumsum([not each.continues_scan for each in slices])
    together = joined_by_copies(fingerprints, np.zeros(len(slices), int), scans)
    if groups is not None:
        named = np.unique(np.asarray(groups, str), return_inverse=True)[1]
        together = joined(together, named[files])
    numbers = np.unique(together, return_inverse=True)[1].tolist()
    conversions = [profile.conversion(each.statistics) for each in inputs]
    return profile, [
        Plane(each.name, each.source, each.shape, conversions[file], group, content)
        for each, file, group, content in zip(
            slices, files, numbers, fingerprints["hash"], strict=True
        )
    ]


def first_copies(samples: Sequence[Sample], monitor: Monitor) -> list[int]:
    """For each sample, the index of the first that it shares a plane with, or else its own."""

    def fingerprints(image: Input | InputError) -> list[np.ndarray]:
        if isinstance(image, InputError):  # It is reported if it is used.
            return []
        slices = _slices(image)
        image.release()
        return [each.fingerprint for each in slices]

    found = list(map_threads(fingerprints, try_survey(samples, monitor, True, AS_GIVEN)))
    firsts = np.arange(len(samples))
    if len(files := np.repeat(firsts, [*map(len, found)])):
        planes = np.array([*chain.from_iterable(found)])
        together = joined_by_copies(planes, np.zeros(len(files), int), files)
        _, starts, sets = np.unique(together, return_index=True, return_inverse=True)
        firsts[files] = files[starts][sets]
    return firsts.tolist()


def read_defective_images(
    profile: Profile, samples: Sequence[Sample], masks: Sequence[Any], good: Sequence[Plane]
) -> list[Plane]:
    """They are read as the good images were. A slice whose mask is empty is left out."""
    planes, names = [], {each.content: each.name for each in good}
    for index, (sample, given) in enumerate(zip(samples, masks, strict=True)):
        with concerning(sample.name):
            image = profile.open(sample, is_stack=True)
            conversion = profile.conversion(image.statistics)
            if conversion.mismatch:
                raise InputError(f"{conversion.mismatch}; leave it out")
            mask = None if given is None else defect_mask(given, image)
        if mask is not None and not mask.any():
            warnings.warn(f"{sample.name}: its defect mask is empty, and is not used", stacklevel=1)
            mask = None
        slices = _slices(image)
        if len(slices) == 1 and (twin := names.get(slices[0].fingerprint["hash"].item())):
            raise InputError(f"{sample.name} is defective, but the same image is good as {twin}")
        for each in slices:
            part = mask if mask is None or mask.ndim == 2 else mask[each.at]
            if part is None or part.any():
                planes.append(
                    Plane(each.name, each.source, each.shape, conversion, index, b"", part)
                )
    return planes


def defect_mask(given: Any, image: Input) -> np.ndarray:
    """On the image's own grid, from an array, a file, or a folder with a file for each defect."""
    grid = image.original
    if isinstance(given, str | Path) and is_folder(Path(given)):
        files = find_sources([Path(given)], masks=True)
        return np.logical_or.reduce([defect_mask(each, image) for each in files])
    if isinstance(given := source_if_path(given), Source):
        given = in_memory(open_mask(given, grid, image.sample.source))
    mask = included(without_colours(given, grid.shape))
    if mask.shape != grid.shape:
        raise InputError(f"it has shape {grid.shape}, but its defect mask has {mask.shape}")
    return mask


class _Slice(NamedTuple):
    name: str
    source: Input | Image
    shape: tuple[int, ...]
    fingerprint: np.ndarray
    at: int = 0
    continues_scan: bool = False


def _slices(image: Input) -> list[_Slice]:
    """The image, or those slices of its stack that are not wholly excluded."""
    with concerning(image.name):
        stack, is_scan = image.image, image.original.place.is_scan
        if len(stack.shape) == 2:
            image.release()
            return [_Slice(image.name, image, stack.shape, fingerprint(stack.trimmed() or stack))]
        slices: list[_Slice] = []
        for at, piece in enumerate(slices_of(stack)):
            if (valid := plane_of(piece, 0).trimmed()) is not None:
                name, continues = f"{image.name}, slice {at + 1}", is_scan and bool(slices)
                slices.append(
                    _Slice(name, piece, stack.shape[1:], fingerprint(valid), at, continues)
                )
        return slices
