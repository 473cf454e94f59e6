"""The options that say how to read images and masks, which most commands take."""

import re
from collections.abc import Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from entrotex.cli.sections import Section, together
from entrotex.cli.terminal import warn
from entrotex.errors import InputError

if TYPE_CHECKING:
    from entrotex.io.reading import Reading

LOW_HIGH: dict[str, Any] = {"type": float, "nargs": 2, "metavar": "LOW HIGH"}

region = Section.PIXELS.option(
    "--region", metavar="NAME", help="Use only this label, structure or polygon of the mask."
)
reading = together(
    Section.PIXELS.option(
        "--pages",
        metavar="AXIS",
        help="What a stack's pages are: depth, channel, time or position.",
    ),
    Section.PIXELS.option(
        "--pixel-size",
        metavar="LENGTH",
        help="For files that do not state it. For example 0.05mm, or 2,0.5,0.5um for a volume.",
    ),
    Section.PIXELS.option(
        "--series", metavar="NAME", help="Choose one of a file's images, by name or number."
    ),
    Section.PIXELS.option(
        "--alpha/--no-alpha",
        default=None,
        help="Treat a doubtful last band as transparency, or as data.",
    ),
    Section.PIXELS.option("--suv", is_flag=True, help="Convert DICOM PET to SUV by body weight."),
    Section.PIXELS.option(
        "--resample-mask", is_flag=True, help="Resample masks and labels that are on another grid."
    ),
    Section.PIXELS.option(
        "--mask-tolerance",
        type=float,
        metavar="MM",
        help="How far a mask may be off the grid, in the file's unit. [default: 0.05 pixels]",
    ),
)


def reading_of(given: Mapping[str, Any]) -> "Reading":
    """From a command's parameters, those that the `reading` options set."""
    from entrotex.io.reading import Reading

    size = given.get("pixel_size") or ""
    if (pair := re.fullmatch(r"(\d+),(\d+)\s*([^\d,.]*)", size)) and pair[1] != pair[2]:
        height, width, unit = pair.groups()
        remedy = f"for a decimal, write {height}.{width}{unit}"
        if not int(height):
            raise InputError(f"`pixel_size` {size} has a comma, which separates axes; {remedy}")
        warn(f"`pixel_size` {size} is read as {height} by {width}; {remedy}")
    names = (field.name for field in fields(Reading))
    return Reading(**{name: given[name] for name in names if given.get(name) is not None})
