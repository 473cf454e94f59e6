"""MetaImage volumes: lines of `key = value`, and an array that is plain or deflated.

Its one well-kept library is ITK, which would add a quarter to the size of the installation.
"""

import math
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from entrotex.arrays.bands import RGB
from entrotex.arrays.image import Image
from entrotex.arrays.place import Place
from entrotex.errors import InputError
from entrotex.io.formats import Request, check_part, check_size
from entrotex.io.formats.axes import GRID, LPS_TO_RAS, arranged, scan_affine

_TYPES = {
    **{"CHAR": "i1", "SHORT": "i2", "INT": "i4", "LONG": "i4", "LONG_LONG": "i8"},
    **{"UCHAR": "u1", "USHORT": "u2", "UINT": "u4", "ULONG": "u4", "ULONG_LONG": "u8"},
    **{"FLOAT": "f4", "DOUBLE": "f8"},
}
_SYNONYMS = {
    **{"Position": "Offset", "Origin": "Offset", "ElementByteOrderMSB": "BinaryDataByteOrderMSB"},
    **{"Rotation": "TransformMatrix", "Orientation": "TransformMatrix"},
}

Header = dict[str, str]


def read(path: Path, request: Request) -> Image:
    header, end = _read_header(path)
    shape = [int(size) for size in header["DimSize"].split()][::-1]
    channels = int(header.get("ElementNumberOfChannels", 1))
    if not 2 <= len(shape) <= 4:
        raise InputError(f"{path} is no image or volume: it has {len(shape)} axes")
    check_size(path, shape, channels)
    kind = _TYPES[header["ElementType"].removeprefix("MET_").removesuffix("_ARRAY")]
    dtype = np.dtype((">" if _is_true(header, "BinaryDataByteOrderMSB") else "<") + kind)
    data = _read_data(path, header, end, math.prod(shape) * channels * dtype.itemsize)

    axes = [*("time", *GRID)[-len(shape) :], "channel"]
    values = np.frombuffer(data, dtype).reshape(*shape, channels)
    image = arranged(values, axes, RGB if (channels, kind) == (3, "u1") else ())
    return replace(image, place=Place(_affine(header, len(shape))), unit="mm")


def parts(path: Path) -> list[Path]:
    """The file that holds the pixels, if the header is apart from them."""
    name = _read_header(path)[0]["ElementDataFile"]
    if name.upper().startswith("LIST") or "%" in name:
        raise InputError(f"{path} keeps each slice in its own file; save it as one .mha file")
    return [] if name.upper() == "LOCAL" else [check_part(path, path.parent / name)]


def _read_header(path: Path) -> tuple[Header, int]:
    """The fields, and the place in the file where they end."""
    header: Header = {}
    with path.open("rb") as file:
        while "ElementDataFile" not in header:
            if not (line := file.readline()):
                raise InputError(f"{path} is cut short: its header does not end")
            key, _, value = line.decode(errors="surrogateescape").partition("=")
            header[_SYNONYMS.get(key.strip(), key.strip())] = value.strip()
        return header, file.tell()


def _read_data(path: Path, header: Header, end: int, size: int) -> bytearray:
    if "BinaryData" in header and not _is_true(header, "BinaryData"):
        raise InputError(f"{path} holds its pixels as text; save it as binary")
    (holder,) = parts(path) or [path]
    skipped = int(header.get("HeaderSize", 0))
    with holder.open("rb") as file:
        if skipped == -1:  # The pixels are the file's last bytes.
            file.seek(max(holder.stat().st_size - size, 0))
        else:
            file.seek(skipped or (end if holder == path else 0))
        if _is_true(header, "CompressedData"):
            # Either of zlib's wrappings; asking for a byte more has it test the checksum.
            data = zlib.decompressobj(wbits=47).decompress(file.read(), size + 1)
        else:
            data = file.read(size)
    if len(data) != size:
        raise InputError(f"{path} is cut short, or holds other pixels than its header says")
    return bytearray(data)


def _is_true(header: Header, key: str) -> bool:
    return header.get(key, "")[:1] in ("T", "t", "1")


def _affine(header: Header, axes: int) -> np.ndarray:
    def numbers(key: str, default: np.ndarray) -> np.ndarray:
        given = np.array(header[key].split(), float) if key in header else default
        return given.reshape(default.shape)

    spacing = numbers("ElementSpacing", numbers("ElementSize", np.ones(axes)))
    steps = numbers("TransformMatrix", np.eye(axes)) * spacing[:, None]
    return LPS_TO_RAS @ scan_affine(steps[:3, :3], numbers("Offset", np.zeros(axes))[:3].tolist())
