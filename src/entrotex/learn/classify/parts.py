"""An image much larger than the training images is judged in parts of their size."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, shape_of
from entrotex.errors import InputError
from entrotex.learn.classify.prediction import CutOffs, Prediction

MOST_PARTS = 20_000
LEAST_COVER = 0.5  # Of the fullest part's valid pixels. An emptier part is mostly edge.
# Among many parts, some pass the cut-off by chance. One is a stranger at this multiple of it.
STRANGER = 2.0
# A part dissents if it gives the whole image's label less than this probability.
DISSENT = 0.2
MOST_PLACES_NAMED = 3


def parts_of(image: Image, shape: tuple[int, int]) -> list[Region]:
    """Regions of this shape, spread evenly so that they cover the image's valid pixels."""
    counts = [math.ceil(size / side) for size, side in zip(image.shape, shape, strict=True)]
    if math.prod(counts) > MOST_PARTS:
        raise InputError(
            f"it is over {MOST_PARTS:,} times as large as a training image; crop it, or map it"
        )
    sides = [
        [slice(start, min(start + side, size)) for start in _starts(size - side, count)]
        for size, side, count in zip(image.shape, shape, counts, strict=True)
    ]
    regions: list[Region] = list(product(*sides))
    if (excluded := image.read()[1]) is None:
        return regions
    cover = [math.prod(shape_of(each)) - np.count_nonzero(excluded[each]) for each in regions]
    least = LEAST_COVER * max(cover)
    return [region for region, count in zip(regions, cover, strict=True) if count >= least]


def verdict_of_parts(
    classes: Sequence[Any],
    answers: Sequence[Prediction],
    regions: Sequence[Region],
    corner: tuple[int, ...],
    cut_offs: CutOffs,
) -> Prediction:
    """The parts' pooled answer, which is not "ok" if they disagree. Regions start from `corner`."""
    whole = cut_offs.pooled(classes, answers)
    subject = "it is larger than the training images, and"
    if whole.status == "unfamiliar":
        return whole.doubted("unfamiliar", f"{subject} was judged in {len(answers)} parts")
    support = np.array([each.probabilities[whole.probabilities.argmax()] for each in answers])
    strange = np.array([each.novelty > STRANGER * cut_offs.max_novelty for each in answers])
    other = np.array([each.label != whole.label for each in answers]) & (support < DISSENT)
    odd = [index for index in np.argsort(support).tolist() if strange[index] or other[index]]
    if not odd:
        return whole
    findings = {
        index: "are like no class" if strange[index] else f"look like {answers[index].label}"
        for index in odd
    }
    named = odd if len(odd) <= MOST_PLACES_NAMED else _first_of_each(findings)[:MOST_PLACES_NAMED]
    places = [f"{_place(regions[index], corner)} {findings[index]}" for index in named]
    if len(odd) > len(named):
        places.append(f"{len(odd) - len(named):,} more differ")
    reason = f"{subject} its {len(answers)} parts disagree: {'; '.join(places)}"
    return whole.doubted("unsure" if other.any() else "unfamiliar", reason)


def _first_of_each(findings: dict[int, str]) -> list[int]:
    firsts: dict[str, int] = {}
    for index, finding in findings.items():
        firsts.setdefault(finding, index)
    return list(firsts.values())


def _starts(last: int, count: int) -> list[int]:
    return np.linspace(0, max(last, 0), count).round().astype(int).tolist()


def _place(region: Region, corner: tuple[int, ...]) -> str:
    rows, columns = (
        f"{start + side.start} to {start + side.stop - 1}"
        for side, start in zip(region, corner, strict=True)
    )
    return f"rows {rows} of columns {columns}"
