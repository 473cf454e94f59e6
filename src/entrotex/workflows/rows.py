"""The rows of one case: one for each frame, region and, unless they share a row, band."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from entrotex import __version__
from entrotex.arrays.binning import Binning
from entrotex.arrays.image import Image
from entrotex.arrays.quantization import Quantization
from entrotex.arrays.storage import OnDisk
from entrotex.errors import InputError, concerning
from entrotex.io.masks import Region, around_mask
from entrotex.io.tables import Row
from entrotex.texture.offsets import Aggregation, require_fit
from entrotex.texture.preparation.discretisation import bins_for, common_span
from entrotex.texture.preparation.pipeline import Grid, prepare
from entrotex.texture.region_table import NO_PIXELS
from entrotex.texture.settings import TextureSettings
from entrotex.texture.tables import measure_regions
from entrotex.workflows.bands import Band, Bands, band_suffix, chosen_bands, one_band
from entrotex.workflows.cases import Case
from entrotex.workflows.mosaics import in_batches, mosaic
from entrotex.workflows.ranges import Kind, Spans, pooled, with_bins_like

# Each row has its own bins, and the columns' names say the rest.
_UNRECORDED = ("families", "features", "levels", "bin_width", "value_range")


@dataclass(frozen=True)
class TableSettings:
    """What to measure.

    Parameters
    ----------
    textures : list of (str, TextureSettings)
        A suffix for its columns, and settings that differ only in distance or aggregation.
    bands : list of int, or "all"
        They share a row. By default colour is made grey, and any other band has its own row.
    like : dict
        The bins of each band in an earlier output, from `recorded_bins`.
    """

    textures: Sequence[tuple[str, TextureSettings]] = (("", TextureSettings()),)
    bands: Bands = ()
    like: Mapping[Band, Binning] = field(default_factory=dict)

    def __post_init__(self) -> None:
        planes = {Aggregation.named(each.aggregation).in_plane for _, each in self.textures}
        if self.common.resample and len(planes) > 1:
            raise InputError(
                "`resample` differs between 2-D and 3-D; give one kind of `aggregation`"
            )

    @property
    def common(self) -> TextureSettings:
        """For preparing and binning, in which all the `textures` agree."""
        return self.textures[0][1]

    @cached_property
    def record(self) -> Row:
        """The settings as cells. One that differs between the columns is listed for each."""
        records = [each.record() for _, each in self.textures]
        cells = {
            name: " ".join(dict.fromkeys(str(each[name]) for each in records))
            for name in records[0]
            if name not in _UNRECORDED
        }
        return cells | {"entrotex": __version__}


class _Subject(NamedTuple):
    """What a row describes: its place among the case's rows, and the cells that name it."""

    order: tuple[int, ...]
    names: Row
    given: Mapping[str, Any]


Batch = list[tuple[_Subject, Image]]


class CaseRows:
    """An opened case. Its regions are cut out once, unless they lie in a large raster."""

    def __init__(self, case: Case, settings: TableSettings) -> None:
        self.case, self.settings = case, settings
        image = case.open()
        self.labels = case.open_labels(image)
        with concerning(case.name):
            self.has_row_per_band = bool(image.bands and not (image.is_colour or settings.bands))
            self.bands = chosen_bands(image, "all" if self.has_row_per_band else settings.bands)
            self.resampling = Grid(image, settings.common).resampling
            if offsets := settings.common.plan(image).counting.offsets:
                require_fit(list(offsets), image.shape, "image")
        # Parts of a region that lie further apart than this do not see each other.
        steps = (abs(step) for offset in offsets or () for step in offset)
        self.reach = max(*steps, 1, *(each.distance + 1 for _, each in settings.textures))
        self.least_side = self.reach + 1 if offsets else 1
        if not (self.labels or self.resampling):
            image = around_mask(image, self.reach)
        self.image = image if self.labels else case.image.loaded(image)

    @property
    def needs_range(self) -> bool:
        """Whether its bins depend on the values of other regions."""
        textures = [self._texture(band) for band in self.bands]
        return any(
            not (each.own_bins or each.binning.fixed_span(self.image.dtype)) for each in textures
        )

    def spans(self) -> Spans:
        """The range of what is counted, in each band."""
        spans = []
        for band, _, image, labels in self._mosaics():
            texture = self._texture(band)
            if cutouts := prepare(image, labels, texture, Grid(image, texture)):
                spans.append({self._kind(band): common_span(cutouts, texture.binning)})
        return pooled(spans)

    def rows(self, spans: Spans | None = None) -> list[Row]:
        """With the bins that cover `spans`; by default, its own."""
        if spans is None:
            spans = self.spans() if self.needs_range else {}
        subjects: dict[tuple[int, ...], _Subject] = {}
        cells: dict[tuple[int, ...], Row] = defaultdict(dict)
        notes: dict[tuple[int, ...], list[str]] = defaultdict(list)
        for band, batch, image, labels in self._mosaics():
            suffix = band_suffix(band, self.settings.bands)
            with concerning(self.case.name):
                measured = self._measure(band, spans, image, labels, len(batch))
            for (subject, _), (found, reasons) in zip(batch, measured, strict=True):
                subjects[subject.order] = subject
                cells[subject.order] |= _suffixed(found, suffix)
                notes[subject.order] += reasons
        return [self._row(subjects[at], cells[at], notes[at]) for at in sorted(subjects)]

    def _row(self, subject: _Subject, cells: Row, notes: list[str]) -> Row:
        ours = cells | self.settings.record | {"note": "; ".join(dict.fromkeys(notes))}
        given = {
            f"given_{name}" if name in ours or name in subject.names else name: cell
            for name, cell in subject.given.items()
        }
        return subject.names | given | ours

    def _measure(
        self, band: Band, spans: Spans, image: Image, labels: np.ndarray | None, count: int
    ) -> list[tuple[Row, list[str]]]:
        """The cells and the notes of each region of a mosaic."""
        common = self._texture(band)
        span = common.binning.fixed_span(self.image.dtype) or spans.get(self._kind(band))
        bins = bins_for(span, common)
        fixed = common.binning if common.own_bins else bins.binning
        textures = [(suffix, _prepared(each, fixed)) for suffix, each in self.settings.textures]
        names = [name + suffix for suffix, each in textures for name in each.columns]
        tables = [measure_regions(image, each, labels) for _, each in textures]

        nothing = dict.fromkeys(names, math.nan) | _counted(0, bins)
        measured = [(nothing, [NO_PIXELS])] * count
        values = np.vstack([table.values for table in tables]).T.tolist()
        reasons = zip(*(table.reasons for table in tables), strict=True)
        first = tables[0]
        for at, (label, why) in enumerate(zip(first.labels.tolist(), reasons, strict=True)):
            found = dict(zip(names, values[at], strict=True))
            found |= _counted(int(first.pixels[at]), first.quantizations[at])
            measured[label - 1] = found, [each for each in why if each]
        return measured

    def _texture(self, band: Band) -> TextureSettings:
        common = self.settings.common
        return _prepared(common, with_bins_like(common.binning, self.settings.like, band))

    def _kind(self, band: Band) -> Kind:
        return Kind.of(band, self.image.dtype)

    def _mosaics(self) -> Iterator[tuple[Band, Batch, Image, np.ndarray | None]]:
        return self._cut() if isinstance(self.image.values, OnDisk) else iter(self._kept)

    @cached_property
    def _kept(self) -> list[tuple[Band, Batch, Image, np.ndarray | None]]:
        return list(self._cut())

    def _cut(self) -> Iterator[tuple[Band, Batch, Image, np.ndarray | None]]:
        for number, (when, frame) in enumerate(self.image.frames()):
            for regions in in_batches(self._regions(frame, when)):
                for band in self.bands:
                    batch = [
                        (self._subject(number, when, band, region), self._crop(frame, band, region))
                        for region, _ in regions
                    ]
                    yield band, batch, *mosaic([crop for _, crop in batch], self.least_side)

    def _regions(self, frame: Image, when: Row) -> Iterator[tuple[Region | None, Image]]:
        if self.labels is None:
            return iter([(None, frame)])
        regions = self.labels.regions(frame, when, None if self.resampling else self.reach)
        return ((region, region.image) for region in regions)

    def _crop(self, frame: Image, band: Band, region: Region | None) -> Image:
        """One band of a region. Resampling also reads the pixels around it."""
        if self.resampling is None:
            return one_band(region.image if region else frame, band)
        with concerning(self.case.name):
            grey = one_band(frame, band)
            if region is None:
                return self.resampling.masked(grey)
            assert region.box is not None
            return self.resampling.region(grey, region.box, region.image.mask)

    def _subject(self, number: int, when: Row, band: Band, region: Region | None) -> _Subject:
        names: Row = {"path": str(self.case.name), **when}
        order, given = [number], self.case.columns
        if self.has_row_per_band and band:
            names |= {"band": band, "band_name": self.image.bands[band - 1]}
            order.append(band)
        if region:
            names["label"], given = region.label, {**given, **region.attributes}
            order.append(region.number)
        return _Subject(tuple(order), names, given)


@lru_cache(maxsize=256)
def _prepared(texture: TextureSettings, binning: Binning) -> TextureSettings:
    """For crops that are resampled already, and with these bins."""
    return replace(texture, resample=None, **vars(binning))


def _counted(pixels: int, bins: Quantization) -> Row:
    width = {} if bins.bin_width is None else {"bin_width": bins.bin_width}
    ends = {"range_low": bins.low, "range_high": bins.high}
    return {"pixels": pixels, "levels": bins.levels, **width, **ends}


def _suffixed(cells: Row, suffix: str) -> Row:
    return {name + suffix: cell for name, cell in cells.items()} if suffix else cells
