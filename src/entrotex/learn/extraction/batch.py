"""Pictures that wait to go through their extractors together."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from entrotex.errors import InputError
from entrotex.learn.extraction import cache
from entrotex.learn.extractors.base import Extractor, NetworkExtractor
from entrotex.learn.inputs.picture import Picture

MOST_PIXELS = 8_000_000  # Large photographs go through one by one, so memory stays small.

Outcome = np.ndarray | InputError


class _Job(NamedTuple):
    picture: Picture
    name: str
    key: str


class Batch:
    """`rows` holds each extractor's outcome for each picture, under its key in the cache."""

    def __init__(self) -> None:
        self.rows: dict[str, Outcome] = {}
        self._waiting: dict[Extractor, list[_Job]] = defaultdict(list)
        self._pixels = 0

    def recall(self, keys: list[str]) -> bool:
        """Take these rows from the cache, and say whether it had them all."""
        self.rows |= {key: row for key in keys if (row := cache.recall(key)) is not None}
        return all(key in self.rows for key in keys)

    def add(self, picture: Picture, name: str, wanted: list[tuple[Extractor, str]]) -> None:
        for extractor, key in wanted:
            self._waiting[extractor].append(_Job(picture, name, key))
        self._pixels += picture.pixels.size // 3
        if self._pixels > MOST_PIXELS:
            self.run()

    def run(self) -> None:
        for extractor, jobs in self._waiting.items():
            if isinstance(extractor, NetworkExtractor):
                extractor.load()  # If this fails, that is no one image's fault.
            for job, row in zip(jobs, _outcomes(extractor, jobs), strict=True):
                self.rows[job.key] = row
                if isinstance(row, np.ndarray):
                    cache.remember(job.key, row)
        self._waiting.clear()
        self._pixels = 0

    def table(self, keys: list[list[str]]) -> Outcome:
        """The rows of each inner list side by side, or the first failure among them."""
        parts = [[self.rows[key] for key in row] for row in keys]
        failures = [part for row in parts for part in row if isinstance(part, InputError)]
        return failures[0] if failures else np.stack([np.hstack(row) for row in parts])  # type: ignore[arg-type]


def _outcomes(extractor: Extractor, jobs: Sequence[_Job]) -> list[Outcome]:
    try:
        return list(extractor([job.picture for job in jobs]))
    except InputError as error:
        if len(jobs) == 1:
            return [InputError(f"{jobs[0].name}: {error}")]
        return [_outcomes(extractor, [job])[0] for job in jobs]
