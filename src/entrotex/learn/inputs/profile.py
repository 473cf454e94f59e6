"""What a model knows of its input: the bands, the pixel depth, the size and the look."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from entrotex.arrays.binning import checked_range
from entrotex.arrays.value_range import Range
from entrotex.learn.inputs import appearance
from entrotex.learn.inputs.bands import COLOUR, GREY, Bands
from entrotex.learn.inputs.conversion import Conversion
from entrotex.learn.inputs.depth import Depth
from entrotex.learn.inputs.samples import Sample
from entrotex.learn.inputs.snapshot import Snapshot
from entrotex.learn.inputs.traits import Traits

OVERSIZE = 1.75  # Times the longest side of any training image.
ANY_SIZE = 2**31  # The size that a model knows if it has not kept one.


@dataclass(frozen=True)
class Profile:
    """Learned from the training images. `shape` is a typical one's, and `longest` bounds all."""

    bands: Bands
    depth: Depth
    shape: tuple[int, int]
    longest: int
    looks: appearance.Limits

    @classmethod
    def learn(
        cls, images: Sequence[Snapshot], value_range: Range | None = None, band: Any = None
    ) -> "Profile":
        traits, names = [each.traits for each in images], [each.name for each in images]
        return cls.from_traits(traits, names, value_range, band)

    @classmethod
    def from_traits(
        cls,
        traits: Sequence[Traits],
        names: Sequence[str],
        value_range: Range | None = None,
        band: Any = None,
    ) -> "Profile":
        """`names` are what messages call the images."""
        bands = Bands.learn(traits, names, band)
        indices = [bands.find(each)[0] for each in traits]
        depth = Depth.learn(traits, indices, names, checked_range(value_range))
        shapes = sorted((each.shape for each in traits), key=lambda shape: shape[0] * shape[1])
        rows, columns = shapes[len(shapes) // 2]
        profile = cls(bands, depth, (rows, columns), max(map(max, shapes)), {})
        looks = [appearance.aspects(each, profile.conversion(each)) for each in traits]
        return replace(profile, looks=appearance.limits_of(looks))

    @property
    def band_count(self) -> int:
        """How many bands its pictures have."""
        return len(self.bands.used)

    @property
    def is_multispectral(self) -> bool:
        """Whether its bands are other than one grey, or three colours on one scale."""
        return self.band_count not in (GREY, COLOUR) or len(set(self.depth.ranges)) > 1

    @property
    def value_range(self) -> Range | tuple[Range, ...] | None:
        """Black and white, for each band if they differ. None for a model of 8-bit images."""
        ranges = self.depth.ranges
        return ranges[0] if len(set(ranges)) == 1 else ranges or None

    @property
    def scale(self) -> tuple:
        """Equal for profiles that make the same pictures."""
        depth = self.depth
        return self.bands.names, self.bands.used, depth.ranges, depth.white, depth.dtypes

    @property
    def side(self) -> float:
        """The side of a square with as many pixels as a typical training image."""
        return float(np.sqrt(np.prod(self.shape)))

    def conversion(self, traits: Traits) -> Conversion:
        """For an image of any size, and every block of it. An error calls the image "it"."""
        bands, other_bands = self.bands.find(traits)
        ranges, other_depth = self.depth.find(traits, bands)
        mismatch = "; ".join(filter(None, (other_bands, other_depth)))
        return Conversion(bands, ranges, mismatch or None)

    def difference(self, traits: Traits) -> str | None:
        """In plain words, how an image looks unlike any training image."""
        looks = appearance.aspects(traits, self.conversion(traits))
        return appearance.difference(looks, self.looks)

    def is_oversized(self, traits: Traits) -> bool:
        return max(traits.shape) >= OVERSIZE * self.longest

    def reading(self, sample: Sample) -> Sample:
        """The sample, to be read as the training images were."""
        return sample

    def describe(self) -> str:
        """Such as "all 10 bands, 16-bit pixels from 0 to 4096, about 64 x 64"."""
        values = str(self.depth)
        if self.depth.extent is not None:
            ends = np.array(self.depth.ranges)
            values += f" from {ends.min():g} to {ends.max():g}"
        return f"{self.bands}, {values}, about {self.shape[0]} x {self.shape[1]}"

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Profile":
        """The inverse of `state`, which raises some error if the parts do not fit together."""
        bands, depth = state["bands"], state["depth"]
        ranges = tuple((float(low), float(high)) for low, high in depth["ranges"])
        white, extent = depth["white"], depth["extent"]
        rows, columns = map(int, state["shape"])
        profile = cls(
            Bands(tuple(map(str, bands["names"])), tuple(bands["used"]), bool(bands["knows_grey"])),
            Depth(
                tuple(map(str, depth["dtypes"])),
                ranges,
                float(white) if white else None,
                (float(extent[0]), float(extent[1]), float(extent[2])) if extent else None,
            ),
            (rows, columns),
            int(state["longest"]),
            {name: [float(low), float(high)] for name, (low, high) in state["looks"].items()},
        )
        used, known = profile.bands.used, range(len(profile.bands.names))
        fits = used and all(type(band) is int and band in known for band in used)
        if not (fits and len(ranges) in (0, len(used)) and min(rows, columns) > 0):
            raise ValueError("the bands, ranges and size do not fit together")
        return profile
