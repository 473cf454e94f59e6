"""Gridded variables by the CF conventions, as NetCDF files and xarray's Zarr stores hold them.

Each variable on the largest grid, at each of its times or levels, is a band.
"""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.crs import CRS
from rasterio.transform import Affine

from entrotex.arrays import units
from entrotex.arrays.coordinates import even_step
from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region
from entrotex.errors import InputError
from entrotex.io.formats import Request, check_size
from entrotex.io.formats.gis.gdal import offline
from entrotex.io.formats.gis.rasters import on_map
from entrotex.io.formats.stacks import MAX_BANDS, ReadBox, Stack, read_stack, series_index

# What a dimension's name, or its `axis`, `standard_name` or `units`, says of its direction.
_LONGITUDE = {"lon", "longitude", "degrees_east", "degree_east", "degrees_e", "degree_e"}
_LATITUDE = {"lat", "latitude", "degrees_north", "degree_north", "degrees_n", "degree_n"}
_EAST = _LONGITUDE | {"x", "easting", "projection_x_coordinate", "grid_longitude"}
_NORTH = _LATITUDE | {"y", "northing", "projection_y_coordinate", "grid_latitude"}
MOST_CORNERS = 4  # An array as narrow as this lists the bounds of cells.

# Gives the stored values of a variable within a slice of each of its dimensions.
ReadVariable = Callable[[str, Region], np.ndarray]
Opener = Callable[[], AbstractContextManager[ReadVariable]]


@dataclass(frozen=True)
class Variable:
    """An array, with the length of each of its dimensions and of its chunks along them."""

    name: str
    sizes: Mapping[str, int]
    dtype: np.dtype
    attributes: Mapping[str, Any]
    chunks: Mapping[str, int]

    def number(self, attribute: str, default: float) -> float:
        return float(np.ravel(self.attributes.get(attribute, default))[0])

    def decoded(self, stored: np.ndarray) -> np.ndarray:
        """In its physical scale, and masked where it is missing or out of its valid range."""
        is_unsigned = str(self.attributes.get("_Unsigned")).lower() == "true"
        kind = np.dtype(self.dtype.str.replace("i", "u")) if is_unsigned else self.dtype

        scale, offset = self.number("scale_factor", 1), self.number("add_offset", 0)
        is_packed = (scale, offset) != (1, 0)

        def numbers(*names: str) -> list[Any]:
            given = [each for name in names for each in np.ravel(self.attributes.get(name, ()))]
            # CF gives the range of packed integers as integers. Floats may be in physical units.
            if is_packed and kind.kind != "f" and names[0].startswith("valid"):
                given = [each for each in given if each.dtype.kind != "f"]
            # They are written in the stored type, or more exactly than that.
            return [
                each.astype(kind) if each.dtype == self.dtype or kind.kind == "f" else float(each)
                for each in given
            ]

        values = np.asarray(stored, self.dtype).view(kind)
        missing = np.isin(values, numbers("_FillValue", "missing_value"))
        for least in numbers("valid_min") + numbers("valid_range")[:1]:
            missing |= values < least
        for most in numbers("valid_max") + numbers("valid_range")[1:]:
            missing |= values > most
        if is_packed:
            values = values.astype(float) * scale + offset
        return np.ma.MaskedArray(values, missing)


@dataclass(frozen=True)
class Variables:
    """The variables of a file, by name, and the way to read them.

    `crs_of` gives the CRS of a variable that has no WKT. `depth` is a
    dimension that counts slices. `bottom_up` says that rows without coordinates start in the south.
    """

    path: Path
    by_name: Mapping[str, Variable]
    open: Opener
    crs_of: Callable[[str], CRS | None] = lambda name: None
    depth: str | None = None
    bottom_up: bool = False

    def image(self, request: Request) -> Image:
        """The variables on the largest grid, or the one that is the requested series."""
        chosen = self._gridded()
        if request.series is not None:
            chosen = [chosen[series_index(self.path, [v.name for v in chosen], request.series)]]
        largest = max(chosen, key=lambda each: math.prod(each.sizes[n] for n in self._grid(each)))
        grid = self._grid(largest)
        others = [each.name for each in chosen if self._is_on_another_grid(each, grid)]
        if others:
            warnings.warn(
                f"{self.path} holds {', '.join(others)} on another grid, which is left out; "
                "read a variable alone with `series`",
                stacklevel=1,
            )
        chosen = [variable for variable in chosen if self._grid(variable) == grid]
        bands = self._bands(chosen, grid)
        row, column = grid[-2:]
        with offline():
            crs = self._crs(largest, row, column)
            transform, is_flipped = self._transform(largest, row, column, crs)
        axes = dict(zip(("depth", "row", "column")[-len(grid) :], grid, strict=True))
        stack = Stack(
            partial(_open_bands, self.open, chosen, grid, is_flipped),
            {"channel": len(bands), **{axis: largest.sizes[name] for axis, name in axes.items()}},
            np.result_type(*(each.decoded(np.zeros(1, each.dtype)).dtype for each in chosen)),
            {axis: largest.chunks.get(name, 1) for axis, name in axes.items()},
            tuple(name for name, _ in bands),
        )
        image = read_stack(self.path, stack, request)
        quantities = {band: name for band, (_, name) in zip(image.bands, bands, strict=False)}
        image = replace(image, quantities=quantities)
        if transform and len(grid) == 2:
            return on_map(image, crs, transform)
        return self._with_spacing(image, grid[-len(image.shape) :])

    def _gridded(self) -> list[Variable]:
        """All but the coordinates and their bounds."""
        auxiliary = {
            name
            for variable in self.by_name.values()
            for attribute in ("bounds", "coordinates", "climatology")
            for name in str(variable.attributes.get(attribute, "")).split()
        }
        gridded = [
            variable
            for name, variable in self.by_name.items()
            if len(variable.sizes) > 1 and variable.dtype.kind in "biuf"
            if name not in auxiliary and name.lower() not in _LONGITUDE | _LATITUDE
        ]
        if not gridded:
            raise InputError(f"{self.path} holds no grid of values")
        return gridded

    def _is_on_another_grid(self, variable: Variable, grid: tuple[str, ...]) -> bool:
        own = self._grid(variable)
        return own != grid and min(variable.sizes[name] for name in own) > MOST_CORNERS

    def _words(self, dimension: str) -> set[str]:
        attributes = self.by_name[dimension].attributes if dimension in self.by_name else {}
        said = (attributes.get(key, "") for key in ("axis", "standard_name", "units"))
        return {str(word).lower() for word in (dimension.rpartition("/")[2], *said)}

    def _grid(self, variable: Variable) -> tuple[str, ...]:
        """The dimensions of the slices, rows and columns. If they do not say, the last two."""
        rows = [name for name in variable.sizes if self._words(name) & _NORTH]
        columns = [name for name in variable.sizes if self._words(name) & _EAST]
        is_said = rows and columns and rows[0] != columns[0]
        plane = (rows[0], columns[0]) if is_said else tuple(variable.sizes)[-2:]
        return (self.depth, *plane) if self.depth in {*variable.sizes} - {*plane} else plane

    def _coordinates(self, dimension: str) -> np.ndarray | None:
        variable = self.by_name.get(dimension)
        if variable is None or list(variable.sizes) != [dimension]:
            return None
        size = variable.sizes[dimension]
        if any(other.sizes.get(dimension, size) != size for other in self.by_name.values()):
            raise InputError(f"{self.path} is damaged: its arrays differ in their {dimension}")
        check_size(self.path, [size])
        with self.open() as read:
            stored = read(dimension, (slice(None),))
        return np.asarray(variable.decoded(stored) if variable.dtype.kind in "iuf" else stored)

    def _bands(self, chosen: Sequence[Variable], grid: tuple[str, ...]) -> list[tuple[str, str]]:
        """Each band's name, such as `ndvi time=31`, and its variable's."""
        if sum(math.prod(_steps(variable, grid).values()) for variable in chosen) > MAX_BANDS:
            raise InputError(f"{self.path} is past the limit of {MAX_BANDS:,} bands")
        bands = []
        for variable in chosen:
            steps = _steps(variable, grid)
            labels = [self._labels(*step) for step in steps.items() if max(steps.values()) > 1]
            name = variable.name.rpartition("/")[2]
            bands += [(" ".join([name, *at]), variable.name) for at in product(*labels)]
        return bands

    def _labels(self, dimension: str, size: int) -> list[str]:
        values = self._coordinates(dimension)
        values = np.arange(1, size + 1) if values is None else values
        form = {"float32": ".8g", "float64": ".16g"}.get(values.dtype.name, "")
        return [f"{dimension.rpartition('/')[2]}={value:{form}}" for value in values.tolist()]

    def _mapping(self, variable: Variable) -> Mapping[str, Any]:
        name = str(variable.attributes.get("grid_mapping", "spatial_ref")).partition(":")[0]
        return self.by_name[name].attributes if name in self.by_name else {}

    def _crs(self, variable: Variable, row: str, column: str) -> CRS | None:
        mapping = self._mapping(variable)
        if wkt := mapping.get("crs_wkt") or mapping.get("spatial_ref"):
            return CRS.from_wkt(wkt)
        if self._words(row) & _LATITUDE and self._words(column) & _LONGITUDE:
            return CRS.from_epsg(4326)
        return self.crs_of(variable.name)

    def _transform(
        self, variable: Variable, row: str, column: str, crs: CRS | None
    ) -> tuple[Affine | None, bool]:
        """The grid's place on a map, and whether its rows must be reversed to put north on top."""
        numbers = str(self._mapping(variable).get("GeoTransform")).strip("[]").split()
        noted = Affine.from_gdal(*map(float, numbers)) if len(numbers) == 6 else None
        ys, xs = self._coordinates(row), self._coordinates(column)
        if ys is None or xs is None or min(len(ys), len(xs)) < 2:
            return noted, self.bottom_up
        # A picture's coordinates are no more than distances from its first pixel.
        is_map = bool(crs) or any("axis" in self.by_name[name].attributes for name in (row, column))
        is_map |= "projection_y_coordinate" in self._words(row)
        if not is_map and (ys.dtype.kind not in "iuf" or abs(ys[0]) <= abs(ys[1] - ys[0])):
            return None, False
        is_flipped = is_map and bool(ys[-1] > ys[0])
        ys = ys[::-1] if is_flipped else ys
        if crs and crs.is_geographic:  # Longitudes may run up to 360, and start again.
            xs = np.unwrap(xs.astype(float), period=360)
            xs = xs - 360 if xs.min() > 180 else xs
        width, height = even_step(xs), even_step(ys)
        if not (width and height):
            warnings.warn(
                f"{self.path} has an uneven grid, so its coordinates are ignored", stacklevel=1
            )
            return None, is_flipped
        left, top = float(xs[0]) - width / 2, float(ys[0]) - height / 2
        terms = np.array([width, 0, left, 0, height, top]) * self._map_unit(variable, column, crs)
        transform = Affine(*terms.tolist())
        # The noted transform is exact, but it is stale once xarray has cut or thinned the grid.
        is_true = noted and noted.almost_equals(transform, abs(transform.a) / 10**5)
        return noted if is_true else transform, is_flipped

    def _map_unit(self, variable: Variable, column: str, crs: CRS | None) -> float:
        """Coordinates may be in kilometres, or in the angles of a geostationary satellite."""
        unit = str(self.by_name[column].attributes.get("units", ""))
        if not (crs and crs.is_projected):
            return 1
        if unit.startswith("rad"):
            return float(self._mapping(variable).get("perspective_point_height", 1))
        return (units.metres(unit) or crs.linear_units_factor[1]) / crs.linear_units_factor[1]

    def _with_spacing(self, image: Image, grid: tuple[str, ...]) -> Image:
        """With the pixel size that coordinates in a unit of length give."""
        found = [
            self.by_name[name].attributes.get("units") if name in self.by_name else None
            for name in grid
        ]
        if not units.metres(unit := found[-1]):
            return image
        steps = [
            units.metres(own) and units.convert(abs(even_step(self._coordinates(name))), own, unit)
            for name, own in zip(grid, found, strict=True)
        ]
        return image.with_steps(steps, unit)


def _steps(variable: Variable, grid: tuple[str, ...]) -> dict[str, int]:
    """The lengths of the dimensions along which a variable's bands run."""
    return {name: size for name, size in variable.sizes.items() if name not in grid}


@contextmanager
def _open_bands(
    opener: Opener, chosen: Sequence[Variable], grid: tuple[str, ...], is_flipped: bool
) -> Iterator[ReadBox]:
    """Read boxes of (band, row, column), or of (band, slice, row, column)."""

    def read_bands(variable: Variable, bands: range, sides: dict[str, slice]) -> np.ndarray:
        """In one call, so that a chunk that holds many times is decoded once."""
        steps = _steps(variable, grid)
        indices = np.unravel_index(bands, tuple(steps.values())) if steps else ()
        around = [slice(int(each.min()), int(each.max()) + 1) for each in indices]
        sides = sides | dict(zip(steps, around, strict=True))
        stored = read_variable(variable.name, tuple(sides[name] for name in variable.sizes))
        stored = stored.transpose([list(variable.sizes).index(name) for name in (*steps, *grid)])
        wanted = stored[tuple(each - each.min() for each in indices)]
        return variable.decoded(wanted).reshape(len(bands), *stored.shape[len(steps) :])

    def read(box: Region) -> np.ndarray:
        sides, parts, first = dict(zip(grid, box[1:], strict=True)), [], 0
        if is_flipped:
            height = chosen[0].sizes[grid[-2]]
            sides[grid[-2]] = slice(height - box[-2].stop, height - box[-2].start)
        for variable in chosen:
            count = math.prod(_steps(variable, grid).values())
            if bands := range(max(box[0].start - first, 0), min(box[0].stop - first, count)):
                parts.append(read_bands(variable, bands, sides))
            first += count
        return np.ma.concatenate(parts)[..., :: -1 if is_flipped else 1, :]

    with opener() as read_variable:
        yield read
