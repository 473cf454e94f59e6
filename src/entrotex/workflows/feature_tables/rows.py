"""From crops to the range that they span, and to their rows."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from entrotex.arrays.quantization import Quantization
from entrotex.errors import concerning
from entrotex.io.tables import Row
from entrotex.texture.preparation.discretisation import bins_for, common_span
from entrotex.texture.preparation.pipeline import Grid, prepare
from entrotex.texture.region_table import NO_PIXELS
from entrotex.texture.tables import measure_regions
from entrotex.workflows.bands import band_suffix
from entrotex.workflows.feature_tables.crops import Crop, Subject
from entrotex.workflows.feature_tables.mosaics import Mosaic, mosaics
from entrotex.workflows.feature_tables.settings import TableSettings, for_crops
from entrotex.workflows.ranges import Spans, pooled

# Rows by their place in the table, which starts with the number of their case.
Rows = dict[tuple[int, ...], Row]


class _Measured(NamedTuple):
    cells: Row
    notes: list[str]


def spans_of(crops: Iterable[Crop], settings: TableSettings) -> Spans:
    """The range of what is counted, for each kind of pixel."""
    spans = []
    for mosaic in mosaics(crops):
        kind, (image, labels) = mosaic.crops[0].kind, mosaic.assembled()
        texture = settings.of_band(kind.band)
        if cutouts := prepare(image, labels, texture, Grid(image, texture)):
            spans.append({kind: common_span(cutouts, texture.binning)})
    return pooled(spans)


def rows_of(crops: Iterable[Crop], settings: TableSettings, spans: Spans) -> Rows:
    """With bins that cover `spans`, where the settings do not fix them."""
    subjects: dict[tuple[int, ...], Subject] = {}
    bands: dict[tuple[int, ...], dict[int, _Measured]] = defaultdict(dict)
    for mosaic in mosaics(crops):
        with concerning(mosaic.crops[0].subject.names["path"]):
            measured = _measure(mosaic, settings, spans)
        for (subject, kind, _), each in zip(mosaic.crops, measured, strict=True):
            subjects[subject.order] = subject
            bands[subject.order][kind.band or 0] = each
    return {order: _row(subject, bands[order], settings) for order, subject in subjects.items()}


def _measure(mosaic: Mosaic, settings: TableSettings, spans: Spans) -> list[_Measured]:
    # An offset is too long only if it is for the whole image, not for a crop.
    image, labels = mosaic.assembled(settings.reach + 1 if settings.common.offsets else 1)
    kind = mosaic.crops[0].kind
    common, suffix = settings.of_band(kind.band), band_suffix(kind.band, settings.bands)
    bins = bins_for(common.binning.fixed_span(image.dtype) or spans.get(kind), common)
    binning = common.binning if common.own_bins else bins.binning
    textures = [(own + suffix, for_crops(each, binning)) for own, each in settings.textures]
    names = [name + ending for ending, each in textures for name in each.columns]
    tables = [measure_regions(image, each, labels) for _, each in textures]

    nothing = dict.fromkeys(names, math.nan) | _counted(0, bins, suffix)
    measured = [_Measured(nothing, [NO_PIXELS])] * len(mosaic.crops)
    found = zip(
        tables[0].labels.tolist(),
        np.vstack([table.values for table in tables]).T.tolist(),
        tables[0].pixels.tolist(),
        tables[0].quantizations,
        *(table.reasons for table in tables),
        strict=True,
    )
    for label, values, pixels, own_bins, *reasons in found:
        cells = dict(zip(names, values, strict=True)) | _counted(pixels, own_bins, suffix)
        measured[label - 1] = _Measured(cells, list(filter(None, reasons)))
    return measured


def _counted(pixels: int, bins: Quantization, suffix: str) -> Row:
    cells = {"pixels": pixels, "levels": bins.levels, "bin_width": bins.bin_width}
    cells |= {"range_low": bins.low, "range_high": bins.high}
    return {name + suffix: cell for name, cell in cells.items() if cell is not None}


def _row(subject: Subject, bands: dict[int, _Measured], settings: TableSettings) -> Row:
    ours: Row = {}
    notes = []
    for band in sorted(bands):
        ours |= bands[band].cells
        notes += bands[band].notes
    ours |= settings.record | {"note": "; ".join(dict.fromkeys(notes))}
    given = {
        f"given_{name}" if name in ours or name in subject.names else name: cell
        for name, cell in subject.given.items()
    }
    return subject.names | given | ours
