"""NetCDF grids. Each variable, at each time or level, is a band."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from entrotex.arrays.image import Image
from entrotex.errors import InputError
from entrotex.io.formats import Request
from entrotex.io.formats.axes import band_names
from entrotex.io.formats.gis.bands import Band, bands_of, on_disk
from entrotex.io.formats.gis.gdal import Dataset, offline
from entrotex.io.formats.gis.rasters import placed

_COORDINATES = {"lat", "lon", "latitude", "longitude"}


def read(path: Path, request: Request) -> Image:
    variables = _variables(path.absolute())
    bands: list[Band] = []
    names: list[str] = []
    quantities: list[str] = []
    for variable in variables:
        with variable.open() as file, offline():
            bands += bands_of(variable, file)
            names += _names(file)
            quantities += [variable.variable or path.name] * file.count
    with variables[0].open() as file, offline():
        # The library fills what is missing from a file of the classic format with zeros.
        size = math.prod(file.shape) * sum(band.dtype.itemsize for band in bands)
        with path.open("rb") as start:
            if start.read(3) == b"CDF" and path.stat().st_size < size:
                raise InputError(f"{path} is cut short: it holds fewer pixels than its header says")
        image = Image(on_disk(file, bands), bands=band_names(names) if names[1:] else ())
        image = replace(image, quantities=dict(zip(image.bands, quantities, strict=False)))
        return placed(image, file, path)


def _variables(path: Path) -> list[Dataset]:
    """Those on the file's largest grid. The others are bounds, coordinates or summaries."""
    with Dataset(path, "netCDF").open() as file:
        if file.count:
            return [Dataset(path, "netCDF")]
        listed = file.tags(ns="SUBDATASETS")
    sizes = {}
    for name in (text.rpartition(":")[2] for key, text in listed.items() if key.endswith("NAME")):
        if name.lower() not in _COORDINATES:
            with (variable := Dataset(path, "netCDF", name)).open() as file:
                sizes[variable] = file.shape
    if not sizes:
        raise InputError(f"{path} holds no grid of values")
    largest = max(sizes.values(), key=math.prod)
    return [variable for variable, size in sizes.items() if size == largest]


def _names(file: Any) -> Iterator[str]:
    """Such as `ndvi time=31`."""
    for number in file.indexes:
        tags = file.tags(number)
        steps = [
            f"{key.removeprefix('NETCDF_DIM_')}={value}"
            for key, value in tags.items()
            if key.startswith("NETCDF_DIM_") and file.count > 1
        ]
        yield " ".join([tags.get("NETCDF_VARNAME", ""), *steps])
