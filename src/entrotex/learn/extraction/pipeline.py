"""Features of many images: in batches, on threads or a cluster, and through the cache."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np

from entrotex.errors import InputError
from entrotex.learn import cache
from entrotex.learn.extraction.batch import Batch, Measured
from entrotex.learn.extraction.identity import identity
from entrotex.learn.extractors.base import Extractor, NetworkExtractor, backbones_of
from entrotex.learn.extractors.catalogue import build_extractor, describe_extractor
from entrotex.learn.inputs.augmentation import PLAIN, Augmentation
from entrotex.learn.inputs.chunks import chunked
from entrotex.learn.inputs.picture import Picture
from entrotex.learn.inputs.profile import Profile
from entrotex.learn.inputs.samples import Sample
from entrotex.learn.inputs.snapshot import Snapshot
from entrotex.networks.pytorch.devices import GPU_BATCH, uses_gpu
from entrotex.networks.settings import NetworkSettings
from entrotex.networks.weights import weights_hash
from entrotex.parallel import map_anywhere
from entrotex.progress import SILENT, Monitor

BATCH_PICTURES = 8


@dataclass(frozen=True)
class Extraction:
    """Extractors, with the hashes of their backbones' `weights` and how to run those."""

    extractors: tuple[Extractor, ...]
    weights: dict[str, str]
    network: NetworkSettings

    @classmethod
    def of(
        cls, extractors: Sequence[Extractor], network: NetworkSettings | None = None
    ) -> "Extraction":
        """With the weights that this machine has."""
        network = network or NetworkSettings()
        bound = tuple(
            replace(each, settings=network) if isinstance(each, NetworkExtractor) else each
            for each in extractors
        )
        weights = {name: weights_hash(name, network) for name in backbones_of(bound)}
        return cls(bound, weights, network)

    def state(self) -> dict[str, Any]:
        return {"extractors": [*map(describe_extractor, self.extractors)], "weights": self.weights}

    @classmethod
    def from_state(cls, state: dict[str, Any], network: NetworkSettings | None) -> "Extraction":
        if not state["extractors"]:
            raise ValueError("the model has no extractor")
        extraction = cls.of([build_extractor(*each) for each in state["extractors"]], network)
        extraction.check_weights(state["weights"])
        return extraction

    def check_weights(self, expected: dict[str, str]) -> None:
        for name in self.weights:
            if weights_hash(name, self.network) != expected[name]:
                raise InputError(
                    f"the weights of {name} here differ from those that the model was trained "
                    f"with (SHA-256 {expected[name][:12]}...); name theirs with `weights`, "
                    "or train again"
                )

    def keeping(self, kept: Sequence[bool]) -> "Extraction":
        extractors = tuple(each for each, keep in zip(self.extractors, kept, strict=True) if keep)
        weights = {name: self.weights[name] for name in backbones_of(extractors)}
        return replace(self, extractors=extractors, weights=weights)

    @cached_property
    def blocks(self) -> list[dict[str, int]]:
        """The names and widths of each extractor's blocks. Cached, to spare loading a network."""

        def table(extractor: Extractor) -> np.ndarray:
            return np.array([(title, len(names)) for title, names in extractor.columns().items()])

        tables = [
            cache.cached(f"blocks {identity(each, self.weights)}", partial(table, each))
            for each in self.extractors
        ]
        return [{str(title): int(width) for title, width in each} for each in tables]

    def column_names(self) -> list[str]:
        blocks = (names for each in self.extractors for names in each.columns().values())
        return list(chain.from_iterable(blocks))

    def rows(self, pictures: Sequence[Picture]) -> np.ndarray:
        """One row for each picture, computed here and now."""
        return np.hstack([extractor(pictures) for extractor in self.extractors])

    def matrix(
        self,
        images: Sequence[Sample | Snapshot],
        profile: Profile,
        augmentations: Sequence[Augmentation] = (PLAIN,),
        monitor: Monitor = SILENT,
    ) -> np.ndarray:
        """Features as (image, augmentation, feature). The first image that fails stops it."""
        matrix = np.empty(0)
        for index, outcome in enumerate(self.each(images, profile, augmentations, monitor)):
            if isinstance(outcome, InputError):
                raise outcome
            if index == 0:
                matrix = np.empty((len(images), *outcome.features.shape), outcome.features.dtype)
            matrix[index] = outcome.features
        return matrix

    def each(
        self,
        images: Sequence[Sample | Snapshot],
        profile: Profile,
        augmentations: Sequence[Augmentation] = (PLAIN,),
        monitor: Monitor = SILENT,
        pass_oversized: bool = False,
    ) -> Iterator[Measured | InputError]:
        """For each image in turn, its features, or why it has none."""
        on_gpu = self.weights and uses_gpu(self.network)
        pictures = GPU_BATCH if on_gpu else BATCH_PICTURES
        chunks = chunked(images, max(1, pictures // len(augmentations)))
        measure = partial(self._measure, profile, augmentations, pass_oversized)
        outcomes = chain.from_iterable(map_anywhere(measure, chunks))
        return monitor.track("Measuring textures", outcomes, len(images))

    def _measure(
        self,
        profile: Profile,
        augmentations: Sequence[Augmentation],
        pass_oversized: bool,
        images: Sequence[Sample | Snapshot],
    ) -> list[Measured | InputError]:
        # On a cluster, the weights and the precision are those of the worker that runs this.
        self.check_weights(self.weights)
        keyed = [(identity(each, self.weights), each) for each in self.extractors]
        return Batch(keyed, profile, augmentations).measure(images, pass_oversized)
