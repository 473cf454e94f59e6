"""The classes of a map: the value of each, its name, and its colour."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from entrotex.errors import InputError
from entrotex.io.stores.classes import Colour, class_colours

# What the labels call a class: a number, a colour as "#rrggbb", or a name.
Label = int | str
Names = Mapping[Any, str] | Sequence[str]

MOST_CLASSES = 254
MOST_VALUE = 2**16 - 2
BLANK_NAMES = "background", "unlabelled", "unlabeled", "none", "nodata"
UNFAMILIAR, UNFAMILIAR_COLOUR = "unfamiliar", (128, 128, 128)


@dataclass(frozen=True)
class Legend:
    """For each class, in the order of its probabilities: its `label` in training, its `value` in
    maps, and its `name` and `colour`. The value 0 is no class."""

    labels: tuple[Label, ...]
    values: tuple[int, ...]
    names: tuple[str, ...]
    colours: tuple[Colour, ...]

    @classmethod
    def of(
        cls, found: Iterable[Label], names: Names = (), palette: Mapping[Any, str] | None = None
    ) -> "Legend":
        """Numbers from 1 keep their values. Any other labels are numbered in sorted order."""
        labels = _sorted(found)
        keeps = all(isinstance(label, int) and 1 <= label <= MOST_VALUE for label in labels)
        values = [int(label) for label in labels] if keeps else range(1, len(labels) + 1)
        shown = [(palette or {}).get(label, str(label)) for label in labels]
        colours = [
            _parsed(text) or usual
            for text, usual in zip(shown, class_colours(values).values(), strict=True)
        ]
        given = names_by_label(names, labels)
        named = [given.get(label, str(label)) for label in labels]
        if len(set(named)) < len(named):
            raise InputError(f"two classes have the same name among {', '.join(named)}")
        return cls(tuple(labels), tuple(values), tuple(named), tuple(colours))

    @classmethod
    def numbered(cls, names: Sequence[Any]) -> "Legend":
        """From 1, in this order."""
        return cls.of(range(1, len(names) + 1), [*map(str, names)])

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Legend":
        rows = zip(*(state[key] for key in ("labels", "values", "names", "colours")), strict=True)
        checked = [
            (label, int(value), str(name), tuple(bytes([red, green, blue])))
            for label, value, name, (red, green, blue) in rows
        ]
        legend = cls(*zip(*checked, strict=True))
        if not 1 <= min(legend.values) <= max(legend.values) <= MOST_VALUE:
            raise ValueError("a class has no valid value")
        if min(len(set(legend.values)), len(set(legend.names))) < len(legend):
            raise ValueError("two classes have one value or name")
        return legend

    def __len__(self) -> int:
        return len(self.values)

    @property
    def dtype(self) -> np.dtype:
        return np.min_scalar_type(max(self.values))

    def with_unfamiliar(self) -> "Legend":
        """With one more class, for pixels that are like none of the others."""
        return Legend(
            (*self.labels, UNFAMILIAR),
            (*self.values, max(self.values) + 1),
            (*self.names, UNFAMILIAR),
            (*self.colours, UNFAMILIAR_COLOUR),
        )

    def by_value(self) -> tuple[dict[int, str], dict[int, Colour]]:
        """The names, and the colours."""
        return (
            dict(zip(self.values, self.names, strict=True)),
            dict(zip(self.values, self.colours, strict=True)),
        )


def _parsed(text: str) -> Colour | None:
    if not re.fullmatch("#[0-9a-f]{6}", text):
        return None
    red, green, blue = bytes.fromhex(text[1:])
    return red, green, blue


def names_by_label(
    names: Names, labels: Collection[Label], unused: Collection[Label] = ()
) -> dict[Label, str]:
    """Match a user's `names` to the `labels` that are learned, and those drawn but `unused`.

    A mapping names labels, in any letter case. A list names the numbers 1, 2, 3 and so on, or else
    all the labels in sorted order.

    >>> names_by_label(["crop", "town", "water"], [10, 30], unused=[20])
    {10: 'crop', 20: 'town', 30: 'water'}
    """
    if isinstance(names, str):
        raise InputError(f"`classes` is the text {names!r}; give a list of names, or a dict")
    drawn = _sorted([*labels, *unused])
    if isinstance(names, Mapping):
        known: dict[str, Any] = {str(label).lower(): label for label in drawn}
        keys: list[Any] = [known.get(str(key).lower(), key) for key in names]
        return dict(zip(keys, map(str, names.values()), strict=True))
    if not len(names):
        return {}
    counted = range(1, len(names) + 1)
    if all(label in counted for label in labels):
        if len(names) == len(drawn) + 1 and str(names[0]).lower() in BLANK_NAMES:
            raise InputError(
                f"`classes` starts with {names[0]} and has one name too many, so that could be the "
                f"label 0 or 1; leave it out, or number the names, as in 1={names[1]}"
            )
        return dict(zip(counted, map(str, names), strict=True))
    for candidates in (drawn, _sorted(labels)):
        if len(candidates) == len(names):
            return dict(zip(candidates, map(str, names), strict=True))
    listed = ", ".join(map(str, drawn))
    raise InputError(f"`classes` has {len(names)} names, but the labels are {listed}")


def _sorted(labels: Iterable[Label]) -> list[Label]:
    return sorted(set(labels), key=lambda label: (isinstance(label, str), label))
