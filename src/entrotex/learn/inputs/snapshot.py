"""One version of a sample's content, so that a hash and its pixels always belong together."""

import hashlib
import json
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

import numpy as np

from entrotex.arrays.image import Image
from entrotex.errors import InputError
from entrotex.io.folders import folder_fault
from entrotex.io.formats import reading
from entrotex.learn import cache
from entrotex.learn.inputs.samples import Sample
from entrotex.learn.inputs.traits import Traits


class Snapshot:
    """The pixels are decoded only if the cache lacks something, and then once.

    Attributes
    ----------
    digest : str
        A hash of the content, whatever the file's name or place.
    corner : tuple of int
        Once `image` has been read, where it lies in the uncropped image.
    """

    def __init__(self, sample: Sample) -> None:
        if sample.problem:
            raise InputError(sample.problem)
        self.sample, self.name = sample, sample.name
        self._image: Image | None = None
        self.corner: tuple[int, ...] = (0, 0)
        self.fingerprint = np.empty(0)  # A survey takes it.
        self._stamps, self.digest = self._version()

    @property
    def image(self) -> Image:
        """In memory, cropped to the pixels that count."""
        if self._image is None:
            stamps = self._stamped()
            is_same = stamps == self._stamps or self._version()[1] == self.digest
            image, self.corner = self.sample.read()
            if not is_same or self._stamped() != stamps:
                raise InputError(f"{self.name} changed while it was being read; try again")
            self._image = image
        return self._image

    @property
    def bytes_held(self) -> int:
        return 0 if self._image is None else self._image.values.nbytes

    def release(self) -> None:
        """Let go of the pixels."""
        self._image = None

    @cached_property
    def traits(self) -> Traits:
        def measure() -> np.ndarray:
            return np.array(json.dumps(asdict(Traits.of(self.image))).encode())

        return Traits(**json.loads(cache.cached(f"traits {self.digest}", measure).item()))

    def _stamped(self) -> list[tuple[int, ...]]:
        with reading(Path(self.name)):
            states = [file.stat() for file in self.sample.files]
        return [(each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in states]

    def _version(self) -> tuple[list[tuple[int, ...]], str]:
        sample, stamps = self.sample, self._stamped()
        content = hashlib.sha256(type(sample).__name__.encode())
        for file in sample.files:
            with reading(file):
                if file.is_dir():
                    raise folder_fault(file)
                if not file.is_file():
                    raise InputError(f"{file} is not a file")
                with file.open("rb") as stream:
                    content.update(hashlib.file_digest(stream, "sha256").digest())
        for array in sample.arrays():
            content.update(f"{array.dtype.str} {array.shape}".encode())
            content.update(np.ascontiguousarray(array).data)
        return stamps, content.hexdigest()
