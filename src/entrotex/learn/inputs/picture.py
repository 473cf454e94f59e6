"""The one form in which every extractor sees an image. A `Conversion` makes it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image


@dataclass(frozen=True)
class Picture:
    """An image on a model's scale, which runs from 0 to 255.

    Attributes
    ----------
    pixels : ndarray of uint8, (row, column, 3)
        Red, green and blue; grey three times; or three of many bands.
    valid : ndarray of bool, or None
        Which pixels count. None if all do.
    values : ndarray, (row, column, band), or None
        Every band, neither rounded nor cut off at the ends. None if `pixels` holds them all.
    """

    pixels: np.ndarray
    valid: np.ndarray | None = None
    values: np.ndarray | None = None

    @property
    def side(self) -> float:
        """The side of a square with as many pixels."""
        return float(np.sqrt(self.pixels.size / 3))

    @cached_property
    def bands(self) -> np.ndarray:
        """Every band as float32, (row, column, band)."""
        return np.asarray(self.pixels if self.values is None else self.values, np.float32)

    @cached_property
    def grey(self) -> np.ndarray:
        """BT.601 luma, 8-bit."""
        return np.asarray(Image.fromarray(self.pixels).convert("L"))

    @cached_property
    def filled(self) -> np.ndarray:
        """The pixels, with the mean colour of the valid ones in place of all others."""
        if self.valid is None or not self.valid.any():
            return self.pixels
        colour = self.pixels[self.valid].mean(axis=0).round().astype(np.uint8)
        return np.where(self.valid[..., None], self.pixels, colour)

    @cached_property
    def image(self) -> Image.Image:
        """The filled pixels, for Pillow."""
        return Image.fromarray(self.filled)

    @cached_property
    def mask_image(self) -> Image.Image:
        """255 where `valid` and 0 elsewhere, for Pillow. Only for a picture that has a mask."""
        assert self.valid is not None
        return Image.fromarray(self.valid * np.uint8(255))
