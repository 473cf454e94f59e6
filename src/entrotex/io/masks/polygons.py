"""Polygons as a mask, as regions or as classes, drawn only on the windows that are read."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region as Box
from entrotex.arrays.regions import regions, shape_of, whole
from entrotex.arrays.storage import OnDisk
from entrotex.errors import InputError
from entrotex.io.formats.geometry import FARTHEST_PLACE
from entrotex.io.masks import cutting
from entrotex.io.masks.burning import box_around, burn
from entrotex.io.masks.cutting import MAX_REGIONS, Patch, Region
from entrotex.io.masks.projection import in_pixels
from entrotex.io.masks.vectors import read_features
from entrotex.io.sources import Source
from entrotex.wording import counted, listed

CLASS_COLUMNS = ("class", "label", "classification", "classname", "category")
# A scattered polygon, such as a river or a group of islands, is read in tiles of this shape.
TILE = (256, 256)
# One with more vertices, such as a coast, is clipped to each window before it is drawn.
MANY_VERTICES = 1000
MOST_COLUMNS_SHOWN = 20


@dataclass(frozen=True)
class Polygons:
    """Those that touch an image, in its pixels, each with its `number` in the file, from 1."""

    name: Path
    shapes: np.ndarray
    numbers: list[int]
    attributes: list[dict[str, Any]]
    grid: tuple[int, ...]

    @classmethod
    def open(cls, source: Source, image: Image, image_name: Path, region: str | None) -> "Polygons":
        """`region` is a layer's name, a polygon's number, or the text of any of its attributes."""
        name, features = source.name, read_features(source.files[0], region)
        if len(features.shapes) > MAX_REGIONS:
            raise InputError(f"{name} has more features than the limit of {MAX_REGIONS:,}")
        if not (np.abs(shapely.get_coordinates(features.shapes)) < FARTHEST_PLACE).all():
            raise InputError(f"{name} is damaged: it has a polygon through no real place")
        if len(image.shape) != 2:
            raise InputError(f"{name} holds polygons, which are flat, but {image_name} is a volume")
        wanted = shapely.get_dimensions(features.shapes) == 2
        if region is not None and features.layer is None:
            wanted &= [
                region in (str(number), *(each for each in row.values() if isinstance(each, str)))
                for number, row in enumerate(features.attributes, 1)
            ]
        if not wanted.any():
            raise InputError(f"{name} holds no polygon{f' called {region!r}' if region else ''}")
        shapes = in_pixels(name, features.shapes[wanted], features.crs, image, image_name)
        touching = shapely.intersects(shapely.envelope(shapes), _outline(whole(image.shape)))
        if not touching.any():
            raise InputError(f"no polygon of {name} lies on {image_name}; check the CRS of both")
        rows = np.flatnonzero(wanted)[touching].tolist()
        attributes = [features.attributes[row] for row in rows]
        return cls(name, shapes[touching], [row + 1 for row in rows], attributes, image.shape)

    def mask(self) -> OnDisk:
        return self._drawn([1] * len(self.shapes))

    def classes(self, column: str | None) -> tuple[Any, dict[int, str]]:
        columns = list(dict.fromkeys(name for row in self.attributes for name in row))
        spelled = {name.lower().replace("_", ""): name for name in columns}
        usual = (spelled[name] for name in CLASS_COLUMNS if name in spelled)
        column = column or next(usual, columns[0] if len(columns) == 1 else None)
        if column not in columns:
            raise InputError(
                f"{self.name} has no column {column or 'class'!r} for the polygons' classes; its "
                f"columns are {listed(columns, MOST_COLUMNS_SHOWN) or 'none'}; "
                "name one with `class_column`"
            )
        cells: list[Any] = [row.get(column) for row in self.attributes]
        if blank := sum(cell in (None, "") for cell in cells):
            warnings.warn(
                f"{self.name} has {counted(blank, 'polygon')} without a {column}", stacklevel=1
            )
        given = {cell for cell in cells if cell not in (None, "")}
        if all(
            type(cell) in (int, float) and 1 <= cell < 2**16 and cell % 1 == 0 for cell in given
        ):
            return self._drawn([int(cell or 0) for cell in cells]), {}
        values = {name: value for value, name in enumerate(sorted(map(str, given)), 1)}
        drawn = self._drawn([values.get(str(cell), 0) for cell in cells])
        return drawn, {value: name for name, value in values.items()}

    def regions(
        self, image: Image, frame: Mapping[str, int], reach: int | None = 1, margin: int = 0
    ) -> Iterator[Region]:
        with cutting.kept_open(image) as image:
            # From the top of the file down, so that its strips are decoded once.
            for index in np.argsort(shapely.bounds(self.shapes)[:, 1], kind="stable"):
                number = self.numbers[index]
                part = self._cut(f"polygon {number} of {self.name}", index, image, reach, margin)
                yield Region(number, number, *part, self.attributes[index])

    def _cut(
        self, name: str, index: int, image: Image, reach: int | None, margin: int
    ) -> tuple[Image, Box | None]:
        shape = self.shapes[index]
        box = box_around(shape.bounds[:2], shape.bounds[2:], self.grid) or whole((1, 1))
        if reach is None or not cutting.is_scattered(box, shape.area):
            cutting.check_fits(name, box, image)
            return cutting.cut(image, Patch(box, _inside(shape, box)), margin)
        tiles = list(regions(box, TILE))
        shapely.prepare(shape)
        touched = np.flatnonzero(shapely.intersects(shape, list(map(_outline, tiles))))
        marked = ((tiles[at], np.nonzero(_inside(shape, tiles[at]))) for at in touched)
        if parts := [cutting.gather(image, *each) for each in marked if len(each[1][0])]:
            return cutting.assemble(name, image, parts, reach), None
        return cutting.cut(image, Patch(whole((1, 1)), np.zeros((1, 1), bool)))

    def _drawn(self, values: list[int]) -> OnDisk:
        """Where polygons overlap, the smaller one's value is on top."""
        numbers = np.array(values, np.min_scalar_type(max(values)))
        order = np.argsort(-shapely.area(self.shapes), kind="stable")
        order = order[numbers[order] != 0]
        read = partial(_read_drawn, shapely.STRtree(self.shapes[order]), numbers[order])
        opener: Any = partial(nullcontext, read)
        return OnDisk(opener, whole(self.grid), (0,), numbers.dtype, (1, 1))


def _read_drawn(
    tree: shapely.STRtree, values: np.ndarray, box: Box, bands: tuple[int, ...]
) -> np.ndarray:
    near = np.sort(tree.query(_outline(box)))
    return _burned(tree.geometries[near], values[near], box)[..., None]


def _inside(shape: shapely.Geometry, box: Box) -> np.ndarray:
    return _burned(np.array([shape]), np.ones(1, np.uint8), box).view(bool)


def _burned(shapes: np.ndarray, values: np.ndarray, box: Box) -> np.ndarray:
    left, top, right, bottom = _outline(box).bounds
    large = shapely.get_num_coordinates(shapes) > MANY_VERTICES
    shapes[large] = shapely.clip_by_rect(shapes[large], left - 1, top - 1, right + 1, bottom + 1)
    shown = ~shapely.is_empty(shapes)
    if not shown.any():
        return np.zeros(shape_of(box), values.dtype)
    return burn(zip(shapes[shown], values[shown].tolist(), strict=True), box, values.dtype)


def _outline(box: Box) -> shapely.Polygon:
    rows, columns = box
    return shapely.box(columns.start, rows.start, columns.stop, rows.stop)
