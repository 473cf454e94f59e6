"""What is slow to derive from a weights file, kept on disk. Losing it costs only time."""

import hashlib
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from entrotex.errors import InputError


def kept(name: str, source: str, make: Callable[[], bytes]) -> bytes:
    """The result of `make`, which is called unless a whole copy from the same `source` is kept.

    There is one file for each `name`, so a stale copy is replaced and the folder does not grow.
    """
    path = platformdirs.user_cache_path("entrotex") / "networks" / name
    with suppress(OSError), path.open("rb") as file:
        seal, content = file.readline(), file.read()
        if seal == _seal(source, content):
            return content

    from entrotex.io.output import whole_file

    content = make()
    with suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # `whole_file` replaces only results.
        with whole_file(path) as draft:
            draft.write_bytes(_seal(source, content) + content)
    return content


@cache
def source_hash() -> str:
    """A hash of this package's code, so that nothing made by other code is taken for its own."""
    files = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:16]


def _seal(source: str, content: bytes) -> bytes:
    return f"{source} {len(content)} {zlib.crc32(content)}\n".encode()
