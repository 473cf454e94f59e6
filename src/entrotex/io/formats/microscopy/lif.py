"""Leica's LIF, through liffile. A file is a project, which may hold many unrelated images."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.io.formats import Request, check_size, cut_short
from entrotex.io.formats.microscopy import library
from entrotex.io.formats.stacks import ReadBox, Stack, check_series, read_stacks

_AXES = {
    **{"X": "column", "Y": "row", "Z": "depth", "C": "channel", "S": "colour", "T": "time"},
    **{"M": "tile", "A": "angle", "L": "loop", "λ": "emission", "Λ": "excitation"},
}


def read(path: Path, request: Request) -> Image:
    with library("liffile", path).LifFile(path) as file:
        check_series(path, len(file.images))
        if lifetimes := [image.name for image in file.images if image.is_flim]:
            warnings.warn(f"{path} holds FLIM data, left out: {', '.join(lifetimes)}", stacklevel=1)
        stacks = [
            _stack(path, index, image)
            for index, image in enumerate(file.images)
            if not image.is_flim and "X" in image.sizes and image.ndim > 1
        ]
    return read_stacks(path, stacks, request)


def _stack(path: Path, index: int, image: Any) -> Stack:
    if not _is_complete(path, image):
        raise cut_short(path)
    axes = {letter: _AXES.get(letter, letter.lower()) for letter in image.sizes}
    if "Y" not in axes:  # A vertical section, or a line that was scanned again and again.
        axes[next(letter for letter in "ZT" + "".join(axes) if letter in axes)] = "row"
    channels = _channel_names(image)
    for letter in {"λ", "Λ"} & {*axes}:
        if "channel" not in axes.values():  # The steps of a spectrum are its bands.
            axes[letter] = "channel"
            channels = tuple(f"{1e9 * metres:.4g} nm" for metres in image.coords.get(letter, ()))
    sizes = {axes[letter]: size for letter, size in image.sizes.items()}
    micrometres = {
        axes[letter]: 1e6 * float(np.ptp(metres)) / (len(metres) - 1)
        for letter, metres in image.coords.items()
        if letter in "ZYX"
    }
    plane = {axis: sizes[axis] for axis in ("row", "column")}
    opener = partial(_open, path.absolute(), index)
    return Stack(opener, sizes, image.dtype, plane, channels, micrometres, image.path)


def _is_complete(path: Path, image: Any) -> bool:
    try:
        return image.memory_block.offset + image.nbytes <= path.stat().st_size
    except KeyError:
        return False


def _channel_names(image: Any) -> tuple[str | None, ...]:
    """Each one's dye where LAS X has noted it, and else the colour in which it is shown."""
    channels = image.xml_element.findall("Data/Image/ImageDescription/Channels/ChannelDescription")
    return tuple(
        channel.findtext("ChannelProperty[Key='DyeName']/Value", "").removeprefix("Leica/")
        or channel.get("LUTName")
        for channel in sorted(channels, key=lambda channel: int(channel.get("BytesInc")))
    )


@contextmanager
def _open(path: Path, index: int) -> Iterator[ReadBox]:
    with library("liffile", path).LifFile(path) as file:
        image = file.images[index]
        # liffile reorders a camera's colours in place, which a map of the file does not allow.
        if in_colour := "S" in image.sizes:
            check_size(path, image.shape[:-1], image.shape[-1])
        values = image.asarray(out=None if in_colour else "memmap")
        yield lambda box: np.array(values[box])
