"""The good images: one for each slice of a stack, in groups that cannot vouch for each other."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from entrotex.errors import InputError, attempt
from entrotex.learn.defects.search import slices_of
from entrotex.learn.extractors.dense.stacks import open_stack, plane_of
from entrotex.learn.inputs.conversion import Conversion, Range
from entrotex.learn.inputs.copies import find_copies, joined
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.inputs.samples import Sample
from entrotex.learn.inputs.survey import survey
from entrotex.parallel import map_threads
from entrotex.progress import Monitor


class GoodImage(NamedTuple):
    """Groups count from 0. Exact copies have the same `content`."""

    sample: Sample
    conversion: Conversion
    group: int
    content: bytes


def read_good_images(
    samples: Sequence[Sample], groups: Any, value_range: Range | None, band: Any, monitor: Monitor
) -> tuple[Profile, list[GoodImage]]:
    """Copies share a group, as do the slices of one scan, and samples with equal `groups`."""
    if groups is not None and len(groups) != len(samples):
        raise InputError(f"there are {len(samples)} images but {len(groups)} groups")
    parts = [part for each in map_threads(_parts, samples) for part in each]
    snapshots = survey([part.sample for part in parts], monitor)
    profile = Profile.learn(snapshots, value_range, band)
    for snapshot in snapshots:
        snapshot.release()

    fingerprints: np.ndarray = np.array([each.fingerprint for each in snapshots])
    together = joined(
        find_copies(fingerprints, np.zeros(len(parts), int)),
        np.cumsum([not part.continues_scan for part in parts]),
    )
    if groups is not None:
        named = np.unique(np.asarray(groups, str), return_inverse=True)[1]
        together = joined(together, named[np.cumsum([part.is_first for part in parts]) - 1])
    numbers = np.unique(together, return_inverse=True)[1].tolist()
    return profile, [
        GoodImage(each.sample, profile.conversion(each.traits), group, content)
        for each, group, content in zip(snapshots, numbers, fingerprints["hash"], strict=True)
    ]


class _Part(NamedTuple):
    sample: Sample
    is_first: bool = True
    continues_scan: bool = False


def _parts(sample: Sample) -> list[_Part]:
    """The sample, or those slices of its stack that are not wholly excluded."""
    image = attempt(sample.name, lambda: open_stack(sample))
    if isinstance(image, InputError) or len(image.shape) == 2:
        return [_Part(sample)]  # The survey names all the faulty ones at once.
    slices = [
        Sample(f"{sample.name}, slice {number}", piece)
        for number, piece in enumerate(slices_of(image), 1)
        if plane_of(piece, 0).trimmed() is not None
    ]
    is_scan = image.place.is_scan
    parts = [_Part(each, at == 0, at > 0 and is_scan) for at, each in enumerate(slices)]
    return parts or [_Part(sample)]
