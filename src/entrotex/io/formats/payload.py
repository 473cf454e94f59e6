"""A header in lines of text, and the bare array that it describes: NRRD and MetaImage."""

import bz2
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

from entrotex.errors import InputError
from entrotex.io.formats import cut_short

MAX_HEADER_BYTES = 10_000_000
# A line's end may follow the pixels. Any more means that the header is wrong about them.
SPARE_BYTES = 2
AT_THE_END = -1  # In place of a number of bytes to skip

Codec = Literal["deflate", "bzip2"]


def header_lines(path: Path, file: BinaryIO) -> Iterator[bytes]:
    """Lines up to the file's end, but not past the limit."""
    while line := file.readline(MAX_HEADER_BYTES + 1):
        if file.tell() > MAX_HEADER_BYTES:
            raise InputError(
                f"the header of {path} runs past the limit of {MAX_HEADER_BYTES // 10**6} MB"
            )
        yield line


def read_plain(path: Path, file: BinaryIO, count: int, dtype: np.dtype, skip: int) -> np.ndarray:
    """`count` values, which start `skip` bytes on."""
    here = file.tell()
    file.seek(here + _start(path, file.seek(0, 2) - here, count * dtype.itemsize, skip))
    return np.fromfile(file, dtype, count)


def read_packed(
    path: Path, file: BinaryIO, count: int, dtype: np.dtype, skip: int, codec: Codec
) -> np.ndarray:
    """The same from a compressed stream, of which no more is unpacked than the header asks for."""
    size = count * dtype.itemsize
    most = size + (MAX_HEADER_BYTES if skip else 0) + SPARE_BYTES + 1
    either_wrapping = zlib.MAX_WBITS + 32  # zlib's or gzip's
    unpacker = bz2.BZ2Decompressor() if codec == "bzip2" else zlib.decompressobj(either_wrapping)
    data = unpacker.decompress(file.read(2 * most + 1024), most)
    start = _start(path, len(data), size, skip)
    if not unpacker.eof:  # Only there is the checksum tested.
        raise InputError(f"{path} is cut short, or holds more pixels than its header says")
    return np.frombuffer(data, dtype, count, start).copy()


def _start(path: Path, available: int, size: int, skip: int) -> int:
    start = available - size if skip == AT_THE_END else skip
    if not 0 <= start <= available - size:
        raise cut_short(path)
    # Past a header of another format, there may be more of that format.
    if not skip and available > size + SPARE_BYTES:
        raise InputError(f"{path} holds more pixels than its header says; check its size and type")
    return start
