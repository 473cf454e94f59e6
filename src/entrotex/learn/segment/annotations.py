"""An image's labels, and which of their values are classes in all the files of a set."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from entrotex.errors import InputError
from entrotex.learn.legend import Label
from entrotex.learn.segment.paint import (
    BLACK,
    WHITE,
    hex_colour,
)


@dataclass(frozen=True)
class Annotation:
    """One image's labels.

    Attributes
    ----------
    values : array or OnDisk
        Whole numbers on the image's grid.
    blanks : tuple
        The values that are unlabelled.
    names : dict
        The label by which a value is known across files. Without one, that is the value itself.
    colours : dict
        The "#rrggbb" in which a picture shows each of its values.
    indexed : bool
        Whether the values are a palette's indices.
    whiteness : float or None
        The share of an opaque picture that is white, less the share that is black.
    """

    values: Any
    blanks: tuple[int | None, ...]
    names: dict[int, Label] = field(default_factory=dict)
    colours: dict[int, str] = field(default_factory=dict)
    indexed: bool = False
    whiteness: float | None = None

    @property
    def class_colours(self) -> dict[int, str]:
        return {value: each for value, each in self.colours.items() if value not in self.blanks}

    @property
    def background_colours(self) -> set[str]:
        return {self.colours[value] for value in self.blanks if value in self.colours}


@dataclass(frozen=True)
class LabelEncoding:
    """How labels are to be read.

    Attributes
    ----------
    class_column : str, optional
        The attribute of polygons that holds their class.
    ignore : int or str, optional
        The number or "#rrggbb" that marks no class, or "none" if every pixel has one.
    region : str, optional
        The layer to read, of a file that has several.
    by_colour : bool
        Whether grey and palette pictures have their colours as classes, and not their numbers.
    """

    class_column: str | None = None
    ignore: int | str | None = None
    region: str | None = None
    by_colour: bool = False

    def __post_init__(self) -> None:
        if self.ignore is not None and not re.fullmatch(
            r"none|-?\d+|#[0-9a-fA-F]{6}", str(self.ignore)
        ):
            raise InputError(f"`ignore` is {self.ignore}; give a number, a #rrggbb colour or none")

    def ignored(self, default: int, in_colour: bool) -> int | None:
        """The number or 0xRRGGBB that is unlabelled, if any is."""
        if self.ignore is None:
            return default
        if (text := str(self.ignore)) == "none":
            return None
        if text.startswith("#"):
            colour = int(text[1:], 16)
            return colour if in_colour or colour % 0x010101 else colour & 255
        return int(text) * (0x010101 if in_colour else 1)

    def for_set(self, annotations: Sequence[Annotation]) -> "LabelEncoding":
        """How to read these files again, if need be, so that a colour means the same in all."""
        pictures = [each for each in annotations if each.colours]
        # Paint programs order each file's palette anew, and save black and white alone as grey.
        entries = {pair for each in pictures if each.indexed for pair in each.class_colours.items()}
        by_colour = len(dict(entries)) < len(entries) or any(each.names for each in pictures)
        if not by_colour:
            return self
        encoding = replace(self, by_colour=not all(each.names for each in pictures))
        classes = {colour for each in pictures for colour in each.class_colours.values()}
        disputed = classes & {colour for each in pictures for colour in each.background_colours}
        if not disputed or self.ignore is not None:
            return encoding

        background = hex_colour(
            WHITE if sum(each.whiteness or 0 for each in pictures) > 0 else BLACK
        )
        layers = [each for each in pictures if each.whiteness is None]
        if disputed - {hex_colour(WHITE), hex_colour(BLACK)} or any(
            background in each.class_colours.values() for each in layers
        ):
            raise InputError(
                f"{min(disputed)} is a class in some label files and the background of others; "
                "set `ignore` to the colour that is unlabelled in all of them, or to none"
            )
        warnings.warn(
            f"{background} is taken as unlabelled in all the label files; if it is a class, "
            "set `ignore` to another colour or to none",
            stacklevel=1,
        )
        return replace(encoding, ignore=background)
