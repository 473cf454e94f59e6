"""Everything that decides a region's or a window's features, checked once."""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, asdict, dataclass, replace
from functools import lru_cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from entrotex.arrays.binning import ALL_VALUES, Binning
from entrotex.arrays.image import Image
from entrotex.arrays.value_range import Range, plain_number
from entrotex.errors import InputError
from entrotex.measures.family import Measure
from entrotex.texture.columns import NAMINGS, Column, choose_columns
from entrotex.texture.offsets import Aggregation, checked_offsets, parsed_offsets
from entrotex.texture.plan import Plan, make_plan

RANGES = ("run", "image", "region")
INTERPOLATIONS = ("linear", "cubic")
PYRADIOMICS_BIN_WIDTH = 25
MAX_DISTANCE = 10_000


@dataclass(frozen=True)
class TextureSettings:
    """The keywords of `texture_features`, which describes them. Lists become tuples."""

    families: Any = None
    features: Any = None
    _: KW_ONLY
    names: str = "entrotex"
    aggregation: str = "averaged"
    distance: int = 1
    offsets: Any = None
    symmetric: bool = True
    q: float = 2.0
    base: float = 2.0
    normalize: bool = False
    levels: int | None = None
    bin_width: float | None = None
    value_range: Range | None = None
    percentiles: Range | None = None
    range_from: str | None = None
    resample: Any = None
    interpolation: str = "linear"
    resegment: Range | None = None
    outliers: float | None = None

    def __post_init__(self) -> None:
        _check_choice("names", self.names, NAMINGS)
        _check_choice("interpolation", self.interpolation, INTERPOLATIONS)
        if self.range_from is not None:
            _check_choice("range_from", self.range_from, RANGES)
        if not (isinstance(self.distance, Integral) and 1 <= self.distance <= MAX_DISTANCE):
            raise InputError(
                f"`distance` is {self.distance!r}; "
                f"it must be a whole number from 1 to {MAX_DISTANCE:,}"
            )
        if self.offsets is not None and self.distance != 1:
            raise InputError("`offsets` and `distance` are both given; choose one")
        if not (self.outliers is None or _is_positive(self.outliers)):
            raise InputError(f"`outliers` is {self.outliers!r}; it must be a number above 0")

        width = self.bin_width
        if self.names == "pyradiomics" and self.levels is None and width is None:
            width = PYRADIOMICS_BIN_WIDTH
        binning = Binning(self.levels, width, self.value_range, self.percentiles)
        checked = {
            "families": _names(self.families, "families"),
            "features": _names(self.features, "features"),
            "offsets": None if self.offsets is None else parsed_offsets(self.offsets),
            "symmetric": bool(self.symmetric),
            "resample": None if self.resample is None else lengths(self.resample, "resample"),
            "resegment": None if self.resegment is None else _limits(self.resegment),
            **vars(binning),
        }
        vars(self).update(checked, binning=binning)
        self.chosen()

    binning = Binning()

    def chosen(self) -> tuple[Column, ...]:
        entropy = Measure("shannon", self.q, self.base, bool(self.normalize))
        aggregation = Aggregation.named(self.aggregation)
        return choose_columns(self.families, self.features, self.names, aggregation, entropy)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the results, in their order."""
        return tuple(column.name for column in self.chosen())

    @property
    def own_bins(self) -> bool:
        """Whether each region's own values set its bins, so that no common range is needed."""
        if self.value_range is not None:
            return False
        if self.range_from is not None:
            return self.range_from == "region"
        return self.names == "pyradiomics" or self.lowest_edge is not None

    @property
    def lowest_edge(self) -> float | None:
        """IBSI starts bins of a fixed width at the low end of the re-segmentation's range."""
        if self.resegment and self.bin_width and self.names != "pyradiomics":
            return self.resegment[0] if math.isfinite(self.resegment[0]) else None
        return None

    @property
    def span_binning(self) -> Binning:
        """`binning`, as it finds a range. A region's own goes to its very extremes."""
        binning = self.binning
        is_robust = not (binning.percentiles or binning.bin_width or binning.value_range)
        return replace(binning, percentiles=ALL_VALUES) if self.own_bins and is_robust else binning

    @property
    def reach(self) -> int:
        """Parts of a region that lie further apart than this do not see each other."""
        steps = (abs(step) for offset in self.offsets or () for step in offset)
        return max([self.distance + 1, *steps])

    def record(self) -> dict[str, Any]:
        """The settings that have a value, for an output's metadata."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def plan(self, image: Image, only: tuple[str, ...] | None = None) -> Plan:
        """How to count an image with such axes, for all the columns or `only` some."""
        offsets = self.offsets
        if offsets is not None:
            in_plane = Aggregation.named(self.aggregation).in_plane
            offsets = tuple(checked_offsets(offsets, image, in_plane))
        return _plan(self, len(image.shape), offsets, only)


@lru_cache(maxsize=64)
def _plan(settings: TextureSettings, axes: int, offsets: Any, only: Any) -> Plan:
    aggregation = Aggregation.named(settings.aggregation)
    return make_plan(
        [column for column in settings.chosen() if only is None or column.name in only],
        in_plane=aggregation.in_plane or axes == 2,
        aggregation=aggregation,
        distance=int(settings.distance),
        offsets=offsets,
        symmetric=settings.symmetric,
        like_pyradiomics=settings.names == "pyradiomics",
        q=float(settings.q),
    )


def lengths(given: Any, name: str) -> tuple[float, ...]:
    """One length, or one for each axis."""
    numbers = tuple(given) if np.iterable(given) else (given,)
    if not (1 <= len(numbers) <= 3 and all(map(_is_positive, numbers))):
        raise InputError(
            f"`{name}` is {given!r}; it must be a length above 0, or one for each axis"
        )
    return tuple(map(float, numbers))


def _is_positive(number: Any) -> bool:
    return isinstance(number, Real) and 0 < float(number) < math.inf


def _check_choice(name: str, given: Any, choices: tuple[str, ...]) -> None:
    if not isinstance(given, str) or given not in choices:
        raise InputError(f"`{name}` is {given!r}; choose from {', '.join(choices)}")


def _names(given: str | Iterable[str] | None, name: str) -> tuple[str, ...] | None:
    if given is None:
        return None
    names = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not all(isinstance(each, str) for each in names):
        raise InputError(f"`{name}` is {given!r}; it must be a name or a list of names")
    return names


def _limits(pair: Any) -> Range:
    """Either end may be infinite."""
    try:
        low, high = map(plain_number, pair)
        if low <= high:
            return low, high
    except (TypeError, ValueError):
        pass
    raise InputError(f"`resegment` is {pair!r}; it must be two numbers, the lower one first")
