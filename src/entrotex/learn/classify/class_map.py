"""A classifier's answers for the tiles of a scene, as a map."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from entrotex.arrays.blocks import Block
from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, relative_to, shape_of
from entrotex.errors import InputError
from entrotex.learn.classify.model import Model, part_features
from entrotex.learn.classify.prediction import CutOffs
from entrotex.learn.extraction.pipeline import BATCH_PICTURES
from entrotex.learn.inputs.conversion import Conversion
from entrotex.learn.inputs.profile import ANY_SIZE
from entrotex.learn.inputs.traits import Traits


@dataclass(frozen=True)
class ClassMap:
    """An operator. Classes are numbered from 1; 0 is excluded or unfamiliar.

    The scene, of this `shape`, is cut into tiles of the training images' size, which is the `halo`.
    """

    model: Model
    cut_offs: CutOffs
    conversion: Conversion
    shape: tuple[int, ...]
    halo: tuple[int, ...]
    names = ("class",)

    @classmethod
    def of(cls, model: Model, cut_offs: CutOffs, image: Image) -> "ClassMap":
        profile = model.profile
        if profile.longest == ANY_SIZE:
            raise InputError(
                "this model is too old to know its images' size; train it again to map"
            )
        traits = Traits.of(image)
        if mismatch := (conversion := profile.conversion(traits)).mismatch:
            raise InputError(mismatch)
        tile = profile.shape if profile.is_oversized(traits) else image.shape
        return cls(model, cut_offs, conversion, image.shape, tuple(map(min, tile, image.shape)))

    @property
    def dtype(self) -> np.dtype:
        return np.min_scalar_type(len(self.model.classes))

    def __call__(self, block: Block) -> list[np.ndarray]:
        excluded = block.image.read()[1]
        valid = np.ones(block.image.shape, bool) if excluded is None else ~excluded
        tiles = [relative_to(each, block.extent) for each in self._tiles(block.region)]
        # The last tile of a row overlaps its neighbour, which is painted after it.
        tiles = [tile for tile in reversed(tiles) if valid[tile].any()]
        numbers = np.zeros(shape_of(block.extent), self.dtype)
        for start in range(0, len(tiles), BATCH_PICTURES):
            batch = tiles[start : start + BATCH_PICTURES]
            X = part_features(
                self.model.extraction, self.conversion, [*map(block.image.crop, batch)]
            )
            for tile, answer in zip(batch, self.model.judge(X, self.cut_offs), strict=True):
                is_known = answer.status != "unfamiliar"
                numbers[tile] = answer.probabilities.argmax() + 1 if is_known else 0
        return [(numbers * valid)[relative_to(block.region, block.extent)]]

    def _tiles(self, region: Region) -> list[Region]:
        """Those that cover a region. One that would pass the scene's edge is moved inside."""
        sides = []
        for wanted, side, size in zip(region, self.halo, self.shape, strict=True):
            starts = range(wanted.start - wanted.start % side, wanted.stop, side)
            sides.append([slice(min(at, size - side), min(at + side, size)) for at in starts])
        return list(product(*sides))
