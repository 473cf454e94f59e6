"""The formats that entrotex reads, how they are told apart, and the limits that they share.

Each has a module with a `read(path, request)` that returns an Image. A file's first bytes choose
the module, which is imported only then.
"""

import math
import os
import re
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from entrotex.errors import InputError

if TYPE_CHECKING:
    from entrotex.arrays.image import Image

MAX_PIXELS = 300_000_000
MAX_VALUES = 1_200_000_000
MAX_STREAMED_PIXELS = 100_000_000_000

_most_pixels = ContextVar("most_pixels", default=math.inf)

# In a folder, a file with such a name is an image, and is reported if it cannot be read.
IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".bmp", ".gif", ".heic", ".heif", ".avif"),
    *(".pbm", ".pgm", ".ppm", ".ome.tif", ".ome.tiff", ".tif", ".tiff", ".jp2", ".jph", ".j2k"),
    *(".dcm", ".dicom", ".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd", ".vrt", ".nc", ".nc4"),
    *(".ome.zarr", ".zarr", ".czi", ".lif", ".nd2", ".bil", ".bip", ".bsq", ".ntf", ".nitf"),
)
# Bare pixels, which are an image only with a .hdr file beside them.
RAW_SUFFIXES = (".img", ".dat", ".raw", ".bin", ".bil", ".bip", ".bsq", ".flt", ".envi", ".hyspex")
# Those of other rasters, which files that are no images may have too.
SHARED_SUFFIXES = (
    *RAW_SUFFIXES,
    *(".hdr", ".asc", ".pix", ".ers", ".rst", ".sdat", ".grd", ".grb", ".grb2", ".grib2"),
    *(".grib", ".hgt", ".dem", ".dt0", ".dt1", ".dt2", ".map", ".lan", ".bt", ".hf2", ".xyz"),
)
POLYGON_SUFFIXES = (".geojson", ".gpkg", ".shp")
# Images that cannot be read. They are named as such, rather than skipped silently.
FOREIGN_SUFFIXES = (
    *(".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2", ".exr", ".jxl", ".psd"),
    *(".tga", ".lof", ".oib", ".oir", ".vsi", ".zvi", ".ozx", ".ecw", ".sid"),
)

GZIP = b"\x1f\x8b"
_HEADER_BYTES = 2048
_STORE_MARKS = ("zarr.json", ".zgroup", ".zarray")

Values = Literal["measured", "stored", "shown"]


@dataclass(frozen=True)
class Request:
    """How to read a file.

    `values` are "measured" for analysis: a photograph in its colours, and a measurement in its
    physical scale, whatever its display table. "stored" gives any palette's indices, for masks.
    "shown" is what a viewer shows, on which the models of format 1 were trained.

    `pages` says what the pages of a stack are, where the file does not, or says it wrongly.
    `alpha` says whether a last band is transparency, where the file leaves that in doubt.
    `suv` converts a DICOM PET scan to SUV by body weight.
    `series` chooses one of a file's several images, by its name or by its number from 1.
    `sidecars` is false where the file's folder is known to hold none.
    """

    values: Values = "measured"
    pages: tuple[str, ...] = ()
    series: str | None = None
    alpha: bool | None = None
    suv: bool = False
    sidecars: bool = True


@dataclass(frozen=True)
class Format:
    """A kind of file, and how to read it.

    Attributes
    ----------
    signature : bytes or None
        A regular expression that the first bytes of such a file match.
    read : callable
        Takes the path and a `Request`, and returns an Image.
    parts : callable, optional
        Takes the path, and lists the other files that the image is made of.
    """

    signature: bytes | None
    read: "Callable[[Path, Request], Image]"
    parts: Callable[..., list[Path]] | None = None


def _call(module: str, function: str, *arguments: Any) -> Any:
    return getattr(import_module(f"{__name__}.{module}"), function)(*arguments)


# DICOM is first, because its preamble may hold a TIFF header. Old files have no preamble.
_SIGNATURES = {
    "dicom": rb".{128}DICM|\x02\0[\0-\x02\x10]\0(UL|OB|UI)|\x08\0[\0\x05\x08\x12\x16]\0.{3}\0",
    "picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|BM.{13}\0{3}|RIFF.{4}WEBP|P[1-6]\s+[#\d]"
    rb"|.{4}ftyp(hei[cxms]|hev[cx]|m[is]f1|avi[fs])",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "nifti": rb".{344}n\+1\0|.{4}n\+2\0",
    "nrrd": rb"NRRD000",
    "metaimage": rb"(\w+ *=[^\n]*\n)*NDims *=",
    "microscopy.czi": rb"ZISRAWFILE",
    "microscopy.lif": rb"p\0\0\0.{4}\*.{4}<\0",
    "microscopy.nd2": rb"\xda\xce\xbe\n",
    "gis.jpeg2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "gis.vrt": rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<VRTDataset",
    "gis.netcdf": rb"CDF[\1\2\5]",
    "gis.other": None,
    "zarr": None,
}
_WITH_PARTS = ("nrrd", "metaimage", "gis.vrt", "gis.other")
FORMATS = {
    name: Format(
        signature,
        partial(_call, name, "read"),
        partial(_call, name, "parts") if name in _WITH_PARTS else None,
    )
    for name, signature in _SIGNATURES.items()
}


def identify(path: Path) -> str | None:
    """The name in `FORMATS` of this file's or store's format, or None if it is no image."""
    if not os.path.isfile(path):  # noqa: PTH113  (never raises)
        return "zarr" if os.path.isdir(path) and not is_folder(path) else None  # noqa: PTH112
    start, suffix = first_bytes(path), path.suffix.lower()
    # A camera's raw file passes for a TIFF, whose first page is only a thumbnail.
    if suffix in FOREIGN_SUFFIXES:
        return None
    # Bare pixels may begin like any format.
    if (name := _signed(path, start)) and suffix not in ("", *RAW_SUFFIXES):
        return name
    return "gis.other" if _call("gis.other", "driver_of", path, start) else name


def _signed(path: Path, start: bytes) -> str | None:
    """The format whose signature a file's first bytes match."""
    suffix = path.suffix.lower()
    if start.startswith(b"\x89HDF"):  # Many formats are HDF5 inside.
        return "gis.netcdf" if suffix in (".nc", ".nc4") else None
    if start.startswith(GZIP):
        with suppress(zlib.error):
            start = zlib.decompressobj(wbits=31).decompress(start, _HEADER_BYTES)
        is_nifti = _matches(FORMATS["nifti"], start)
        return "nifti" if is_nifti or path.name.lower().endswith(".nii.gz") else None
    name = next((name for name, format in FORMATS.items() if _matches(format, start)), None)
    # The first releases of Nikon's software wrote their pictures among JPEG 2000's boxes.
    return "microscopy.nd2" if (name, suffix) == ("gis.jpeg2000", ".nd2") else name


def _matches(format: Format, start: bytes) -> bool:
    return bool(format.signature and re.match(format.signature, start, re.DOTALL))


def first_bytes(path: Path) -> bytes:
    """Enough of a file to tell its format."""
    with path.open("rb") as file:
        return file.read(_HEADER_BYTES)


def is_zarr(path: Path) -> bool:
    """Whether this folder is a group or an array of Zarr."""
    return any(os.path.isfile(path / mark) for mark in _STORE_MARKS)  # noqa: PTH113


def is_folder(path: Path) -> bool:
    """Whether this is a folder to look into for images. A Zarr store is one image itself."""
    is_directory = os.path.isdir(path)  # noqa: PTH112
    return is_directory and path.suffix.lower() != ".zarr" and not is_zarr(path)


@contextmanager
def pixel_limit(most: float) -> Iterator[None]:
    """Within it, `check_size` also applies `check_pixels` with this limit."""
    token = _most_pixels.set(most)
    try:
        yield
    finally:
        _most_pixels.reset(token)


def check_pixels(name: object, pixels: int, channels: int, most: float) -> None:
    """`most` holds for grey and for colour. With more channels, the limit is as many values."""
    if pixels * max(channels, 3) > 3 * most:
        limit = f"{3 * most // channels:,} for {channels} channels" if channels > 3 else f"{most:,}"
        raise InputError(f"{name} has {pixels:,} pixels, past the limit of {limit}")


def check_size(path: object, shape: Sequence[int], channels: int = 1) -> None:
    """Refuse from the header alone what is too large to decode whole."""
    shape = [int(side) for side in shape]
    size = " x ".join(map(str, shape))
    if min(*shape, channels) < 1:
        raise InputError(f"{path} has no pixels: its size is {size}")
    check_pixels(path, math.prod(shape), channels, _most_pixels.get())
    if math.prod(shape[-2:]) > MAX_PIXELS or math.prod(shape) * channels > MAX_VALUES:
        raise InputError(
            f"{path} is too large to read whole: {size} pixels, past the limit of "
            f"{MAX_PIXELS:,} in an image or {MAX_VALUES:,} values in all; "
            "crop it, or map it as a GeoTIFF or OME-Zarr"
        )


def check_streamed(shape: Sequence[int]) -> None:
    """Refuse a pass over all of a raster that would take days. A few windows of it would not."""
    if math.prod(shape) > MAX_STREAMED_PIXELS:
        raise InputError(
            f"the raster is past the limit of {MAX_STREAMED_PIXELS:,} pixels; work on its parts"
        )


def check_bytes(path: Path, limit: int, kind: str, unpacked: int | None = None) -> None:
    """Refuse a file of this `kind` that is too large to parse, as it is or when `unpacked`."""
    if (path.stat().st_size if unpacked is None else unpacked) > limit:
        raise InputError(f"{path} is over the limit of {limit // 10**6} MB for {kind}")


def cut_short(path: Path) -> InputError:
    """The refusal of a file that its library would fill up with zeros."""
    return InputError(f"{path} is cut short: it holds fewer pixels than its header says")


def check_part(header: Path, part: Path) -> Path:
    """`part`, which `header` names, if it is a file on a disk."""
    if not part.is_file():
        raise InputError(f"{header} needs {part}, which is not a file on this machine")
    return part


@contextmanager
def read_errors(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises, and they raise every type, into a line naming the file."""
    try:
        yield
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(f"{path} does not fit in the memory that is free") from error
    except ImportError as error:  # The install is at fault, and not the file.
        raise InputError(f"cannot read {path}: a library is missing: {_cause(error)}") from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno and error.filename:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        fault = f"{path} is damaged, cut short or of an unusual kind"
        raise InputError(": ".join(filter(None, [fault, _cause(error)]))) from error


def _cause(error: Exception) -> str:
    """What a decoder's error tells a user. One that it did not mean to raise tells nothing."""
    lacking = (
        error.args[0]
        if isinstance(error, KeyError) and error.args
        else getattr(error, "name", None)
    )
    if isinstance(error, KeyError | AttributeError) and re.fullmatch(r"[A-Z]\w+", str(lacking)):
        return f"it has no {lacking}"
    if isinstance(error, TypeError | AttributeError | LookupError | ArithmeticError | struct.error):
        return ""
    return " ".join(str(error.__cause__ or error).split())[:200]
