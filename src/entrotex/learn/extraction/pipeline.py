"""Features of many images: decoded in batches on threads or a cluster, through the cache."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

from entrotex import __version__
from entrotex.errors import InputError
from entrotex.learn.extraction import cache
from entrotex.learn.extraction.batch import Batch, Outcome
from entrotex.learn.extractors.base import Extractor, NetworkExtractor, backbones_of
from entrotex.learn.inputs.augmentation import PLAIN, View
from entrotex.learn.inputs.eight_bit import ValueRange
from entrotex.learn.inputs.samples import Sample
from entrotex.networks.loading import fingerprint
from entrotex.networks.weights import weights_hash
from entrotex.parallel import map_anywhere
from entrotex.progress import progress

CHUNK_PICTURES = 8


@dataclass(frozen=True)
class Extraction:
    """Everything but the image that decides its features. `weights` are the backbones' hashes."""

    extractors: tuple[Extractor, ...]
    value_range: ValueRange | None
    weights: dict[str, str]

    @classmethod
    def of(cls, extractors: Sequence[Extractor], value_range: ValueRange | None) -> "Extraction":
        """With the weights that this machine has."""
        weights = {name: weights_hash(name) for name in backbones_of(extractors)}
        return cls(tuple(extractors), value_range, weights)

    def check_weights(self) -> None:
        for name, expected in self.weights.items():
            if weights_hash(name) != expected:
                raise InputError(
                    f"the weights of {name} here differ from those that the model was trained "
                    f"with (SHA-256 {expected[:12]}...); name theirs with --weights, or retrain"
                )

    def blocks(self) -> list[dict[str, int]]:
        """The names and widths of each extractor's blocks. Cached, to spare loading a network."""
        blocks = []
        for extractor in self.extractors:
            key = cache.make_key("blocks", self._key(extractor))
            if (table := cache.recall(key)) is None:
                table = np.array([(k, len(names)) for k, names in extractor.columns().items()])
                cache.remember(key, table)
            blocks.append({str(title): int(width) for title, width in table})
        return blocks

    def matrix(self, samples: Sequence[Sample], views: Sequence[View] = (PLAIN,)) -> np.ndarray:
        """Features as (sample, view, feature). The first image that fails stops it."""
        matrix = np.empty(0)
        for index, rows in enumerate(self.each(samples, views)):
            if isinstance(rows, InputError):
                raise rows
            if index == 0:
                matrix = np.empty((len(samples), *rows.shape), rows.dtype)
            matrix[index] = rows
        return matrix

    def each(
        self, samples: Sequence[Sample], views: Sequence[View] = (PLAIN,)
    ) -> Iterator[Outcome]:
        """For each sample in turn, its features as (view, feature), or why it has none."""
        keys = [[(self._key(each), asdict(view)) for each in self.extractors] for view in views]
        prefixes = [[cache.make_key(key) for key in row] for row in keys]
        size = max(1, CHUNK_PICTURES // len(views))
        chunks = (samples[start : start + size] for start in range(0, len(samples), size))
        with progress("Measuring textures", len(samples)) as advance:
            for results in map_anywhere(partial(self._chunk, views, prefixes), chunks):
                yield from results
                advance(len(results))

    def _key(self, extractor: Extractor) -> list[object]:
        key: list[object] = [
            __version__,
            type(extractor).__name__,
            extractor.parameters(),
            self.value_range,
        ]
        if isinstance(extractor, NetworkExtractor):
            name = extractor.backbone
            key += [self.weights[name], fingerprint(name, extractor.settings)]
        return key

    def _chunk(
        self, views: Sequence[View], prefixes: list[list[str]], samples: Sequence[Sample]
    ) -> list[Outcome]:
        self.check_weights()
        batch = Batch()
        requests = [self._request(batch, sample, views, prefixes) for sample in samples]
        batch.run()
        return [keys if isinstance(keys, InputError) else batch.table(keys) for keys in requests]

    def _request(
        self, batch: Batch, sample: Sample, views: Sequence[View], prefixes: list[list[str]]
    ) -> list[list[str]] | InputError:
        """Add what the cache lacks to the batch. Returns the keys, by view and extractor."""
        try:
            digest = sample.digest()
            keys = [[f"{prefix} {digest}" for prefix in row] for row in prefixes]
            if batch.recall([key for row in keys for key in row]):
                return keys
            picture = sample.picture(self.value_range)
        except InputError as error:
            return error
        for view, row in zip(views, keys, strict=True):
            wanted = zip(self.extractors, row, strict=True)
            if missing := [(each, key) for each, key in wanted if key not in batch.rows]:
                batch.add(view(picture), sample.name, missing)
        return keys
