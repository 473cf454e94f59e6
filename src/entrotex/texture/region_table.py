"""The features of some regions, with their bins and the reason for any that are missing."""

from dataclasses import dataclass

import numpy as np

from entrotex.arrays.quantization import Quantization
from entrotex.texture.plan import Plan

NO_PIXELS = "no pixel is valid (the mask is empty, or all are NaN, nodata or re-segmented away)"


@dataclass(frozen=True)
class RegionTable:
    """A row for each region. `values` is (column, region), and `pixels` are those that count."""

    plan: Plan
    labels: np.ndarray
    pixels: np.ndarray
    values: np.ndarray
    quantizations: list[Quantization]

    @classmethod
    def joined(cls, tables: list["RegionTable"]) -> "RegionTable":
        """In the order of the labels."""
        labels = np.hstack([table.labels for table in tables])
        order, bins = labels.argsort(), [each for table in tables for each in table.quantizations]
        return cls(
            tables[0].plan,
            labels[order],
            np.hstack([table.pixels for table in tables])[order],
            np.hstack([table.values for table in tables])[:, order],
            [bins[at] for at in order],
        )

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return dict(zip(self.plan.names, self.values, strict=True))

    @property
    def reasons(self) -> list[str | None]:
        """For each region, why features are NaN or say nothing; else None."""
        return [self.why_undefined(row) or self.why_flat(row) for row in range(len(self.labels))]

    def why_undefined(self, region: int) -> str | None:
        if not self.pixels[region]:
            return NO_PIXELS
        undefined = np.isnan(self.values[:, region])
        if undefined.any():
            for family, _, rows in self.plan.steps:
                if family.why_empty and undefined[rows].all():
                    return family.why_empty
        return None

    def why_flat(self, region: int) -> str | None:
        bins = self.quantizations[region]
        if bins.levels > 1 or not bins.bin_width or not self.plan.needs_levels:
            return None
        return f"all values lie in one grey level, as `bin_width` is {bins.bin_width:g}"
