"""Other views of a training picture: turned, mirrored, nearer and further."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from entrotex.learn.inputs.picture import Picture


@dataclass(frozen=True)
class View:
    """A turn in degrees, a mirror image, and a magnification that keeps the picture's size."""

    turn: int = 0
    mirror: bool = False
    zoom: float = 1.0

    def __call__(self, picture: Picture) -> Picture:
        if self == PLAIN:
            return picture
        pixels = np.asarray(self._moved(picture.image))
        if picture.valid is None:
            return Picture(pixels)
        valid = np.asarray(self._moved(picture.mask_image)) > 127
        return Picture(pixels, valid) if valid.any() else picture

    def _moved(self, image: Image.Image) -> Image.Image:
        if self.mirror:
            image = ImageOps.mirror(image)
        quarters, rest = divmod(self.turn, 90)
        image = image.rotate(90 * quarters, expand=True)
        width, height = image.size
        if self.zoom > 1:
            left, top = (side * (1 - 1 / self.zoom) / 2 for side in image.size)
            image = image.resize(image.size, box=(left, top, width - left, height - top))
        elif self.zoom < 1:
            image = image.resize((math.ceil(width * self.zoom), math.ceil(height * self.zoom)))
        if rest:  # A thin picture's diagonal would need a vast canvas.
            width, height = min(width, 3 * height), min(height, 3 * width)
            diagonal = math.ceil(math.hypot(width, height)) + 4
            image = _canvas(image, diagonal, diagonal).rotate(rest, Image.Resampling.BICUBIC)
        return _canvas(image, width, height)


def _canvas(image: Image.Image, width: int, height: int) -> Image.Image:
    """The middle of the image, continued by reflection where it is too small."""
    pixels = np.asarray(image)
    for axis, size in enumerate((height, width)):
        length = pixels.shape[axis]
        if size != length:
            places = (np.arange(size) - (size - length) // 2) % (2 * length)
            pixels = pixels.take(np.minimum(places, 2 * length - 1 - places), axis)
    return Image.fromarray(pixels)


PLAIN = View()

# In the order in which they are worth their time.
ALTERED = (
    View(mirror=True),
    View(turn=90),
    View(zoom=1.5),
    View(turn=45),
    View(turn=180, mirror=True),
    View(turn=135, zoom=0.67),
    View(turn=270, zoom=1.2),
)
