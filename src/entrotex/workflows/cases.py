"""An image on disk, with the mask and the labels that go with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from entrotex.arrays.image import Image
from entrotex.errors import InputError
from entrotex.io.masks import open_masked
from entrotex.io.pairing import Companions
from entrotex.io.sources import Source, find_sources


@dataclass(frozen=True)
class Case:
    """The files of one image. In place of a mask or labels stands the reason if none was found."""

    image: Source
    mask: Source | InputError | None = None
    labels: Source | InputError | None = None

    @property
    def name(self) -> Path:
        return self.image.name

    @property
    def files(self) -> list[Path]:
        parts = (self.image, self.mask, self.labels)
        return [path for part in parts if isinstance(part, Source) for path in part.files]

    def open(self) -> Image:
        """The image under its mask."""
        for part in (self.mask, self.labels):
            if isinstance(part, InputError):
                raise part
        assert not isinstance(self.mask, InputError)
        return open_masked(self.image, self.mask)


def find_cases(
    paths: Sequence[Path], mask: Path | None = None, labels: Path | None = None
) -> list[Case]:
    """The images at `paths`, less the masks and labels that lie among them, each with its own."""
    images = find_sources(paths)
    kinds = [Companions(path, images) if path else None for path in (mask, labels)]
    theirs = {source.files[0].resolve() for kind in kinds if kind for source in kind.sources}
    if theirs:
        # A lone image that is its own mask is meant so: that leaves out its zeros.
        images = [image for image in images if image.files[0].resolve() not in theirs] or images
    masks, regions = (kind.pair(images) if kind else [None] * len(images) for kind in kinds)
    return list(map(Case, images, masks, regions))
