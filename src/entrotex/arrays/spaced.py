"""Arrays that remember the size of their pixels, as `read_image` and `read_volume` give them.

The spacing follows slicing, transposing, copying, casting and arithmetic. Anything that could
change the grid in another way, such as reshaping or indexing by a list, forgets it.
"""

from typing import Any, NamedTuple

import numpy as np


class Spacing(NamedTuple):
    """The `steps` along each of an array's axes, with None for one that is no direction."""

    steps: tuple[float | None, ...]
    unit: str | None
    nominal: bool


def with_spacing(values: np.ndarray, spacing: Spacing | None) -> Any:
    """A view of `values` that has this spacing."""
    if spacing is None or not isinstance(values, np.ndarray):
        return values
    view: Any = values.view(SpacedMaskedArray if np.ma.isMaskedArray(values) else SpacedArray)
    view._spacing = spacing
    return view


def spacing_of(array: Any) -> Spacing | None:
    spacing = getattr(array, "_spacing", None) if isinstance(array, _Spaced) else None
    return spacing if spacing and len(spacing.steps) == array.ndim else None


class _Spaced:
    # Masked arrays would copy an attribute in `__dict__` to views of any shape.
    __slots__ = ()
    _spacing: Spacing | None

    def _inherit(self: Any, parent: Any) -> None:
        """From a parent whose elements correspond to this array's, one by one."""
        spacing = spacing_of(parent)
        if spacing is not None and self.shape == parent.shape:
            is_rearranged = self.strides != parent.strides and np.may_share_memory(self, parent)
            self._spacing = None if is_rearranged else spacing

    def transpose(self: Any, *axes: Any) -> Any:
        turned = super().transpose(*axes)  # type: ignore[misc]
        if spacing := spacing_of(self):
            order = np.empty(range(self.ndim)).transpose(*axes).shape
            turned._spacing = spacing._replace(steps=tuple(spacing.steps[at] for at in order))
        return turned

    def swapaxes(self: Any, axis1: int, axis2: int) -> Any:
        return self.transpose(np.empty(range(self.ndim)).swapaxes(axis1, axis2).shape)

    T = property(lambda self: self.transpose())
    mT = property(lambda self: self.swapaxes(-2, -1))  # noqa: N815

    def __getitem__(self: Any, index: Any) -> Any:
        part = super().__getitem__(index)  # type: ignore[misc]
        if isinstance(part, _Spaced):
            spacing = spacing_of(self)
            part._spacing = spacing and _indexed(spacing, index)  # type: ignore[misc]
        return part

    def squeeze(self: Any, axis: Any = None) -> Any:
        super().squeeze(axis)  # type: ignore[misc]  # It checks `axis`.
        axes = range(self.ndim) if axis is None else np.mod(np.atleast_1d(axis), self.ndim)
        flat = (size == 1 and at in axes for at, size in enumerate(self.shape))
        return self[(*(0 if is_flat else slice(None) for is_flat in flat), ...)]

    def repeat(self: Any, *arguments: Any, **options: Any) -> Any:
        """Older releases of NumPy give the parent the result's shape while they make the result."""
        repeated = super().repeat(*arguments, **options)  # type: ignore[misc]
        repeated._spacing = None
        return repeated

    def __reduce_ex__(self: Any, protocol: Any) -> Any:
        """Pickled with its spacing; without one, as the plain array."""
        values = np.asarray(self)
        if np.ma.isMaskedArray(self):
            values = np.ma.MaskedArray(values, self.mask, fill_value=self.fill_value)
        return with_spacing, (values, spacing_of(self))


class SpacedArray(_Spaced, np.ndarray):  # type: ignore[misc]
    __slots__ = ("_spacing",)

    def __array_finalize__(self, parent: Any) -> None:
        self._inherit(parent)

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if result.ndim == 0:
            return result[()]
        if context is None or context[0].signature or result.shape != self.shape:
            return np.asarray(result)
        return with_spacing(result, spacing_of(self))

    def __repr__(self) -> str:
        return repr(np.asarray(self))


class SpacedMaskedArray(_Spaced, np.ma.MaskedArray):  # type: ignore[misc]
    __slots__ = ("_spacing",)

    def _update_from(self, parent: Any) -> None:
        """NumPy calls this for each view of a masked array, and each result of its arithmetic."""
        super()._update_from(parent)  # type: ignore[misc]
        self._inherit(parent)

    def filled(self, fill_value: Any = None) -> Any:
        return with_spacing(super().filled(fill_value), spacing_of(self))


def _indexed(spacing: Spacing, index: Any) -> Spacing | None:
    """After indexing with numbers and slices; None after any other."""
    parts = index if isinstance(index, tuple) else (index,)
    unindexed = len(spacing.steps) - sum(part is not None and part is not ... for part in parts)
    old, new = list(spacing.steps), list[float | None]()
    for part in parts:
        if part is None:
            new.append(None)
        elif part is ...:
            new += [old.pop(0) for _ in range(unindexed)]
        elif isinstance(part, slice):
            step = old.pop(0)
            new.append(step and step * abs(int(part.step or 1)))
        elif isinstance(part, int | np.integer) and not isinstance(part, bool):
            del old[0]
        else:
            return None
    return spacing._replace(steps=(*new, *old))
