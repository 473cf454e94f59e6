"""One module per family of formats, each with a `read(path, indices)` that returns an Image.

A file's first bytes choose the module, which is imported only then. With `indices`, a palette
image gives its indices in place of its colours.
"""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from entrotex.errors import InputError

MAX_PIXELS = 300_000_000
MAX_VALUES = 1_200_000_000

IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp", ".bmp", ".gif", ".heic", ".heif", ".avif"),
    *(".pbm", ".pgm", ".ppm", ".tif", ".tiff", ".jp2", ".dcm", ".dicom", ".nii", ".nii.gz"),
)
# Images that cannot be read. They are named as such, rather than passed over as junk.
FOREIGN_SUFFIXES = (
    *(".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2", ".exr", ".jxl", ".psd"),
    *(".tga", ".czi", ".lif", ".nd2", ".mha", ".mhd", ".nrrd"),
)

# DICOM is first, because its preamble may hold a TIFF header. Old files have no preamble.
_SIGNATURES = {
    "dicom": rb".{128}DICM|\x08\0[\0\x05\x08]\0.{3}\0",
    "picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|BM.{4}\0{4}|RIFF.{4}WEBP|P[1-6]\s+[#\d]"
    rb"|.{4}ftyp(hei[cxms]|hev[cx]|m[is]f1|avi[fs])",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "geotiff": rb"\0\0\0\x0cjP  ",  # JPEG 2000, in which satellite scenes come
    "nifti": rb".{344}n\+1\0|.{4}n\+2\0",
}


def identify(path: Path) -> str | None:
    """The name of the module that reads this file, or None if it is no image."""
    with path.open("rb") as file:
        start = file.read(348)
    # A camera's raw file passes for a TIFF, whose first page is only a thumbnail.
    if path.suffix.lower() in FOREIGN_SUFFIXES:
        return None
    if start.startswith(b"\x1f\x8b"):
        return "nifti" if path.name.lower().endswith(".nii.gz") else None
    matches = (name for name, magic in _SIGNATURES.items() if re.match(magic, start, re.DOTALL))
    return next(matches, None)


def check_size(path: Path, shape: Sequence[int], channels: int = 1) -> None:
    """Refuse from the header alone what is too large to decode whole."""
    size = " x ".join(map(str, shape))
    if math.prod(shape[-2:]) > MAX_PIXELS or math.prod(shape) * channels > MAX_VALUES:
        raise InputError(
            f"{path} is too large to read whole: {size} pixels, past the limit of "
            f"{MAX_PIXELS:,} in an image or {MAX_VALUES:,} values in all; "
            "crop it, or map it as a GeoTIFF"
        )
    if min(shape) < 1:
        raise InputError(f"{path} has no pixels: its size is {size}")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises, and they raise every type, into a line naming the file."""
    try:
        yield
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(f"{path} does not fit in the memory that is free") from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno and error.filename:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        cause = " ".join(str(error.__cause__ or error).split())[:200] or type(error).__name__
        raise InputError(f"{path} is damaged, cut short or of an unusual kind: {cause}") from error
