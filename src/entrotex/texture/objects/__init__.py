"""The connected regions of a map, or the defects of an image, with their sizes and outlines."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from entrotex.arrays.geometry import Geometry
from entrotex.arrays.regions import Region, whole
from entrotex.arrays.units import parse_quantity
from entrotex.errors import InputError
from entrotex.kernels.shapes.runs import measure_lengths, sum_moments_and_boxes
from entrotex.texture.moments import Moments
from entrotex.texture.objects.runs import Runs, steps_ahead, strides_of

Blocks = Iterable[tuple[Sequence[int], np.ndarray]]
Columns = dict[str, np.ndarray]

BATCH_RUNS = 2**17  # Objects of about this many runs are measured at once, which bounds the memory.


@dataclass(frozen=True, eq=False, repr=False)
class Objects:
    """The objects of one image. Each property has an item for each object.

    Sizes are in `geometry.unit`, or in pixels if that is None. Index it with a slice, with
    integers or with booleans to choose some of the objects.

    Attributes
    ----------
    geometry : Geometry
        The image's grid.
    columns : dict of ndarray
        Each object's `class`, and whatever else a model says of it.

    Examples
    --------
    >>> classes = np.array([[1, 1, 1, 0], [0, 0, 0, 1], [2, 2, 0, 0]])
    >>> objects = Objects.connected(Geometry(classes.shape), [((0, 0), classes)], {1: "a", 2: "b"})
    >>> objects.columns["class"].tolist(), objects.pixels.tolist()
    (['a', 'b'], [4, 2])
    >>> objects.at_least(3).labels().tolist()
    [[1, 1, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]]
    """

    geometry: Geometry
    _starts: np.ndarray  # The runs of one object after another
    _stops: np.ndarray
    _bounds: np.ndarray  # Where each object's runs begin, and where the last one's end
    columns: Columns = field(default_factory=dict)

    @classmethod
    def connected(
        cls, geometry: Geometry, blocks: Blocks, names: Mapping[int, str] | None = None
    ) -> "Objects":
        """Find the regions of equal value, other than 0, in the order of their first pixels.

        Pixels that share a side or a corner are connected, but only a volume's across slices.

        Parameters
        ----------
        geometry : Geometry
        blocks : iterable of (corner, ndarray)
            Parts of the map that do not overlap, in any order. None is kept.
        names : dict, optional
            The class of each value.

        Returns
        -------
        Objects
        """
        parts = [Runs.of(block, corner, geometry.shape) for corner, block in blocks]
        return cls.of_runs(geometry, parts, names)

    @classmethod
    def of_runs(
        cls, geometry: Geometry, parts: list[Runs], names: Mapping[int, str] | None = None
    ) -> "Objects":
        """As `connected`, from each block's runs. It empties `parts`."""
        runs = Runs.joined(parts)
        numbers = runs.components(steps_ahead(geometry.shape, geometry.is_volume))
        bounds, order = _bounds(np.bincount(numbers)), np.argsort(numbers, kind="stable")
        for ends in runs[:2]:
            ends[:] = ends[order]
        values = runs.values[order[bounds[:-1]]].tolist()
        classes = [names[value] for value in values] if names else [*map(int, values)]
        return cls(geometry, runs.starts, runs.stops, bounds).with_columns({"class": classes})

    @classmethod
    def of_masks(cls, geometry: Geometry, masks: Blocks) -> "Objects":
        """Take each mask for one object.

        Parameters
        ----------
        geometry : Geometry
        masks : iterable of (corner, ndarray)
            Each has the grid's axes, and at least one pixel that is not 0.

        Returns
        -------
        Objects
            In the order of the masks.
        """
        parts = [Runs.of(np.asarray(mask, bool), corner, geometry.shape) for corner, mask in masks]
        if not all(counts := [len(part.starts) for part in parts]):
            raise InputError(f"mask {counts.index(0) + 1} is empty")
        ends = (np.concatenate([np.zeros(0, np.int64), *(e[at] for e in parts)]) for at in (0, 1))
        objects = cls(geometry, next(ends), next(ends), _bounds(counts))
        return objects.with_columns({"class": [""] * len(parts)})

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __repr__(self) -> str:
        return f"<Objects: {len(self)} on a grid of {self.geometry.shape}>"

    def __getitem__(self, chosen: Any) -> "Objects":
        indices = np.atleast_1d(np.arange(len(self))[chosen])
        firsts = self._bounds[indices]
        counts = self._bounds[indices + 1] - firsts
        bounds = _bounds(counts)
        if len(indices) and (np.diff(indices) == 1).all():
            runs: Any = slice(firsts[0], firsts[0] + bounds[-1])
        else:
            runs = (firsts - bounds[:-1]).repeat(counts)
            runs += np.arange(bounds[-1])
        columns = {name: values[indices] for name, values in self.columns.items()}
        return Objects(self.geometry, self._starts[runs], self._stops[runs], bounds, columns)

    def with_columns(self, columns: Mapping[str, Any]) -> "Objects":
        """With these columns too, each of which is one value, or one for each object."""
        # As objects, or each name would take the room of the longest.
        given = {k: np.asarray(v, object if k == "class" else None) for k, v in columns.items()}
        spread = {name: np.broadcast_to(values, len(self)) for name, values in given.items()}
        return replace(self, columns=self.columns | spread)

    def at_least(self, min_size: str | float | None) -> "Objects":
        """Leave out the small objects.

        Parameters
        ----------
        min_size : str, float or None
            A number of pixels; an area or a volume, such as "0.5mm2"; or a length, such as "2mm".

        Returns
        -------
        Objects
        """
        return self if min_size is None else self[self.reaches(min_size)]

    def reaches(self, min_size: str | float | None) -> np.ndarray:
        """Which of the objects `at_least` keeps."""
        least, geometry = parse_quantity(min_size or 0, "`min_size`"), self.geometry
        if not least.unit:
            return self.pixels >= least.value
        if not geometry.unit:
            raise InputError(
                f"`min_size` is {least}, but the pixels' size is not known; "
                "give `pixel_size`, or a number of pixels"
            )
        if least.power not in (1, geometry.dimensions):
            kind = "a volume" if geometry.is_volume else "an area"
            example = f"{least.value:g}{least.unit}{geometry.dimensions}"
            raise InputError(f"`min_size` is {least}; give {kind} for this image, as in {example}")
        measured = self.lengths if least.power == 1 else self.sizes
        return measured >= least.to(geometry.unit) * (1 - 1e-9)  # Sizes carry rounding.

    def batches(self) -> Iterator["Objects"]:
        """All the objects in order, a few at a time. There is always one batch at least."""
        cuts = np.flatnonzero(np.diff(self._bounds[:-1] // BATCH_RUNS)) + 1
        return (self[start:stop] for start, stop in pairwise([0, *cuts, len(self)]))

    @property
    def run_counts(self) -> np.ndarray:
        """How many stretches of a row each consists of."""
        return np.diff(self._bounds)

    @cached_property
    def pixels(self) -> np.ndarray:
        return np.add.reduceat(self._stops - self._starts, self._bounds[:-1])

    @cached_property
    def sizes(self) -> np.ndarray:
        """The areas, or in a volume the volumes."""
        if self.geometry.is_uniform:
            return self.pixels * self.geometry.sizes(np.zeros((1, 3)))
        return np.concatenate([batch._summed_sizes() for batch in self.batches()])

    @property
    def centres(self) -> np.ndarray:
        """The mean index of the pixels, along each axis of the grid."""
        return self._measured[0].centres[:, -len(self.geometry.shape) :]

    @property
    def boxes(self) -> np.ndarray:
        """(object, 2, axis): the first index along each axis, and the one after the last."""
        return self._measured[1][..., -len(self.geometry.shape) :]

    @cached_property
    def lengths(self) -> np.ndarray:
        """From end to end within the object, so along the curve of a crack."""
        shape, count = self.geometry.shape, self.geometry.dimensions
        ahead, most = steps_ahead(shape, count == 3), self.run_counts.max(initial=0)
        metrics, lengths = np.zeros((len(self), 3, 3)), np.empty(len(self))
        metrics[:, -count:, -count:] = self._axes.mT @ self._axes
        runs, steps = (self._starts, self._stops, self._bounds), np.append(-ahead, ahead)
        scratch = np.empty(most, np.float32), np.empty((3, most), np.int32)
        measure_lengths(*runs, strides_of(shape), steps, metrics, *scratch, lengths)
        return lengths

    @property
    def elongations(self) -> np.ndarray:
        """The longest principal axis over the second longest: 1 for a disc, a square or a ball."""
        first = 3 - self.geometry.dimensions
        axes = Moments(self._measured[0].sums[:, first:, first:]).axis_lengths(self._axes, True)
        return axes[:, 0] / axes[:, 1]

    @property
    def outlines(self) -> np.ndarray:
        """MultiPolygons, as (x, y) in pixels; None in a volume, which has `sections`."""
        return np.full(len(self), None) if self.geometry.is_volume else self.sections()[0]

    def sections(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The outline of each object in each slice, the index of its object, and of its slice."""
        from entrotex.texture.objects.outlines import trace

        return trace(Runs(self._starts, self._stops, self._numbers()), self.geometry.shape)

    def mask(self, index: int) -> tuple[Region, np.ndarray]:
        """One object's box, and which of the pixels in it are the object's."""
        region = tuple(map(slice, *self.boxes[index].tolist()))
        own = slice(*self._bounds[index : index + 2])
        runs = Runs(self._starts[own], self._stops[own], np.ones(own.stop - own.start, bool))
        return region, runs.painted(region, self.geometry.shape)

    def labels(self, region: Region | None = None) -> np.ndarray:
        """The instance map, or a region of it: each pixel has its object's number from 1, or 0."""
        return self._instances.painted(region or whole(self.geometry.shape), self.geometry.shape)

    def table(self) -> Columns:
        """The columns that `predict --objects` writes. NaN stands for what does not apply."""
        geometry, blank = self.geometry, np.full(len(self), np.nan)
        sizes, (starts, stops) = _rounded(self.sizes, 9), self.boxes.swapaxes(0, 1)
        x, y, z = (_rounded(each, 12) for each in geometry.positions(self.centres).T)
        return {
            "object": np.arange(1, len(self) + 1),
            **self.columns,
            "pixels": self.pixels,
            "area": blank if geometry.is_volume else sizes,
            "volume": sizes if geometry.is_volume else blank,
            "length": _rounded(self.lengths, 5),
            "width": blank if geometry.is_volume else _rounded(self.sizes / self.lengths, 5),
            "elongation": _rounded(self.elongations, 4),
            "unit": np.full(len(self), geometry.unit or "pixel", object),
            **{"centre_x": x, "centre_y": y, "centre_z": z},
            "slice": self._measured[0].centres[:, 0].round().astype(np.int64) + 1,
            **{"top": starts[:, -2], "left": starts[:, -1]},
            **{"bottom": stops[:, -2], "right": stops[:, -1]},
        }

    def rows(self) -> list[dict[str, Any]]:
        """The `table` as a dict for each object, with None for what does not apply."""
        return rows_of(self.table())

    def _numbers(self) -> np.ndarray:
        """For each run, the index of its object."""
        return np.arange(len(self), dtype=np.int32).repeat(self.run_counts)

    def _summed_sizes(self) -> np.ndarray:
        plane, row = strides_of(self.geometry.shape)
        (y, x), counts = np.divmod(self._starts % plane, row), self._stops - self._starts
        sizes = self.geometry.sizes(np.stack([y, x + (counts - 1) / 2], axis=1))
        return np.add.reduceat(counts * sizes, self._bounds[:-1])

    @cached_property
    def _axes(self) -> np.ndarray:
        return self.geometry.axes(self.centres)

    @cached_property
    def _measured(self) -> tuple[Moments, np.ndarray]:
        sums, boxes = np.zeros((len(self), 4, 4)), np.zeros((len(self), 2, 3), np.int64)
        boxes[:, 0] = max(self.geometry.shape)
        strides = strides_of(self.geometry.shape)
        sum_moments_and_boxes(self._starts, self._stops, self._bounds, strides, sums, boxes)
        return Moments(sums), boxes

    @cached_property
    def _instances(self) -> Runs:
        order = np.argsort(self._starts, kind="stable")
        numbers = (self._numbers() + 1).astype(np.uint16 if len(self) < 2**16 else np.uint32)
        return Runs(self._starts[order], self._stops[order], numbers[order])


def rows_of(columns: Columns) -> list[dict[str, Any]]:
    """A dict of Python's own types for each row, with None in place of NaN."""
    cells = (np.where(each == each, each, None).tolist() for each in columns.values())  # type: ignore[call-overload]
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


def _bounds(counts: Any) -> np.ndarray:
    return np.append(0, np.cumsum(counts, dtype=np.int64))


def _rounded(values: np.ndarray, digits: int) -> np.ndarray:
    return np.array([float(f"{value:.{digits}g}") for value in values.tolist()])
