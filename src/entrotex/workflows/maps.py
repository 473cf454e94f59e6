"""From images on disk to their texture maps on disk."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np

from entrotex import __version__
from entrotex.arrays.blocks import Block, block_shape, map_blocks
from entrotex.arrays.image import Image
from entrotex.arrays.quantization import Quantization
from entrotex.arrays.validity import included
from entrotex.errors import InputError, attempt, concerning
from entrotex.io.output import check_target, whole_file
from entrotex.io.sources import Source
from entrotex.io.stores import Layout, store_format
from entrotex.io.stores.preview import PreviewStore
from entrotex.parallel import worker_count
from entrotex.progress import SILENT, Monitor
from entrotex.workflows.bands import Band, Bands, band_suffix, chosen_bands, one_band
from entrotex.workflows.cases import Case
from entrotex.workflows.map_operators import EntropyMap, TextureOperator, WindowMaps
from entrotex.workflows.ranges import BinRules, Kind, Spans, pooled
from entrotex.workflows.streaming import check_room, stream, write_layers

# With fewer blocks than this for each thread, the threads share each block's tiles too.
BLOCKS_PER_THREAD = 2


@dataclass(frozen=True)
class MapSettings:
    """What to map. `maps` holds each window's maps under the suffix of their names."""

    maps: Mapping[str, WindowMaps] = field(default_factory=lambda: {"": EntropyMap()})
    bands: Bands = ()
    bins: BinRules = BinRules()
    dtype: type = np.float64


def write_maps(
    cases: Sequence[Case],
    targets: Sequence[Path],
    settings: MapSettings,
    *,
    workers: int | None = None,
    monitor: Monitor = SILENT,
) -> list[InputError]:
    """Write each case's maps to its target: values on its grid, or in a .png a picture of them.

    Returns what is wrong with the cases that could not be mapped.
    """
    inputs = {os.path.realpath(file) for case in cases for file in case.files}
    for target in targets:
        if os.path.realpath(target) in inputs:
            raise InputError(f"cannot write {target}: it is an input; choose another name")
    jobs = [
        _Job(case, target, settings, workers, monitor)
        for case, target in zip(cases, targets, strict=True)
    ]
    faults, shared = [], None
    if len(jobs) > 1 and settings.bins.range_from == "run":
        surveys = [attempt(job.case.name, job.survey) for job in jobs]
        faults = [each for each in surveys if isinstance(each, InputError)]
        jobs = [job for job, each in zip(jobs, surveys, strict=True) if isinstance(each, dict)]
        shared = pooled(each for each in surveys if isinstance(each, dict))
    outcomes = (attempt(job.case.name, partial(job.write, shared)) for job in jobs)
    return faults + [fault for fault in outcomes if fault]


@dataclass(frozen=True)
class _Job:
    case: Case
    target: Path
    settings: MapSettings
    workers: int | None
    monitor: Monitor

    @property
    def is_picture(self) -> bool:
        return self.target.suffix.lower() == ".png"

    def open(self) -> Image:
        """The masked image, once all that can be refused quickly has been."""
        check_target(self.target, self.case.files, "map")
        if not self.is_picture:
            store_format(self.target)
        image = self.case.open()
        with concerning(self.case.name):
            layers = len(self._names(image))
            self._halo(image)
        check_room(self.target, (layers, *image.shape), np.dtype(self.settings.dtype))
        if isinstance(self.case.mask, Source) and not self._includes_any(image.mask):
            raise InputError(f"{self.case.mask.name} includes no pixels; non-zero ones are mapped")
        return image

    def survey(self) -> Spans:
        return self._spans(self.open())

    def _spans(self, image: Image) -> Spans:
        """The range of each band, which takes a pass over an image that is not 8-bit."""
        spans = []
        for _, frame in image.frames():
            for band in chosen_bands(image, self.settings.bands):
                fold = partial(self._fold, frame if band is None else frame.band(band))
                span = self.settings.bins.of_band(band).span(frame, fold)
                spans.append({Kind.of(band, image.dtype): span})
        return pooled(spans)

    def write(self, shared: Spans | None) -> None:
        image = self.open()
        spans = shared or self._spans(image)
        with concerning(self.case.name):
            bins = self._bins(image, spans)
        names, halo = self._names(image), self._halo(image)
        block = block_shape(image.shape, len(names), halo)
        threads = worker_count(self.workers)
        is_small = math.prod(image.shape) < BLOCKS_PER_THREAD * threads * math.prod(block)
        operator = TextureOperator(
            list(self.settings.maps.values()),
            bins,
            names,
            halo,
            workers=threads if is_small else 1,
        )
        dtype = np.dtype(self.settings.dtype)
        if None not in bins:  # Read only the bands that are mapped.
            image = image.select([band for band in bins if band])
            operator = replace(operator, bins=dict(enumerate(bins.values(), 1)))
        layout = Layout(image, names, self._record(bins), dtype, block)
        run: dict[str, Any] = {"workers": self.workers, "monitor": self.monitor}
        if not self.is_picture:
            write_layers(operator, layout, self.target, self.case.files, **run)
            return

        from entrotex.report.map_picture import save_map_picture

        preview = PreviewStore(layout, image.plane_shown() if len(image.shape) == 3 else 0)
        with whole_file(self.target, self.case.files) as draft:
            stream(operator, layout, preview, **run)
            save_map_picture(preview.maps, draft, preview.settings, preview.aspect)

    def _names(self, image: Image) -> list[str]:
        bands = self.settings.bands
        return [
            name + suffix + band_suffix(band, bands) + "".join(f"_{k}{n}" for k, n in at.items())
            for at, _ in image.frames()
            for band in chosen_bands(image, bands)
            for suffix, maps in self.settings.maps.items()
            for name in maps.names
        ]

    def _halo(self, image: Image) -> tuple[int, ...]:
        windows = [maps.window(image) for maps in self.settings.maps.values()]
        if any(window.border == "wrap" for window in windows):
            return image.shape  # A window at one edge looks at the other.
        return tuple(map(max, zip(*(window.radii for window in windows), strict=True)))

    def _bins(self, image: Image, spans: Spans) -> dict[Band, Quantization]:
        levels = next(iter(self.settings.maps.values())).default_levels
        return {
            band: Quantization.spanning(
                spans[Kind.of(band, image.dtype)], self.settings.bins.of_band(band), levels
            )
            for band in chosen_bands(image, self.settings.bands)
        }

    def _record(self, bins: dict[Band, Quantization]) -> dict[str, Any]:
        """The settings. One that differs between the maps is listed for each."""
        records = [maps.record() for maps in self.settings.maps.values()]
        record = {}
        for name in records[0]:
            values = [each[name] for each in records]
            record[name] = values[0] if values.count(values[0]) == len(values) else values
        for band, quantization in bins.items():
            suffix = band_suffix(band, self.settings.bands)
            own = {"band": None if suffix else band, **quantization.attrs()}
            record |= {name + suffix: value for name, value in own.items()}
        record["entrotex"] = __version__
        return {name: value for name, value in record.items() if value is not None}

    def _fold(self, image: Image, summarize: Callable, combine: Callable) -> Any:
        """Like `Image.fold` of its grey, block by block."""
        task = partial(_fold_block, summarize, combine)
        blocks = map_blocks(
            task,
            image,
            block_shape(image.shape),
            workers=self.workers,
            monitor=self.monitor,
            description="Reading",
        )
        return reduce(combine, (summary for _, summary in blocks))

    def _includes_any(self, mask: Any) -> bool:
        blocks = map_blocks(_has_marks, Image(mask), block_shape(mask.shape), workers=1)
        return any(marked for _, marked in blocks)


def _fold_block(summarize: Callable, combine: Callable, block: Block) -> Any:
    return one_band(block.image, None).fold(summarize, combine)


def _has_marks(block: Block) -> bool:
    return bool(included(block.image.values).any())
