"""Vector shapes as a mask, as regions or as classes, drawn only on the windows that are read."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from rasterio import Affine
from rasterio.features import rasterize

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region, regions, shape_of, whole
from entrotex.arrays.storage import OnDisk
from entrotex.errors import InputError
from entrotex.io.formats.geometry import FARTHEST_PLACE
from entrotex.io.masks import cutting
from entrotex.io.masks.cutting import MAX_REGIONS, LabelledRegion, Patch
from entrotex.io.masks.label_images import FrameKey, frame_key
from entrotex.io.masks.resampling import volume_shape
from entrotex.io.masks.vectors import Layer, in_pixels, read_layers
from entrotex.io.sources import Source
from entrotex.wording import counted, listed

CLASS_COLUMNS = ("class", "label", "classification", "classname", "category")
# A scattered polygon, such as a river or a group of islands, is read in tiles of this shape.
TILE = (256, 256)
# One with more vertices, such as a coast, is clipped to each window before it is drawn.
MANY_VERTICES = 1000
MOST_COLUMNS_SHOWN, MOST_NUMBERS_SHOWN = 20, 5


@dataclass(frozen=True)
class Shapes:
    """The chosen shapes of a file, in an image's pixels.

    Attributes
    ----------
    shapes : ndarray of Shapely's geometries
        None for those that lie outside the image.
    numbers : list of int
        Each one's place in the file, from 1.
    slices, times : ndarray or None
        Where each one lies in a volume or a time series, from 0. None if they hold throughout.
    """

    name: Path
    shapes: np.ndarray
    numbers: list[int]
    attributes: list[dict[str, Any]]
    grid: tuple[int, ...]
    slices: np.ndarray | None
    times: np.ndarray | None

    @classmethod
    def open(
        cls, source: Source, image: Image, image_name: Path, region: str | None, strokes: bool
    ) -> "Shapes":
        """`region` is a layer's name, a shape's number, or the text of any of its attributes.

        Points and lines count as `strokes` of a class, but have no area in a mask or a region.
        """
        name, layers = source.name, read_layers(source.files[0], region, strokes)
        attributes = [row for layer in layers for row in layer.attributes]
        if len(attributes) > MAX_REGIONS:
            raise InputError(f"{name} has more features than the limit of {MAX_REGIONS:,}")
        given = np.concatenate([layer.shapes for layer in layers])
        if not (np.abs(shapely.get_coordinates(given)) < FARTHEST_PLACE).all():
            raise InputError(f"{name} is damaged: it has a polygon with impossible coordinates")
        wanted = ~shapely.is_missing(given) & ~shapely.is_empty(given)
        if region is not None and not layers[0].is_chosen:
            wanted &= [
                region in (str(number), *(each for each in row.values() if isinstance(each, str)))
                for number, row in enumerate(attributes, 1)
            ]
        flat = wanted & (shapely.get_dimensions(given) < 2) & (not strokes)
        rows = np.flatnonzero(wanted & ~flat)
        if not len(rows):
            called = f" called {region!r}" if region else ""
            remark = "; points and lines have no area" if flat.any() else ""
            raise InputError(f"{name} holds no polygon{called}{remark}")
        _warn_unused(name, np.flatnonzero(flat) + 1, "without an area")

        slices, times = _planes(name, layers[0], rows, image, image_name)
        laid = [in_pixels(name, each.shapes, each.crs, image, image_name) for each in layers]
        shapes = np.concatenate(laid)[rows]
        touching = shapely.intersects(shapely.envelope(shapes), _outline(whole(image.shape[-2:])))
        if not touching.any():
            raise InputError(f"no polygon of {name} lies on {image_name}; check the CRS of both")
        shapes[~touching] = None
        if not strokes:
            mixed = shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION
            shapes[mixed] = [_polygons_of(each) for each in shapes[mixed]]
        chosen = [attributes[row] for row in rows]
        return cls(name, shapes, (rows + 1).tolist(), chosen, image.shape, slices, times)

    def masks(self, image: Image) -> dict[FrameKey, Any]:
        ones = np.ones(len(self.shapes), int)
        if self.times is None:
            return {(): self._drawn(ones)}
        return {frame_key(frame): self._at(frame)._drawn(ones) for frame, _ in image.frames()}

    def classes(self, column: str | None) -> tuple[Any, dict[int, int | str]]:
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
        blank = [n for n, cell in zip(self.numbers, cells, strict=True) if cell in (None, "")]
        _warn_unused(self.name, blank, f"without a {column}")
        given = {cell for cell in cells if cell not in (None, "")}
        names: dict[int, int | str]
        if all(
            type(cell) in (int, float) and 1 <= cell < 2**16 and cell % 1 == 0 for cell in given
        ):
            values = [int(cell or 0) for cell in cells]
            names = {value: value for value in values if value}
        else:
            names = dict(enumerate(sorted(map(str, given)), 1))
            numbered = {name: value for value, name in names.items()}
            values = [numbered.get(str(cell), 0) for cell in cells]
        return self._at({})._drawn(np.array(values)), names

    def regions(
        self, image: Image, frame: Mapping[str, int], reach: int | None = 1, margin: int = 0
    ) -> Iterator[LabelledRegion]:
        outside = np.array(self.numbers)[shapely.is_missing(self.shapes)]
        _warn_unused(self.name, outside, "outside the image")
        shapes = self._at(frame).shapes
        present = np.flatnonzero(~shapely.is_missing(shapes))
        with cutting.kept_open(image) as image:
            # From the top of the file down, so that its strips are decoded once.
            for index in present[np.argsort(shapely.bounds(shapes[present])[:, 1], kind="stable")]:
                number = self.numbers[index]
                part = self._cut(f"polygon {number} of {self.name}", index, image, reach, margin)
                yield LabelledRegion(number, number, *part, self.attributes[index])

    def _at(self, frame: Mapping[str, int]) -> "Shapes":
        """Without the shapes of other times than this frame's."""
        if self.times is None:
            return self
        shapes = self.shapes.copy()
        shapes[self.times != frame.get("time", 1) - 1] = None
        return replace(self, shapes=shapes)

    def _cut(
        self, name: str, index: int, image: Image, reach: int | None, margin: int
    ) -> tuple[Image, Region | None]:
        shape = self.shapes[index]
        drawing = Drawing(np.array([shape]), np.ones(1, np.uint8))
        box = box_around(shape.bounds[:2], shape.bounds[2:], self.grid[-2:]) or whole((1, 1))
        if self.slices is not None:
            depth = slice(int(self.slices[index]), int(self.slices[index]) + 1)
            patch = Patch((depth, *box), drawing.on(box).view(bool)[None])
            return cutting.cut(image, patch, margin)
        if reach is None or not cutting.is_scattered(box, shape.area):
            cutting.check_fits(name, box, image)
            return cutting.cut(image, Patch(box, drawing.on(box).view(bool)), margin)
        tiles = list(regions(box, TILE))
        touched = shapely.STRtree([*map(_outline, tiles)]).query(drawing.parts, "intersects")[1]
        marked = ((tiles[at], np.nonzero(drawing.on(tiles[at]))) for at in np.unique(touched))
        if parts := [cutting.gather(image, *each) for each in marked if len(each[1][0])]:
            return cutting.assemble(name, image, parts, reach), None
        return cutting.cut(image, Patch(whole((1, 1)), np.zeros((1, 1), bool)))

    def _drawn(self, values: np.ndarray) -> Any:
        """Each shape's value on the grid. Where shapes overlap, the smaller one is on top."""
        values = values.astype(np.min_scalar_type(values.max()))
        order = np.lexsort((-shapely.length(self.shapes), -shapely.area(self.shapes)))
        order = order[values[order] != 0]
        plane = whole(self.grid[-2:])
        if self.slices is None:
            opener: Any = partial(nullcontext, Drawing(self.shapes[order], values[order]).read)
            return OnDisk(opener, plane, (0,), values.dtype, (1, 1))
        volume = np.zeros(self.grid, values.dtype)
        for depth in np.unique(self.slices):
            here = order[self.slices[order] == depth]
            volume[depth] = Drawing(self.shapes[here], values[here]).on(plane)
        return volume


class Drawing:
    """Shapes with a value each, to be drawn on any window. Later ones cover earlier ones."""

    def __init__(self, shapes: np.ndarray, values: np.ndarray) -> None:
        self.parts, owners = _simple_parts(shapes)
        self.values, self.tree = values[owners], shapely.STRtree(self.parts)
        # Clipping would change the inside of an outline that crosses itself, and move a line.
        large = shapely.get_num_coordinates(self.parts) > MANY_VERTICES
        self.clipped = large & (shapely.get_dimensions(self.parts) == 2)
        self.clipped[self.clipped] = shapely.is_valid(self.parts[self.clipped])

    def on(self, box: Region) -> np.ndarray:
        outline = _outline(box)
        near = np.sort(self.tree.query(outline))
        parts, clipped = self.parts[near], self.clipped[near]
        if clipped.any():
            bounds = np.add(outline.bounds, (-1, -1, 1, 1))
            parts[clipped] = shapely.clip_by_rect(parts[clipped], *bounds)
        shown = ~shapely.is_empty(parts)
        if not shown.any():
            return np.zeros(shape_of(box), self.values.dtype)
        pairs = zip(parts[shown], self.values[near][shown].tolist(), strict=True)
        return burn(pairs, box, self.values.dtype)

    def read(self, box: Region, bands: tuple[int, ...]) -> np.ndarray:
        return self.on(box)[..., None]


def burn(shapes: Iterable[tuple[Any, int]], box: Region, dtype: Any = np.uint8) -> np.ndarray:
    """Each shape's value on a window, or 0. A polygon marks the pixels whose centres it holds.

    The grid's first pixel reaches from (0, 0) to (1, 1), as (column, row).
    """
    rows, columns = box
    to_grid = Affine.translation(columns.start, rows.start)
    return rasterize(shapes, shape_of(box), transform=to_grid, dtype=dtype)


def box_around(
    low: Iterable[float], high: Iterable[float], shape: tuple[int, ...]
) -> Region | None:
    """The pixels of a grid between two corners, given as (column, row); None if there are none."""
    starts = np.clip(np.floor([*low][::-1]), 0, shape).astype(int).tolist()
    stops = np.clip(np.ceil([*high][::-1]), 0, shape).astype(int).tolist()
    box = tuple(map(slice, starts, stops))
    return box if min(shape_of(box)) > 0 else None


def _planes(
    name: Path, layer: Layer, rows: np.ndarray, image: Image, image_name: Path
) -> list[np.ndarray | None]:
    """The slice and the time of these shapes; None for an axis that they need not be told on."""
    if layer.planes is None:
        is_qupath = any("objectType" in row for row in layer.attributes)
        if len(image.shape) == 3 and not is_qupath:
            raise InputError(f"{name} holds polygons, which are flat, but {image_name} is a volume")
        return [np.zeros(len(rows), int) if len(image.shape) == 3 else None, None]
    frames = dict(zip(image.frame_axes, image.values.shape, strict=False))
    sizes = {"slice": volume_shape(image.shape)[0], "time": frames.get("time", 1)}
    slices, times = layer.planes[rows].T
    if sizes["slice"] > sizes["time"] == 1 and not slices.any():
        slices, times = times, slices  # A segmenter sees the frames of a film as a stack's slices.
    planes = []
    for (axis, size), indices in zip(sizes.items(), (slices, times), strict=True):
        # An image without this axis may be the one plane that all the shapes were drawn on.
        if (indices.min() < 0 or indices.max() >= size) and (size > 1 or np.ptp(indices)):
            raise InputError(
                f"{name} has shapes at {axis} {indices.max() + 1}, "
                f"but {image_name} has {counted(size, axis)}"
            )
        planes.append(indices if size > 1 else None)
    return planes


def _simple_parts(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The single points, lines and polygons within `shapes`, and the index of each one's shape."""
    parts, owners = shapely.get_parts(shapes, return_index=True)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts, inner = shapely.get_parts(parts, return_index=True)
        owners = owners[inner]
    return parts, owners


def _polygons_of(collection: shapely.Geometry) -> shapely.MultiPolygon:
    parts = _simple_parts(np.array([collection]))[0]
    return shapely.MultiPolygon([*parts[shapely.get_dimensions(parts) == 2]])


def _warn_unused(name: Path, numbers: Any, which: str) -> None:
    if len(numbers):
        shapes, shown = counted(len(numbers), "shape"), listed(numbers, MOST_NUMBERS_SHOWN)
        warnings.warn(f"{name}: left out {shapes} {which} (number {shown})", stacklevel=1)


def _outline(box: Region) -> shapely.Polygon:
    rows, columns = box
    return shapely.box(columns.start, rows.start, columns.stop, rows.stop)
