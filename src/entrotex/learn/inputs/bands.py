"""Which bands a model reads, and where a new image has them."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from entrotex.arrays.bands import RGB, numbered
from entrotex.errors import InputError
from entrotex.learn.inputs.traits import Traits

GREY, COLOUR = 1, 3


@dataclass(frozen=True)
class Bands:
    """The `names` of the training images' bands, the indices of those `used`, and whether any
    training image was grey."""

    names: tuple[str, ...]
    used: tuple[int, ...]
    knows_grey: bool

    @classmethod
    def learn(cls, traits: Sequence[Traits], labels: Sequence[str], chosen: Any) -> "Bands":
        """`chosen` is one band or several, counted from 1, or None for all."""
        counts = np.array([each.band_count for each in traits])
        widest = traits[int(counts.argmax())]
        odd = (counts != counts.max()) & (counts.max() != COLOUR or counts != GREY)
        if odd.any():
            raise InputError(
                f"{labels[int(counts.argmax())]} has {_counted(counts.max())}, but "
                f"{labels[int(odd.argmax())]} has {_counted(counts[odd][0])}; "
                "a model takes images of one kind"
            )
        names = tuple(widest.names) if chosen is not None or not widest.is_grey else ("grey",)
        if len(set(names)) < len(names):
            names = numbered(len(names))
        if chosen is None:
            names = RGB if sorted(names) == sorted(RGB) else names
            used = tuple(range(len(names)))
        else:
            used = _indices(chosen, len(names))
        return cls(names, used, GREY in counts)

    def find(self, traits: Traits) -> tuple[tuple[int, ...], str | None]:
        """The used bands' indices in an image, and a mismatch if they are not truly there."""
        own, given = len(self.names), traits.band_count
        if own == len(traits.names) and (own != COLOUR or not traits.is_grey):
            is_reordered = sorted(traits.names) == sorted(self.names)
            order = [*map(traits.names.index, self.names)] if is_reordered else range(own)
            return tuple(order[band] for band in self.used), None
        mismatch = f"it has {_counted(given)}, and the training images have {_counted(own)}"
        if own not in (GREY, COLOUR):
            raise InputError(mismatch)
        if given == GREY:
            return (0,) * len(self.used), None if self.knows_grey else mismatch
        # Green, or the middle band, is the nearest thing to grey.
        nearest = [given // 2] if own == GREY else [min(band, given - 1) for band in self.used]
        return tuple(nearest), mismatch

    def __str__(self) -> str:
        count = len(self.names)
        if self.used != tuple(range(count)):
            numbers = ", ".join(str(band + 1) for band in self.used)
            return f"{'bands' if self.used[1:] else 'band'} {numbers} of {count}"
        return "grey" if count == GREY else "colour" if self.names == RGB else f"all {count} bands"


def _counted(count: int) -> str:
    return "one grey band" if count == GREY else f"{count} bands"


def _indices(chosen: Any, count: int) -> tuple[int, ...]:
    numbers = np.ravel(chosen).tolist()
    if not numbers or not all(isinstance(n, Integral) and 1 <= int(n) <= count for n in numbers):
        raise InputError(f"`band` is {chosen}, but the images' bands are 1 to {count}")
    return tuple(number - 1 for number in dict.fromkeys(numbers))
