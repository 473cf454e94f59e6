"""The bins of each region, and its voxels' grey levels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from entrotex.arrays.binning import ALL_VALUES, MAX_LEVELS, Binning
from entrotex.arrays.image import Image
from entrotex.arrays.quantization import EXCLUDED, Quantization
from entrotex.arrays.regions import CACHED_PIXELS, pieces
from entrotex.arrays.value_range import Range
from entrotex.kernels.matrices.layout import OUTLINE_ONLY, level_type
from entrotex.texture.glcm.features import DEFAULT_LEVELS
from entrotex.texture.preparation.cutting import Cutout
from entrotex.texture.settings import TextureSettings


class _BinsByEdges(Quantization):
    """PyRadiomics compares values with rounded edges, so one on an edge can fall below it."""

    @classmethod
    def like(cls, bins: Quantization) -> Quantization:
        if bins.bin_width is None:
            return cls(bins.levels, bins.low, bins.high)
        if float(bins.bin_width).is_integer():  # Whole edges are not rounded.
            return bins
        edges = np.arange(bins.low, bins.high + 2 * bins.bin_width, bins.bin_width)
        return cls(int(np.digitize(bins.high, edges)), bins.low, bins.high, bins.bin_width)

    def apply(self, values: np.ndarray, excluded: np.ndarray | None) -> np.ndarray:
        if self.bin_width is None:
            edges = np.linspace(self.low, self.high, self.levels + 1)
        else:
            edges = np.arange(self.low, self.high + 2 * self.bin_width, self.bin_width)
        levels = np.digitize(values, edges[1 : self.levels]).astype(np.int32)
        return levels if excluded is None else np.where(excluded, np.int32(EXCLUDED), levels)


def common_span(cutouts: Sequence[Cutout], binning: Binning) -> Range | None:
    """The range that the regions' values set together."""
    if fixed := binning.fixed_span(cutouts[0].values.dtype):
        return fixed
    values = [cutout.counted_values() for cutout in cutouts]
    return _span(np.concatenate(values) if values[1:] else values[0], binning)


def bins_for(
    span: Range | None, settings: TextureSettings, max_levels: int = MAX_LEVELS
) -> Quantization:
    binning, low = settings.binning, settings.lowest_edge
    if span and low is not None and binning.value_range is None:
        span = low, max(span[1], low)
        binning = Binning(bin_width=binning.bin_width, value_range=span)
    bins = Quantization.spanning(span, binning, DEFAULT_LEVELS, max_levels)
    if settings.names == "pyradiomics" and settings.own_bins and bins.low < bins.high:
        return _BinsByEdges.like(bins)
    return bins


def bins_of_map(image: Image, settings: TextureSettings, max_levels: int) -> Quantization:
    """All the valid pixels are one region."""
    binning = _exact(settings.binning) if settings.own_bins else settings.binning
    source = replace(image, mask=None) if settings.range_from == "image" else image
    return bins_for(binning.span(source), settings, max_levels)


def shared_levels(cutout: Cutout, bins: Quantization) -> np.ndarray:
    values, excluded = cutout.values, cutout.excluded
    if values.size <= CACHED_PIXELS:
        return _with_outline(bins.apply(values, excluded), cutout)
    levels = np.empty(values.shape, level_type(bins.levels))
    for piece in pieces(values.shape):
        levels[piece] = bins.apply(values[piece], None if excluded is None else excluded[piece])
    return _with_outline(levels, cutout)


def own_levels(cutout: Cutout, settings: TextureSettings) -> tuple[np.ndarray, list[Quantization]]:
    """Each region is binned from its very least to its greatest value, as IBSI does it."""
    binning = _exact(settings.binning)
    if cutout.values.dtype == np.uint8:  # whose whole range has a rule of its own
        cutout = replace(cutout, values=cutout.values.astype(np.int16))
    values = cutout.counted_values()
    if len(cutout.boxes) == 1:
        bins = bins_for(_span(values, binning), settings)
        return shared_levels(cutout, bins), [bins]

    regions = cutout.counted_regions()
    order = np.argsort(regions.astype(np.min_scalar_type(len(cutout.boxes))), kind="stable")
    ends = np.cumsum(np.bincount(regions, minlength=len(cutout.boxes)))
    by_region = np.split(values[order], ends[:-1])
    all_bins = [bins_for(_span(each, binning), settings) for each in by_region]
    binned = [bins.apply(each, None) for bins, each in zip(all_bins, by_region, strict=True)]
    levels = np.full(cutout.values.shape, EXCLUDED, np.int32)
    assert cutout.excluded is not None
    levels.ravel()[np.flatnonzero(~cutout.excluded)[order]] = np.concatenate(binned)
    return _with_outline(levels, cutout), all_bins


def _exact(binning: Binning) -> Binning:
    is_exact = binning.percentiles or binning.bin_width
    return binning if is_exact else replace(binning, percentiles=ALL_VALUES)


def _span(values: np.ndarray, binning: Binning) -> Range | None:
    return binning.span(Image(values), lambda summarize, _: summarize(values, None))


def _with_outline(levels: np.ndarray, cutout: Cutout) -> np.ndarray:
    if cutout.dropped is not None:
        levels[cutout.dropped] = OUTLINE_ONLY
    return levels
