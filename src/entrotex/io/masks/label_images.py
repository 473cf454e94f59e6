"""The regions of a label image: each value but 0, or each colour but black."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region
from entrotex.arrays.storage import OnDisk, Read, in_memory
from entrotex.errors import InputError
from entrotex.io.masks import cutting
from entrotex.io.masks.cutting import MAX_REGIONS, LabelledRegion, Patch, Pixels
from entrotex.io.masks.grids import on_grid
from entrotex.io.masks.label_boxes import label_boxes, marked_pieces
from entrotex.io.masks.pixel_values import read_labels
from entrotex.io.sources import Source

# A raster with no more values than this is read once, and not window by window.
LOADED_VALUES = 1 << 25

# A frame's numbers; none for what holds in every frame.
FrameKey = tuple[int, ...]


def frame_key(frame: Mapping[str, int]) -> FrameKey:
    return tuple(number for _, number in sorted(frame.items()))


def by_frame(
    marks: Image, source: Source, image: Image, image_source: Source
) -> dict[FrameKey, Any]:
    """The marks on the image's grid: the same for all its frames, or for each its own."""
    frames = image.values.shape[: len(image.frame_axes)]
    if frames and marks.values.shape == frames + image.shape and not marks.frame_axes:
        marks = replace(marks, frame_axes=image.frame_axes)  # Plain pages, one for each frame.
    if marks.frame_axes and marks.values.shape == image.shape:
        marks = replace(marks, frame_axes=())  # One page for each slice, whatever they are called.
    sizes = dict(zip(marks.frame_axes, marks.values.shape, strict=False))
    if sizes and sizes != dict(zip(image.frame_axes, frames, strict=True)):
        axes = " and ".join(f"{size} along {axis}" for axis, size in sizes.items())
        raise InputError(f"{source.name} has other frames than {image_source.name}: {axes}")
    return {
        frame_key(frame): on_grid(plane, source.name, image, image_source)
        for frame, plane in marks.frames()
    }


@dataclass(frozen=True)
class LabelImage:
    """`numbers` are on the image's grid. If `only` is given, no other label counts."""

    name: Path
    numbers: dict[FrameKey, Any]
    in_colour: bool
    only: int | None

    @classmethod
    def open(
        cls, source: Source, image: Image, image_source: Source, region: str | None
    ) -> "LabelImage":
        numbers, in_colour = read_labels(source, image)
        try:
            only = None if region is None else _number(region, in_colour)
        except ValueError:
            kind = "colours, such as #ff0000" if in_colour else "numbers"
            raise InputError(
                f"{source.name} has no region {region!r}: its regions are {kind}"
            ) from None
        return cls(source.name, by_frame(numbers, source, image, image_source), in_colour, only)

    def masks(self) -> dict[FrameKey, Any]:
        """Where the labels are `only`."""
        masks = {key: self._chosen(numbers) for key, numbers in self.numbers.items()}
        if all(next(marked_pieces(mask), None) is None for mask in masks.values()):
            raise InputError(f"{self.name} has no region {self._label(self.only or 0)}")
        return masks

    def classes(self, column: str | None) -> tuple[Any, dict[int, str]]:
        numbers = next(iter(self.numbers.values()))
        if not self.in_colour:
            return numbers, {}
        numbers = in_memory(numbers)
        colours = np.union1d([0], numbers)
        names = {value: str(self._label(colour)) for value, colour in enumerate(colours) if value}
        return np.searchsorted(colours, numbers).astype(np.min_scalar_type(len(colours))), names

    def regions(
        self, image: Image, frame: Mapping[str, int], reach: int | None = 1, margin: int = 0
    ) -> Iterator[LabelledRegion]:
        is_per_frame = () not in self.numbers
        numbers = self._chosen(self.numbers[frame_key(frame) if is_per_frame else ()])
        if np.prod(image.values.shape, dtype=float) <= LOADED_VALUES:
            image, numbers = image.loaded(), in_memory(numbers)
        opened = numbers.kept_open() if isinstance(numbers, OnDisk) else nullcontext(numbers)
        with opened as numbers, cutting.kept_open(image) as image:
            found = label_boxes(numbers, MAX_REGIONS)
            if found is None:
                if is_per_frame:  # The cells may have left the field by then.
                    return
                wanted = (
                    f"region {self._label(self.only)}"
                    if self.only is not None
                    else "label besides 0"
                )
                raise InputError(f"{self.name} has no {wanted}")
            if len(found.labels) > MAX_REGIONS:
                raise InputError(f"{self.name} has more labels than the limit of {MAX_REGIONS:,}")

            labels = zip(found.labels.tolist(), found.boxes(), found.pixels.tolist(), strict=True)
            compact, scattered = {}, {}
            for number, (label, box, pixels) in enumerate(labels):
                if reach is not None and cutting.is_scattered(box, pixels):
                    scattered[label] = number
                else:
                    cutting.check_fits(f"label {self._label(label)} of {self.name}", box, image)
                    compact[label] = number, box
            for label, (number, box) in _in_reading_order(compact, image):
                patch = Patch(box, in_memory(numbers[box]) == label)
                yield LabelledRegion(self._label(label), number, *cutting.cut(image, patch, margin))
            gathered = _gathered(numbers, image, np.array(list(scattered))) if scattered else {}
            for label, number in scattered.items():
                name = f"label {self._label(label)} of {self.name}"
                assembled = cutting.assemble(name, image, gathered.pop(label), reach or 1)
                yield LabelledRegion(self._label(label), number, assembled, None)

    def _label(self, number: int) -> int | str:
        return f"#{number:06x}" if self.in_colour else int(number)

    def _chosen(self, numbers: Any) -> Any:
        if self.only is None:
            return numbers
        if isinstance(numbers, OnDisk):
            return numbers.through(partial(_read_only, self.only))
        return numbers * (numbers == self.only)


def _number(region: str, in_colour: bool) -> int:
    return int(region.removeprefix("#"), 16) if in_colour else int(region.removesuffix(".0"))


def _read_only(label: int, read: Read, box: Region, bands: tuple[int, ...]) -> np.ndarray:
    numbers = read(box, bands)
    return numbers * (numbers == label)


def _in_reading_order(
    boxes: dict[int, tuple[int, Region]], image: Image
) -> list[tuple[int, tuple[int, Region]]]:
    """From the top of a file down, so that its strips are decoded once."""
    if isinstance(image.values, OnDisk):
        return sorted(boxes.items(), key=lambda each: each[1][1][0].start)
    return list(boxes.items())


def _gathered(numbers: Any, image: Image, labels: np.ndarray) -> dict[int, list[Pixels]]:
    """The pixels of all these labels, in one pass."""
    gathered = defaultdict(list)
    for piece, values in marked_pieces(numbers):
        flat = values.ravel()
        wanted = np.flatnonzero(np.isin(flat, labels))
        if not len(wanted):
            continue
        wanted = wanted[np.argsort(flat[wanted], kind="stable")]
        places, found, valid = cutting.gather(image, piece, np.unravel_index(wanted, values.shape))
        present, firsts = np.unique(flat[wanted], return_index=True)
        for label, first, last in zip(present.tolist(), firsts, [*firsts[1:], None], strict=True):
            part = slice(first, last)
            gathered[label].append(Pixels(places[:, part], found[part], valid[part]))
    return gathered
