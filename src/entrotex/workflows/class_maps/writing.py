"""Stream one image's class map into its files, and count its classes on the way."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.regions import regions, whole
from entrotex.io.stores import Layout, Store
from entrotex.learn.segment.class_map import ClassMap
from entrotex.progress import Monitor
from entrotex.workflows.class_maps.areas import pixel_size
from entrotex.workflows.streaming import opened_store, stream

STRIP_ROWS = 64  # Within a strip of a block, all pixels are taken to be of one size.
SMALL_SIDE, MOST_SHRINKING = 1024, 256


class Tally(NamedTuple):
    """What a map holds.

    Attributes
    ----------
    areas : ndarray
        Each class's, in `unit`; in pixels if that is None.
    unfamiliar : float
        The share of the pixels that are like no class.
    small : ndarray or None
        Every so many pixels of the slice that stands for the image: their classes, and whether
        they are unfamiliar.
    """

    areas: np.ndarray
    unit: str | None
    unfamiliar: float
    small: np.ndarray | None


def probabilities_beside(target: Path) -> Path:
    suffix = ".nii.gz" if target.name.lower().endswith(".nii.gz") else target.suffix
    kept = ".tif" if suffix.lower() == ".png" else suffix
    return target.with_name(f"{target.name[: -len(suffix)]}_probabilities{kept}")


def write_class_map(
    operator: ClassMap,
    image: Image,
    target: Path | None,
    inputs: Sequence[Path],
    keeps_small: bool,
    monitor: Monitor,
) -> Tally:
    """The operator's probabilities go beside `target`. With no `target`, it only counts."""
    legend = operator.legend
    layout = Layout(image, ["class"], {}, legend.dtype, operator.block, *legend.by_value())
    halvings = math.ceil(math.log2(max(*image.shape[-2:], SMALL_SIDE) / SMALL_SIDE))
    step = min(2**halvings, MOST_SHRINKING) if keeps_small else None
    with ExitStack() as files:
        stores: list[Store | None] = [None, None]
        if target:
            stores[0] = files.enter_context(opened_store(target, layout, inputs))
        if target and operator.probabilities:
            floats = Layout(image, [*operator.names[2:]], {}, np.dtype("f4"), operator.block)
            stores[1] = files.enter_context(
                opened_store(probabilities_beside(target), floats, inputs)
            )
        summarize = partial(_summary, np.array(legend.values), step)
        # The operator has threads of its own.
        summaries = stream(
            operator, layout, _Routed(*stores), summarize=summarize, workers=1, monitor=monitor
        )
    return _tally(image, operator.block, summaries)


@dataclass(frozen=True)
class _Routed:
    """Sends a `ClassMap`'s layers to their files."""

    classes: Store | None
    probabilities: Store | None

    @property
    def is_shared(self) -> bool:
        return all(store.is_shared for store in (self.classes, self.probabilities) if store)

    def write(self, layer: int, corner: tuple[int, ...], block: np.ndarray) -> None:
        if layer == 0 and self.classes:
            self.classes.write(0, corner, block)
        elif layer >= 2 and self.probabilities:
            self.probabilities.write(layer - 2, corner, block)


class _Summary(NamedTuple):
    counts: np.ndarray  # (strip, class)
    unfamiliar: int
    small: np.ndarray | None


def _summary(values: np.ndarray, step: int | None, layers: Sequence[np.ndarray]) -> _Summary:
    classes, unfamiliar = (layer.reshape(layer.shape[-2:]) for layer in layers[:2])
    strips = (classes[top : top + STRIP_ROWS] for top in range(0, len(classes), STRIP_ROWS))
    counts = [np.bincount(strip.ravel(), minlength=values.max() + 1)[values] for strip in strips]
    small = np.stack([classes[::step, ::step], unfamiliar[::step, ::step]]) if step else None
    return _Summary(np.array(counts), int(np.count_nonzero(unfamiliar)), small)


def _tally(image: Image, block: tuple[int, ...], summaries: list[_Summary]) -> Tally:
    blocks = list(regions(whole(image.shape), block))
    strips = [strip for each in blocks for strip in regions(each[-2:], (STRIP_ROWS, block[-1]))]
    middles = np.array([[(side.start + side.stop) / 2 for side in strip] for strip in strips])
    counts, size = np.concatenate([e.counts for e in summaries]), pixel_size(image, *middles.T)
    areas, unit = (size.sizes @ counts, size.unit) if size else (counts.sum(axis=0), None)

    small = None
    if summaries[0].small is not None:
        across, down = (-(-image.shape[axis] // block[axis]) for axis in (-1, -2))
        first = image.plane_shown() * across * down if len(image.shape) == 3 else 0
        parts = [summary.small for summary in summaries[first : first + across * down]]
        small = np.block([parts[at : at + across] for at in range(0, len(parts), across)])
    return Tally(areas, unit, sum(each.unfamiliar for each in summaries) / counts.sum(), small)
