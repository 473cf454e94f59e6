"""What every filter provides, and the rules for its parameters."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from entrotex.arrays.regions import Region, as_volume, relative_to, whole, widened
from entrotex.errors import InputError
from entrotex.texture.filters.tiles import PADDINGS
from entrotex.texture.gaps import filled

MAX_KERNEL = 1 << 26  # pixels: 8,191 across in a plane, and 405 in a volume

Spacing = Sequence[float]  # in millimetres, in the order of an array's axes
Margin = tuple[int | None, ...]  # in pixels; None for an axis that is needed whole


@dataclass(frozen=True, kw_only=True)
class Filter:
    """A filter with its parameters. It works within slices if `dimensions` is 2.

    A subclass gives `reach` and `apply`, which see every image as a volume.
    """

    kind: ClassVar[str]
    dimensions: int = 3
    padding: str = "mirror"

    def reach(self, spacing: Spacing) -> Margin:
        """How far it looks from a pixel, along the slices, the rows and the columns."""
        raise NotImplementedError

    def apply(self, volume: np.ndarray, spacing: Spacing, box: Region) -> np.ndarray:
        """The response in a box of a volume that lacks no pixel."""
        raise NotImplementedError

    @property
    def axes(self) -> tuple[int, ...]:
        """Those of a volume along which it filters, in IBSI's order: x, y and perhaps z."""
        return (2, 1, 0)[: self.dimensions]

    @property
    def is_within_slices(self) -> bool:
        return self.dimensions == 2

    def spacing_in_stack(self, plane: Spacing) -> tuple[float, ...]:
        """Where only the spacing within a `plane` is known, a filter across them counts pixels."""
        if self.is_within_slices:
            return (1.0, *plane)
        if any(name.endswith("_mm") for name in self.parameters):
            warnings.warn(
                f"the distance between slices is unknown, so the filter {self} counts pixels; "
                "give `spacing`, or give `pixel_size`",
                stacklevel=1,
            )
        return (1.0, 1.0, 1.0)

    def along_axes(self, value: Any, otherwise: Any = 0) -> tuple[Any, ...]:
        return tuple(value if axis in self.axes else otherwise for axis in range(3))

    def margin(self, spacing: Spacing, gaps: bool = False) -> Margin:
        """The pixels around a box that decide its response. Filling `gaps` takes more."""
        margin = self.reach(_of_volume(spacing))[-len(spacing) :]
        sides = [2 * reach + 1 for reach in margin if reach]
        if math.prod(sides) > MAX_KERNEL:
            raise InputError(
                f"the filter {self} spans {' x '.join(f'{side:.6g}' for side in sides)} pixels, "
                f"and the most is {MAX_KERNEL:,}; choose a smaller one, or check the pixel size"
            )
        if not gaps:
            return margin
        if None in margin:
            return tuple(0 if reach == 0 else None for reach in margin)
        nearest = math.ceil(math.hypot(*filter(None, margin)))
        return tuple(reach and reach + nearest for reach in margin)

    def needs(
        self, box: Region, shape: Sequence[int], spacing: Spacing, gaps: bool = False
    ) -> Region:
        """The part of an image from which `respond` gives in `box` what the whole image gives."""
        return widened(box, self.margin(spacing, gaps), shape, self.padding == "periodic")

    def respond(
        self,
        values: np.ndarray,
        spacing: Spacing,
        box: Region | None = None,
        missing: np.ndarray | None = None,
    ) -> np.ndarray:
        """The response in a `box` of a plane or a volume, which is padded at its edges.

        A `missing` pixel stands in with the value of the nearest other, and is NaN in the result.
        """
        box = box or whole(values.shape)
        needed = self.needs(box, values.shape, spacing, missing is not None)
        values, box = values[needed], relative_to(box, needed)
        if missing is not None and (missing := missing[needed]).any():
            ignored = [axis for axis, reach in enumerate(self.margin(spacing)) if reach == 0]
            response = self.respond(filled(values, missing, ignored), spacing, box)
            return np.where(missing[box], np.nan, response)
        if values.ndim == 3:
            return self.apply(values, spacing, box)
        return self.apply(as_volume(values), _of_volume(spacing), (slice(0, 1), *box))[0]

    @property
    def parameters(self) -> dict[str, str]:
        """Those that differ from their defaults, as text."""
        own_first = sorted(fields(self), key=lambda field: field.name in ("dimensions", "padding"))
        given = ((field.name, getattr(self, field.name), field.default) for field in own_first)
        return {name: _as_text(value) for name, value, default in given if value != default}

    @property
    def name(self) -> str:
        """The start of its columns' names."""
        words = (word for pair in self.parameters.items() for word in pair if word != self.kind)
        return "_".join([self.kind, *words]).replace(" ", "_")

    def __str__(self) -> str:
        """As `parse_filters` reads it."""
        return f"{self.kind}:{','.join(map('='.join, self.parameters.items()))}".rstrip(":")


def _of_volume(spacing: Spacing) -> Spacing:
    return (1.0, *spacing)[-3:]


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return " ".join(map(str, value))
    return str(value).removesuffix(".0")


def _number(test: Callable[[float], bool], kind: type = float) -> Callable[[Any], Any]:
    def read(given: Any) -> Any:
        if isinstance(given, bool) or not isinstance(given, Real | str):
            return None
        number = float(given)
        is_sound = abs(number) < 1e12 and kind(number) == number and test(number)
        return kind(number) if is_sound else None

    return read


def _one_of(*choices: str) -> tuple[Callable[[Any], Any], str]:
    wanted = f"{', '.join(choices[:-1])} or {choices[-1]}"
    return lambda given: given.lower() if str(given).lower() in choices else None, wanted


def _orders(given: Any) -> tuple[int, ...] | None:
    read = _number(lambda order: order >= 0, int)
    orders = tuple(map(read, given.strip("()").split() if isinstance(given, str) else given))
    return orders if None not in orders and sum(orders) <= 8 else None


_YES_OR_NO = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
_POSITIVE = _number(lambda number: number > 1e-12), "a number above 0"
# How each parameter is read from a value or from text, and what it must be.
_RULES: dict[str, tuple[Callable[[Any], Any], str]] = {
    "dimensions": (_number(lambda count: count in (2, 3), int), "2 or 3"),
    "padding": _one_of(*PADDINGS),
    "support": (_number(lambda side: side > 0 and side % 2 == 1, int), "an odd number of pixels"),
    "sigma_mm": _POSITIVE,
    "truncate_sigmas": _POSITIVE,
    "kernel": (str.upper, "text, such as E5L5"),
    "energy_distance": (_number(lambda reach: reach >= 0, int), "a whole number of pixels"),
    "lambda_mm": _POSITIVE,
    "gamma": _POSITIVE,
    "theta_deg": (_number(math.isfinite), "a number"),
    "theta_step_deg": (_number(lambda step: 1 <= step <= 180), "from 1 to 180"),
    "orthogonal_planes": (lambda given: _YES_OR_NO.get(str(given).lower()), "yes or no"),
    "wavelet": (str.lower, "a name, such as coif1"),
    "band": (str.upper, "text, such as LH"),
    "level": (_number(lambda level: 1 <= level <= 10, int), "a whole number from 1 to 10"),
    "riesz_order": (_orders, "a whole number for each axis, such as 0 2 0, and at most 8 in all"),
    "tensor_sigma_mm": _POSITIVE,
    "pooling": _one_of("mean", "max"),
}


def checked(name: str, given: Any) -> Any:
    """A parameter's value, from what a user gave."""
    read, wanted = _RULES[name]
    try:
        value = read(given)
    except (TypeError, ValueError, OverflowError):
        value = None
    if value is None:
        raise InputError(f"the filter's {name} is {given!r}; it must be {wanted}")
    return value
