"""Cut and scale a picture into inputs for a network, never changing its proportions."""

from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image

from entrotex.learn.inputs.picture import Picture

Box = tuple[float, float, float, float]  # left, top, right, bottom


class Frame(NamedTuple):
    pixels: np.ndarray
    valid: np.ndarray


def whole_frame(picture: Picture, side: float, step: int, size: tuple[int, int] | None) -> Frame:
    """As much of the picture as fits `size`, or about `side` squared pixels in whole steps."""
    height, width = picture.pixels.shape[:2]
    if size is None:
        steps, stretch = side / step, np.sqrt(width / height)
        rows, columns = np.clip(np.round([steps / stretch, steps * stretch]), 1, steps**2)
        size = int(rows) * step, int(columns) * step
    scale = min(height / size[0], width / size[1])
    top, left = (height - scale * size[0]) / 2, (width - scale * size[1]) / 2
    return _frame(
        picture, (max(left, 0), max(top, 0), width - max(left, 0), height - max(top, 0)), size
    )


def close_ups(
    picture: Picture, shrink: float, size: tuple[int, int], count: int = 3
) -> list[Frame]:
    """A grid of `count` by `count` frames, each `shrink` times smaller than what it shows.

    Within its cell of the grid, a frame moves to where most pixels are valid.
    """
    shape = np.array(picture.pixels.shape[:2])
    shrink = min(shrink, *(shape / size))
    extent = np.maximum(np.floor(shrink * np.array(size)), 1).astype(int)

    def box(place: np.ndarray) -> Box:
        """Centred on a place, given in shares of the picture, as far as it fits."""
        top, left = np.clip(place * shape - extent / 2, 0, shape - extent).round().astype(int)
        return left, top, left + extent[1], top + extent[0]

    cells = [np.add(cell, 0.5) for cell in np.ndindex(count, count)]
    if (valid := picture.valid) is None:
        return [_frame(picture, box(cell / count), size) for cell in cells]

    def cover(box: Box) -> float:
        return round(valid[int(box[1]) : int(box[3]), int(box[0]) : int(box[2])].mean(), 1)

    shifts = np.array(list(product((0, -1 / 3, 1 / 3), repeat=2)))
    boxes = [max(map(box, (cell + shifts) / count), key=cover) for cell in cells]
    if not (best := max(map(cover, boxes))):  # Specks or threads: look at the middle one.
        return [_frame(picture, box(np.argwhere(valid)[valid.sum() // 2] / shape), size)]
    return [_frame(picture, each, size) for each in boxes if cover(each) >= best / 2]


def _frame(picture: Picture, box: Box, size: tuple[int, int]) -> Frame:
    pixels = picture.image.resize(size[::-1], Image.Resampling.BICUBIC, box, reducing_gap=3)
    if picture.valid is None:
        return Frame(np.asarray(pixels), np.ones(size, np.float32))
    valid = picture.mask_image.resize(size[::-1], Image.Resampling.BOX, box)
    return Frame(np.asarray(pixels), np.asarray(valid, np.float32) / 255)
