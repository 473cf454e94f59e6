"""Keep machine code on disk: a file for each kernel, set of types and CPU.

A file starts with a digest of its code and of the sources behind it. Whatever goes wrong with it,
be it stale, damaged or on a full disk, costs a compilation.
"""

import hashlib
import inspect
import os
import re
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from entrotex.kernels.jit.calling import MachineCode

_DIGEST_BYTES = hashlib.sha256().digest_size
_LENGTHS = struct.Struct("qq")  # of the two object files
_IMPORT = re.compile(r"^(?:from|import) ([\w.]+)(?: import (\([^)]*|.*))?", re.MULTILINE)
_NUMBA_SETTINGS = ("CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "OPT", "BOUNDSCHECK")
_KERNELS = Path(__file__).parents[1]


def read(function: Callable[..., Any], types: tuple) -> MachineCode | None:
    for path in _paths(function, types):
        with suppress(OSError):
            stored = path.read_bytes()
            digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
            if digest == _digest(function, content):
                entry, body = _LENGTHS.unpack_from(content)
                code = content[_LENGTHS.size :]
                return MachineCode(code[:entry], code[entry : entry + body], code[entry + body :])
    return None


def write(function: Callable[..., Any], types: tuple, code: MachineCode) -> None:
    content = _LENGTHS.pack(len(code.entry), len(code.body)) + b"".join(code)
    for path in _paths(function, types):
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_digest(function, content) + content)
            return


def _paths(function: Callable[..., Any], types: tuple) -> Iterator[Path]:
    """As for Numba's own cache: the folder that it is given, the source's, or the user's."""
    source = Path(inspect.getfile(function))
    variant = hashlib.sha256(repr((str(source), types, _machine())).encode()).hexdigest()
    name = f"{source.stem}.{function.__name__}.{variant[:16]}.kernel"
    if folder := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(folder, name)
        return
    yield source.with_name("__pycache__") / name
    import platformdirs

    yield platformdirs.user_cache_path("entrotex") / "kernels" / name


@cache
def _machine() -> tuple:
    """All that machine code depends on, other than its source."""
    import llvmlite
    from llvmlite import binding

    features = None
    with suppress(RuntimeError):  # LLVM does not know this CPU
        features = binding.get_host_cpu_features().flatten()
    cpu = binding.get_process_triple(), binding.get_host_cpu_name(), features
    settings = [os.environ.get(f"NUMBA_{name}") for name in _NUMBA_SETTINGS]
    return llvmlite.__version__, object.__basicsize__, cpu, settings


def _digest(function: Callable[..., Any], content: bytes) -> bytes:
    files = [inspect.getfile(sys.modules[name]) for name in modules_behind(function.__module__)]
    sources = "".join(map(_text, files + _compiler_files()))
    return hashlib.sha256(sources.encode() + content).digest()


@cache
def _compiler_files() -> list[str]:
    """These shape every kernel, and none imports them all."""
    folders = _KERNELS / "jit", _KERNELS / "intrinsics"
    return sorted(str(path) for folder in folders for path in folder.glob("*.py"))


def modules_behind(module: str) -> list[str]:
    """A module, and all of its own package that it imports, directly or through others."""
    package, found = module.partition(".")[0], [module]
    for importer in found:
        for name in _imported_names(importer):
            if name.partition(".")[0] == package and name in sys.modules and name not in found:
                found.append(name)
    return found


@cache
def _imported_names(module: str) -> list[str]:
    """`a.b` and `a.b.c` for ``from a.b import c``. Parsing would slow every start."""
    names = []
    for parent, members in _IMPORT.findall(_text(inspect.getfile(sys.modules[module]))):
        names += [parent, *(f"{parent}.{member}" for member in re.findall(r"\w+", members))]
    return names


@cache
def _text(path: str) -> str:
    return Path(path).read_text(encoding="utf-8")
