"""From images on disk to their texture maps on disk."""

import math
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from entrotex import __version__
from entrotex.arrays.binning import Binning
from entrotex.arrays.blocks import block_shape
from entrotex.arrays.quantization import Quantization
from entrotex.arrays.regions import whole, widened
from entrotex.errors import InputError, attempt, concerning
from entrotex.io.output import check_target, whole_file
from entrotex.io.sources import Source
from entrotex.io.stores import Layout, Store, default_dtype, store_format
from entrotex.io.stores.preview import PreviewStore
from entrotex.parallel import worker_count
from entrotex.progress import SILENT, Monitor
from entrotex.texture.preparation.cutting import enclosing
from entrotex.workflows.bands import Band, Bands, band_suffix
from entrotex.workflows.cases import Case
from entrotex.workflows.pyradiomics_cases import open_case
from entrotex.workflows.ranges import MOST_BEYOND, PixelKind, Spans, beyond_like, pooled
from entrotex.workflows.streaming import check_room, opened_store, stream
from entrotex.workflows.texture_maps.operators import (
    BandMaps,
    EntropyMap,
    Maps,
    Response,
    TextureOperator,
)
from entrotex.workflows.texture_maps.passes import Pass, layers_of, marked_box, passes_over

# With fewer blocks than this for each thread, the threads share each block's tiles too.
BLOCKS_PER_THREAD = 2

Bins = Mapping[PixelKind, Quantization]


@dataclass(frozen=True)
class MapSettings:
    """What to map.

    Parameters
    ----------
    maps : list of (str, EntropyMap, FeatureMaps or Response)
        A suffix for its layers, and maps that share their preparation and their bins.
    bands : list of int, or "all"
        By default, the only band or the grey of a colour image.
    like : dict
        The bins of each band in an earlier output, from `recorded_bins`.
    dtype : float64 or float32, optional
        By default float64, or float32 in a TIFF without map coordinates.
    options : str, optional
        The command's options as JSON, which the maps record as `settings`.
    """

    maps: Sequence[tuple[str, Maps]] = (("", EntropyMap()),)
    bands: Bands = ()
    like: Mapping[Band, Binning] = field(default_factory=dict)
    dtype: type | None = None
    options: str | None = None

    @property
    def common(self) -> Maps:
        """For preparing and binning."""
        return self.maps[0][1]


def write_maps(
    cases: Sequence[Case],
    targets: Sequence[Path],
    settings: MapSettings,
    *,
    monitor: Monitor = SILENT,
) -> list[InputError]:
    """Write each case's maps to its target: values on its grid, or in a .png a picture of them.

    Returns what is wrong with the cases that could not be mapped.
    """
    inputs = {os.path.realpath(file) for case in cases for file in case.files}
    for target in targets:
        if os.path.realpath(target) in inputs:
            raise InputError(f"cannot write {target}: it is an input; choose another name")

    def survey(case: Case, target: Path) -> Spans:
        return _PreparedCase(case, target, settings, monitor).spans()

    def write(case: Case, target: Path, spans: Spans | None) -> None:
        job = _PreparedCase(case, target, settings, monitor)
        job.write(job.spans() if spans is None else spans)

    jobs, faults, shared = list(zip(cases, targets, strict=True)), [], None
    texture = settings.common.texture
    has_own_range = texture.own_bins or texture.range_from == "image" or len(jobs) == 1
    if not (has_own_range or isinstance(settings.common, Response)):
        surveys = [attempt(job[0].name, partial(survey, *job)) for job in jobs]
        faults = [each for each in surveys if isinstance(each, InputError)]
        jobs = [job for job, each in zip(jobs, surveys, strict=True) if isinstance(each, dict)]
        shared = pooled(each for each in surveys if isinstance(each, dict))
    outcomes = (attempt(job[0].name, partial(write, *job, shared)) for job in jobs)
    return faults + [fault for fault in outcomes if fault]


class _PreparedCase:
    """An opened and prepared case."""

    def __init__(self, case: Case, target: Path, settings: MapSettings, monitor: Monitor) -> None:
        self.case, self.target, self.settings = case, target, settings
        self.monitor = monitor
        check_target(target, case.files, "map")
        store_format(target)
        texture = settings.common.texture
        opened = open_case(case, texture)
        image = opened.image
        self.dtype = np.dtype(settings.dtype or default_dtype(target, image))
        with concerning(case.name):
            self.layers = layers_of(image, settings.maps, settings.bands, settings.like)
            self.windows = [maps.window(image) for each in self.layers for maps in each.maps]
        names = [name for each in self.layers for name in each.names]
        if not (texture.resample or texture.params):
            frames = math.prod(image.values.shape[: len(image.frame_axes)])
            check_room(target, image, len(names) * frames, self.dtype)
        if isinstance(case.mask, Source) and not (image.mask is None or marked_box(image.mask)):
            raise InputError(f"{case.mask.name} includes no pixels; non-zero ones are mapped")
        with concerning(case.name):
            self.passes = passes_over(opened, self.layers, texture, monitor)

    def spans(self) -> Spans:
        return pooled(each.spans() for each in self.passes)

    def write(self, spans: Spans) -> None:
        with concerning(self.case.name):
            bins = {
                each.kind: maps.bins(spans[each.kind])
                for each in self.layers
                if not isinstance(maps := each.maps[0], Response)
            }
        if self.settings.like:
            self._warn_of_values_beyond(bins)
        image = self.passes[0].image
        halo = tuple(map(max, zip(*(window.radii for window in self.windows), strict=True)))
        if self.windows[0].border == "wrap":
            halo = image.shape  # A window at one edge looks at the other.
        block = block_shape(image.shape, len(self.passes[0].names), halo)
        names = [name for each in self.passes for name in each.names]
        layout = Layout(image, names, self._record(bins), self.dtype, block)
        if self.target.suffix.lower() == ".png":
            self._draw(layout, bins, halo)
            return
        with opened_store(self.target, layout, self.case.files) as store:
            self._stream(self.passes, layout, store, bins, halo)

    def _warn_of_values_beyond(self, bins: Bins) -> None:
        for each in self.passes:
            for layers, fold in each.binned_layers():
                own = bins[layers.kind]
                if each.image.dtype == np.uint8 and not own.beyond(np.arange(256)).any():
                    continue  # No byte can be, and counting would read the whole image again.
                beyond, valid = fold(partial(_count_beyond, own), np.add)
                if beyond > MOST_BEYOND * valid:
                    band = f", band {layers.band}" if layers.band else ""
                    message = f"{self.case.name}{band}: {beyond_like(beyond / valid)}"
                    warnings.warn(message, stacklevel=1)

    def _draw(self, layout: Layout, bins: Bins, halo: tuple[int, ...]) -> None:
        """A picture shows one slice, and only the box around a mask. Nothing else is mapped."""
        from entrotex.report.map_picture import save_map_picture

        image, everything = layout.image, whole(layout.image.shape)
        masks = [each.image.mask for each in self.passes if each.image.mask is not None]
        shown = enclosing([box for box in map(marked_box, masks) if box] or [everything])
        settings, plane = layout.settings | {"entrotex": __version__}, 0
        if len(image.shape) == 3:
            plane = image.plane_shown()
            shown, settings["slice"] = (slice(plane, plane + 1), *shown[1:]), plane + 1
        part = widened(shown, halo, image.shape)
        layout = replace(layout, image=replace(image.crop(part), place=image.place))
        preview = PreviewStore(layout, plane - part[0].start)
        with whole_file(self.target, self.case.files) as draft:
            self._stream([each.crop(part) for each in self.passes], layout, preview, bins, halo)
            save_map_picture(preview.maps, draft, settings, preview.aspect)

    def _stream(
        self, passes: list[Pass], layout: Layout, store: Store, bins: Bins, halo: tuple[int, ...]
    ) -> None:
        threads, done = worker_count(), 0
        pixels = math.prod(layout.image.shape)
        is_small = pixels < BLOCKS_PER_THREAD * threads * math.prod(layout.block)
        for each in passes:
            bands = [
                BandMaps(number, layers.maps, limits, bins.get(layers.kind))
                for layers, number, limits in zip(
                    each.layers, each.band_numbers, each.limits, strict=True
                )
            ]
            operator = TextureOperator(
                bands, each.names, halo, each.centres, threads if is_small else 1
            )
            own = replace(layout, image=each.image)
            stream(operator, own, _OffsetStore(store, done), monitor=self.monitor)
            done += len(each.names)

    def _record(self, bins: Bins) -> dict[str, Any]:
        """The settings. One that differs between the maps has a list of its values."""
        records = [maps.record() for _, maps in self.settings.maps]
        record = {}
        for name in records[0]:
            values = list(dict.fromkeys(each[name] for each in records))
            if name not in ("levels", "bin_width", "value_range"):
                record[name] = values if values[1:] else values[0]
        for band, kind, channel, *_ in self.layers:
            suffix = band_suffix(band, self.settings.bands)
            record |= {} if suffix else {"band": band}
            if kind in bins:
                attrs = bins[kind].attrs().items()
                record |= {channel.prefix + name + suffix: value for name, value in attrs}
        record["settings"] = self.settings.options
        return {name: value for name, value in record.items() if value is not None}


def _count_beyond(bins: Quantization, values: np.ndarray, excluded: Any) -> np.ndarray:
    """How many of the valid values lie outside the bins, and how many there are."""
    valid = values if excluded is None else values[~excluded]
    return np.array([np.count_nonzero(bins.beyond(valid)), valid.size])


@dataclass(frozen=True)
class _OffsetStore:
    """Writes to a store's layers from the `first` on."""

    store: Store
    first: int

    @property
    def is_shared(self) -> bool:
        return self.store.is_shared

    def write(self, layer: int, corner: tuple[int, ...], block: np.ndarray) -> None:
        self.store.write(self.first + layer, corner, block)
