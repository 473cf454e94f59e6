"""How the training images look, so that a doubtful answer can say what is different."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from entrotex.learn.inputs.conversion import Conversion
from entrotex.learn.inputs.traits import Traits

Limits = dict[str, list[float]]  # The usual span of each aspect.
USUAL = (0.05, 0.95)  # As quantiles, so that one blank frame in training hides nothing.


class _Aspect(NamedTuple):
    """An image differs if it lies past the training images' limits by this `factor`."""

    below: str | None
    above: str | None
    factor: float


_ASPECTS = {
    "brightness": _Aspect("darker", "brighter", 1.1),
    "blockiness": _Aspect(None, "more compressed", 1.1),
    "sharpness": _Aspect("blurrier", "noisier", 1.2),
    "side": _Aspect("smaller", "larger", 1.25),
}


def aspects(traits: Traits, conversion: Conversion) -> dict[str, float]:
    means = conversion.scaled(np.take(traits.means, conversion.bands)[None])
    return {
        "brightness": max(float(means.mean()), 0.0),
        "blockiness": traits.blockiness,
        "sharpness": traits.sharpness,
        "side": float(np.sqrt(np.prod(traits.shape))),
    }


def limits_of(images: Sequence[dict[str, float]]) -> Limits:
    columns = {name: [each[name] for each in images] for name in _ASPECTS}
    return {name: np.quantile(values, USUAL).tolist() for name, values in columns.items()}


def difference(image: dict[str, float], limits: Limits) -> str | None:
    """Such as "it is darker and smaller than the training images"."""
    words = []
    for name, (low, high) in limits.items():
        below, above, factor = _ASPECTS[name]
        if below and image[name] * factor < low:
            words.append(below)
        if above and image[name] > high * factor:
            words.append(above)
    if not words:
        return None
    *first, last = words
    listed = f"{', '.join(first)} and {last}" if first else last
    return f"it is {listed} than the training images"
