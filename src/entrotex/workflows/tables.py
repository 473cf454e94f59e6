"""From images on disk to rows of features: one for each image, frame, band or region."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.quantization import Quantization
from entrotex.errors import InputError, attempt, concerning
from entrotex.io.masks import read_regions
from entrotex.io.sources import Source
from entrotex.io.tables import Row
from entrotex.parallel import map_anywhere
from entrotex.progress import SILENT, Monitor
from entrotex.texture.glcm.features import DEFAULT_LEVELS, FEATURES, select_features
from entrotex.texture.glcm.regions import NoPairsWarning, glcm_features
from entrotex.texture.offsets import Aggregation
from entrotex.workflows.bands import Band, Bands, band_suffix, chosen_bands, one_band
from entrotex.workflows.cases import Case
from entrotex.workflows.ranges import BinRules, Kind, Spans, pooled

Result = TypeVar("Result")

# Smaller files are mostly Python's own work, over which threads only get in each other's way.
THREADED_BYTES = 30_000


@dataclass(frozen=True)
class TableSettings:
    """What to measure. The first four are arguments of `glcm_features`."""

    features: Sequence[str] = FEATURES
    offsets: Any = None
    aggregation: str = "averaged"
    q: float = 2.0
    bands: Bands = ()
    bins: BinRules = field(default_factory=BinRules)

    def __post_init__(self) -> None:
        select_features(self.features, self.q, 2.0, False)
        Aggregation.named(self.aggregation)


def measure_cases(
    cases: Sequence[Case],
    settings: TableSettings,
    *,
    workers: int | None = None,
    monitor: Monitor = SILENT,
) -> tuple[list[Row], list[InputError]]:
    """The rows of the cases that can be measured, and what is wrong with the others."""
    files = (path for case in cases for path in case.image.files if path.is_file())
    if workers is None and all(path.stat().st_size < THREADED_BYTES for path in files):
        workers = 1

    def each(task: Callable[[Case], Result], cases: Sequence[Case]) -> list[Result | InputError]:
        outcomes = map_anywhere(partial(_attempt, task), cases, workers)
        return list(monitor.track("Measuring", outcomes, len(cases)))

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NoPairsWarning)  # The row's note says it.
        is_shared = settings.bins.range_from == "run" and len(cases) > 1
        outcomes = each(partial(_rows_or_spans, settings, is_shared), cases)
        waiting = {at: spans for at, spans in enumerate(outcomes) if isinstance(spans, dict)}
        if waiting:
            task = partial(_rows_within, settings, pooled(waiting.values()))
            for at, outcome in zip(waiting, each(task, [cases[at] for at in waiting]), strict=True):
                outcomes[at] = outcome
    rows = [row for outcome in outcomes if isinstance(outcome, list) for row in outcome]
    return rows, [outcome for outcome in outcomes if isinstance(outcome, InputError)]


def _attempt(task: Callable[[Case], Result], case: Case) -> Result | InputError:
    return attempt(case.name, partial(task, case))


def _rows_or_spans(settings: TableSettings, is_shared: bool, case: Case) -> list[Row] | Spans:
    """The rows at once; or, where the bins depend on the other cases too, this one's share."""
    parts = _parts(settings, case)
    bands = [(band, grey) for part in parts for band, grey in part.bands.items()]
    rules = settings.bins
    spans = pooled({Kind.of(b, grey.dtype): rules.of_band(b).span(grey)} for b, grey in bands)
    if is_shared and not all(rules.of_band(b).fixed_span(grey.dtype) for b, grey in bands):
        return spans
    with concerning(case.name):
        return [_row(settings, part, spans) for part in parts]


def _rows_within(settings: TableSettings, spans: Spans, case: Case) -> list[Row]:
    parts = _parts(settings, case)
    with concerning(case.name):
        return [_row(settings, part, spans) for part in parts]


@dataclass(frozen=True)
class _Part:
    """What one row describes: the cells that name it, and its pixels in each band."""

    key: Row
    bands: dict[Band, Image]


def _parts(settings: TableSettings, case: Case) -> list[_Part]:
    image = case.image.loaded(case.open())
    regions = None
    if isinstance(case.labels, Source):
        regions = list(read_regions(case.labels, image, case.image))
    parts = []
    with concerning(case.name):
        for key, bands in _layers(settings, image):
            key = {"path": str(case.name), **key}
            if regions is None:
                parts.append(_Part(key, bands))
            for region in regions or []:
                crops = {b: g.crop(region.box).masked(region.inside) for b, g in bands.items()}
                crops = {b: _with_room(g, settings.offsets, image.shape) for b, g in crops.items()}
                parts.append(_Part(key | {"label": region.label}, crops))
    return parts


def _layers(settings: TableSettings, image: Image) -> Iterator[tuple[Row, dict[Band, Image]]]:
    """Bands that are asked for share a row. Otherwise each that is no colour has its own."""
    for key, frame in image.frames():
        if settings.bands or image.is_colour or not image.bands:
            yield key, {band: one_band(frame, band) for band in chosen_bands(image, settings.bands)}
        else:
            for band in range(1, image.band_count + 1):
                yield key | {"band": band}, {band: frame.band(band)}


def _with_room(grey: Image, offsets: Any, limit: tuple[int, ...]) -> Image:
    """Pad a region's box, so that an offset is too long only if it is for the whole image."""
    if not offsets:
        return grey
    reach = max(abs(step) for offset in offsets for step in offset)
    room = [
        (0, max(min(reach + 1, most) - size, 0))
        for size, most in zip(grey.shape, limit, strict=True)
    ]
    values, excluded = grey.read()
    valid = np.ones(grey.shape, bool) if excluded is None else ~excluded
    return replace(grey, values=np.pad(values, room), mask=np.pad(valid, room))


def _row(settings: TableSettings, part: _Part, spans: Spans) -> Row:
    row, notes = dict(part.key), []
    for band, grey in part.bands.items():
        binning = settings.bins.of_band(band)
        is_own = settings.bins.range_from == "region"
        span = binning.span(grey) if is_own else spans[Kind.of(band, grey.dtype)]
        bins = Quantization.spanning(span, binning, DEFAULT_LEVELS)
        values = glcm_features(
            grey,
            settings.features,
            settings.offsets,
            aggregation=settings.aggregation,
            q=settings.q,
            **bins.keywords(),
        )
        excluded = grey.read()[1]
        cells = {
            **values,
            "pixels": grey.values.size - (0 if excluded is None else np.count_nonzero(excluded)),
            "levels": bins.levels,
            **({} if bins.bin_width is None else {"bin_width": bins.bin_width}),
            "range_low": bins.low,
            "range_high": bins.high,
        }
        row |= {name + band_suffix(band, settings.bands): cell for name, cell in cells.items()}
        notes += [values.reason] if values.reason else []
    return row | {"note": "; ".join(dict.fromkeys(notes))}
