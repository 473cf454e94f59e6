"""The features of the `entropy` recipe, family by family and scale by scale, in blocks."""

from collections.abc import Sequence

import numpy as np

from entrotex.learn.extractors.entropy.colour import colour_features
from entrotex.learn.extractors.entropy.cooccurrence import cooccurrence_features
from entrotex.learn.extractors.entropy.local_entropy import local_entropy_features
from entrotex.learn.extractors.entropy.patterns import Patterns
from entrotex.learn.extractors.entropy.scales import Features, Scale
from entrotex.learn.inputs.picture import Picture

LABELS = ("2 px", "4 px", "8 px", "16 px", "outline")  # The radius of each scale's rings.
CONTRAST_SCALES = 2
COLOUR_SIDE = 64
OUTLINE_SIDE = 80
FEWEST_RINGS = 9


def all_blocks(pictures: Sequence[Picture]) -> dict[str, Features]:
    """Texture is split by scale: coarse patterns are few, so the head may trust them less."""
    pyramids = _Pyramids(pictures)
    texture = local_entropy_features(pyramids.scales) | cooccurrence_features(pyramids.scales)
    texture |= pyramids.rings.structure()
    return {
        "colour": colour_features([Scale(each, _factor(each, COLOUR_SIDE)) for each in pictures]),
        "contrast": pyramids.contrast(),
        "fine texture": _finest(pyramids.grain.structure()) | pyramids.at(texture, LABELS[:1]),
        "medium texture": pyramids.at(texture, LABELS[1:2]),
        "coarse texture": pyramids.at(texture, LABELS[2:]),
        # On their own, or hundreds of others would drown them where direction is all that differs.
        "direction": _finest(pyramids.grain.direction())
        | pyramids.at(pyramids.rings.direction(), LABELS),
    }


class _Pyramids:
    """The scales of all the pictures, in one list so that NumPy sees few calls."""

    def __init__(self, pictures: Sequence[Picture]) -> None:
        wanted = [(at, f) for at, each in enumerate(pictures) for f in _factors(each)]
        distinct = {key: place for place, key in enumerate(dict.fromkeys(wanted))}
        places = np.reshape([distinct[key] for key in wanted], (-1, len(LABELS)))
        self.scales = [Scale(pictures[at], factor) for at, factor in distinct]
        self.grain = Patterns([self.scales[place] for place in places[:, 0]], radius=1)
        self.rings = Patterns(self.scales, radius=2)
        # A picture that is too small for a scale repeats the last one that it is large enough for.
        places = np.where(self.rings.count[places] >= FEWEST_RINGS, places, places[:, :1])
        self._places = dict(zip(LABELS, np.maximum.accumulate(places.T), strict=True))

    def at(self, features: Features, labels: Sequence[str]) -> Features:
        """From one value per scale to one per picture, for each of the scales named."""
        return {
            f"{name}, {label}": values[self._places[label]]
            for label in labels
            for name, values in features.items()
        }

    def contrast(self) -> Features:
        wider = self.at(self.rings.contrast(), LABELS[:CONTRAST_SCALES])
        return _finest(self.grain.contrast()) | wider


def _finest(features: Features) -> Features:
    return {f"{name}, 1 px": values for name, values in features.items()}


def _factors(picture: Picture) -> tuple[int, ...]:
    return 1, 2, 4, 8, max(8, _factor(picture, OUTLINE_SIDE))


def _factor(picture: Picture, side: int) -> int:
    """Shrinks a square picture to about `side`, and any other to as many pixels."""
    return max(1, round(picture.side / side))
