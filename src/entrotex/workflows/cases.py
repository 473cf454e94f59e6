"""An image on disk, with the mask and the labels that go with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from entrotex.arrays.image import Image
from entrotex.errors import InputError, attempt
from entrotex.io.cohort import is_cohort, read_cohort
from entrotex.io.masks import Labels, open_labels, open_masked
from entrotex.io.pairing import Companions
from entrotex.io.reading import AS_SAVED, Reading
from entrotex.io.sources import Source, find_sources, one_source
from entrotex.workflows.targets import is_earlier_map


@dataclass(frozen=True)
class Case:
    """The files of one image. A mask or labels that were not found are an `InputError`.

    `region` names the one label or structure that is wanted: of the labels if there are any, and
    else of the mask. `columns` are the user's own cells, which its rows keep.
    """

    image: Source
    mask: Source | InputError | None = None
    labels: Source | InputError | None = None
    region: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)

    @property
    def name(self) -> Path:
        return self.image.name

    @property
    def files(self) -> list[Path]:
        parts = (self.image, self.mask, self.labels)
        return [path for part in parts if isinstance(part, Source) for path in part.parts()]

    def open(self) -> Image:
        """The image under its mask, less any nodata that it does not declare."""
        mask, labels = _found(self.mask), _found(self.labels)
        image = open_masked(self.image, mask, None if labels else self.region)
        return image.without_fills(self.name)

    def open_labels(self, image: Image) -> Labels | None:
        labels = _found(self.labels)
        return open_labels(labels, image, self.image, self.region) if labels else None


def find_cases(
    paths: Sequence[Path],
    mask: Path | None = None,
    labels: Path | None = None,
    region: str | None = None,
    reading: Reading = AS_SAVED,
    maps: Path | None = None,
) -> list[Case]:
    """The images at `paths`, less the masks and labels that lie among them, each with its own.

    A path may also be the table of a cohort. `reading` applies to the images. Our own maps that a
    folder holds are left out too, if they lie where the new `maps` will go.
    """
    tables = [path for path in paths if is_cohort(path)]
    if tables and (mask or labels):
        raise InputError(f"{tables[0]} names each image's mask, so leave out `mask` and `labels`")
    if region is not None and not (tables or mask or labels):
        raise InputError("`region` selects part of a mask; give `mask` or `labels` too")
    cohorts = [case for table in tables for case in _cohort(table, region, reading)]

    images = find_sources([path for path in paths if not is_cohort(path)], reading)
    if maps:
        named = {*paths}
        new = [e for e in images if e.name in named or not is_earlier_map(e.name, maps)]
        images = new or images
    kinds = [Companions(path, images) if path else None for path in (mask, labels)]
    theirs = {source.files[0].resolve() for kind in kinds if kind for source in kind.sources}
    if theirs:
        # A single image may be its own mask, which leaves out its zeros.
        images = [image for image in images if image.files[0].resolve() not in theirs] or images
    masks, regions = (kind.pair(images) if kind else [None] * len(images) for kind in kinds)
    return cohorts + [Case(*files, region) for files in zip(images, masks, regions, strict=True)]


def _cohort(table: Path, region: str | None, reading: Reading) -> list[Case]:
    cases = []
    for row in read_cohort(table):
        image = _source(row.image, reading, masks=False)
        mask = _source(row.mask, AS_SAVED, masks=True)
        if isinstance(image, InputError):
            cases.append(Case(Source.file(table), image))
        else:
            wanted = row.region or region
            columns = row.columns | ({"region": wanted} if wanted else {})
            cases.append(Case(image, mask, None, wanted, columns))
    return cases


def _source(path: Path | InputError, reading: Reading, masks: bool) -> Source | InputError:
    if isinstance(path, InputError):
        return path
    return attempt(path, partial(one_source, path, reading, masks))


def _found(source: Source | InputError | None) -> Source | None:
    if isinstance(source, InputError):
        raise source
    return source
