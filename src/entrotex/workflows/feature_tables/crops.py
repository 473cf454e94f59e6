"""Cut a case into crops: one for each frame, region, band and filter."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from entrotex import __version__
from entrotex.arrays.binning import Binning
from entrotex.arrays.image import Image
from entrotex.errors import InputError, concerning
from entrotex.io.masks import LabelledRegion, around_mask
from entrotex.io.tables import Row
from entrotex.texture.offsets import require_fit
from entrotex.texture.plan import Plan
from entrotex.texture.preparation.cutting import Cutout, cut_masked, marked_region
from entrotex.texture.preparation.mosaics import mosaics
from entrotex.texture.preparation.pipeline import Preparation
from entrotex.texture.preparation.resegmentation import resegmented
from entrotex.texture.settings import TextureSettings
from entrotex.texture.study import Channel, channels_of
from entrotex.workflows.bands import Band, Bands, band_suffix, chosen_bands, one_band
from entrotex.workflows.cases import Case
from entrotex.workflows.pyradiomics_cases import frames_of, mask_apart, open_case, surroundings_of
from entrotex.workflows.ranges import PixelKind, binned_like

# Each row has its own bins and its own rounding, and the columns' names say the rest.
_UNRECORDED = ("families", "features", "levels", "bin_width", "value_range", "rounding", "params")


@dataclass(frozen=True)
class TableSettings:
    """What to measure.

    Parameters
    ----------
    textures : list of (str, TextureSettings)
        A suffix for its columns, and settings that share their preparation and their bins.
    bands : list of int, or "all"
        They share a row. By default colour is made grey, and any other band has its own row.
    like : dict
        The bins of each band in an earlier output, from `recorded_bins`.
    options : str, optional
        The command's options as JSON, for the column `settings`.
    """

    textures: Sequence[tuple[str, TextureSettings]] = (("", TextureSettings()),)
    bands: Bands = ()
    like: Mapping[Band, Binning] = field(default_factory=dict)
    options: str | None = None

    def __post_init__(self) -> None:
        if self.common.resample and len({each.in_plane for _, each in self.textures}) > 1:
            raise InputError(
                "`resample` differs between 2-D and 3-D; give one kind of `aggregation`"
            )

    @property
    def common(self) -> TextureSettings:
        """For preparing, in which all the `textures` agree."""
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
        if self.common.filter:
            cells["filter"] = " ".join(self.common.filter)
        return (
            cells | ({"settings": self.options} if self.options else {}) | {"entrotex": __version__}
        )


class RowKey(NamedTuple):
    """A row's position in the table, the cells that identify it, and the user's own cells."""

    order: tuple[int, ...]
    names: Row
    given: Mapping[str, Any]


class ColumnGroup(NamedTuple):
    """Some columns of a row. They come in the order of their `rank`, and end in the `suffix`."""

    rank: tuple[int, int]
    suffix: str
    channel: Channel
    plan: Plan


@dataclass(frozen=True, eq=False)
class Job:
    """What is measured of one band in the response to one filter.

    `dtype` is that of its values, as far as it fixes their range. `cells` say how it was prepared.
    `is_like` says that its bins are those of an earlier output.
    """

    band: int
    kind: PixelKind
    dtype: np.dtype
    suffix: str
    columns: tuple[ColumnGroup, ...]
    cells: tuple[tuple[str, Any], ...]
    is_like: bool

    @property
    def needs_range(self) -> bool:
        """Whether its bins depend on the values of other regions."""
        settings = self.columns[-1].channel.settings
        return not (settings.own_bins or settings.binning.fixed_span(self.dtype))


# Cases share a job, so that their crops share a mosaic.
_shared_job = lru_cache(maxsize=1024)(Job)
Crop = tuple[Job, RowKey, Cutout]
Mosaic = tuple[Job, list[RowKey], Cutout]


class Crops:
    """The crops of an opened case, which has this `number` in its run."""

    def __init__(self, number: int, case: Case, settings: TableSettings) -> None:
        self.number, self.settings = number, settings
        self.case, image, self.marks = open_case(case, settings.common)
        self.labels = self.case.open_labels(image)
        with concerning(case.name):
            self.has_row_per_band = bool(image.bands and not (image.is_colour or settings.bands))
            bands = chosen_bands(image, "all" if self.has_row_per_band else settings.bands)
            self.jobs = {band: self._jobs(image, band) for band in bands}
        plans = [each.plan for job in self.jobs[bands[0]] for each in job.columns]
        self.margin_mm = max(plan.margin_mm for plan in plans)
        self.needs_surroundings = settings.common.needs_surroundings or self.margin_mm > 0
        reach = max(each.reach for _, each in settings.textures)
        # A region's pieces may be moved closer together only if nothing depends on their places.
        stays = self.needs_surroundings or any(plan.needs_geometry for plan in plans)
        self.reach = None if stays else reach
        if not (self.labels or stays):
            image = around_mask(image, reach)
        self.reads_boxes = bool(self.labels) or (stays and image.mask is not None)
        self.image = image if self.reads_boxes or image.frame_axes else case.image.loaded(image)
        self.surroundings = (
            surroundings_of(self.case, self.image) if self.needs_surroundings else self.image
        )

    @property
    def needs_range(self) -> bool:
        return any(job.needs_range for jobs in self.jobs.values() for job in jobs)

    def mosaics(self) -> Iterator[Mosaic]:
        return mosaics(self, alone=self.margin_mm > 0)

    def __iter__(self) -> Iterator[Crop]:
        frames = frames_of(self.case, self.image, self.surroundings)
        for place, (when, frame, around) in enumerate(frames):
            frame = frame if self.reads_boxes else self.case.image.loaded(frame)
            with concerning(self.case.name):
                preparations = {band: self._preparation(frame, around, band) for band in self.jobs}
            regions = self.labels.regions(frame, when, self.reach) if self.labels else [None]
            for region in regions:
                for band, jobs in self.jobs.items():
                    key = self._row_key(place, when, band, region)
                    cutouts = self._cutouts(preparations[band], band, region)
                    yield from ((job, key, each) for job, each in zip(jobs, cutouts, strict=True))

    def _preparation(self, frame: Image, around: Image, band: Band) -> Preparation:
        # Of a plain label image only the regions are read, so no colours are merged here.
        grey = one_band(frame, band) if self.needs_surroundings or not self.labels else frame
        grey = grey if self.labels else mask_apart(self.case, grey, around, band)
        return Preparation(grey, self.settings.common, many=bool(self.labels), marks=self.marks)

    def _cutouts(
        self, preparation: Preparation, band: Band, region: LabelledRegion | None
    ) -> Iterator[Cutout]:
        with concerning(self.case.name):
            if not self.needs_surroundings:
                grey = one_band(region.image, band) if region else preparation.image
                yield resegmented(cut_masked(grey, preparation.voxel), self.settings.common)
                return
            box, inside = (
                (region.box, region.image.mask) if region else marked_region(preparation.image)
            )
            assert box is not None
            filters = [job.columns[0].channel.filter for job in self.jobs[band]]
            yield from preparation.cutouts(box, inside, filters, self.margin_mm)

    def _jobs(self, image: Image, band: Band) -> list[Job]:
        settings, by_filter = self.settings, dict[Any, list[ColumnGroup]]()
        ranks: dict[Any, int] = {}
        for turn, (suffix, texture) in enumerate(settings.textures):
            channels = channels_of(texture, len(image.shape))
            for channel in binned_like(channels, settings.like, band):
                plan = channel.settings.plan(image)
                if plan.counting.offsets and not texture.resample:
                    require_fit(list(plan.counting.offsets), image.shape, "image")
                rank = ranks.setdefault((channel.filter, plan.needs_geometry), len(ranks))
                columns = ColumnGroup((rank, turn), suffix, channel, plan)
                by_filter.setdefault(channel.filter, []).append(columns)
        cells: Row = {}
        if settings.common.resample:
            first = one_band(next(image.frames())[1], band)
            cells["rounding"] = Preparation(first, settings.common).rounds
        if any(each.plan.needs_geometry for each in by_filter.get(None, ())):
            cells["unit"] = Preparation(image, settings.common).spacing.unit or "pixel"
        return [
            _shared_job(
                band or 0,
                PixelKind.of(image, band, filter),
                np.dtype(float) if filter or settings.common.z_score else image.dtype,
                band_suffix(band, settings.bands),
                tuple(columns),
                tuple(cells.items()),
                bool(settings.like),
            )
            for filter, columns in by_filter.items()
        ]

    def _row_key(
        self, place: int, when: Row, band: int | None, region: LabelledRegion | None
    ) -> RowKey:
        names: Row = {"path": self._path, **when}
        order, given = [self.number, place], self.case.columns
        if self.has_row_per_band and band:
            names |= {"band": band, "band_name": self.image.bands[band - 1]}
            order.append(band)
        if region:
            names["label"] = region.label
            given = {**given, **region.attributes} if region.attributes else given
            order.append(region.number)
        return RowKey(tuple(order), names, given)

    @cached_property
    def _path(self) -> str:
        return str(self.case.name)
