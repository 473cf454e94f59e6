"""Measure the regions of a cutout: their features, their bins, and why any feature is missing."""

from dataclasses import dataclass

import numpy as np

from entrotex.arrays.quantization import Quantization
from entrotex.arrays.validity import values_or_nan
from entrotex.texture.counting.regions import Regions
from entrotex.texture.plan import Plan
from entrotex.texture.preparation.cutting import Cutout
from entrotex.texture.preparation.discretisation import own_bins, own_levels, shared_levels
from entrotex.texture.study import Channel

NO_PIXELS = "no pixel is valid (the mask is empty, or all are NaN, nodata or re-segmented away)"
_ALL_DARK = "all values lie in the lowest grey level; a `bin_width` of 1 would tell them apart"
_ALL_BEYOND = "all values lie beyond the range of the grey levels, which was given"


@dataclass(frozen=True)
class RegionTable:
    """A row for each region. `values` is (column, region), and `pixels` are those that count.

    By row, `undefined` says why features are NaN, and `flat` why they say nothing.
    """

    names: tuple[str, ...]
    labels: np.ndarray
    pixels: np.ndarray
    values: np.ndarray
    quantizations: list[Quantization]
    undefined: dict[int, list[str]]
    flat: dict[int, str]

    def notes(self, row: int) -> list[str]:
        return self.undefined.get(row) or ([self.flat[row]] if row in self.flat else [])


def measure_cutout(
    cutout: Cutout, channel: Channel, plan: Plan, shared: Quantization | None
) -> RegionTable:
    """Without `shared` bins, each region has its own."""
    bins = [shared] * len(cutout.boxes) if shared else own_bins(cutout, channel.settings)
    regions = Regions(
        plan.counting, cutout.boxes, None, bins[0].levels, None, cutout.owners, cutout.voxel
    )
    if plan.needs_levels:
        regions.levels = shared_levels(cutout, shared) if shared else own_levels(cutout, bins)
    if plan.needs_values:
        regions.values = values_or_nan(cutout.values, cutout.excluded)
        regions.sample = None if len(cutout.owners) else cutout.voxels.values
    if plan.needs_geometry:
        regions.outline = cutout.outline()
    if plan.margin_mm:
        regions.surroundings = values_or_nan(cutout.values, cutout.missing)
    level_counts = None if shared or not plan.needs_levels else [each.levels for each in bins]
    values, pixels = plan.measure_in_batches(regions, level_counts), cutout.pixels()

    undefined = {}
    for row in np.isnan(values).any(axis=0).nonzero()[0].tolist():
        is_empty = not pixels[row]
        undefined[row] = (
            [cutout.notes.get(row, NO_PIXELS)] if is_empty else _why(plan, values[:, row])
        )
    flat = {}
    if plan.needs_levels and (width := bins[0].bin_width):
        image = f" of {channel.filter.name}" if channel.filter else ""
        note = f"all values{image} lie in one grey level, as `bin_width` is {width:g}"
        flat = {row: note for row, each in enumerate(bins) if each.levels == 1}
    elif plan.needs_levels and shared and cutout.values.dtype == np.uint8:
        edge = shared.low + (shared.high - shared.low) / shared.levels
        flat = dict.fromkeys(_wholly(cutout, cutout.values < edge), _ALL_DARK)
    if plan.needs_levels and shared and channel.settings.value_range:
        for beyond in (cutout.values < shared.low, cutout.values > shared.high):
            flat |= dict.fromkeys(_wholly(cutout, beyond), _ALL_BEYOND)
    names = tuple(map(channel.named, plan.names)) if channel.prefix else plan.names
    return RegionTable(names, cutout.labels, pixels, values, bins, undefined, flat)


def _wholly(cutout: Cutout, marked: np.ndarray) -> list[int]:
    """The regions in which all the pixels that count are `marked`."""
    return np.flatnonzero(cutout.shares(marked) == 1).tolist()


def _why(plan: Plan, values: np.ndarray) -> list[str]:
    """Why some of a region's features are NaN."""
    reasons, undefined = [], np.isnan(values)
    for family, _, rows in plan.steps:
        if family.why_empty and undefined[rows].all():
            reasons.append(family.why_empty)
        elif family.why_undefined and undefined[rows].any():
            reasons.append(family.why_undefined)
    return reasons
