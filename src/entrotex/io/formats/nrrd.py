"""NRRD volumes, through pynrrd."""

from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any, BinaryIO

import nrrd
import numpy as np

from entrotex.arrays.bands import RGB
from entrotex.arrays.image import Image
from entrotex.arrays.place import Place
from entrotex.arrays.validity import without_alpha
from entrotex.errors import InputError
from entrotex.io.formats import Request, check_part, check_size
from entrotex.io.formats.axes import GRID, arranged, band_names, scan_affine
from entrotex.io.formats.decoding import counts_as_alpha

_SPATIAL_KINDS = ("domain", "space", "none", "???")
_COLOUR_KINDS = ("rgb-color", "rgba-color")
# What turns each space to RAS. Any other is taken for LPS, as ITK takes it.
_SIGNS = {"ras": (1, 1, 1), "las": (-1, 1, 1)}


def read(path: Path, request: Request) -> Image:
    parts(path)
    with path.open("rb") as file:
        header = read_header(file)
        check_size(path, header["sizes"][::-1])
        values = nrrd.read_data(header, file, str(path), index_order="C")
    kinds = [kind.lower() for kind in header.get("kinds", ["domain"] * values.ndim)]
    steps = _steps(header, kinds)
    spatial = [at for at, step in enumerate(steps) if step is not None][:3]
    axes = ["time" if kind in ("time", "domain") else "channel" for kind in kinds]
    for at, name in zip(spatial, GRID[::-1], strict=False):
        axes[at] = name
    if len(spatial) < 2 or len(set(axes)) < len(axes):
        raise InputError(f"{path} is no image or volume: its axes are {', '.join(kinds)}")

    image = arranged(values, axes[::-1])
    if set(kinds) & set(_COLOUR_KINDS):
        values = image.values
        if image.band_count == 4 and counts_as_alpha(values[..., -1], request):
            values = without_alpha(values)
        image = replace(image, values=values, bands=band_names([None] * values.shape[-1], RGB))
    if not {"space directions", "spacings"} & header.keys():
        return image
    directions = np.array([steps[at][:3] for at in spatial])
    affine = scan_affine(directions, header.get("space origin", ())[:3])
    space = header.get("space", "").lower()
    initials = "".join(word[0] for word in space.split("-")) if "-" in space else space
    affine = np.diag([*_SIGNS.get(initials[:3], (-1, -1, 1)), 1]) @ affine
    return replace(image, place=Place(affine), unit="mm")


def parts(path: Path) -> list[Path]:
    """The file that holds the pixels, if the header is apart from them."""
    with path.open("rb") as file:
        header = read_header(file)
    names = filter(None, (header.get("data file"), header.get("datafile")))
    return [check_part(path, path.parent / name) for name in names]


def read_header(file: BinaryIO) -> dict[str, Any]:
    # As text, because pynrrd would drop the accents from the names of segments.
    lines = takewhile(bytes.strip, iter(file.readline, b""))
    return nrrd.read_header([line.decode(errors="replace") for line in lines])


def _steps(header: dict[str, Any], kinds: list[str]) -> list[Any]:
    """For each axis, the fastest first, its step in space; None if it is not spatial."""
    if "space directions" in header:
        steps = header["space directions"]
        return [None if step is None or np.isnan(step).any() else step for step in steps]
    lengths = np.nan_to_num(header.get("spacings", np.ones(len(kinds))), nan=1)
    directions = iter(np.eye(len(kinds) + 1))
    return [
        next(directions) * length if kind in _SPATIAL_KINDS else None
        for kind, length in zip(kinds, lengths, strict=True)
    ]
