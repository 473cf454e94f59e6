"""A few images that go through their extractors together, for whatever the cache lacks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from entrotex.errors import InputError, concerning
from entrotex.learn import cache
from entrotex.learn.extractors.base import Extractor, NetworkExtractor
from entrotex.learn.inputs.augmentation import Augmentation
from entrotex.learn.inputs.picture import Picture
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.inputs.samples import Sample
from entrotex.learn.inputs.snapshot import Snapshot
from entrotex.learn.inputs.traits import Traits

MOST_PIXELS = 8_000_000  # Large photographs go through one by one, so memory stays small.
MOST_BYTES_PASSED = 2**28


class Measured(NamedTuple):
    """An image's `features`, as (augmentation, feature); or none, if it is `oversized`."""

    traits: Traits
    features: np.ndarray
    oversized: Snapshot | None = None


@dataclass
class _Slot:
    """One extractor's row for one picture."""

    key: str
    name: str
    row: np.ndarray | None
    error: InputError | None = None


class _Request(NamedTuple):
    traits: Traits
    slots: list[list[_Slot]]  # By augmentation and extractor.

    def outcome(self) -> Measured | InputError:
        for error in (slot.error for slots in self.slots for slot in slots if slot.error):
            return error
        rows = [[slot.row for slot in slots if slot.row is not None] for slots in self.slots]
        return Measured(self.traits, np.stack([np.hstack(each) for each in rows]))


class Batch:
    """`extractors` are keyed by their identities."""

    def __init__(
        self,
        extractors: Sequence[tuple[str, Extractor]],
        profile: Profile,
        augmentations: Sequence[Augmentation],
    ) -> None:
        self.extractors, self.profile, self.augmentations = extractors, profile, augmentations
        self._waiting: dict[int, list[tuple[_Slot, Picture]]] = defaultdict(list)
        self._pixels = 0

    def measure(
        self, images: Sequence[Sample | Snapshot], pass_oversized: bool
    ) -> list[Measured | InputError]:
        requests: list[_Request | Measured | InputError] = []
        for image in images:
            try:
                with concerning(image.name):
                    if not isinstance(image, Snapshot):
                        image = Snapshot(self.profile.reading(image))
                    if pass_oversized and self.profile.is_oversized(image.traits):
                        requests.append(_passed_on(image, len(images)))
                    else:
                        requests.append(self._request(image))
            except InputError as error:
                requests.append(error)
            if self._pixels > MOST_PIXELS:
                self._run()
        self._run()
        return [each.outcome() if isinstance(each, _Request) else each for each in requests]

    def _request(self, image: Snapshot) -> _Request:
        conversion = self.profile.conversion(image.traits)
        request, plain = _Request(image.traits, []), None
        for augmentation in self.augmentations:
            subject = f"{image.digest} {conversion.bands} {conversion.ranges} {augmentation}"
            keys = [f"{identity} {subject}" for identity, _ in self.extractors]
            request.slots.append(slots := [_Slot(k, image.name, cache.recall(k)) for k in keys])
            if missing := [place for place, slot in enumerate(slots) if slot.row is None]:
                plain = plain or conversion.picture(image.image)
                picture = augmentation(plain)
                self._pixels += picture.pixels.size // 3
                for place in missing:
                    self._waiting[place].append((slots[place], picture))
        return request

    def _run(self) -> None:
        for place, jobs in self._waiting.items():
            extractor = self.extractors[place][1]
            if isinstance(extractor, NetworkExtractor):
                extractor.load()  # If this fails, that is no one image's fault.
            _fill(extractor, jobs)
        self._waiting.clear()
        self._pixels = 0


def _passed_on(image: Snapshot, neighbours: int) -> Measured:
    if neighbours > 1 and neighbours * image.bytes_held > MOST_BYTES_PASSED:
        image.release()
    return Measured(image.traits, np.empty(0), image)


def _fill(extractor: Extractor, jobs: Sequence[tuple[_Slot, Picture]]) -> None:
    """If the pictures fail together, each is tried alone."""
    slots, pictures = zip(*jobs, strict=True)
    try:
        with concerning(slots[0].name):
            rows = extractor(pictures)
            if not np.isfinite(rows).all():
                raise InputError(f"{type(extractor).__name__} gives features that are not finite")
    except InputError as error:
        if len(jobs) == 1:
            slots[0].error = error
        else:
            for job in jobs:
                _fill(extractor, [job])
        return
    for slot, row in zip(slots, rows, strict=True):
        slot.row = row
        cache.remember(slot.key, row)
