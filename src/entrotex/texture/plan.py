"""Count each family that the columns need, once, and apply their formulas."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from entrotex.errors import InputError
from entrotex.measures.family import MEASURES
from entrotex.texture.columns import Column
from entrotex.texture.counting.regions import SHAPE, Regions
from entrotex.texture.counting.rules import Counting
from entrotex.texture.family import Family, Formula
from entrotex.texture.registry import GLCM

MAX_NEIGHBOURHOOD = 32_767  # voxels, whose levels are summed in 32 bits
_SMALL_BOX = 2048  # voxels
_VOXELS_AT_ONCE, _REGIONS_AT_ONCE = 1 << 19, 1500


class Step(NamedTuple):
    family: Family
    formulas: list[Formula]
    rows: np.ndarray  # their places among all the columns


@dataclass(frozen=True, eq=False)
class Plan:
    names: tuple[str, ...]
    steps: list[Step]
    order: np.ndarray | None  # of the columns among the steps' results, if it is another
    counting: Counting
    needs_levels: bool
    needs_values: bool
    needs_geometry: bool
    margin_mm: float

    def measure(self, regions: Regions) -> np.ndarray:
        """A table of (column, region). It is NaN where a family has nothing to count."""
        tables = []
        with np.errstate(all="ignore"):  # in empty matrices, which are then left out
            for family, formulas, _ in self.steps:
                matrices = family.count(regions)
                values = np.array([formula(matrices) for formula in formulas], float)
                tables.append(regions.averaged(values, matrices.total, family.matrices != "region"))
        table = np.concatenate(tables) if tables[1:] else tables[0]
        return table if self.order is None else table[self.order]

    def measure_in_batches(
        self, regions: Regions, level_counts: Sequence[int] | None = None
    ) -> np.ndarray:
        """Likewise, in little memory. Regions may differ in their `level_counts`."""
        if len(regions.boxes) == 1:
            return self.measure(regions)
        counts = np.broadcast_to(level_counts or regions.level_count, len(regions.boxes))
        table = np.empty((len(self.names), len(regions.boxes)))
        for batch in _batches(regions.boxes[:, SHAPE].prod(axis=1), counts):
            boxes, level_count = regions.boxes[batch], int(counts[batch[0]])
            table[:, batch] = self.measure(replace(regions, boxes=boxes, level_count=level_count))
        return table


def batch_size(volume: int) -> int:
    """How many boxes are measured at once, so that their arrays stay in the cache."""
    return min(max(_VOXELS_AT_ONCE // volume, 1), _REGIONS_AT_ONCE)


def _batches(volumes: np.ndarray, level_counts: np.ndarray) -> Iterator[np.ndarray]:
    """Regions with the same levels, and with volumes within a factor of 4 unless they are small."""
    size_classes = (np.frexp(volumes // _SMALL_BOX)[1] + 1) // 2
    order = np.lexsort([size_classes, level_counts])
    changes = np.diff(size_classes[order]) | np.diff(level_counts[order])
    for alike in np.split(order, np.flatnonzero(changes) + 1):
        size = batch_size(volumes[alike].max())
        yield from np.array_split(alike, -(-len(alike) // size))


def make_plan(columns: Sequence[Column], **rules: Any) -> Plan:
    """`rules` are the fields of `Counting` that do not follow from the columns."""
    steps = []
    for family in dict.fromkeys(column.family for column in columns):
        rows = [row for row, column in enumerate(columns) if column.family is family]
        steps.append(Step(family, [columns[row].formula for row in rows], np.array(rows)))
    beyond_shannon = [column for column in columns if column.measure not in (None, "shannon")]
    counting = Counting(
        frozenset(step.family.name for step in steps),
        all_measures=frozenset(column.family.name for column in beyond_shannon),
        marginals=any(column.family is GLCM and column.key not in MEASURES for column in columns),
        marginal_measures=any(column.key not in MEASURES for column in beyond_shannon),
        maximal_correlation=any(column.key == "maximal_correlation" for column in columns),
        **rules,
    )
    _check_neighbourhood(counting)
    binned = {step.family.binned for step in steps}
    names = tuple(column.name for column in columns)
    order = np.argsort(np.concatenate([step.rows for step in steps]))
    in_order = (order == np.arange(len(order))).all()
    return Plan(
        names,
        steps,
        None if in_order else order,
        counting,
        True in binned,
        False in binned,
        any(step.family.needs_geometry for step in steps),
        max(step.family.margin_mm for step in steps),
    )


def _check_neighbourhood(counting: Counting) -> None:
    axes = 2 if counting.in_plane else 3
    longest = int(MAX_NEIGHBOURHOOD ** (1 / axes) - 1) // 2
    if counting.distance > longest and (counting.has_neighbourhoods or counting.like_pyradiomics):
        raise InputError(
            f"`distance` {counting.distance} makes a neighbourhood of more than "
            f"{MAX_NEIGHBOURHOOD:,} pixels; use at most {longest}"
        )
