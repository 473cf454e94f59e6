"""The numbers that describe one image's texture."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from entrotex.arrays.pixels import Pixels
from entrotex.arrays.quantization import Quantization
from entrotex.errors import InputError
from entrotex.io.masks import included, open_mask
from entrotex.io.sources import Source
from entrotex.measures.distributions import entropy
from entrotex.measures.family import MEASURES
from entrotex.texture.glcm.regions import glcm_features
from entrotex.texture.regularity.search import Regularity, regularity

HARALICK = ("contrast", "dissimilarity", "homogeneity", "asm", "correlation")


@dataclass(frozen=True)
class Inspection:
    """A grey image, masked where it is excluded, and what is measured of it."""

    name: str
    grey: np.ma.MaskedArray

    @classmethod
    def read(cls, source: Source, band: int | None, mask: Source | None) -> "Inspection":
        raster = source.loaded(source.open_measurable(band))
        inside = None if mask is None else included(open_mask(mask, raster, source)[:, :])
        values, excluded = Pixels.of(raster.pixels, inside, -1 if raster.channels else None).read()
        valid = np.isfinite(values) if excluded is None else np.isfinite(values) & ~excluded
        if not valid.any():
            raise InputError(f"{source.name} has no pixel that is not masked, nodata or NaN")
        if values.ndim == 3:
            filled = np.flatnonzero(valid.any(axis=(1, 2)))
            values, valid = (each[filled[len(filled) // 2]] for each in (values, valid))
        return cls(str(source.name), np.ma.masked_array(values, ~valid))

    @cached_property
    def quantization(self) -> Quantization:
        return Quantization.find(self.grey)

    @cached_property
    def regularity(self) -> Regularity:
        return regularity(self.grey)

    @property
    def summary(self) -> str:
        found = self.regularity
        if found.cue is None:
            return "Irregular: no period."
        return f"{found.kind.title()}: period {found.period:.2f} px, strength {found.strength:.2f}."

    @cached_property
    def numbers(self) -> dict[str, Any]:
        """Plain values for JSON, with None for what is undefined."""
        found, bins = self.regularity, self.quantization
        histogram = np.bincount(bins.apply(self.grey.compressed(), None))
        pairs = glcm_features(self.grey, [*HARALICK, *MEASURES], value_range=(bins.low, bins.high))
        return {
            "path": self.name,
            "shape": self.grey.shape,
            "valid_pixels": int(self.grey.count()),
            "period": _defined(found.period),
            "lattice": [row.tolist() for row in found.lattice if np.isfinite(row).all()] or None,
            "strength": found.strength,
            "kind": found.kind,
            "cue": found.cue,
            "histogram": {name: float(entropy(histogram, name)) for name in MEASURES},
            "cooccurrence": {name: _defined(value) for name, value in pairs.items()},
            "quantization": {"histogram": bins.attrs(), "cooccurrence": pairs.quantization.attrs()},
        }


def _defined(value: float) -> float | None:
    return value if math.isfinite(value) else None
