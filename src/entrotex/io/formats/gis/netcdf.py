"""NetCDF, through netCDF4. GDAL would take any last two dimensions for the rows and columns."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
from rasterio.crs import CRS
from rasterio.errors import RasterioError

from entrotex.arrays.image import Image
from entrotex.arrays.regions import Region
from entrotex.io.formats import Request, cut_short
from entrotex.io.formats.gis.cf import ReadVariable, Variable, Variables
from entrotex.io.formats.gis.gdal import Dataset, offline
from entrotex.io.formats.gis.netcdf_header import check_classic_header

_LIBRARY = threading.RLock()  # It serves one thread at a time.


def read(path: Path, request: Request) -> Image:
    check_classic_header(path)
    with _opened(path) as file, _LIBRARY:
        variables = {variable.name: variable for variable in _variables(file)}
        is_classic, is_gdals = file.data_model.startswith("NETCDF3"), "GDAL" in file.ncattrs()
    # The library fills what is missing from a file of the classic format with zeros.
    size = sum(math.prod(each.sizes.values()) * each.dtype.itemsize for each in variables.values())
    if is_classic and path.stat().st_size < size:
        raise cut_short(path)
    opener, crs_of = partial(_open, path.absolute()), partial(_crs, path)
    return Variables(path, variables, opener, crs_of, bottom_up=is_gdals).image(request)


def _variables(group: Any) -> Iterator[Variable]:
    for name, variable in group.variables.items():
        dtype = variable.dtype if isinstance(variable.datatype, np.dtype) else np.dtype(object)
        attributes = {key: variable.getncattr(key) for key in variable.ncattrs()}
        # What was never written holds its type's default. Bytes have no value to spare for that.
        if dtype.kind in "iuf" and dtype.itemsize > 1 and "_Unsigned" not in attributes:
            attributes.setdefault("_FillValue", dtype.type(netCDF4.default_fillvals[dtype.str[1:]]))
        dimensions = [_full_name(each.group(), each.name) for each in variable.get_dims()]
        chunks = variable.chunking() if isinstance(variable.chunking(), list) else []
        yield Variable(
            _full_name(group, name),
            dict(zip(dimensions, variable.shape, strict=True)),
            dtype,
            attributes,
            dict(zip(dimensions, chunks, strict=False)),
        )
    for child in group.groups.values():
        yield from _variables(child)


def _full_name(group: Any, name: str) -> str:
    return f"{group.path}/{name}".lstrip("/")


def _crs(path: Path, variable: str) -> CRS | None:
    """GDAL knows the parameters of CF's projections, and other programs' notes of a CRS."""
    name = f"/{variable}" if "/" in variable else variable
    with suppress(RasterioError), Dataset(path, "netCDF", name).open() as file, offline():
        return file.crs
    return None


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with _LIBRARY:
        # Latin-1 hands the bytes of any name on unchanged.
        file = netCDF4.Dataset(bytes(path.absolute()).decode("latin-1"), encoding="latin-1")
        file.set_auto_maskandscale(False)
    try:
        yield file
    finally:
        with _LIBRARY:
            file.close()


@contextmanager
def _open(path: Path) -> Iterator[ReadVariable]:
    def read(name: str, box: Region) -> np.ndarray:
        with _LIBRARY:
            return file[name][box]

    with _opened(path) as file:
        yield read
